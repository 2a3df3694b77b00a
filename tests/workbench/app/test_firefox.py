"""Review and the cards in Firefox. Playwright drives only its own build, so this speaks WebDriver
BiDi to the system's."""

import itertools
import json
import shutil
import subprocess
import time

import pytest
from websockets.sync.client import connect

from .gestures import question

ENTER, HOME, RIGHT = "\ue006", "\ue011", "\ue014"
# With no names to look up, the browser reaches nothing but the workbench's own address.
PREFERENCES = 'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n'


class Tab:
    def __init__(self, socket):
        self._socket, self._numbers = socket, itertools.count()
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        answer = next(one for one in map(json.loads, self._socket) if one.get("id") == number)
        assert answer["type"] == "success", answer
        return answer["result"]

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, script):
        target = {"context": self._context}
        found = self._call("script.evaluate", expression=script, target=target, awaitPromise=False)
        return found["result"].get("value")

    def shows(self, selector, text):
        script = f"document.querySelector({json.dumps(selector)})?.textContent ?? ''"
        deadline = time.monotonic() + 90
        while text not in (shown := self.evaluate(script)):
            assert time.monotonic() < deadline, shown
            time.sleep(0.1)

    def type(self, keys):
        presses = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": presses}
        self._call("input.performActions", context=self._context, actions=[keyboard])


@pytest.fixture
def firefox(tmp_path):
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("Firefox is not on PATH")
    (tmp_path / "user.js").write_text(PREFERENCES)
    command = [program, "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
            with connect(f"{address}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


def test_a_turn_is_labelled_and_a_card_is_named(solo, firefox):
    turn = solo.add_turn("😀 to Lisbon")
    solo.deal(question("turn", turns=[turn]))
    firefox.goto(f"{solo.url}/review")
    firefox.shows(".ss-editable", turn.text)
    firefox.type(f"{HOME}{RIGHT}{RIGHT}lharbour{ENTER}ivoyage{ENTER}{ENTER}")
    firefox.shows(".ss-last", "1 answer")
    firefox.shows(".ss-status", "All saved")
    said = solo.project.turns([turn.id])[0].labelling
    assert ([span[:3] for span in said.spans], said.intent) == ([(5, 11, "harbour")], "voyage")

    firefox.goto(f"{solo.url}/slots")
    firefox.shows(
        "[data-test-script-state=notRunning] [class*=st-key-card-]:has([type=text])", "Accept"
    )
    firefox.evaluate("document.querySelector('[class*=st-key-name-] input').focus()")
    firefox.evaluate("document.activeElement.select()")
    firefox.type(f"in_firefox{ENTER}")
    firefox.shows(".st-key-notice", "Accepted “in_firefox”")

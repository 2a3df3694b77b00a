"""How quickly the workbench answers in real Chromium, on abcd and on ten times as much.

    python benchmarks/workbench.py --data DIR

The two projects are induced, given a dialogue model, and kept in --keep for each commit; every run
works on copies.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sysconfig
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from corpora import cache_folder
from playwright.sync_api import Locator, Page, sync_playwright
from slotsmith import Project
from slotsmith.corpus.readers import ReadOptions
from store import ABCD_TURNS, write_log

PAGES = {
    "Slots": ".ss-title",
    "Intents": ".ss-title",
    "Reasons": ".ss-title",
    "Insights": ".ss-title",
    "Dialogues": ".ss-title",
    "Models": ".ss-title",
    "Export": ".ss-title",
    "Acts": ".ss-example",
    "Flow": ".ss-flow svg",
    "Chat": "textarea",
    "History": ".ss-title",
    "Team": ".ss-title",
    "Review": ".ss-card",
    "Overview": ".ss-title",
}
"""Each with the element whose drawing ends its time."""

# Times are taken in the page: from the input event to the frame after the work is drawn.
CLOCKS = """
const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
const find = (selector) => document.querySelector(selector);
window.keyTimes = [];
addEventListener("keydown", async ({ timeStamp }) => {
  const card = document.querySelector(".ss-card");
  if (!card) return;
  await painted();
  if (card.isConnected) return;
  while (!document.querySelector(".ss-card")) await painted();
  keyTimes.push(performance.now() - timeStamp);
}, true);

window.timeNextRun = (awaited) => {
  const app = document.querySelector("[data-test-script-state]");
  let start;
  const note = (event) => (start = event.timeStamp);
  addEventListener("click", note, { capture: true, once: true });
  addEventListener("keydown", note, { capture: true, once: true });
  window.runTime = new Promise((done) => {
    new MutationObserver(async (_, observer) => {
      if (app.dataset.testScriptState !== "notRunning") return;
      observer.disconnect();
      do await painted();
      while (!find(awaited) || find("[data-testid=stSkeleton]"));
      done(performance.now() - start);
    }).observe(app, { attributeFilter: ["data-test-script-state"] });
  });
};
"""


def built(data: Path, corpus: str, keep: Path, size: int) -> Path:
    folder = keep / f"{corpus}-{size}"
    with Project(folder, create=True) as project:
        if not project.status().dialogues:
            write_log(data, size, log := keep / "log.jsonl", corpus)
            project.import_files(log, ReadOptions(labels=False))
        if not project.status().runs:
            project.induce()
        if project.dialogue_run() is None:
            project.train_dialogue(effort=0.1)  # Its accuracy has no bearing on the pages' speed.
    return folder


@contextmanager
def served(template: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(template, Path(scratch, "project"))
        program = Path(sysconfig.get_path("scripts"), "slotsmith")
        command = [str(program), "review", "-p", str(folder), "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                yield next(word for line in server.stdout for word in line.split() if "://" in word)
            finally:
                server.terminate()


class Stopwatch:
    def __init__(self, page: Page, pause: float) -> None:
        self.page, self.pause = page, pause
        self.times: dict[str, list[float]] = defaultdict(list)

    def time(self, name: str, target: Locator, awaited: str = "body", typed: str = "") -> None:
        target.hover()
        if typed:
            target.fill(typed)
        time.sleep(self.pause)
        self.page.evaluate("(awaited) => timeNextRun(awaited)", awaited)
        target.press("Enter") if typed else target.click()
        self.times[name].append(self.page.evaluate("runTime"))
        if errors := self.page.locator(".ss-error").all_inner_texts():
            raise SystemExit(f"{name}: {errors[0]}")

    def go(self, title: str) -> None:
        link = self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title)
        self.time(f"page: {title}", link, PAGES[title])

    def press(self, name: str, caption: str) -> None:
        self.time(
            name, self.page.get_by_test_id("stMain").get_by_role("button", name=caption).first
        )


def one_round(watch: Stopwatch, word: str) -> None:
    page = watch.page
    for title in PAGES:
        watch.go(title)
    watch.go("Dialogues")
    watch.time("search", page.get_by_role("textbox", name="Search"), typed=word)
    watch.time(
        "open a dialogue", page.locator("[class*='st-key-open-'] button").first, ".ss-transcript"
    )
    for title in ("Slots", "Intents"):
        watch.go(title)
        for caption in ("Accept", "Reject", *(["Split"] if title == "Intents" else [])):
            watch.press(f"{title}: {caption.lower()}", caption)
            watch.press(f"{title}: undo", "Undo")
        watch.press(f"{title}: select all", "Select all")
        watch.press(f"{title}: accept a page", "Accept selected")
        watch.time(f"{title}: accepted labels", page.get_by_text("Accepted", exact=True))
        watch.press(f"{title}: undo", "Undo")
        watch.time(f"{title}: proposed cards", page.get_by_text("Proposed", exact=True))
        watch.press(f"{title}: select all", "Select all")
        page.get_by_role("combobox", name="Merge into").click()
        watch.time(f"{title}: choose a target", page.get_by_role("option").first)
        watch.press(f"{title}: merge a page", "Merge")
        watch.press(f"{title}: undo", "Undo")
        watch.press(f"{title}: open a card", "Open")
        watch.press(f"{title}: select all", "Select all")
        watch.press(f"{title}: move 15 out", f"No {title[:-1].lower()}")
        watch.press(f"{title}: undo", "Undo")
        watch.press(f"{title}: proposed cards", f"All {title.lower()}")
    watch.time("Intents: map", page.get_by_text("Map", exact=True), ".ss-captions *")
    watch.time("Intents: proposed cards", page.get_by_text("Proposed", exact=True))
    watch.go("Models")
    watch.time("try a sentence", page.get_by_role("textbox", name="The user says"), typed=word)
    watch.go("Chat")
    watch.time("Chat: a reply", page.get_by_placeholder("Say something"), typed=word)


class Timings(NamedTuple):
    actions: dict[str, list[float]]
    keys: list[float]
    cold_start: float
    """Seconds from the server's start to the first question, for one who visits at once."""
    warm_visit: float
    """Seconds from opening Review in a new tab to its first question, after that."""


def seconds_to_a_question(page: Page, url: str) -> float:
    started = time.monotonic()
    page.goto(f"{url}/review")
    page.wait_for_selector(".ss-card")
    return time.monotonic() - started


def measure(page: Page, url: str, options: argparse.Namespace) -> Timings:
    page.add_init_script(CLOCKS)
    cold_start = seconds_to_a_question(page, url)
    watch = Stopwatch(page, options.pause)
    for word in islice(cycle(["tomorrow", "please", "order", "thanks"]), options.rounds):
        one_round(watch, word)
    with page.context.browser.new_page() as other:
        warm_visit = seconds_to_a_question(other, url)
    watch.go("Review")
    while page.evaluate("keyTimes.length") < options.keys:
        if page.locator(".ss-picker").count():
            page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        time.sleep(options.pace)
    return Timings(watch.times, page.evaluate("keyTimes"), cold_start, warm_visit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--corpus", default="abcd")
    parser.add_argument(
        "--keep", type=Path, default=Path(tempfile.gettempdir(), "slotsmith-workbench-benchmark")
    )
    parser.add_argument(
        "--turns", type=int, nargs=2, default=ABCD_TURNS, help="the sizes of the projects"
    )
    parser.add_argument("--rounds", type=int, default=3, help="times that each action is done")
    parser.add_argument("--pause", type=float, default=0.3, help="seconds before each action")
    parser.add_argument("--keys", type=int, default=200, help="questions to answer")
    parser.add_argument("--pace", type=float, default=0.2, help="seconds between answers")
    options = parser.parse_args()

    keep = cache_folder(options.keep)
    templates = [built(options.data, options.corpus, keep, size) for size in options.turns]
    results = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        for template in templates:
            with (
                served(template) as url,
                browser.new_page(viewport={"width": 1360, "height": 900}) as page,
            ):
                page.set_default_timeout(300_000)
                results.append(measure(page, url, options))

    print(f"Load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores\n")
    small, large = (result.actions for result in results)
    print(
        f"| ms, median (slowest) | {options.turns[0]:,} turns | {options.turns[1]:,} turns | "
        "ratio |\n| --- | --- | --- | --- |"
    )
    for name in small:
        medians = [statistics.median(times[name]) for times in (small, large)]
        cells = [
            f"{median:.0f} ({max(times[name]):.0f})"
            for median, times in zip(medians, (small, large), strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} | {medians[1] / medians[0]:.2f} |")
    for size, (_, keys, cold_start, warm_visit) in zip(options.turns, results, strict=True):
        print(
            f"{size:,} turns: key to next card, median {statistics.median(keys):.0f} ms, "
            f"p95 {statistics.quantiles(keys, n=20)[-1]:.0f} ms; "
            f"first question {cold_start:.1f} s after the server starts, "
            f"and {warm_visit:.1f} s after a later first visit"
        )


if __name__ == "__main__":
    main()

"""How quickly the workbench answers in real Chromium, on 2,000 and on 200,000 turns.

    python benchmarks/workbench.py --data DIR

The two projects are induced once and kept in --keep; every run works on copies of them.
"""

import argparse
import gzip
import io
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
from itertools import chain, islice
from pathlib import Path

from playwright.sync_api import Locator, Page, sync_playwright
from slotsmith import Project
from slotsmith.corpus.readers import ReadOptions

SIZES = (2_000, 200_000)
PAGES = (
    "Slots",
    "Intents",
    "Dialogues",
    "Models",
    "Export",
    "History",
    "Team",
    "Review",
    "Overview",
)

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


def built(data: Path, keep: Path, size: int) -> Path:
    folder = keep / str(size)
    with Project(folder, create=True) as project:
        if not project.status().dialogues:
            with (
                gzip.open(data / "sgd" / "train.jsonl.gz") as train,
                gzip.open(data / "sgd" / "dev.jsonl.gz") as dev,
            ):
                lines = b"".join(islice(chain(train, dev), size))
            project.import_files(io.BytesIO(lines), ReadOptions(labels=False))
        if not project.status().runs:
            project.induce()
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
                yield next(word for word in server.stdout.readline().split() if "://" in word)
            finally:
                server.kill()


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

    def go(self, title: str) -> None:
        link = self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title)
        self.time(f"page: {title}", link, ".ss-card" if title == "Review" else ".ss-title")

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


def measure(
    page: Page, url: str, options: argparse.Namespace
) -> tuple[dict[str, list[float]], list[float], float]:
    page.add_init_script(CLOCKS)
    started = time.monotonic()
    page.goto(f"{url}/review")
    page.wait_for_selector(".ss-card")
    first_question = time.monotonic() - started
    watch = Stopwatch(page, options.pause)
    for word in islice(
        ["tomorrow", "please", "restaurant", "thanks", "ticket"] * options.rounds, options.rounds
    ):
        one_round(watch, word)
    watch.go("Review")
    while page.evaluate("keyTimes.length") < options.keys:
        page.keyboard.press("Enter")
        time.sleep(options.pace)
    return watch.times, page.evaluate("keyTimes"), first_question


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds sgd/")
    parser.add_argument(
        "--keep", type=Path, default=Path(tempfile.gettempdir(), "slotsmith-workbench-benchmark")
    )
    parser.add_argument("--rounds", type=int, default=3, help="times that each action is done")
    parser.add_argument("--pause", type=float, default=0.3, help="seconds before each action")
    parser.add_argument("--keys", type=int, default=200, help="questions to answer")
    parser.add_argument("--pace", type=float, default=0.2, help="seconds between answers")
    options = parser.parse_args()

    templates = [built(options.data, options.keep, size) for size in SIZES]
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
    (small, _, _), (large, _, _) = results
    print(
        f"| ms, median (slowest) | {SIZES[0]:,} turns | {SIZES[1]:,} turns | ratio |"
        "\n| --- | --- | --- | --- |"
    )
    for name in small:
        medians = [statistics.median(times[name]) for times in (small, large)]
        cells = [
            f"{median:.0f} ({max(times[name]):.0f})"
            for median, times in zip(medians, (small, large), strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} | {medians[1] / medians[0]:.2f} |")
    for size, (_, keys, first_question) in zip(SIZES, results, strict=True):
        print(
            f"{size:,} turns: key to next card, median {statistics.median(keys):.0f} ms, "
            f"p95 {statistics.quantiles(keys, n=20)[-1]:.0f} ms; "
            f"first question {first_question:.1f} s after the first visit"
        )


if __name__ == "__main__":
    main()

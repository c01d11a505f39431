"""Reviewing 100,000 clips in Chromium: opening the list, searching it and excluding a clip."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.measure import PLAYSHARD, Row, scratch
from tests.review.conftest import QUIET
from tests.review.many_clips import many_clips

STEPS = {
    "the list of 100,000 clips, from the start of `view`": 2.0,
    "the same from opening the page": 2.0,
    "searching it for a recording": 1.0,
    "excluding a clip, from the key until it is stored": 1.0,
}


def rows() -> Iterator[Row]:
    os.environ.setdefault("PLAYSHARD_KEY", "benchmark")
    with scratch() as folder, sync_playwright() as playwright:
        dataset = many_clips(folder)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        runs = [review(browser, dataset) for _ in range(2)]
    for (what, most), *seconds in zip(STEPS.items(), *runs, strict=True):
        yield Row.within(what, min(seconds), "s", most)


def review(browser: Browser, dataset: Path) -> list[float]:
    """The seconds that each of the steps takes. The browser is open already."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})

    def until(selector: str, text: str = "") -> float:
        shows = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"
        while not page.evaluate(shows, [selector, text]):
            time.sleep(0.01)
        return time.perf_counter()

    started, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*PLAYSHARD, "view", dataset], text=True, **pipes) as viewer:
        try:
            url, opened = viewer.stdout.readline().strip(), time.perf_counter()
            page.goto(url, wait_until="commit")
            listed = until("#found", "of 100,000")
            recording, typed = page.inner_text(".row small >> nth=0"), time.perf_counter()
            page.fill("[name=search]", recording)
            found = until("#found", "of 500")
            page.keyboard.press("Enter")
            pressed = time.perf_counter()
            page.keyboard.press("x")
            stored = until("#player.excluded")
            page.keyboard.press("u")
            until("#player:not(.excluded)")
        finally:
            page.close()
            viewer.terminate()
    return [listed - started, listed - opened, found - typed, stored - pressed]

"""The server under a cap on memory, driven by a real browser.

The cap is a watchdog, which needs no privileges: it adds up the resident memory of the server and its children every
10 ms, and kills the server as a container would. The kernel's own high-water mark covers the time between readings.
"""

import gzip
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import xlsxwriter
from playwright.sync_api import Browser, Error, Page, expect, sync_playwright

from benchmarks.measure import MB, Figure, memory
from benchmarks.tables import mixed, table, with_blanks, write_csv
from tests.browser import Server, go_to, launch, select, settle

CAP_MB = 690
_PATIENCE = 600_000
Scenario = Callable[[Callable[[], Page]], str]


class Watchdog(threading.Thread):
    def __init__(self, pid: int, cap: float) -> None:
        super().__init__(daemon=True)
        self.process, self.cap, self.peak = psutil.Process(pid), cap, 0.0

    def run(self) -> None:
        children: list[psutil.Process] = []
        with suppress(psutil.NoSuchProcess, OSError, StopIteration):  # the server has ended
            for turn in range(10**9):
                children = children if turn % 10 else self.process.children(recursive=True)
                total = self.process.memory_info().rss
                for child in children:
                    with suppress(psutil.NoSuchProcess):
                        total += child.memory_info().rss
                self.peak = max(self.peak, total / MB, memory(self.process.pid, "VmHWM"))
                if self.peak > self.cap:
                    return self.process.kill()
                time.sleep(0.01)
        return None


def measure(browser: Browser, folder: Path, work: str, scenario: Scenario, budget: bool = True) -> Figure:
    def visit() -> Page:
        page = browser.new_page(viewport={"width": 1280, "height": 1400})
        page.goto(f"{server.url}/data")
        settle(page)
        return page

    with Server(folder, **({"FOURFOLD_MEMORY_MB": str(CAP_MB)} if budget else {})) as server:
        watchdog = Watchdog(server.process.pid, CAP_MB)
        watchdog.start()
        try:
            outcome = scenario(visit)
        except (AssertionError, Error):
            if server.process.poll() is None:
                raise
            outcome = "the server was killed"
        alive = server.process.poll() is None
        for context in browser.contexts:
            context.close()
    return Figure(work, f"{watchdog.peak:,.0f} MB: {outcome}", f"alive within {CAP_MB} MB", alive)


def _give(page: Page, path: Path) -> None:
    page.get_by_test_id("stMain").locator("input[type=file]").first.set_input_files(path)


def _answer(page: Page, words: str) -> str:
    """Wait for `words`, taking any offer of a sample. Says what was taken."""
    wanted, offer = page.get_by_test_id("stMain").get_by_text(words), page.get_by_role("button", name="Use a sample of")
    outcome = "whole"
    while True:
        ended = wanted.or_(page.get_by_test_id("stAlertContentError")).or_(page.get_by_text("Connection error"))
        expect(ended.first).to_be_visible(timeout=_PATIENCE)
        settle(page)
        if offer.count():
            outcome = f"refused, then {offer.first.inner_text().lower().removeprefix('use ')}"
            offer.first.click()
            settle(page)
        else:
            expect(wanted.first).to_be_visible(timeout=1000)
            return outcome


def _compared(page: Page, path: Path) -> str:
    read = _answer(page, f"{path.name}:")
    go_to(page, "Compare")
    fitted = _answer(page, "Measured on")
    return read if fitted == "whole" else fitted


def upload_and_compare(paths: list[Path], visit: Callable[[], Page]) -> str:
    pages = [visit() for _ in paths]
    for page, path in zip(pages, paths, strict=True):
        page.evaluate(
            "setInterval(() => window.waited ||= document.body.innerText.includes('Waiting for memory'), 200)"
        )
        _give(page, path)
    outcomes = [_answer(page, f"{path.name}:") for page, path in zip(pages, paths, strict=True)]
    for page in pages:
        page.get_by_test_id("stTopNavLink").filter(has_text="Compare").click()
    fitted = [_answer(page, "Measured on") for page in pages]
    outcomes = [read if later == "whole" else later for read, later in zip(outcomes, fitted, strict=True)]
    waited = sum(bool(page.evaluate("window.waited")) for page in pages)
    return "; ".join(outcomes) + f" ({waited} told to wait)" * bool(waited)


def predict_download_share(path: Path, visit: Callable[[], Page]) -> str:
    _give(page := visit(), path)
    outcome = _compared(page, path)
    go_to(page, "Predict")
    _give(page, path)
    button = page.get_by_role("button", name="Download the scored rows")
    expect(button.or_(page.get_by_test_id("stAlertContentError"))).to_be_visible(timeout=_PATIENCE)
    assert button.count(), "Predict refused the file"
    settle(page)
    with page.expect_download(timeout=_PATIENCE) as download:
        button.click()
    rows = download.value.path().read_bytes().count(b"\n") - 1
    page.get_by_role("button", name="Share").click()
    create, refusal = page.get_by_role("button", name="Create the link"), page.get_by_test_id("stAlertContentError")
    expect(create.or_(page.get_by_role("dialog").locator(refusal))).to_be_visible(timeout=_PATIENCE)
    create.click(timeout=10_000)
    link = page.locator(".st-key-public-link code")
    expect(link.or_(refusal).first).to_be_visible(timeout=_PATIENCE)
    return f"{outcome}, {rows:,} rows scored and downloaded, {'shared' if link.count() else 'sharing refused'}"


def every_tab(path: Path, visit: Callable[[], Page]) -> str:
    _give(page := visit(), path)
    outcome, refused = _compared(page, path), []
    for title in ("Data", "Compare", "Error analysis", "Models"):
        go_to(page, title)
        for label in page.get_by_role("tab").all_inner_texts() or [""]:
            if label:
                page.get_by_role("tab", name=label).first.click()
            settle(page)
            refused += [label or title] * bool(page.get_by_text("FOURFOLD_MEMORY_MB").count())
    return f"{outcome}, with {'no view' if not refused else ', '.join(refused)} refused"


def tuned(path: Path, visit: Callable[[], Page]) -> str:
    _give(page := visit(), path)
    outcome = _compared(page, path)
    page.get_by_test_id("stSidebar").get_by_text("Tuned", exact=True).click()
    fitted = _answer(page, "What tuning did")
    failed = page.get_by_text("FOURFOLD_MEMORY_MB").count()
    return (outcome if fitted == "whole" else fitted) + f", with {failed} notes of a model refused" * bool(failed)


def changes_of_mind(path: Path, visit: Callable[[], Page]) -> str:
    _give(page := visit(), path)
    _answer(page, f"{path.name}:")
    page.get_by_test_id("stTopNavLink").filter(has_text="Compare").click()
    expect(page.get_by_role("heading", name="Which model predicts")).to_be_visible(timeout=_PATIENCE)
    page.get_by_text("Advanced").click()
    page.get_by_text("Validation options").click()
    for seed in range(1, 9):
        page.get_by_role("spinbutton", name="Random seed").fill(str(seed))
        page.keyboard.press("Enter")
        page.wait_for_timeout(400)
    select(page, "Measure on", "A random holdout")
    return _answer(page, "a random 2")


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([frame.columns, *frame.itertuples(index=False)]):
            sheet.write_row(number, 0, row)


def _write_gzip(frame: pd.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(write_csv(frame, path).read_bytes(), 1))


_FILES: dict[str, Callable[[Path], Any]] = {
    **{f"{n}.csv": lambda path, n=n: write_csv(table(350_000, 20, seed=n).round(5), path) for n in range(3)},
    **{f"visitor {n}.csv": lambda path, n=n: write_csv(table(235_000, 20, seed=n).round(3), path) for n in range(5)},
    "mixed.csv": lambda path: write_csv(mixed(300_000), path),
    "book.xlsx": lambda path: _write_workbook(table(215_000, 20), path),
    "packed.csv.gz": lambda path: _write_gzip(table(700_000, 20).round(4), path),
    "blanks.parquet": lambda path: with_blanks(table(1_000_000, 20).round(2)).to_parquet(path),
    "wide.csv": lambda path: write_csv(table(100, 2_000).round(4), path),
    "genes.csv": lambda path: write_csv(
        pd.DataFrame(np.random.default_rng(0).normal(size=(100, 20_000)).round(4) + np.arange(100)[:, None] % 2 / 8)
        .add_prefix("gene_")
        .assign(outcome=["well", "ill"] * 50),
        path,
    ),
}


def scenarios(folder: Path) -> dict[str, tuple[Callable[[], Scenario], bool]]:
    """Each with whether the server is told its budget. The files are written when they are first needed."""

    def file(name: str) -> Path:
        if not (folder / name).exists():
            _FILES[name](folder / name)
        return folder / name

    def uploads(*names: str) -> tuple[Callable[[], Scenario], bool]:
        return lambda: partial(upload_and_compare, [file(name) for name in names]), True

    def one(scenario: Any, name: str, budget: bool = True) -> tuple[Callable[[], Scenario], bool]:
        return lambda: partial(scenario, file(name)), budget

    return {
        "Three people upload and compare 59 MB each at once": uploads("0.csv", "1.csv", "2.csv"),
        "Five people upload and compare 235,000 x 20 each at once": uploads(*(f"visitor {n}.csv" for n in range(5))),
        "300,000 mixed rows through Predict, a download and Share": one(predict_download_share, "mixed.csv"),
        "300,000 mixed rows through every tab": one(every_tab, "mixed.csv"),
        "300,000 mixed rows, tuned": one(tuned, "mixed.csv"),
        "A 55 MB workbook": uploads("book.xlsx"),
        "A gzipped CSV of 700,000 x 20": uploads("packed.csv.gz"),
        "1,000,000 x 20 with blanks": uploads("blanks.parquet"),
        "Nine changes of a setting during fits of 100 x 2,000, default budget": one(changes_of_mind, "wide.csv", False),
        "The same at 100 x 20,000": one(changes_of_mind, "genes.csv", False),
        "100 x 20,000 through every tab": one(every_tab, "genes.csv"),
        "100 x 20,000, tuned": one(tuned, "genes.csv"),
    }


def run(folder: Path) -> Iterator[Figure]:
    with sync_playwright() as playwright:
        browser = launch(playwright)
        for work, (scenario, budget) in scenarios(folder).items():
            yield measure(browser, folder, work, scenario(), budget)
        browser.close()

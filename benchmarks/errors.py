"""The Error analysis and Boundaries pages: the threshold in a real browser, and each tab beside the comparison."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd
from playwright.sync_api import Browser, sync_playwright

from benchmarks.fitting import ours
from benchmarks.measure import Figure, timed
from benchmarks.tables import mixed, table, with_categories, write_csv
from engine.analysis import Result
from engine.present import boundaries, decisions, validation
from engine.present.credit import credit_section
from engine.present.linked import linked_views
from tests.browser import Server, go_to, launch, settle, upload

# From each move of the thumb until the frame that shows it has been painted.
_DRAG = """async slider => {
    const times = [];
    for (let step = 0; step < 60; step++) {
        const start = performance.now();
        slider.value = 0.8 - step / 100;
        slider.dispatchEvent(new Event("input"));
        await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
        times.push((performance.now() - start) / 1000);
    }
    return times;
}"""
_TABS: dict[str, Callable[[Result], object]] = {
    "Threshold": lambda it: linked_views(it, "lda", in_depth=True),
    "Weak spots": lambda it: decisions.weak_slices_section(it, "lda"),
    "By column": lambda it: decisions.break_down(it, ["x9"], "errors", list(it.scored)),
    "Rows": lambda it: decisions.RowList.of_kind(it, "lda", "errors").rows(),
    "Calibration": lambda it: (validation.calibration_section(it, "lda"), validation.decision_curve_section(it, "lda")),
    "Gains": lambda it: decisions.gains_section(it, "lda"),
    "Overfitting": lambda it: validation.optimism_section(it, "lda"),
    "Scorecard": credit_section,
    "Boundaries": boundaries.boundaries_section,
}


def slider(browser: Browser, folder: Path, rows: int) -> Figure:
    with Server(folder) as server:
        page = browser.new_page(viewport={"width": 1280, "height": 1400})
        page.goto(f"{server.url}/data")
        settle(page)
        upload(page, write_csv(table(rows, 20).round(4), folder / "slider.csv"))
        go_to(page, "Error analysis")
        control = page.get_by_role("slider", name="Flag a row")
        dragged = median(control.evaluate(_DRAG))
        start = time.perf_counter()
        control.dispatch_event("change")
        exact = page.get_by_role("spinbutton", name="Exact threshold").element_handle()
        page.wait_for_function("input => input.value == 0.21", arg=exact)
        confirmed = time.perf_counter() - start
        page.close()
    measured = f"{1000 * dragged:.0f} ms, against {1000 * confirmed:.0f} ms for the server to redraw the page"
    work = f"Threshold dragged to headline, counts and markers redrawn, {rows:,} rows"
    return Figure(work, measured, "a tenth", dragged <= confirmed / 10)


def tabs(rows: str, frame: pd.DataFrame) -> Iterator[Figure]:
    comparing, _ = timed(lambda: ours(frame), 3)
    for name, draw in _TABS.items():
        # A new comparison each time, since one remembers what was drawn from it.
        seconds = min(timed(partial(draw, ours(frame)), 1)[0] for _ in range(2))
        measured = f"{seconds / comparing:.2f} times the comparison ({seconds:.2f} s against {comparing:.2f} s)"
        yield Figure(f"{name}, {rows}", measured, "1.5 times", seconds <= 1.5 * comparing)


def run(folder: Path) -> Iterator[Figure]:
    yield from tabs("300,000 mixed rows", mixed(300_000))
    yield from tabs("300,000 x 30 with categories and blanks", with_categories(300_000, 30))
    with sync_playwright() as playwright:
        browser = launch(playwright)
        yield from (slider(browser, folder, rows) for rows in (10_000, 1_000_000))

"""How long a visitor waits, beside a Streamlit app of one Plotly chart: for the first chart, and for a page."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from playwright.sync_api import Browser, Locator, sync_playwright

from benchmarks.measure import Figure
from tests.browser import Server, launch, settle

_ROUNDS, _CLICKS = 5, 3
_WINDOW: Any = {"width": 1280, "height": 800}
_PAGES = ("Error analysis", "Models", "Data", "Compare")
_CHART = ".ff-overview figure > svg, .js-plotly-plot .main-svg"
_PEER = """
import plotly.express as px
import streamlit as st

st.title("One chart")
across = "petal_width" if st.toggle("Petals") else "sepal_width"
st.plotly_chart(px.scatter(px.data.iris(), across, "sepal_length", color="species"))
"""
# It takes the arguments of `fourfold app`.
_PEER_COMMAND = """
import sys
from streamlit.web.cli import main

options = ["--server.address=127.0.0.1", "--browser.serverAddress=localhost", "--browser.gatherUsageStats=false"]
main(["run", "peer.py", f"--server.port={sys.argv[-1]}", "--server.fileWatcherType=none", *options])
"""
# From the click until the script has run, every chart is drawn, and the browser has painted.
_STOPWATCH = """() => {
    const app = document.querySelector(".stApp");
    let start, began = window.waited = false;
    new MutationObserver(() => began = true).observe(app, { attributeFilter: ["data-test-script-state"] });
    const look = () => {
        const busy = !began || app.dataset.testScriptState !== "notRunning" || document.querySelector(
            '[data-testid="stSkeleton"], [data-stale="true"], [data-testid="stPlotlyChart"]:not(:has(.main-svg))');
        requestAnimationFrame(busy ? look : () => window.waited = (performance.now() - start) / 1000);
    };
    addEventListener("pointerup", () => { start = performance.now(); look(); }, { once: true, capture: true });
}"""


def _clicked(target: Locator) -> float:
    target.page.evaluate(_STOPWATCH)
    target.click()
    seconds = target.page.wait_for_function("window.waited", polling=50).json_value()
    settle(target.page)
    return seconds


def visit(browser: Browser, folder: Path, is_peer: bool) -> dict[str, float]:
    """Seconds for a new server and a browser with nothing cached. Python keeps its bytecode, as it usually does."""
    (folder / "peer.py").write_text(_PEER)
    command = (sys.executable, "-c", _PEER_COMMAND) if is_peer else (sys.executable, "-m", "engine")
    page, start = browser.new_page(viewport=_WINDOW), time.perf_counter()
    with Server(folder, command, PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(folder / "bytecode")) as server:
        page.goto(server.url, wait_until="commit")
        page.locator(_CHART).first.wait_for(timeout=180_000)
        first = time.perf_counter() - start
        settle(page)
        links = {title: page.get_by_test_id("stTopNavLink").filter(has_text=title).first for title in _PAGES}
        targets = {"rerun": page.get_by_text("Petals")} if is_peer else links
        laps = [{name: _clicked(target) for name, target in targets.items()} for _ in range(1 + _CLICKS)]
        page.close()
    return {"first": first} | {name: median(lap[name] for lap in laps[1:]) for name in targets}


def run(folder: Path, rounds: int = _ROUNDS) -> Iterator[Figure]:
    """The two apps take turns, and the first turn of each only fills the caches of bytecode and of the disk."""
    times = defaultdict(list)
    with sync_playwright() as playwright:
        browser = launch(playwright)
        for _ in range(1 + rounds):
            for is_peer in (True, False):
                for name, seconds in visit(browser, folder, is_peer).items():
                    times[name, is_peer].append(seconds)
        browser.close()

    def figure(work: str, ours: str, theirs: str, limit: float) -> Figure:
        own, peer = median(times[ours, False][1:]), median(times[theirs, True][1:])
        measured = f"{own:.2f} s; an app of one Plotly chart {peer:.2f} s ({own / peer:.1f}x)"
        return Figure(work, measured, f"{limit:g}x", own <= limit * peer)

    yield figure("From starting the server to the first chart", "first", "first", 1.5)
    for title in _PAGES:
        yield figure(f"Turning to {title} with its results cached, beside a rerun", title, "rerun", 2)

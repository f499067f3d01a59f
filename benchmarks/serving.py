"""The server, driven by a real browser: memory, bytes sent, and a room full of visitors."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, expect, sync_playwright

from benchmarks.measure import MB, Figure, memory
from benchmarks.tables import table, write_csv
from engine.models.registry import DEFAULT_MODELS
from engine.reviews.view import PAGE_TITLES
from tests.browser import Server, go_to, launch, settle, upload

_WINDOW: Any = {"width": 1280, "height": 1400}
_VISITORS = 20
_UPLOADS = 50


def _uploaded(browser: Browser, server: Any, path: Path, sent: list[int] | None = None) -> Page:
    page = browser.new_page(viewport=_WINDOW)
    if sent is not None:
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: sent.append(len(frame))))
    page.goto(f"{server.url}/data")
    settle(page)
    upload(page, path)
    return page


def _check(page: Page) -> None:
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0, timeout=1000)


def tour(browser: Browser, folder: Path, path: Path) -> tuple[float, tuple[float, str]]:
    """Open every tab of every page. Gives the server's peak memory, and the view that was sent the most bytes."""
    sent: list[int] = []
    sizes = {}
    with Server(folder) as server:
        page = _uploaded(browser, server, path, sent)
        for title in PAGE_TITLES.values():
            sent.clear()
            go_to(page, title)
            _check(page)
            sizes[title] = sum(sent)
            for label in page.get_by_role("tab").all_inner_texts()[1:]:
                sent.clear()
                page.get_by_role("tab", name=label).click()
                settle(page)
                _check(page)
                sizes[f"{title}, {label}"] = sum(sent)
        expect(page.get_by_test_id("stSidebar")).to_contain_text(path.name)
        page.close()
        largest = max(sizes, key=sizes.__getitem__)
        return memory(server.process.pid, "VmHWM"), (sizes[largest] / MB, largest)


def crowd(browser: Browser, folder: Path, path: Path) -> Figure:
    with Server(folder, FOURFOLD_DEBUG="1") as server:
        author = _uploaded(browser, server, path)
        go_to(author, "Compare")
        verdict = author.locator(".ff-answer").text_content() or ""
        author.get_by_role("button", name="Share").click()
        author.get_by_role("button", name="Create the link").click(timeout=120_000)
        link = author.locator(".st-key-public-link code").inner_text(timeout=120_000)
        author.close()
        server.stop()
        already = len(server.start().log)
        pages = [browser.new_page(viewport=_WINDOW) for _ in range(_VISITORS)]
        for page in pages:
            page.goto(link, wait_until="commit", timeout=300_000)
        for page in pages:
            expect(page.locator(".ff-answer")).to_have_text(verdict, timeout=300_000)
        errors = sum(page.get_by_test_id("stAlertContentError").count() for page in pages)
        fits = len(re.findall("^Fitting ", server.log[already:], re.MULTILINE)) / len(DEFAULT_MODELS)
        measured = f"{errors} errors, {fits:g} fit of each model, {memory(server.process.pid, 'VmHWM'):.0f} MB"
        for page in pages:
            page.close()
    work = f"{_VISITORS} browsers at once on one shared review, 200,000 x 30, fresh server"
    return Figure(work, measured, "no error, one fit", errors == 0 and fits == 1)


def many_uploads(browser: Browser, folder: Path) -> Figure:
    resident = []
    with Server(folder) as server:
        page = browser.new_page(viewport=_WINDOW)
        page.goto(server.url)
        for seed in range(_UPLOADS):
            go_to(page, "Data")
            upload(page, path := write_csv(table(30_000, 20, seed=seed), folder / f"upload-{seed}.csv"))
            go_to(page, "Compare")
            resident.append(memory(server.process.pid, "VmRSS"))
            path.unlink()
        page.close()
    first, middle, last = resident[0], max(resident[20:30]), max(resident[-10:])
    measured = f"{first:.0f} MB after 1, {middle:.0f} MB by 30, {last:.0f} MB by {_UPLOADS}"
    work = f"Server memory over {_UPLOADS} different uploads of 30,000 x 20"
    return Figure(work, measured, "levels off (within 10%)", last <= 1.1 * middle)


def run(folder: Path) -> Iterator[Figure]:
    with sync_playwright() as playwright:
        browser = launch(playwright)
        middling = write_csv(table(200_000, 30), folder / "middling.csv")
        large = write_csv(table(1_000_000, 20).round(4), folder / "large.csv")
        peak, first = tour(browser, folder, middling)
        work = "Peak memory of the server through every page and tab, 200,000 x 30 upload"
        yield Figure(work, f"{peak:.0f} MB", "690 MB", peak <= 690)
        _, second = tour(browser, folder, large)
        size, view = max(first, second)
        work = "Most data sent for one page or tab, at 200,000 x 30 and 1,000,000 x 20"
        yield Figure(work, f"{size:.2f} MB ({view})", "2 MB", size <= 2)
        yield crowd(browser, folder, middling)
        yield many_uploads(browser, folder)
        browser.close()

"""From a fresh server to a moved threshold, in a real browser."""

import re
import subprocess
import sys
import zipfile

import pytest
from playwright.sync_api import expect

from engine.reviews.links import link_url
from engine.reviews.view import PAGE_TITLES, View
from engine.tables.samples import SAMPLES
from tests.app import ROOT
from tests.browser import Server, go_to, select, settle, upload
from tests.generate import loans
from tests.reviews.steps import open_tab
from ui.navigation import MENU

TRICKY = ["**a** _b_ $x$ :red[c] :smile:", "<img src=x onerror=alert(1)> %{x} -> www.d.org"]


def main(page):
    return page.get_by_test_id("stMain")


def cells(page, model):
    return page.locator(".matrices table").filter(has_text=model).locator(".count")


def test_upload_compare_and_move_the_threshold(server, visitor):
    page = visitor(server.url)
    expect(main(page)).to_contain_text("too close to call")
    go_to(page, "Data")
    upload(page, ROOT / "data" / "default.csv")
    page.get_by_role("button", name="Remove income").click()
    expect(main(page)).to_contain_text("from 2 features")
    select(page, "Measure on", "Training rows (optimistic)")
    go_to(page, "Error analysis")
    page.get_by_role("radio", name="LDA").click()
    expect(main(page)).to_contain_text("It misses 75.7% of 'Yes'")
    live = cells(page, "LDA")
    expect(live).to_contain_text(["9,644", "23", "252", "81"])
    slider = page.get_by_role("slider", name="Flag a row")
    for _ in range(30):
        slider.press("ArrowLeft")
    expect(live).to_contain_text(["9,432", "235", "138", "195"])
    expect(page.get_by_role("spinbutton", name="Exact threshold")).to_have_value(re.compile(r"0\.20*$"))
    go_to(page, "Compare")
    expect(cells(page, "LDA")).to_have_text(["9,432", "235", "138", "195"])
    expect(main(page)).to_contain_text("against 3.33% for always answering 'No'")


def test_a_wheel_serves_a_deep_link_as_its_first_request(browser, visitor, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0] for name in wheel.namelist() if "dist-info" not in name} == {"engine"}
        wheel.extractall(tmp_path)
    with open(tmp_path / "engine" / "_app" / "pages" / "errors.py", "a") as unpacked:
        unpacked.write('st.text("Served from the wheel")\n')
    view = View(
        "errors", SAMPLES["default"].settings.replace(validation="train", threshold=0.2), {"model": "lda"}, "default"
    )
    with Server(tmp_path) as fresh:  # it runs in the folder that holds the unpacked wheel
        page = visitor(link_url(fresh.url, view))
        expect(main(page)).to_contain_text("At 0.20, LDA catches 195 of 333 'Yes'")
        expect(page.get_by_test_id("stTopNavLink")).to_have_text([re.compile(PAGE_TITLES[name]) for name in MENU])
        expect(main(page)).to_contain_text("Served from the wheel")


def check_page(page, title):
    text = main(page).inner_text().replace("\u2060", "")
    assert "its own fault" not in text
    if title in ("Compare", "Boundaries"):
        assert all(name in text for name in TRICKY)
    expect(main(page).locator("img[src=x], .katex-error, a[href*='d.org'], .stMarkdownColoredText")).to_have_count(0)
    assert main(page).evaluate("main => main.scrollWidth <= main.clientWidth"), title
    tables = main(page).locator(".ff-scroll")
    assert tables.evaluate_all("all => all.every(table => table.scrollWidth <= table.clientWidth)"), title
    cut = "all => all.filter(it => it.getBoundingClientRect().right > innerWidth - 10).map(it => it.textContent)"
    assert not main(page).locator(".xtitle").evaluate_all(cut), title


def test_names_stay_text_and_nothing_overflows(server, visitor, tmp_path):
    frame = loans().rename(columns={"income": TRICKY[0], "ratio": "아주 긴 한국어 열 이름이 들어 있는 부채 비율 항목"})
    frame["late"] = frame["late"].map({"yes": TRICKY[1], "no": TRICKY[0]})
    frame = frame.rename(columns={"region": "region_of_the_branch_that_opened_the_account"})
    frame.to_csv(tmp_path / "names.csv", index=False)
    page = visitor(f"{server.url}/data")
    page.on("dialog", lambda dialog: pytest.fail("a label ran as a script"))
    upload(page, tmp_path / "names.csv")
    pages = ("Compare", "Error analysis", "Models", "Predict")
    for title in ("By class > Characteristics", pages[0], "Boundaries", *pages[1:], "One case"):
        page.set_viewport_size({"width": 1280, "height": 1400})
        (go_to if title in pages else open_tab)(page, title)
        check_page(page, title)
        page.set_viewport_size({"width": 390, "height": 1400})
        settle(page)
        check_page(page, title)
    page.set_viewport_size({"width": 1280, "height": 1400})
    go_to(page, "Compare")
    open_tab(page, "Overview")
    expect(page.locator("svg :is(.across, .up)").filter(has_text=TRICKY[0])).to_have_count(1)
    open_tab(page, "Boundaries")
    assert TRICKY[0] in page.locator(".xtitle, .ytitle").all_text_contents()
    assert TRICKY[1] in main(page).get_by_test_id("stSlider").inner_text().replace("\u2060", "")


def test_on_a_phone_a_chart_scrolls_the_page_and_no_control_wraps_or_covers_another(server, visitor):
    page = visitor(server.url, width=390, has_touch=True)
    chart = page.locator(".draggable").last
    chart.scroll_into_view_if_needed()
    before, box = main(page).evaluate("main => main.scrollTop"), chart.bounding_box()
    touch = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 6]):
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + 60 + 20 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    page.wait_for_function(f"document.querySelector('[data-testid=stMain]').scrollTop < {before - 50}")
    assert "threshold" not in page.url
    models = page.get_by_role("radiogroup").last.get_by_role("radio").all()
    assert len({button.bounding_box()["y"] for button in models}) == 1
    page.get_by_text("Use your own table").click()
    toolbar, tabs = page.get_by_test_id("stElementToolbarButtonContainer").last, page.get_by_role("tab").first
    expect(page.get_by_test_id("stDataFrame")).to_be_visible()
    assert toolbar.bounding_box()["y"] >= tabs.bounding_box()["y"] + tabs.bounding_box()["height"]

import hashlib
import re

import docx
from playwright.sync_api import expect

import engine
from benchmarks.tables import table
from engine.present.report import Report
from tests.browser import go_to, settle, upload
from tests.present.comparison.test_yardsticks import ages

A4_TEXT = {"width": 703, "height": 1016}  # in pixels, inside the report's margins
LONG_NAME = "dose_given_at_the_first_visit_in_milligrams_per_kilogram_of_body_weight"


def download(page, button, path):
    with page.expect_download() as started:
        button.click()
    started.value.save_as(path)
    return path


def test_from_an_upload_through_tuning_to_a_report_that_prints(server, visitor, tmp_path):
    file = tmp_path / "ages.csv"
    ages(500, bend=True).rename(columns={"dose": LONG_NAME}).to_csv(file, index=False)
    page = visitor(f"{server.url}/data")
    upload(page, file)
    go_to(page, "Compare")
    page.get_by_text("Tuned", exact=True).click()
    expect(page.get_by_text("Tuning improved")).to_be_visible()
    settle(page)
    page.get_by_role("radio", name="Naive Bayes").click()
    settle(page)
    word = download(page, page.get_by_role("button", name="Word"), tmp_path / "report.docx")
    assert any("How well naive Bayes does" in each.text for each in docx.Document(str(word)).paragraphs)
    html = download(page, page.get_by_role("button", name="web page"), tmp_path / "report.html")

    requests = []
    page.goto("about:blank")
    page.on("request", lambda request: requests.append(request.url))
    page.goto(html.as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(page.locator("[role=img][aria-label]").count())
    expect(page.locator("body")).to_contain_text(hashlib.sha256(file.read_bytes()).hexdigest())
    expect(page.locator("body")).to_contain_text(re.compile("fourfold compare ages.csv .*--tune .*--report-model=nb"))
    assert requests == [html.as_uri()]
    page.locator(".js-plotly-plot").first.hover()
    assert "<svg" in download(page, page.locator(".modebar-btn").first, tmp_path / "chart.svg").read_text()

    page.emulate_media(media="print")
    page.set_viewport_size(A4_TEXT)
    boxes = page.locator("header, .js-plotly-plot").evaluate_all(
        "all => all.map(it => it.getBoundingClientRect().height)"
    )
    assert max(boxes) <= A4_TEXT["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT["width"]


def test_the_widest_tables_fit_the_printed_page(browser, tmp_path):
    frame = table(300, 12, classes=6).rename(columns={"x1": LONG_NAME})
    frame.iloc[:, :12] *= 1e6
    Report(engine.compare(frame, "outcome", models=["lda"], folds=2), rows=True).save(tmp_path / "report.html")
    with browser.new_context(viewport=A4_TEXT, java_script_enabled=False) as context:
        page = context.new_page()
        page.emulate_media(media="print")
        page.goto((tmp_path / "report.html").as_uri())
        assert max(each.bounding_box()["width"] for each in page.locator("table").all()) <= A4_TEXT["width"]

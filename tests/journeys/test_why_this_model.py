"""From the verdict's reason to its evidence, and on to a spreadsheet."""

import openpyxl
from playwright.sync_api import expect

from engine.reviews.links import link_url
from engine.reviews.view import View
from engine.tables.samples import SAMPLES
from tests.analysis.examples import one_class_ward
from tests.browser import go_to, select, settle, upload


def test_from_the_reason_to_a_working_spreadsheet(server, visitor, tmp_path):
    settings = SAMPLES["breast-cancer"].settings.replace(metric="log_loss")
    page = visitor(link_url(server.url, View("compare", settings, sample="breast-cancer")))
    main = page.get_by_test_id("stMain")
    expect(main).to_contain_text("Naive Bayes trails, probably because it takes the columns to be independent")
    page.get_by_role("link", name="See the assumption checks").click()
    expect(main).to_contain_text("Bell-shaped classes")
    settle(page)
    page.get_by_role("tab", name="What each learned").click()
    expect(main).to_contain_text("There are no standard errors or p-values")
    settle(page)
    page.get_by_role("link", name="Download as a spreadsheet, SQL or Python").click()
    select(page, "Download as", "A spreadsheet with live formulas")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the model").click()
    download.value.save_as(tmp_path / "model.xlsx")
    book = openpyxl.load_workbook(tmp_path / "model.xlsx")
    cells = {name.value: cell.data_type for name, cell in zip(*book["Score"].rows, strict=True)}
    assert (cells["mean_radius"], cells["logistic:malignant"]) == ("n", "f")
    fingerprint = download.value.suggested_filename.removesuffix(".xlsx")[-8:]
    assert fingerprint in book["About"]["A1"].value
    expect(main).to_contain_text(fingerprint)


def test_from_a_one_class_level_to_a_table_and_forest_plot_that_fit_a_phone(server, visitor, tmp_path):
    name = "입원한 병동 (ward at first admission to hospital)"
    one_class_ward().rename(columns={"ward": name}).to_csv(tmp_path / "wards.csv", index=False)
    page = visitor(f"{server.url}/data")
    upload(page, tmp_path / "wards.csv")
    go_to(page, "Models")
    main = page.get_by_test_id("stMain")
    page.get_by_role("tab", name="What each learned").click()
    settle(page)
    main.get_by_text("Logistic regression", exact=True).first.click()
    expect(main).to_contain_text(f"All 6 rows in which '{name}' is 'burns'")
    settle(page)
    page.get_by_role("button", name="Use Firth's estimates").click()
    expect(main).to_contain_text("profile of the penalised likelihood")
    page.set_viewport_size({"width": 390, "height": 1400})
    settle(page)
    label = main.locator(".js-plotly-plot").first.locator(".ytick").last.text_content()
    assert label.replace(" ", "") == f"{name} = surgery".replace(" ", "")
    assert main.locator(".ff-scroll").first.evaluate("table => table.scrollWidth <= table.clientWidth")

"""From the verdict's reason to its evidence, and on to a spreadsheet."""

import openpyxl
from playwright.sync_api import expect

from engine.sharing.links import link_url
from engine.sharing.view import View
from engine.tables.samples import SAMPLES
from tests.browser import settle


def test_from_the_reason_to_a_working_spreadsheet(server, visitor, tmp_path):
    settings = SAMPLES["breast-cancer"].settings.replace(metric="log_loss")
    page = visitor(link_url(server.url, View("compare", settings, sample="breast-cancer")))
    main = page.get_by_test_id("stMain")
    expect(main).to_contain_text("Naive Bayes trails, probably because it takes the columns to be independent")
    page.get_by_role("link", name="See the evidence").click()
    expect(main).to_contain_text("Checked on 569 training rows")
    settle(page)
    page.get_by_role("tab", name="What each learned").click()
    expect(main).to_contain_text("There are no standard errors or p-values")
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as a working spreadsheet").click()
    download.value.save_as(tmp_path / "model.xlsx")
    names, cells = openpyxl.load_workbook(tmp_path / "model.xlsx").active.rows
    assert (names[0].value, names[-1].value) == ("mean_radius", "Probability of malignant")
    assert cells[-1].value.startswith("=1/(1 + EXP(")

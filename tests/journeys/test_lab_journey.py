import pandas as pd
from playwright.sync_api import expect

from engine.lab.presets import PRESETS
from tests.browser import go_to, select, settle


def test_a_teacher_shares_a_simulation_and_analyses_its_rows(server, visitor):
    page = visitor(f"{server.url}/lab")
    select(page, "Start from", "Unequal covariance")
    expect(visitor(page.url).get_by_test_id("stMain")).to_contain_text(PRESETS["unequal"].notice)

    with page.expect_download() as download:
        page.get_by_role("button", name="Download the rows").click()
    assert download.value.suggested_filename == "simulation.csv"
    pd.testing.assert_frame_equal(pd.read_csv(download.value.path()), PRESETS["unequal"].simulation.frame())

    page.get_by_role("button", name="Send to the other pages").click()
    settle(page)
    go_to(page, "Compare")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("300 rows, 3 columns")

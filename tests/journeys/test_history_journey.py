from playwright.sync_api import expect

from tests.browser import go_to, reload, settle, upload
from tests.generate import loans
from tests.reviews.steps import open_tab


def test_an_analyst_tries_a_change_and_goes_back_to_the_first_run(server, visitor, tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    page = visitor(f"{server.url}/data")
    upload(page, tmp_path / "loans.csv")
    go_to(page, "Compare")
    go_to(page, "Data")
    page.get_by_role("button", name="Remove income").click()
    settle(page)
    go_to(page, "Compare")
    open_tab(page, "History")
    expect(page.locator(".st-key-runs")).to_contain_text("Removed 'income'")
    page.get_by_role("textbox", name="Name of run 2").fill("No income")
    page.keyboard.press("Enter")
    expect(page.locator(".ff-answer")).to_contain_text("'No income' (run 2) is worse than run 1")

    reload(page)
    expect(page.get_by_role("textbox", name="Name of run 2")).to_have_value("No income")
    page.get_by_role("button", name="Restore run 1").dblclick()
    expect(page.get_by_role("button", name="Restore run 2")).to_be_enabled()
    expect(page.locator(".st-key-runs").get_by_role("textbox")).to_have_count(2)
    go_to(page, "Data")
    expect(page.get_by_role("button", name="Remove income")).to_be_visible()


def test_a_link_to_the_lab_made_beside_an_upload_opens_for_anyone(server, visitor, tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    page = visitor(f"{server.url}/data")
    upload(page, tmp_path / "loans.csv")
    go_to(page, "Lab")
    page.get_by_role("spinbutton", name="Training rows").fill("70")
    page.keyboard.press("Enter")
    expect(page.locator(".ff-answer")).to_contain_text("70 rows")
    settle(page)
    expect(visitor(page.url).locator(".ff-answer")).to_contain_text("70 rows")
    reload(page)
    expect(page.locator(".ff-answer")).to_contain_text("70 rows")
    go_to(page, "Data")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("loans.csv")

"""A column that was withheld once stays out, through all that makes a browser start afresh."""

from playwright.sync_api import expect

from tests.browser import go_to, reload, select, settle, upload
from tests.journeys.test_sign_in_journey import app, provider_url, visit  # noqa: F401
from tests.reviews.steps import download, press
from tests.ui.test_withholding import SECRET, export, is_marked


def chip(page, name):
    return page.get_by_role("dialog").get_by_role("button", name=f"Remove {name}")


def stores(page, columns):
    expect(page.get_by_role("dialog").get_by_text(f"every row of {columns} columns")).to_be_visible()
    expect(chip(page, SECRET)).to_have_count(0)


def test_a_column_stays_withheld_after_signing_in_a_reload_and_a_newer_file(app, visit, tmp_path):  # noqa: F811
    (tmp_path / "loans.csv").write_bytes(export())
    (tmp_path / "newer.csv").write_bytes(export(1))
    author = visit(f"{app.url}/data")
    upload(author, tmp_path / "loans.csv")
    select(author, "Predict", "late")
    author.get_by_role("button", name=f"Remove {SECRET}").click()
    settle(author)
    go_to(author, "Compare")
    press(author, "Share")
    expect(chip(author, SECRET)).to_be_visible()
    chip(author, SECRET).click()
    stores(author, 4)
    author.get_by_role("textbox", name="Title").fill("Embargoed")
    author.get_by_role("textbox", name="Your summary").fill("Half written")

    author.get_by_role("dialog").get_by_role("button", name="Sign in").click()
    author.locator("button[value=author]").click()
    expect(author.get_by_text("Only people I name")).to_be_visible()
    settle(author)
    expect(author.get_by_role("textbox", name="Title")).to_have_value("Embargoed")
    expect(author.get_by_role("textbox", name="Your summary")).to_have_value("Half written")
    stores(author, 4)
    press(author, "Create the link")
    author.keyboard.press("Escape")

    go_to(author, "Error analysis")
    author.get_by_role("slider", name="Flag a row").press("ArrowLeft")
    expect(author.get_by_text("You have changed the shared analysis")).to_be_visible()
    go_to(author, "Compare")
    assert not is_marked(download(author, "Report (web page)", tmp_path).read_bytes())

    reload(author)
    go_to(author, "Data")
    press(author, "Reopen loans.csv")
    expect(author.get_by_role("button", name="1 column withheld")).to_be_visible()
    press(author, "Share")
    stores(author, 4)
    author.keyboard.press("Escape")

    fresh = author.context.new_page()  # which has no review open, and knows only what the browser keeps
    fresh.goto(f"{app.url}/data")
    settle(fresh)
    upload(fresh, tmp_path / "newer.csv")
    select(fresh, "Predict", "late")
    go_to(fresh, "Compare")
    expect(fresh.get_by_role("button", name="Report (web page)")).to_be_disabled()
    expect(fresh.get_by_role("button", name="2 columns withheld")).to_be_visible()
    press(fresh, "Leave them out of the models")
    assert not is_marked(download(fresh, "Report (web page)", tmp_path).read_bytes())
    press(fresh, "Share")
    stores(fresh, 4)

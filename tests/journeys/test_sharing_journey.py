"""An author and a colleague who do not sign in, each in a browser of their own."""

import re

import sqlalchemy as sa
from playwright.sync_api import expect

from engine.reviews import parse_link, read_bundle, schema
from engine.reviews.store import Store
from tests.browser import Server, go_to, reload, select, settle, upload
from tests.generate import loans
from tests.reviews.steps import download, open_tab, post, press, shown_link

LABEL = "<b>late</b> **now**"
COMMENT = "<img src=x onerror=alert(1)> **Too strict** [here](http://127.0.0.1/) $x$"


def stored_tables(url):
    with Store(url) as store, store.database.transaction() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(schema.tables))


def answer(page):
    return page.locator(".ff-answer").first


def lower_threshold(page, steps, to):
    for _ in range(steps):
        page.get_by_role("slider", name="Flag a row").press("ArrowLeft")
    expect(page.get_by_role("spinbutton", name="Exact threshold")).to_have_value(re.compile(f"^{to}0*$"))
    settle(page)


def test_share_restart_comment_and_delete(database_url, browser, visitor, tmp_path):
    loans().replace({"late": {"yes": LABEL}}).to_csv(tmp_path / "loans.csv", index=False)
    with Server(tmp_path, FOURFOLD_DATABASE_URL=database_url) as server:
        author = visitor(f"{server.url}/data")
        upload(author, tmp_path / "loans.csv")
        go_to(author, "Error analysis")
        lower_threshold(author, 20, 0.3)
        seen = answer(author).inner_text()
        assert LABEL in seen
        press(author, "Share")
        author.get_by_role("textbox", name="Title").fill("# Late <i>loans</i>")
        assert stored_tables(database_url) == 0
        press(author, "Create the link")
        link, secret_link = shown_link(author), shown_link(author, "author")
        author.keyboard.press("Escape")
        go_to(author, "Review")
        post(author, "Is 0.30 right?", "Author")
        assert stored_tables(database_url) == 1

        author.goto("about:blank")
        server.stop()
        server.start()
        colleague = visitor(link)
        expect(answer(colleague)).to_have_text(seen, use_inner_text=True)
        author.goto(secret_link)
        go_to(colleague, "Review")
        expect(colleague.get_by_test_id("stMain").get_by_role("heading").first).to_have_text("# Late <i>loans</i>")
        expect(colleague.get_by_text("Is 0.30 right?")).to_be_visible()
        settle(author)
        author.get_by_role("textbox", name="Your comment").press_sequentially("Half writ")
        post(colleague, COMMENT, "*Colleague*")
        expect(author.locator(".ff-text", has_text=COMMENT)).to_be_visible()  # with no reload
        expect(author.get_by_text("*Colleague*", exact=True)).to_be_visible()
        author.keyboard.type("ten")
        expect(author.get_by_role("textbox", name="Your comment")).to_have_value("Half written")

        open_tab(author, "Download")
        post(colleague, "Said while the author's tab was open.", "Colleague")
        expect(author.get_by_text("3 comments")).to_be_visible()
        assert len(read_bundle(download(author, "Download the bundle", tmp_path).read_bytes()).comments) == 3
        report = browser.new_page(offline=True)
        report.goto(download(author, "Report (web page)", tmp_path).as_uri())
        for words in (COMMENT, "Said while the author's tab was open."):
            expect(report.get_by_text(words)).to_be_visible()
        expect(report.locator("img[src=x]")).to_have_count(0)
        report.close()

        assert "author=" not in author.url
        reload(author)
        open_tab(author, "Versions and access > Links and deletion")
        press(author, "Delete this review")
        press(author, "Yes, delete it")
        expect(author.get_by_text("were deleted")).to_be_visible()
        expect(colleague.get_by_text("deleted by its author")).to_be_visible()
        assert stored_tables(database_url) == 0


def test_views_addresses_versions_and_bundles(server, visitor, tmp_path):
    loans().assign(account=[f"AC-{7000 + row}" for row in range(240)]).to_csv(tmp_path / "loans.csv", index=False)
    author = visitor(f"{server.url}/data")
    upload(author, tmp_path / "loans.csv")
    author.get_by_test_id("stDataFrame").hover()
    expect(author.get_by_role("button", name="Search")).to_be_visible()
    expect(author.get_by_role("button", name="Download as CSV")).to_be_hidden()

    go_to(author, "Lab")
    press(author, "Share")
    expect(author.get_by_role("textbox", name="Title")).to_have_value(re.compile("^Lab: "))
    author.keyboard.press("Escape")
    go_to(author, "Compare")
    press(author, "Share")
    press(author, "Create the link")
    colleague = visitor(shown_link(author))
    author.keyboard.press("Escape")

    go_to(colleague, "Error analysis")
    colleague.get_by_role("radio", name="QDA").click()
    expect(colleague).to_have_url(re.compile("view.model=qda"))
    tab = colleague.get_by_role("tab").nth(1).inner_text()
    open_tab(colleague, tab)
    reload(colleague)
    expect(colleague.get_by_role("tab", selected=True)).to_have_text(tab)
    go_to(colleague, "Review")
    post(colleague, "Look at QDA.", "Colleague")

    go_to(author, "Review")
    for wait in (0, 700, 1_400):  # so that a click meets the polling at different moments
        author.wait_for_timeout(wait)
        author.get_by_role("link", name="Open this view").click()
        expect(author.get_by_role("tab", selected=True)).to_have_text(tab)
        expect(author).to_have_url(re.compile("/errors.*view.model=qda"))
        go_to(author, "Review")

    select(author, "Measure on", "A random holdout")
    open_tab(author, "Download")
    bundle = download(author, "Download the bundle", tmp_path)
    assert "account" not in read_bundle(bundle.read_bytes()).table.kinds
    press(author, "Share")
    press(author, "Add this version")
    assert "version=2" in shown_link(author)
    author.keyboard.press("Escape")
    press(colleague, "Compare with version 2")
    expect(colleague.get_by_text("Caution: the two were not measured")).to_be_visible()
    expect(colleague.get_by_role("row", name=re.compile("^AUC")).last).to_have_text(
        re.compile(r"(0\.\d+\s*was 0\.\d+\s*){4}")
    )
    open_tab(author, "Versions and access > Links and deletion")
    press(author, "Delete a version")
    author.get_by_role("combobox", name="Which version").click()
    author.get_by_role("option", name="Version 1").click()
    press(author, "Yes, delete version 1")
    expect(colleague.get_by_text("Version 1 was deleted")).to_be_visible()

    go_to(colleague, "Data")
    expect(answer(colleague)).to_contain_text("240 rows")
    colleague.get_by_test_id("stMain").locator("input[type=file]").first.set_input_files(bundle)
    expect(colleague.get_by_text("This review comes from a bundle")).to_be_visible()
    expect(colleague.get_by_text("Look at QDA.")).to_be_visible()


def test_double_clicks_store_once_and_a_comment_and_a_version_can_be_taken_back(server, visitor):
    def double_click(page, label):
        page.get_by_role("button", name=label).dblclick(delay=20)
        settle(page)

    author = visitor(f"{server.url}/review")
    press(author, "Share")
    double_click(author, "Create the link")
    link = shown_link(author)
    author.keyboard.press("Escape")
    author.get_by_role("textbox", name="Your comment").fill("Said in haste.")
    author.get_by_role("textbox", name="Your name").fill("Author")
    double_click(author, "Post the comment")
    expect(author.locator(".ff-text", has_text="Said in haste.")).to_have_count(1)
    expect(author.get_by_test_id("stAlertContentError")).to_have_count(0)
    open_tab(author, "Decision")
    author.get_by_role("textbox", name="Reason").fill("It is the simplest.")
    double_click(author, "Record the decision")
    expect(author.get_by_test_id("stAlertContentError")).to_have_count(0)

    colleague = visitor(link)
    go_to(colleague, "Review")
    expect(colleague.get_by_role("button", name="Withdraw")).to_have_count(0)
    open_tab(colleague, "Decision")
    colleague.get_by_role("textbox", name="Your name").first.fill("Colleague")
    double_click(colleague, "Approve")
    with Store(f"sqlite:///{server.folder}/reviews/reviews.sqlite") as store:
        review = store.open(parse_link(link).token)
    assert (len(review.comments), [len(each.sign_offs) for each in review.decisions]) == (1, [1])

    open_tab(author, "Comments")
    press(author, "Withdraw")
    press(author, "Yes, withdraw it")
    expect(author.get_by_text("Said in haste.")).to_have_count(0)
    press(author, "Share")
    press(author, "Add this version")
    author.keyboard.press("Escape")
    expect(author.get_by_role("button", name="Open version 1").first).to_be_visible()
    open_tab(author, "Versions and access > Links and deletion")
    press(author, "Delete a version")
    expect(author.get_by_role("button", name="Delete it", exact=True)).to_be_disabled()
    author.get_by_role("combobox", name="Which version").click()
    author.get_by_role("option", name="Version 2").click()
    press(author, "Yes, delete version 2")
    expect(author.get_by_text("Version 2 was deleted.")).to_be_visible()
    expect(author.get_by_test_id("stAlertContentError")).to_have_count(0)

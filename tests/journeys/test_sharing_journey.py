"""Two people, one link, and a server that restarts in between. It runs on SQLite and on PostgreSQL."""

import sqlalchemy as sa
from playwright.sync_api import expect

from engine.sharing import schema
from engine.sharing.bundle import read_bundle
from engine.sharing.store import Store
from tests.browser import Server, go_to, settle, upload
from tests.generate import loans

LABEL = "<b>late</b> **now**"
COMMENT = "<img src=x onerror=alert(1)> **Too strict** [here](http://127.0.0.1/) $x$"


def stored_tables(url):
    with Store(url) as store, store.database.transaction() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(schema.tables))


def figures(page):
    expect(page.locator(".textpoint")).to_have_count(16)
    return page.locator(".ff-answer").inner_text(), page.locator(".textpoint").all_text_contents()


def post(page, name, text):
    page.get_by_role("textbox", name="Your comment").fill(text)
    page.get_by_role("textbox", name="Your name").fill(name)
    page.get_by_role("button", name="Post the comment").click()
    expect(page.locator(".ff-text", has_text=text)).to_be_visible()


def download(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_share_restart_comment_and_delete(database_url, browser, visitor, tmp_path):
    loans().replace({"late": {"yes": LABEL}}).to_csv(tmp_path / "loans.csv", index=False)
    with Server(tmp_path, FOURFOLD_DATABASE_URL=database_url) as server:
        author = visitor(f"{server.url}/data")
        upload(author, tmp_path / "loans.csv")
        go_to(author, "Error analysis")
        for _ in range(20):
            author.get_by_role("slider", name="Flag a row").press("ArrowLeft")
        expect(author.locator(".ff-answer")).to_contain_text("At 0.30")
        settle(author)
        seen = figures(author)
        assert LABEL in seen[0]
        author.get_by_role("button", name="Share").click()
        author.get_by_role("textbox", name="Title").fill("# Late <i>loans</i>")
        assert stored_tables(database_url) == 0
        author.get_by_role("button", name="Create the link").click()
        link, secret_link = (
            author.locator(f".st-key-{whose}-link code").inner_text() for whose in ("public", "author")
        )
        author.keyboard.press("Escape")
        go_to(author, "Review")
        post(author, "Author", "Is 0.30 right?")
        assert stored_tables(database_url) == 1

        author.goto("about:blank")
        server.stop()
        server.start()
        colleague = visitor(link)
        assert figures(colleague) == seen
        author.goto(secret_link)
        go_to(colleague, "Review")
        expect(colleague.get_by_test_id("stMain").get_by_role("heading").first).to_have_text("# Late <i>loans</i>")
        expect(colleague.get_by_text("Is 0.30 right?")).to_be_visible()
        expect(author.get_by_text("Is 0.30 right?")).to_be_visible()
        post(colleague, "*Colleague*", COMMENT)
        expect(author.locator(".ff-text", has_text=COMMENT)).to_be_visible()  # with no reload
        expect(author.get_by_text("*Colleague*", exact=True)).to_be_visible()

        colleague.get_by_role("tab", name="Take it away").click()
        assert (
            read_bundle(download(colleague, "Download the bundle", tmp_path).read_bytes()).comments[1].text == COMMENT
        )
        report = browser.new_page(offline=True)
        report.goto(download(colleague, "Download the report", tmp_path).as_uri())
        expect(report.get_by_text(COMMENT)).to_be_visible()
        expect(report.locator(".textpoint")).to_have_text(seen[1])
        expect(report.locator("img[src=x]")).to_have_count(0)
        report.close()

        author.get_by_role("tab", name="Links and deletion").click()
        author.get_by_role("button", name="Delete this review").click()
        author.get_by_role("button", name="Yes, delete it").click()
        expect(author.get_by_text("were deleted")).to_be_visible()
        expect(colleague.get_by_text("deleted by its author")).to_be_visible()
        expect(visitor(link).get_by_text("deleted by its author")).to_be_visible()
        assert stored_tables(database_url) == 0

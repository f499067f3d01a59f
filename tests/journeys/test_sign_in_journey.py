"""A private review, with a real OpenID provider. Neither browser nor server may contact anything else meanwhile."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from engine.reviews import PAGE_TITLES
from tests import provider
from tests.browser import Server, go_to, new_context, settle, upload
from tests.generate import loans
from tests.hosting.isolation import confine, guarded_environment
from tests.reviews.examples import account
from tests.reviews.steps import download, open_tab, post, press, shown_link
from ui.navigation import MENU

PEOPLE = [account("author"), account("colleague"), account("colleague", sub="unverified", email_verified=False)]
DECLINED = "Signing in was not completed"


@pytest.fixture
def provider_url(pytestconfig, tmp_path):
    people = [{claim: value for claim, value in person.items() if claim != "iss"} for person in PEOPLE]
    program = provider.installed(pytestconfig.cache.mkdir("provider"))
    with provider.running(program, people, tmp_path / "provider.log") as url:
        yield url


@pytest.fixture
def app(provider_url, postgres_url, tmp_path):
    guard = guarded_environment(tmp_path / "attempts", provider_url)
    server = Server(tmp_path, FOURFOLD_DATABASE_URL=postgres_url, **guard)
    provider.write_secrets(tmp_path, server.url, provider_url)
    with server:
        yield server
    assert (tmp_path / "attempts").read_text() == ""


@pytest.fixture
def visit(browser, app, provider_url):
    def new_browser(url):
        context = stack.enter_context(new_context(browser))
        attempts.append(confine(context, app.url, provider_url))
        page = context.new_page()
        page.goto(url)
        settle(page)
        return page

    attempts = []
    with ExitStack() as stack:
        yield new_browser
    assert not any(attempts), attempts


def sign_in(page, subject):
    left = page.url
    page.get_by_role("button", name="Sign in").first.click()
    page.locator(f"button[value={subject}]").click()
    expect(page).to_have_url(re.compile(re.escape(left.partition("?")[0]) + r"\?"))
    settle(page)


def test_a_private_review_from_signing_in_to_approval(app, visit, tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    author = visit(f"{app.url}/data")
    upload(author, tmp_path / "loans.csv")
    sign_in(author, "author")
    expect(author.locator(".ff-answer")).to_contain_text("loans.csv")
    for title in [*map(PAGE_TITLES.get, MENU), "Error analysis"]:
        go_to(author, title)
    icon = author.locator("link[rel~=icon]").get_attribute("href")
    assert icon.startswith("data:")  # no route sees an icon's request
    press(author, "Share")
    author.get_by_role("textbox", name="Title").fill("Embargoed")
    author.get_by_text("Only people I name").click()
    author.get_by_role("textbox", name="Email addresses").fill("colleague@example.org")
    author.keyboard.press("Tab")
    expect(author.get_by_text(re.compile("Only colleague@.?example.org and you"))).to_be_visible()
    press(author, "Create the link")
    author.keyboard.press("Escape")
    author.get_by_role("radio", name="QDA").click()
    expect(author).to_have_url(re.compile("review=.*view.model=qda"))
    address = author.url

    colleague = visit(address)
    expect(colleague.get_by_text("Sign in to open this link")).to_be_visible()
    colleague.get_by_role("button", name="Sign in").click()
    colleague.get_by_role("button", name="Deny").click()
    expect(colleague.get_by_text(DECLINED)).to_be_visible()
    expect(colleague.get_by_text("Sign in to open this link")).to_be_visible()
    assert colleague.url == address
    sign_in(colleague, "unverified")
    expect(colleague.get_by_text(DECLINED)).to_have_count(0)
    expect(colleague.get_by_text("has not been verified")).to_be_visible()
    assert not re.search("Embargoed|loans", colleague.content())
    sign_in(colleague, "colleague")
    expect(colleague.get_by_text("Shared version: Embargoed")).to_be_visible()
    expect(colleague.get_by_role("radio", name="QDA")).to_be_checked()
    assert colleague.url == address
    go_to(colleague, "Review")
    post(colleague, "QDA will do.")
    open_tab(colleague, "Decision")
    colleague.get_by_role("textbox", name="Reason").fill("It ranks well.")
    press(colleague, "Record the decision")

    author.context.close()
    elsewhere = visit(f"{app.url}/review")
    sign_in(elsewhere, "author")
    press(elsewhere, "Open this review")
    expect(elsewhere.get_by_text(re.compile("signed in as colleague@")).first).to_be_visible()
    open_tab(elsewhere, "Decision")
    press(elsewhere, "Approve")
    expect(colleague.get_by_text("Approved by Author")).to_be_visible()
    open_tab(colleague, "Download")
    report = download(colleague, "Report (web page)", tmp_path).read_text()
    assert "Approved by Author (signed in as author@example.org) on" in report

    open_tab(elsewhere, "Versions and access > Readers, links and deletion")
    assert shown_link(elsewhere).partition("?")[2] in address
    elsewhere.get_by_role("textbox", name="Email addresses").fill("@clinic.example")
    press(elsewhere, "Save who can open it")
    expect(colleague.get_by_text("not open to colleague@example.org")).to_be_visible()
    expect(colleague.get_by_text("Embargoed")).to_have_count(0)

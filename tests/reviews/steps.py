"""What an author and their colleagues do in a browser."""

from playwright.sync_api import expect

from tests.browser import settle


def press(page, label):
    page.get_by_role("button", name=label).filter(visible=True).first.click()
    settle(page)


def open_tab(page, label):
    """A tab, or "Tab > View"."""
    for role, name in zip(("tab", "radio"), label.split(" > "), strict=False):
        page.get_by_role(role, name=name).click()
        settle(page)


def shown_link(page, whose="public"):
    return page.locator(f".st-key-{whose}-link code").first.inner_text()


def post(page, text, name=None):
    page.get_by_role("textbox", name="Your comment").fill(text)
    if name:
        page.get_by_role("textbox", name="Your name").fill(name)
    press(page, "Post the comment")
    expect(page.locator(".ff-text", has_text=text)).to_be_visible()


def download(page, label, folder):
    with page.expect_download(timeout=120_000) as started:
        page.get_by_role("button", name=label).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path

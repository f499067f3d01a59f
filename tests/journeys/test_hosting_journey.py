"""A server as a host may really set it up: under a path, or with a slip in its secrets."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser import Server, go_to, settle
from tests.reviews.steps import open_tab, press, shown_link

REQUIRED = 'FOURFOLD_REQUIRE_SIGN_IN = "yes"\n'


def test_links_work_under_a_root_that_ends_in_a_pages_name(visitor, tmp_path):
    with Server(tmp_path, root="/model-review") as server:
        author = visitor(f"{server.url}/")
        for title, path in [(None, ""), ("Review", ""), ("Models", "models"), ("Compare", "")]:
            if title:
                go_to(author, title)
            press(author, "Share")
            expect(author.get_by_role("dialog").locator("code")).to_contain_text(f"{server.url}/{path}?v=")
            author.keyboard.press("Escape")
            settle(author)
        press(author, "Share")
        press(author, "Create the link")
        assert shown_link(author, "author").startswith(f"{server.url}/review?")
        expect(visitor(shown_link(author)).get_by_text("Shared version")).to_be_visible()


def test_a_failed_download_gives_its_reason_unasked(visitor, tmp_path):
    with Server(tmp_path) as server:
        author = visitor(f"{server.url}/review")
        press(author, "Share")
        press(author, "Create the link")
        author.keyboard.press("Escape")
        open_tab(author, "Download")
        for file in (tmp_path / "reviews").iterdir():
            file.write_bytes(b"damaged" * 1000)
        author.get_by_role("button", name="Download the bundle").click()
        expect(author.get_by_test_id("stAlert").filter(has_text="review database")).to_be_visible()
        (tmp_path / "server.log").write_text("")  # Streamlit logs the refusal with its traceback


@pytest.mark.parametrize(
    ("written", "line"),
    [
        (f'{REQUIRED}FOURFOLD_DATABASE_URL = "postgresql://hush\n'.encode(), "line 2"),
        (REQUIRED.encode("utf-8-sig"), "line 1"),
    ],
    ids=["missing quote", "byte-order mark"],
)
def test_secrets_that_do_not_parse_let_nobody_in_until_they_are_mended(visitor, tmp_path, written, line):
    (tmp_path / ".streamlit").mkdir()
    (secrets := tmp_path / ".streamlit" / "secrets.toml").write_bytes(written)
    with Server(tmp_path) as server:
        page = visitor(f"{server.url}/data")
        expect(page.get_by_text("This app is closed")).to_be_visible()
        expect(page.locator("input[type=file]")).to_have_count(0)
        command = [sys.executable, "-m", "engine", "check"]
        check = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        cause = check.stderr[check.stderr.index(str(secrets)) :].strip()
        assert line in cause
        assert cause in server.log
        assert "hush" not in server.log
        secrets.write_text('FOURFOLD_REQUIRE_SIGN_IN = "no"')
        page.reload()
        expect(page.locator("input[type=file]").first).to_be_attached()
    assert not (tmp_path / "reviews").exists()

"""A real server and a real browser, as a pytest plugin."""

import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.databases import free_port
from tests.programs import CHROMIUM
from tests.skipping import required

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
QUIET += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
expect.set_options(timeout=60_000)


class Server:
    """`fourfold app` on a free port of this machine."""

    def __init__(self, folder, command=(sys.executable, "-m", "engine"), root="", **environment):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}{root}"
        self.folder, self.command = Path(folder), command
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("FOURFOLD_")},
            "STREAMLIT_SERVER_HEADLESS": "true",
            "STREAMLIT_SERVER_BASE_URL_PATH": root,
            "FOURFOLD_DATA_DIR": str(self.folder / "reviews"),
            **environment,
        }

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    def start(self):
        with open(self.folder / "server.log", "a") as log:
            command = [*self.command, "app", "--port", str(self.port)]
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        for _ in range(600):
            try:
                build_opener(ProxyHandler({})).open(f"{self.url}/_stcore/health", timeout=5).close()
                return self
            except OSError:
                assert self.process.poll() is None, self.log
                time.sleep(0.1)
        raise TimeoutError(self.log)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()
        assert "Traceback" not in self.log, self.log


def launch(playwright, *flags):
    return playwright.chromium.launch(executable_path=CHROMIUM.find(), args=[*QUIET, *flags])


def new_context(browser, width=1280, **options):
    """Laid out at full size and painted at half, since no test looks at pixels."""
    size = {"width": width, "height": 1400}
    return browser.new_context(viewport=size, device_scale_factor=0.5, reduced_motion="reduce", **options)


def settle(page):
    """Wait until the page has been drawn and the script has stayed at rest for a moment."""
    page.wait_for_function(
        """() => {
            const resting = document.querySelector('[data-test-script-state="notRunning"] h1')
                && !document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]');
            window.restingSince = resting ? window.restingSince ?? Date.now() : undefined;
            const done = resting && Date.now() - window.restingSince > 500;
            if (done) window.restingSince = undefined;
            return done;
        }""",
        timeout=180_000,
        polling=25,
    )


def reload(page, url=None):
    """Or open `url` in the same tab. The browser stores a run's address and records just after it has drawn the run."""
    settle(page)
    if url:
        page.goto(url)
    else:
        page.reload()
    settle(page)


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()
    settle(page)


def upload(page, path):
    """On the Data page, until the file has become the current table."""
    page.get_by_test_id("stMain").locator("input[type=file]").first.set_input_files(path)
    expect(page.locator(".ff-answer")).to_contain_text(Path(path).name, timeout=180_000)
    settle(page)


def select(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


@pytest.fixture(scope="session")
def browser():
    required(CHROMIUM)
    with sync_playwright() as playwright:
        browser = launch(playwright, "--js-flags=--no-turbofan --no-maglev")  # no page lives long enough to gain
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def visitor(browser):
    """Makes pages, each in a browser context of its own."""
    contexts = []

    def visit(url, **options):
        contexts.append(new_context(browser, **options))
        page = contexts[-1].new_page()
        page.goto(url)
        settle(page)
        return page

    yield visit
    for context in contexts:
        context.close()

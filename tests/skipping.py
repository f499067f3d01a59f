"""A pytest plugin: a test that needs a missing program is skipped, and the run ends by saying what to install."""

import os

import pytest

from tests.programs import LIBREOFFICE, PROGRAMS, installation_advice


def required(program):
    return program.find() or pytest.skip(program.skip_reason)


@pytest.fixture(scope="session")
def soffice(tmp_path_factory):
    """LibreOffice's command line, with one profile for the whole run, since it takes a while to set one up."""
    profile = tmp_path_factory.mktemp("libreoffice")
    return [required(LIBREOFFICE), f"-env:UserInstallation={profile.as_uri()}", "--headless"]


def _reporter(config):
    return config.pluginmanager.get_plugin("terminalreporter")


def pytest_sessionfinish(session):
    if os.environ.get("FOURFOLD_NO_SKIPS") and _reporter(session.config).stats.get("skipped"):
        _reporter(session.config).write_line(
            "\nA test was skipped, and FOURFOLD_NO_SKIPS makes that a failure.", red=True
        )
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    if reporter := _reporter(config):
        reasons = " ".join(str(report.longrepr) for report in reporter.stats.get("skipped", ()))
        if wanted := [program for program in PROGRAMS if program.skip_reason in reasons]:
            reporter.write_line(installation_advice(wanted), yellow=True)

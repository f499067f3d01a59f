"""The test command on a machine that lacks the programs. apt-get and sudo are stand-ins that log their calls."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.programs import LIBREOFFICE, Program, install_missing

TOOLS = [Program(name, f"{name}-package", (name,)) for name in ("present", "absent", "unpackaged")]
pytestmark = pytest.mark.skipif(os.name == "nt", reason="apt-get is for Linux")


@pytest.mark.parametrize(("user", "sudo", "installs"), [(0, None, True), (7, 0, True), (7, 1, False), (7, None, False)])
def test_programs_are_installed_only_where_no_password_is_needed(user, sudo, installs, tmp_path, monkeypatch):
    scripts = {
        "present": "",
        "env": 'shift; exec "$@"',
        "apt-get": f'echo "$@" >> {tmp_path}/calls; case "$*" in *unpackaged*) exit 100;; esac',
    }
    if sudo is not None:
        scripts["sudo"] = "exit 1" if sudo else '[ "$1" = --non-interactive ] && shift && exec "$@"'
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "calls").touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: user)
    install_missing(reversed(TOOLS))
    asked = [call.split()[-1] for call in (tmp_path / "calls").read_text().splitlines() if "install" in call]
    assert asked == ["unpackaged-package", "absent-package"] * installs


@pytest.mark.slow
@pytest.mark.parametrize(("no_skips", "status"), [("", 0), ("1", 1)])
def test_a_run_without_a_program_ends_by_naming_it(no_skips, status, tmp_path):
    (tmp_path / "test_one.py").write_text("def test_one(soffice):\n    raise AssertionError\n")
    (tmp_path / "conftest.py").write_text("from tests.programs import Program\nProgram.find = lambda self: None\n")
    root = str(Path(__file__).parents[1])
    environment = os.environ | {"PYTHONPATH": root, "FOURFOLD_NO_SKIPS": no_skips}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.skipping"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == status
    assert LIBREOFFICE.package in done.stdout.splitlines()[-1]

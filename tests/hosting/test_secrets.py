"""Secrets that Streamlit cannot even start with."""

import subprocess
import sys


def test_secrets_saved_as_utf_16_stop_the_command_with_their_line(tmp_path):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text('FOURFOLD_REQUIRE_SIGN_IN = "yes"', "utf-16")
    command = [sys.executable, "-m", "engine", "app"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False, timeout=120)
    assert done.returncode == 2
    assert "line 1" in done.stderr
    assert "Traceback" not in done.stderr

"""The server contacts nothing that was not configured. The sign-in journey checks the same on every page."""

import socket
import subprocess
import sys
from http.client import HTTPConnection

import psutil
import pytest

from tests.app import ROOT
from tests.browser import Server
from tests.hosting.isolation import confine, guarded_environment


def test_the_guards_notice_an_attempt_and_stop_it(browser, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        script = f"import socket; socket.create_connection({address})"
        environment = guarded_environment(tmp_path / "attempts")
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=False)
        assert b"PermissionError" in done.stderr
        assert str(address[1]) in (tmp_path / "attempts").read_text()

        with browser.new_context() as context:
            attempts = confine(context, "about:blank")
            context.new_page().set_content(f'<img src="http://127.0.0.1:{address[1]}/icon">')
        assert attempts == [f"http://127.0.0.1:{address[1]}/icon"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_command_listens_on_loopback_and_looks_up_no_address_even_for_a_page_of_another_origin(tmp_path):
    with Server(tmp_path, **guarded_environment(tmp_path / "attempts")) as server:
        sockets = psutil.Process(server.process.pid).net_connections()
        assert [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN] == [("127.0.0.1", server.port)]
        connection = HTTPConnection("127.0.0.1", server.port)
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
        headers = upgrade | {"Sec-WebSocket-Key": "A" * 22 + "==", "Origin": "http://another.test"}
        connection.request("GET", "/_stcore/stream", headers=headers)
        assert connection.getresponse().status == 403
        connection.close()
    assert (tmp_path / "attempts").read_text() == ""


def test_streamlit_run_looks_up_no_address_at_start(tmp_path):
    command = [sys.executable, "-u", "-m", "streamlit", "run", ROOT / "streamlit_app.py", "--server.port=0"]
    environment = guarded_environment(tmp_path / "attempts") | {"STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any("URL: http://localhost" in line for line in process.stdout)
        finally:
            process.kill()
    assert (tmp_path / "attempts").read_text() == ""

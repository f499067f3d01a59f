import json
import os
import socket
import sys
import threading
import tomllib
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import psycopg
import pytest
import sqlalchemy as sa
from streamlit import config

from engine.cli import hosting, main
from engine.reviews.failures import DatabaseUnavailableError
from engine.reviews.store import Store
from tests.app import ROOT
from tests.databases import free_port
from tests.provider import DISCOVERY, write_secrets
from tests.reviews.examples import START, Clock, snapshot
from ui.review.hosting import limit_uploads


@pytest.fixture(autouse=True)
def own_configuration(tmp_path, monkeypatch):
    """No test reads the secrets of whoever runs it, or leaves its own in the environment."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hosting, "APP_FOLDER", tmp_path / "app")
    kept = {name: value for name, value in os.environ.items() if not name.startswith("STREAMLIT_")}
    monkeypatch.setattr(os, "environ", kept | {"HOME": str(tmp_path), "no_proxy": "*"})


@pytest.fixture
def run(capsys):
    def run_command(*arguments):
        return main(arguments), "".join(capsys.readouterr())

    return run_command


@pytest.fixture
def started(monkeypatch):
    command = []
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(hosting.runpy, "run_path", lambda script, run_name: command.extend(sys.argv))
    return command


def test_only_the_flag_opens_the_app_to_the_network(run, started, monkeypatch):
    monkeypatch.setattr(hosting, "_check_host", lambda host: None)
    os.environ["STREAMLIT_SERVER_ADDRESS"] = "0.0.0.0"
    for flags, address, said in [
        ([], "127.0.0.1", "Only this computer"),
        (["--host", ""], "127.0.0.1", "Only this computer"),
        (["--host", "0.0.0.0"], "0.0.0.0", "network can reach"),
    ]:
        assert said in run("app", *flags)[1]
        assert started[-2:] == [f"--server.address={address}", "--browser.serverAddress=localhost"]


def test_the_apps_own_options_leave_the_address_to_community_cloud():
    assert "address" not in tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())["server"]


def test_a_host_that_is_not_this_computers_is_refused(run, started, monkeypatch):
    def cannot_bind(*arguments, **options):
        raise OSError("Cannot assign requested address")

    monkeypatch.setattr(socket, "create_server", cannot_bind)
    status, said = run("app", "--host", "127.0.0.1")
    assert (status, started) == (2, [])
    assert "not an address of this computer" in said


def test_only_the_command_turns_the_file_watcher_off(run, started):
    run("app")
    assert "--server.fileWatcherType=none" in started
    assert "fileWatcherType" not in tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())["server"]


def test_the_runs_of_a_session_take_turns():
    assert tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())["runner"]["fastReruns"] is False


def test_the_upload_limit_follows_the_memory_budget_unless_the_host_sets_it(monkeypatch):
    config.get_config_options(force_reparse=True)
    assert "maxUploadSize" not in tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())["server"]
    os.environ["FOURFOLD_MEMORY_MB"] = "690"
    try:
        for options, megabytes in [(None, 86), ({"server.maxUploadSize": 300}, 300)]:
            config.get_config_options(force_reparse=True, options_from_flags=options)
            limit_uploads()
            assert config.get_option("server.maxUploadSize") == megabytes
    finally:
        config.get_config_options(force_reparse=True)


def test_purge_removes_what_has_expired_from_the_database_in_the_secrets(run, database_url, tmp_path):
    clock = Clock()
    clock.time = START.replace(year=2020)
    with Store(database_url, clock=clock) as store:
        store.create(snapshot(), expires=clock() + timedelta(days=1))
        kept = store.create(snapshot()).token
        write_secrets(tmp_path, "", "", above=f'FOURFOLD_DATABASE_URL = "{database_url}"')
        assert [run("purge") for _ in range(2)] == [
            (0, "Removed 1 expired review.\n"),
            (0, "Removed 0 expired reviews.\n"),
        ]
        assert store.open(kept).data == "file"


def test_check_changes_nothing(run, database_url):
    os.environ["FOURFOLD_DATABASE_URL"] = database_url
    for _ in range(2):
        status, said = run("check")
        assert (status, "will be made" in said, "Sign-in: Not configured" in said) == (0, True, True)
    with Store() as store:
        store.create(snapshot())
    assert "up to date" in run("check")[1]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"query": {"pgbouncer": "true"}}, "no option 'pgbouncer'"),
        ({"query": {"sslmode": "yes"}}, "option 'sslmode'"),
        ({"query": {"connect_timeout": "soon"}}, "option 'connect_timeout'"),
        ({"query": {"sslmode": "require"}}, "TLS failed"),
        ({"password": "hush-hush"}, "user or password"),
        ({"database": "absent"}, "no database of the name"),
        ({"port": free_port}, "Nothing listens"),
    ],
)
def test_a_mistake_in_the_address_is_named_by_check_and_in_the_log(run, postgres_url, caplog, mistake, cause):
    url = sa.make_url(postgres_url).set(**{part: it() if callable(it) else it for part, it in mistake.items()})
    os.environ["FOURFOLD_DATABASE_URL"] = url.render_as_string(hide_password=False)
    with Store() as store, pytest.raises(DatabaseUnavailableError):
        store.create(snapshot())
    for status, said in [(2, caplog.text), run("check"), run("purge")]:
        assert status == 2
        assert cause in said
        assert not any(part in said for part in (url.password, url.username, url.host))


def test_check_notices_row_level_security_that_was_turned_off(run, postgres_url):
    os.environ["FOURFOLD_DATABASE_URL"] = postgres_url
    run("purge")
    with psycopg.connect(postgres_url) as connection:
        connection.execute("ALTER TABLE fourfold_pieces DISABLE ROW LEVEL SECURITY")
    assert "ALTER TABLE fourfold_pieces ENABLE" in run("check")[1]


def test_check_notices_a_folder_that_cannot_hold_the_database_and_secrets_that_cannot_be_read(run, tmp_path):
    (tmp_path / "file").touch()
    os.environ["FOURFOLD_DATA_DIR"] = str(tmp_path / "file" / "reviews")
    assert "FAULT  Database:" in run("check")[1]
    write_secrets(tmp_path, "", "", above="FOURFOLD_DATABASE_URL = postgresql://u:hush@127.0.0.1/x")
    status, said = run("check")
    assert (status, "TOML" in said, "hush" in said) == (2, True, False)


class Discovery(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.path == "/absent" else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"authorization_endpoint": "/"} if self.path == DISCOVERY else {}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def provider():
    with HTTPServer(("127.0.0.1", 0), Discovery) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("changes", "status", "said"),
    [
        ({}, 0, "1 provider answered. It is optional"),
        ({"above": "FOURFOLD_REQUIRE_SIGN_IN = true"}, 0, "It is required"),
        ({"FOURFOLD_REQUIRE_SIGN_IN": "yes"}, 2, "Move it above"),
        ({"client_secret": None}, 2, "lacks client_secret"),
        ({"cookie_secret": "hush"}, 2, "cookie_secret in [auth] is short"),
        ({"redirect_uri": "http://127.0.0.1"}, 2, "followed by /oauth2callback"),
        ({"server_metadata_url": "/absent"}, 2, "cannot be read (Not Found)"),
        ({"server_metadata_url": "/other"}, 2, "not an OpenID configuration"),
    ],
)
def test_check_reads_the_sign_in_secrets(run, provider, tmp_path, changes, status, said):
    paths = {name: provider + value for name, value in changes.items() if name == "server_metadata_url"}
    write_secrets(tmp_path, "http://127.0.0.1", provider, **changes | paths)
    found, output = run("check")
    assert (found, said in output, "hush" in output) == (status, True, False)


def test_check_notices_that_sign_in_is_required_and_not_offered(run):
    os.environ["FOURFOLD_REQUIRE_SIGN_IN"] = "yes"
    assert "Nobody can get in" in run("check")[1]

"""A pytest plugin: a throw-away PostgreSQL server, and an empty database of each kind for any test that asks."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.programs import POSTGRESQL
from tests.skipping import required


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class PostgresServer:
    """A server on loopback. It asks for a password, so that tests can see that none is ever shown."""

    user = "fourfold_owner"

    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        self.port, self.password = free_port(), secrets.token_hex(12)
        # PostgreSQL refuses to run as root.
        self._account = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        (folder / "password").write_text(self.password)
        if self._account:
            for path in (folder, folder / "password"):
                shutil.chown(path, self._account)
        self._run("initdb", "-U", self.user, "--pwfile=password", "--auth=scram-sha-256", "--no-locale", "-NE", "UTF8")
        with (folder / "data" / "postgresql.conf").open("a") as options:
            options.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\nunix_socket_directories = ''\n")
            options.write("fsync = off\nshared_buffers = 16MB\n")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def url(self, database):
        return f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        """Run a statement as the server's administrator, outside any test's database."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._account, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}")


@pytest.fixture(scope="session")
def postgres_server():
    programs = required(POSTGRESQL).resolve().parent
    # Not under pytest's own temporary folder, which the postgres account may not enter.
    with tempfile.TemporaryDirectory(prefix="fourfold-postgres-") as folder:
        server = PostgresServer(programs, Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture
def postgres_url(postgres_server):
    name = f"test_{secrets.token_hex(6)}"
    postgres_server.execute(f"CREATE DATABASE {name}")
    yield postgres_server.url(name)
    postgres_server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'reviews.sqlite'}"


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """The address of a fresh, empty database: the test runs once on each kind."""
    return request.getfixturevalue(f"{request.param}_url")

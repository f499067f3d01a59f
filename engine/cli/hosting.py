"""The commands of whoever runs the dashboard."""

import argparse
import logging
import os
import runpy
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine.cli.flags import Commands
from engine.errors import FourfoldError, counted
from engine.limits import server_budget
from engine.reviews.access import SIGN_IN_VARIABLE
from engine.reviews.configuration import describe_sign_in, read_toml, read_utf8
from engine.reviews.failures import DatabaseUnavailableError
from engine.reviews.location import storage_lasts
from engine.tables.samples import APP_FOLDER

_THIS_COMPUTER = "127.0.0.1"
_EVERY_INTERFACE = ("0.0.0.0", "::")


def add_commands(commands: Commands) -> None:
    app = commands.add_parser("app", help="start the dashboard")
    app.add_argument("--port", type=int, metavar="N", help="default: 8501, or the next free one")
    app.add_argument(
        "--host",
        metavar="H",
        help="the address to listen on; 0.0.0.0 for the whole network (default: 127.0.0.1, this computer alone)",
    )
    app.set_defaults(run=run_app)
    commands.add_parser("check", help="check the dashboard's database and sign-in").set_defaults(run=run_check)
    commands.add_parser("purge", help="remove the reviews that have expired").set_defaults(run=run_purge)


def run_app(arguments: argparse.Namespace) -> None:
    """The server runs in this process, which has spent a second or two importing the engine already."""
    script, app = APP_FOLDER / "ui" / "server.py", APP_FOLDER / "streamlit_app.py"
    command = [str(script), "run", str(app), "--server.fileWatcherType=none"]
    if arguments.port is not None:
        if not 0 < arguments.port < 2**16:
            raise FourfoldError(f"There is no port {arguments.port}. Choose one from 1024 to 65535.")
        command.append(f"--server.port={arguments.port}")
    # Streamlit's own options are not asked: a file left by another app must not open this one to the network.
    host = arguments.host or _THIS_COMPUTER
    _check_host(host)
    shown = _address_for_browsers() or ("localhost" if host in (_THIS_COMPUTER, *_EVERY_INTERFACE) else host)
    command += [f"--server.address={host}", f"--browser.serverAddress={shown}"]
    for path in _streamlit_files("secrets.toml"):
        read_utf8(path)  # or Streamlit would stop with a traceback. The app itself deals with a slip in the text.
    print(_who_can_reach(host), flush=True)
    sys.argv = command
    runpy.run_path(str(script), run_name="__main__")


def _check_host(host: str) -> None:
    if host.startswith("unix://"):
        return
    try:
        socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, TypeError):
        raise FourfoldError(
            f"'{host}' is not an address of this computer. Use 127.0.0.1 for this computer alone, or 0.0.0.0 for "
            "its whole network."
        ) from None


def _who_can_reach(host: str) -> str:
    if host in ("localhost", "::1") or host.startswith(("127.", "unix://")):
        return "Only this computer can open the dashboard. To let its network in, start it with --host 0.0.0.0."
    name = socket.gethostname() if host in _EVERY_INTERFACE else host
    return (
        f"Anyone on this computer's network can reach the dashboard, with {name} as the host in its address. "
        "To keep it to this computer, start it without --host."
    )


def run_check(arguments: argparse.Namespace) -> None:
    secrets = _load_secrets()
    required = os.environ.get(SIGN_IN_VARIABLE) or secrets.get(SIGN_IN_VARIABLE)
    checks: dict[str, Callable[[], str]] = {
        "Database": _describe_database,
        "Sign-in": lambda: describe_sign_in(secrets.get("auth"), required),
        "Memory": lambda: f"The dashboard may use {server_budget() >> 20:,} MB.",
    }
    faults = 0
    for name, check in checks.items():
        try:
            print(f"ok     {name}: {check()}")
        except FourfoldError as error:
            print(f"FAULT  {name}: {error.diagnosis if isinstance(error, DatabaseUnavailableError) else error}")
            faults += 1
    if faults:
        raise FourfoldError(f"The configuration has {counted(faults, 'fault')}.")


def _describe_database() -> str:
    from engine.reviews.store import Store  # with SQLAlchemy, which the other commands never need

    with Store() as store:
        return store.database.describe() + ("" if storage_lasts() else " This disk does not outlive a redeploy.")


def run_purge(arguments: argparse.Namespace) -> None:
    from engine.reviews.store import Store

    _load_secrets()
    try:
        with Store() as store:
            print(f"Removed {counted(store.purge(), 'expired review')}.")
    except DatabaseUnavailableError as error:
        raise FourfoldError(error.diagnosis) from None


def _load_secrets() -> dict[str, Any]:
    """As the dashboard does: text and numbers at the top level also become variables."""
    logging.getLogger("engine.reviews.database").addHandler(logging.NullHandler())  # these commands say it themselves
    secrets = {name: value for path in _streamlit_files("secrets.toml") for name, value in read_toml(path).items()}
    os.environ.update({name: str(value) for name, value in secrets.items() if type(value) in (str, int, float)})
    return secrets


def _address_for_browsers() -> str | None:
    """Streamlit's option, where the host has set it. The app's own file says "localhost", which must not hide that."""
    values = [read_toml(path).get("browser", {}).get("serverAddress") for path in _streamlit_files("config.toml")]
    chosen = [value for value in values if value not in (None, "localhost")]
    return os.environ.get("STREAMLIT_BROWSER_SERVER_ADDRESS") or (chosen[-1] if chosen else None)


def _streamlit_files(name: str) -> list[Path]:
    """Those that Streamlit reads, with the one that counts most last."""
    paths = (folder / ".streamlit" / name for folder in (Path.home(), Path.cwd(), APP_FOLDER))
    return [path for path in paths if path.exists()]

"""The commands of whoever runs the dashboard."""

import argparse
import os
import subprocess
import sys

from engine.cli.flags import Commands
from engine.errors import FourfoldError
from engine.tables.samples import APP_FOLDER


def add_commands(commands: Commands) -> None:
    app = commands.add_parser("app", help="start the dashboard")
    app.add_argument("--port", type=int, metavar="N", help="default: 8501, or the next free one")
    app.set_defaults(run=run_app)


def run_app(arguments: argparse.Namespace) -> None:
    command = [sys.executable, "-m", "streamlit", "run", str(APP_FOLDER / "streamlit_app.py")]
    if arguments.port is not None:
        if not 0 < arguments.port < 2**16:
            raise FourfoldError(f"There is no port {arguments.port}. Choose one from 1024 to 65535.")
        command.append(f"--server.port={arguments.port}")
    if os.name == "posix":  # become the server, so that signals reach it
        os.execv(sys.executable, command)
    subprocess.run(command, check=False)

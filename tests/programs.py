"""The programs that some tests need. run.py imports this, so it uses only the standard library."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Program(NamedTuple):
    name: str
    package: str  # Debian's
    commands: tuple[str, ...]  # any one will do
    folders: tuple[str, ...] = ()  # patterns of the places where installers put it, off the PATH
    variable: str = ""  # which names it, wherever it is

    def find(self) -> Path | None:
        if named := os.environ.get(self.variable):
            return Path(named)
        installed = sorted((str(it) for pattern in self.folders for it in Path("/").glob(pattern)), reverse=True)
        path = os.pathsep.join([os.environ.get("PATH", ""), *installed])
        return next((Path(found) for command in self.commands if (found := shutil.which(command, path=path))), None)

    @property
    def skip_reason(self) -> str:
        return f"{self.name} is not installed"


CHROMIUM = Program(
    "Chromium",
    "chromium-headless-shell",
    ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"),  # the lightest first
    variable="FOURFOLD_CHROMIUM",
)
POSTGRESQL = Program("PostgreSQL", "postgresql", ("initdb",), ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin"))
LIBREOFFICE = Program("LibreOffice", "libreoffice-calc", ("soffice",), ("Applications/LibreOffice.app/Contents/MacOS",))
PROGRAMS = (CHROMIUM, POSTGRESQL, LIBREOFFICE)


def install_missing(programs: Iterable[Program] = PROGRAMS) -> None:
    """With apt-get, where that needs no password. Each is tried alone, since a distribution may lack one."""
    missing = [program for program in programs if not program.find()]
    if not missing or not shutil.which("apt-get"):
        return
    sudo = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--yes", "-qq"]
    if not _succeeds([*apt, "--version"]):
        return
    _succeeds([*apt, "update"])
    for program in missing:
        print(f"Installing {program.name} with apt-get, for the tests.", flush=True)
        if not _succeeds([*apt, "install", program.package]):
            print(f"apt-get could not install '{program.package}'.", flush=True)


def _succeeds(command: list[str]) -> bool:
    if not shutil.which(command[0]):
        return False
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 0


def installation_advice(programs: list[Program]) -> str:
    names, packages = ", ".join(program.name for program in programs), " ".join(it.package for it in programs)
    return f"Some tests were skipped. To run them, install {names}. On Debian: sudo apt-get install {packages}"

"""Install Fourfold in a private environment beside this file, and run one thing with it.

python3 run.py app [--port N]    start the dashboard
python3 run.py test [...]        run the tests; further arguments go to pytest
python3 run.py quick [...]       only those that need no app and no other program
python3 run.py lint              ruff, mypy and the import contracts
python3 run.py benchmarks [...]  measure speed and memory
python3 run.py examples          write the tables of the manual's worked jobs
python3 run.py screenshots       take the manual's pictures again
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
FOLDER = Path(os.environ.get("FOURFOLD_VENV") or ROOT / ".venv")
PROGRAMS = FOLDER / ("Scripts" if os.name == "nt" else "bin")
# Each task's optional dependencies, and its commands.
TASKS = {
    "app": ("", [["fourfold", "app"]]),
    "test": ("[test]", [["pytest", "--numprocesses=auto", "--dist=worksteal"]]),
    "quick": ("[test]", [["pytest", "--numprocesses=auto", "--dist=worksteal", "-m", "not slow"]]),
    "lint": ("[test,lint]", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]),
    "examples": ("", [["python", "-m", "docs.examples"]]),
    "screenshots": ("[test]", [["python", "-m", "docs.screenshots"]]),
    "benchmarks": ("[test,benchmarks]", [["python", "-m", "benchmarks"]]),
}


def call(program: str, *arguments: str) -> None:
    if status := subprocess.call([PROGRAMS / program, *arguments], cwd=ROOT):
        sys.exit(status)


def install(extras: str) -> None:
    """Once for each version of the requirements."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    mark = FOLDER / f"installed-{hashlib.sha256(wanted + f'{extras}{ROOT}'.encode()).hexdigest()[:12]}"
    if not mark.exists():
        print("Installing. This takes a minute or two the first time.", flush=True)
        if not (FOLDER / "pyvenv.cfg").exists():
            venv.create(FOLDER, with_pip=True, symlinks=os.name != "nt")
        options = ["--quiet", "--disable-pip-version-check"]
        call("python", "-m", "pip", "install", *options, "-r", "requirements.txt", "-e", f".{extras}")
        mark.touch()


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Fourfold needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extras, commands = TASKS[sys.argv[1]]
    install(extras)
    if sys.argv[1] == "test":
        from tests.programs import install_missing

        install_missing()
    for command in commands:
        call(*command, *sys.argv[2:])


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)

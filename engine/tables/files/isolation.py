"""Run a native parser in a process of its own.

calamine ends its process when an allocation fails, and ReadStat can crash on a damaged file. Neither may take a
server down with it. The scripts import nothing of the engine, so that they start quickly. Their input and output
are temporary files, so that neither is in memory twice.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import psutil

from engine.errors import FourfoldError

_POLL_SECONDS = 0.005
_OUT_OF_MEMORY = (b"memory allocation", b"MemoryError", b"capacity overflow", b"exceed")


class ParserFailed(Exception):
    """The parser raised an error or crashed, which means that the file is damaged."""


def run_script(name: str, file: BinaryIO, kind: str, request: object, output: BinaryIO, cap: int) -> None:
    """Run a script of this folder on a copy of the file. It reads the pickled request and writes pickles.

    It is ended with a MemoryError if it holds more than `cap` bytes.
    """
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as asked, tempfile.TemporaryFile() as log:
        path = Path(folder, f"table.{kind}")
        file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        pickle.dump(request, asked)
        asked.seek(0)
        command = [sys.executable, "-P", str(Path(__file__).with_name(name)), str(path)]
        with subprocess.Popen(command, stdin=asked, stdout=output, stderr=log) as process:
            _supervise(process, cap, seconds=60 + 10 * path.stat().st_size / 2**20)
        log.seek(0)
        errors = log.read()
    if process.returncode and any(sign in errors for sign in _OUT_OF_MEMORY):
        raise MemoryError
    if process.returncode:
        raise ParserFailed(errors.decode(errors="replace"))


def _supervise(process: subprocess.Popen[bytes], cap: int, seconds: float) -> None:
    """Wait for its end. Only Linux enforces a limit that a process sets itself, so its memory is watched from here."""
    deadline, family = time.monotonic() + seconds, [psutil.Process(process.pid)]
    try:
        while process.poll() is None:
            with suppress(psutil.Error):  # it has just ended
                if psutil.WINDOWS and len(family) == 1:  # a virtual environment's python.exe starts the real one
                    family += family[0].children()
                if sum(member.memory_info().rss for member in family) > cap:
                    raise MemoryError
            if time.monotonic() > deadline:
                raise FourfoldError("The file takes too long to open. Save the table as CSV.")
            time.sleep(_POLL_SECONDS)
    finally:
        for member in family:
            with suppress(psutil.Error):
                member.kill()


def messages(output: BinaryIO) -> Iterator[tuple[Any, float]]:
    """Each pickle that a script wrote, with the share of its output that has been read."""
    size = output.seek(0, os.SEEK_END)
    output.seek(0)
    while output.tell() < size:
        yield pickle.load(output), output.tell() / size

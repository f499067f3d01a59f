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
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from engine.errors import FourfoldError

_OUT_OF_MEMORY = (b"memory allocation", b"MemoryError", b"capacity overflow", b"exceed")


class ParserFailed(Exception):
    """The parser raised an error or crashed, which means that the file is damaged."""


def run_script(name: str, file: BinaryIO, kind: str, request: object, output: BinaryIO) -> None:
    """Run a script of this folder on a copy of the file. It reads the pickled request and writes pickles."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table.{kind}")
        file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        command = [sys.executable, "-P", str(Path(__file__).with_name(name)), str(path)]
        seconds = 60 + 10 * path.stat().st_size / 2**20
        try:
            done = subprocess.run(
                command, input=pickle.dumps(request), stdout=output, stderr=subprocess.PIPE, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise FourfoldError("The file takes too long to open. Save the table as CSV.") from None
    if done.returncode and any(sign in done.stderr for sign in _OUT_OF_MEMORY):
        raise MemoryError
    if done.returncode:
        raise ParserFailed(done.stderr.decode(errors="replace"))


def messages(output: BinaryIO) -> Iterator[tuple[Any, float]]:
    """Each pickle that a script wrote, with the share of its output that has been read."""
    size = output.seek(0, os.SEEK_END)
    output.seek(0)
    while output.tell() < size:
        yield pickle.load(output), output.tell() / size

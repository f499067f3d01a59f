"""Run a native parser in a process of its own.

calamine ends its process when an allocation fails, and ReadStat can crash on a damaged file. Neither may take a
server down with it. The scripts import nothing of the engine, so that they start quickly.
"""

import io
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine.errors import FourfoldError

_OUT_OF_MEMORY = (b"memory allocation", b"MemoryError", b"capacity overflow", b"exceed")


class ParserFailed(Exception):
    """The parser raised an error or crashed, which means that the file is damaged."""


def run_script(name: str, request: object, size: int) -> bytes:
    """Give a script in this folder one pickle and return the pickles that it writes. `size` is the file's, in bytes."""
    command = [sys.executable, "-P", str(Path(__file__).with_name(name))]
    try:
        done = subprocess.run(command, input=pickle.dumps(request), capture_output=True, timeout=60 + size / 2**20)
    except subprocess.TimeoutExpired:
        raise FourfoldError("The file takes too long to open. Save the table as CSV.") from None
    if done.returncode and any(sign in done.stderr for sign in _OUT_OF_MEMORY):
        raise MemoryError
    if done.returncode:
        raise ParserFailed(done.stderr.decode(errors="replace"))
    return done.stdout


def messages(output: bytes) -> Iterator[tuple[Any, float]]:
    """Each pickle that a script wrote, with the share of its output that has been read."""
    stream = io.BytesIO(output)
    while stream.tell() < len(output):
        yield pickle.load(stream), stream.tell() / len(output)

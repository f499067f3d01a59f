"""The one writer of files. A file is either as it was or whole, whatever happens to the process."""

import os
import shutil
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from uuid import uuid4

from engine.errors import FourfoldError

CSV_SUFFIXES = (".csv", ".txt")
MODEL_SUFFIXES = (".json",)
EXPORT_SUFFIXES = (".sql", ".py", ".xlsx")
REPORT_SUFFIXES = (".html", ".htm", ".docx", ".xlsx")
_PRIVATE = 0o600


@dataclass(frozen=True)
class OutputFile:
    """A path to write to, with the endings that fit what it is to hold."""

    suffixes: Sequence[str]
    path: str | os.PathLike[str]

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__

    @property
    def suffix(self) -> str:
        return Path(self).suffix.lower()

    @property
    def target(self) -> Path:
        """The file itself, so that a symbolic link to it stays a link."""
        return Path(os.path.realpath(self))

    @property
    def is_stream(self) -> bool:
        """A pipe, a device or an open descriptor such as /dev/stdout, which is written to and never replaced."""
        if os.path.isfile(self):
            return os.path.dirname(os.path.abspath(self)) in ("/dev", "/dev/fd")
        return os.path.exists(self) and not os.path.isdir(self)

    def check(self) -> None:
        if self.is_stream:
            return
        target, fitting = self.target, " or ".join(self.suffixes)
        if os.path.isdir(target) or not os.path.isdir(target.parent):
            raise FourfoldError(f"'{self}' cannot be written. Give a file name in a folder that exists.")
        if self.suffix not in self.suffixes:
            raise FourfoldError(f"'{self}' has the wrong ending for what it would hold. End the name in {fitting}.")
        if target.suffix.lower() not in self.suffixes:
            raise FourfoldError(f"'{self}' is a link to '{target}', which does not end in {fitting}. Use a new name.")
        if not all(os.access(path, os.W_OK) for path in (target.parent, target) if os.path.exists(path)):
            raise FourfoldError(f"'{self}' cannot be written: it or its folder is read-only. Choose another place.")

    def write(self, pieces: Iterable[bytes]) -> None:
        self.check()
        try:
            if self.is_stream:
                with open(self, "ab") as stream:
                    stream.writelines(pieces)
            else:
                _replace(self.target, pieces)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise FourfoldError(f"'{self}' cannot be written: {error.strerror or error}.") from error


def check_outputs(outputs: Sequence[OutputFile], inputs: Sequence[Path]) -> None:
    """Before any work, refuse an output that cannot be written, or that would destroy an input or another output."""
    earlier: dict[object, OutputFile] = {}
    for output in outputs:
        for path in inputs:
            if _is_within(output.target, path) and (os.path.isfile(output) or not output.is_stream):
                what = "write into the input folder" if path.is_dir() else "overwrite the input"
                raise FourfoldError(f"Writing to '{output}' would {what} '{path}'. Choose another place.")
        output.check()
        if not output.is_stream and (other := earlier.setdefault(_identity(output.target), output)) is not output:
            raise FourfoldError(f"The outputs '{other}' and '{output}' are one file. Give each a name of its own.")


def _identity(path: Path) -> object:
    """Equal for two names of one file. Of a file yet to be made, Windows and macOS ignore the name's case."""
    try:
        found = path.stat()
    except OSError:
        return os.path.realpath(path).casefold()
    return found.st_dev, found.st_ino


def _is_within(file: Path, source: Path) -> bool:
    if _identity(source) in map(_identity, (file, *file.parents)):
        return True
    return os.path.isfile(file) and _identity(file) in map(_identity, source.rglob("*"))


def _replace(target: Path, pieces: Iterable[bytes]) -> None:
    """The contents have no name until they are whole, so that even a killed process leaves no part behind."""
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with _unnamed_file(target.parent) as contents:
            contents.writelines(pieces)
            contents.flush()
            os.fsync(contents.fileno())
            _give_name(contents, draft)
        _keep_access(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _unnamed_file(folder: Path) -> IO[bytes]:
    """Linux can give such a file a name later, unless it was opened as `TemporaryFile` opens it."""
    try:
        return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, _PRIVATE), "r+b")
    except (AttributeError, OSError):
        return TemporaryFile(dir=folder)


def _give_name(contents: IO[bytes], path: Path) -> None:
    try:
        # With a descriptor, Python calls linkat, which alone follows the link in /proc.
        os.link(f"/proc/self/fd/{contents.fileno()}", path, src_dir_fd=contents.fileno())
    except (NotImplementedError, OSError):
        contents.seek(0)
        with open(path, "xb", opener=partial(os.open, mode=_PRIVATE)) as copy:
            shutil.copyfileobj(contents, copy)
            copy.flush()
            os.fsync(copy.fileno())


def _keep_access(target: Path, draft: Path) -> None:
    """Give the draft the mode, group and owner of the file that it replaces, or the usual mode of a new one."""
    try:
        old = target.stat()
        mode = stat.S_IMODE(old.st_mode)
        with suppress(AttributeError, OSError):  # Windows has no owners, and only root may give a file away
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    except FileNotFoundError:
        os.umask(umask := os.umask(0o077))
        mode = 0o666 & ~umask
    with suppress(PermissionError):  # a FAT drive has no modes
        draft.chmod(mode)

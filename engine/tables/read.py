"""A file as a typed table. The format is known from the content; the name only breaks ties."""

import gzip
import io
import os
import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

import pyarrow as pa

from engine import limits
from engine.errors import FourfoldError, quoted
from engine.settings import Settings
from engine.tables.assemble import assemble, check_options
from engine.tables.files.delimited import read_delimited
from engine.tables.files.typed import open_parquet, open_statistics_file
from engine.tables.files.workbook import open_workbook
from engine.tables.gather import WAY_ON
from engine.tables.table import Table

# The endings by which a table is known among the other files of an archive.
_EXTENSIONS = (
    *("csv", "tsv", "txt", "tab", "dat", "data", "xlsx", "xlsm", "xlsb", "xls", "ods"),
    *("parquet", "sav", "zsav", "dta", "gz", "zip"),
)
_AS_DETECTED = Settings()
_SIGNATURES = {
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "gzip": rb"\x1f\x8b\x08",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[\x00-\x08\x15-\x1f]",
    "spss": rb"\$FL[23]@\(#\)",
    "stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
}
_NOT_TABLES = {
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a web page or XML": rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table[ >]\s*[<\w])",
    "JSON": rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:',
    "an R data file": rb"RD[XA][23]\n|X\n\x00\x00\x00",
    "a SAS data file": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "a database": rb"SQLite format 3|\x00\x01\x00\x00Standard (?:Jet|ACE)",
    "an Arrow file": rb"ARROW1\x00",
    "a compressed archive": rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd",
}
_WORKBOOK_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}
_FORMAT_NAMES = {"parquet": "Parquet", "spss": "SPSS", "stata": "Stata", "xls": "Excel"}


def read_table(data: bytes, name: str = "", options: Settings = _AS_DETECTED) -> Table:
    """Read a file's bytes. Anything that is not a usable table raises FourfoldError."""
    return read_file(io.BytesIO(data), name, options)


def read_path(path: str | os.PathLike[str], options: Settings = _AS_DETECTED) -> Table:
    """Read a file on disk. Text and Parquet are streamed, so that only the table takes memory."""
    shown = os.fspath(path)
    if os.path.isdir(path):
        raise FourfoldError(f"'{shown}' is a folder. Name the file in it that holds the table.")
    try:
        with open(path, "rb") as file:
            return read_file(file if file.seekable() else _unpacked(file), Path(path).name, options)
    except FileNotFoundError:
        raise FourfoldError(f"There is no file '{shown}'. Check the name and the folder.") from None
    except OSError as error:
        raise FourfoldError(f"'{shown}' cannot be read: {error.strerror or error}.") from error


def read_file(file: BinaryIO, name: str, options: Settings, *, packed: bool = False) -> Table:
    """Read an open file from its start. `packed` says that it came out of an archive."""
    check_options(options)
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    kind = _format(file.read(512), name)
    streamed = kind in ("text", "parquet") and (options.sample or options.columns)
    if size > limits.MAX_FILE_BYTES and not streamed:
        raise FourfoldError(
            f"The file is {size / 2**20:,.0f} MB and Fourfold reads at most {limits.MAX_FILE_BYTES / 2**20:,.0f} MB "
            f"whole. {WAY_ON} A file this large must be CSV or Parquet."
        )
    file.seek(0)
    try:
        if kind == "text":
            return read_delimited(file, options, assemble)
        return _read_binary(file, kind, name, options, packed=packed)
    except (MemoryError, pa.ArrowException, RuntimeError) as error:
        # Under a cap on memory, the first thing to fail is often the stack of a new thread.
        if not isinstance(error, MemoryError) and "thread" not in str(error):
            raise
        raise FourfoldError(f"There is not enough memory to read this file. {WAY_ON}") from None
    finally:
        pa.default_memory_pool().release_unused()


def _format(start: bytes, name: str) -> str:
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return kind
    for what, signature in _NOT_TABLES.items():
        if re.match(signature, start):
            raise FourfoldError(f"The file is {what}, which Fourfold does not read. Save the table as CSV or xlsx.")
    # Many a ".xls" export is really text, so the name counts only when the bytes are not.
    named = {".parquet": "parquet", ".sav": "spss", ".zsav": "spss", ".dta": "stata"}.get(Path(name).suffix.lower())
    return named if named and b"\x00" in start else "text"


def _read_binary(file: BinaryIO, kind: str, name: str, options: Settings, *, packed: bool) -> Table:
    try:
        if kind == "parquet":
            return assemble(open_parquet(file), options)
        if kind in ("spss", "stata"):
            return assemble(open_statistics_file(file.read(), kind), options)
        if kind == "xls":
            data = file.read()
            return assemble(open_workbook(data, kind, len(data), options), options)
        if kind == "zip":
            return _read_zip(file, options, packed=packed)
        _refuse_nesting(packed)
        return read_file(_unpacked(gzip.GzipFile(fileobj=file)), Path(name).stem, options, packed=True)
    except (FourfoldError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for damaged input, and raises built-in ones too
        raise FourfoldError(
            f"The file starts like {_FORMAT_NAMES.get(kind, 'a workbook or archive')} but cannot be read. "
            "It may be damaged, cut short or protected by a password. Save or download it again, or save it as CSV."
        ) from error


def _read_zip(file: BinaryIO, options: Settings, *, packed: bool) -> Table:
    with zipfile.ZipFile(file) as archive:
        parts = {part.filename.replace("\\", "/"): part for part in archive.infolist() if not part.is_dir()}
        kind = next((_WORKBOOK_PARTS[name.lower()] for name in parts if name.lower() in _WORKBOOK_PARTS), None)
        if kind:
            unpacked = sum(part.file_size for name, part in parts.items() if name.endswith((".xml", ".bin")))
            file.seek(0)
            return assemble(open_workbook(file.read(), kind, unpacked, options), options)
        _refuse_nesting(packed)
        # macOS adds a hidden twin of each file that it zips.
        names = [name for name in parts if not PurePosixPath(name).name.startswith(".")]
        tables = [name for name in names if name.rpartition(".")[2].lower() in _EXTENSIONS]
        if len(tables) != 1:
            found = f"several tables ({quoted(tables)})" if tables else "no table"
            raise FourfoldError(f"The file is an archive or document with {found} in it. Choose one CSV or xlsx file.")
        with archive.open(parts[tables[0]]) as inner:
            return read_file(_unpacked(inner, parts[tables[0]].file_size), tables[0], options, packed=True)


def _refuse_nesting(packed: bool) -> None:
    if packed:
        raise FourfoldError("The file is an archive within an archive. Unpack it and choose the table itself.")


def _unpacked(stream: IO[bytes] | gzip.GzipFile, stated_size: int = 0) -> BinaryIO:
    """A stream's bytes in memory, given up as soon as they pass a limit."""
    way_on = "Unpack it to a file first; then a sample (--sample) or fewer columns (--columns) can be read."
    whole = io.BytesIO()
    while True:
        size = max(whole.tell(), stated_size)
        if size > limits.MAX_FILE_BYTES:
            raise FourfoldError(f"The file unpacks to more than {limits.MAX_FILE_BYTES / 2**20:,.0f} MB. {way_on}")
        limits.check_memory(2 * size, "Unpacking this file", way_on)
        if not whole.write(stream.read(2**24)):
            return whole

"""A file as a typed table. The format is known from the content; the name only breaks ties."""

import gzip
import io
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, BinaryIO, TypeAlias

import pandas as pd
import pyarrow as pa

from engine import limits
from engine.errors import FourfoldError, quoted
from engine.settings import Settings
from engine.tables.assemble import assemble
from engine.tables.collect import READ_LESS_HINT
from engine.tables.files.arff import open_arff
from engine.tables.files.decoding import DecodedText
from engine.tables.files.delimited import open_delimited
from engine.tables.files.isolation import ParserFailed
from engine.tables.files.parquet import open_parquet
from engine.tables.files.readstat import open_readstat
from engine.tables.files.workbook import open_workbook
from engine.tables.frames import table_from_frame
from engine.tables.source import TableSource
from engine.tables.table import Detected, Table, TableSchema

Data: TypeAlias = pd.DataFrame | str | os.PathLike[str]
# The endings by which a table is known among the other files of an archive.
_EXTENSIONS = (
    *("csv", "tsv", "txt", "tab", "dat", "data", "xlsx", "xlsm", "xlsb", "xls", "ods"),
    *("parquet", "sav", "zsav", "dta", "xpt", "sas7bdat", "arff", "gz", "zip"),
)
_AS_DETECTED = Settings()
_SIGNATURES = {
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "gzip": rb"\x1f\x8b\x08",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[\x00-\x08\x15-\x1f]",
    "spss": rb"\$FL[23]@\(#\)",
    "stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    "xpt": rb"HEADER RECORD\*{7}LIB",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "arff": rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\s",
}
_NOT_TABLES = {
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a web page or XML": rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table[ >]\s*[<\w])",
    "JSON": rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:',
    "an R data file": rb"RD[XA][23]\n|X\n\x00\x00\x00",
    "a SAS catalogue or CPORT file": rb"\x00{12}\xc2\xea\x81\x63|\*\*COMPRESSED\*\*",
    "a database": rb"SQLite format 3|\x00\x01\x00\x00Standard (?:Jet|ACE)",
    "an Arrow file": rb"ARROW1\x00",
    "a compressed archive": rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd",
}
_WORKBOOK_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}
_PROGRAMS = {"spss": "SPSS", "stata": "Stata", "xpt": "SAS", "sas7bdat": "SAS"}
_FORMAT_NAMES = {"parquet": "Parquet", "xls": "Excel", **_PROGRAMS}


def load_table(data: Data, options: Settings, schema: TableSchema | None = None) -> Table:
    if isinstance(data, pd.DataFrame):
        return table_from_frame(data, options, schema)
    if isinstance(data, str | os.PathLike):
        return read_path(data, options, schema)
    raise not_a_table(data)


def not_a_table(data: object) -> FourfoldError:
    return FourfoldError(f"The table must be a pandas DataFrame or a file's path, not a {type(data).__name__}.")


def read_table(data: bytes, name: str = "", options: Settings = _AS_DETECTED) -> Table:
    """Read a file's bytes. Anything that is not a usable table raises FourfoldError."""
    return read_file(io.BytesIO(data), name, options)


def read_path(
    path: str | os.PathLike[str], options: Settings = _AS_DETECTED, schema: TableSchema | None = None
) -> Table:
    """Read a file on disk. Text and Parquet are streamed, so that only the table takes memory."""
    with open_path(path) as file:
        return read_file(file, Path(path).name, options, schema)


def read_file(file: BinaryIO, name: str, options: Settings, schema: TableSchema | None = None) -> Table:
    """Read an open file from its start."""
    with open_source(file, name, options, schema) as source:
        return assemble(source, options, schema)


def detect(file: BinaryIO, name: str, options: Settings) -> Detected:
    """How a file would be read, as far as its top shows."""
    with open_source(file, name, options, None) as source:
        return replace(source.detected, encoding=source.decoding()[0])


@contextmanager
def open_path(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """The file, in a form that can be read more than once even if it is a pipe."""
    shown = os.fspath(path)
    if os.path.isdir(path):
        raise FourfoldError(f"'{shown}' is a folder. Name the file in it that holds the table.", code="is_folder")
    try:
        with ExitStack() as stack:
            file = stack.enter_context(open(path, "rb"))
            yield file if file.seekable() else _unpacked(file, stack)
    except FileNotFoundError:
        raise FourfoldError(f"There is no file '{shown}'. Check the name and the folder.", code="no_file") from None
    except OSError as error:
        raise FourfoldError(f"'{shown}' cannot be read: {error.strerror or error}.") from error


@contextmanager
def open_source(file: BinaryIO, name: str, options: Settings, schema: TableSchema | None) -> Iterator[TableSource]:
    kind = _format(file, name)
    try:
        with ExitStack() as stack:
            if kind in ("zip", "gzip"):
                with _damage_explained(kind):
                    file, name = _out_of_archive(file, name, kind, stack)
                kind = _format(file, name)
            with _damage_explained(kind):
                source = _open(file, kind, options, schema, stack)
            yield source
    except ParserFailed as error:
        raise _damaged(kind) from error
    except (MemoryError, pa.ArrowException, RuntimeError) as error:
        # Under a cap on memory, the first thing to fail is often the stack of a new thread.
        if not isinstance(error, MemoryError) and "thread" not in str(error):
            raise
        raise FourfoldError(f"There is not enough memory to read this file. {READ_LESS_HINT}") from None
    finally:
        pa.default_memory_pool().release_unused()


def _format(file: BinaryIO, name: str) -> str:
    file.seek(0)
    start = file.read(2**17)  # an ARFF file may open with a long description
    file.seek(0)
    kind = next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start)), None)
    if kind == "zip":
        with _damage_explained(kind), zipfile.ZipFile(file) as archive:
            parts = (part.replace("\\", "/").lower() for part in archive.namelist())
            return next(filter(None, map(_WORKBOOK_PARTS.get, parts)), kind)
    for what, signature in _NOT_TABLES.items():
        if not kind and re.match(signature, start[:512]):
            raise FourfoldError(f"The file is {what}, which Fourfold does not read. Save the table as CSV or xlsx.")
    # Many a ".xls" export is really text, so the name counts only when the bytes are not.
    named = {".parquet": "parquet", ".sav": "spss", ".zsav": "spss", ".dta": "stata"}.get(Path(name).suffix.lower())
    return kind or (named if named and b"\x00" in start[:512] else "text")


def _open(file: BinaryIO, kind: str, options: Settings, schema: TableSchema | None, stack: ExitStack) -> TableSource:
    size = file.seek(0, os.SEEK_END)
    if size > limits.MAX_FILE_BYTES and not (kind in ("text", "parquet") and (options.sample or options.columns)):
        raise FourfoldError(
            f"The file is {size / 2**20:,.0f} MB and Fourfold reads at most {limits.MAX_FILE_BYTES / 2**20:,.0f} MB "
            f"whole. {READ_LESS_HINT} A file this large must be CSV or Parquet."
        )
    usual = schema.encoding if schema else None
    match kind:
        case "text":
            return open_delimited(DecodedText(file, options.encoding, usual), options, schema)
        case "arff":
            return open_arff(DecodedText(file, options.encoding, usual))
        case "parquet":
            return open_parquet(file)
        case "zip" | "gzip":
            raise FourfoldError("The file is an archive within an archive. Unpack it and choose the table itself.")
        case _ if kind in _PROGRAMS:
            return open_readstat(file, kind)
    return open_workbook(file, kind, options, stack.enter_context(TemporaryFile()))


@contextmanager
def _damage_explained(kind: str) -> Iterator[None]:
    try:
        yield
    except (FourfoldError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for damaged input, and raises built-in ones too
        if kind in ("text", "arff"):
            raise
        raise _damaged(kind) from error


def _damaged(kind: str) -> FourfoldError:
    return FourfoldError(
        f"The file starts like {_FORMAT_NAMES.get(kind, 'a workbook or archive')} but cannot be read. "
        "It may be damaged, cut short or protected by a password. Save or download it again, or save it as CSV."
    )


def _out_of_archive(file: BinaryIO, name: str, kind: str, stack: ExitStack) -> tuple[BinaryIO, str]:
    """The one table in an archive, and its name."""
    if kind == "gzip":
        return _unpacked(gzip.GzipFile(fileobj=file, mode="rb"), stack), Path(name).stem
    with zipfile.ZipFile(file) as archive:
        # macOS adds a hidden twin of each file that it zips.
        names = [name for name in archive.namelist() if not PurePosixPath(name.replace("\\", "/")).name.startswith(".")]
        tables = [name for name in names if name.rpartition(".")[2].lower() in _EXTENSIONS]
        if len(tables) != 1:
            found = f"several tables ({quoted(tables)})" if tables else "no table"
            raise FourfoldError(f"The file is an archive or document with {found} in it. Choose one CSV or xlsx file.")
        with archive.open(tables[0]) as inner:
            return _unpacked(inner, stack), tables[0]


def _unpacked(stream: IO[bytes] | gzip.GzipFile, stack: ExitStack) -> BinaryIO:
    """A stream's bytes in a temporary file, given up as soon as they pass the limit."""
    whole = stack.enter_context(TemporaryFile())  # noqa: SIM115
    while whole.write(stream.read(2**20)):
        if whole.tell() > limits.MAX_FILE_BYTES:
            limit = f"{limits.MAX_FILE_BYTES / 2**20:,.0f} MB"
            raise FourfoldError(
                f"The file unpacks to more than {limit}. Unpack it to a file first. {READ_LESS_HINT}",
                code="unpacks_too_large",
            )
    return whole

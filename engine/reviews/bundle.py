"""The .fourfold bundle: a zip of one JSON file and the tables as Parquet, which any installation opens."""

import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import Field, StrictInt

from engine.errors import FourfoldError
from engine.limits import MAX_FILE_BYTES, check_memory
from engine.reviews.checks import MalformedRecordError, Record
from engine.reviews.parquet import table_from_parquet, table_to_parquet
from engine.reviews.records import Comment, Decision, SignOff, Snapshot
from engine.tables.table import Table
from engine.version import __version__

BUNDLE_FORMAT = 3  # 2 added sign-offs, and 3 withdrawn comments
SUFFIX = ".fourfold"
MAX_MANIFEST_BYTES = 64 * 2**20

_Signed = TypeVar("_Signed", Snapshot, Comment, Decision, SignOff)

_MANIFEST = "review.json"
_TABLES = ("table.parquet", "test.parquet")
_DAMAGED = "This file is not a Fourfold bundle, or it is damaged. Download it again, or ask for a new one."
# Parquet is compressed already. A member that swells further than this was made to.
_MAX_TABLE_RATIO = 200
# Python's objects take up to this many times the bytes of their JSON.
_JSON_EXPANSION = 25


class _Format(Record):
    """All that every format shares."""

    format: StrictInt = Field(ge=1)


class _Manifest(_Format):
    snapshot: Snapshot
    tables: tuple[str, ...]
    comments: tuple[Comment, ...]
    decisions: tuple[Decision, ...]


@dataclass(frozen=True, eq=False)
class Bundle:
    """A review to take away. It holds no token, so it gives no way into the store that it came from."""

    snapshot: Snapshot
    table: Table | None = None
    test: Table | None = None
    comments: tuple[Comment, ...] = ()
    decisions: tuple[Decision, ...] = ()

    def __post_init__(self) -> None:
        if self.test is not None and self.table is None:
            raise FourfoldError(
                "A test table can be shared only together with the table that the models are fitted on."
            )

    @property
    def data(self) -> str:
        """Where its table comes from, as Review.data says it."""
        if self.table is not None:
            return "stored"
        return "sample" if self.snapshot.view.sample else "file" if self.snapshot.fingerprints else "absent"

    def as_copied(self) -> "Bundle":
        """The same with every signature marked as a copy, since anyone can edit a bundle."""
        decisions = (each.replace(sign_offs=tuple(map(_copied, each.sign_offs))) for each in self.decisions)
        comments = tuple(map(_copied, self.comments))
        return Bundle(_copied(self.snapshot), self.table, self.test, comments, tuple(map(_copied, decisions)))


def _copied(record: _Signed) -> _Signed:
    return record.replace(signature=record.signature.replace(copied=True)) if record.signature else record


def is_bundle(name: str, data: bytes) -> bool:
    """By its name, or by its first member, since mail programs rename attachments."""
    return name.lower().endswith(SUFFIX) or (data[:2] == b"PK" and data.startswith(_MANIFEST.encode(), 30))


def write_bundle(bundle: Bundle) -> bytes:
    """The bytes of a .fourfold file. To leave columns out, pass its parts through columns.keep_columns first."""
    return zipped_bundle(
        bundle, [table_to_parquet(table) for table in (bundle.table, bundle.test) if table is not None]
    )


def zipped_bundle(bundle: Bundle, parquets: Sequence[bytes]) -> bytes:
    """The same, with tables that are Parquet already in place of the bundle's own."""
    tables = dict(zip(_TABLES, parquets, strict=False))
    check_memory(sum(map(len, parquets)), "Writing the bundle", "Share fewer columns.")
    manifest = _Manifest(
        format=BUNDLE_FORMAT,
        snapshot=bundle.snapshot,
        tables=tuple(tables),
        comments=bundle.comments,
        decisions=bundle.decisions,
    ).to_dict()
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        # A bare ZipInfo has a fixed date, so that the same review gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1), zipfile.ZIP_DEFLATED)
        for name, parquet in tables.items():
            archive.writestr(zipfile.ZipInfo(name), parquet)
    return sink.getvalue()


def read_bundle(data: bytes) -> Bundle:
    """Open a .fourfold file in memory. Raises FourfoldError if it is damaged, too new or too large."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read(archive)
    except MalformedRecordError as error:
        raise FourfoldError(_DAMAGED) from error
    except FourfoldError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, KeyError, OverflowError, ValueError):
        raise FourfoldError(_DAMAGED) from None


def _read(archive: zipfile.ZipFile) -> Bundle:
    written = json.loads(_member(archive, _MANIFEST, MAX_MANIFEST_BYTES, _JSON_EXPANSION))
    if _Format.from_dict(written).format > BUNDLE_FORMAT:
        raise FourfoldError(
            f"This bundle was made by a newer version of Fourfold than this one ({__version__}). Update Fourfold."
        )
    try:
        manifest = _Manifest.from_dict(written)
    except FourfoldError as error:
        message = f"This bundle was edited, or made by a newer version of Fourfold. {error.text}"
        raise type(error)(message) from error
    table, test = (_table(archive, name) if name in manifest.tables else None for name in _TABLES)
    return Bundle(manifest.snapshot, table, test, manifest.comments, manifest.decisions).as_copied()


def _table(archive: zipfile.ZipFile, name: str) -> Table:
    most = min(MAX_FILE_BYTES, _MAX_TABLE_RATIO * archive.getinfo(name).compress_size)
    return table_from_parquet(_member(archive, name, most, expansion=1))


def _member(archive: zipfile.ZipFile, name: str, most: int, expansion: int) -> bytes:
    entry = archive.getinfo(name)
    # zipfile can bound the output of these two methods only.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise FourfoldError(_DAMAGED)
    if entry.file_size > most:
        raise FourfoldError(
            f"This bundle is refused: '{name}' would unpack to {entry.file_size / 2**20:,.0f} MB, "
            "which is more than a bundle of its size holds. Ask for a new one."
        )
    check_memory(expansion * entry.file_size, "Opening this bundle", "Ask for one with less in it.")
    with archive.open(entry) as member:
        return member.read(entry.file_size)  # no more, whatever the compressed stream holds

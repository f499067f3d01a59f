"""Where a table comes from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from engine.errors import unknown
from engine.settings import ReadOptions
from engine.sharing.records import fingerprint
from engine.sharing.view import View
from engine.tables.read import read_path, read_table
from engine.tables.samples import SAMPLES
from engine.tables.table import Table


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    digest: str  # of the content; it keys the cache
    read: Callable[[ReadOptions], Table]
    sample: str | None = None  # set if an address can hold this table
    is_file: bool = False  # whether how it is read can be corrected


def uploaded(data: bytes, name: str) -> Source:
    return Source(name, fingerprint(data), partial(read_table, data, name), is_file=True)


def bundled(name: str) -> Source:
    if name not in SAMPLES:
        raise unknown("sample", name, SAMPLES)
    return Source(SAMPLES[name].title, f"sample {name}", partial(read_path, SAMPLES[name].path), sample=name)


def addressed(view: View) -> Source:
    """The table that a link names."""
    return bundled(str(view.sample))

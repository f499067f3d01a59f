"""Where a table comes from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from engine.errors import unknown
from engine.settings import Settings
from engine.tables.frames import with_types
from engine.tables.read import read_path
from engine.tables.samples import SAMPLES
from engine.tables.table import Table
from ui.uploads import Upload


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    digest: str  # of the content; it keys the cache
    read: Callable[[Settings], Table]
    sample: str | None = None  # set if an address can hold this table
    is_file: bool = False  # whether how it is read can be corrected


def uploaded(file: Upload) -> Source:
    return Source(file.name, file.digest, file.read, is_file=True)


def bundled(name: str) -> Source:
    if name not in SAMPLES:
        raise unknown("sample", name, SAMPLES)
    return Source(SAMPLES[name].title, f"sample {name}", partial(read_path, SAMPLES[name].path), sample=name)


def shared(name: str, digest: str, load: Callable[[], Table]) -> Source:
    """A table from a review or a bundle. It was read and typed before it was shared, so only types can change."""
    return Source(name, digest, lambda options: with_types(load(), options.types))

"""Where a table comes from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from engine.errors import unknown
from engine.tables import SAMPLES, Table, read_path, with_types
from ui.uploads import Upload


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    digest: str  # of the content; it keys the cache
    read: Callable[..., Table]  # given the settings, and for a second table the first one's precedent
    sample: str | None = None  # set if an address can hold this table
    file: Upload | None = None
    check: Callable[[], None] | None = None  # raises if the visitor may no longer see this table

    @property
    def is_file(self) -> bool:
        return self.file is not None

    @property
    def can_be_reread(self) -> bool:
        """A simulation and a shared table were never text."""
        return self.is_file or self.sample in SAMPLES


def uploaded(file: Upload) -> Source:
    return Source(file.name, file.digest, file.read, file=file)


def bundled(name: str) -> Source:
    if name not in SAMPLES:
        raise unknown("sample", name, SAMPLES)
    return Source(SAMPLES[name].title, f"sample {name}", partial(read_path, SAMPLES[name].path), sample=name)


def shared(name: str, digest: str, load: Callable[[], Table], check: Callable[[], None] | None = None) -> Source:
    """A table from a review or a bundle. It was read and typed before it was shared, so only types can change."""
    return Source(name, digest, lambda options, *like: with_types(load(), options.types, *like), check=check)

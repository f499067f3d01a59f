"""Which columns may leave a table, its newer files and its other readings.

Only the columns that were shared are listed, so one that is new or renamed is withheld until it is shared too.
"""

import hashlib
import json
from collections.abc import Collection, Iterable
from typing import Self

from engine.expressions.labels import label_key
from engine.reviews.checks import Record

_MOST_FILES = 20


class Lineage(Record):
    """A table that was shared, and those that are taken for later states of it."""

    shared: frozenset[str]
    files: tuple[str, ...] = ()  # known to be of it, even when they are read so that the columns have other names

    @property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(sorted(self.shared)).encode()).hexdigest()[:16]

    def includes(self, file: str, columns: Collection[str]) -> bool:
        """Whether this is a known file, or has most of the shared columns, or has few others."""
        ours, theirs = set(map(label_key, self.shared)), set(map(label_key, columns))
        return file in self.files or 2 * len(ours & theirs) > min(len(ours), len(theirs))

    def with_file(self, file: str) -> Self:
        return self if file in self.files else self.replace(files=(*self.files, file)[-_MOST_FILES:])

    def after_choice(self, shared: Iterable[str], withheld: Iterable[str]) -> Self:
        return self.replace(shared=self.shared.union(shared).difference(withheld))

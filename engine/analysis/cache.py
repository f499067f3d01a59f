"""Where the fits and figures of one set of prepared rows are kept, so that each is computed once."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Cache:
    """Holds the latest value of each kind, so it stays the same size however often a setting changes."""

    def __init__(self) -> None:
        self.latest: dict[Hashable, tuple[Hashable, Any]] = {}

    def get(self, kind: Hashable, key: Hashable, compute: Callable[[], T]) -> T:
        """`kind` and `key` must together cover all that `compute` reads, besides the prepared rows."""
        entry = self.latest.get(kind)
        if entry is None or entry[0] != key:
            entry = None  # the old value is freed before the new one is made
            self.latest.pop(kind, None)
            entry = self.latest[kind] = key, self.fetch(kind, key, compute)
        return entry[1]

    def fetch(self, kind: Hashable, key: Hashable, compute: Callable[[], T]) -> T:
        """A value that is not held. A server overrides this to share values among its visitors."""
        return compute()

    def forget(self, unwanted: Callable[[Any], bool]) -> None:
        self.latest = {kind: entry for kind, entry in self.latest.copy().items() if not unwanted(entry[0])}

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled or copied result starts with nothing held."""
        return Cache, ()

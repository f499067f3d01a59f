"""One visitor's table, settings and choices, which outlive a change of page, and the results that follow from them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from engine.analysis.compare import compare_tables
from engine.analysis.fitted import FullFit, fit_all_rows, full_fit
from engine.analysis.result import Result
from engine.models.classifier import FittedClassifier
from engine.settings import Settings, Stage
from engine.sharing.links import StoredLink
from engine.sharing.records import Review, Snapshot
from engine.sharing.view import View
from engine.tables.matching import load_like
from engine.tables.samples import SAMPLES
from engine.tables.table import Table
from ui.cache import CACHE
from ui.progress import progress_bar
from ui.sources import Source, bundled

T = TypeVar("T")
FIRST_SAMPLE = "default"


@dataclass(eq=False)
class Opened:
    """The review that a visitor has open."""

    review: Review
    link: StoredLink | None  # None for a bundle, which is in no store
    settings: Settings  # the snapshot's, as they apply to this visitor's copy of the table
    test: Source | None = None
    has_data: bool = True
    next_poll: float = 0.0


@dataclass(eq=False)
class Workspace:
    source: Source = field(default_factory=lambda: bundled(FIRST_SAMPLE))
    test: Source | None = None
    settings: Settings = SAMPLES[FIRST_SAMPLE].settings
    controls: dict[str, str] = field(default_factory=dict)  # the pages' own choices, where not at their defaults
    page: str = "compare"
    last_page: str = "compare"  # the latest other than Review: the one that a comment or a snapshot is about
    opened: Opened | None = None
    dead_end: str | None = None  # why the link that led here shows nothing
    visited: dict[str, Snapshot] = field(default_factory=dict)  # the reviews of this visit, by token
    messages: list[str] = field(default_factory=list)  # refusals from callbacks, shown on the next run
    # The latest value of each kind. The shared cache may evict what this visitor is still looking at.
    _held: dict[Hashable, tuple[Hashable, Any]] = field(default_factory=dict)

    def open(self, source: Source, settings: Settings, test: Source | None = None) -> None:
        """Turn to another table. Choices that name columns or classes go; the Lab's stay."""
        if source.digest != self.source.digest:
            self._held.clear()
        self.source, self.settings, self.test, self.opened = source, settings, test, None
        self.controls = {name: value for name, value in self.controls.items() if name.startswith("lab.")}

    def change(self, **changes: Any) -> None:
        self.settings = self.settings.replace(**changes)

    def view(self) -> View:
        sample = self.source.sample if self.test is None else None
        return View(self.last_page, self.settings, tuple(self.controls.items()), sample)

    @property
    def on_snapshot(self) -> bool:
        """Whether the analysis is still the open review's. Turning a page or a tab does not leave it."""
        opened = self.opened
        return opened is not None and self.settings == opened.settings and self.test is opened.test

    def discard(self) -> None:
        """Drop the table and all that was computed from it, here and in the shared cache."""
        forget_table(self.source.digest)
        self.open(bundled(FIRST_SAMPLE), SAMPLES[FIRST_SAMPLE].settings)

    def hold(self, kind: Hashable, key: Hashable, compute: Callable[[], T]) -> T:
        """The cached value for `key`, which must cover all that `compute` reads."""
        if kind not in self._held or self._held[kind][0] != key:
            self._held.pop(kind, None)
            self._held[kind] = key, CACHE.get((key, kind), compute)
        return self._held[kind][1]

    def read(self, source: Source, settings: Settings) -> Table:
        def read() -> Table:
            with st.spinner("Reading the table"):
                return source.read(settings.reading)

        return self.hold("table", ((source.digest, settings.reading),), read)

    def table(self) -> Table:
        return self.read(self.source, self.settings)

    def test_table(self) -> Table | None:
        test = self.test
        if test is None:
            return None
        return self.hold("test", (self.tables_key(),), lambda: load_like(self.table(), self.settings, test.read))

    def tables_key(self) -> Hashable:
        return self.source.digest, self.settings.reading, self.test and self.test.digest

    def memo(self, key: Any, compute: Callable[[], T], /) -> T:
        """The engine's keys end in the settings that a stage reads, and begin with what kind of stage it is."""
        return self.hold(key[:-1], (self.tables_key(), key[-1]), compute)

    def comparison(self) -> Result:
        def compare() -> Result:
            with progress_bar() as progress:
                return compare_tables(self.table(), self.settings, self.test_table(), self.memo, progress)

        return self.hold("comparison", (self.tables_key(), self.settings), compare)

    def classifier(self, model: str) -> FittedClassifier:
        """A model fitted on every row of the training table."""
        return fit_all_rows(self.comparison().prepared, self.settings, model, self.memo)

    def full_fit(self, model: str) -> FullFit:
        """The same as the model sees it, after any preparation steps."""
        return full_fit(self.comparison(), model, self.memo)

    rule, fit = classifier, full_fit

    def derived(self, kind: Hashable, key: Hashable, compute: Callable[[], T], doing: str = "Working") -> T:
        """A result that depends on the tables, the fits and `key`. A spinner shows if it takes a while."""

        def work() -> T:
            with st.spinner(doing):
                return compute()

        return self.hold(kind, (self.tables_key(), self.settings.through(Stage.COMPARE), key), work)


def forget_table(digest: str) -> None:
    """The key of all that comes from a table begins with `tables_key`, and that with the table's digest."""
    CACHE.forget(lambda key: isinstance(key[0][0], tuple) and key[0][0][:1] == (digest,))


def workspace() -> Workspace:
    if "workspace" not in st.session_state:
        st.session_state.workspace = Workspace()
    return st.session_state.workspace

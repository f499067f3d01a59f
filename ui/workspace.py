"""One visitor's table, settings and choices, which outlive a change of page, and the results that follow from them."""

import secrets
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from weakref import WeakSet

import streamlit as st

from engine.analysis import Design, History, Progress, Result, build_design, compare_models, fits_key, prepare, question
from engine.errors import FourfoldError
from engine.limits import LEDGER, awaiting_another_job, has_reserved, stop_if_stale
from engine.reuse import readable
from engine.reviews import View, link_query
from engine.settings import Settings, Stage
from engine.tables import SAMPLES, Table, load_test_table, read_options_for_test, with_recipe
from ui.cache import CACHE, ReleasableCache, SharedCache, with_room
from ui.choices import AppliedChoices, UserChoices
from ui.progress import server_job, with_progress
from ui.sources import Source, bundled
from ui.streamlit_internals import release_downloads

T = TypeVar("T")
FIRST_SAMPLE = "default"
TAB_KEY = "upload"
TAB_KEY_IN_LINK = "_upload"  # a link's check passes over names that begin so
_LARGE_CELLS = 200_000
_WORKSPACES: WeakSet["Workspace"] = WeakSet()
_WORKSPACES_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class TableHistory:
    digest: str  # of the table
    runs: History = field(default_factory=History)
    tests: Mapping[int, Source | None] = field(default_factory=dict)  # each run's test file


class Workspace:
    def __init__(self) -> None:
        self.source = bundled(FIRST_SAMPLE)
        self.set_exactly(SAMPLES[FIRST_SAMPLE].settings, None)
        self.controls: dict[str, str] = {}  # the pages' own choices, where not at their defaults
        self.history: TableHistory | None = None  # see ui.runs
        self.rows: int | None = None  # in the table as last read
        self.footprint = 0  # the bytes of that table and its design matrix, which any run of a page may hold
        self.is_large = False  # whether this visit has used enough memory to be worth reclaiming
        self.less_offered = False  # whether this run has answered a refusal for want of memory
        self.page = "compare"
        self.last_page = "compare"  # the latest other than Review: the one that a comment or a snapshot is about
        self.tab = secrets.token_hex(4)  # tells this tab from the browser's others, and gives no access
        self._held = ReleasableCache()  # the server's cache may evict what this visitor is still looking at
        self.callbacks: dict[str, Callable[..., Any]] = {}  # see ui.callbacks
        self.late_calls: dict[str, tuple[Any, ...]] = {}
        self.computing = threading.RLock()
        with _WORKSPACES_LOCK:
            _WORKSPACES.add(self)

    @property
    def settings(self) -> Settings:
        """The choices that apply."""
        return self.applied.settings

    @property
    def test(self) -> Source | None:
        return self.applied.test

    @property
    def sources(self) -> list[Source]:
        return [self.source, self.test] if self.test else [self.source]

    @property
    def lab_controls(self) -> dict[str, str]:
        return {name: value for name, value in self.controls.items() if name.startswith("lab.")}

    @property
    def private_query(self) -> dict[str, str]:
        """The address of an upload. The Lab needs no table, so there it is also a link to the simulation."""
        if self.page == "lab":
            with suppress(FourfoldError):
                view = View("lab", SAMPLES[FIRST_SAMPLE].settings, self.lab_controls, FIRST_SAMPLE)
                return link_query(view) | {TAB_KEY_IN_LINK: self.tab}
        return {TAB_KEY: self.tab}

    def set_exactly(self, settings: Settings, test: Source | None) -> None:
        """With nothing left out, as a link or a snapshot must."""
        self.resume(self.source, UserChoices.of(settings, test), AppliedChoices(settings, test))

    def resume(self, source: Source, choices: UserChoices, applied: AppliedChoices) -> None:
        self.source, self.choices, self._applied_choices, self.applied = source, choices, choices, applied

    def open(self, source: Source, settings: Settings, test: Source | None = None) -> None:
        """Turn to another table. Choices that name columns or classes go; the Lab's stay."""
        if source.digest != self.source.digest:
            self._held.forget(lambda key: not _is_of(key, source.digest))
            self.callbacks, self.history = {}, None
        self.source = source
        self.set_exactly(settings, test)
        self.controls = self.lab_controls

    def choose(self, choices: UserChoices) -> None:
        """If the table cannot be read as they say, this raises and nothing changes."""
        self.choices = choices
        self.catch_up()

    def catch_up(self) -> None:
        """Apply the choices. Each page calls this too, since a later click can interrupt the reading of a table."""
        choices = self.choices
        if choices is not self._applied_choices:
            try:
                applied = self.apply(self.source, choices)
            except FourfoldError:
                self.choices = self._applied_choices
                raise
            if choices is self.choices:
                self.resume(self.source, choices, applied)

    def change(self, **changes: Any) -> None:
        self.choose(self.choices.changed(**changes))

    def apply(self, source: Source, choices: UserChoices) -> AppliedChoices:
        settings = choices.settings.reading
        find = partial(readable, partial(self.read, source), settings)
        reading, unread = self.hold("readable", ((source.digest, settings),), find)
        prepared = partial(self.prepared, source, reading)
        return choices.applied_to(self.read(source, reading), reading, unread, prepared)

    @property
    def has_upload(self) -> bool:
        """Whether the visitor brought any of the tables."""
        return self.source.is_file or (self.source.sample is not None and self.choices.test is not None)

    def view(self) -> View:
        sample = self.source.sample if self.test is None else None
        return View(self.last_page, self.settings, tuple(self.controls.items()), sample)

    def discard(self) -> None:
        """Drop the table and all that was computed from it, here and in the shared cache."""
        forget_table(self.source.digest)
        self.open(bundled(FIRST_SAMPLE), SAMPLES[FIRST_SAMPLE].settings)

    def hold(self, kind: Hashable, key: Hashable, compute: Callable[[], T]) -> T:
        """The cached value for `key`, which must cover all that `compute` reads."""
        if self.source.check:
            self.source.check()

        def consistent() -> T:
            """A stale run's `compute` may have read the next run's settings, so its value must not be kept."""
            before = self.applied
            stop_if_stale()
            value = compute()
            if self.applied is not before:
                stop_if_stale()
            return value

        def fetch() -> T:
            with self._only_computation():
                value = CACHE.get((key, kind), consistent)
                self.is_large |= has_reserved()
                return value

        return self._held.get(kind, key, fetch)

    @contextmanager
    def _only_computation(self) -> Iterator[None]:
        """After a reconnection a run may start before the stale one ends. It waits, so that fits never stack up."""
        with server_job():
            with awaiting_another_job():
                while not self.computing.acquire(timeout=0.1):
                    stop_if_stale()
            try:
                yield
            finally:
                self.computing.release()

    def read(self, source: Source, settings: Settings) -> Table:
        read = st.spinner("Reading the table")(lambda: source.read(settings.reading))
        table = self.hold("table", ((source.digest, settings.reading),), read)
        self.footprint = 16 * table.frame.size
        return table

    def prepared(self, source: Source, reading: Settings, settings: Settings) -> Table:
        """The table under the recipe of these settings."""
        table, recipe = self.read(source, reading), settings.recipe
        if not (recipe.where or recipe.derive):
            return table
        return self.hold("recipe", ((source.digest, reading.reading), recipe), lambda: with_recipe(table, recipe))

    def table(self) -> Table:
        """With its derived columns."""
        table = self.prepared(self.source, self.settings, self.settings)
        self.rows = len(table)
        self.is_large |= table.frame.size > _LARGE_CELLS
        return table

    def test_table(self) -> Table | None:
        test = self.test
        if test is None:
            return None
        return self.hold("test", (self.tables_key(),), lambda: load_test_table(self.table(), self.settings, test.read))

    def tables_key(self) -> Hashable:
        test = self.test and (self.test.digest, read_options_for_test(self.settings))
        return self.source.digest, self.settings.reading, test

    def about_table(self, kind: Hashable, compute: Callable[[Table], T], key: Hashable = ()) -> T:
        """A result that depends on the training table, its recipe and `key` alone."""
        table_key = self.source.digest, self.settings.reading
        return self.hold(kind, (table_key, self.settings.recipe, key), lambda: compute(self.table()))

    def target(self) -> str:
        reserved = tuple(question.splitting_columns(self.settings))
        return self.settings.target or self.about_table(
            "target", lambda it: question.likely_target(it, reserved), reserved
        )

    def design(self) -> Design:
        """The rows, classes and features, for what needs no fit."""
        if self.test is None:
            return self.design_of(self.source, self.settings)
        build = with_room(self.rows or 0, lambda: build_design(self.table(), self.settings, self.test_table()))
        return self.hold("tested design", (self.tables_key(), self.settings.through(Stage.SPLIT)), build)

    def design_of(self, source: Source, settings: Settings) -> Design:
        key = (source.digest, settings.reading), settings.through(Stage.SPLIT)
        return self.hold("design", key, lambda: build_design(self.prepared(source, settings, settings), settings))

    def comparison(self) -> Result:
        settings, tables = self.settings, self.tables_key()

        def compare(progress: Progress) -> Result:
            table, key = self.table(), (tables, settings.through(Stage.SPLIT))
            cache = SharedCache(key, len(table))
            make = partial(prepare, table, settings, self.test_table(), progress=progress, cache=cache)
            return compare_models(self.hold("prepared", key, with_room(len(table), make)), settings, progress)

        return self.hold("comparison", (tables, settings), partial(with_progress, compare))

    def of_comparison(self, build: Callable[..., T], *arguments: Hashable) -> T:
        """`build(comparison, *arguments)`, kept while no setting changes. Making figures is most of a rerun's time."""
        key = self.tables_key(), self.settings, arguments
        return self.hold(build, key, lambda: build(self.comparison(), *arguments))

    def fit_key(self) -> tuple[Hashable, ...]:
        """Identifies the tables and the fits, whatever the threshold."""
        return self.tables_key(), fits_key(self.settings)

    def derived(self, kind: Hashable, key: Hashable, compute: Callable[[], T], doing: str = "Working") -> T:
        """A result that depends on the tables, the fits and `key`. A spinner shows if it takes a while."""
        return self.hold(kind, (*self.fit_key(), key), with_room(self.rows or 0, st.spinner(doing)(compute)))


def forget_table(digest: str) -> None:
    CACHE.forget(lambda key: _is_of(key[0], digest))


def _is_of(key: Any, digest: str) -> bool:
    """The key of all that comes from a table begins with `tables_key`, and that with the table's digest."""
    return isinstance(key[0], tuple) and key[0][:1] == (digest,)


def _release_results() -> None:
    """Every visitor keeps their file and choices, from which these follow again."""
    ReleasableCache.release_all()
    with _WORKSPACES_LOCK:
        for work in _WORKSPACES:
            work.callbacks = {}


LEDGER.reclaimers[:] = [CACHE.evict_all, _release_results, release_downloads]


def workspace() -> Workspace:
    if "workspace" not in st.session_state:
        st.session_state.workspace = Workspace()
    return st.session_state.workspace

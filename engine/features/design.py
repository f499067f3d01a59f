"""From a typed table and Settings to the question that the models answer: which rows, which classes, which features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import FourfoldError, Note, counted, phrase, quoted, setting
from engine.features.encoding import LEAST_ROWS, Feature, Which, fit_features
from engine.features.matrix import DesignMatrix, encode
from engine.features.question import Question, ask, splitting_columns
from engine.features.sampling import UNWEIGHTED, Sampling
from engine.features.sampling_columns import read_sampling, sampling_columns, sampling_notes, weighs_nothing
from engine.settings import Settings
from engine.tables.derivation import apply_recipe, recipe_notes, with_recipe
from engine.tables.lookup import blanks, codes_among, match_columns, places_of
from engine.tables.table import Table


@dataclass(frozen=True, eq=False)
class Selection:
    """The usable rows of one table. A line with a count may be several of them."""

    table: Table
    positions: np.ndarray
    truth: np.ndarray
    names: Mapping[str, str]  # what this table calls each of the training table's columns that are used
    sampling: Sampling = UNWEIGHTED

    def __getitem__(self, rows: np.ndarray) -> "Selection":
        return Selection(self.table, self.positions[rows], self.truth[rows], self.names, self.sampling[rows])

    def labels(self, name: str) -> pd.Categorical:
        return self.table.labels(self.names[name])[self.which]

    @cached_property
    def which(self) -> Which:
        is_whole = len(self.positions) == len(self.table) and (np.diff(self.positions) == 1).all()
        return slice(None) if is_whole else self.positions

    @property
    def observations(self) -> int:
        return int(self.sampling.observations(self.truth).sum())


# Why a row is left out: a note's code, and the condition that it fails or the blank column (None for any feature).
Reason = tuple[str, str | None]


@dataclass(frozen=True)
class RowFlow:
    """How many of a table's rows were read, and how many were left out at each step. Only a first reason counts."""

    read: int
    left_out: Mapping[Reason, int]

    @property
    def used(self) -> int:
        return self.read - sum(self.left_out.values())

    def to_dict(self) -> dict[str, Any]:
        steps, left = [], self.read
        for (code, about), rows in self.left_out.items():
            if rows or code == "where":
                steps.append({"reason": code, "about": about, "left_out": rows, "remaining": (left := left - rows)})
        return {"read": self.read, "steps": steps, "used": self.used}


@dataclass(frozen=True, eq=False)
class Design:
    settings: Settings  # those of the question and the split, with every column named as the table names it
    target: str
    classes: tuple[str, ...]
    features: tuple[Feature, ...]
    train: Selection
    test: Selection | None
    notes: tuple[Note, ...]
    flows: tuple[RowFlow, ...]  # of the training table, and of any test table

    @property
    def selections(self) -> list[Selection]:
        return [self.train] if self.test is None else [self.train, self.test]

    @property
    def sampling(self) -> Sampling:
        """Of the training table's rows followed by the test table's."""
        return self.train.sampling if self.test is None else self.train.sampling.followed_by(self.test.sampling)

    def encode(self, order: np.ndarray) -> tuple[DesignMatrix, list[Note]]:
        """The design matrix of the training table's rows followed by the test table's, taken in `order`."""
        values, notes = [], []
        for feature in self.features:
            parts = [feature.transform(part.table, part.names[feature.name], part.which) for part in self.selections]
            values.append(parts[0][0] if len(parts) == 1 else np.concatenate([part for part, _ in parts]))
            notes += [note for _, more in parts for note in more]
        return encode([feature.column for feature in self.features], values, order), notes


@dataclass(frozen=True, eq=False)
class RowFilter:
    """Which rows are usable. Each row alone decides, so a table may be filtered in parts."""

    settings: Settings  # with every column named as the table names it
    target: str
    complete: tuple[str, ...] = ()  # the columns in which a blank rules a row out

    def left_out(self, table: Table) -> dict[Reason, np.ndarray]:
        """The rows that are not usable, each under its first reason."""
        found, known = unmet_conditions(table), table.frame[self.target].notna().to_numpy()
        found["missing_target", self.target], usable = table.kept & ~known, table.kept & known
        splitting = filter(None, (self.settings.fold_column, self.settings.time_column))
        causes: dict[Reason, Sequence[str]] = {("missing_split", it): [it] for it in splitting}
        for reason, names in (causes | {("incomplete_rows", None): self.complete}).items():
            before = usable
            for name in names:
                usable = usable & ~blanks(table, name)
            found[reason] = before & ~usable
        for role, name in sampling_columns(self.settings).items():
            if role != "strata":
                found["zero_weight", name] = weighs_nothing(table, name, role, usable)
        return found

    def usable(self, table: Table) -> np.ndarray:
        return ~np.any(list(self.left_out(table).values()), axis=0)

    def flow(self, table: Table) -> RowFlow:
        return RowFlow(len(table), {reason: int(rows.sum()) for reason, rows in self.left_out(table).items()})

    def notes(self, table: Table) -> list[Note]:
        lines = {reason: table.lines[rows] for reason, rows in self.left_out(table).items()}
        return [left_out_note(*reason, len(it), it[:5].tolist()) for reason, it in lines.items() if len(it)]


def unmet_conditions(table: Table) -> dict[Reason, np.ndarray]:
    """The rows that each condition leaves out of those that met the earlier ones: as false, or else as unknown."""
    found: dict[Reason, np.ndarray] = {}
    kept = np.ones(len(table), bool)
    for text, met in table.conditions.items():
        found["where", text], found["where_blank", text] = kept & (met == 0), kept & np.isnan(met)
        kept = kept & (met == 1)
    return found


def left_out_note(code: str, blank: str | None, rows: int, first_lines: Sequence[int] = ()) -> Note:
    if code == "where":
        return Note.of(code, "{rows:row} {rows:was|were} left out by the condition “{test!s}”.", rows=rows, test=blank)
    if code == "zero_weight":
        return Note.of(code, "{rows:line} {rows:was|were} left out because {columns} is 0.", rows=rows, columns=[blank])
    if code == "where_blank":
        message = "{rows:row} {rows:was|were} left out because a blank leaves the condition “{test!s}” open."
        return Note.of(code, message, rows=rows, test=blank)
    return Note.of(
        code,
        "{rows:row} {rows:was|were} left out because {blank} is blank"
        + (" ({rows:line|lines} {lines})." if first_lines else "."),
        blank=phrase("a feature") if blank is None else phrase("{column}", column=blank),
        rows=rows,
        lines=[*first_lines, *[phrase("{more:,} more", more=rows - 5)] * (rows > 5 and bool(first_lines))],
    )


def build_design(table: Table, settings: Settings, test: Table | None = None) -> Design:
    table = with_recipe(table, settings)
    question = ask(table, settings)
    settings, target, names = question.settings, question.target, question.predictors
    notes = [note for note in question.notes if note.column is None]
    set_aside = [note for note in question.notes if note.column is not None]
    rows = RowFilter(settings, target)
    usable = rows.usable(table)
    train = _selection(table, settings, usable, question.truth)
    features, more = fit_features(table, names, _counted_enough(train), settings)
    if settings.complete_rows and features:
        rows = replace(rows, complete=tuple(feature.name for feature in features))
        usable = rows.usable(table)
        train = _selection(table, settings, usable, question.truth)
        features, latest = fit_features(table, rows.complete, _counted_enough(train), settings)
        more = [*(note for note in more if note.column not in rows.complete), *latest]
    classes = _classes_present(question, usable)
    if not features:
        raise no_features_error(target, [*set_aside, *more])
    used = {target, *names, *splitting_columns(settings), *table.recipe.kinds, None}
    read = [*(note for note in table.notes if note.column in used), *recipe_notes(table)]
    notes = [
        *sampling_notes(settings, train.positions, train.sampling),
        *read,
        *notes,
        *rows.notes(table),
        *set_aside,
        *more,
    ]
    tested, flows = None, [rows.flow(table)]
    if test is not None:
        test = apply_recipe(table.recipe, test, "The test table")
        test_notes = [note for note in test.notes if note.column in used]
        classes, tested, flow = _test_rows(test, question, classes, features, test_notes)
        flows.append(flow)
        notes += [note.about("Test table") for note in test_notes]
        if (train.sampling.weights is None) != (tested.sampling.weights is None):
            train, tested = _as_counts(train), _as_counts(tested)
    train = replace(train, truth=places_of(question.classes, classes)[train.truth])
    return Design(settings, target, classes, tuple(features), train, tested, tuple(notes), tuple(flows))


def _selection(
    table: Table, settings: Settings, usable: np.ndarray, truth: np.ndarray, names: Mapping[str, str] | None = None
) -> Selection:
    positions, sampling = read_sampling(table, settings, usable, names)
    return Selection(table, positions, truth[positions], names or {name: name for name in table.kinds}, sampling)


def _counted_enough(rows: Selection) -> Which:
    """The rows, with each line repeated as far as its count bears on whether a level is rare."""
    if rows.sampling.weights is None or not rows.sampling.is_frequency:
        return rows.which
    return np.repeat(rows.positions, np.minimum(rows.sampling.weights, LEAST_ROWS))


def _as_counts(rows: Selection) -> Selection:
    """Of two tables with counts, one may have been short enough to write out."""
    return replace(rows, sampling=Sampling(rows.sampling.weighted(np.ones_like(rows.positions))))


def no_features_error(target: str, notes: Sequence[Note]) -> FourfoldError:
    reasons = [note.text for note in notes[:4]]
    return FourfoldError(" ".join([f"No column is left to predict '{target}' from.", *reasons, "Choose or add some."]))


def _classes_present(question: Question, usable: np.ndarray) -> tuple[str, ...]:
    present = [question.classes[k] for k in np.flatnonzero(np.bincount(question.truth[usable]))]
    if len(present) < 2:
        found = f"only one class, '{present[0]}'," if present else "no class"
        raise FourfoldError(
            f"The target '{question.target}' has {found} in the {counted(int(usable.sum()), 'usable row')}. "
            "A comparison needs two or more classes. Choose another target, or add rows of another class."
        )
    return tuple(present)


def _test_rows(
    test: Table, question: Question, known: tuple[str, ...], features: Sequence[Feature], notes: list[Note]
) -> tuple[tuple[str, ...], Selection, RowFlow]:
    """The classes of both tables, and the test table's usable rows."""
    target, group, predictors = question.target, question.settings.group, [feature.name for feature in features]
    names = match_columns(test, [target, *predictors, *sampling_columns(question.settings).values()], "The test table")
    if group is not None:
        try:
            names |= match_columns(test, [group], f"Rows are kept together by '{group}', and the test table")
        except FourfoldError as error:
            raise FourfoldError(f"{error.text} Or stop keeping rows together {setting('group')}.") from None
    labels = test.labels(names[target])
    present = labels[test.kept].remove_unused_categories().categories
    classes = tuple(sorted([*known, *_new_classes(present, known, target)]))
    complete = tuple(names[name] for name in predictors if question.settings.complete_rows)
    settings = question.settings.only(sampling_columns(question.settings)).with_columns(names.get)
    rows = RowFilter(settings, names[target], complete)
    usable = rows.usable(test)
    notes += rows.notes(test)
    if not usable.any():
        raise FourfoldError(f"The test table has no usable row with a value of '{target}'. Choose another file.")
    return (
        classes,
        _selection(test, question.settings, usable, codes_among(labels, classes), names),
        rows.flow(test),
    )


def _new_classes(labels: Sequence[str], known: Sequence[str], target: str) -> list[str]:
    new = [label for label, place in zip(labels, places_of(list(labels), known), strict=False) if place < 0]
    if new and (len(new) == len(labels) or len(new) > len(known)):
        raise FourfoldError(
            f"In the test table '{target}' holds {quoted(labels)}, but in the training table {quoted(known)}. "
            "Spell the classes the same way in both."
        )
    return new

"""From a typed table and Settings to the question that the models answer: which rows, which classes, which features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.errors import FourfoldError, Note, counted, joined, quoted, setting
from engine.features.encoding import Feature, Which, fit_features
from engine.features.matrix import DesignMatrix, encode
from engine.features.question import Question, ask, splitting_columns
from engine.settings import Settings
from engine.tables.lookup import blanks, match_columns, places_of
from engine.tables.table import Table


@dataclass(frozen=True, eq=False)
class Selection:
    """The usable rows of one table."""

    table: Table
    positions: np.ndarray
    truth: np.ndarray
    names: Mapping[str, str]  # what this table calls each of the training table's columns that are used

    def labels(self, name: str) -> pd.Categorical:
        return self.table.labels(self.names[name])[self.which]

    @property
    def which(self) -> Which:
        return slice(None) if len(self.positions) == len(self.table) else self.positions


@dataclass(frozen=True, eq=False)
class Design:
    settings: Settings  # those of the question and the split, with every column named as the table names it
    target: str
    classes: tuple[str, ...]
    features: tuple[Feature, ...]
    train: Selection
    test: Selection | None
    notes: tuple[Note, ...]

    @property
    def selections(self) -> list[Selection]:
        return [self.train] if self.test is None else [self.train, self.test]

    def encode(self, order: np.ndarray) -> tuple[DesignMatrix, list[Note]]:
        """The design matrix of the training table's rows followed by the test table's, taken in `order`."""
        values, notes = [], []
        for feature in self.features:
            parts = [feature.transform(part.table, part.names[feature.name], part.which) for part in self.selections]
            values.append(parts[0][0] if len(parts) == 1 else np.concatenate([part for part, _ in parts]))
            notes += [note for _, more in parts for note in more]
        return encode([feature.column for feature in self.features], values, order), notes


def build_design(table: Table, settings: Settings, test: Table | None = None) -> Design:
    question = ask(table, settings)
    settings, target, names = question.settings, question.target, question.predictors
    notes = [note for note in question.notes if note.column is None]
    set_aside = [note for note in question.notes if note.column is not None]
    usable = _labelled(table, question.truth, target, notes)
    for name in filter(None, (settings.fold_column, settings.time_column)):
        usable = _leave_out(table, usable, blanks(table, name), "missing_split", f"'{name}' is blank", notes)
    features, more = fit_features(table, names, slice(None) if usable.all() else usable, settings)
    if settings.complete_rows and features:
        kept = [feature.name for feature in features]
        usable = _complete(table, usable, kept, notes)
        features, latest = fit_features(table, kept, usable, settings)
        more = [*(note for note in more if note.column not in kept), *latest]
    classes = _classes_present(question, usable)
    if not features:
        raise no_features_error(target, [*set_aside, *more])
    used = {target, *names, *splitting_columns(settings), None}
    notes = [*(note for note in table.notes if note.column in used), *notes, *set_aside, *more]
    tested = None
    if test is not None:
        test_notes = [note for note in test.notes if note.column in used]
        classes, tested = _test_rows(test, question, classes, features, test_notes)
        notes += [note.about("Test table") for note in test_notes]
    truth = places_of(question.classes, classes)[question.truth[usable]]
    train = Selection(table, np.flatnonzero(usable), truth, {name: name for name in table.kinds})
    return Design(settings, target, classes, tuple(features), train, tested, tuple(notes))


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
) -> tuple[tuple[str, ...], Selection]:
    """The classes of both tables, and the test table's usable rows."""
    target, group, predictors = question.target, question.settings.group, [feature.name for feature in features]
    names = match_columns(test, [target, *predictors], "The test table")
    if group is not None:
        try:
            names |= match_columns(test, [group], f"Rows are kept together by '{group}', and the test table")
        except FourfoldError as error:
            raise FourfoldError(f"{error.text} Or stop keeping rows together {setting('group')}.") from None
    labels = test.labels(names[target])
    classes = tuple(sorted([*known, *_new_classes(labels.categories, known, target)]))
    truth = places_of(list(labels.categories), classes)[labels.codes]
    usable = _labelled(test, truth, target, notes)
    if question.settings.complete_rows:
        usable = _complete(test, usable, [names[name] for name in predictors], notes)
    if not usable.any():
        raise FourfoldError(f"The test table has no usable row with a value of '{target}'. Choose another file.")
    return classes, Selection(test, np.flatnonzero(usable), truth[usable], names)


def _new_classes(labels: Sequence[str], known: Sequence[str], target: str) -> list[str]:
    new = [label for label, place in zip(labels, places_of(list(labels), known), strict=False) if place < 0]
    if new and (len(new) == len(labels) or len(new) > len(known)):
        raise FourfoldError(
            f"In the test table '{target}' holds {quoted(labels)}, but in the training table {quoted(known)}. "
            "Spell the classes the same way in both."
        )
    return new


def _labelled(table: Table, truth: np.ndarray, target: str, notes: list[Note]) -> np.ndarray:
    return _leave_out(table, np.ones(len(table), bool), truth < 0, "missing_target", f"'{target}' is blank", notes)


def _complete(table: Table, usable: np.ndarray, names: Sequence[str], notes: list[Note]) -> np.ndarray:
    blank = np.zeros(len(table), bool)
    for name in names:
        blank |= blanks(table, name)
    return _leave_out(table, usable, blank, "incomplete_rows", "a feature is blank", notes)


def _leave_out(table: Table, usable: np.ndarray, out: np.ndarray, code: str, why: str, notes: list[Note]) -> np.ndarray:
    lines = table.lines[usable & out]
    if len(lines):
        where = joined([*map(str, lines[:5]), *([f"{len(lines) - 5:,} more"] if len(lines) > 5 else [])])
        verb, noun = ("was", "line") if len(lines) == 1 else ("were", "lines")
        notes.append(Note(code, f"{counted(len(lines), 'row')} {verb} left out because {why} ({noun} {where})."))
    return usable & ~out

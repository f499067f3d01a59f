"""From a typed table and Settings to the question that the models answer: which rows, which classes, which features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.errors import FourfoldError, Note, counted, joined, quoted
from engine.models.rows import Rows, encode
from engine.settings import Settings
from engine.tables.features import Feature, Which, blanks, learn
from engine.tables.table import Table
from engine.tables.target import column_named, likely_target, places_of, read_classes

_SET_ASIDE = {
    "identifier": "only names or numbers the rows",
    "date": "holds dates",
    "text": "holds free text",
}


@dataclass(frozen=True, eq=False)
class Selection:
    """The usable rows of one table."""

    table: Table
    positions: np.ndarray
    truth: np.ndarray

    @property
    def which(self) -> Which:
        return slice(None) if len(self.positions) == len(self.table) else self.positions


@dataclass(frozen=True, eq=False)
class Design:
    target: str
    classes: tuple[str, ...]
    features: tuple[Feature, ...]
    train: Selection
    test: Selection | None
    notes: tuple[Note, ...]

    @property
    def selections(self) -> list[Selection]:
        return [self.train] if self.test is None else [self.train, self.test]

    def encode(self, order: np.ndarray) -> tuple[Rows, list[Note]]:
        """The design matrix of the training table's rows followed by the test table's, taken in `order`."""
        values, notes = [], []
        for feature in self.features:
            parts = [feature.values(selection.table, selection.which) for selection in self.selections]
            values.append(parts[0][0] if len(parts) == 1 else np.concatenate([part for part, _ in parts]))
            notes += [note for _, more in parts for note in more]
        return encode([feature.column for feature in self.features], values, order), notes


def encode_table(features: Sequence[Feature], table: Table, which: Which = slice(None)) -> tuple[Rows, list[Note]]:
    """Any table's rows, ready for a rule that was fitted on these features."""
    require_columns(table, [feature.name for feature in features], "The table")
    parts = [feature.values(table, which) for feature in features]
    rows = encode([feature.column for feature in features], [values for values, _ in parts])
    return rows, [note for _, notes in parts for note in notes]


def require_columns(table: Table, names: Sequence[str], subject: str) -> None:
    missing = []
    for name in names:
        try:
            column_named(table, name)
        except FourfoldError:
            missing.append(name)
    if missing:
        raise FourfoldError(
            f"{subject} lacks {quoted(missing, 12)}. Its columns are {quoted(table.kinds, 12)}. "
            f"Add or rename {'that column' if len(missing) == 1 else 'those columns'}."
        )


def reserved_columns(table: Table, settings: Settings) -> list[str]:
    """The columns that say how to split the rows, and so are no features."""
    names = (settings.fold_column, settings.group, settings.time_column)
    return [column_named(table, name) for name in names if name is not None]


def target_column(table: Table, settings: Settings) -> str:
    if settings.target is None:
        return likely_target(table, reserved_columns(table, settings))
    return column_named(table, settings.target)


def candidate_features(table: Table, settings: Settings, target: str) -> tuple[list[str], list[Note]]:
    reserved = reserved_columns(table, settings)
    if target in reserved:
        raise FourfoldError(f"'{target}' is the target, so it cannot also split the rows. Choose another column.")
    if settings.features is not None:
        names = list(dict.fromkeys(column_named(table, name) for name in settings.features))
        for name in names:
            if name == target or name in reserved:
                role = "is the target" if name == target else "splits the rows"
                raise FourfoldError(f"'{name}' {role}, so it cannot also be a feature. Take it off the features.")
        return names, []
    others = {name: kind for name, kind in table.kinds.items() if name != target and name not in reserved}
    notes = [
        Note(kind, f"'{name}' {_SET_ASIDE[kind]}, so it was left out. To use it, name it among the features.", name)
        for name, kind in others.items()
        if kind in _SET_ASIDE
    ]
    return [name for name, kind in others.items() if kind not in _SET_ASIDE], notes


def build_design(table: Table, settings: Settings, test: Table | None = None) -> Design:
    target = target_column(table, settings)
    classes, truth = read_classes(table, target)
    names, set_aside = candidate_features(table, settings, target)
    notes = []
    if settings.target is None:
        notes.append(Note("target", f"No target was named, so '{target}' was taken as the class to predict."))
    usable = _usable(table, truth, target, notes)
    for name in (settings.fold_column, settings.time_column):
        if name is not None:
            blank = blanks(table, column_named(table, name))
            usable = _leave_out(table, usable, blank, "missing_split", f"'{name}' is blank", notes)
    features, more = _learn_features(table, names, usable, settings)
    if settings.complete_rows and features:
        usable = _complete(table, usable, features, notes)
        features, more = _learn_features(table, [feature.name for feature in features], usable, settings, more)

    present = np.flatnonzero(np.bincount(truth[usable], minlength=len(classes)))
    if len(present) < 2:
        found = f"only one class, '{classes[present[0]]}'," if len(present) else "no class"
        raise FourfoldError(
            f"The target '{target}' has {found} in the {counted(int(usable.sum()), 'usable row')}. "
            "A comparison needs two or more classes. Choose another target, or add rows of another class."
        )
    if not features:
        reasons = " ".join(note.message for note in [*set_aside, *more][:4])
        raise FourfoldError(
            f"No column is left to predict '{target}' from. {reasons} Choose or add some.".replace("  ", " ")
        )

    test_labels = None
    if test is not None:
        require_columns(test, [target, *(feature.name for feature in features)], "The test table")
        test_labels = test.labels(column_named(test, target))
    known = [classes[k] for k in present]
    everyone = tuple(
        sorted(known + ([] if test_labels is None else _new_classes(test_labels.categories, known, target)))
    )
    train = Selection(table, np.flatnonzero(usable), places_of(classes, everyone)[truth[usable]])
    used = {target, *names, *reserved_columns(table, settings), None}
    notes = [*(note for note in table.notes if note.column in used), *notes, *set_aside, *more]

    tested = None
    if test is not None and test_labels is not None:
        truth = places_of(list(test_labels.categories), everyone)[test_labels.codes]
        theirs = [note for note in test.notes if note.column in used]
        usable = _usable(test, truth, target, theirs)
        usable = _complete(test, usable, features, theirs) if settings.complete_rows else usable
        if not usable.any():
            raise FourfoldError(f"The test table has no usable row with a value of '{target}'. Choose another file.")
        tested = Selection(test, np.flatnonzero(usable), truth[usable])
        notes += [note.about("Test table") for note in theirs]
    return Design(target, everyone, tuple(features), train, tested, tuple(notes))


def _new_classes(labels: Sequence[str], known: list[str], target: str) -> list[str]:
    new = [label for label, place in zip(labels, places_of(list(labels), known), strict=False) if place < 0]
    if new and (len(new) == len(labels) or len(new) > len(known)):
        raise FourfoldError(
            f"In the test table '{target}' holds {quoted(labels)}, but in the training table {quoted(known)}. "
            "Spell the classes the same way in both."
        )
    return new


def _usable(table: Table, truth: np.ndarray, target: str, notes: list[Note]) -> np.ndarray:
    return _leave_out(table, np.ones(len(table), bool), truth < 0, "missing_target", f"'{target}' is blank", notes)


def _complete(table: Table, usable: np.ndarray, features: Sequence[Feature], notes: list[Note]) -> np.ndarray:
    blank = np.zeros(len(table), bool)
    for feature in features:
        blank |= blanks(table, column_named(table, feature.name))
    return _leave_out(table, usable, blank, "incomplete_rows", "a feature is blank", notes)


def _leave_out(table: Table, usable: np.ndarray, out: np.ndarray, code: str, why: str, notes: list[Note]) -> np.ndarray:
    lines = table.lines[usable & out]
    if len(lines):
        where = joined([*map(str, lines[:5]), *([f"{len(lines) - 5:,} more"] if len(lines) > 5 else [])])
        verb, noun = ("was", "line") if len(lines) == 1 else ("were", "lines")
        notes.append(Note(code, f"{counted(len(lines), 'row')} {verb} left out because {why} ({noun} {where})."))
    return usable & ~out


def _learn_features(
    table: Table, names: list[str], usable: np.ndarray, settings: Settings, earlier: Sequence[Note] = ()
) -> tuple[list[Feature], list[Note]]:
    which: Which = slice(None) if usable.all() else usable
    logged = {column_named(table, name) for name in settings.log}
    features, constant, notes = [], [], [note for note in earlier if note.column not in names]
    for name in names:
        feature, more = learn(table, name, which, name in logged)
        notes += more
        if feature:
            features.append(feature)
        elif not more:
            constant.append(name)
    if constant:
        said = "never varies, so it was" if len(constant) == 1 else "never vary, so they were"
        notes.append(Note("constant", f"{quoted(constant, 12)} {said} left out."))
    return features, notes

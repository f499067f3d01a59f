"""Apply a saved model to a table. Every row is kept, and a row whose score deserves less trust says why."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from engine.analysis.row_lists import own_columns
from engine.errors import Note, counted, quoted
from engine.features.encoding import Feature
from engine.features.matrix import encode
from engine.models.classifier import log_softmax
from engine.settings import Settings
from engine.sharing.saved.contents import SavedModel, TrainingRange
from engine.sharing.saved.format import damaged
from engine.tables.load import Data, load_table
from engine.tables.lookup import blanks, match_columns
from engine.tables.matching import keeping, with_kinds
from engine.tables.table import Table

_CELLS_AT_ONCE = 2**21
_MOST_WARNINGS = 4


@dataclass(frozen=True, eq=False)
class Scores:
    contents: SavedModel
    table: Table
    log_posterior: np.ndarray  # (K, rows)
    predicted: np.ndarray
    warnings: pd.Categorical  # each row's, or blank
    notes: tuple[Note, ...]

    def under(self, contents: SavedModel) -> "Scores":
        """The same probabilities under the same fit's other decision rule."""
        return replace(self, contents=contents, predicted=contents.policy.classify(self.log_posterior))

    def frame(self, rows: slice = slice(None), to_read: bool = False) -> pd.DataFrame:
        """Each row's line, its own columns, its class, any warnings, and a MODEL:CLASS probability for each class.

        `to_read` puts the scores first and rounds them, for a screen.
        """
        contents, posterior = self.contents, self.log_posterior[:, rows]
        model = contents.model
        added = {
            f"{model}_predicted": pd.Categorical.from_codes(self.predicted[rows], contents.classes),
            "warnings": self.warnings[rows],
        }
        if contents.base_rate is not None:
            added[f"{model}_adjusted"] = contents.policy.adjusted(posterior)
        added |= {f"{model}:{label}": np.exp(line) for label, line in zip(contents.classes, posterior, strict=True)}
        own = own_columns(self.table, rows, ["line", *added])
        columns = dict(pd.DataFrame(added).round(4).items()) | own if to_read else own | added
        return pd.DataFrame({"line": self.table.lines[rows], **columns}, copy=False)


def read_for(contents: SavedModel, read: Callable[[Settings], Table], options: Settings) -> Table:
    """Read a table so that the model's columns have the kinds that they had in training."""
    options = options.replace(missing=contents.missing if options.missing is None else options.missing)
    options = keeping((label for own in contents.features for label in (*own.column.levels, *own.pooled)), options)
    table = read(options)
    names = match_columns(table, [feature.name for feature in contents.features], "The table")
    kinds = {names[feature.name]: feature.source for feature in contents.features}
    if table.detected.separator is not None:  # codes such as 007 are carried along as they were written
        numbers = (name for name, values in table.frame.items() if values.dtype.kind == "f" and name not in kinds)
        kinds |= {name: "text" for name in numbers if table.kinds[name] == "identifier" or _is_padded(table, name)}
    return with_kinds(table, kinds, read, options)


def _is_padded(table: Table, name: str) -> bool:
    return any(word[0] == "0" and word.isdecimal() for word in table.spellings.get(name, {}).values())


def score(contents: SavedModel, table: Table) -> Scores:
    features = contents.features
    names = match_columns(table, [feature.name for feature in features], "The table")
    used = {None, *names.values()}
    notes, values, warnings = [note for note in table.notes if note.column in used], [], _Warnings(len(table))
    with_blanks, blank_rows = [], np.zeros(len(table), bool)
    for feature, seen in zip(features, contents.seen, strict=True):
        own, more = feature.transform(table, names[feature.name])
        values.append(own)
        notes += more
        blank = blanks(table, names[feature.name])
        if blank.any():
            with_blanks.append(feature.name)
            blank_rows |= blank
            warnings.add(blank, f"{feature.name} is blank")
        if seen is None:
            warnings.add((own < 0) & ~blank, f"{feature.name} has a new level")
        elif (far := seen.far(own, feature.log) | (~np.isfinite(own) & ~blank)).any():
            warnings.add(far, f"{feature.name} is far outside the training range")
            notes.append(_far_note(feature, seen, int(far.sum())))
    if with_blanks:
        where = f"{counted(int(blank_rows.sum()), 'row')} with a blank in {quoted(with_blanks)}"
        notes.append(Note("missing_values", f"The table has {where}. {contents.rule.blank_remedy}"))
    if skipped := int(table.lines[-1] - table.lines[0]) + 1 - len(table):
        message = f"The scores skip {counted(skipped, 'empty or unusable line')}, so match them to the file by 'line'."
        notes.append(Note("skipped_lines", message))
    posterior = _log_posterior(contents, values)
    return Scores(contents, table, posterior, contents.policy.classify(posterior), warnings.by_row(), tuple(notes))


def _log_posterior(contents: SavedModel, values: list[np.ndarray]) -> np.ndarray:
    """A block of rows at a time, so that a long file needs no design matrix of its own."""
    columns, posterior = [own.column for own in contents.features], np.empty((len(contents.classes), len(values[0])))
    step = max(_CELLS_AT_ONCE // len(contents.rule.fill), 1)
    with np.errstate(all="ignore"):
        for start in range(0, len(values[0]), step):
            rows = encode(columns, [own[start : start + step] for own in values])
            posterior[:, start : start + step] = log_softmax(contents.rule.scores(rows))
    if np.isnan(posterior).any():
        raise damaged("its numbers are too large to compute with")
    return posterior


def range_text(feature: Feature, seen: TrainingRange) -> str:
    return f"{value_text(feature, seen.low)} to {value_text(feature, seen.high)}"


def value_text(feature: Feature, value: float) -> str:
    if feature.source == "date" and abs(value) < 1e6:
        return str(np.datetime64(int(value), "D"))
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"


def _far_note(feature: Feature, seen: TrainingRange, rows: int) -> Note:
    where = (
        f"In {counted(rows, 'row')}, '{feature.name}' is far outside its training range, {range_text(feature, seen)}."
    )
    return Note("far_outside", f"{where} The model has seen nothing like it, so check the value and its units.")


class _Warnings:
    """Rows with the same warnings share one text."""

    def __init__(self, rows: int) -> None:
        self.codes, self.texts = np.zeros(rows, np.int32), [tuple[str, ...]()]

    def add(self, rows: np.ndarray, text: str) -> None:
        before, places = np.unique(self.codes[rows], return_inverse=True)
        after = before.copy()
        for place, code in enumerate(before):
            if len(held := self.texts[code]) <= _MOST_WARNINGS:
                after[place] = len(self.texts)
                self.texts.append((*held, text if len(held) < _MOST_WARNINGS else "and more"))
        self.codes[rows] = after[places]

    def by_row(self) -> pd.Categorical:
        codes, distinct = pd.factorize(pd.Series(["; ".join(texts) or None for texts in self.texts], dtype="str"))
        return pd.Categorical.from_codes(codes[self.codes], distinct).remove_unused_categories()


def one_case(contents: SavedModel, typed: Mapping[str, object]) -> Table:
    """A table of one row, from a label, number, date or None for each feature."""
    columns, kinds = {}, {}
    for feature in contents.features:
        value = typed.get(feature.name)
        kind = "categorical" if feature.column.levels else "date" if feature.source == "date" else "numeric"
        dtype = {"categorical": "category", "date": "datetime64[s]", "numeric": "float64"}[kind]
        columns[feature.name], kinds[feature.name] = pd.Series([value], dtype=dtype), kind
    return Table(pd.DataFrame(columns), kinds, np.array([1]))


def scores_of(contents: SavedModel, data: Data, reading: dict[str, Any]) -> Scores:
    return score(contents, read_for(contents, partial(load_table, data), Settings.from_dict(reading).reading))

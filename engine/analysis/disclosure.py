"""What a document for others may say of a level that so few rows have that it could point to a person."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.analysis.compare import prepare
from engine.analysis.reference import reference_levels
from engine.analysis.result import Result
from engine.errors import Note
from engine.expressions.labels import match_key
from engine.features.design import Design
from engine.features.question import splitting_columns
from engine.tables.table import Table

FEWEST_IN_LEVEL = 5

# For each column, the name that stands for each of its rare labels.
Masks = Mapping[str, Mapping[str, str]]


def listed_levels(counts: np.ndarray, most: int) -> np.ndarray:
    """The places, in order, of the commonest levels that have enough rows to be named. The others are pooled."""
    commonest = np.argsort(-counts, kind="stable")[:most]
    return np.sort(commonest[counts[commonest] >= FEWEST_IN_LEVEL])


def with_rare_labels_masked(result: Result) -> Result:
    """The same comparison of the same rows, in which each rare label has become '(rare level 1)' and so on.

    A model has a term for such a level, so it cannot be pooled there. Nothing made from this result can name it.
    """
    design = result.prepared.design
    if not (masks := _masks(design)):
        return result
    train, *test = (_masked_table(selection.table, selection.names, masks) for selection in design.selections)
    prepared = prepare(train, result.settings, *test)  # with a cache of its own, which holds no real label
    scored = {model: copy(scores) for model, scores in result.scored.items()}
    for scores in scored.values():
        scores.evaluated = prepared.folds.evaluated
        scores.notes = tuple(_masked_note(note, masks) for note in scores.notes)
    notes = tuple(_masked_note(note, masks) for note in result.notes)
    failures = {model: _masked_note(note, masks) for model, note in result.failures.items()}
    settings = result.settings.replace(reference=_masked_references(result, masks))
    return replace(result, settings=settings, prepared=prepared, scored=scored, notes=notes, failures=failures)


def _masked_references(result: Result, masks: Masks) -> dict[str, str]:
    """A mask may sort first among the levels, and would then become the one that odds ratios are against."""
    design = result.prepared.design
    first = {one.name: one.column.levels[0] for one in design.features if one.name in masks and one.column.levels}
    chosen = first | reference_levels(design, result.settings)[0]
    return {name: masks.get(name, {}).get(level, level) for name, level in chosen.items()}


def _masks(design: Design) -> Masks:
    """A label is rare if the rows used, in both tables together, seldom have it."""
    table, masks = design.train.table, {}
    features = {feature.name for feature in design.features if feature.column.levels}
    for name, kind in table.kinds.items():
        is_labels = kind == "categorical" or (name in features and name not in table.floats)
        if not is_labels or name in (design.target, *splitting_columns(design.settings)):
            continue
        counts = pd.concat([each.labels(name).value_counts() for each in design.selections if name in each.names])
        if counts.min() >= FEWEST_IN_LEVEL:
            continue
        labels = counts.index.astype("str")
        keys = labels.map(match_key) if design.test else labels
        totals = counts.groupby(keys.to_numpy()).transform("sum").to_numpy()
        rare = totals < FEWEST_IN_LEVEL
        numbers = pd.factorize(keys[rare])[0] + 1
        masks[name] = {label: f"(rare level {number})" for label, number in zip(labels[rare], numbers, strict=True)}
    return {name: names for name, names in masks.items() if names}


def _masked_table(table: Table, names: Mapping[str, str], masks: Masks) -> Table:
    """`names` are what this table calls the training table's columns."""
    frame = table.frame.copy(deep=False)
    for name in masks.keys() & names.keys():
        frame[names[name]] = frame[names[name]].map(lambda label, mask=masks[name]: mask.get(label, label), "ignore")
    return replace(table, frame=frame)


def _masked_note(note: Note, masks: Masks) -> Note:
    names = {label: mask for column in note.columns for label, mask in masks.get(column, {}).items()}
    text = note.text
    for label in names.keys() & set(note.labels):
        text = text.replace(f"'{label}'", f"'{names[label]}'")
    return replace(note, text=text, labels=tuple(names.get(label, label) for label in note.labels))

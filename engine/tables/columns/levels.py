"""Words as categories, with the spellings of one label merged."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import Note, phrase
from engine.expressions.labels import TRUTH, label_key, label_places, synonym_keys
from engine.tables.columns import checkboxes, identifiers, na_values
from engine.tables.columns.cells import UniqueStrings, to_mask
from engine.tables.columns.raw import FEW_VALUES, RawColumn, TypedColumn

_AMBIGUOUS_NA_VALUES = pa.array(sorted(na_values.AMBIGUOUS_NA_VALUES))
_WORDS_FOR_TRUTH = dict.fromkeys(checkboxes.UNTICKED, 0) | dict.fromkeys(checkboxes.TICKS, 1)


def read_yes_and_no(column: RawColumn) -> TypedColumn | None:
    """Words for yes and no are 1 and 0 where numbers are called for, and otherwise make labels of any 1 and 0."""
    if column.context.version > 1 and column.is_open and len(column.sample) <= FEW_VALUES:
        said, stored = set(map(label_key, column.sample)), column.cells.numbers
        are_flags = stored is None or bool(np.all(np.isnan(stored) | (stored == 0) | (stored == 1)))
        if said - {"0", "1"} and said <= TRUTH[0] | TRUTH[1] and are_flags:
            return read_labels(column)
    if column.kind != "numeric" or not (among := column.unread).any():
        return None
    # An earlier model left out a stray word among its 1s and 0s.
    was_flag = column.scale == (1, 1, 1) and (column.context.version > 1 or among.sum() == column.filled.sum())
    if not (column.format.declared or was_flag):
        return None
    keys = [label_key(word) for word in column.candidates.filter(among).to_pylist()]
    truths = [_WORDS_FOR_TRUTH.get(key, place) for key, place in zip(keys, label_places(keys, ["0", "1"]), strict=True)]
    plain = pa.array([None if truth < 0 else str(truth) for truth in truths], pa.string())
    column.respell(among, plain, "respelled", "In {column}, yes and no ({labels}) are read as 1 and 0.")
    return None


def read_labels(column: RawColumn) -> TypedColumn:
    words = column.all_words
    kept = column.filled.copy() if words is column.words else column.filled_among(words)
    rows = int(words.counts[kept].sum())
    kind = column.kind or identifiers.infer_text_kind(
        words.clean.filter(kept), rows, column.name, is_index=column.index
    )
    if kind != "categorical":
        shown = pc.if_else(kept, words.clean, None).take(pa.array(words.codes, mask=words.codes < 0))
        return column.typed(kind, pd.array(shown, dtype="str"))
    if column.context.missing is None:
        kept |= _marks_that_are_levels(column, words, kept)
    synonyms = column.context.version > 1 and not column.in_schema
    values, notes = merge_levels(words, kept & ~column.coded(words), column.name, synonyms)
    column.notes += notes
    if not column.kind and identifiers.has_small_levels(values, column.name):
        column.format = replace(column.format, small_levels=True)
    return column.typed(kind, values)


def _marks_that_are_levels(column: RawColumn, words: UniqueStrings, certain: np.ndarray) -> np.ndarray:
    lower = pc.utf8_lower(words.clean)
    doubtful = to_mask(pc.is_in(lower, _AMBIGUOUS_NA_VALUES)) & (words.counts > 0)
    if column.cells.declared_labels or column.cells.value_labels or not doubtful.any():
        return doubtful
    others = Counter[str]()
    for label, count in zip(words.clean.filter(certain).to_pylist(), words.counts[certain].tolist(), strict=True):
        others[label] += count
    levels = np.zeros_like(doubtful)
    among_numbers = column.context.na_values_among_numbers
    for mark in sorted(set(lower.filter(doubtful).to_pylist())):
        same = to_mask(pc.equal(lower, mark)) & doubtful
        rows = int(words.counts[same].sum())
        label = min(words.clean.filter(same).to_pylist())
        if na_values.is_level(mark, rows, others, among_numbers):
            levels |= same
            column.note(
                "missing_marks",
                "{label} in {column} ({rows:row}) is read as a value of its own. "
                "If it means 'missing', list it under the marks for missing {setting:missing}.",
                label=label,
                rows=rows,
            )
        elif others and mark not in among_numbers:
            column.note(
                "missing_marks",
                "{label} in {column} ({rows:row}) is read as missing. "
                "If it is a value of its own, list the marks for missing without it {setting:missing}.",
                label=label,
                rows=rows,
            )
    return levels


def merge_levels(
    words: UniqueStrings, kept: np.ndarray, column: str, synonyms: bool
) -> tuple[pd.Categorical, list[Note]]:
    """The `kept` words as categories in sorted order; the others become blank.

    A later file keeps its `synonyms` apart, since it is the training labels that say which are one.
    """
    positions = np.flatnonzero(kept)
    clean, written = words.clean.take(positions).to_pylist(), words.written.take(positions).to_pylist()
    groups: dict[str, list[int]] = defaultdict(list)
    keys = list(map(label_key, clean))
    for index, key in enumerate(synonym_keys(keys) if synonyms else keys):
        groups[key].append(index)

    members: dict[str, list[int]] = {}
    for group in groups.values():
        label = clean[group[0]]
        if len(group) > 1:
            rows: Counter[str] = Counter()
            for index in group:
                rows[clean[index]] += int(words.counts[positions[index]])
            label = max(sorted(rows), key=rows.__getitem__)  # sorted, so that row order breaks no tie
        members[label] = group

    categories = sorted(members)
    codes = np.full(len(kept), -1, np.int8 if len(categories) < 127 else np.int32)
    merges = []
    for code, label in enumerate(categories):
        for index in members[label]:
            codes[positions[index]] = code
        # A spelling that differs only invisibly, as in how an accent is stored, is no news to anyone.
        spellings = {written[i] if written[i].strip() == clean[i] else clean[i] for i in members[label]}
        if len(spellings) > 1:
            others = sorted(spellings - {label})
            merges.append(phrase("{label} (also written {labels:3})", label=label, labels=others))
    values = pd.Categorical.from_codes(words.per_row(codes, -1), pd.Index(categories, dtype="str"), validate=False)
    if not merges:
        return values, []
    message = "In {column}, different spellings of one label are merged: {merges:4}."
    return values, [Note.of("merged_labels", message, column=column, merges=merges)]

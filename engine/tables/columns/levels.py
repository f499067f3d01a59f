"""Words as categories, with the spellings of one label merged."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from engine.errors import Note, phrase
from engine.tables.columns.cells import UniqueStrings
from engine.tables.table import label_key


def merge_levels(words: UniqueStrings, kept: np.ndarray, column: str) -> tuple[pd.Categorical, list[Note]]:
    """The `kept` words as categories in sorted order; the others become blank."""
    positions = np.flatnonzero(kept)
    clean, written = words.clean.take(positions).to_pylist(), words.written.take(positions).to_pylist()
    groups: dict[str, list[int]] = defaultdict(list)
    for index, label in enumerate(clean):
        groups[label_key(label)].append(index)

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
    message = "In {column}, labels that differ only in case, spaces or a full stop are merged: {merges:4}."
    return values, [Note.of("merged_labels", message, column=column, merges=merges)]

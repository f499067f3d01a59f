"""A column of text while it is being calculated with, so that each distinct text is worked on once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Texts:
    """As a pandas Categorical, which takes longer to make than a block of rows takes to calculate."""

    codes: np.ndarray  # -1 for a blank
    labels: list[str]

    @classmethod
    def of(cls, values: Any) -> "Texts":
        if isinstance(values, cls):
            return values
        if isinstance(values, pd.Categorical):  # a column of names may have far more of them than a block has rows
            values = values.remove_unused_categories() if len(values.categories) > len(values) else values
            return cls(values.codes, values.categories.tolist())
        codes, labels = pd.factorize(np.asarray(values, object))
        return cls(codes, labels.tolist())

    def __getitem__(self, rows: np.ndarray) -> "Texts":
        return Texts(self.codes[rows], self.labels)


def as_array(values: Any) -> np.ndarray:
    return np.array([*values.labels, None], object)[values.codes] if isinstance(values, Texts) else values


def with_shared_labels(parts: Sequence[Any]) -> tuple[list[Any], list[str]]:
    """Each part's codes among the labels of all. A part that is no text is the blank."""
    labels = [it.labels if isinstance(it, Texts) else [] for it in parts]
    places = {label: place for place, label in enumerate(dict.fromkeys(chain(*labels)))}
    kind, codes = np.min_scalar_type(-len(places) - 2), list[Any]()
    for part, own in zip(parts, labels, strict=True):
        renumbered = np.array([*map(places.__getitem__, own), -1], kind)
        if not isinstance(part, Texts) or (len(part.codes) and not any(part.codes.strides)):  # the same in every row
            codes.append(renumbered[part.codes[0] if own else -1])
        elif (renumbered[:-1] == np.arange(len(own))).all():
            codes.append(part.codes.astype(kind, copy=False))
        else:
            codes.append(renumbered.take(part.codes))
    return codes, list(places)


def once_for_each_text(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    keys: Any = 0
    for values in arguments:
        codes = values.codes if isinstance(values, Texts) else pd.factorize(values)[0]
        keys, distinct = pd.factorize(keys * (int(codes.max(initial=0)) + 2) + codes.astype(np.int64) + 1)
    examples = np.empty(len(distinct), int)
    examples[keys] = np.arange(len(keys))
    found = function(*(as_array(values[examples]) for values in arguments))
    return (Texts.of(found) if found.dtype == object else found)[keys]

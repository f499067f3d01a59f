"""The main reasons for each scored row: the columns that push it most toward its class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.errors import FourfoldError
from engine.features.matrix import blocks, encode
from engine.scoring.model import SavedModel


def main_reasons(
    saved: SavedModel, values: Sequence[np.ndarray], log_posterior: np.ndarray, predicted: np.ndarray, most: int
) -> dict[str, pd.Categorical]:
    """For each rank, a phrase such as "balance is high". It is blank once no further column pushes that way.

    A push is a column's part of the log-odds of the row's class against the likeliest other one, measured from the
    average training row. `values` are the features as `encode` takes them.
    """
    columns, classifier = [feature.column for feature in saved.features], saved.classifier
    if not isinstance(most, int) or most < 0:
        raise FourfoldError(f"The number of reasons must be a whole number from 0 up, not {most!r}.")
    most, classes = min(most, len(columns)), list(range(len(saved.classes)))
    rivals = np.where(np.arange(len(classes))[:, None] == predicted, -np.inf, log_posterior).argmax(axis=0)
    # Each column has a run of phrases: blank, and then its levels, or low and high. A scorecard names a number's bin.
    bins = {it.column: it for it in saved.scorecard.bins if not it.of_level} if saved.scorecard else {}
    ranges = {name: it.labels[:-1] for name, it in bins.items()}
    words = [("unknown", *(column.levels or ranges.get(column.name, ("low", "high")))) for column in columns]
    starts = np.cumsum([0, *map(len, words)])
    codes = np.empty((most, len(predicted)), np.int32)
    for block in blocks(len(predicted), len(classifier.fill) * len(classes)):
        rows = encode(columns, [feature[block] for feature in values])
        parts, each = classifier.contributions(rows, classes)[1], np.arange(len(rows))
        pushes = parts[predicted[block], :, each] - parts[rivals[block], :, each]
        states = np.array(
            [
                feature[block] + 1 if column.levels else np.isfinite(feature[block]) * (1 + (rows.matrix[at] > mean))
                for column, feature, at, mean in zip(
                    columns, values, rows.layout.starts, classifier.fill[rows.layout.starts], strict=True
                )
            ]
        )
        for name, it in bins.items():
            states[rows.layout.places[name]] = (it.codes(rows).astype(int) + 1) % len(it.labels)
        for rank in range(most):
            strongest = pushes.argmax(axis=1)
            codes[rank, block] = np.where(
                pushes[each, strongest] > 1e-9, starts[strongest] + states[strongest, each], -1
            )
            pushes[each, strongest] = -np.inf
    phrases = [f"{column.name} is {word}" for column, said in zip(columns, words, strict=True) for word in said]
    places, distinct = pd.factorize(pd.Index(phrases, dtype="str"))
    places = np.append(places, -1)
    return {f"reason_{rank}": pd.Categorical.from_codes(places[line], distinct) for rank, line in enumerate(codes, 1)}

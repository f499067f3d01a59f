"""The numbers that a model stores, and how many it takes to describe yes-or-no columns."""

import numpy as np
import pandas as pd

from engine.analysis.fitted import FullFit
from engine.models.pipeline import has_fast_routes
from engine.models.registry import MODELS


def parameter_count(fit: FullFit) -> int:
    """Of the textbook model. Under a penalty, the count says little about the rows that a tuned one needs."""
    spec = MODELS[fit.model]
    textbook = fit.scorer if has_fast_routes(fit.options) else spec.fit(fit.whole, fit.options)
    return spec.count_parameters(fit.whole, textbook)


def stored_parameters(fit: FullFit) -> pd.DataFrame:
    """Any classifier's numbers for each class, on the encoded columns: for a model with no view of its own."""
    labels = [
        f"{feature.name} = {level}" if level else feature.name
        for feature in fit.features
        for level in feature.column.levels or ("",)
    ]
    rows: dict[str, np.ndarray] = {}
    for name, array in fit.classifier.arrays.items():
        if array.shape == (len(fit.classes),):
            rows[name] = array
        elif array.shape == (len(fit.classes), len(labels)):
            rows |= {f"{name}: {label}": values for label, values in zip(labels, array.T, strict=True)}
    return pd.DataFrame.from_dict(rows, orient="index", columns=fit.classes)


def binary_table_sizes(columns: int, classes: int) -> tuple[int, int]:
    """The probabilities needed for yes-or-no columns: one for each combination, or one each if they are independent."""
    return (2**columns - 1) * classes, columns * classes

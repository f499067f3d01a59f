"""How many numbers each model has to estimate, against the rows that it has."""

import pandas as pd

from engine.models.densities import Gaussian, Levels, Values
from engine.models.naive_bayes import NaiveRule
from engine.models.training import Training


def dimensions(training: Training) -> int:
    """A number column counts once, and a categorical one once for each level but one."""
    return training.coordinates.shape[1] if training.span is None or training.wide else training.span.shape[1]


def class_parameters(training: Training) -> int:
    """One Gaussian's means, variances and covariances."""
    p = dimensions(training)
    return p + p * (p + 1) // 2


def parameter_counts(training: Training, naive: NaiveRule | None) -> pd.DataFrame:
    """A row for each model. A kernel density counts for its bandwidth, though it also keeps a whole curve."""
    p, classes = dimensions(training), len(training.present)
    counts = {
        "logistic": (classes - 1) * (p + 1),
        "lda": classes - 1 + classes * p + p * (p + 1) // 2,
        "qda": classes - 1 + classes * class_parameters(training),
    }
    if naive is not None:
        each = (
            density.log_share.shape[1] - 1
            if isinstance(density, Levels | Values)
            else 1 + isinstance(density, Gaussian)
            for density in naive.densities.values()
        )
        counts["nb"] = classes - 1 + classes * sum(each)
    parameters = pd.Series(counts)
    return pd.DataFrame({"parameters": parameters, "rows_each": training.size / parameters})


def binary_table_sizes(columns: int, classes: int) -> tuple[int, int]:
    """The probabilities needed for yes-or-no columns: one for each combination, or one each if they are independent."""
    return (2**columns - 1) * classes, columns * classes

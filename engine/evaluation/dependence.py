"""Notes on held-out rows that are not new to the models: repeated measures, and copies of training rows."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtrc, fdtrc

from engine.errors import Note, phrase
from engine.evaluation.folds import Folds
from engine.features.design import Design

_SUBJECT_NAME = re.compile(
    r"(?i:subject|patient|participant|person|respondent|customer|client|household|family|animal|speaker|user|donor)"
    r"|(?<![A-Za-z])(?i:p?id|mrn)(?![a-z])|[a-z]I[Dd]$"
)
# The search reads at most this many rows, columns to group by, and features.
_ROWS, _CANDIDATES, _FEATURES = 6000, 12, 12
_NEIGHBOURS = 1000
_LEAST_SUBJECTS = 8
# The share of the features' variance within a class that subjects must explain: with a telling name, and without.
_ICC_IF_NAMED, _ICC = 0.1, 0.4
_CLASS_ICC = 0.8  # and of the class itself, which is enough with a telling name
_ALPHA = 1e-3


def repeated_subjects(design: Design, folds: Folds) -> list[Note]:
    """For a random split with no group: whether rows that share a value, or are neighbours, are unusually alike."""
    settings, train, split = design.settings, design.train, folds.evaluated.split
    if settings.group or settings.counts or settings.fold_column or split.external or not split.holds_out:
        return []
    rows = min(len(train.truth), _ROWS)
    candidates = dict(_candidates(design, rows))
    names, features = _ranked_within_class(folds, rows if candidates else _NEIGHBOURS)
    found, classes = [], (train.truth[:rows] == folds.whole.count.argmax()).astype(float)[:, None]
    for name, codes in candidates.items():
        others = features[:, names != name]
        named = bool(_SUBJECT_NAME.search(name))
        icc, p_value = _intraclass_correlation(codes, others)
        if named:
            same_class = _intraclass_correlation(codes, classes)[0] > _CLASS_ICC
            suspect = same_class or (icc > _ICC_IF_NAMED and p_value < _ALPHA)
        else:
            suspect = icc > _ICC and p_value < _ALPHA and others.shape[1] > 2
        if suspect:
            found.append((named, name not in {feature.name for feature in design.features}, icc, name))
    risk = phrase(
        "The models can then recognise a subject that they learned from, so these figures may be far too good."
    )
    if found:
        name = max(found)[-1]
        subjects = train.table.frame[name].nunique()
        message = (
            "The rows look like repeated measures: those that share a value of {column} ({subjects:,} values) are "
            "alike. {risk} Keep the rows together by {column} {setting:group}."
        )
        return [Note.of("repeated_subjects", message, column=name, subjects=subjects, risk=risk)]
    if _is_autocorrelated(features[:_NEIGHBOURS]):
        message = (
            "Rows that follow one another are much alike, as repeated measures or a series in time are. {risk} Keep "
            "the rows together by a column that names the subject {setting:group}, or split them in time "
            "{setting:time_column}."
        )
        return [Note.of("repeated_subjects", message, risk=risk)]
    return []


def _ranked_within_class(folds: Folds, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The names and ranks of some of the design's columns in the table's first rows, less what the class explains."""
    data, layout = folds.whole.data, folds.whole.layout
    rows = np.flatnonzero(folds.order < count)
    rows = rows[np.argsort(folds.order[rows])]
    design_columns = np.unique(np.linspace(0, layout.width - 1, _FEATURES).astype(int))
    names = np.array([layout.columns[layout.owner[column]].name for column in design_columns], object)
    values, truth = data.rows.matrix[np.ix_(design_columns, rows)], data.truth[rows]
    ranks = np.empty(values.shape)
    for column, ranked in zip(values, ranks, strict=True):
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranked[:] = (counts.cumsum() - counts / 2)[codes]
        ranked -= (np.bincount(truth, ranked) / np.maximum(np.bincount(truth), 1))[truth]
    varies = ranks.std(axis=1) > 1e-6
    return names[varies], ranks[varies].T / ranks[varies].std(axis=1)


def _candidates(design: Design, rows: int) -> Iterator[tuple[str, np.ndarray]]:
    """Columns of labels or whole numbers that many subjects could share, those with telling names first."""
    table, positions, left = design.train.table, design.train.positions[:rows], _CANDIDATES
    features = {feature.name for feature in design.features}
    for name in sorted(table.kinds, key=lambda name: (not _SUBJECT_NAME.search(name), name in features))[:100]:
        if name == design.target or (name in table.floats and (np.modf(table.floats[name][:50])[0] > 0).any()):
            continue
        codes, distinct = pd.factorize(table.frame[name].iloc[positions], sort=True)
        least = _LEAST_SUBJECTS if _SUBJECT_NAME.search(name) else max(_LEAST_SUBJECTS, rows / 100)
        if least <= len(distinct) <= np.count_nonzero(codes >= 0) - max(_LEAST_SUBJECTS, rows / 50):
            yield name, codes
            if not (left := left - 1):
                return


def _intraclass_correlation(codes: np.ndarray, features: np.ndarray) -> tuple[float, float]:
    """The features' median intraclass correlation, and its p-value.

    The variance between values comes from the steps from each value to the next (von Neumann's), so that a measurement
    which merely goes with the features, and whose next value is much like its own, is not taken for a subject.
    """
    codes, features = codes[codes >= 0], features[codes >= 0]
    sizes = np.bincount(codes)
    if not features.size or (repeated := sizes > 1).sum() < _LEAST_SUBJECTS:
        return 0.0, 1.0
    means = np.array([np.bincount(codes, column) for column in features.T]) / sizes
    squares = np.array([np.bincount(codes, column) for column in np.square(features.T - means[:, codes])])
    # Each value counts once, or one common value, such as 0 for "none", would speak for all.
    within = (squares[:, repeated] / (sizes[repeated] - 1)).mean(axis=1) + 1e-12
    under_null = within * np.mean(1 / sizes)
    steps = np.square(np.diff(means, axis=1)).mean(axis=1) / 2
    between = np.maximum(steps - under_null, 0)
    df = 2 * (len(sizes) - 1) / 3, repeated.sum() / np.mean(1 / (sizes[repeated] - 1))
    return float(np.median(between / (between + within))), float(fdtrc(*df, np.median(steps / under_null)))


def _is_autocorrelated(features: np.ndarray) -> bool:
    """Whether most features go with their value in the row before, in a table that is not sorted by one of them."""
    if len(features) < 40 or features.shape[1] < 3:
        return False
    steps = np.diff(features, axis=0)
    is_sorted = np.minimum((steps > 0).mean(axis=0), (steps < 0).mean(axis=0)) < 0.02
    return bool(not is_sorted.any() and np.median(1 - np.square(steps).mean(axis=0) / 2) > 0.3 + len(steps) ** -0.5)


def repeated_rows(design: Design, folds: Folds) -> list[Note]:
    """Whether test rows equal training rows more often than training rows equal one another."""
    if design.test is None or design.settings.counts:
        return []
    data = folds.whole.data
    keys = data.truth.astype(np.uint64)
    for column in data.rows.matrix:
        keys = (keys ^ (keys >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + (column + 0.0).view(np.uint64)
    train, test = pd.Series(keys[: folds.first]), pd.Series(keys[folds.first :])
    copies = int(test.isin(train).sum())
    under_null = (train.duplicated(keep=False).sum() + 1) / (len(train) + 2)
    if not np.array_equal(np.sort(train), np.sort(test)) and (
        not copies or bdtrc(copies - 1, len(test), under_null) > 1e-4
    ):
        return []
    message = "All" if copies == len(test) else "{copies:,} of the"
    message += (
        " {rows:,} test rows repeat a training row in the class and every feature, so they are not held "
        "out and the figures are too good. Check that the right file and sheet were chosen, or remove the copies."
    )
    return [Note.of("repeated_rows", message, copies=copies, rows=len(test))]

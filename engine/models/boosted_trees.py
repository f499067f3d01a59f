"""Would a black box do better? Histogram gradient boosting, tuned and measured on the models' own folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from engine.errors import Note
from engine.features.matrix import DesignMatrix, LabelledRows
from engine.limits import check_memory
from engine.models.classifier import FittedClassifier
from engine.models.options import Options
from engine.models.spec import Description, ModelSpec
from engine.models.training import Training
from engine.models.tuning.inner import InnerFolds, Standardiser
from engine.settings import Settings, Stage, Switch
from engine.threads import checkpoint

CEILING = Switch(
    False,
    "Compare with boosted trees",
    "Also measures gradient boosting on the same folds, to show whether a black box would do better.",
    Stage.COMPARE,
    name="ceiling",
)
Settings.declare(CEILING)

LEAVES = (4, 16)
MOST_COLUMNS = 300
_INNER_FOLDS, _PATIENCE, _MOST_TREES, _DEFAULT_TREES = 3, 15, 500, 30
_MOST_LEVELS = 255


@dataclass(frozen=True, eq=False)
class BoostedTrees(FittedClassifier):
    trees: Any  # None if training holds one class
    places: list[int]

    def scores(self, rows: DesignMatrix) -> np.ndarray:
        scores = np.repeat(self.intercept[:, None], len(rows), axis=1)
        if self.trees is not None:
            odds = self.trees.decision_function(_values(rows, self.places))
            scores[self.trees.classes_[-1 if odds.ndim == 1 else 0 :]] += odds.T
        return scores

    def contributions(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        raise TypeError("Boosted trees are for comparison only, and are not explained.")


def _values(rows: DesignMatrix, places: list[int]) -> np.ndarray:
    """Scaled numbers and level numbers, with NaN for blanks: (rows, columns)."""
    values = np.empty((len(rows), len(places)), order="F")
    for column, j in zip(values.T, places, strict=True):
        column[:] = rows.values(j).argmax(axis=0) if rows.layout.categorical[j] else rows.values(j)[0]
        if (blank := rows.blank(j)) is not None:
            column[blank] = np.nan
    return values


def _screened(data: LabelledRows) -> list[int]:
    """The columns whose class means differ most, since the trees' time grows with the columns."""
    layout = data.rows.layout
    if len(layout.columns) <= MOST_COLUMNS:
        return list(range(len(layout.columns)))
    design_columns = Standardiser.of(data.rows).transform(data.rows)
    members = data.truth[:, None] == np.unique(data.truth)
    between = (np.square(design_columns @ members) / members.sum(axis=0)).sum(axis=1) / (
        np.square(design_columns).sum(axis=1) + 1e-12
    )
    return np.sort(np.argsort(-np.maximum.reduceat(between, layout.starts))[:MOST_COLUMNS]).tolist()


def _fit_trees(
    data: LabelledRows, places: list[int], leaves: int, trees: int, tested: LabelledRows | None = None
) -> Any:
    """With `tested` rows, it stops once their loss no longer falls."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # slow to import, and seldom needed

    values, layout = _values(data.rows, places), data.rows.layout
    values[:, np.isnan(values).all(axis=0)] = 0
    is_row_each = data.sampling.observations(data.truth).sum() == len(values)
    model = HistGradientBoostingClassifier(
        learning_rate=0.08,
        max_iter=trees,
        max_leaf_nodes=leaves,
        min_samples_leaf=int(np.clip(len(values) // 10, 1, 10)) if is_row_each else 1,
        l2_regularization=1.0,
        max_features=0.5,
        categorical_features=(layout.categorical & (layout.widths <= _MOST_LEVELS))[places],
        early_stopping=tested is not None,
        n_iter_no_change=_PATIENCE,
        random_state=0,
    )
    checkpoint()
    if tested is None:
        return model.fit(values, data.truth, data.weights)
    held_out = {"X_val": _values(tested.rows, places), "y_val": tested.truth, "sample_weight_val": tested.weights}
    return model.fit(values, data.truth, data.weights, **held_out)


def _chosen_size(folds: InnerFolds, places: list[int]) -> tuple[int, int]:
    """The leaves of a tree and the number of trees with the least inner loss."""
    parts = [
        (folds.sample[train], folds.sample[known])
        for train, test in zip(folds.trains[-_INNER_FOLDS:], folds.tests[-_INNER_FOLDS:], strict=True)
        if (known := test & np.isin(folds.truth, folds.truth[train])).any()
    ]
    found = [(np.inf, LEAVES[0], _DEFAULT_TREES)]
    for leaves in LEAVES if parts else ():
        curves = [-_fit_trees(train, places, leaves, _MOST_TREES, test).validation_score_[1:] for train, test in parts]
        longest = max(map(len, curves))
        losses = np.mean([np.pad(curve, (0, longest - len(curve)), mode="edge") for curve in curves], axis=0)
        found.append((losses.min(), leaves, int(losses.argmin()) + 1))
    return min(found)[1:]


def _fit(training: Training, options: Options) -> BoostedTrees:
    numbers = training.size * (training.layout.height * 4 + 8 * len(training.count))
    check_memory(8 * numbers, "Boosting trees", "Use a sample of the rows.")
    data, intercept, notes = training.rows_to_tune(options.settings), options.prior_shift(training.count), []
    if len(training.present) < 2:
        return BoostedTrees(training.fill, intercept, None, [])
    places, folds = _screened(data), InnerFolds.of(data)
    if len(places) < len(training.layout.columns):
        message = "The trees used the {most} columns whose class means differ most in each training part."
        notes.append(Note.of("screened", message, most=MOST_COLUMNS))
    if folds is None:
        message = "The rows are too few to tune on, so {trees} trees of {leaves} leaves were grown."
        notes.append(Note.of("too_few_to_tune", message, trees=_DEFAULT_TREES, leaves=LEAVES[0]))
    with threadpool_limits(1, "openmp"):
        trees = _fit_trees(data, places, *(_chosen_size(folds, places) if folds else (LEAVES[0], _DEFAULT_TREES)))
    return BoostedTrees(training.fill, intercept, trees, places, notes=tuple(notes))


def fit_seconds(training: Training) -> float:
    """Of one tuned fit, at nominal speeds."""
    classes, columns = len(training.present), min(len(training.layout.columns), MOST_COLUMNS)
    searched = 1500 * (3e-4 + columns * (6e-6 + 2e-9 * min(training.size, 20_000)))
    return (classes if classes > 2 else 1) * (searched + 200 * training.size * (3e-8 + 2e-9 * columns))


BOOSTED_TREES = ModelSpec(
    key="ceiling",
    name="Boosted trees",
    colour="#7F7F7F",
    description=Description(
        method=f"are scikit-learn's histogram gradient boosting, with {LEAVES[0]} or {LEAVES[1]} leaves a tree and the "
        "number of trees chosen by log loss in a cross-validation inside the training rows",
        summary="Boosted trees add up many small decision trees. They follow almost any pattern, but cannot be read.",
        formula=r"\textstyle\sum_t f_{kt}(x)",
        symbols="each f is a tree",
        parameters="The splits and leaves of every tree",
    ),
    fit=_fit,
    classifier=BoostedTrees,
    seconds=lambda training, options, rows, warm: fit_seconds(training),
)

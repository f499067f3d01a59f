"""Permutation importance of each of the user's columns: the rise in held-out log loss when its values are shuffled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtr, stdtrit

from engine.analysis.compare import Progress, no_progress
from engine.analysis.diagnostics.independence import association
from engine.analysis.diagnostics.sample import by_separation
from engine.analysis.inspection.refits import FoldFits, held_out_fits
from engine.analysis.result import Result
from engine.features.matrix import DesignMatrix, LabelledRows, Layout
from engine.limits import check_memory
from engine.models.classifier import FittedClassifier, LinearClassifier
from engine.models.naive_bayes.classifier import NaiveBayesClassifier
from engine.models.registry import MODELS
from engine.models.training import Training
from engine.threads import checkpoint, one_blas_thread

# Two columns can stand in for each other from this correlation, correlation ratio or Cramér's V.
RELATED = 0.7
MOST_ROWS = 10_000
_MOST_SHUFFLES = 10
_MOST_CELLS = 2_000_000
_MOST_RESCORED = 100
_MOST_SEARCHED = 60
# No row counts for more than a millionfold surprise, or one overconfident mistake would drown all the others.
_MOST_LOSS = float(np.log(1e6))


@dataclass(frozen=True, eq=False)
class Importance:
    """Both frames have `importance`, its 95% interval `lower` to `upper`, and a one-sided `p_value`."""

    columns: pd.DataFrame  # by name, the most important first
    related: pd.DataFrame  # by tuple of names: sets of related columns, each shuffled as one
    log_loss: float  # with nothing shuffled
    rows: int
    measured_on: str


def importance(result: Result, model: str, progress: Progress = no_progress) -> Importance:
    @one_blas_thread()
    def measure() -> Importance:
        refits, whole = held_out_fits(result, model, progress), result.prepared.folds.whole
        names, random = [column.name for column in whole.layout.columns], np.random.default_rng(result.settings.seed)
        most = min(MOST_ROWS, max(_MOST_CELLS // whole.layout.height, 200))
        share = min(most / sum(map(len, refits.held_out)), 1)
        held_out = [random.choice(rows, int(np.ceil(share * len(rows))), replace=False) for rows in refits.held_out]
        check_memory(8 * 4 * _MOST_CELLS, "Measuring each column's importance", "Choose fewer columns.")
        sets = related_columns(whole, sorted(by_separation(whole)[:_MOST_SEARCHED]))
        losses, increases = _loss_increases(whole.data, refits._replace(held_out=held_out), sets, random)
        weights = whole.data.sampling[np.concatenate(held_out)].weights
        table = _summary(whole.data, held_out, increases)
        columns = table[: len(names)].set_axis(names).sort_values("importance", ascending=False, kind="stable")
        members = pd.Index([tuple(names[j] for j in places) for places in sets], tupleize_cols=False)
        related = table[len(names) :].set_axis(members)
        return Importance(columns, related, float(np.average(losses, weights=weights)), len(losses), refits.measured_on)

    return result.cache.get(("importance", model), MODELS[model].fit_key(result.settings), measure)


def related_columns(whole: Training, columns: Sequence[int]) -> list[list[int]]:
    """Sets of these columns in which each is strongly related to another, over all the training rows."""
    rows = whole.data.rows[whole.spaced_rows(5000)]
    values = rows.filled(whole.fill)[np.isin(rows.layout.owner, columns)]
    spans = Layout(tuple(rows.layout.columns[j] for j in columns)).spans
    sums, sizes = association(np.atleast_2d(np.cov(values)), spans)
    strong = sums >= RELATED**2 * np.maximum(np.minimum.outer(sizes, sizes), 1)
    labels = connected_components(strong & (sums * len(rows) > 15 * np.outer(sizes, sizes)), directed=False)[1]
    return [np.array(columns)[labels == label].tolist() for label in np.flatnonzero(np.bincount(labels) > 1)]


def _loss_increases(
    data: LabelledRows, refits: FoldFits, sets: list[list[int]], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each held-out row's loss, and its mean rise when a column, and then each set, is taken from another row."""
    everyone = np.concatenate(refits.held_out)
    weights = data.sampling[everyone].weights
    chances = None if weights is None else weights / weights.sum()
    shuffles = int(np.clip(min(MOST_ROWS, _MOST_CELLS // data.rows.layout.height) // len(everyone), 1, _MOST_SHUFFLES))
    losses, increases = [], []
    for classifier, held_out in zip(refits.classifiers, refits.held_out, strict=True):
        checkpoint()
        places = np.tile(held_out, shuffles)
        # Donors come from all measured rows, since a small fold or one group would offer too few different values.
        donors = random.choice(everyone, len(places), p=chances)
        both, truth = data.rows[np.append(places, donors)], data.truth[places]
        scores = classifier.scores(both[: len(places)])[:, None]
        loss = _loss(scores, truth)
        increase = np.vstack([_loss(run, truth) for run in _shuffled_scores(classifier, both, scores, sets)]) - loss
        losses.append(loss[0, : len(held_out)])
        increases.append(increase.reshape(len(increase), shuffles, -1).mean(axis=1))
    return np.concatenate(losses), np.hstack(increases)


def _shuffled_scores(
    classifier: FittedClassifier, both: DesignMatrix, scores: np.ndarray, sets: list[list[int]]
) -> Iterator[np.ndarray]:
    """(K, some columns or sets, rows), from the rows followed by their donors.

    Swapping a column's part of the score is exact for a sum, and stands in for scoring again when columns are many.
    """
    layout = both.layout
    if isinstance(classifier, LinearClassifier | NaiveBayesClassifier) or len(layout.columns) > _MOST_RESCORED:
        parts, donated = np.split(classifier.contributions(both, list(range(len(scores))))[1], 2, axis=2)
        donated -= parts
        yield scores + donated
        yield from (scores + donated[:, members].sum(axis=1, keepdims=True) for members in sets)
        return
    rows, donors = np.split(both.matrix, 2, axis=1)
    owner = np.array([*layout.owner, *layout.with_blanks, -1])
    for members in [*range(len(layout.columns)), *sets]:
        yield classifier.scores(DesignMatrix(layout, np.where(np.isin(owner, members)[:, None], donors, rows)))[:, None]


def _loss(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """From scores of shape (K, sets, rows)."""
    of_truth = np.take_along_axis(scores, truth[None, None], axis=0)[0]
    return np.minimum(np.logaddexp.reduce(scores, axis=0) - of_truth, _MOST_LOSS)


def _summary(data: LabelledRows, held_out: list[np.ndarray], increases: np.ndarray) -> pd.DataFrame:
    """Rows count as independent unless they share a group or a stretch of time."""
    places = np.concatenate(held_out)
    sampling = data.sampling[places]
    if (units := sampling.independent_units(data.resampling[places].units())) is None:
        units = np.arange(len(places))
    order, mean = np.argsort(units, kind="stable"), np.average(increases, 1, sampling.weights)
    starts = np.unique(units[order], return_index=True)[1]
    sums = np.add.reduceat(sampling.weighted(increases - mean[:, None])[:, order], starts, axis=1)
    degrees, total = sampling.degrees_of_freedom(len(starts)) or np.nan, sampling.tally(units).sum()
    error = np.sqrt([sampling.variance(by_unit) if degrees > 0 else np.nan for by_unit in sums]) / total
    # Two rows in different folds each help to score the other, which doubles the variance for a useless column.
    error *= np.sqrt(2) if len(held_out) > 1 else 1
    margin, p_value = stdtrit(degrees, 0.975) * error, stdtr(degrees, -mean / np.maximum(error, 1e-12))
    return pd.DataFrame({"importance": mean, "lower": mean - margin, "upper": mean + margin, "p_value": p_value})

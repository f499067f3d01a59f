"""What each of the user's columns is worth to a model: the rise in held-out log loss when its values are shuffled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtr, stdtrit

from engine.analysis.compare import Memo, Progress, no_memo, no_progress
from engine.analysis.diagnostics.independence import association
from engine.analysis.learned.refits import Refit, held_out_fits
from engine.analysis.result import Result
from engine.features.matrix import DesignMatrix, LabelledRows, Layout
from engine.models.classifier import FittedClassifier, LinearClassifier
from engine.models.naive_bayes.classifier import NaiveBayesClassifier
from engine.models.registry import MODELS
from engine.models.training import Training
from engine.threads import checkpoint, one_blas_thread

# Two columns can stand in for each other from this correlation, correlation ratio or Cramér's V.
RELATED = 0.7
MOST_ROWS = 10_000
_MOST_SHUFFLES = 10
_MOST_CELLS = 4_000_000
_MOST_RESCORED = 100
_MOST_SEARCHED = 60
_TIME_BLOCKS = 10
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


def importance(result: Result, model: str, memo: Memo = no_memo, progress: Progress = no_progress) -> Importance:
    @one_blas_thread()
    def measure() -> Importance:
        refits, measured_on = held_out_fits(result, model, memo, progress)
        whole, random = result.prepared.folds.whole, np.random.default_rng(result.settings.seed)
        names = [column.name for column in whole.layout.columns]
        refits = _thinned(refits, min(MOST_ROWS, max(_MOST_CELLS // whole.layout.height, 200)), random)
        losses, rises = _rises(whole.data, refits, [[j] for j in range(len(names))], random, progress)
        columns = _summary(whole.data, refits, rises).set_axis(names)
        order = np.argsort(-columns["importance"].to_numpy(), kind="stable")
        sets = related_columns(whole, sorted(order[:_MOST_SEARCHED].tolist()))
        related = _summary(whole.data, refits, _rises(whole.data, refits, sets, random, no_progress)[1])
        related.index = pd.Index([tuple(names[j] for j in members) for members in sets], tupleize_cols=False)
        return Importance(columns.iloc[order], related, float(losses.mean()), len(losses), measured_on)

    return memo(("importance", model, MODELS[model].fit_key(result.settings)), measure)


def related_columns(whole: Training, columns: Sequence[int]) -> list[list[int]]:
    """Sets of these columns in which each is strongly related to another, over all the training rows."""
    rows = whole.data.rows[: whole.size : 1 + whole.size // 5000]
    values = rows.filled(whole.fill)[np.isin(rows.layout.owner, columns)]
    spans = Layout(tuple(rows.layout.columns[j] for j in columns)).spans
    sums, sizes = association(np.atleast_2d(np.cov(values)), spans)
    strong = sums >= RELATED**2 * np.maximum(np.minimum.outer(sizes, sizes), 1)
    labels = connected_components(strong & (sums * len(rows) > 15 * np.outer(sizes, sizes)), directed=False)[1]
    return [np.array(columns)[labels == label].tolist() for label in np.flatnonzero(np.bincount(labels) > 1)]


def _thinned(refits: list[Refit], most: int, random: np.random.Generator) -> list[Refit]:
    share = most / sum(len(rows) for _, rows in refits)
    if share >= 1:
        return refits
    return [Refit(fit, random.choice(rows, int(np.ceil(share * len(rows))), replace=False)) for fit, rows in refits]


def _rises(
    data: LabelledRows, refits: list[Refit], sets: list[list[int]], random: np.random.Generator, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Each held-out row's loss, and its mean rise when each set of columns comes from another row: (sets, rows)."""
    everyone = np.concatenate([rows for _, rows in refits])
    shuffles = int(np.clip(min(MOST_ROWS, _MOST_CELLS / max(len(sets), 1)) // len(everyone), 1, _MOST_SHUFFLES))
    losses, rises = [], []
    for done, (classifier, held_out) in enumerate(refits):
        checkpoint()
        progress(done / len(refits), "Shuffling each column")
        places = np.tile(held_out, shuffles)
        rows, truth = data.rows[places], data.truth[places]
        # Donors come from all measured rows, since a small fold or one group would offer too few different values.
        donors = data.rows[random.choice(everyone, len(places))]
        scores = classifier.scores(rows)
        loss = _loss(scores[:, None], truth)[0]
        changed = [_loss(run, truth) for run in _shuffled_scores(classifier, rows, donors, scores, sets)]
        rise = np.vstack([np.empty((0, len(places))), *changed]) - loss
        losses.append(loss[: len(held_out)])
        rises.append(rise.reshape(len(sets), shuffles, len(held_out)).mean(axis=1))
    return np.concatenate(losses), np.hstack(rises)


def _shuffled_scores(
    classifier: FittedClassifier, rows: DesignMatrix, donors: DesignMatrix, scores: np.ndarray, sets: list[list[int]]
) -> Iterator[np.ndarray]:
    """(K, some sets, rows). Swapping a column's part of the score is exact for a sum, and serves any wide table."""
    layout = rows.layout
    if sets and (isinstance(classifier, LinearClassifier | NaiveBayesClassifier) or len(sets) > _MOST_RESCORED):
        classes = list(range(len(scores)))
        change = classifier.contributions(donors, classes)[1] - classifier.contributions(rows, classes)[1]
        starts = np.cumsum([0, *map(len, sets[:-1])])
        yield scores[:, None] + np.add.reduceat(change[:, np.concatenate(sets)], starts, axis=1)
        return
    for members in sets:
        lines = [
            *np.flatnonzero(np.isin(layout.owner, members)),
            *(layout.flags[j] for j in members if j in layout.flags),
        ]
        matrix = rows.matrix.copy()
        matrix[lines] = donors.matrix[lines]
        yield classifier.scores(DesignMatrix(layout, matrix))[:, None]


def _loss(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """From scores of shape (K, sets, rows)."""
    own = np.take_along_axis(scores, truth[None, None], axis=0)[0]
    return np.minimum(np.logaddexp.reduce(scores, axis=0) - own, _MOST_LOSS)


def _summary(data: LabelledRows, refits: list[Refit], rises: np.ndarray) -> pd.DataFrame:
    """Rows count as independent unless they share a group or a stretch of time."""
    places = np.concatenate([rows for _, rows in refits])
    units = np.arange(len(places))
    if data.groups is not None:
        units = data.groups[places]
    elif data.times is not None:
        units = np.argsort(np.argsort(data.times[places], kind="stable")) * _TIME_BLOCKS // len(places)
    order, mean = np.argsort(units, kind="stable"), rises.mean(axis=1)
    starts = np.unique(units[order], return_index=True)[1]
    sums = np.add.reduceat(rises[:, order] - mean[:, None], starts, axis=1)
    degrees = len(starts) - 1 or np.nan
    error = np.sqrt((sums**2).sum(axis=1) * len(starts) / degrees) / len(places)
    # Two rows in different folds each help to score the other, which doubles the variance for a useless column.
    error *= np.sqrt(2) if len(refits) > 1 else 1
    margin, p_value = stdtrit(degrees, 0.975) * error, stdtr(degrees, -mean / np.maximum(error, 1e-12))
    return pd.DataFrame({"importance": mean, "lower": mean - margin, "upper": mean + margin, "p_value": p_value})

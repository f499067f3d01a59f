"""Whether QDA should take each class to be a mixture of subgroups, and of how many. The inner loss decides."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.special import ndtr, ndtri

from engine.features.columns import KeptColumns
from engine.features.curves import Curves
from engine.features.matrix import DesignMatrix, LabelledRows, blocks, column_names
from engine.features.sampling import Sampling
from engine.features.steps import Step, transformed
from engine.models.qda.classifier import MixtureClassifier
from engine.models.qda.mixture import ClassPoints, Mixtures, doublings, in_blocks
from engine.models.training import Training
from engine.models.tuning.calibration import calibrate
from engine.models.tuning.inner import AMPLE_ROWS, MAX_TRANSFORMED_COLUMNS, InnerFolds, TunedFit, effective_weights
from engine.models.tuning.ridge import SINGLE

# Mixtures are tried from this many rows, on the most telling columns that fit in this many dimensions.
LEAST_ROWS, MOST_DIMENSIONS = 400, 40
# Pairs are tested among this many columns, and any that says nothing is kept with about this chance.
_MOST_PAIRED, _CHANCE_OF_NOISE = 64, 0.1
_QUARTILES = ndtri([0.25, 0.5, 0.75]) + 1e-6  # a median's score is 0, give or take rounding
# A class's subgroups double at most so many times, and while the model holds fewer numbers than this.
MOST_DOUBLINGS, _MOST_NUMBERS = 5, 80_000
# Large classes are thinned for the search if their rows' products would be more than this.
_MOST_PRODUCTS = 2**23
# They must lower the inner loss by this share and this many standard errors, and each doubling by the last share.
_LEAST_SHARE, _STANDARD_ERRORS, _DOUBLING_SHARE = 0.01, 1.5, 0.004
# In few dimensions the search is cheap, and goes on though two subgroups a class are this far behind.
_FEW_DIMENSIONS, _MOST_BEHIND = 12, 0.03
# No further fold checks a gain of this many standard errors.
_DECISIVE = 4.0


def _indicators(rows: DesignMatrix, j: int) -> np.ndarray:
    """Of a category's levels, or of the quarters of a normal score."""
    if rows.layout.categorical[j]:
        return rows.values(j) > 0
    return _QUARTILES.searchsorted(rows.values(j)[0]) == np.arange(4)[:, None]


def _evidence(data: LabelledRows, columns: np.ndarray, in_pairs: bool) -> np.ndarray:
    """How surely each column tells the classes apart, alone or given one other: a chi-square as a z-score."""
    parts = [_indicators(data.rows, j) for j in columns]
    starts, cells = np.cumsum([0, *map(len, parts[:-1])]), np.vstack(parts)
    given = np.vstack([np.ones(len(data.truth), bool), cells[: len(cells) * in_pairs]])
    members = (data.truth == k for k in np.unique(data.truth))
    weights = Sampling(effective_weights(data))
    counts = np.array(
        [weights[it].weighted(given[:, it]).astype(SINGLE) @ cells[:, it].T.astype(SINGLE) for it in members], float
    )
    classes, rows = np.add.reduceat(counts, starts, axis=2), counts.sum(axis=0)
    shares = classes / classes.sum(axis=0).clip(min=1e-9)
    expected = shares.repeat([*map(len, parts)], axis=2) * rows
    # The floor under what is expected keeps a lone row in a rare cell from being evidence.
    statistics = np.add.reduceat((np.square(counts - expected) / expected.clip(min=0.5)).sum(axis=0), starts, axis=1)
    degrees = (np.add.reduceat(rows > 0, starts, axis=1) - 1).clip(min=0) * (np.count_nonzero(classes, axis=0) - 1)
    partners = np.append(0, 1 + starts[: len(starts) * in_pairs])
    statistics, degrees = np.add.reduceat(statistics, partners), np.add.reduceat(degrees, partners).clip(min=1)
    spread = np.sqrt(2 / (9 * degrees))  # of the cube root (Wilson and Hilferty, 1931)
    return ((np.cbrt(statistics / degrees) - 1 + spread**2) / spread).max(axis=0)


def _telling_columns(scored: LabelledRows) -> list[int]:
    """Subgroups would be wasted on a column that says nothing of the class."""
    layout = scored.rows.layout
    columns = np.flatnonzero(~layout.aliased & (layout.widths <= MOST_DIMENSIONS))
    if len(columns) > _MOST_PAIRED:
        columns = columns[np.argsort(-_evidence(scored, columns, False), kind="stable")[:_MOST_PAIRED]]
    if not len(columns):
        return []
    evidence, kept, room = _evidence(scored, columns, True), [], MOST_DIMENSIONS
    for at in np.argsort(-evidence, kind="stable").tolist():
        dimensions = max(layout.widths[columns[at]] - 1, 1)
        if dimensions <= room and ndtr(-evidence[at]) * len(columns) ** 2 < _CHANCE_OF_NOISE:
            kept.append(int(columns[at]))
            room -= dimensions
    return sorted(kept)


@dataclass(frozen=True, eq=False)
class _Space:
    """Normal scores, and orthonormal contrasts of the levels."""

    steps: tuple[Step, ...]
    fill: np.ndarray
    coordinates: np.ndarray  # (dimensions, width)

    @classmethod
    def of(cls, scored: LabelledRows, scores: Curves | None) -> "_Space | None":
        """From rows that have had their normal scores taken. None if no column tells of the class."""
        layout = scored.rows.layout
        if not (names := column_names(layout, _telling_columns(scored))):
            return None
        curves = tuple(curve for curve in (scores.curves if scores else ()) if curve.name in names)
        made_from = {curve.name: curve.column for curve in curves}
        steps: list[Step] = [KeptColumns(tuple(made_from.get(name, name) for name in names))]
        steps = [*steps[: len(names) < len(layout.columns)], *[Curves(curves)] * bool(curves)]
        training = Training.of(replace(scored, rows=KeptColumns(tuple(names)).transform(scored.rows)))
        # Unit variance would put the few rows with a rare value very far from all the others.
        spreads = np.where(training.layout.categorical[training.layout.owner], 1, np.sqrt(training.variance))
        coordinates = training.coordinates.T * spreads
        return cls(tuple(steps), training.fill, coordinates) if len(coordinates) else None

    def points(self, rows: DesignMatrix) -> np.ndarray:
        """From the user's columns, after a first line of ones."""
        points = np.ones((1 + len(self.coordinates), len(rows)), SINGLE)
        for block in blocks(len(rows), rows.layout.height // 8):
            values = transformed(rows[block], self.steps).filled(self.fill)
            points[1:, block] = self.coordinates @ (values - self.fill[:, None])
        return points

    def classifier(self, found: Mixtures, folds: InnerFolds) -> MixtureClassifier:
        (heights, maps), owners = found.gaussians, tuple(folds.present[found.owners].tolist())
        whitening = maps[:, :, 1:] @ self.coordinates
        centre = whitening @ self.fill - maps[:, :, 0]
        return MixtureClassifier(self.fill, folds.zero_intercept, owners, heights, whitening, centre)


class _Path:
    """The mixtures of some of the sampled rows, at each number of doublings."""

    def __init__(self, folds: InnerFolds, points: np.ndarray, train: np.ndarray) -> None:
        self.present = np.unique(folds.truth[train])
        self.every, self.classes = int(train.sum()) * len(points) ** 2 // (2 * _MOST_PRODUCTS) + 1, []
        for k, present in enumerate(self.present):
            places = np.flatnonzero(train & (folds.truth == present))
            every = min(self.every, len(places) // AMPLE_ROWS + 1)
            rows = ClassPoints.of(k, points, folds.sample, places[::every])
            self.classes.append(replace(rows, weights=rows.weights * every))
        self.stages, self.reached = zip(*map(doublings, self.classes), strict=True), list[Mixtures]()

    def at(self, stage: int) -> Mixtures:
        while len(self.reached) < stage:
            self.reached.append(Mixtures.of(next(self.stages)))
        return self.reached[stage - 1]


def _tested_scores(folds: InnerFolds, points: np.ndarray, fold: int, path: _Path, stage: int) -> np.ndarray:
    found = path.at(stage).calibrated(path.classes).discriminative(lambda: path.classes)
    tested = np.flatnonzero(folds.tests[fold])
    scores = np.full((len(folds.present), len(tested)), -np.inf)
    scores[path.present] = found.scored(ClassPoints.of(0, points, folds.sample, tested))[0]
    return scores


def _best_stage(trial: InnerFolds, points: np.ndarray, width: int, to_beat: float) -> tuple[int, list[np.ndarray]]:
    """The number of doublings, or 0 if none beats the single Gaussians; and each of these folds' scores with it."""
    paths, tried = [_Path(trial, points, train) for train in trial.trains], dict[int, list[np.ndarray]]()
    most = int(np.clip(np.log2(_MOST_NUMBERS / (len(points) * width * len(trial.present))), 1, MOST_DOUBLINGS))

    @cache
    def loss(stage: int) -> float:
        tried[stage] = [_tested_scores(trial, points, fold, path, stage) for fold, path in enumerate(paths)]
        return calibrate(np.hstack(tried[stage]), trial).loss * (1 + _DOUBLING_SHARE * (stage - 1))

    # One doubling may gain nothing where two do, so the search goes up by two and then looks at the stage between.
    best, slack = 1, _MOST_BEHIND if len(points) <= _FEW_DIMENSIONS else -_LEAST_SHARE
    while loss(best) < (1 + slack * (best == 1)) * to_beat and loss(further := min(best + 2, most)) < loss(best):
        best = further
    if loss(best) < to_beat and best > 1:
        best = min(best - 1, best, key=loss)
    return best * (loss(best) < to_beat), tried[best]


def tune(folds: InnerFolds, single_losses: np.ndarray) -> TunedFit | None:
    """The mixture, if it clearly beats one Gaussian a class, which gave the tested rows these losses."""
    if len(folds.truth) < LEAST_ROWS or len(folds.sample.rows.layout.columns) > MAX_TRANSFORMED_COLUMNS:
        return None
    folds, scores = folds.once(), folds.normal_scores()
    scored = replace(folds.sample, rows=scores.transform(folds.sample.rows)) if scores else folds.sample
    if (space := _Space.of(scored, scores)) is None:
        return None
    # The number of subgroups is chosen on the first folds, and the others check it.
    del scored
    points, trial = space.points(folds.sample.rows), folds.first(1 if len(folds.truth) >= AMPLE_ROWS else 2)
    to_beat = np.average(single_losses[: len(trial.tested_truth)], weights=trial.tested_weights)
    stage, tested = _best_stage(trial, points, len(space.fill), to_beat)
    if not stage:
        return None
    while True:
        calibration = calibrate(np.hstack(tested), trial := folds.first(fold := len(tested)))
        gains = single_losses[: len(trial.tested_truth)] - calibration.losses(np.hstack(tested), trial)
        gain, error = trial.mean_and_error(gains)
        if fold == len(folds.tests) or gain < 0 or (gain > _DECISIVE * error and len(gains) > AMPLE_ROWS / 2):
            break
        tested.append(_tested_scores(folds, points, fold, _Path(folds, points, folds.trains[fold]), stage))
    if gain < max(_LEAST_SHARE * calibration.loss, _STANDARD_ERRORS * error):
        return None

    path = _Path(folds, points, np.ones(len(folds.truth), bool))
    found = path.at(stage).calibrated(path.classes)
    if folds.sample is folds.data and path.every == 1:
        found = found.discriminative(lambda: path.classes)
    else:
        del path
        truth = np.searchsorted(folds.present, folds.data.truth)
        found = found.discriminative(partial(in_blocks, space.points(folds.data.rows), truth, folds.data))
    last = calibration._replace(temperature=calibration.temperature * found.temperature).step(folds)
    counts = {
        folds.data.classes[k]: int(count) for k, count in zip(folds.present, np.bincount(found.owners), strict=True)
    }
    chosen = {"normal_scores": any(isinstance(step, Curves) for step in space.steps), "subgroups": counts}
    return TunedFit((*space.steps, last), space.classifier(found, folds), chosen)

"""One temperature and an offset for each class, fitted to inner held-out scores."""

from typing import NamedTuple

import numpy as np

from engine.features.steps import Recalibration
from engine.models.tuning.inner import InnerFolds

# Scores that say nothing keep their order, but hardly move the probabilities.
_LEAST_WEIGHT = 1e-3


class InnerCalibration(NamedTuple):
    loss: float  # the mean log loss after it
    temperature: float
    offsets: np.ndarray

    def step(self, folds: InnerFolds) -> Recalibration:
        offsets = np.zeros(len(folds.data.classes))
        offsets[folds.present] = self.offsets
        return Recalibration(self.temperature, offsets)


def calibrate(scores: np.ndarray, folds: InnerFolds) -> InnerCalibration:
    """From scores of shape (classes present, tested rows)."""
    # A class that an inner fold never learned scores minus infinity there, which says nothing about the temperature.
    if not (finite := np.isfinite(scores)).all():
        scores = np.where(finite, scores, np.where(finite, scores, np.inf).min(axis=0))
    scores = scores - scores.max(axis=0)
    spread = max(float(np.median(-scores.min(axis=0))), 1.0)
    loss, weights, offsets = weigh(np.maximum(scores / spread, -1e4)[None], folds.tested_truth, 1.0, 1e-9)
    return InnerCalibration(loss, float(weights[0] / spread), offsets)


def weigh(terms: np.ndarray, truth: np.ndarray, usual: float, pull: float) -> tuple[float, np.ndarray, np.ndarray]:
    """The loss, positive weights and offsets of the best sum of `terms`, which have shape (terms, classes, rows).

    Each weight is drawn toward `usual` with the precision `pull`. Half a row's worth of each class's target is spread
    over all classes, after Platt, so that the answer is finite even if the terms separate the classes.
    """
    size, classes, rows = terms.shape
    counts, flat = np.bincount(truth, minlength=classes), terms.reshape(size, -1)
    doubt = (0.5 / (counts + 1))[truth]
    targets = (truth == np.arange(classes)[:, None]) * (1 - doubt) + doubt / classes
    wanted, pulls = np.append(flat @ targets.ravel(), targets.sum(axis=1)), np.repeat([pull, 1e-4], [size, classes])
    values = start = np.append(np.full(size, usual), np.log(wanted[size:] / rows))

    def at(values: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (values[:size] @ flat).reshape(classes, rows) + values[size:, None]
        top = scores.max(axis=0)
        raised = np.exp(np.maximum(scores - top, -50))
        totals = raised.sum(axis=0)
        loss = (np.log(totals) + top).sum() - wanted @ values + pulls @ np.square(values - start) / 2
        return float(loss), raised / totals

    loss, shares = at(values)
    for _ in range(40):
        weighted = terms * shares
        means, sums = weighted.sum(axis=1), shares.sum(axis=1)
        hessian = np.diag(pulls)
        hessian[:size, :size] += weighted.reshape(size, -1) @ flat.T - means @ means.T
        hessian[:size, size:] = weighted.sum(axis=2) - means @ shares.T
        hessian[size:, :size] = hessian[:size, size:].T
        hessian[size:, size:] += np.diag(sums) - shares @ shares.T
        gradient = np.append(means.sum(axis=1), sums) - wanted + pulls * (values - start)
        free = np.append((values[:size] > _LEAST_WEIGHT) | (gradient[:size] < 0), np.ones(classes, bool))
        step = np.zeros(len(values))
        step[free] = np.linalg.solve(hessian[free][:, free], -gradient[free])
        if -gradient @ step < 1e-5 * loss:
            break
        step /= max(np.abs(step[size:]).max() / 5, 1)
        for _ in range(30):
            moved = values + step
            moved[:size] = np.maximum(moved[:size], _LEAST_WEIGHT)
            if (tried := at(moved))[0] < loss:
                break
            step /= 2
        else:
            break
        values, (loss, shares) = moved, tried
    return loss / rows, values[:size], values[size:] - values[size:].mean()

"""One temperature and an offset for each class, fitted to inner held-out scores."""

from typing import NamedTuple

import numpy as np

from engine.features.sampling import Sampling
from engine.features.steps import Recalibration
from engine.models.classifier import log_softmax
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

    def losses(self, scores: np.ndarray, folds: InnerFolds) -> np.ndarray:
        """Of each tested row."""
        logs = log_softmax(self.temperature * _finite(scores) + self.offsets[:, None])
        return -logs[folds.tested_truth, np.arange(scores.shape[1])]


def _finite(scores: np.ndarray) -> np.ndarray:
    """A class that an inner fold never learned scores minus infinity there, which says nothing of the temperature."""
    if (finite := np.isfinite(scores)).all():
        return scores
    return np.where(finite, scores, np.where(finite, scores, np.inf).min(axis=0))


def calibrate(scores: np.ndarray, folds: InnerFolds) -> InnerCalibration:
    """From scores of shape (classes present, tested rows)."""
    scores = _finite(scores)
    scores = scores - scores.max(axis=0)
    spread = max(float(np.median(-scores.min(axis=0))), 1.0)
    scaled = np.maximum(scores / spread, -1e4)[None]
    loss, weights, offsets = fit_weights(scaled, folds.tested_truth, 1.0, 1e-9, folds.tested_weights)
    return InnerCalibration(loss, float(weights[0] / spread), offsets)


def fit_weights(
    scores: np.ndarray,
    y: np.ndarray,
    prior_mean: float,
    prior_precision: float,
    sample_weight: np.ndarray | None = None,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The loss, positive weights and offsets of the best sum of `scores`, which have shape (terms, classes, rows).

    Each weight has a normal prior. Half a row of each class's target is spread over all classes, after Platt, so that
    the answer is finite even if the scores separate the classes.
    """
    (size, classes, rows), by_weight = scores.shape, Sampling(sample_weight).weighted
    total = rows if sample_weight is None else sample_weight.sum()
    counts, flat = np.bincount(y, minlength=classes), scores.reshape(size, -1)
    smoothing = (0.5 / (counts + 1))[y]
    targets = by_weight((y == np.arange(classes)[:, None]) * (1 - smoothing) + smoothing / classes)
    target_sums = np.append(flat @ targets.ravel(), targets.sum(axis=1))
    precisions = np.repeat([prior_precision, 1e-4], [size, classes])
    parameters = start = np.append(np.full(size, prior_mean), np.log(target_sums[size:] / total))

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        summed = (parameters[:size] @ flat).reshape(classes, rows) + parameters[size:, None]
        top = summed.max(axis=0)
        exponentials = np.exp(np.maximum(summed - top, -50))
        totals = exponentials.sum(axis=0)
        loss = by_weight(np.log(totals) + top).sum() - target_sums @ parameters
        loss += precisions @ np.square(parameters - start) / 2
        return float(loss), exponentials / totals

    loss, probabilities = objective(parameters)
    for _ in range(40):
        expected = by_weight(probabilities)
        weighted = scores * expected
        means, sums = weighted.sum(axis=1), expected.sum(axis=1)
        gradient = np.append(means.sum(axis=1), sums) - target_sums + precisions * (parameters - start)
        free = np.append((parameters[:size] > _LEAST_WEIGHT) | (gradient[:size] < 0), np.ones(classes, bool))
        step = np.zeros(len(parameters))
        if size > 1.5 * classes * rows:
            step[free] = _solved_by_rows(
                scores[free[:size]], probabilities, expected, precisions[free], -gradient[free]
            )
        else:
            hessian = np.diag(precisions)
            hessian[:size, :size] += (
                weighted.reshape(size, -1) @ flat.T
                - means @ (means if sample_weight is None else means / sample_weight).T
            )
            hessian[:size, size:] = weighted.sum(axis=2) - means @ probabilities.T
            hessian[size:, :size] = hessian[:size, size:].T
            hessian[size:, size:] += np.diag(sums) - expected @ probabilities.T
            step[free] = np.linalg.solve(hessian[free][:, free], -gradient[free])
        if -gradient @ step < 1e-5 * loss:
            break
        step /= max(np.abs(step[size:]).max() / 5, 1)
        for _ in range(30):
            moved = parameters + step
            moved[:size] = np.maximum(moved[:size], _LEAST_WEIGHT)
            if (tried := objective(moved))[0] < loss:
                break
            step /= 2
        else:
            break
        parameters, (loss, probabilities) = moved, tried
    return float(loss / total), parameters[:size], parameters[size:] - parameters[size:].mean()


def _solved_by_rows(
    scores: np.ndarray, probabilities: np.ndarray, expected: np.ndarray, precisions: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Newton's step for more terms than rows. The Hessian is diag(precisions) + RR', so Woodbury's formula applies."""
    classes, rows = probabilities.shape
    terms = np.concatenate([scores, np.eye(classes)[:, :, None].repeat(rows, axis=2)])
    roots = ((terms - (terms * probabilities).sum(axis=1, keepdims=True)) * np.sqrt(expected)).reshape(len(terms), -1)
    roots /= (spreads := np.sqrt(precisions))[:, None]
    inner, target = roots.T @ roots + np.eye(classes * rows), target / spreads
    return (target - roots @ np.linalg.solve(inner, target @ roots)) / spreads

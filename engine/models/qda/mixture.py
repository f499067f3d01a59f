"""Fit a mixture of Gaussians to each class (Hastie and Tibshirani, 1996), with no random start.

Each subgroup is cut in two across its longest axis and settled by EM, so the subgroups double at every stage. A few
steps on the conditional likelihood then move them to where they tell the classes apart, under a prior that holds each
near its own rows. A point is x = (1, coordinates), so a log density is linear in the products of its entries, and every
pass over the rows is a matrix product.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from engine.features.matrix import LabelledRows, blocks
from engine.models.classifier import log_softmax
from engine.models.tuning.calibration import fit_weights
from engine.models.tuning.ridge import SINGLE
from engine.threads import checkpoint

# A subgroup needs this many people, so that its centre tells of none of them. It is cut only with thrice the rows.
FEWEST_IN_SUBGROUP = 10
# Imaginary rows with the covariance that a class's subgroups share.
_POOLED_ROWS = 20
_EM_STEPS, _DISCRIMINATIVE_STEPS = 2, 10
# The precision of the prior on a move of a centre, in standard deviations. That of a shape is this for each dimension.
_PRIOR_PRECISION = 3.0


@cache
def _triangle(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two factors of each product, and the place among the products of each entry of a symmetric matrix."""
    (first, second), places = np.triu_indices(size), np.empty((size, size), int)
    places[first, second] = places[second, first] = np.arange(len(first))
    return first, second, places


@dataclass(frozen=True, eq=False)
class ClassPoints:
    """Some rows of one class."""

    k: int
    points: np.ndarray  # (1 + dimensions, rows)
    weights: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def of(cls, k: int, points: np.ndarray, data: LabelledRows, places: np.ndarray) -> Self:
        weights = data.sampling[places].weighted(np.ones(len(places))).astype(SINGLE)
        groups = None if data.groups is None else np.unique(data.groups[places], return_inverse=True)[1]
        return cls(k, points.take(places, axis=1), weights, groups)

    @cached_property
    def products(self) -> np.ndarray:
        size = len(self.points)
        products = np.empty((size * (size + 1) // 2, self.points.shape[1]), SINGLE)
        for i, start in enumerate(_triangle(size)[2].diagonal().tolist()):
            np.multiply(self.points[i:], self.points[i], out=products[start : start + size - i])
        return products

    def moments(self, shares: np.ndarray) -> np.ndarray:
        """For each line of `shares`, the sum of xx'."""
        return ((shares * self.weights) @ self.products.T)[:, _triangle(len(self.points))[2]]

    def people(self, shares: np.ndarray) -> np.ndarray:
        """How many make each subgroup: its rows, or fewer if some weigh much or belong to one group (Kish's size)."""
        masses = shares * self.weights
        if self.groups is not None:
            masses = np.array([np.bincount(self.groups, mass) for mass in masses])
        return np.minimum(shares.sum(axis=1), masses.sum(axis=1) ** 2 / (np.square(masses).sum(axis=1) + 1e-30))


class Gaussians(NamedTuple):
    """log density_m = heights_m - |maps_m x|^2 / 2, with each one's share of the rows multiplied in."""

    heights: np.ndarray
    maps: np.ndarray  # (subgroups, dimensions, 1 + dimensions)

    def on_products(self) -> np.ndarray:
        first, second, _ = _triangle(self.maps.shape[2])
        weights = (self.maps.mT @ self.maps)[:, first, second] * np.where(first == second, -0.5, -1)
        weights[:, 0] += self.heights
        return weights.astype(SINGLE)


def _normalise(logs: np.ndarray) -> np.ndarray:
    """Turn log densities into each subgroup's share of a row, in place, and give the log of their sum."""
    logs -= (top := logs.max(axis=0))
    np.exp(np.maximum(logs, -30, out=logs), out=logs)
    logs /= (totals := logs.sum(axis=0))
    return top + np.log(totals)


def _estimate(rows: ClassPoints, shares: np.ndarray) -> tuple[Gaussians, np.ndarray]:
    """EM's M step for the subgroups that have people enough, the largest first. Also their covariances."""
    people = rows.people(shares)
    kept = np.argsort(-people, kind="stable")[: np.count_nonzero(people >= FEWEST_IN_SUBGROUP)]
    moments = rows.moments(shares[kept] if len(kept) > 1 else np.ones_like(shares[:1])).astype(float)
    counts, identity = moments[:, :1, :1], np.eye(dimensions := moments.shape[1] - 1)
    means = moments[:, 1:, :1] / counts
    scatters = moments[:, 1:, 1:] - counts * means * means.mT
    pooled = (scatters.sum(axis=0) + identity) / (counts.sum() + 1)
    # The floor keeps a subgroup from collapsing on a repeated value, which more columns make likelier.
    covariances = (scatters + _POOLED_ROWS * pooled) / (counts + _POOLED_ROWS)
    covariances += np.clip(dimensions / 100, 0.04, 0.2) * identity
    whitening = np.linalg.inv(np.linalg.cholesky(covariances))
    heights = np.log(counts.ravel()) + np.log(np.einsum("mii->mi", whitening)).sum(axis=1)
    return Gaussians(heights, np.concatenate([-whitening @ means, whitening], axis=2)), covariances


def doublings(rows: ClassPoints) -> Iterator[Gaussians]:
    """Mixtures of at most 2, 4, 8 and so on."""
    shares = np.ones((1, len(rows.weights)), SINGLE)
    found, covariances = _estimate(rows, shares)
    while True:
        checkpoint()
        # A subgroup's longest axis v, of variance s^2, is found in its whitened coordinates as s W v.
        variances, axes = np.linalg.eigh(covariances)
        along = (np.sqrt(variances[:, -1:, None]) * (found.maps[:, :, 1:] @ axes[:, :, -1:]).mT @ found.maps)[:, 0]
        cut = shares.sum(axis=1) >= 3 * FEWEST_IN_SUBGROUP
        upper = shares[cut] * expit(3 * along[cut].astype(SINGLE) @ rows.points)
        shares = np.vstack([shares[~cut], upper, shares[cut] - upper])
        for _ in range(_EM_STEPS + 1):
            found, covariances = _estimate(rows, shares)
            _normalise(shares := found.on_products() @ rows.products)
        yield found


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Every class's subgroups. A class's score is the temperature times the log of their sum."""

    owners: np.ndarray  # ascending, among the classes that have any
    gaussians: Gaussians
    temperature: float = 1.0

    @classmethod
    def of(cls, by_class: Sequence[Gaussians]) -> Self:
        owners = np.arange(len(by_class)).repeat([len(found.heights) for found in by_class])
        return cls(owners, Gaussians(*map(np.concatenate, zip(*by_class, strict=True))))

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.gaussians.on_products()

    def scored(self, rows: ClassPoints) -> tuple[np.ndarray, np.ndarray]:
        """The classes' scores, and each subgroup's share of its class's density."""
        shares, starts = self._weights @ rows.products, np.flatnonzero(np.diff(self.owners)) + 1
        return self.temperature * np.array([_normalise(logs) for logs in np.split(shares, starts)]), shares

    def calibrated(self, classes: Sequence[ClassPoints]) -> "Mixtures":
        """Cooled, if need be, until it is no surer than its own rows allow."""
        scores = np.hstack([self.scored(rows)[0] for rows in classes]).astype(float)
        truth = np.repeat([rows.k for rows in classes], [len(rows.weights) for rows in classes])
        weights = np.concatenate([rows.weights for rows in classes]).astype(float)
        _, slope, offsets = fit_weights((scores - scores.max(axis=0)).clip(-200)[None], truth, 0.5, 1e-6, weights)
        temperature = float(np.clip(slope[0], 0.1, 1))
        heights = self.gaussians.heights + offsets[self.owners] / temperature
        return Mixtures(self.owners, self.gaussians._replace(heights=heights), temperature)

    def _curvatures(self, rows: ClassPoints) -> np.ndarray:
        scores, shares = self.scored(rows)
        chances = np.exp(log_softmax(scores).clip(-30))
        return (shares * (chances * (1 - chances))[self.owners]) @ rows.weights

    def discriminative(self, parts: Callable[[], Iterable[ClassPoints]]) -> "Mixtures":
        """After a few steps of L-BFGS. Each subgroup moves in its own whitened coordinates, so units do not matter."""
        from scipy.optimize import minimize

        (count, dimensions, size), start = self.gaussians.maps.shape, self.gaussians
        frames = np.concatenate([np.broadcast_to(np.eye(1, size), (count, 1, size)), start.maps], axis=1)
        precisions = _PRIOR_PRECISION * np.where(np.arange(size) > 0, dimensions, 1) * self.temperature**2
        curvatures = sum(map(self._curvatures, parts())) * self.temperature**2
        scales = np.add.outer(curvatures, precisions)[:, None] ** -0.5

        def moved(parameters: np.ndarray) -> tuple[np.ndarray, Mixtures]:
            moves = parameters.reshape(frames.shape) * scales
            gaussians = Gaussians(start.heights + moves[:, 0, 0], start.maps + moves[:, 1:] @ frames)
            return moves, Mixtures(self.owners, gaussians, self.temperature)

        def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            moves, model = moved(parameters)
            gradient, moments = precisions * moves, np.zeros(frames.shape)
            loss = np.vdot(gradient, moves) / 2
            for rows in parts():
                checkpoint()
                scores, shares = model.scored(rows)
                loss -= (logs := log_softmax(scores))[rows.k].astype(float) @ rows.weights
                errors = np.exp(logs.clip(-30))
                errors[rows.k] -= 1
                moments += rows.moments(shares * (self.temperature * errors)[self.owners])
            gradient[:, 0, 0] += moments[:, 0, 0]
            gradient[:, 1:] -= model.gaussians.maps @ moments @ frames.mT
            return loss, (gradient * scales).ravel()

        limits = {"maxiter": _DISCRIMINATIVE_STEPS, "maxcor": 5, "ftol": 0, "gtol": 0}
        return moved(minimize(objective, np.zeros(frames.size), jac=True, method="L-BFGS-B", options=limits).x)[1]


def in_blocks(points: np.ndarray, truth: np.ndarray, data: LabelledRows) -> Iterator[ClassPoints]:
    """Rows that are too many for their products to be kept."""
    for k in range(truth.max() + 1):
        places = np.flatnonzero(truth == k)
        for block in blocks(len(places), len(points) ** 2 // 8):
            yield ClassPoints.of(k, points, data, places[block])

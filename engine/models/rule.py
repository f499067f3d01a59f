"""A fitted model is a rule that gives log scores. One softmax turns any of them into probabilities."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from engine.errors import Note
from engine.models.rows import Rows, blocks


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Log probabilities from log scores of shape (K, rows), exact however near to 0 or 1 they are."""
    shifted = scores - scores.max(axis=0)
    if len(scores) == 2:
        shifted -= np.log1p(np.exp(shifted.sum(axis=0)))
        return shifted
    others = np.exp(shifted)
    top = shifted == 0
    others -= top
    shifted -= np.log1p(others.sum(axis=0) + (top.sum(axis=0) - 1))
    return shifted


def softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(axis=0))
    weights /= weights.sum(axis=0)
    return weights


def log_odds(log_posterior: np.ndarray, k: int) -> np.ndarray:
    """The log-odds of class k against all the others, which ranks rows whose probabilities have rounded to 0 or 1."""
    own = log_posterior[k]
    if len(log_posterior) == 2:
        return own - log_posterior[1 - k]
    with np.errstate(divide="ignore"):
        rest = np.log(-np.expm1(own))
    certain = np.flatnonzero(own > -1e-290)  # 1 - p has underflowed, but the other classes' logs have not
    rest[certain] = np.logaddexp.reduce(np.delete(log_posterior[:, certain], k, axis=0), axis=0)
    return own - rest


@dataclass(frozen=True, eq=False)
class Rule(ABC):
    fill: np.ndarray  # (width,) the average training row, which also stands in for blanks
    intercept: np.ndarray  # (K,); minus infinity for a class with no training rows
    notes: tuple[Note, ...] = field(default=(), kw_only=True)

    def scores(self, rows: Rows) -> np.ndarray:
        """Log scores, shape (K, rows). Only their differences between classes have meaning."""
        scores = np.empty((len(self.intercept), len(rows)))
        for block in blocks(len(rows), self._working_height(rows)):
            np.add(self._evidence(rows[block]), self.intercept[:, None], out=scores[:, block])
        return scores

    def _working_height(self, rows: Rows) -> int:
        return rows.layout.height

    @abstractmethod
    def _evidence(self, rows: Rows) -> np.ndarray:
        """The scores without the intercept."""


@dataclass(frozen=True, eq=False)
class LinearRule(Rule):
    """score_k = intercept_k + weights_k'x"""

    weights: np.ndarray  # (K, width)

    def _evidence(self, rows: Rows) -> np.ndarray:
        return self.weights @ rows.filled(self.fill)


@dataclass(frozen=True, eq=False)
class QuadraticRule(Rule):
    """score_k = intercept_k - |whitening_k x - centre_k|^2 / 2"""

    whitening: np.ndarray  # (K, rank, width)
    centre: np.ndarray  # (K, rank)

    def _evidence(self, rows: Rows) -> np.ndarray:
        values = rows.filled(self.fill)
        evidence = np.empty((len(self.centre), len(rows)))
        for k, (whitening, centre) in enumerate(zip(self.whitening, self.centre, strict=True)):
            gaps = whitening @ values
            gaps -= centre[:, None]
            np.einsum("ij,ij->j", gaps, gaps, out=evidence[k])
        return -0.5 * evidence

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
        rest = np.log(1 - np.exp(own))
    certain = np.flatnonzero(own > -1e-3)  # where 1 - p has lost digits that the other classes' logs still hold
    rest[certain] = np.logaddexp.reduce(np.delete(log_posterior[:, certain], k, axis=0), axis=0)
    return own - rest


@dataclass(frozen=True, eq=False)
class Rule(ABC):
    fill: np.ndarray  # (width,) the average training row, which also stands in for blanks
    intercept: np.ndarray  # (K,); minus infinity for a class with no training rows
    notes: tuple[Note, ...] = field(default=(), kw_only=True)

    @abstractmethod
    def scores(self, rows: Rows) -> np.ndarray:
        """Log scores, shape (K, rows). Only their differences between classes have meaning."""


@dataclass(frozen=True, eq=False)
class LinearRule(Rule):
    """score_k = intercept_k + weights_k'x"""

    weights: np.ndarray  # (K, width)

    def scores(self, rows: Rows) -> np.ndarray:
        return self.weights @ rows.matrix[: rows.layout.width] + self._of_blanks(rows) + self.intercept[:, None]

    def _of_blanks(self, rows: Rows) -> np.ndarray | float:
        layout = rows.layout
        if not layout.with_blanks:
            return 0.0
        spans = [layout.spans[column] for column in layout.with_blanks]
        return np.array([self.weights[:, span] @ self.fill[span] for span in spans]).T @ rows.matrix[layout.width : -1]


@dataclass(frozen=True, eq=False)
class QuadraticRule(Rule):
    """score_k = intercept_k - |whitening_k x - centre_k|^2 / 2"""

    whitening: np.ndarray  # (K, rank, width)
    centre: np.ndarray  # (K, rank)

    def scores(self, rows: Rows) -> np.ndarray:
        distances = np.empty((len(self.centre), len(rows)))
        for block in blocks(len(rows), rows.layout.height):
            values = rows[block].filled(self.fill)
            for k, (whitening, centre) in enumerate(zip(self.whitening, self.centre, strict=True)):
                gaps = whitening @ values
                gaps -= centre[:, None]
                np.einsum("ij,ij->j", gaps, gaps, out=distances[k, block])
        return self.intercept[:, None] - distances / 2

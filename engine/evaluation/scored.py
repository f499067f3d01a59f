"""Scores whose rows are at hand, so that every figure is exact: a model's, and the baseline's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.special import logit

from engine.errors import Note
from engine.evaluation.confusion import Confusion
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.recalibration import CalibrationFigures, ValueAndInterval
from engine.evaluation.rules import ConstantRule, DecisionRule, Rule
from engine.evaluation.scores import LOSSES, DeLongSums, ModelScores, OneVsRest
from engine.evaluation.splits import SeparateTable
from engine.evaluation.summaries import RowValues, ScoredRows, Summary, Sums
from engine.features.sampling import UNWEIGHTED, Sampling
from engine.tables.table import Table
from engine.threads import in_parallel

T = TypeVar("T")


class HeldOutScores(ModelScores):
    """log_posterior has shape (K, rows), in the order of `evaluated`."""

    development: "HeldOutScores | Note | None" = None  # see `development_scores`

    def __init__(self, log_posterior: np.ndarray, evaluated: EvaluatedRows, notes: tuple[Note, ...] = ()) -> None:
        self.log_posterior, self.rows = log_posterior, _scored_rows(log_posterior, evaluated)
        super().__init__(evaluated, notes, evaluated.ranked_classes)
        in_parallel(self.fold_sums, LOSSES.values(), log_posterior.size)

    def total(self, summary: Summary[T]) -> T:
        return summary(self.rows)

    @property
    def unit_count(self) -> int:
        return self.rows.unit_count

    def odds(self, k: int) -> np.ndarray:
        """Each row's log-odds of class k against the rest."""
        return self.rows.log_odds(k)

    def one_vs_rest(self, k: int) -> OneVsRest:
        rows = self.rows
        return OneVsRest(rows.log_odds(k), rows.truth == k, rows.weights, rows.bounds, rows.units)

    def _delong(self, pooled: bool) -> tuple[Sequence[np.ndarray], DeLongSums]:
        by_class = self._delong_by_class(pooled)
        first, terms = next(by_class)
        aucs = [first]
        for within, more in by_class:
            aucs.append(within)
            terms += more
        return aucs, DeLongSums(_Precomputed(terms if self.binary else terms / len(aucs)))

    def confusion(self, rule: Rule) -> Confusion:
        if self.binary and (searched := self._confusion_from_ranking(rule, 1)) is not None:
            return Confusion(searched)
        if self.binary and (searched := self._confusion_from_ranking(rule, 0)) is not None:
            return Confusion(searched[::-1, ::-1])
        return super().confusion(rule)

    def confusion_against_rest(self, rule: Rule, k: int) -> Confusion:
        searched = self._confusion_from_ranking(rule, k)
        return super().confusion_against_rest(rule, k) if searched is None else Confusion(searched)

    def _confusion_from_ranking(self, rule: Rule, k: int) -> np.ndarray | None:
        """Without groups a cut's counts are in the ranking, which keeps a moving threshold quick."""
        if self.grouped or not isinstance(rule, DecisionRule) or rule.cut is None or rule.focus != k:
            return None
        return self.ranking(k).confusion(rule.cut)


@dataclass(frozen=True, eq=False)
class _Precomputed:
    values: np.ndarray

    def __call__(self, rows: ScoredRows) -> np.ndarray:
        return self.values


class Baseline(HeldOutScores):
    """Gives every row the training shares as its probabilities, and predicts the commonest training class.

    Rows of one class are then alike, so most figures follow from the counts.
    """

    def __init__(self, shares: np.ndarray, evaluated: EvaluatedRows) -> None:
        self.shares, self.commonest = shares, int(shares.argmax())
        self.rule = ConstantRule(self.commonest)
        with np.errstate(divide="ignore"):
            logs = np.log(shares)[:, None]
        by_cell = evaluated.from_counts(evaluated.fold_counts[:, None])
        self._by_cell = _scored_rows(logs.repeat(len(by_cell), axis=1), by_cell)
        super().__init__(np.broadcast_to(logs, (len(shares), len(evaluated))), evaluated)

    def one_vs_rest(self, k: int) -> OneVsRest:
        rows = self._by_cell
        return OneVsRest(np.full(len(rows.truth), logit(self.shares[k])), rows.truth == k, rows.weights, rows.bounds)

    def _delong(self, pooled: bool) -> tuple[Sequence[np.ndarray], DeLongSums]:
        has_two = np.count_nonzero(self.evaluated.class_counts) > 1
        terms = _Precomputed(np.broadcast_to(0.0, len(self.evaluated)))
        return [np.array([0.5 if has_two else np.nan])], DeLongSums(terms)

    def fold_sums(self, values: RowValues) -> np.ndarray:
        return Sums(values)(self._by_cell)

    def confusion(self, rule: Rule) -> Confusion:
        if self.grouped:
            return super().confusion(rule)
        return Confusion(self.confusion_summary(rule)(self._by_cell)[0].sum(axis=0))

    def calibration(self, k: int) -> CalibrationFigures:
        share, expected = self.ranking(k).prevalence, self.shares[k]
        if not 0 < expected < 1:
            return CalibrationFigures()
        intercept = ValueAndInterval(logit(share) - logit(expected))
        return CalibrationFigures(intercept=intercept, observed_expected=ValueAndInterval(share / expected))


def _scored_rows(log_posterior: np.ndarray, evaluated: EvaluatedRows) -> ScoredRows:
    units = evaluated.group_count or len(evaluated)
    rows = evaluated.truth, evaluated.bounds, evaluated.groups, units, evaluated.weights
    return ScoredRows(log_posterior, *rows, column=evaluated.column)


def labelled_scores(
    table: Table,
    positions: np.ndarray,
    truth: np.ndarray,
    log_posterior: np.ndarray,
    classes: Sequence[str],
    measured_on: str,
    sampling: Sampling = UNWEIGHTED,
) -> HeldOutScores:
    """One fit's scores for any rows whose classes are known, such as a saved model's for a later file."""
    bounds, split = np.array([0, len(truth)]), SeparateTable(np.ones(len(truth), np.int8), measured_on)
    units = sampling.independent_units(None)
    evaluated = EvaluatedRows(table, positions, truth, bounds, units, tuple(classes), split, sampling)
    return HeldOutScores(log_posterior, evaluated)

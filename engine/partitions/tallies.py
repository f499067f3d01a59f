"""The passes that score every row with the fit that left it out, and keep only sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from engine.evaluation.decisions import MOST_PARTS, DecisionRule, check_possible
from engine.evaluation.goal_winner import BUNDLES, CANDIDATES_EACH_SIDE
from engine.evaluation.goals import Goal
from engine.evaluation.scored import HeldOutScores, losses_by_row
from engine.features.matrix import DesignMatrix
from engine.models.classifier import FittedClassifier, log_odds, log_softmax
from engine.partitions.histograms import BinnedRanking, ScoreHistogram, edges_between, quantile_edges
from engine.partitions.scan import UNITS, Batch, Stream

LOSSES = ("log_loss", "brier")
# Quantiles of each side of a ranking. With many classes, each has fewer.
_BINS, _LEAST_BINS = 4096, 512


def held_out_log_posterior(
    classifiers: Sequence[FittedClassifier], rows: DesignMatrix, folds: Sequence[slice]
) -> np.ndarray:
    scores = [fitted.scores(rows[run]) for fitted, run in zip(classifiers, folds, strict=False) if run.stop > run.start]
    if np.isnan(log_posterior := log_softmax(np.hstack(scores))).any():
        raise FloatingPointError("some scores are undefined")
    return log_posterior


@dataclass(frozen=True, eq=False)
class Scorer:
    """One model's fit for each fold, with what each pass has learned for the next."""

    classifiers: Sequence[FittedClassifier]
    edges: dict[int, np.ndarray]  # by class; of two classes, only for the one in focus

    def log_posterior(self, batch: Batch) -> np.ndarray:
        return held_out_log_posterior(self.classifiers, batch.rows, batch.folds)

    def cells(self, batch: Batch, log_posterior: np.ndarray, k: int) -> np.ndarray:
        """Each row's place in class k's flattened histogram."""
        bins = np.searchsorted(self.edges[k], log_odds(log_posterior, k))
        return (2 * batch.fold_numbers() + (batch.truth == k)) * len(self.edges[k]) + bins


class DecisionPlan(NamedTuple):
    rule: DecisionRule  # the one that is named
    by_fold: list[DecisionRule]  # chosen without that fold's rows, where true classes have a part in the choice
    candidates: np.ndarray  # the thresholds that a resample may choose


class DecisionCounts(NamedTuple):
    by_fold: np.ndarray  # (folds, K, K) confusion matrices
    by_unit: np.ndarray  # (UNITS, K, K) with groups, else (1, K, K)


@dataclass(frozen=True, eq=False)
class ModelTally:
    histograms: dict[int, ScoreHistogram]
    rule: DecisionRule
    losses: np.ndarray  # (LOSSES, folds) sums
    summed_odds: np.ndarray  # (2, bins) in the histogram of the class in focus
    auc_terms: np.ndarray  # (histograms, UNITS) sums of DeLong's terms
    named: DecisionCounts
    cross_fitted: DecisionCounts
    by_candidate: np.ndarray  # see goal_winner.bootstrap


def tally_models(
    stream: Stream, fits: Mapping[str, Sequence[FittedClassifier]], samples: Mapping[str, HeldOutScores], goal: Goal
) -> dict[str, ModelTally]:
    classes = [goal.focus] if len(goal.classes) == 2 else range(len(goal.classes))
    bins = max(_BINS // len(classes), _LEAST_BINS)
    scorers = {
        model: Scorer(fits[model], {k: quantile_edges(sample.ranking(k), bins) for k in classes})
        for model, sample in samples.items()
    }
    histograms = _histograms(stream, scorers)
    if goal.kind and not goal.by_matrix:
        for each in histograms.values():
            check_possible(BinnedRanking(each[goal.focus]), goal)
        scorers = _refined(stream, scorers, histograms, goal)
        histograms = _histograms(stream, scorers)
    plans = {model: _plan(each[goal.focus], goal) for model, each in histograms.items()}
    terms = {model: {k: it.delong_terms().ravel() for k, it in each.items()} for model, each in histograms.items()}
    grouped = stream.scan.rules.settings.group is not None
    sums = stream.total(partial(_sums, scorers, plans, terms, grouped), "Measuring the models")
    return {model: ModelTally(histograms[model], plans[model].rule, **each) for model, each in sums.items()}


def _histograms(stream: Stream, scorers: Mapping[str, Scorer]) -> dict[str, dict[int, ScoreHistogram]]:
    counts = stream.total(partial(_count, scorers), "Ranking the rows")
    return {
        model: {k: ScoreHistogram(edges, counts[model, k]) for k, edges in scorer.edges.items()}
        for model, scorer in scorers.items()
    }


def _count(scorers: Mapping[str, Scorer], batch: Batch) -> dict[tuple[str, int], np.ndarray]:
    counts = {}
    for model, scorer in scorers.items():
        log_posterior = scorer.log_posterior(batch)
        for k, edges in scorer.edges.items():
            counts[model, k] = _counted(scorer.cells(batch, log_posterior, k), (len(batch.folds), 2, len(edges)))
    return counts


def _counted(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def _refined(
    stream: Stream, scorers: Mapping[str, Scorer], histograms: Mapping[str, dict[int, ScoreHistogram]], goal: Goal
) -> dict[str, Scorer]:
    """With an edge between any two rows near the goal's threshold."""
    wanted = {model: each[goal.focus].promising_bins(goal) for model, each in histograms.items()}
    scores = stream.total(partial(_scores_in_bins, scorers, wanted, goal.focus), "Placing the thresholds")
    refined = {}
    for model, scorer in scorers.items():
        inside = wanted[model] & np.append(wanted[model][1:], False)
        edges = np.union1d(scorer.edges[goal.focus][~inside], edges_between(np.concatenate(scores[model])))
        refined[model] = replace(scorer, edges=scorer.edges | {goal.focus: edges})
    return refined


def _scores_in_bins(
    scorers: Mapping[str, Scorer], wanted: Mapping[str, np.ndarray], k: int, batch: Batch
) -> dict[str, list[np.ndarray]]:
    odds = {model: log_odds(scorer.log_posterior(batch), k) for model, scorer in scorers.items()}
    return {m: [np.unique(it[wanted[m][np.searchsorted(scorers[m].edges[k], it)]])] for m, it in odds.items()}


def _plan(histogram: ScoreHistogram, goal: Goal) -> DecisionPlan:
    """What decisions.meet_goal decides from rows."""
    folds, edges = len(histogram.counts), histogram.edges
    if goal.kind is None or goal.by_matrix:
        by_hand = float(logit(goal.settings.threshold)) if len(goal.classes) == 2 else None
        rule = DecisionRule(goal.focus, by_hand, goal.costs if goal.by_matrix else None, goal.shift)
        return DecisionPlan(rule, [], np.empty(0))

    def rule_from(rows: ScoreHistogram) -> DecisionRule:
        defined = goal.kind == "count" or rows.sizes.sum(axis=0).all()
        return DecisionRule(goal.focus, float(edges[rows.best_edge(goal)]) if defined else 0.0, shift=goal.shift)

    parts = np.arange(folds) % MOST_PARTS
    by_fold = (
        [rule_from(ScoreHistogram(edges, histogram.counts[parts != part])) for part in parts]
        if goal.reads_classes
        else []
    )
    offsets = np.geomspace(1, len(edges), CANDIDATES_EACH_SIDE).round().astype(int)
    near = np.clip(histogram.best_edge(goal) + np.r_[-offsets, 0, offsets], 0, len(edges) - 1)
    return DecisionPlan(rule_from(histogram), by_fold, edges[np.unique(near)])


def _sums(
    scorers: Mapping[str, Scorer],
    plans: Mapping[str, DecisionPlan],
    terms: Mapping[str, dict[int, np.ndarray]],
    grouped: bool,
    batch: Batch,
) -> dict[str, dict[str, Any]]:
    """For each model, the fields of ModelTally that are sums."""
    folds, sums = batch.fold_numbers(), {}

    def decisions(predicted: np.ndarray, classes: int) -> DecisionCounts:
        cells, units = batch.truth * classes + predicted, batch.units if grouped else 0
        return DecisionCounts(
            _counted(folds * classes**2 + cells, (len(batch.folds), classes, classes)),
            _counted(units * classes**2 + cells, (UNITS if grouped else 1, classes, classes)),
        )

    for model, scorer in scorers.items():
        log_posterior, (rule, by_fold, candidates) = scorer.log_posterior(batch), plans[model]
        cells = {k: scorer.cells(batch, log_posterior, k) for k in scorer.edges}
        odds, bins = log_odds(log_posterior, rule.focus), len(scorer.edges[rule.focus])
        named = cross_fitted = decisions(rule.classify(log_posterior), len(log_posterior))
        if by_fold:
            each = [it.classify(log_posterior[:, run]) for it, run in zip(by_fold, batch.folds, strict=True)]
            cross_fitted = decisions(np.concatenate(each), len(log_posterior))
        stretch, shape = np.searchsorted(candidates, odds), (2, BUNDLES, len(candidates) + 2)
        bundles = (batch.truth == rule.focus) * BUNDLES + batch.units % BUNDLES
        losses = losses_by_row(log_posterior, batch.truth)
        sums[model] = {
            "losses": np.array([np.bincount(folds, each, len(batch.folds)) for each in losses]),
            "summed_odds": np.bincount(cells[rule.focus] % (2 * bins), odds, 2 * bins).reshape(2, bins),
            "auc_terms": np.array([np.bincount(batch.units, terms[model][k][it], UNITS) for k, it in cells.items()]),
            "named": named,
            "cross_fitted": cross_fitted,
            "by_candidate": _counted(bundles * shape[2] + stretch, shape),
        }
    return sums

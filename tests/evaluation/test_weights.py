"""A row with a whole-number weight is that many rows, in every figure."""

from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn import metrics

import engine
from engine.evaluation import curves
from engine.evaluation.assessment import assess, assess_baseline
from engine.evaluation.calibration import calibration, smooth_calibration
from engine.evaluation.decisions import meet_goal
from engine.evaluation.gains import gains_table
from engine.evaluation.goals import Goal
from engine.evaluation.metrics import METRICS
from engine.evaluation.performance import cost_curve, performance
from engine.evaluation.rules import DecisionRule
from engine.evaluation.scored import Baseline, HeldOutScores
from engine.evaluation.verdict import decide
from engine.features.sampling import Sampling
from engine.settings import VERDICT_METRICS, Settings
from tests.generate import loans
from tests.released.test_released import differences

CASES = {
    "folds": (2, {"folds": 4}),
    "tied scores": (2, {"folds": 4, "features": ["region"]}),
    "three classes": (3, {"folds": 3}),
    "grouped folds": (2, {"folds": 4, "group": "family"}),
    "holdout": (2, {"validation": "holdout", "holdout": 0.5}),
    "grouped holdout of three classes": (3, {"validation": "holdout", "holdout": 0.5, "group": "family"}),
    "leave-one-out": (2, {"validation": "loo"}),
}


@cache
def compared(case):
    classes, settings = CASES[case]
    frame = loans(160, classes).assign(family=np.arange(160) // 4)
    return engine.compare(frame, "late", models=["lda", "nb"], **{"features": ["income", "ratio"], **settings})


def scored_on(result, evaluated, rows=slice(None)):
    models = {model: HeldOutScores(it.log_posterior[:, rows], evaluated) for model, it in result.scored.items()}
    return models, Baseline(result.prepared.baseline.shares, evaluated)


def weighted_and_repeated(case, most):
    result = compared(case)
    evaluated = result.evaluated
    weights = np.random.default_rng(most).integers(1, most + 1, len(evaluated))
    rows = np.repeat(np.arange(len(evaluated)), weights)
    repeated = replace(
        evaluated,
        positions=evaluated.positions[rows],
        truth=evaluated.truth[rows],
        bounds=np.searchsorted(rows, evaluated.bounds),
        groups=None if evaluated.groups is None else evaluated.groups[rows],
    )
    return scored_on(result, replace(evaluated, sampling=Sampling(weights))), scored_on(result, repeated, rows)


@pytest.fixture(scope="module", params=[(case, most) for case in CASES for most in (3, 200)], ids=str)
def both(request):
    """The larger weights take each class past the sizes at which curves are thinned and calibration is binned."""
    return weighted_and_repeated(*request.param)


def assert_same(figures, both):
    weighted, repeated = (figures(*each) for each in both)
    assert [*differences(repeated, weighted), *differences(weighted, repeated)] == []
    return weighted


def goal_for(baseline, **settings):
    return Goal.of(Settings(**settings), baseline.evaluated.classes, 1, baseline.shares)


@pytest.mark.parametrize("focus", [0, 1])
def test_every_metric_and_interval(both, focus):
    def figures(models, baseline):
        return [it.to_dict() for it in (assess(models["lda"], focus, 0.4), assess_baseline(baseline, focus, 0.4))]

    model, _ = assert_same(figures, both)
    assert model["metrics"].keys() == METRICS.keys()
    assert len(model["undefined"]) <= 2


@pytest.mark.parametrize("metric", VERDICT_METRICS)
def test_the_verdict(both, metric):
    def figures(models, baseline):
        rule = DecisionRule.at_threshold(1, 0.4, len(baseline.shares))
        return decide(models, baseline, metric, 1, dict.fromkeys(models, rule)).to_dict()

    assert len(assert_same(figures, both)["pairs"]) == 1


def test_curves_gains_and_calibration(both):
    def frames(models, baseline):
        ranking, banded = models["lda"].ranking(1), calibration(models["lda"], 1)
        return [
            curves.ranking_curve(ranking),
            curves.trade_off(ranking),
            curves.decision_curve(ranking, curves.decision_thresholds(ranking, 0.1)),
            cost_curve(ranking, goal_for(baseline, miss_cost=3), logit([0.1, 0.5])),
            gains_table(ranking),
            banded.bands.assign(gap=banded.gap, worst=banded.worst),
            smooth_calibration(models["lda"], 1, banded),
        ]

    for weighted, repeated in zip(*(frames(*each) for each in both), strict=True):
        pd.testing.assert_frame_equal(weighted, repeated)


@pytest.mark.parametrize("kind", Settings.goal.choices)
def test_a_goals_threshold_and_what_it_achieves(both, kind):
    def figures(models, baseline):
        goal = goal_for(baseline, goal=kind, miss_cost=3, review_count=60, base_rate=0.2 if kind == "f1" else None)
        outcome, evaluated = meet_goal(models["lda"], goal), baseline.evaluated
        found = {"cut": outcome.rule.cut, "achieves": performance(goal, models["lda"], outcome.rule).to_dict()}
        # Without folds or groups, the parts are dealt row by row, and a weighted row stays whole.
        if evaluated.split.has_folds or evaluated.groups is not None:
            found["cross_fitted"] = performance(goal, models["lda"], outcome.cross_fitted).to_dict()
        return found | {"notes": [asdict(note) for note in outcome.notes]}

    assert_same(lambda *each: {"goal": figures(*each)}, both)


def test_any_weights_give_scikit_learns_metrics():
    result = compared("tied scores")
    truth, weights = result.evaluated.truth, np.random.default_rng(0).gamma(1, 2, len(result.evaluated))
    scores = scored_on(result, replace(result.evaluated, sampling=Sampling(weights)))[0]["lda"]
    probability = np.exp(scores.log_posterior[1])
    peers = {
        "auc": (metrics.roc_auc_score, probability),
        "average_precision": (metrics.average_precision_score, probability),
        "log_loss": (metrics.log_loss, probability),
        "brier": (metrics.brier_score_loss, probability),
        "f1": (metrics.f1_score, probability > 0.4),
        "mcc": (metrics.matthews_corrcoef, probability > 0.4),
    }
    found = assess(scores, 1, 0.4).metrics
    for key, (peer, estimate) in peers.items():
        assert found[key] == pytest.approx(peer(truth, estimate, sample_weight=weights)), key

"""Seeded simulations: intervals cover about as often as they claim, and equal models seldom yield a winner."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import engine
from engine.analysis.decisions import assessments_of, verdict_of
from engine.evaluation.scored import Baseline, HeldOutScores
from engine.evaluation.verdict import decide
from engine.models.classifier import log_softmax
from engine.models.lda import fitting as lda
from engine.models.options import Options
from engine.models.registry import MODELS
from tests.generate import codes, loans

RUNS = 300
PRIOR, GAP = 0.35, np.array([1.2, 0.5])


def draw(random, groups, size):
    """Unit Gaussians. With `size` above 1, a group's rows share their class and 60% of their variance."""
    truth = np.repeat(random.random(groups) < PRIOR, size)
    shared = 0.6 * (size > 1)
    noise = np.repeat(random.normal(size=(groups, 2)), size, axis=0) * np.sqrt(shared)
    noise += random.normal(size=noise.shape) * np.sqrt(1 - shared)
    frame = pd.DataFrame(noise + truth[:, None] * GAP, columns=["a", "b"])
    return frame.assign(y=np.where(truth, "yes", "no"), subject=np.repeat(np.arange(groups), size))


def true_metrics(result):
    """Exactly, because LDA's log-odds are Gaussian in each class.

    A holdout measures the one rule that was fitted. Cross-validation stands for the rule fitted on all rows.
    """
    folds = result.prepared.folds
    training = folds.parts[0] if len(folds.parts) == 1 else folds.whole
    rule, columns = lda.fit(training, Options()), training.layout.columns
    slopes = (rule.weights[1] - rule.weights[0]) / [column.scale for column in columns]
    offset = rule.intercept[1] - rule.intercept[0] - slopes @ [column.centre for column in columns]
    spread = np.linalg.norm(slopes)
    recall, specificity = ndtr((offset + slopes @ GAP) / spread), ndtr(-offset / spread)
    caught, missed, cleared, alarms = (
        PRIOR * recall,
        PRIOR * (1 - recall),
        (1 - PRIOR) * specificity,
        (1 - PRIOR) * (1 - specificity),
    )
    auc = ndtr(slopes @ GAP / spread / np.sqrt(2))
    return {
        "error": missed + alarms,
        "auc": auc,
        "auc_within_folds": auc,
        "recall": recall,
        "specificity": specificity,
        "precision": caught / (caught + alarms),
        "npv": cleared / (cleared + missed),
    }


def coverage(groups, size, runs=RUNS, **settings):
    random, hits = np.random.default_rng(1), []
    for _ in range(runs):
        result = engine.compare(draw(random, groups, size), "y", features=["a", "b"], models=["lda"], **settings)
        intervals = assessments_of(result)["lda"].intervals
        hits.append(
            {key: intervals[key][0] <= value <= intervals[key][1] for key, value in true_metrics(result).items()}
        )
    return pd.DataFrame(hits).mean()


@pytest.mark.parametrize(
    ("groups", "size", "settings"),
    [
        (300, 1, {}),
        (800, 1, {"validation": "holdout"}),
        (80, 8, {"group": "subject"}),
        (240, 8, {"group": "subject", "validation": "holdout"}),
    ],
    ids=["folds", "holdout", "grouped folds", "grouped holdout"],
)
def test_intervals_cover(groups, size, settings):
    covered = coverage(groups, size, **settings)
    print(covered.round(3).to_dict())
    assert covered.min() >= 0.91  # three standard errors below 95%
    assert covered.mean() <= 0.99


def test_ignoring_the_groups_would_not_cover():
    assert coverage(80, 8, runs=100)["error"] < 0.85


@pytest.mark.parametrize("settings", [{}, {"validation": "holdout"}, {"group": "subject", "validation": "holdout"}])
@pytest.mark.parametrize("metric", ["auc", "error", "f1", "log_loss"])
def test_equally_good_scores_seldom_yield_a_winner(metric, settings):
    random, size = np.random.default_rng(2), 6 if "group" in settings else 1
    evaluated = engine.compare(draw(random, 600 // size * 2, size), "y", models=["lda"], **settings).evaluated
    units, baseline = (
        np.arange(len(evaluated)) if size == 1 else evaluated.groups,
        Baseline(np.array([0.65, 0.35]), evaluated),
    )
    differences = 0
    for _ in range(150):
        odds = 2 * evaluated.truth - 1.3 + random.normal(size=(4, len(evaluated)))[:, units]
        models = {
            m: HeldOutScores(log_softmax(np.array([0 * own, own])), evaluated)
            for m, own in zip(MODELS, odds, strict=True)
        }
        verdict = decide(models, baseline, metric, 1, dict.fromkeys(MODELS, 0.5))
        differences += min(pair.adjusted for pair in verdict.pairs) < 0.05  # which any winner needs
    assert differences / 150 <= 0.09  # two standard errors above 5%


@pytest.mark.parametrize("metric", ["auc", "error"])
def test_four_models_that_all_fit_the_truth_seldom_yield_a_winner(metric):
    random = np.random.default_rng(3)
    results = (engine.compare(draw(random, 400, 1), "y", features=["a", "b"], metric=metric) for _ in range(100))
    assert np.mean([verdict_of(result).winner is not None for result in results]) <= 0.05


def test_noise_seldom_beats_the_baseline():
    random = np.random.default_rng(4)
    frames = (pd.DataFrame(random.normal(size=(200, 3))).assign(y=np.arange(200) % 2) for _ in range(100))
    assert np.mean([verdict_of(engine.compare(x, "y")).outcome != "no_better_than_baseline" for x in frames]) <= 0.05


def crossed(rows=1500):
    """The classes differ only in the sign of a correlation, which QDA alone can see."""
    random, truth = np.random.default_rng(0), np.arange(rows) % 2
    a, b = random.normal(size=(2, rows))
    return pd.DataFrame({"a": a, "b": 0.6 * b + 0.8 * a * (2 * truth - 1), "y": truth})


@pytest.mark.parametrize("validation", ["cv", "holdout", "loo"])
@pytest.mark.parametrize("metric", ["auc", "error", "balanced_accuracy", "f1", "mcc", "log_loss", "brier"])
def test_a_real_winner_is_named(metric, validation):
    verdict = verdict_of(engine.compare(crossed(500), "y", metric=metric, validation=validation))
    assert verdict.winner == "qda"
    assert verdict.headline == "QDA is the best of the four."


def test_training_rows_name_no_winner_and_leave_one_out_auc_decides_nothing():
    verdict = verdict_of(engine.compare(crossed(), "y", validation="train"))
    assert (verdict.outcome, verdict.winner) == ("training_rows", None)
    result = engine.compare(loans(80), "late", validation="loo")
    assert verdict_of(result).metric == "log_loss"
    assert "loo_auc" in codes(result)

"""The simulations of benchmarks/claims.py, with few repeats. A bound lies two or three standard errors from its aim."""

import pytest

from benchmarks import claims
from benchmarks.claims import shares

pytestmark = pytest.mark.slow
RATES = ["error", "recall", "fpr", "precision"]


@pytest.mark.parametrize(
    "case",
    [
        {"rows": 300},
        {"rows": 800, "validation": "holdout"},
        {"rows": 640, "size": 8, "group": "unit"},
        {"rows": 2000, "memory": 0.9, "time_column": "unit", "split_at": 1000},
    ],
    ids=["folds", "holdout", "grouped folds", "time"],
)
def test_intervals_cover(case):
    found = shares(claims.coverage, 150, **case)
    assert (
        found[["auc", "auc_within_folds", "calibration_slope", "observed_expected", "net_benefit", *RATES]].min() > 0.89
    )
    assert found[["auc", *RATES]].mean() < 0.99
    assert found["AUC clear of 0.5"] > 0.9


def test_ignoring_the_groups_would_not_cover():
    assert shares(claims.coverage, 60, rows=640, size=8)["error"] < 0.85


@pytest.mark.parametrize(
    "case",
    [{"rows": 200, "auc": 0.55}, {"rows": 500, "share": 0.03}, {"rows": 240, "size": 8, "group": "unit"}],
    ids=["weak", "rare", "few groups"],
)
def test_auc_intervals_cover_on_hard_data(case):
    assert shares(claims.coverage, 100, columns=5, **case)[["auc", "auc_within_folds"]].min() > 0.91


def test_the_baseline_is_beaten_by_a_weak_signal_and_not_by_noise():
    assert shares(claims.baseline, 60, rows=220, auc=0.5).item() <= 0.07
    assert shares(claims.baseline, 60, rows=220, auc=0.65, columns=2).item() > 0.7


def test_a_winner_is_named_where_there_is_one():
    assert shares(claims.winner, 40, gap=0.0).sum() <= 0.05
    assert shares(claims.winner, 40, gap=0.02)["names QDA"] > 0.5
    assert shares(claims.winner, 20, gap=0.05)["names QDA"] >= 0.9


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"group": "unit"},
        {"metric": "error"},
        {"metric": "f1", "validation": "holdout"},
        {"metric": "log_loss", "validation": "holdout", "group": "unit"},
        {"goal": "recall", "min_recall": 0.9},
        {"goal": "recall", "min_recall": 0.9, "metric": "error"},
    ],
    ids=str,
)
def test_equal_models_seldom_yield_a_winner(case):
    assert shares(claims.contest, 60, aucs=(0.8, 0.8), rows=600, **case)["a winner"] <= 0.1


def test_a_goal_finds_the_better_model():
    assert shares(claims.contest, 30, aucs=(0.8, 0.9), goal="recall", min_recall=0.9)["a winner"] > 0.8


def test_a_verdict_that_flips_with_the_seed_was_warned_of():
    found = shares(claims.seed, 60, gap=None, rows=220)
    assert found["flips with no warning"] < found["flips"] / 2
    assert shares(claims.seed, 10, gap=0.05, rows=2000)["warned"] <= 0.1


def test_a_recall_holds_with_the_confidence_asked_for():
    plain = shares(claims.recall_goal, 100, positives=20)
    assert plain["recall holds"] < 0.65
    assert plain["false positive rate covered"] >= 0.9
    assert 0.85 < shares(claims.recall_goal, 100, positives=100, recall_confidence=0.9)["recall holds"] < 0.99


def test_repeated_subjects_are_noticed_and_independent_rows_are_not():
    assert shares(claims.subjects, 25, size=15)["noted"] > 0.9
    assert shares(claims.subjects, 25, size=6, keep=False)["noted"] > 0.9
    assert shares(claims.subjects, 40, size=1)["noted"] == 0


def test_the_interval_of_a_difference_covers():
    found = shares(claims.added_marker, 80, rows=1000, worth=0.6)
    assert found["covered"] > 0.89
    assert found["finds a gain"] > 0.8


def test_the_bootstrap_takes_most_of_the_optimism_away():
    found = shares(claims.optimism, 30, rows=200, columns=10)
    assert found["apparent"] > 0.05
    assert abs(found["corrected"]) < 0.025


def test_only_wrong_probabilities_get_a_warning():
    sound = shares(claims.calibration_warning, 60, rows=1000)
    assert sound["warned"] <= 0.1
    assert min(sound["band covers"], sound["intercept covered"]) > 0.89
    assert shares(claims.calibration_warning, 20, rows=1000, shift=-0.4)["warned"] > 0.8

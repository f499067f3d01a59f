"""Calibration, Gini, KS and gains."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import binomtest, ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import engine
from engine.evaluation.assessment import assess
from engine.evaluation.calibration import calibration
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.gains import gains_table
from engine.evaluation.ranking import Ranking
from engine.evaluation.scored import HeldOutScores
from engine.evaluation.splits import SeparateTable


def scored(odds, truth):
    rows = len(odds)
    evaluated = EvaluatedRows(
        None,
        np.arange(rows),
        truth.astype(int),
        np.array([0, rows]),
        None,
        ("a", "b"),
        SeparateTable(np.ones(rows), ""),
    )
    return HeldOutScores(-np.logaddexp(0, [odds, -odds]), evaluated)


@pytest.mark.parametrize(("exaggeration", "least", "most"), [(1, 0, 0.07), (2.5, 0.95, 1), (0.4, 0.95, 1)])
def test_only_wrong_probabilities_are_warned_of(exaggeration, least, most):
    random, warned = np.random.default_rng(0), []
    for _ in range(100):
        odds = random.normal(-1, 2, 1000)
        warned.append(calibration(scored(exaggeration * odds, random.logistic(size=1000) < odds), 1).worst is not None)
    assert least <= np.mean(warned) <= most


@pytest.mark.parametrize(("rows", "spread"), [(300, 1), (300, 400), (60_000, 2), (60_000, 0.01)])
def test_the_calibration_figures_are_a_logistic_regressions(rows, spread):
    random = np.random.default_rng(4)
    risk = random.normal(size=rows)
    truth, odds = random.logistic(size=rows) < 1.3 * risk - 1, spread * risk - 0.5
    slope, intercept, ratio = scored(odds, truth).calibration(1)
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(risk[:, None], truth)
    assert slope.value == pytest.approx(peer.coef_[0, 0] / spread, rel=5e-6)
    assert intercept.value == pytest.approx(brentq(lambda a: (expit(a + odds) - truth).sum(), -999, 999), rel=5e-6)
    assert ratio.value == pytest.approx(truth.sum() / expit(odds).sum(), rel=5e-6)
    design = np.column_stack([np.ones(rows), odds])
    information = design.T * peer.predict_proba(risk[:, None]).prod(axis=1) @ design
    assert np.ptp(slope.interval) == pytest.approx(3.92 * np.linalg.inv(information)[1, 1] ** 0.5, rel=1e-3)


def test_separated_classes_have_no_calibration_slope():
    odds = np.linspace(-3, 4, 50)
    slope, intercept, _ = scored(odds, odds > 0).calibration(1)
    assert np.isnan(slope.value)
    assert expit(intercept.value + odds).sum() == pytest.approx((odds > 0).sum())


def test_bands_hold_every_row_with_wilsons_interval():
    odds = np.random.default_rng(1).normal(size=500)
    bands = calibration(scored(odds, np.random.default_rng(2).logistic(size=500) < odds), 1).bands
    assert bands["rows"].sum() == 500
    assert bands["rows"].min() >= 5
    for band in bands.itertuples():
        assert (band.low, band.high) == pytest.approx(binomtest(band.hits, band.rows).proportion_ci(method="wilson"))


def test_naive_bayes_is_overconfident_on_correlated_columns():
    cancer = engine.compare(engine.load_sample("breast-cancer"), "diagnosis", models=["nb"])
    credit = engine.compare(engine.load_sample("default"), "default", models=["logistic"])
    assert "are 'malignant'" in calibration(cancer.scored["nb"], cancer.focus).evidence("malignant")
    assert calibration(credit.scored["logistic"], credit.focus).worst is None


def test_gini_ks_and_gains_match_their_definitions():
    random = np.random.default_rng(3)
    positive = random.random(1000) < 0.2
    odds = random.normal(size=1000) + positive
    for own in (odds, odds.round()):
        metrics = assess(scored(own, positive.astype(int)), 1, 0.5).metrics
        deciles = gains_table(Ranking.of(own, positive))
        assert metrics["gini"] == pytest.approx(2 * roc_auc_score(positive, own) - 1)
        assert metrics["ks"] == pytest.approx(ks_2samp(own[positive], own[~positive], method="asymp").statistic)
        shared_out = pd.Series(positive).groupby(own).transform("mean").to_numpy()[np.argsort(-own)]
        assert deciles["positives"].to_numpy() == pytest.approx(shared_out.reshape(10, 100).sum(axis=1))
        assert deciles["lift"].mean() == pytest.approx(1)

"""Merged moments, rank-one updates and folds solved together give what refitting from rows gives."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.models.logistic import newton
from engine.models.moments import Moments, complements
from tests.generate import loans, probabilities


def troubled(trouble, rows, classes):
    frame = loans(rows, classes, seed=3)
    if trouble == "blanks":
        frame.loc[::7, "income"], frame.loc[::10, "region"] = np.nan, None
    elif trouble == "lone level":
        frame.loc[5, "region"] = "south"
    elif trouble == "lone value":
        frame["fees"] = 0.0
        frame.loc[[0, 5], "fees"] = [3, 7]
    elif trouble == "outlier":
        frame.loc[0, "income"] = 999_999_999
    elif trouble == "separated but for one row":
        frame["ratio"] += (frame.late == "yes") * (frame.index != frame.index[frame.late == "yes"][0])
    elif trouble == "tiny class":
        frame.loc[[0, 1], "late"] = "lost"
    return frame


TROUBLES = ["none", "blanks", "lone level", "lone value", "outlier", "separated but for one row", "tiny class"]


def refitted(frame, folds, **settings):
    answer = np.zeros((len(frame), 4 * frame.late.nunique()))
    for fold in np.unique(folds):
        held = folds == fold
        answer[held] = probabilities(engine.compare(frame[~held], "late", test=frame[held], **settings))
    return answer


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("trouble", TROUBLES)
def test_cross_validation_is_a_refit_for_each_fold(trouble, classes):
    frame, folds = troubled(trouble, 300, classes), np.arange(300) % 5
    fast = engine.compare(frame.assign(fold=folds), "late", fold_column="fold")
    np.testing.assert_allclose(probabilities(fast), refitted(frame, folds), atol=1e-7)


@pytest.mark.parametrize(
    ("trouble", "classes", "settings"),
    [
        *((trouble, 2 + place % 2, {}) for place, trouble in enumerate(TROUBLES) if trouble != "lone value"),
        ("none", 3, {"estimator": "mle", "priors": "equal"}),
        ("none", 2, {"ridge": 2, "lda_shrinkage": 0.5, "qda_shrinkage": 0.5, "densities": {"ratio": "kernel"}}),
    ],
)
def test_leave_one_out_is_n_refits(trouble, classes, settings):
    frame = troubled(trouble, 50, classes)
    fast = engine.compare(frame, "late", validation="loo", **settings)
    np.testing.assert_allclose(probabilities(fast), refitted(frame, np.arange(50), **settings), atol=1e-7)


def test_many_rows_in_many_blocks():
    frame, folds = loans(30_000), np.arange(30_000) % 3
    fast = engine.compare(frame.assign(fold=folds), "late", fold_column="fold")
    np.testing.assert_allclose(probabilities(fast), refitted(frame, folds), atol=1e-7)


def test_each_complement_is_the_moments_of_the_other_rows():
    matrix = np.random.default_rng(0).normal(1e6, 1, (3, 70))
    parts = [Moments.of(part, [0, 10]) for part in np.split(matrix, 7, axis=1)]
    for place, merged in enumerate(complements(parts)):
        rest = np.delete(matrix, slice(10 * place, 10 * place + 10), axis=1)
        np.testing.assert_allclose(merged.mean[0], rest.mean(axis=1))
        np.testing.assert_allclose(merged.scatter[0], 59 * np.cov(rest), rtol=1e-7)


def test_newtons_method_comes_back_from_a_start_where_plain_steps_diverge():
    frame = loans()
    matrix = np.vstack([(frame.ratio - 0.35) / 0.08, np.ones(len(frame))])
    truth = (frame.late == "yes").to_numpy(int)
    near, far = (
        newton.minimise(matrix, truth, np.array([start]), record_losses=True) for start in ([0.0, 0], [-30.0, 40])
    )
    assert far.separated_rows is None
    np.testing.assert_allclose(far.parameters, near.parameters, atol=1e-8)
    assert (np.diff(far.losses) <= 1e-9).all()


def test_leave_one_out_past_its_budget_is_declined_for_that_model_alone():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80_000, 2))).assign(y=np.arange(80_000) % 2)
    result = engine.compare(frame, "y", validation="loo").to_dict()
    assert [model["status"] for model in result["models"].values()] == ["failed", "ok", "ok", "ok"]
    assert "10-fold" in result["models"]["logistic"]["notes"][0]["message"]

"""Importance on held-out rows, and the worth of a marker."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression

import engine
from engine.analysis.decisions import assessments_of
from engine.analysis.inspection.added_value import added_value
from engine.analysis.inspection.importance import importance
from engine.errors import FourfoldError
from engine.present.models import importance_section, marker_section
from tests.analysis.examples import ODD, bent, compare_messy, messy, two_classes
from tests.said import facts, states


@pytest.mark.parametrize(
    ("model", "peer"), [("logistic", LogisticRegression(C=np.inf)), ("qda", QuadraticDiscriminantAnalysis())]
)
def test_importance_is_scikit_learns_permutation_importance(model, peer):
    first, second = np.random.default_rng(0).normal(size=(2, 5000, 3))
    frame = two_classes(first, second * [1, 1.4, 1] + [1, 0.4, 0])
    train, test = frame[::2], frame[1::2]
    found = importance(engine.compare(train, "y", test=test, models=[model]), model).columns.sort_index()
    peer.fit(train.drop(columns="y"), train["y"])
    expected = permutation_importance(peer, test.drop(columns="y"), test["y"], scoring="neg_log_loss", random_state=0)
    np.testing.assert_allclose(found["importance"], expected.importances_mean, atol=0.012)
    assert list(found["lower"] > 0) == [True, True, False]


def test_a_tuned_model_relies_on_its_pair_and_its_blanks_but_not_on_noise():
    found = importance(compare_messy(bent(), tune=True, models=["logistic"]), "logistic").columns
    assert set(found.index[found["lower"] > 0]) == {"age", "first", "second", "income", ODD}


@pytest.mark.parametrize("how", [{}, {"validation": "train"}, {"validation": "loo"}, {"max_features": 3}])
def test_on_wide_noise_no_column_matters(how):
    frame = two_classes(*np.random.default_rng(0).normal(size=(2, 30, 300)))
    result = engine.compare(frame, "y", models=["lda"], **how)
    assert not set(facts(importance_section(result, "lda").blocks[0].words)) & set(frame)


def test_groups_widen_the_interval():
    once = messy()[["tiny", "grade", "outcome"]].assign(patient=[f"p{n}" for n in range(400)])
    frame, how = pd.concat([once] * 9), {"features": ["tiny", "grade"], "models": ["lda"]}
    rows, groups = (
        importance(engine.compare(frame, "outcome", group=name, **how), "lda").columns for name in (None, "patient")
    )
    assert (groups["upper"] - groups["lower"] > 1.5 * (rows["upper"] - rows["lower"])).all()


def test_related_columns_are_named_and_shuffled_together():
    random = np.random.default_rng(0)
    size, other, *noise = random.normal(size=(4, 2000))
    frame = pd.DataFrame({"height": size + 0.3 * noise[0], "other": other, "span": size + 0.3 * noise[1]})
    result = engine.compare(frame.assign(y=2 * size > random.logistic(size=2000)), "y", models=["logistic"])
    found = importance(result, "logistic")
    assert list(found.related.index) == [("height", "span")]
    assert found.related["importance"].iloc[0] > 1.5 * found.columns["importance"].sum()
    assert any(
        states(getattr(block, "words", ""), "height", "span") for block in importance_section(result, "logistic").blocks
    )


@pytest.mark.parametrize("how", [{}, {"validation": "holdout"}, {"tune": True}])
def test_a_markers_figures_are_those_of_two_comparisons(how):
    frame = messy()
    both = [compare_messy(table, models=["lda"], **how) for table in (frame, frame.drop(columns=["tiny", ODD]))]
    gain = added_value(both[0], "lda", ["tiny", ODD])[0]
    expected = [assessments_of(result)["lda"].metrics["log_loss"] for result in both]
    assert [gain.with_marker, gain.without] == pytest.approx(expected)
    assert gain.difference.low < expected[0] - expected[1] < gain.difference.high


def test_a_marker_is_judged_on_the_same_complete_rows():
    result = compare_messy(messy(rows=2000), models=["lda"], complete_rows=True)
    assert marker_section(result, "lda", ["tiny", "huge"]).blocks[0].words.startswith("Yes")
    assert marker_section(result, "lda", ["member"]).blocks[0].words.startswith("Not clearly")


def test_a_marker_needs_held_out_rows_and_another_column():
    frame = messy()[["tiny", "grade", "outcome"]]
    with pytest.raises(FourfoldError, match="no column"):
        added_value(compare_messy(frame), "lda", ["tiny", "grade"])
    with pytest.raises(FourfoldError, match="training rows"):
        added_value(compare_messy(frame, validation="train"), "lda", ["tiny"])

"""Performance against the number of columns."""

import numpy as np
import pytest
from scipy.special import expit

import engine
from engine.analysis.selection import selection_curve
from engine.analysis.tuning import selected_columns
from tests.models.test_tuning import noise


def three_matter(rows=600, seed=0):
    frame = noise(rows, 9, seed)
    return frame.assign(
        y=np.random.default_rng(seed + 50).random(rows) < expit(2 * frame.x4 - 1.5 * frame.x1 + frame.x7)
    )


@pytest.mark.parametrize(("model", "settings"), [("logistic", {}), ("qda", {"metric": "log_loss", "tune": True})])
def test_a_point_is_what_max_features_gives(model, settings):
    settings |= {"folds": 4, "models": [model]}
    curve = selection_curve(engine.compare(three_matter(), "y", **settings), model)
    assert curve.points["columns"].tolist() == [1, 2, 3, 4, 5, 6, 8, 9]
    assert (curve.smallest, curve.ranked[:3]) == (3, ["x4", "x1", "x7"])
    adopted = engine.compare(three_matter(), "y", max_features=3, **settings)
    measured = adopted.metrics().loc[model, settings.get("metric", "auc_within_folds")]
    assert curve.points.value[2] == pytest.approx(measured, abs=1e-9)
    assert selected_columns(adopted, model) == ["x1", "x4", "x7"]
    assert selection_curve(adopted, model).points.equals(curve.points)


def test_frequencies_tell_steady_columns_from_lucky_ones():
    curve = selection_curve(engine.compare(three_matter(), "y", folds=5), "lda")
    shares = curve.frequencies(5).set_index("column")
    assert shares.share[["x1", "x4", "x7"]].tolist() == [1, 1, 1]
    assert shares.share.min() < 0.5
    assert (shares.share.sum(), shares.kept.sum()) == (pytest.approx(5), 5)


def test_the_smallest_model_seldom_holds_a_useless_column():
    results = (engine.compare(three_matter(seed=seed), "y", folds=5, models=["lda"]) for seed in range(10))
    sizes = [selection_curve(result, "lda").smallest for result in results]
    assert sizes.count(3) >= 8


@pytest.mark.parametrize(("validation", "parts"), [("loo", 10), ("holdout", 1)])
def test_other_validations(validation, parts):
    curve = selection_curve(engine.compare(three_matter(200), "y", validation=validation), "lda")
    assert len(curve.fold_rankings) == parts
    assert (curve.points.standard_error > 0).all()

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

import engine
from engine.analysis.decisions import assessments_of
from engine.analysis.learning_curves import LearningCurves, learning_curves, mean_and_margin
from engine.errors import FourfoldError
from engine.present.charts.learning_curves import learning_curve_chart
from engine.present.models import leads
from tests.analysis.examples import sample, two_classes
from tests.generate import loans, preset_frame
from tests.said import facts, states


def test_the_last_point_is_the_comparisons_own():
    result = sample("default")
    curves = learning_curves(result)
    assert curves.sizes[-1] == 9000
    for model, scored in result.scored.items():
        assert mean_and_margin(curves.values["auc"][model])[0][-1] == pytest.approx(scored.auc_within_folds)
    assert leads.gain_from_more_rows(curves, "auc", "lda") == "little"
    assert states(leads.more_rows_text(curves, "auc"), curves.sizes[-2], 9000)
    lines = [trace for trace in learning_curve_chart(curves, "error").data if trace.name]
    assert [line.name for line in lines] == ["Logistic regression", "LDA", "QDA", "Naive Bayes"]
    assert lines[1].y[-1] == pytest.approx(assessments_of(result)["lda"].metrics["error"])


def test_qda_overtakes_lda_once_it_has_rows_enough():
    first, second = np.random.default_rng(0).normal(size=(2, 2500, 12))
    result = engine.compare(two_classes(first, 0.4 + 1.2 * second), "y", models=["lda", "qda"])
    curves = learning_curves(result)
    early, late, *between = facts(leads.leaders_text(curves, "log_loss"))
    assert (early, late, tuple(between) in pairwise(curves.sizes)) == ("lda", "qda", True)
    assert leads.leaders(curves, "log_loss")[-1] == ["qda"]


def test_a_curve_that_is_still_rising_asks_for_more_rows():
    first, second = np.random.default_rng(0).normal(size=(2, 300, 100))
    curves = learning_curves(engine.compare(two_classes(first, second + 0.15), "y", models=["lda"]))
    assert leads.gain_from_more_rows(curves, "auc", "lda") == "worthwhile"


@pytest.mark.parametrize("how", [{}, {"validation": "holdout"}, {"validation": "train"}, {"folds": 40}])
def test_no_refit_sees_the_group_that_it_is_measured_on(how):
    """Each person's rows are near copies and their class is a coin toss, so only a leak could predict it."""
    random = np.random.default_rng(0)
    people = np.repeat(random.normal(size=(2, 40, 30)), 5, axis=1)
    frame = two_classes(*people + random.normal(0, 0.1, people.shape)).assign(person=np.arange(400) // 5)
    curves = learning_curves(engine.compare(frame, "y", group="person", models=["qda"], **how))
    assert mean_and_margin(curves.values["error"]["qda"])[0].min() > 0.25


def test_in_a_split_in_time_no_refit_learns_from_the_untested_later_rows():
    frame = loans(400).assign(year=np.arange(400) // 100, person=np.r_[:200, :100, 200:300])
    changed = frame.assign(ratio=frame.ratio.mask(frame.year == 2, -frame.ratio))
    how = {"features": ["income", "ratio"], "models": ["lda"], "time_column": "year", "split_at": 2, "group": "person"}
    before, after = (learning_curves(engine.compare(x, "late", **how)) for x in (frame, changed))
    assert before.sizes[-1] == 200
    np.testing.assert_allclose(after.values["log_loss"]["lda"], before.values["log_loss"]["lda"])


@pytest.mark.parametrize("how", [{"validation": "loo"}, {"test": preset_frame("three", 200, seed=1)}])
def test_other_schemes(how):
    curves = learning_curves(engine.compare(preset_frame("three"), "class", models=["lda"], **how))
    errors = mean_and_margin(curves.values["error"]["lda"])[0]
    assert errors[-1] < errors[0] < 0.4


def test_bands_are_t_intervals_of_the_defined_repeats():
    mean, margin = mean_and_margin(np.array([0.7, 0.9, np.nan, 0.75, np.inf]))
    assert (mean - margin, mean + margin) == pytest.approx(stats.ttest_1samp([0.7, 0.9, 0.75], 0).confidence_interval())


def test_noise_names_no_leader():
    noise = np.random.default_rng(0).normal(0.8, 0.02, (2, 4, 10))
    curves = LearningCurves(np.array([20, 40, 80, 160]), {"auc": {"lda": noise[0], "qda": noise[1]}}, "")
    assert not facts(leads.leaders_text(curves, "auc"))


def test_too_few_rows_are_declined():
    with pytest.raises(FourfoldError, match="too few"):
        learning_curves(engine.compare(preset_frame("few"), "class"))

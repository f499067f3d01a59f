import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import engine
from engine.analysis.subgroups import subgroups, usual_subgroup_columns
from tests.generate import loans, probabilities
from tests.said import refused


@pytest.mark.parametrize("settings", [{"threshold": 0.3}, {"goal": "youden"}, {"goal": "f1", "group": "branch"}])
def test_a_subgroup_is_measured_at_the_named_threshold_even_on_a_column_that_is_no_feature(settings):
    frame = loans(400).assign(branch=np.arange(400) % 37)
    result = engine.compare(frame, "late", features=["income", "ratio"], models=["lda"], **settings)
    frame["p"], frame["y"] = probabilities(result, "lda")[:, 1], frame.late == "yes"
    found = subgroups(result, "lda", "region")
    assert [each.label for each in found] == ["east", "north", "west"]
    for each in found:
        own = frame[frame.region == each.label]
        assert (each.rows, each.positives) == (len(own), own.y.sum())
        assert each.assessment.metrics["auc"] == pytest.approx(roc_auc_score(own.y, own.p))
        assert each.assessment.metrics["recall"] == pytest.approx((own.p[own.y] > result.thresholds["lda"]).mean())


def test_numbers_are_cut_where_their_labels_say_and_small_groups_are_only_counted():
    frame = loans().assign(year=2000 + np.arange(240) % 12.0)
    frame.loc[:3, "year"] = np.nan
    found = subgroups(engine.compare(frame, "late", models=["nb"]), "nb", "year")
    assert [each.label for each in found] == ["Up to 2,004", "Over 2,004, up to 2,008", "Over 2,008", "Blank"]
    assert [each.rows for each in found] == [96, 80, 60, 4]
    assert [each.assessment is None for each in found] == [False, False, False, True]


def test_demographic_columns_come_first_and_the_target_makes_no_subgroups():
    result = engine.compare(loans().assign(mileage=np.arange(240) % 31, age_years=np.arange(240) % 50), "late")
    assert usual_subgroup_columns(result) == ["region", "age_years"]
    with refused("late"):
        subgroups(result, "lda", "late")


def test_a_subgroups_interval_covers_its_true_auc_and_still_tells_it_from_chance():
    """Two Gaussian classes a standard deviation apart have an AUC of 0.760."""
    random, intervals = np.random.default_rng(0), []
    for _ in range(12):
        frame = loans(1200).assign(site=np.resize(list("abcdefghijkl"), 1200))
        frame["marker"] = random.normal(size=1200) + (frame.late == "yes")
        result = engine.compare(frame, "late", features=["marker"], models=["lda"])
        intervals += [each.assessment.intervals["auc"] for each in subgroups(result, "lda", "site")]
    low, high = np.transpose(intervals)
    assert np.mean((low < 0.7602) & (high > 0.7602)) >= 0.93
    assert np.mean(low > 0.5) >= 0.9

import numpy as np
import pandas as pd
import pytest

import engine
from benchmarks.imputation import TRUTH, coefficients, coverage, missing_at_random
from engine.analysis.blanks import blank_patterns
from engine.analysis.fitted import full_fit
from engine.analysis.inspection.chained_equations import imputed_tables, match_means
from engine.analysis.inspection.export import explanation_dict
from engine.analysis.inspection.inference import infer
from engine.analysis.inspection.rubin import Pooled
from engine.present.report import Report

FRAME = missing_at_random(400, np.random.default_rng(1))
FIGURES = ["estimate", "std_error", "p_value"]


def compared(frame=FRAME, **settings):
    return engine.compare(frame, "y", **{"models": ["logistic"], "validation": "train", "impute": 3} | settings)


@pytest.mark.parametrize(
    ("complete", "degrees", "fraction"), [(np.inf, 7.028664143, 0.803368368), (30, 3.487424096, 0.830106014)]
)
def test_rubins_rules_give_the_answers_of_mice(complete, degrees, fraction):
    """mice::pool.scalar(c(1, 2, 3, 2.5, 0.5), rep(0.42, 5), n = complete + 1)"""
    pooled = Pooled.of(np.array([[1], [2], [3], [2.5], [0.5]]), np.array([[0.42]]), complete)
    assert (pooled.estimate[0], pooled.covariance[0, 0]) == pytest.approx((1.8, 1.71))
    assert np.ravel(pooled.degrees_and_missing_information(np.eye(1))) == pytest.approx([degrees, fraction])


def test_intervals_hold_the_truth_with_30_percent_missing_at_random():
    """Within two standard errors of 95% for these 240 intervals. The benchmark holds each term to 93% to 97%."""
    assert 0.92 <= coverage(60, rows=300, impute=4)["holds"].mean() <= 0.98


def test_imputing_removes_the_bias_of_complete_rows():
    frame = missing_at_random(12_000, np.random.default_rng(0))
    imputed, complete = coefficients(frame, impute=3), coefficients(frame)
    assert imputed["estimate"].to_dict() == pytest.approx(TRUTH.to_dict(), abs=0.1)
    assert complete["estimate"]["age"] < TRUTH["age"] - 0.4


def test_every_imputed_value_is_one_that_was_seen_and_the_draws_differ():
    data = compared().prepared.folds.whole.rows_by_class()
    first, second = imputed_tables(data, 2, 0)
    for j in data.rows.layout.with_blanks:
        assert set(first.rows.decoded(j)) == set(data.rows.decoded(j)[~data.rows.blank(j)])
        assert (first.rows.decoded(j) != second.rows.decoded(j)).any()


def test_rows_with_equal_predictions_are_all_donors():
    random = np.random.default_rng(0)
    assert len(set(match_means(np.ones((200, 1)), random.normal(size=200), np.ones((200, 1)), random))) > 70


def test_the_order_of_rows_and_columns_and_the_units_change_nothing_but_the_seed_does():
    usual = coefficients(FRAME, impute=3)
    other = coefficients(FRAME.iloc[::-1, ::-1].assign(age=FRAME["age"] * 12 + 50), impute=3)
    pd.testing.assert_series_equal(usual["p_value"], other["p_value"][usual.index], rtol=1e-5)
    assert not np.allclose(usual["estimate"], coefficients(FRAME, impute=3, seed=1)["estimate"])


def test_without_blanks_nothing_changes():
    pd.testing.assert_frame_equal(coefficients(FRAME.dropna(), impute=3), coefficients(FRAME.dropna()))


def test_the_json_has_complete_rows_beside_the_pooled_figures_and_one_test_for_each_term():
    said = explanation_dict(compared(), "logistic")
    table, alone = pd.DataFrame(said["coefficients"]).set_index("term")[1:], coefficients(FRAME.dropna())
    np.testing.assert_allclose(table[[f"complete_rows_{name}" for name in FIGURES]], alone[FIGURES], rtol=1e-6)
    assert table["missing_information"].between(0, 1).all()
    tests = {row["column"]: row["drop_p_value"] for row in said["importance"]}
    assert [tests[term.split()[0]] for term in table.index] == pytest.approx(list(table["p_value"]))


@pytest.mark.parametrize(
    "settings",
    [{"firth": True}, {"blank_flags": True}, {"curves": ["marker"]}, {"priors": "equal"}, {"group": "clinic"}],
    ids=str,
)
def test_other_options_are_pooled_too(settings):
    frame = FRAME.assign(clinic=np.arange(400) % 25) if "group" in settings else FRAME
    table = coefficients(frame, impute=3, **settings)
    assert table["std_error"].notna().all()
    assert table["degrees"].max() < (24 if "group" in settings else 400)


def test_several_classes_and_levels_with_no_complete_row():
    random = np.random.default_rng(0)
    frame = FRAME.assign(y=random.choice(list("abc"), 400), ward=random.choice(list("pqrs"), 400))
    frame = frame.assign(ward=frame["ward"].mask(frame["marker"].notna() & frame["noise"].notna()))
    rows = explanation_dict(compared(frame), "logistic")["coefficients"]
    assert len(rows) == 2 * 8
    assert all(row["std_error"] > 0 for row in rows)


def test_counts_are_imputed_as_the_people_they_stand_for():
    lines = FRAME.assign(n=1 + np.arange(400) % 3)
    people = lines.loc[lines.index.repeat(lines["n"])].drop(columns="n")
    apart = coefficients(people, impute=3, defaults_version=1)  # which does not take copied rows to be one person
    pd.testing.assert_frame_equal(coefficients(lines, impute=3, counts="n"), apart, rtol=1e-5)


@pytest.mark.parametrize("known", [FRAME.index < 5, FRAME["y"] == 1], ids=["in five rows", "in one class"])
def test_a_column_that_is_hardly_known_gives_no_p_values(known):
    frame = FRAME.assign(extra=pd.Series(np.random.default_rng(0).normal(size=400)).where(known))
    assert "'extra'" in infer(full_fit(compared(frame), "logistic")).reason


def test_a_survey_is_refused():
    with pytest.raises(engine.FourfoldError, match="survey design"):
        compared(FRAME.assign(w=1.5 + np.arange(400) % 3), weights="w")


def test_the_pattern_of_blanks():
    found, blank = blank_patterns(compared().prepared.design), FRAME.isna()
    assert found.by_class["1"].to_dict() == blank[FRAME["y"] == 1].sum()[["marker", "noise", "smoker"]].to_dict()
    patterns = dict(zip(found.patterns.itertuples(index=False, name=None), found.sizes, strict=True))
    assert patterns == blank[found.patterns.columns].value_counts().to_dict()


def test_the_report_says_what_was_done():
    result = compared(validation="cv", folds=3)
    page = Report(result).html()
    assert infer(full_fit(result, "logistic")).complete_rows.training.size == len(FRAME.dropna())
    for words in ("The pattern of blanks", "Imputed, and complete rows only", "predictive mean matching"):
        assert words in page
    assert "single imputation" not in page
    assert "filled with the training rows" not in page

"""Thresholds by goal: against a search of every cut, and judged on rows that did not choose them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import beta
from sklearn.metrics import confusion_matrix, f1_score, precision_score

import engine
from engine.analysis.compare import compare_tables, development_scores
from engine.analysis.decisions import (
    assessments_of,
    cuts_of,
    goal_leaders,
    goal_of,
    performances_of,
    predicted_by,
    verdict_of,
)
from engine.evaluation import performance
from engine.evaluation.confusion import Confusion
from engine.evaluation.goals import Goal, choose_cut
from engine.evaluation.ranking import Ranking
from engine.evaluation.rules import tuning_parts
from engine.present.comparison.tables import metrics_table
from engine.present.decisions import confusion_text
from engine.settings import Settings
from engine.tables.read import load_table
from tests.generate import codes, loans
from tests.said import refused


@pytest.fixture(scope="module")
def credit():
    return engine.compare(engine.load_sample("default"), "default", features=["balance", "student"])


@pytest.fixture(scope="module")
def penguins():
    return engine.compare(engine.load_sample("penguins"), "species", features=["bill_depth_mm", "body_mass_g"])


def goal_with(**settings):
    return Goal.of(Settings(**settings), ("No", "Yes"), 1, np.array([0.5, 0.5]))


def merit(goal, odds, positive, cut):
    """The goal written out row by row. Higher is better."""
    flagged, settings = odds > cut, goal.settings
    caught, alarms, missed = (flagged & positive).sum(), (flagged & ~positive).sum(), (~flagged & positive).sum()
    recall, fpr = caught / positive.sum(), alarms / (~positive).sum()
    return {
        "cost": -settings.miss_cost * missed - settings.alarm_cost * alarms,
        "recall": -flagged.sum() if recall >= settings.min_recall else -np.inf,
        "fpr": caught if fpr <= settings.max_fpr else -np.inf,
        "count": flagged.sum() if flagged.sum() <= settings.review_count else -np.inf,
        "f1": 2 * caught / (2 * caught + alarms + missed),
        "youden": recall - fpr,
    }[goal.kind]


scores = st.lists(st.integers(-6, 6).map(float), min_size=2, max_size=25)


@given(scores, scores, st.sampled_from(list(Settings.goal.choices)), st.sampled_from([0, 0.25, 0.5, 0.7, 1]))
def test_no_cut_serves_a_goal_better_than_the_chosen_one(positives, negatives, kind, share):
    goal = goal_with(goal=kind, miss_cost=4 * share, min_recall=share, max_fpr=share, review_count=4)
    odds, positive = np.array(positives + negatives), np.arange(len(positives + negatives)) < len(positives)
    best = max(merit(goal, odds, positive, cut) for cut in np.arange(-6.5, 7))
    assert merit(goal, odds, positive, choose_cut(Ranking.of(odds, positive), goal)) == pytest.approx(best)


@pytest.mark.parametrize("scheme", [{}, {"validation": "holdout"}, {"validation": "loo"}, {"group": "family"}])
def test_each_row_is_judged_at_a_threshold_that_other_rows_chose(scheme):
    frame = engine.load_sample("default").assign(family=lambda own: own.index // 4)[:4000]
    settings = {"features": ["balance"], "models": ["lda"], "goal": "cost", "miss_cost": 10, **scheme}
    result = engine.compare(frame, "default", **settings)
    evaluated, odds = result.evaluated, result.scored["lda"].odds(1)
    parts, expected = tuning_parts(evaluated.bounds, evaluated.groups), np.empty(len(evaluated), int)
    assert len(set(parts)) == 10
    for part in range(10):
        others = Ranking.of(odds[parts != part], evaluated.truth[parts != part] == 1)
        expected[parts == part] = odds[parts == part] > choose_cut(others, goal_of(result))
    if evaluated.groups is not None:
        assert pd.Series(parts).groupby(evaluated.groups).nunique().max() == 1
    confusion, found = confusion_matrix(evaluated.truth, expected), result.to_dict()["models"]["lda"]
    assert found["confusion"] == confusion.tolist()
    assert found["decision"]["cost"] == pytest.approx((10 * confusion[1, 0] + confusion[0, 1]) / len(odds))
    assert found["decision"]["f1"] == found["metrics"]["f1"] == pytest.approx(f1_score(evaluated.truth, expected))


def test_a_named_threshold_is_reported_with_what_it_gives():
    result = engine.compare(engine.load_sample("breast-cancer"), "diagnosis", goal="cost", miss_cost=10)
    rows, found = result.predictions(), result.to_dict()["models"]
    for model, cut in cuts_of(result).items():
        flagged = result.scored[model].odds(1) > cut
        assert found[model]["at_threshold"]["confusion"] == confusion_matrix(result.evaluated.truth, flagged).tolist()
        assert (rows[f"{model}_predicted"] == result.positive).sum() == flagged.sum()
    assert any(it["at_threshold"]["confusion"] != it["confusion"] for it in found.values())


@pytest.mark.parametrize("goal", ["cost", "recall", "fpr", "f1", "youden"])
@pytest.mark.parametrize("group", [None, "family"])
def test_test_rows_have_no_part_in_choosing_the_threshold(goal, group):
    frame = loans(600).assign(day=np.arange(600), family=np.arange(600) // 3)
    changed = frame.assign(late=np.r_[frame["late"][:420], frame["late"][420:][::-1]])
    shared = {"features": ["income", "ratio"], "goal": goal, "miss_cost": 3, "group": group}
    alone = engine.compare(frame[:420], "late", **shared)
    for rows in (frame, changed):
        result = engine.compare(rows[:420], "late", test=rows[420:], **shared)
        assert result.thresholds == pytest.approx(alone.thresholds)
        found = result.to_dict()["models"]["lda"]
        flagged = result.predictions()["lda:yes"] > found["threshold"]
        assert found["confusion"] == confusion_matrix(rows["late"][420:] == "yes", flagged).tolist()
        assert found["confusion"] == found["at_threshold"]["confusion"]
    first, second = (engine.compare(x, "late", time_column="day", split_at=420, **shared) for x in (frame, changed))
    assert first.thresholds == pytest.approx(second.thresholds)


def test_tuning_on_noise_shows_no_skill():
    random, honest, flattered = np.random.default_rng(0), [], []
    for _ in range(40):
        frame = pd.DataFrame({"x": random.normal(size=240), "y": np.resize(["a", "b"], 240)})
        result = engine.compare(frame, "y", models=["lda"], validation="holdout", holdout=0.5, goal="youden")
        honest.append(performances_of(result)["lda"].values["youden"])
        caught, alarms = result.scored["lda"].ranking(result.focus).flagged(cuts_of(result)["lda"])
        flattered.append((caught - alarms) / 60)
    assert abs(np.mean(honest)) < 0.04
    assert np.mean(flattered) > 0.08


def test_on_credit_default_the_tuned_thresholds_lie_near_the_bayes_threshold(credit):
    result = credit.with_settings(goal="cost", miss_cost=10)
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert found["goal"]["bayes_threshold"] == pytest.approx(1 / 11)
    assert found["goal"]["baseline_cost"] == pytest.approx(0.333)
    assert len(set(result.thresholds.values())) == 4
    for own in found["models"].values():
        low, high = own["decision"]["intervals"]["cost"]
        assert 0.05 < own["threshold"] < 0.2
        assert 0.1 < low < own["decision"]["cost"] < high < 0.2
    assert {"Cost per row", "Threshold"} <= set(metrics_table(result).index)
    assert result.metrics().loc["baseline", "cost"] == pytest.approx(0.333)


def test_the_verdict_reads_the_cross_fitted_decisions(credit):
    result = credit.with_settings(goal="f1", metric="f1")
    f1, pair = result.metrics()["f1"], verdict_of(result).pairs[0]
    assert pair.difference == pytest.approx(f1[pair.first] - f1[pair.second])
    assert goal_leaders(result)[0] == f1.idxmax()


def test_without_a_goal_nothing_is_tuned_or_added(credit):
    found = credit.to_dict()
    assert "goal" not in found
    assert "decision" not in found["models"]["lda"]


def test_a_count_to_review_is_met_exactly(credit):
    result = credit.with_settings(goal="count", review_count=250)
    assert [own.confusion[:, 1].sum() for own in assessments_of(result).values()] == [250] * 4


def test_a_two_class_cost_matrix_follows_the_sorted_classes():
    frame, shared = engine.load_sample("default"), {"features": ["balance"], "models": ["lda"], "goal": "cost"}
    plain = engine.compare(frame, "default", miss_cost=10, **shared)
    for positive in ("Yes", "No"):
        result = engine.compare(frame, "default", costs=[[0, 1], [10, 0]], positive=positive, **shared)
        assert abs(cuts_of(result)["lda"]) == pytest.approx(abs(cuts_of(plain)["lda"]))
        assert result.metrics()["cost"].tolist() == pytest.approx(plain.metrics()["cost"].tolist(), rel=0.02)


def test_a_base_rate_acts_as_repeating_one_class(credit):
    tripled = 3 * 333 / (3 * 333 + 9667)
    result = credit.with_settings(threshold=0.2, base_rate=tripled, miss_cost=10)
    truth, predicted = result.evaluated.truth, predicted_by(result, "lda")
    weights, values = np.where(truth == 1, 3, 1), performances_of(result)["lda"].values
    assert values["precision"] == pytest.approx(precision_score(truth, predicted, sample_weight=weights))
    assert values["cost"] == pytest.approx(np.average((truth != predicted) * np.where(truth, 10, 1), weights=weights))
    assert expit(goal_of(result).bayes_cut) == pytest.approx(1 / 31)
    rows = result.predictions()
    assert rows["lda_adjusted"].to_numpy() == pytest.approx(expit(logit(rows["lda:Yes"].to_numpy()) + np.log(3)))
    tuned = result.with_settings(goal="cost")
    assert cuts_of(tuned) == cuts_of(tuned.with_settings(base_rate=None, miss_cost=30))


def test_a_base_rate_starts_from_the_priors_that_were_set():
    frame, shared = engine.load_sample("default"), {"features": ["balance"], "models": ["lda"], "validation": "train"}
    adjusted = engine.compare(frame, "default", priors="equal", base_rate=0.2, **shared).predictions()["lda_adjusted"]
    refitted = engine.compare(frame, "default", priors={"No": 0.8, "Yes": 0.2}, **shared).predictions()["lda:Yes"]
    assert adjusted.to_numpy() == pytest.approx(refitted.to_numpy())


@pytest.mark.parametrize("base_rate", [None, 0.02])
def test_intervals_cover_the_truth(base_rate):
    goal, random = goal_with(miss_cost=10, base_rate=base_rate), np.random.default_rng(0)
    cells = np.array([[0.81, 0.09], [0.02, 0.08]])
    truth = performance.of_confusion(goal, Confusion((cells * 10**6).round().astype(int))).values
    draws = [
        performance.of_confusion(goal, Confusion(random.multinomial(500, cells.ravel()).reshape(2, 2)))
        for _ in range(600)
    ]
    for key in draws[0].intervals:
        covered = np.mean([own.intervals[key][0] <= truth[key] <= own.intervals[key][1] for own in draws])
        assert 0.92 < covered < 0.985, key


def test_repeated_rows_in_a_group_do_not_narrow_the_cost_interval():
    frame = engine.load_sample("default")[:2000].assign(person=range(2000))
    shared, widths = {"features": ["balance"], "models": ["lda"], "miss_cost": 10, "threshold": 0.1}, []
    for rows in (frame, pd.concat([frame] * 4)):
        result = engine.compare(rows, "default", group="person", **shared)
        widths.append(np.ptp(performances_of(result)["lda"].intervals["cost"]))
    assert widths[1] == pytest.approx(widths[0], rel=0.1)


def test_a_threshold_that_rounds_to_one_still_separates_rows():
    result = engine.compare(
        engine.load_sample("breast-cancer"), "diagnosis", models=["nb"], goal="count", review_count=50
    )
    assert result.thresholds["nb"] == 1
    assert assessments_of(result)["nb"].confusion[:, result.focus].sum() == 50
    assert confusion_text(result, "nb").startswith("At log-odds")


def test_a_cost_matrix_gives_the_class_of_least_expected_cost(penguins):
    costs = np.array([[0, 1, 1], [5, 0, 1], [9, 2, 0]])
    result = penguins.with_settings(goal="cost", costs=costs.tolist())
    expected = (np.exp(result.scored["qda"].log_posterior).T @ costs).argmin(axis=1)
    assert (predicted_by(result, "qda") == expected).all()
    assert (expected != predicted_by(penguins, "qda")).any()
    assert performances_of(result)["qda"].values["cost"] == pytest.approx(
        costs[result.evaluated.truth, expected].mean()
    )


def test_with_three_classes_a_goal_acts_on_the_class_in_focus(penguins):
    found = penguins.with_settings(goal="recall", min_recall=0.9).to_dict()["models"]["lda"]
    assert penguins.to_dict()["models"]["lda"]["per_class"]["Chinstrap"]["recall"] < 0.2
    assert found["per_class"]["Chinstrap"]["recall"] == found["decision"]["recall"] == pytest.approx(0.9, abs=0.04)
    assert found["per_class"]["Gentoo"]["recall"] > 0.95


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"goal": "recall", "min_recall": 1.2}, "from 0 to 1"),
        ({"goal": "cost", "miss_cost": -1}, "miss cost"),
        ({"goal": "cost", "miss_cost": 0, "alarm_cost": 0}, "No mistake costs anything"),
        ({"goal": "cost", "costs": [[0, 1], [1, 5]]}, "getting 'Yes' right costs more"),
        ({"goal": "cost", "costs": [[0, 1, 1]] * 3}, "3 rows, but there are 2 classes"),
        ({"goal": "count", "review_count": 10_001}, "only 10,000 are measured"),
    ],
)
def test_impossible_goals_are_refused(credit, settings, message):
    with pytest.raises(engine.FourfoldError, match=message):
        credit.with_settings(**settings).to_dict()


def test_a_recall_that_no_threshold_reaches_is_refused():
    frame = engine.load_sample("iris").assign(fold=lambda own: np.where(own.index < 50, 0, own.index % 3))
    with refused(80, "setosa"):
        engine.compare(frame, "species", fold_column="fold", positive="setosa", models=["lda"], goal="recall")


def test_the_inner_folds_show_progress_and_are_fitted_once():
    table, test = (load_table(loans(seed=seed), Settings()) for seed in (0, 1))
    heard = []
    result = compare_tables(table, Settings(target="late", goal="f1"), test, progress=lambda _, it: heard.append(it))
    assert any("threshold" in doing for doing in heard)
    assert development_scores(result.with_settings(goal="youden"))["lda"] is development_scores(result)["lda"]


def test_a_confident_recall_misses_as_few_rows_as_the_order_statistic_allows(credit):
    result = credit.with_settings(goal="recall", min_recall=0.9, recall_confidence=0.9)
    allowed = max(missed for missed in range(60) if beta.cdf(0.1, missed + 1, 333 - missed) >= 0.9)
    assert result.to_dict()["models"]["lda"]["at_threshold"]["confusion"][1][0] == allowed
    assert "recall_not_assured" in codes(credit.with_settings(goal="recall")) - codes(result)
    with refused(2302, 333):
        result.with_settings(min_recall=0.999).to_dict()

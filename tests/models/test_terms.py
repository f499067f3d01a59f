"""Tuned logistic regression's step functions and interactions: what they find, and that they stay honest."""

import json
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis.fitted import full_fit
from engine.analysis.inspection import effects
from engine.analysis.tuning import tuned_parameters
from engine.errors import FourfoldError
from engine.features.trees import FEWEST_ROWS, TreeTerms
from engine.present.models import added_terms_section, interactions_section
from engine.present.sections import Grid, Panels
from engine.scoring import from_json, to_json
from tests.generate import codes, interacting, loans, probabilities

TRIPLE = ["dose", "weight", "drug"]


@cache
def tuned(classes=2, **settings):
    frame = interacting(classes=classes).drop(columns="chance")
    return engine.compare(frame, "y", tune=True, models=["logistic"], validation="holdout", **settings)


def terms(chosen):
    return [term["columns"] for term in chosen.get("terms", [])]


def fitted(frame, weights=None, **settings):
    x = frame.drop(columns=["y", "chance"])
    return engine.LogisticRegression(tune=True, **settings).fit(x, frame.y, sample_weight=weights)


def later_loss(model, classes=2):
    """The log loss on new rows, less that of the true chances."""
    later = interacting(5000, classes, seed=1)
    shares = model.predict_proba(later.drop(columns=["y", "chance"]))
    return np.log(later.chance / shares[np.arange(len(later)), model.classes_.searchsorted(later.y)]).mean()


@pytest.mark.parametrize("classes", [2, 3])
def test_steps_and_an_interaction_of_three_are_found(classes):
    model, additive = (fitted(interacting(classes=classes), max_terms=most) for most in (None, 0))
    assert terms(model.chosen_)[:2] == [TRIPLE, ["fee"]]
    assert "terms" not in additive.chosen_
    assert later_loss(model, classes) < 0.1 < later_loss(additive, classes) - 0.15


def test_each_term_lowers_the_loss_of_new_rows_by_about_what_is_said():
    losses = [later_loss(model := fitted(interacting(), max_terms=most)) for most in range(3)]
    assert terms(model.chosen_) == [TRIPLE, ["fee"]]
    np.testing.assert_allclose(-np.diff(losses), [it["log_loss_fall"] for it in model.chosen_["terms"]], atol=0.03)


def test_an_interaction_that_was_asked_for_outlasts_the_limit():
    assert terms(tuned_parameters(tuned(max_terms=1, pair=("noise", "ward")), "logistic")) == [["noise", "ward"]]


def test_the_limit_is_said_to_need_tuning():
    assert "setting_unused" in codes(engine.compare(loans(), "late", max_terms=3, models=["logistic"], folds=2))
    assert "setting_unused" not in codes(tuned(max_terms=1, pair=("noise", "ward")))


@pytest.mark.parametrize(
    "settings",
    [
        {"group": "person", "validation": "holdout", "impute": 2},
        {"time_column": "person", "split_at": 700},
    ],
)
def test_other_splits_and_steps_with_extreme_values_and_a_rare_class(settings):
    frame = interacting().assign(person=np.arange(3000) // 3)
    frame.loc[:2, "y"], frame.loc[5:20, "dose"] = "rare", np.resize([1e300, -1e300], 16)
    result = engine.compare(frame, "y", features=[*TRIPLE, "fee"], tune=True, models=["logistic"], **settings)
    assert set(TRIPLE) in map(set, terms(tuned_parameters(result, "logistic")))
    assert result.metrics().log_loss["logistic"] < 0.5


def test_stored_links_get_no_step_functions():
    assert not any(isinstance(step, TreeTerms) for step in full_fit(tuned(defaults_version=1), "logistic").steps)


def test_terms_are_seldom_found_where_there_are_none():
    found = 0
    for random in map(np.random.default_rng, range(30)):
        x = random.normal(size=(700, 6))
        found += "terms" in engine.LogisticRegression(tune=True).fit(x, random.logistic(size=700) < x[:, 0]).chosen_
    assert found <= 4


def test_the_classes_of_held_out_rows_change_none_of_their_scores():
    frame = interacting(4000).drop(columns="chance").assign(fold=np.arange(4000) % 2)
    changed = frame.copy()
    changed.loc[frame.fold == 0, "y"] = np.roll(frame.y[frame.fold == 0], 1)
    results = [engine.compare(x, "y", fold_column="fold", tune=True, models=["logistic"]) for x in (frame, changed)]
    before, after = map(probabilities, results)
    assert results[0].metrics().auc["logistic"] > 0.85
    np.testing.assert_allclose(after[::2], before[::2], atol=1e-10)


def test_the_order_of_rows_and_columns_and_the_units_change_nothing():
    frame, later = interacting(), interacting(300, seed=1).drop(columns=["y", "chance"])
    expected = fitted(frame).predict_proba(later)
    np.testing.assert_allclose(fitted(frame[::-1]).predict_proba(later), expected, atol=1e-9)

    def restated(table):
        return table.assign(fee=table.fee / 7 + 1000, dose=table.dose * 1e-6).iloc[:, ::-1]

    np.testing.assert_allclose(fitted(restated(frame)).predict_proba(restated(later)), expected, atol=2e-3)


def test_weights_decide_which_rows_the_steps_follow():
    frame, other = interacting(), interacting(seed=2)
    both = pd.concat([frame, other.assign(y=other.y.map({"a": "b", "b": "a"}))])
    assert later_loss(fitted(both, np.repeat([1.9, 0.1], len(frame)))) < 0.1 < later_loss(fitted(both)) - 0.2


def test_a_counted_table_of_few_lines_shows_its_interaction_of_three():
    lines = pd.DataFrame(product(*[["low", "high"]] * 4), columns=["first", "second", "third", "y"])
    counts = np.where(lines.eq("high").sum(axis=1) % 2, 900, 100)
    model = fitted(lines.assign(chance=0), counts)
    assert terms(model.chosen_) == [["first", "second", "third"]]
    own = model.predict_proba(lines.drop(columns="y"))[np.arange(16), model.classes_.searchsorted(lines.y)]
    np.testing.assert_allclose(own, counts / 1000, atol=0.02)


def test_no_cut_point_is_a_value_and_no_bin_or_leaf_singles_out_a_few_rows():
    fit = full_fit(tuned(), "logistic")
    step, rows = next(it for it in fit.steps if isinstance(it, TreeTerms)), fit.whole.data.rows[: fit.whole.size]
    codes = {bins.column: bins.codes(rows) for bins in step.bins}
    for bins in (bins for bins in step.bins if bins.edges is not None):
        values = rows.decoded(rows.layout.places[bins.column])
        assert np.nanmin(np.abs(values - bins.edges[:, None])) > 1e-7
        assert np.bincount(codes[bins.column])[1:].min() >= FEWEST_ROWS
    for term in step.terms:
        for axes, cuts in zip(term.axes, term.cuts, strict=True):
            node, columns = np.zeros(len(rows), int), np.array([codes[name] for name in term.columns])
            while node[0] < len(axes):
                node = 2 * node + 1 + (columns[axes[node], np.arange(len(rows))] > cuts[node])
            assert np.unique(node, return_counts=True)[1].min() >= FEWEST_ROWS


def test_a_saved_model_gives_the_same_answers_and_the_right_reasons():
    model, later = engine.FittedModel.from_comparison(tuned()), interacting(400, seed=1)
    scored = engine.FittedModel(from_json(to_json(model.contents))).predict(later, reasons=3)
    np.testing.assert_allclose(scored["logistic:b"], model.predict(later)["logistic:b"], atol=1e-12)
    first = scored["reason_1"].astype(str).str.split().str[0]
    assert first[later.fee != 30].isin(TRIPLE).mean() > 0.85
    assert (first[(later.fee == 30) & (scored["logistic_predicted"] == "b")] == "fee").mean() > 0.9


@pytest.mark.parametrize(
    "damage",
    [
        lambda step: step["terms"][0]["axes"][0].__setitem__(0, 7),
        lambda step: step["terms"][0]["names"].append("more"),
        lambda step: [tree.pop() for tree in step["terms"][0]["leaves"][0]],
        lambda step: step["bins"].pop(),
        lambda step: step["bins"][0].update(edges=None),
        lambda step: next(it for it in step["bins"] if it["of_levels"]).update(of_levels=[1]),
        lambda step: next(it for it in step["bins"] if it["of_levels"]).update(of_levels=[1, 999]),
    ],
)
def test_a_damaged_file_is_refused(damage):
    document = json.loads(to_json(engine.FittedModel.from_comparison(tuned()).contents))
    damage(next(step for step in document["steps"] if step["step"] == "tree_terms"))
    with pytest.raises(FourfoldError, match="steps"):
        from_json(json.dumps(document))


def test_the_terms_are_listed_and_drawn():
    fit = full_fit(tuned(), "logistic")
    listed = next(block for block in added_terms_section(fit).blocks if isinstance(block, Grid)).values
    assert list(listed["term"][:2]) == ["dose × weight × drug", "fee"]
    assert listed["cumulative_share"].is_monotonic_increasing
    assert listed["cumulative_share"].iloc[-1] == pytest.approx(1)

    joint = effects.joint_dependence(fit, effects.interactions(fit)[0], 1, 0)
    assert (joint.across.name, joint.up.name, joint.held.levels) == ("dose", "weight", ("new", "old"))
    truth = np.multiply.outer([1, -1], np.outer(np.sign(joint.up.x - 70), np.sign(joint.across.x)))
    assert np.corrcoef(joint.log_odds.ravel(), truth.ravel())[0, 1] > 0.8
    maps = next(it for it in interactions_section(fit, (1, 0), [0]).blocks if isinstance(it, Panels)).figures
    np.testing.assert_allclose([figure.data[0].z for figure in maps], joint.log_odds, atol=1e-3)

    fee = effects.partial_dependence(fit, fit.whole.layout.places["fee"], 1, 0)
    assert fee.values.x[fee.log_odds.argmax()] == pytest.approx(30, abs=0.6)
    assert np.ptp(fee.log_odds) == pytest.approx(5, abs=1.2)

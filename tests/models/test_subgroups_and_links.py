"""Tuned QDA's mixtures and tuned naive Bayes's tree: what they find, what they keep private, and how they are shown."""

import json
from functools import cache
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import engine
from benchmarks import stability
from engine.analysis.boundaries import picture
from engine.analysis.fitted import full_fit
from engine.analysis.inspection.naive import term_table
from engine.errors import FourfoldError
from engine.features.steps import transformed
from engine.models.qda.mixture import ClassPoints, doublings
from engine.present.boundaries import picture_section
from engine.present.models.learned import full_model_section, parameters_section
from engine.present.sections import Chart, Grid, Panels
from engine.scoring import from_json, to_json
from tests.generate import clustered, probabilities

FINDS = {"qda": "subgroups", "nb": "dependencies"}
CLASSIFIERS = {"qda": engine.QDA, "nb": engine.NaiveBayes}
both = pytest.mark.parametrize("model", FINDS)


def compared(frame, **settings):
    result = engine.compare(frame, "y", **{"tune": True, "models": list(FINDS), "validation": "train"} | settings)
    assert all(key in full_fit(result, model).chosen for model, key in FINDS.items())
    return result


@cache
def tuned(classes=2):
    return compared(clustered(classes=classes), validation="cv", folds=3)


@pytest.mark.parametrize("classes", [2, 3])
def test_they_follow_clouds_that_a_stored_analysis_cannot(classes):
    stored = engine.compare(clustered(classes=classes), "y", tune=True, models=list(FINDS), folds=3, defaults_version=1)
    assert not any(key in full_fit(stored, model).chosen for model, key in FINDS.items())
    assert (tuned(classes).metrics().log_loss < 0.8 * stored.metrics().log_loss)[list(FINDS)].all()
    assert (tuned(classes).metrics().auc[list(FINDS)] > 0.9).all()
    links = tuned(classes).to_dict()["models"]["nb"]["chosen"]["dependencies"]
    assert [{link["column"], link["on"]} for link in json.loads(json.dumps(links))] == [{"age", "dose"}]


@pytest.mark.parametrize("maker", [stability.independent, stability.noise])
def test_they_are_seldom_found_where_there_are_none(maker):
    assert max(stability.discoveries(maker, 500, 15)) <= 1


def test_the_classes_of_held_out_rows_change_none_of_their_scores():
    frame = clustered(2000).assign(fold=np.arange(2000) % 2)
    changed = frame.assign(y=frame.y.where(frame.fold == 1, np.roll(frame.y, 2)))
    settings = {"tune": True, "models": list(FINDS), "fold_column": "fold"}
    before, after = (probabilities(engine.compare(x, "y", **settings)) for x in (frame, changed))
    np.testing.assert_allclose(after[::2], before[::2], atol=1e-6)
    assert ((before[::2, [0, 2]] > 0.5) == (frame.y[::2] == "ill").to_numpy()[:, None]).mean() > 0.8


def test_a_mixture_is_a_sum_of_gaussian_densities():
    fit = full_fit(compared(clustered()[["age", "dose", "y"]]), "qda")
    mixture, rows = fit.classifier, transformed(fit.whole.data.rows[:50], fit.steps)
    logs = []
    for height, whitening, centre in zip(mixture.heights, mixture.whitening, mixture.centre, strict=True):
        bell = multivariate_normal(np.linalg.solve(whitening, centre), np.linalg.inv(whitening.T @ whitening))
        logs.append(height + bell.logpdf(rows.matrix[:2].T) - bell.logpdf(bell.mean))
    wanted = [logsumexp(np.array(logs)[np.equal(mixture.owners, k)], axis=0) for k in range(2)]
    np.testing.assert_allclose(mixture.scores(rows), wanted, atol=1e-8)


def test_no_column_has_two_parents_and_the_links_have_no_cycle():
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 4))
    odds = 2 * (x[:, 0] * x[:, 1] + x[:, 1] * x[:, 2] + x[:, 0] * x[:, 2] + x[:, 2] * x[:, 3])
    fitted = engine.NaiveBayes(tune=True).fit(x, odds + random.logistic(size=3000) > 0)
    parents = {link["column"]: link["on"] for link in fitted.chosen_["dependencies"]}
    assert len(parents) == len(fitted.chosen_["dependencies"]) == 3
    assert len({*parents, *parents.values()}) == 4


@both
@pytest.mark.parametrize("classes", [2, 3])
def test_it_saves_and_its_reasons_add_up(model, classes):
    result, later = tuned(classes), clustered(200, classes, seed=1)
    later.loc[:3, "age"], later.loc[2:5, "ward"] = np.nan, "never seen"
    fitted = engine.FittedModel.from_comparison(result, model)
    scored = engine.FittedModel(from_json(to_json(fitted.contents))).predict(later, reasons=2)
    np.testing.assert_allclose(scored.filter(like=":"), fitted.predict(later).filter(like=":"), atol=1e-12)
    assert scored["reason_1"].dropna().str.match("age|dose").mean() > 0.85
    fit = full_fit(result, model)
    average, parts = fit.scorer.contributions(fit.whole.data.rows, list(range(classes)))
    np.testing.assert_allclose(average[:, None] + parts.sum(axis=1), fit.scorer.scores(fit.whole.data.rows), atol=1e-8)


@pytest.mark.parametrize(
    ("model", "damage"),
    [
        ("qda", lambda rule: rule["owners"].pop()),
        ("qda", lambda rule: rule["owners"].__setitem__(0, 7)),
        ("qda", lambda rule: rule.update(owners=[0] * len(rule["owners"]))),
        ("qda", lambda rule: rule["centre"].pop()),
        ("nb", lambda rule: rule["dependencies"][0].update(parent=99)),
        ("nb", lambda rule: rule["dependencies"][0].update(column_span=0)),
        ("nb", lambda rule: [table.pop() for table in rule["dependencies"][0]["table"]]),
    ],
)
def test_a_damaged_file_is_refused(model, damage):
    document = json.loads(to_json(engine.FittedModel.from_comparison(tuned(), model).contents))
    damage(document["rule"])
    with pytest.raises(FourfoldError, match="rule"):
        from_json(json.dumps(document))


def test_set_priors_reweight_the_posterior():
    frame = clustered()
    observed, given = (probabilities(compared(frame, priors=it)).reshape(-1, 2, 2) for it in ("observed", "equal"))
    weights = observed / frame.y.value_counts().sort_index().to_numpy()
    np.testing.assert_allclose(given, weights / weights.sum(axis=2, keepdims=True), atol=1e-9)


@both
@pytest.mark.parametrize("weight", [0.7, 2])
def test_weights_and_counts_set_the_odds(model, weight):
    """The ill rows of one ward stand for nine times as many, which is all that the ward has to say."""
    frame = clustered(3000 if weight < 1 else 60_000)
    frame = frame.assign(age=frame.age.round(), dose=np.log(frame.dose).round(1)).drop(columns="noise")
    frame = frame.value_counts().reset_index()
    x, heavy = frame[["age", "dose", "ward"]], (frame.y == "ill") & (frame.ward == "a")
    weights = np.where(heavy, 9, 1) * weight * frame["count"]
    fitted = CLASSIFIERS[model](tune=True).fit(x, frame.y, sample_weight=weights)
    assert FINDS[model] in fitted.chosen_
    a, b, c = (fitted.decision_function(x.assign(ward=ward)) for ward in "abc")
    doubtful = np.abs(a + b) < 4
    # One temperature sharpens the chessboard's edges and the ward's effect alike, so this is only near log 9.
    assert 0.65 < np.median((b - a)[doubtful]) / np.log(9) < 1.6
    assert np.median((b - c)[doubtful]) == pytest.approx(0, abs=0.4)


@both
def test_a_long_table_is_searched_on_a_sample_and_fitted_on_all(model, monkeypatch):
    frame, later = clustered(8000), clustered(3000, seed=1)
    monkeypatch.setattr("engine.models.tuning.inner.SEARCH_ROWS", 1000)

    def loss(rows):
        fitted = CLASSIFIERS[model](tune=True).fit(rows.drop(columns="y"), rows.y)
        assert FINDS[model] in fitted.chosen_
        return -np.log(fitted.predict_proba(later.drop(columns="y"))[np.arange(3000), (later.y == "well") * 1]).mean()

    assert loss(frame) < 0.95 * loss(frame[:1000])


@pytest.mark.parametrize(("people", "rows_each", "apart"), [(3, 1, False), (3, 20, False), (60, 1, True)])
def test_a_few_unusual_people_get_no_subgroup(people, rows_each, apart):
    random, person = np.random.default_rng(0), np.r_[np.arange(300), 300 + np.arange(people).repeat(rows_each)]
    points = np.vstack([np.ones(len(person)), random.normal(12.0 * (person >= 300), 1, (2, len(person)))])
    rows = ClassPoints(0, points.astype(np.float32), np.ones(len(person), np.float32), person)
    for found in islice(doublings(rows), 5):
        centres = -np.linalg.solve(found.maps[:, :, 1:], found.maps[:, :, :1])
        assert (np.abs(centres - 12).max(axis=1).min() < 1) == apart


@pytest.mark.parametrize(("people", "rows_each", "shown"), [(4, 1, False), (4, 20, False), (80, 1, True)])
def test_a_cell_of_a_few_people_adds_nothing(people, rows_each, shown):
    random = np.random.default_rng(0)
    ward, town = random.choice(list("ab"), 600), random.choice(["east", "west"], 600)
    town[np.flatnonzero(ward == "b")[:30]] = "north"
    ill = ((ward == "a") == (town == "east")) ^ (random.random(600) < 0.1)
    frame = pd.DataFrame({"ward": ward, "town": town, "y": ill, "person": np.arange(600)})
    few = pd.DataFrame({"ward": "a", "town": "north", "y": True, "person": 600 + np.arange(people).repeat(rows_each)})
    result = engine.compare(pd.concat([frame, few], ignore_index=True), "y", group="person", tune=True, models=["nb"])
    fit = full_fit(result, "nb")
    cells = [name for name in term_table(fit, fit.classifier).index if " and " in name]
    assert len(cells) == 5 + shown
    assert any("north" in name and "ward: a" in name for name in cells) == shown


def test_the_subgroups_are_named_and_drawn_where_the_clouds_are():
    result = tuned()
    drawn = picture(result, "slice", ["age", "dose"], (False, True))
    assert list(drawn.subgroups) == ["qda"]
    centres = np.array([(it[0, 0] / 10 - 3.5, np.log(it[1, 0])) for _, it in drawn.subgroups["qda"]])
    assert np.mean(centres.round().sum(axis=1) % 2 == [it.k for it, _ in drawn.subgroups["qda"]]) > 0.8
    assert all(
        ("high age" in it.traits) == (at[0, 0] > 60) for it, at in drawn.subgroups["qda"] if abs(at[0, 0] - 55) > 6
    )
    for axes in (["age", "dose"], ["age"]):
        drawn = picture(result, "slice", axes)
        panels = next(it for it in picture_section(result, drawn).walk() if isinstance(it, Panels))
        numbers = [trace.text[0] for trace in panels.figures[0].data if getattr(trace, "mode", "") == "markers+text"]
        assert numbers == [str(it.number) for it, _ in drawn.subgroups["qda"]]
    listed = next(it for it in parameters_section(result, full_fit(result, "qda")).walk() if isinstance(it, Grid)).frame
    shares = listed["Share of class"].str.rstrip("%").astype(float).groupby(listed["Class"]).sum()
    np.testing.assert_allclose(shares, 100, atol=2)


def test_the_tree_is_drawn_and_the_table_of_terms_gives_the_scores():
    result = tuned()
    fit = full_fit(result, "nb")
    tree = next(it for it in full_model_section(result, "nb").walk() if isinstance(it, Chart)).figure.data[-1]
    assert sorted(name.strip() for name in tree.text) == ["age", "dose"]
    assert list(tree.x) == [0, 1]
    cells = term_table(fit, fit.classifier).filter(like=" and ", axis=0)
    table = fit.recalibration.temperature * fit.classifier.dependencies[0].table
    np.testing.assert_allclose(cells.abs().sum(), np.abs(table).sum(axis=(1, 2)))

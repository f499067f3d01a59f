"""The scorecard as a model: its bins and points, its folds, and its saved form."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import engine
from engine.analysis.cut_offs import cut_off_table
from engine.analysis.decisions import predicted_by
from engine.analysis.export import predictions_frame
from engine.analysis.tuning import selected_columns
from engine.cli import main
from engine.present.credit import scorecard_view
from engine.scoring import from_json, to_json
from tests.generate import loans


def measured(frame, **settings):
    return scorecard_view(engine.compare(frame, "late", models=["logistic"], **settings))


def in_table_order(found):
    return found.held_out_points[np.argsort(found.result.evaluated.positions)]


def auc(found, model="scorecard"):
    return found.result.scored[model].auc


def test_weight_of_evidence_of_given_cut_points_and_blanks():
    frame = loans(2000)
    frame.loc[::9, "income"] = np.nan
    income = measured(frame, cut_points={"income": [40_000, 50_000]}).model.card.evidence["income"]
    bins = pd.cut(frame["income"], [0, 40_000, 50_000, np.inf], labels=False).fillna(3)
    shares = pd.crosstab(bins, frame["late"], normalize="columns")
    woe = np.log(shares["no"] / shares["yes"])
    assert income.woe == pytest.approx(woe.to_numpy())
    assert income.information.sum() == pytest.approx((shares["no"] - shares["yes"]) @ woe)
    assert income.bins.labels == ("up to 40,000", "over 40,000, up to 50,000", "over 50,000", "(blank)")


def test_bins_are_monotone_unless_that_is_turned_off():
    random = np.random.default_rng(0)
    age = random.uniform(18, 80, 4000)
    late = np.where(random.random(4000) < 0.05 + ((age - 45) / 50) ** 2, "yes", "no")
    monotone, free = (measured(pd.DataFrame({"age": age, "late": late}), monotone=on) for on in (True, False))
    assert (np.diff(monotone.model.card.evidence["age"].woe[:-1]) < 0).all()
    woe = free.model.card.evidence["age"].woe
    assert 0 < woe.argmax() < len(woe) - 2
    assert auc(free) > auc(monotone) + 0.03


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_points_are_the_logistic_model_on_the_chosen_scale(positive):
    frame = loans(1500)
    found = measured(frame, validation="train", positive=positive, base_score=500, base_odds=3, points_to_double=40)
    woe, regions = [], pd.Categorical(frame["region"]).codes
    for name in found.model.points:
        own = found.model.card.evidence[name]
        woe.append(
            own.woe[np.take(own.bins.of_level, regions) if name == "region" else own.edges.searchsorted(frame[name])]
        )
    peer = LogisticRegression(C=np.inf, tol=1e-10).fit(np.transpose(woe), frame["late"] != positive)
    start = round(500 + 40 * (peer.intercept_[0] - np.log(3)) / np.log(2))
    points = start + np.rint(40 / np.log(2) * peer.coef_.T * woe).sum(axis=0)
    assert in_table_order(found).tolist() == points.tolist()
    assert predictions_frame(found.result)[f"scorecard:{positive}"].to_numpy() == pytest.approx(
        1 / (1 + 3 * 2 ** ((points - 500) / 40))
    )
    assert auc(found) == pytest.approx(roc_auc_score(frame["late"] != positive, points))


def test_points_never_run_against_the_weight_of_evidence():
    model = scorecard_view(engine.compare(engine.load_sample("breast-cancer"), models=["lda"], folds=2)).model
    assert "reversed" in model.card.left_out.values()
    assert all(own @ model.card.evidence[name].woe >= 0 for name, own in model.points.items())


def test_it_is_off_unless_asked_for_and_is_then_compared_on_the_same_folds():
    frame = loans(900).round({"ratio": 2}).assign(fold=np.arange(900) % 3)
    frame.loc[::10, "ratio"] = np.nan
    assert "scorecard" not in engine.compare(frame, "late", fold_column="fold").to_dict()["models"]
    result = engine.compare(frame, "late", fold_column="fold", models=["lda", "scorecard"])
    assert len(result.to_dict(explain=True)["verdict"]["pairs"]) == 1
    held = frame["fold"] == 0
    apart = engine.compare(frame[~held].drop(columns="fold"), "late", models=["scorecard"], validation="train")
    expected = engine.FittedModel.from_comparison(apart).predict(frame[held])["scorecard:yes"]
    assert result.predictions()["scorecard:yes"][held].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("rows", [600, 26_000])
def test_the_order_of_rows_and_columns_and_a_logarithm_change_no_point(rows):
    frame = loans(rows).round({"income": -3, "ratio": 2})
    plain = measured(frame, validation="train").model
    other = measured(frame.sample(frac=1, random_state=0).iloc[:, ::-1], validation="train", log=["income"]).model
    assert [bins.labels for bins in plain.bins] == [bins.labels for bins in other.bins]
    assert (plain.card.start, plain.card.points) == (other.card.start, other.card.points)


def test_noise_scores_no_better_than_chance():
    aucs = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.normal(size=(300, 25))).add_prefix("x")
        found = measured(frame.assign(late=random.choice(["no", "yes"], 300)), folds=4)
        aucs.append(found.result.scored["scorecard"].auc_within_folds)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    "settings",
    [
        {"validation": "loo"},
        {"validation": "holdout"},
        {"test": loans(500, seed=1), "goal": "youden"},
        {"time_column": "year", "split_at": 2003},
    ],
)
def test_every_validation(settings):
    frame = loans(1200).assign(year=2000 + np.arange(1200) % 5)
    found = measured(frame, features=["income", "ratio", "region"], **settings)
    assert auc(found) == pytest.approx(auc(found, "logistic"), abs=0.04)
    assert found.model.card.evidence["income"].counts.sum() == 1200
    assert from_json(to_json(found.saved())).cut_off == found.cut_off


def test_tuning_and_recalibration_leave_it_alone():
    plain, tuned = (measured(loans(600), folds=2, tune=on, recalibrate=on) for on in (False, True))
    assert plain.held_out_points.tolist() == tuned.held_out_points.tolist()
    assert [note.code for note in tuned.model.card.notes] == ["setting_unused"]


def test_it_uses_the_columns_that_the_user_chose():
    frame = loans(3000).assign(noise=np.random.default_rng(1).normal(size=3000))
    assert "noise" not in measured(frame).model.points
    assert measured(frame, features=["noise", "ratio"]).model.points.keys() == {"noise", "ratio"}
    assert "noise" in measured(frame, cut_points={"noise": [0]}).model.points
    few = scorecard_view(
        engine.compare(engine.load_sample("breast-cancer"), models=["logistic"], max_features=3, folds=2)
    )
    assert (
        set(few.model.points)
        == set(selected_columns(few.result, "logistic"))
        == set(selected_columns(few.result, "scorecard"))
    )


def test_a_chosen_column_that_cannot_stay_is_named():
    frame = engine.load_sample("breast-cancer")
    chosen = list(frame.select_dtypes("number"))[:12]
    found = scorecard_view(engine.compare(frame, features=chosen, models=["lda"], folds=2))
    (note,) = (note for note in found.model.card.notes if note.code == "reversed_points")
    assert set(note.columns) == set(chosen) - set(found.model.points)


def test_cut_offs():
    found = measured(loans(800), miss_cost=5)
    result, points = found.result, found.held_out_points
    bad = result.evaluated.truth == result.focus
    for row in cut_off_table(result, points).iloc[::7].itertuples():
        approved = points >= row.cut_off
        cost = np.mean(5 * (approved & bad) + (~approved & ~bad))
        assert (row.approval_rate, row.bad_rate, row.cost) == pytest.approx(
            (approved.mean(), bad[approved].mean(), cost)
        )
    assert cut_off_table(result.with_settings(base_rate=0.02), points)["bad_rate"][0] == pytest.approx(0.02)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"base_odds": 1, "points_to_double": 2},  # the threshold falls exactly on a score that rows have
        {"positive": "no", "threshold": 0.7},
        {"goal": "cost", "miss_cost": 5, "base_rate": 0.1},
        {"goal": "cost", "costs": [[0, 1], [3, 0]]},
        {"goal": "recall"},
    ],
)
def test_the_printed_card_the_screen_and_the_saved_model_decide_every_row_alike(settings):
    frame = loans(1000).round({"income": -3, "ratio": 2})  # so that many rows lie on a cut point
    frame.loc[::9, "income"], frame.loc[::7, "region"] = np.nan, None
    found = measured(frame, validation="train", features=["income", "ratio", "region"], **settings)
    by_hand = np.full(len(frame), found.model.card.start)
    for name, points in found.model.points.items():
        own = found.model.card.evidence[name]
        of_label = {level: k for k, label in enumerate(own.bins.labels) for level in label.split(", ")}
        bins = (
            frame[name].map(of_label)
            if name == "region"
            else pd.cut(frame[name], [-np.inf, *own.edges, np.inf], labels=False)
        )
        by_hand += points[bins.fillna(-1).astype(int)]
    model, declined = engine.FittedModel(from_json(to_json(found.saved()))), by_hand < found.cut_off
    assert 0.05 < declined.mean() < 0.95
    for rows in (frame, frame.assign(ratio=frame["ratio"].astype("float32").astype(float))):
        scored = model.predict(rows)
        assert scored["scorecard_points"].tolist() == by_hand.tolist()
        assert ((scored["scorecard_predicted"] == found.result.positive) == declined).all()
    on_screen = predicted_by(found.result, "scorecard") == found.result.focus
    assert (on_screen == declined[found.result.evaluated.positions]).all()


def test_a_cut_off_in_points_becomes_a_threshold_and_comes_back():
    found = measured(loans(600))
    assert found.model.card.scaling.threshold_at(found.cut_off) == 0.5
    for points in range(200, 900, 13):
        result = found.result.with_settings(threshold=found.model.card.scaling.threshold_at(points))
        assert scorecard_view(result).cut_off == points


def test_the_reasons_for_a_decline_are_the_bins_that_lose_most_against_the_average():
    frame = loans(1500)
    found = measured(frame, features=["income", "ratio"])
    earned, words = {}, {}
    for name, points in found.model.points.items():
        own = found.model.card.evidence[name]
        bins = own.edges.searchsorted(frame[name])
        earned[name], words[name] = points[bins], np.take(own.bins.labels, bins)
    worst = (pd.DataFrame(earned) - pd.DataFrame(earned).mean()).idxmin(axis=1)
    scored = engine.FittedModel(found.saved()).predict(frame, reasons=1).query("scorecard_predicted == 'yes'")
    assert set(worst[scored.index]) == {"income", "ratio"}
    assert scored["reason_1"].tolist() == [f"{worst[row]} is {words[worst[row]][row]}" for row in scored.index]


def test_the_command_saves_scores_validates_and_reports_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    loans(600).to_csv("loans.csv", index=False), loans(400, seed=1).to_csv("later.csv", index=False)
    main(["compare", "loans.csv", "--target", "late", "--json", "--scorecard", "card.json"])
    assert list(json.loads(capsys.readouterr().out)["models"]) == ["logistic", "lda", "qda", "nb"]
    flags = ["--models", "scorecard", "--save-model", "same.json", "--report", "report.html"]
    main(["compare", "loans.csv", "--target", "late", *flags])
    assert (tmp_path / "same.json").read_text() == (tmp_path / "card.json").read_text()
    assert (tmp_path / "report.html").read_text().count("Start from ") == 1
    main(["predict", "card.json", "later.csv", "--output", "scored.csv"])
    capsys.readouterr()
    main(["validate", "card.json", "later.csv", "--json"])
    scored, validation = pd.read_csv("scored.csv"), json.loads(capsys.readouterr().out)
    assert validation["metrics"]["auc"] == pytest.approx(
        roc_auc_score(scored["late"] == "no", scored["scorecard_points"])
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model["rule"]["points"][0].pop(),
        lambda model: model["rule"]["points"].pop(),
        lambda model: model["rule"]["scaling"].update(factor=0),
        lambda model: model["steps"][1]["columns"][0]["boundaries"].reverse(),
        lambda model: model["steps"][1]["columns"][0].update(column="region"),
        lambda model: model["steps"].pop(),
    ],
)
def test_a_damaged_card_is_refused(damage):
    model = json.loads(to_json(measured(loans(600), folds=2).saved()))
    damage(model)
    with pytest.raises(engine.FourfoldError, match="damaged"):
        from_json(json.dumps(model))


@pytest.mark.parametrize(
    ("frame", "settings", "culprit"),
    [
        (loans(classes=3), {}, "are 3"),
        (loans(), {"cut_points": {"income": "40,000 50000"}}, "'40,000'"),
        (loans(), {"cut_points": {"region": "1"}}, "'region'"),
        (loans(), {"cut_points": {"incom": "1"}}, "Did you mean 'income'"),
    ],
)
def test_refusals_name_the_culprit(frame, settings, culprit):
    with pytest.raises(engine.FourfoldError, match=culprit):
        measured(frame, **settings)


@pytest.mark.parametrize(("blanks", "scores"), [(9, False), (10, True)])
def test_a_handful_of_blanks_earns_no_points(blanks, scores):
    frame = loans(600)
    frame.loc[frame.index[frame["late"] == "yes"][:blanks], "income"] = np.nan
    assert (measured(frame).model.points["income"][-1] < 0) == scores

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import engine
from engine.analysis.credit.scorecard import cut_off_table, measure_scorecard
from tests.generate import loans


def measured(frame, **settings):
    result = engine.compare(frame, "late", models=["logistic"], **settings)
    return result, measure_scorecard(result)


def test_weight_of_evidence_of_given_cut_points_and_blanks():
    frame = loans(2000)
    frame.loc[::9, "income"] = np.nan
    income = measured(frame, cut_points={"income": [40_000, 50_000]})[1].card.bins["income"]
    bins = pd.cut(frame["income"], [0, 40_000, 50_000, np.inf], labels=False).fillna(3)
    shares = pd.crosstab(bins, frame["late"], normalize="columns")
    woe = np.log(shares["no"] / shares["yes"])
    assert income.woe == pytest.approx(woe.to_numpy())
    assert income.information.sum() == pytest.approx((shares["no"] - shares["yes"]) @ woe)
    assert income.labels() == ["up to 40,000", "over 40,000, up to 50,000", "over 50,000", "(blank)"]


def test_bins_are_monotone_unless_that_is_turned_off():
    random = np.random.default_rng(0)
    age = random.uniform(18, 80, 4000)
    frame = pd.DataFrame(
        {"age": age, "late": np.where(random.random(4000) < 0.05 + ((age - 45) / 50) ** 2, "yes", "no")}
    )
    monotone, free = (measured(frame, monotone=on)[1] for on in (True, False))
    assert (np.diff(monotone.card.bins["age"].woe[:-1]) < 0).all()
    assert 0 < free.card.bins["age"].woe.argmax() < len(free.card.bins["age"].woe) - 2
    assert free.rounded.auc > monotone.rounded.auc + 0.03


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_points_are_the_logistic_model_on_the_chosen_scale(positive):
    frame = loans(1500)
    result, found = measured(
        frame, validation="train", positive=positive, base_score=500, base_odds=3, points_to_double=40
    )
    card = found.card
    codes = {"region": lambda own: own.of_level[pd.Categorical(frame["region"]).codes]}
    woe = [
        own.woe[codes[name](own) if name in codes else np.searchsorted(own.edges, frame[name])]
        for name, own in card.bins.items()
        if name in card.points
    ]
    peer = LogisticRegression(C=np.inf, tol=1e-10).fit(np.transpose(woe), frame["late"] != positive)
    exact = (500 + 40 * (peer.decision_function(np.transpose(woe)) - np.log(3)) / np.log(2))[result.evaluated.positions]
    assert found.unrounded.odds(result.focus) == pytest.approx(card.scaling.risk(exact), abs=1e-4)
    assert np.abs(found.scores - exact).max() <= (len(card.points) + 1) / 2
    assert found.rounded.auc == pytest.approx(roc_auc_score(result.evaluated.truth != result.focus, found.scores))


def test_points_never_run_against_the_weight_of_evidence():
    card = measure_scorecard(engine.compare(engine.load_sample("breast-cancer"), models=["lda"], folds=2)).card
    assert "reversed" in card.left_out.values()
    assert all(own @ card.bins[name].woe > 0 for name, own in card.exact_points.items())


def test_held_out_classes_change_no_held_out_score():
    frame = loans(900).assign(fold=np.arange(900) % 3)
    changed = frame.assign(late=frame["late"].mask(frame["fold"] == 0, frame["late"].to_numpy()[::-1]))
    scores = []
    for table in (frame, changed):
        result, found = measured(table, fold_column="fold")
        scores.append(found.scores[np.argsort(result.evaluated.positions)])
    assert (scores[0][::3] == scores[1][::3]).all()
    assert (scores[0][1::3] != scores[1][1::3]).any()


def test_noise_scores_no_better_than_chance():
    aucs = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        frame = (
            pd.DataFrame(random.normal(size=(300, 25))).add_prefix("x").assign(late=random.choice(["no", "yes"], 300))
        )
        aucs.append(measured(frame, folds=4)[1].rounded.auc_within_folds)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    "settings",
    [
        {"validation": "loo"},
        {"validation": "holdout"},
        {"test": loans(500, seed=1)},
        {"time_column": "year", "split_at": 2003},
    ],
)
def test_every_validation(settings):
    result, found = measured(
        loans(1200).assign(year=2000 + np.arange(1200) % 5), features=["income", "ratio", "region"], **settings
    )
    assert found.rounded.auc == pytest.approx(result.scored["logistic"].auc, abs=0.04)
    assert found.card.bins["income"].counts.sum() == 1200


def test_cut_offs():
    result, found = measured(loans(800), miss_cost=5)
    bad, table = result.evaluated.truth == result.focus, cut_off_table(result, found.scores)
    for row in table.iloc[::7].itertuples():
        approved = found.scores >= row.cut_off
        cost = np.mean(5 * (approved & bad) + (~approved & ~bad))
        assert (row.approval_rate, row.bad_rate, row.cost) == pytest.approx(
            (approved.mean(), bad[approved].mean(), cost)
        )
    assert cut_off_table(result.with_settings(base_rate=0.02), found.scores)["bad_rate"][0] == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("frame", "settings", "culprit"),
    [
        (loans(classes=3), {}, "has 3"),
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
    card = measured(frame)[1].card
    assert (card.points["income"][-1] < 0) == scores

"""Costs that are columns: the rule, the money, and the same decision wherever the model goes."""

import json

import numpy as np
import pandas as pd
import pytest

import engine
from benchmarks import money
from benchmarks.claims import shares
from engine.analysis.cut_offs import approval_curve, cut_off_table, money_table
from engine.cli import main
from engine.present.credit import scorecard_view
from engine.present.decisions import headline
from engine.present.prediction import case_fields, score_case
from engine.present.report import Report
from engine.reviews.columns import needed_columns, view_without
from engine.reviews.links import link_query, parse_link
from engine.reviews.view import View
from engine.scoring import fingerprint, from_json, model_of, to_json, with_decision
from engine.settings import Settings
from tests.scoring.exporting import EXPORTS, assert_agree, predicted, run_exports

BOOK = money.loan_book(np.random.default_rng(0), 1500).assign(rate=np.random.default_rng(1).uniform(0.05, 0.3, 1500))
BAD = (BOOK["bad"] == "yes").to_numpy()
INTEREST = BOOK["amount"] * BOOK["rate"]
BY_ROW = {"goal": "cost", "miss_cost": "amount", "alarm_cost": "interest", "derive": {"interest": "amount * rate"}}


def compared(book=BOOK, **settings):
    return engine.compare(book, "bad", **{"features": ["first", "second"], "models": ["lda"], **BY_ROW, **settings})


def total(declined, rows=slice(None)):
    return (np.where(BAD, BOOK["amount"], INTEREST)[rows] * (declined != BAD[rows])).sum()


@pytest.mark.parametrize("validation", ["cv", "holdout", "loo"])
def test_each_held_out_row_is_decided_and_priced_by_its_own_amounts(validation):
    result = compared(validation=validation)
    found = result.predictions()
    rows = found["line"].to_numpy() - 1
    declined = (
        found["lda:yes"] * BOOK["amount"].to_numpy()[rows] > found["lda:no"] * INTEREST.to_numpy()[rows]
    ).to_numpy()
    assert (found["lda_predicted"] == "yes").tolist() == declined.tolist()
    document = result.to_dict()
    everyone = BOOK["amount"][rows][BAD[rows]].sum()
    assert document["goal"]["money"]["lda"] == pytest.approx(
        {
            "approval_rate": 1 - declined.mean(),
            "bad_rate": BAD[rows][~declined].mean(),
            "total_cost": total(declined, rows),
            "saved": everyone - total(declined, rows),
        }
    )
    assert document["models"]["lda"]["threshold"] is document["models"]["lda"]["metrics"]["net_benefit"] is None
    curve = approval_curve(result, "lda")
    assert curve["total_cost"][0] == pytest.approx(everyone)
    assert curve["total_cost"][declined.sum()] == pytest.approx(total(declined, rows))


@pytest.mark.parametrize("settings", [{}, {"base_rate": 0.03}, {"group": "branch"}, {"weights": "rate", "derive": ()}])
def test_a_column_of_equal_amounts_prices_as_its_number_does(settings):
    book = BOOK.assign(loss=7.0, fee=2.0, branch=np.arange(len(BOOK)) % 40)
    columns, numbers = (
        compared(book, goal="f1", miss_cost=miss, alarm_cost=alarm, **settings).to_dict()["models"]["lda"]["decision"]
        for miss, alarm in (("loss", "fee"), (7, 2))
    )
    assert [columns["cost"], *columns["intervals"]["cost"]] == pytest.approx(
        [numbers["cost"], *numbers["intervals"]["cost"]]
    )


def test_priors_that_are_set_by_hand_do_not_move_the_rule():
    usual, equal = (money_table(compared(priors=it))["total_cost"]["lda"] for it in ("observed", "equal"))
    assert equal == pytest.approx(usual, rel=0.02)


def test_the_cut_off_table_gives_the_money():
    view = scorecard_view(compared(goal=None, threshold=0.2))
    points, rows = view.held_out_points, view.result.evaluated.positions
    line = cut_off_table(view.result, points).iloc[20]
    assert line["total_cost"] == pytest.approx(total(points < line["cut_off"], rows))
    assert f"{view.cut_off} points" in headline(view.result, "scorecard").headline


@pytest.mark.parametrize(
    ("amounts", "code"),
    [
        (BOOK["amount"].mask(BOOK.index == 7, -999), "bad_cost"),
        (np.resize(["a", "b", "c"], len(BOOK)), "bad_cost"),
        (0.0, "bad_cost"),
        (BOOK["amount"] * BAD, "leaking_cost"),
        (BOOK["amount"].where(BAD), "leaking_cost"),
    ],
    ids=["negative", "text", "nil", "0 unless lost", "blank unless lost"],
)
def test_amounts_that_cannot_decide_a_row_are_refused(amounts, code):
    with pytest.raises(engine.FourfoldError, match="'loss'") as refusal:
        compared(BOOK.assign(loss=amounts), miss_cost="loss")
    assert refusal.value.code == code


def test_a_blank_amount_is_the_training_average_and_is_noted():
    test = BOOK[1000:].assign(amount=(1.5 * BOOK["amount"]).mask(BOOK.index >= 1490))
    blank = compared(BOOK[:1000], test=test, alarm_cost=900)
    filled = compared(BOOK[:1000], test=test.fillna(round(BOOK["amount"][:1000].mean(), -2)), alarm_cost=900)
    assert "unusable_cost" in {note.code for note in blank.notes} - {note.code for note in filled.notes}
    pd.testing.assert_frame_equal(money_table(blank), money_table(filled))


@pytest.mark.parametrize("target", EXPORTS)
def test_every_export_decides_a_row_as_predict_does(target, request):
    three = BOOK.assign(bad=BOOK["bad"].mask(~BAD & (BOOK["second"] > 0.5), "late"))
    results = [
        compared(base_rate=0.1),
        compared(models=["scorecard"], alarm_cost=1000, features=["first", "amount"]),
        compared(three, models=["qda"], positive="yes", miss_cost=9000),
    ]
    later = BOOK.drop(columns="bad")[:40].round(3).astype(object)
    later.loc[:3, "amount"], later.loc[4:5, "rate"] = [None, -5, 0, 2e5], [0, None]
    jobs = [(from_json(to_json(model_of(result, *result.scored))), later) for result in results]
    for (saved, _), found in zip(jobs, run_exports(target, jobs, request), strict=True):
        expected = predicted(saved, later)
        assert_agree(found, expected)
        assert expected["warnings"][:2].str.contains("blank or negative").all()
        assert 0 < (expected[f"{saved.model}_predicted"] == "yes").sum() < 40


def test_the_saved_rule_serves_predict_validate_and_one_case(tmp_path, capsys):
    BOOK.to_csv(book := str(tmp_path / "book.csv"), index=False)
    flags = [
        "--derive",
        "interest=amount * rate",
        "--miss-cost",
        "amount",
        "--alarm-cost",
        "interest",
        "--models",
        "lda",
    ]
    flags += ["--features", "first,second", "--save-model", str(tmp_path / "lda.json")]
    main(["compare", book, "--target", "bad", *flags])
    assert "Approve everyone" in capsys.readouterr().out
    model = engine.FittedModel.load(tmp_path / "lda.json")
    main(["compare", book, "--settings", str(tmp_path / "lda.json"), "--json"])
    assert json.loads(capsys.readouterr().out)["settings"]["alarm_cost"] == "interest"
    scored = model.predict(BOOK)
    np.testing.assert_allclose(scored["lda_threshold"], BOOK["rate"] / (1 + BOOK["rate"]))
    declined = scored["lda:yes"] > scored["lda_threshold"]
    assert (scored["lda_predicted"] == "yes").equals(declined)
    found = model.validate(book)
    assert found["confusion"] == pd.crosstab(BAD, declined).to_numpy().tolist()
    assert found["money"] == pytest.approx({"total_cost": total(declined), "approve_all": total(False)})
    with pytest.raises(engine.FourfoldError, match="lacks 'rate'"):
        model.predict(BOOK.drop(columns="rate"))
    typical = {field.name: field.typical for field in case_fields(model.contents)}
    assert [score_case(model.contents, typical | {"rate": it}).predicted[0] for it in (0.9, 0.001)] == [0, 1]

    by_hand = compared(goal=None)
    assert fingerprint(with_decision(model_of(by_hand, "lda"), compared())) == fingerprint(model_of(compared(), "lda"))
    assert list(model_of(by_hand, "lda").schema.kinds) == ["first", "second"]
    document = json.loads(to_json(model.contents))
    document["decision"]["by_row"]["miss"]["usual"] = -1
    with pytest.raises(engine.FourfoldError, match="damaged"):
        from_json(json.dumps(document))


def test_one_case_takes_an_amount_that_has_only_two_values():
    saved = model_of(
        compared(
            BOOK.assign(size=np.where(BOOK["amount"] > 8000, "$20,000", "$5,000")),
            features=["first", "size"],
            miss_cost="size",
            alarm_cost=5000,
        ),
        "lda",
    )
    found = score_case(saved, {"first": 0.0, "size": "$20,000"}).frame()
    assert found["lda_threshold"][0] == pytest.approx(0.2)
    assert found["warnings"].isna().all()


def test_the_report_names_the_fingerprint_and_gives_the_money():
    result = compared()
    page = Report(result).html()
    assert engine.FittedModel.from_comparison(result).fingerprint in page
    assert f"{money_table(result)['saved']['lda']:,.0f}" in page


@pytest.mark.parametrize("cost", [12.5, "balance", "2024", "nan", '"x"', "a, b: c"])
def test_a_link_tells_a_column_from_a_number(cost):
    view = View("errors", Settings(miss_cost=cost), (), "default")
    assert parse_link(link_query(view), "errors").settings.miss_cost == cost


def test_a_withheld_cost_is_needed_by_its_analysis_and_leaves_no_trace_in_a_view():
    settings = Settings(**BY_ROW)
    assert {"amount", "interest", "rate"} <= set(needed_columns(settings))
    left = view_without(View("errors", settings), ["rate"]).settings
    assert left == Settings(goal="cost", miss_cost="amount")


@pytest.mark.slow
def test_a_model_is_seldom_called_cheaper_unless_it_is():
    assert shares(money.cheaper_model, 100, rows=500)["names a winner"] <= 0.1
    assert shares(money.cheaper_model, 30, rows=3000, edge=0.6)["names the first"] > 0.6

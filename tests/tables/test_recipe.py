"""A recipe gives the answers of a table that was prepared by hand, wherever the analysis goes."""

import json

import numpy as np
import pandas as pd
import pytest

import engine
from engine.cli import main
from engine.present.report import Report
from engine.present.report.reproduction import flags
from engine.reviews import View, needs_any, view_without, withheld_columns
from engine.reviews.links import link_query, parse_link
from engine.settings import Settings
from engine.tables import forms, table_from_frame, with_recipe
from engine.tables.ordering import in_natural_order
from tests.generate import LOAN_RECIPE, codes, loan_book, note_of, probabilities
from tests.said import refused


def by_hand(book):
    kept = book.query("status != 'Current' and amount >= 2000")
    return kept.drop(columns=["status", "recovered", "months"]).assign(
        bad=np.where(kept["status"] == "Fully Paid", "no", "yes"),
        burden=kept["amount"] / kept["yearly income"].replace(0, np.nan),
        term=np.where(kept["months"] > 36, "long", "short"),
    )


@pytest.fixture(scope="module")
def result():
    return engine.compare(loan_book(), **LOAN_RECIPE)


def test_the_answers_and_the_folds_are_those_of_a_table_prepared_by_hand(result):
    prepared = by_hand(book := loan_book())
    np.testing.assert_allclose(probabilities(result), probabilities(engine.compare(prepared, "bad")), atol=1e-9)
    assert result.predictions()["line"].tolist() == (prepared.index + 1).tolist()
    assert (result.classes, result.positive) == (("no", "yes"), "yes")
    assert np.flatnonzero(result.prepared.design.train.table.kept).tolist() == prepared.index.tolist()
    flow, ended = result.to_dict()["flow"]["table"], book["status"] != "Current"
    assert [(it["reason"], it["left_out"]) for it in flow["steps"]] == [
        ("where", (~ended).sum()),
        ("where", (ended & (book["amount"] < 2000)).sum()),
        ("where_blank", (ended & book["amount"].isna()).sum()),
    ]
    assert (flow["read"], flow["steps"][-1]["remaining"], flow["used"]) == (len(book), len(prepared), len(prepared))


def test_a_test_table_gets_the_same_recipe():
    book, later = loan_book(), loan_book(300, 1)
    found = engine.compare(book, test=later.rename(columns=str.upper).assign(burden="its own"), **LOAN_RECIPE)
    expected = engine.compare(by_hand(book), "bad", test=by_hand(later))
    np.testing.assert_allclose(probabilities(found), probabilities(expected), atol=1e-9)
    assert found.to_dict()["flow"]["test"]["used"] == len(by_hand(later))
    with refused("months"):
        engine.compare(book, test=later.drop(columns="months"), **LOAN_RECIPE)


def test_a_class_that_only_excluded_rows_have_is_no_class():
    settings = {"where": "status <> 'Current'", "exclude": "recovered", "test": loan_book(200, 1)}
    assert engine.compare(loan_book(), "status", **settings).classes == ("Charged Off", "Default", "Fully Paid")


def test_what_the_target_is_made_of_predicts_nothing(result):
    derive = {"heavy": 'amount / "yearly income"', "y": "heavy > 0.3", "again": "2 * heavy", "half": "amount / 2"}
    found = engine.compare(loan_book(), "y", derive=derive, exclude=["recovered", "status"])
    assert [it["name"] for it in found.to_dict()["features"]] == ["months", "region", "half"]
    with refused("amount"):
        engine.compare(loan_book(), "y", derive=derive, features=["amount", "months"])
    assert not any("status" in rule for rule in result.slices()["rule"])


def test_a_saved_model_scores_every_raw_row_and_is_validated_on_those_like_its_own(result, tmp_path):
    engine.FittedModel.from_comparison(result, "lda").save(tmp_path / "raw.json")
    model, later = engine.FittedModel.load(tmp_path / "raw.json"), loan_book(400, 1)
    plain = engine.FittedModel.from_comparison(engine.compare(by_hand(loan_book()), "bad"), "lda")
    scored = model.predict(later.drop(columns=["status", "recovered"]))
    assert scored["lda:yes"].notna().sum() == len(later)
    np.testing.assert_allclose(scored["lda:yes"][by_hand(later).index], plain.predict(by_hand(later))["lda:yes"])
    found, expected = model.validate(later), plain.validate(by_hand(later))
    assert found["metrics"] == pytest.approx(expected["metrics"])
    assert (found["rows"]["read"], found["rows"]["used"]) == (400, len(by_hand(later)))
    left_out = [note["figures"]["rows"] for note in found["notes"] if note["code"].startswith("where")]
    assert sum(left_out) == 400 - len(by_hand(later))

    stored = json.loads((tmp_path / "raw.json").read_text("utf-8"))
    stored["recipe"]["derive"][1] = "burden=read_text('secret')"
    (tmp_path / "raw.json").write_text(json.dumps(stored))
    with refused("read_text"):
        engine.FittedModel.load(tmp_path / "raw.json")


def test_a_slip_that_can_be_calculated_is_noted():
    book = loan_book().assign(used=lambda it: (it.index % 90).astype(str) + "%")
    found = engine.compare(book, "status", where=["status <> 'Curent'", "used < 50"], models="nb")
    assert note_of(found, "absent_label").labels == ("Curent", "Current")
    assert "percent_in_formula" in codes(found)
    with refused(code="no_rows"):
        engine.compare(book, "status", where="amount < 0")
    with refused(code="name_taken"):
        engine.compare(book, "status", derive="Amount=1")


def test_a_numeric_target_asks_for_a_cut():
    book = loan_book(2000).assign(score=np.arange(2000) % 143)
    with refused(143, code="needs_cut") as caught:
        engine.compare(book, "score")
    assert "high=score >= 71" in str(caught.value)
    assert engine.compare(book, "high", derive="high=score >= 71", models="nb", sample=500).classes == ("no", "yes")
    codes_only = book.assign(score=book["score"] % 25)
    assert len(engine.compare(codes_only, "score", types={"score": "categorical"}, models="nb").classes) == 25


def test_the_recipe_travels_in_links_commands_and_the_report(result, tmp_path, capsys):
    odd = Settings(derive={'a=b, "c"': "x || ',:~'"}, where=["a IN (1,2)"], exclude=["a"])
    assert parse_link(link_query(View("data", odd, (), "default"))).settings == odd
    loan_book().to_csv(tmp_path / "book.csv", index=False)
    assert main(["compare", str(tmp_path / "book.csv"), *flags(result.settings), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["settings"], printed["flow"]) == (result.to_dict()["settings"], result.to_dict()["flow"])
    page = Report(result, ["book.csv"]).html()
    assert page.count('class="ff-flow-exit"') == 2
    assert f"{len(by_hand(loan_book()))} rows used" in page
    assert "--where=amount &gt;= 2000" in page


def test_a_column_derived_from_a_withheld_one_is_withheld():
    settings = Settings(derive={"big": "RECOVERED > 9", "bigger": "big + 1", "half": "amount / 2"}, target="status")
    table = with_recipe(table_from_frame(book := loan_book(), Settings()), settings)
    withheld = withheld_columns(book.columns.drop("recovered"), table)
    assert withheld == {"recovered", "big", "bigger"}
    logged = View("data", settings.replace(log=["bigger", "half"]))
    assert view_without(logged, {"recovered"}).settings == settings.replace(derive="half=amount / 2", log=["half"])
    assert not needs_any(settings, {"recovered"})
    assert needs_any(settings.replace(where="bigger > 1"), {"recovered"})


@pytest.mark.parametrize(
    "form",
    [
        forms.Condition("yearly income", "BETWEEN", (-1.5, 2e20), True),
        forms.Condition("status", "NOT IN", ("it's", "WHEN 3")),
        forms.Condition("status", "IS NULL"),
        forms.Event("status", ("a, b", "WHEN"), ("c",)),
        forms.Arithmetic("amount", "-", "yearly income"),
        forms.Bands("amount", (-2.0, 1e-07, 5000.0)),
        forms.Elapsed("months", "from", "end"),
        forms.Merged("region", ((("a", "b"), "ab"), (("c",), "d"))),
    ],
)
def test_a_control_reads_back_the_formula_that_it_wrote(form):
    assert type(form).read(form.formula()) == form
    assert type(form).read(form.formula() + " + 1") is None


def test_bands_start_at_their_cuts():
    bands = forms.Bands("x", (5.0, 10.0))
    frame = pd.DataFrame({"x": [4.9, 5, 9.9, 10, None]})
    table = with_recipe(table_from_frame(frame, Settings()), Settings(derive={"band": bands.formula()}))
    assert table.frame["band"].dropna().tolist() == ["under 5", "5 to under 10", "5 to under 10", "10 or more"]


@pytest.mark.parametrize(
    "labels",
    [
        ["Low", "Medium", "High", "Very_high"],
        ["none", "mild", "moderate", "severe"],
        forms.Bands("x", (-5.0, 2.5, 10.0, 100.0)).labels(),
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["stage 2", "stage 10"],
        ["18-25", "26-100", "over 100"],
        ["apple", "low", "pear"],
    ],
)
def test_ordered_labels_keep_their_order(labels):
    assert in_natural_order(sorted(labels)) == labels

"""Last month's analysis on this month's file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import engine
from engine.cli import main
from engine.present.report import Report
from engine.reviews import Bundle, read_bundle, write_bundle
from tests.generate import codes, loan_book, loans, note_of
from tests.said import refused, states

TESTS = Path(__file__).parent
BUNDLES = [TESTS / "reviews" / f"format_{version}" / "released" / "loans.fourfold" for version in (1, 2)]
FLAGS = [
    *("--where", "status <> 'Current'", "--derive", "bad=status IN ('Charged Off', 'Default')", "--target", "bad"),
    *("--exclude", "recovered", "--folds", "4", "--min-recall", "0.7", "--models", "lda"),
]
CHANGES = {"column_gone", "new_column", "new_level", "level_gone", "changed_unit", "changed_kind", "setting_unused"}


@pytest.fixture(autouse=True)
def in_a_folder_with_two_months(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loan_book().to_csv("january.csv", index=False)
    loan_book(seed=1).to_csv("february.csv", index=False)


@pytest.fixture
def run(capsys):
    def run(*arguments):
        assert main(["compare", *map(str, arguments), "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def january(run):
    Path("result.json").write_text(json.dumps(found := run("january.csv", *FLAGS, "--save-model", "model.json")))
    return found


@pytest.mark.parametrize("file", ["result.json", "model.json"])
def test_the_settings_of_a_file_give_what_their_flags_give(run, january, file):
    found, expected = run("february.csv", "--settings", file), run("february.csv", *FLAGS)
    assert [found[key] for key in ("rows", "features", "models")] == [
        expected[k] for k in ("rows", "features", "models")
    ]
    assert not CHANGES & {note["code"] for note in found["notes"]}
    before = found["earlier"]["models"]["lda"]["metrics"]
    assert before["recall"] == january["models"]["lda"]["metrics"]["recall"]
    assert found["earlier"]["rows"] == january["rows"]["used"]


def test_flags_override_the_file_and_what_it_implied(run, january):
    found = run("february.csv", "--settings", "result.json", "--threshold", "0.3", "--folds", "3")
    assert (found["models"]["lda"]["threshold"], found["settings"]["folds"]) == (0.3, 3)
    assert "goal" not in found["settings"]
    other = run("february.csv", "--settings", "result.json", "--target", "region")
    assert (other["target"], len(other["classes"])) == ("region", 3)


@pytest.mark.parametrize("file", ["result.json", "model.json"])
def test_what_no_longer_fits_is_said(january, file):
    frame = loan_book(seed=1).drop(columns="months").assign(amount=lambda it: it["amount"] * 1000)
    frame.loc[:11, "status"] = "Late"
    result = engine.compare(frame, settings=file)
    assert note_of(result, "column_gone").columns == ("months",)
    assert note_of(result, "changed_unit").columns == ("amount",)
    new = note_of(result, "new_level")
    assert (new.columns, new.labels, new.figures) == (("status",), ("Late",), {"rows": 12})


def test_a_column_that_is_new_in_the_file_stays_out_of_the_models():
    earlier = engine.compare(loans(), "late")
    later = loans(seed=1).assign(collected=lambda it: (it["late"] == "yes") + np.linspace(0, 1, len(it)))
    result = engine.compare(later, settings=earlier)
    assert result.metrics().equals(engine.compare(loans(seed=1), "late").metrics())
    assert note_of(result, "new_column").columns == ("collected",)
    derived = engine.compare(later, settings=earlier, derive={"both": "income * ratio"})
    assert [it["name"] for it in derived.to_dict()["features"]] == ["income", "ratio", "region", "both"]


def test_the_positive_class_stays_when_the_rarer_class_changes():
    labels = {"no": "left", "yes": "right"}
    earlier = engine.compare(loans().replace(labels), "late")
    later = loans(seed=1).replace({"no": "right", "yes": "left"})
    assert (earlier.positive, engine.compare(later, "late").positive) == ("right", "left")
    assert engine.compare(later, settings=earlier).positive == "right"


def test_a_correction_of_a_column_that_is_gone_stops_nothing():
    earlier = engine.compare("january.csv", "region", types={"months": "categorical"}, group="status", folds=2)
    result = engine.compare(loan_book(seed=1).drop(columns=["months", "status"]), settings=earlier)
    assert set(note_of(result, "setting_unused").columns) == {"months", "status"}
    with refused("months"):
        engine.compare(loan_book(seed=1).drop(columns="months"), settings=earlier, features=["months"])


def test_a_table_without_the_target_and_a_file_without_an_analysis_are_refused(january):
    with refused("bad", code="target_gone"):
        engine.compare(loans(), settings="result.json")
    Path("list.json").write_text("[1]")
    for file in ("january.csv", "list.json"):
        with refused(file, code="no_analysis"):
            engine.compare("february.csv", settings=file)


def test_the_text_and_the_report_set_the_old_figures_beside_the_new():
    earlier = engine.compare(loans(), "late", models=["lda"])
    result = engine.compare(loans(seed=1), settings=earlier)
    before, now = (f"{it.metrics().loc['lda', 'auc_within_folds']:.3f}" for it in (earlier, result))
    assert before != now
    assert f"{before} → {now}" in repr(result)
    assert f"{before} → {now}" in Report(result).html()


def test_a_folder_takes_the_settings_too(run, january):
    Path("parts").mkdir()
    loan_book(seed=1).drop(columns="months").to_parquet("parts/0.parquet")
    found = run("parts", "--settings", "result.json")
    assert (found["target"], found["earlier"]["name"]) == ("bad", "result.json")
    assert "column_gone" in [note["code"] for note in found["notes"]]


@pytest.mark.parametrize("path", BUNDLES)
def test_a_bundle_is_compared_under_its_own_settings(path):
    bundle = read_bundle(path.read_bytes())
    result, headline = engine.compare(path), bundle.snapshot.headline
    assert result.target == headline["target"]
    for model, figures in headline["models"].items():
        assert result.metrics().loc[model, "error"] == pytest.approx(figures["error"])
    assert list(engine.compare(path, models=["nb"]).thresholds) == ["nb"]
    assert engine.compare(path, settings=path).metrics().equals(result.metrics())


def test_a_bundle_without_its_table_says_how_to_use_it():
    snapshot = read_bundle(BUNDLES[1].read_bytes()).snapshot
    Path("bare.fourfold").write_bytes(write_bundle(Bundle(snapshot)))
    with refused(code="no_table") as caught:
        engine.compare("bare.fourfold")
    assert states(str(caught.value), "bare.fourfold")


def test_a_model_of_the_first_release_gives_its_columns_and_its_threshold():
    path = TESTS / "scoring" / "format_1" / "lda.json"
    stored = json.loads(path.read_text())
    rows = pd.read_csv(path.with_name("scored.csv")).sample(200, replace=True, random_state=0)
    frame = rows.assign(kind=np.resize(stored["classes"], 200), size=np.linspace(1, 5, 200))
    result = engine.compare(frame, settings=path, folds=2)
    assert [it["name"] for it in result.to_dict()["features"]] == [it["name"] for it in stored["features"]]
    assert (result.settings.log, result.settings.threshold) == (("size", "wait"), stored["decision"]["threshold"])
    assert (list(result.thresholds), "column_gone" in codes(result)) == (["lda"], False)

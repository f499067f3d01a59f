"""Each export, run where it is meant to run, scores raw rows as `predict` does or says that it might not."""

import io
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import psycopg
import pytest

import engine
from engine.cli import main
from engine.errors import FourfoldError
from engine.expressions.query import TEST_MARK
from engine.scoring import DIALECTS, export_python, export_sql, export_workbook, fingerprint, from_json, to_json
from tests.expressions.spreadsheet import recalculated
from tests.expressions.targets import TABLE, connect, load
from tests.generate import clustered, interacting
from tests.scoring.exporting import EXPORTS, KINDS, RawTable, assert_agree, predicted, run_exports, saved_from

SEEDS = range(8)
MODELS = ["logistic", "lda", "qda", "nb"]
RULES = [{}, {"threshold": 0.3, "base_rate": 0.1}, {"goal": "cost", "miss_cost": 4}]


@cache
def random_case(seed):
    """Over the seeds, each model is textbook and tuned, and meets two classes and more."""
    random, classes = np.random.default_rng(seed), 2 + (seed + seed // 4) % 2 * (1 + seed // 4)
    kinds = dict.fromkeys(["plain", *list(KINDS)[seed :: len(SEEDS)], *random.choice(list(KINDS), 3)])
    table = RawTable(kinds, 400, classes, random)
    rule = {"positive": table.classes[0], **RULES[seed % 3]} if classes == 2 or seed % 3 == 1 else {}
    if classes > 2:
        rule.pop("base_rate", None)
    saved = saved_from(table, MODELS[seed % 4], list(kinds)[-2:], tune=seed >= 4, **rule)
    if seed == 6:
        saved = replace(saved, policy=replace(saved.policy, costs=random.random((classes, classes))))
    return saved, RawTable(kinds, 30, classes, random, later=True)


@cache
def every_kind(model="logistic", derived=()):
    random = np.random.default_rng(0)
    return saved_from(RawTable(KINDS, 1500, 2, random), model, derived), RawTable(KINDS, 40, 2, random, later=True)


@cache
def recalibrated_case(model):
    random = np.random.default_rng(0)
    table = RawTable(KINDS, 2000, 2, random)
    later = table.written.assign(outcome=table.outcome)[1000:]
    table.written, table.outcome = table.written[:1000], table.outcome[:1000]
    new = engine.FittedModel(saved_from(table, model)).recalibrate(later)
    return from_json(to_json(new.contents)), RawTable(KINDS, 30, 2, random, later=True)


@pytest.mark.parametrize("target", EXPORTS)
def test_random_tables_as_stored_and_as_text(target, request):
    cases = [*map(random_case, SEEDS), every_kind(), every_kind("scorecard"), every_kind("lda", tuple(KINDS))]
    cases += map(recalibrated_case, ("lda", "scorecard"))
    jobs = [(saved, rows, later) for saved, later in cases for rows in (later.stored, later.written)]
    for (saved, rows, later), found in zip(jobs, run_exports(target, [job[:2] for job in jobs], request), strict=True):
        # A spreadsheet makes a number of $1,200 when it is typed, and does not read it as text.
        unread = target == "excel" and rows is later.written and "money" in rows
        assert_agree(found, predicted(saved, later.written), or_warn=unread)


@pytest.mark.parametrize("target", EXPORTS)
def test_a_value_on_a_cut_point_keeps_its_points_as_a_float32(target, request):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"share": random.integers(1, 10, 3000) / 10, "ratio": random.integers(1, 10, 3000) / 10})
    frame["late"] = np.where(random.random(3000) < frame.mean(axis=1), "yes", "no")
    result = engine.compare(frame, "late", models=["scorecard"], log=["ratio"], validation="train")
    saved, rows = engine.FittedModel.from_comparison(result).contents, frame.drop(columns="late")[:60]
    for found in run_exports(target, [(saved, rows), (saved, rows.astype("float32").astype(float))], request):
        assert_agree(found, predicted(saved, rows))
        assert found["scorecard_points"].nunique() > 9


@cache
def stepped_case(classes):
    frame = interacting(2000, classes).drop(columns="chance")
    result = engine.compare(frame, "y", tune=True, models=["logistic"], validation="train")
    saved = from_json(to_json(engine.FittedModel.from_comparison(result).contents))
    assert {len(term.columns) for term in saved.classifier.steps[1].terms} >= {1, 3}
    rows = interacting(60, seed=1).drop(columns=["y", "chance"]).astype({"fee": float})
    rows.loc[:7, "fee"] = [29.5, 30, 30.5, -1e9, 1e9, np.nan, 29.6, 30.4]
    rows.loc[8:9, "drug"] = [None, "never seen"]
    return saved, rows


@pytest.mark.parametrize("target", EXPORTS)
def test_step_functions_of_one_to_three_columns(target, request):
    cases = [stepped_case(2), stepped_case(3)]
    for (saved, rows), found in zip(cases, run_exports(target, cases, request), strict=True):
        assert_agree(found, predicted(saved, rows))


@cache
def clustered_case(model, classes):
    result = engine.compare(clustered(classes=classes), "y", tune=True, models=[model], validation="train")
    assert {"subgroups", "dependencies"} & result.to_dict()["models"][model]["chosen"].keys()
    rows = clustered(40, seed=1).drop(columns="y")
    rows.loc[:3, "age"], rows.loc[3:4, "dose"], rows.loc[5:6, "ward"] = (
        [-1e9, 1e9, np.nan, np.nan],
        np.nan,
        [None, "new"],
    )
    return from_json(to_json(engine.FittedModel.from_comparison(result).contents)), rows


@pytest.mark.parametrize("target", EXPORTS)
def test_subgroups_and_columns_that_depend_on_another(target, request):
    cases = [clustered_case(model, classes) for model in ("qda", "nb") for classes in (2, 3)]
    for (saved, rows), found in zip(cases, run_exports(target, cases, request), strict=True):
        assert_agree(found, predicted(saved, rows))


def test_a_scorecard_is_exported_straight_from_a_comparison(tmp_path):
    (frame := engine.load_sample("default")[:3000]).to_csv(table := tmp_path / "loans.csv", index=False)
    command = ["compare", str(table), "--target", "default", "--models", "lda", "--folds", "2", "--scorecard"]
    assert main([*command, str(tmp_path / "card.json")]) == 0
    assert main([*command, str(tmp_path / "card.sql"), "--dialect", "duckdb", "--table", "frame"]) == 0
    assert main([*command, str(tmp_path / "card.xlsx"), "--table", "frame"]) == 2
    with duckdb.connect() as connection:
        found = connection.register("frame", frame).execute((tmp_path / "card.sql").read_text()).df()
    assert_agree(found, predicted(engine.FittedModel.load(tmp_path / "card.json").contents, frame))


ODD_CELLS = {
    "plain": ["n/a", "12 kg", "1,5", "45%", "1e400", " 7 ", "-", "0x10", "Infinity"],
    "percent": ["83.7", "1.1", "83,7%", " 83.7 % ", "0.837", "%"],
    "coded": ["-999", "-999.0", "999"],
    "place": ["Ost", "ÖsT", "Öst\t", "NA", "  ", "hunter's  bay."],
    "town": ["NA", "Atlantis", "TOWN1"],
    "truth": ["1", "0", "TRUE", "yes", "2"],
    "flag": ["1.0", "2", "01"],
    "tick": ["no", "FALSE", "0", "✓", "NA", "-", "1"],
    "answers": ["tv;", "RADIO ; TV", "tv|radio", "télé;post", "TéLÉ", "NA", "radio;radio"],
    "date": ["2021-03-01T10:00:00", "2021-03-01 10:00:00+09:00", "1/3/2021", "soon", "44000"],
    "day first": ["13/03/2021", "3/4/2021", "13.03.2021", "2021-03-13"],
}


@pytest.mark.parametrize("target", EXPORTS)
@pytest.mark.parametrize("derived", [(), tuple(KINDS)], ids=["columns", "recipe"])
def test_an_odd_cell_scores_as_in_predict_or_has_a_warning(target, derived, request):
    saved, later = every_kind("lda" if derived else "logistic", derived)
    clean = later.written[predicted(saved, later.written)["warnings"].isna()].assign(money="900")
    rows = pd.concat([clean[:1].assign(**{name: cell}) for name, cells in ODD_CELLS.items() for cell in cells])
    rows = pd.concat([rows, clean], ignore_index=True)
    (found,) = run_exports(target, [(saved, rows)], request)
    assert_agree(found, predicted(saved, rows), or_warn=True)
    assert found["warnings"][-len(clean) :].isna().all()
    assert found["warnings"][rows["percent"].isin(["83.7", "1.1"])].notna().all()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_self_test_of_a_query_passes_until_a_weight_changes(dialect, request):
    with closing(connect(dialect, request)) as connection:

        def verdict(query):
            return connection.execute(query.replace(f"\n{TEST_MARK}", "\n")).fetchall()

        for saved, _ in [random_case(5), every_kind("lda", tuple(KINDS)), every_kind("scorecard"), every_kind()]:
            assert verdict(query := export_sql(saved, dialect, "risk.absent").decode()) == [("passed",)]
        assert verdict(query.replace("EXP(", "EXP(0.001 + ")) == [("FAILED",)]


def test_the_self_test_of_a_python_file(tmp_path):
    def run(source):
        (tmp_path / "model.py").write_bytes(source)
        return subprocess.run([sys.executable, "-I", "-S", tmp_path / "model.py"], capture_output=True, text=True)

    source = export_python(every_kind()[0])
    good, bad = run(source), run(source.replace(b"math.exp(", b"math.exp(0.001 + "))
    assert (good.returncode, "passed" in good.stdout, bad.returncode, "FAILED" in bad.stderr) == (0, True, 1, True)


@pytest.mark.slow
def test_a_workbook_tests_itself_and_scores_no_empty_or_misplaced_row(tmp_path, soffice):
    data = export_workbook(every_kind()[0])
    books = {name: openpyxl.load_workbook(io.BytesIO(data)) for name in ("opened", "empty", "moved", "test", "broken")}
    for cell in books["empty"]["Score"][2][: len(KINDS)]:
        cell.value = None
    books["moved"]["Score"]["A1"] = "another column"
    books["broken"]["Self-test"]["A3"] = 1.2345
    for name in ("test", "broken"):
        books[name].remove(books[name]["Score"])
    sheets = recalculated(books, tmp_path, soffice)
    for name, scored in {"opened": True, "empty": False, "moved": False}.items():
        row = sheets[name].iloc[0]
        assert [*row.filter(like="logistic").notna(), pd.isna(row["warnings"])] == [scored] * 4
    assert [sheets[name].iloc[-1, 1] for name in ("test", "broken")] == ["passed", "FAILED"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_missing_column_is_an_error(dialect, request):
    saved, later = every_kind()
    with closing(connect(dialect, request)) as connection:
        load(connection, later.stored.rename(columns={"percent": "per cent"}), dialect)
        with pytest.raises((sqlite3.Error, duckdb.Error, psycopg.Error), match="percent"):
            connection.execute(export_sql(saved, dialect, TABLE).decode())


@pytest.mark.parametrize("target", EXPORTS)
def test_names_and_labels_stay_text(target, request):
    random, name = np.random.default_rng(0), "=x\"'; --test */ coding: rot13 {0} %s \\"
    labels = ["'); DROP TABLE t; --", '="a"&\\', "SORT(" + "w" * 300]
    frame = pd.DataFrame({name: random.choice(labels, 90), "x": random.random(90), "y": np.resize(labels, 90)})
    saved = engine.FittedModel.from_comparison(engine.compare(frame, "y", models=["nb"], validation="train")).contents
    rows = frame.drop(columns="y")[:9]
    (found,) = run_exports(target, [(saved, rows)], request)
    assert_agree(found, predicted(saved, rows))


@pytest.mark.parametrize("target", ["sqlite", EXPORTS[-1]])
def test_a_wide_row_keeps_its_warnings(target, request):
    frame = pd.DataFrame(np.random.default_rng(0).random((40, 150))).add_suffix("w" * 230).assign(y=["a", "b"] * 20)
    saved = engine.FittedModel.from_comparison(engine.compare(frame, "y", models=["nb"], validation="train")).contents
    rows = frame[:2].drop(columns="y")
    rows.iloc[0, 1:] = np.nan
    (found,) = run_exports(target, [(saved, rows)], request)
    assert found["warnings"].map(len, "ignore").fillna(0).tolist() == [1000, 0]


def test_a_model_past_a_targets_limits_is_refused():
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(40), "y": ["w" * 70 + "a", "w" * 70 + "b"] * 20})
    saved = engine.FittedModel.from_comparison(engine.compare(frame, "y", models=["lda"], validation="train")).contents
    with pytest.raises(FourfoldError, match="63 bytes"):
        export_sql(saved, "postgres")
    for table in ("", "a..b", "a*/ b", "a\nb"):
        with pytest.raises(FourfoldError, match="table"):
            export_sql(saved, "sqlite", table)


def test_the_fingerprint_follows_what_decides():
    saved = every_kind()[0]
    same = [from_json(to_json(saved)), replace(saved, profile=None, chosen="otherwise")]
    moved = replace(saved, threshold=0.4, policy=replace(saved.policy, cut=-0.405))
    other = [moved, replace(saved, missing=("7",)), every_kind("lda")[0]]
    assert {fingerprint(it) for it in same} == {fingerprint(saved)}
    assert len({fingerprint(it) for it in (saved, *other)}) == 4


def test_the_command_names_the_model_in_every_file(tmp_path, capsys):
    saved, model = every_kind()[0], str(tmp_path / "model.json")
    engine.FittedModel(saved).save(model)
    for suffix, flags in {"sql": ["--dialect", "duckdb", "--table", "loans"], "py": [], "xlsx": []}.items():
        path = tmp_path / f"model.{suffix}"
        assert main(["export", model, "--output", str(path), *flags]) == 0
        text = openpyxl.load_workbook(path)["About"]["A1"].value if suffix == "xlsx" else path.read_text()[:300]
        assert all(part in text for part in ("Logistic regression", fingerprint(saved), f"{saved.threshold:.6g}"))
        assert fingerprint(saved) in capsys.readouterr().out
    assert main(["export", model, "--output", str(tmp_path / "model.py"), "--dialect", "duckdb"]) == 2
    assert main(["export", model, "--output", str(tmp_path / "model.csv")]) == 2

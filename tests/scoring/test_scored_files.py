"""A scored file comes back as it was written, and is read as the training file was."""

import csv
import io
import re
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine
from engine import FittedModel, FourfoldError
from engine.present.prediction import file_notes
from engine.scoring import ScoringRun, from_json, score_file, score_labelled_file, to_json, validated
from engine.settings import Settings
from engine.tables import export
from engine.tables.files import blocks, delimited
from engine.tables.files import parquet as parquet_reader

CREDIT = engine.load_sample("default")


def trained(data, target, model="lda", **settings):
    result = engine.compare(data, target, models=[model], **settings)
    return from_json(to_json(FittedModel.from_comparison(result).contents))


@pytest.fixture(scope="module")
def credit():
    return trained(CREDIT[:6000], "default", threshold=0.2)


def scored(saved, content, **options):
    data = content.encode() if isinstance(content, str) else content
    return score_file(saved, io.BytesIO(data), "rows", Settings(**options))


def rows_of(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


WRITTEN = ["03/04/2024", "1234567890123456789", "1.50", "007", "-1,50", "NA", " yes ", "1e3", 'a "b",\nc', "-", ""]


@pytest.mark.parametrize(("block_bytes", "wide"), [(300, 2), (300, 200), (2**21, 200)])
def test_every_cell_comes_back_as_written_and_only_formulas_are_escaped(credit, block_bytes, wide, monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_ARROW_COLUMNS", wide)
    monkeypatch.setattr(export, "WIDE", wide)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(delimited, "_BYTES_A_COLUMN", 1)
    names = [*(f"c{j}" for j in range(len(WRITTEN))), "formula", "student", "balance", "income"]
    rows = [[*WRITTEN, "=1+1", "NO", f"{n}.50", f"$1,{n:03}"] for n in range(100)]
    file = io.StringIO()
    csv.writer(file).writerows([names, *rows[:5], [], *rows[5:]])
    found = scored(credit, file.getvalue())
    header, *back = rows_of(found.csv())
    assert header == ["line", *names, "lda_predicted", "warnings", "lda:No", "lda:Yes"]
    assert [row[1:-4] for row in back] == [[cell.replace("=", "'=") for cell in row] for row in rows]
    assert [row[0] for row in back[4:6]] == ["6", "8"]
    assert "skipped_lines" in [note.code for note in found.scores.notes]


CELLS = st.sampled_from(["", "a b", "é", "-1.5", "+2e-3", "1,5", 'a"b']) | st.text('=+-@ \t\n,;"1.ea', max_size=4)


@settings(max_examples=150)
@given(st.lists(CELLS, min_size=2, max_size=2), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.booleans())
def test_lines_that_are_copied_whole_equal_those_written_cell_by_cell(credit, tmp_path, cells, quoting, crlf):
    path, rows = tmp_path / "rows.csv", [["x", "No", 10 * n, -n, "y"] for n in range(200)]
    rows[130][::4] = cells
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, quoting=quoting, lineterminator="\r\n" if crlf else "\n")
        writer.writerows([["first", "student", "balance", "income", "last"], *rows])
    copied = b"".join(ScoringRun(credit, str(path), Settings(), 0).csv())
    assert rows_of(copied) == rows_of(scored(credit, path.read_bytes()).csv())
    assert not re.search(r"[;\t]", re.sub(r'"[^"]*"', "", copied.decode()))


def test_only_lines_that_need_no_escaping_are_copied_whole():
    assert export.clean_csv_lines(bytearray(b'a,-1.5,"b, c"\r\n,,\n'), 3).to_pylist() == ['a,-1.5,"b, c"', ",,"]
    for line in (b"a,b\n", b"a,b,c,d\n", b"a,b,-1+c\n", b'a,b,"=1"\n', b"a;=1,b,c\n", b'a,b,"c\nd",e,f\n'):
        assert export.clean_csv_lines(bytearray(b"a,b,c\n" + line), 3) is None


def test_stored_values_come_back_in_full(credit):
    needed = {"student": ["No"], "balance": [1.5], "income": [12_345_678_901.0]}
    file = io.BytesIO()
    parquet.write_table(
        pa.table({"id": [2**62 + 1], "fee": [Decimal("1.50")], "on": [date(2024, 4, 3)], **needed}), file
    )
    expected = [str(2**62 + 1), "1.50", "2024-04-03", "No", "1.5", "12345678901"]
    assert rows_of(scored(credit, file.getvalue()).csv())[1][1:7] == expected

    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append([None, "line", "wait", "on", *needed])
    for _ in range(3):
        book.active.append([None, "007", timedelta(hours=26), date(2024, 4, 3), "No", 1.5, 12_345_678_901])
    book.save(file)
    header, first, *_ = rows_of(scored(credit, file.getvalue()).csv())
    assert (header[1], first[1:7]) == ("line_in_file", ["007", "26:00:00", *expected[2:]])


def test_python_gets_its_own_frame_back_and_numbers_from_a_file(credit, tmp_path):
    frame = pd.DataFrame({"code": ["007", "010"], "fee": [1.5, 2], "student": "no", "balance": [9, 8], "income": 1.0})
    pd.testing.assert_frame_equal(FittedModel(credit).predict(frame)[list(frame)], frame)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    assert FittedModel(credit).predict(tmp_path / "rows.csv").loc[0, list(frame)].tolist() == frame.loc[0].tolist()


def test_a_later_file_is_read_as_the_training_file_was(tmp_path):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 360, 200), "D")
    frame = {
        "when": days.strftime("%m/%d/%Y"),
        "ratio": random.normal(1.2, 0.2, 200).round(2),
        "app": random.choice(["x", ""], 200),
        "uses": ["|".join(np.array(list("abc"))[random.random(3) < 0.5]) for _ in range(200)],
        "age": np.where(random.random(200) < 0.1, 0, random.integers(20, 70, 200)),
        "late": random.choice(["no", "yes"], 200),
    }
    for order, month in (("%m/%d/%Y", 3), ("%d/%m/%Y", 4)):
        pd.DataFrame(frame | {"when": days.strftime(order)}).to_csv(
            tmp_path / "a.csv", sep="\t", decimal=",", index=False
        )
        features = ["when", "ratio", "app", "uses: a", "uses: b", "age"]
        saved = trained(tmp_path / "a.csv", "late", features=features, missing_codes={"age": 0})
        table = scored(saved, "when\tratio\tapp\tuses\tage\n03/04/2024\t1,250\t\tb\t0\n").scores.table
        row = table.frame.loc[0]
        assert (row["when"].month, row["ratio"], np.isnan(row["age"])) == (month, 1.25, True)
        assert row[["app", "uses: a", "uses: b"]].tolist() == ["not ticked", "not ticked", "ticked"]
    # What the later file itself proves comes first.
    row = scored(saved, "when,ratio,app,uses,age\n03/14/2024,1.5,1,a,30\n").scores.table.frame.loc[0]
    assert (row["when"].month, row["ratio"], row["app"]) == (3, 1.5, "ticked")
    with pytest.raises(FourfoldError, match="lacks 'uses'"):
        scored(saved, "when,ratio,app,age\n03/14/2024,1.5,1,30\n")


def test_a_test_file_has_reading_options_of_its_own(tmp_path):
    with pd.ExcelWriter(tmp_path / "both.xlsx") as book:
        CREDIT[:400].to_excel(book, sheet_name="Development", index=False)
        CREDIT[400:700].to_excel(book, sheet_name="Later", index=False)
    both = {"frame": tmp_path / "both.xlsx", "test": tmp_path / "both.xlsx", "target": "default", "models": ["lda"]}
    assert len(engine.compare(**both, test_sheet="Later").predictions()) == 300
    with pytest.raises(FourfoldError, match=r"test file.*\(test_header_row=\)"):
        engine.compare(**both, test_sheet="Later", test_header_row=900)


@pytest.mark.parametrize("model", ["logistic", "qda", "nb"])
def test_the_main_reasons_push_toward_the_rows_class(model):
    saved = FittedModel(trained(CREDIT[:3000], "default", model, features=["balance", "student"]))
    rows = pd.DataFrame({"balance": [2600, 100, None], "student": ["No", "No", None]})
    found = saved.predict(rows, reasons=5).filter(regex="predicted|reason").astype(object).fillna("")
    assert found.iloc[:, :2].to_numpy().tolist() == [["Yes", "balance is high"], ["No", "balance is low"], ["No", ""]]
    assert list(found)[1:] == ["reason_1", "reason_2"]


def test_a_moved_population_is_noticed_and_an_unmoved_one_seldom_is(credit):
    def warned(rows):
        return "population_shift" in [note.code for note in file_notes(scored(credit, rows.to_parquet()).scores)]

    later = [CREDIT[start : start + 100] for start in range(6000, 10_000, 100)]
    assert sum(map(warned, later)) <= 4
    assert sum(warned(rows.assign(balance=rows["balance"] + 400)) for rows in later) >= 36


def test_a_fit_with_few_rows_for_its_size_raises_no_false_alarm():
    """Its folds' fits are far surer of themselves than it is, so their scores are a poor yardstick."""
    warned = 0
    for seed in range(10):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(500, 30))).add_prefix("x")
        frame["y"] = ["a", "b"] * 250
        scores = scored(trained(frame[:80], "y", "qda", folds=5), frame[80:].to_parquet(index=False)).scores
        warned += "population_shift" in [note.code for note in file_notes(scores)]
    assert warned <= 1


def test_validation_gives_the_figures_of_a_test_file(credit):
    later = CREDIT[6000:]
    expected = engine.compare(CREDIT[:6000], "default", test=later, models=["lda"], threshold=0.2).to_dict()
    odd = pd.concat([later.replace({"Yes": "YES"}), later[:3].assign(default=[None, "Unsure", "Unsure"])])
    found = validated(score_labelled_file(credit, io.BytesIO(odd.to_csv().encode()), "", Settings()), "later.csv")
    figures = found.to_dict()
    assert figures["rows"] == {"read": 4003, "used": 4000, "trained_on": 0}
    assert figures["confusion"] == expected["models"]["lda"]["confusion"]
    assert figures["metrics"] == pytest.approx(expected["models"]["lda"]["metrics"])
    assert [note.code for note in found.scores.notes] == ["merged_labels", "missing_target", "unseen_class"]
    with pytest.raises(FourfoldError, match="at least two"):
        validated(score_labelled_file(credit, io.BytesIO(later.assign(default=1).to_parquet()), "", Settings()), "")


def test_folder_names_count_as_columns(credit, tmp_path):
    CREDIT[:200].to_parquet(tmp_path, partition_cols=["student"], index=False)
    found = pd.read_csv(io.BytesIO(b"".join(ScoringRun(credit, str(tmp_path), Settings(), 0).csv())))
    expected = FittedModel(credit).predict(CREDIT[:200].sort_values("student", kind="stable"))
    assert found["lda:Yes"].to_numpy() == pytest.approx(expected["lda:Yes"].to_numpy())


def test_a_folder_is_scored_in_parts_like_one_file(credit, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_reader, "_CELLS_A_BLOCK", 1)
    rows = CREDIT[:5000].assign(income=lambda it: it["income"].where(it.index % 100 > 0) * 2)
    rows[:2500].to_parquet(tmp_path / "a.parquet", index=False)
    rows[2500:].iloc[:, ::-1].to_parquet(tmp_path / "b.parquet", index=False)
    run = ScoringRun(credit, str(tmp_path), Settings(), 0)
    found, expected = pd.read_csv(io.BytesIO(b"".join(run.csv()))), FittedModel(credit).predict(rows)
    assert found[["file", "line"]].iloc[[0, -1]].to_numpy().tolist() == [["a.parquet", 1], ["b.parquet", 2500]]
    assert found[["balance", "lda:Yes"]].to_numpy() == pytest.approx(expected[["balance", "lda:Yes"]].to_numpy())
    assert (run.rows, [note.code for note in run.notes]) == (
        5000,
        ["population_shift", "far_outside", "missing_values"],
    )

    rows[:9].assign(extra=1).to_parquet(tmp_path / "c.parquet")
    with pytest.raises(FourfoldError, match=r"c\.parquet.*'extra'"):
        list(ScoringRun(credit, str(tmp_path), Settings(), 0).csv())


def test_the_note_on_blanks_says_what_this_model_does_with_them():
    frame = CREDIT[:2000].assign(balance=CREDIT["balance"].mask(CREDIT.index % 10 == 0))

    def note(model, **settings):
        notes = scored(trained(frame, "default", model, **settings), "student,balance,income\nNo,,1\n").scores.notes
        return next(note.text for note in notes if note.code == "missing_values")

    assert "own effect" not in note("lda")
    assert "own effect" in note("lda", blank_flags=True)
    assert "skips" in note("nb", recalibrate=True)

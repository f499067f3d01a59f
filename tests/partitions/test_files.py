"""Folders as programs write them, files that disagree, and what is declined."""

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import engine
from engine.cli import partitions
from engine.partitions import sample
from tests.partitions.conftest import history
from tests.said import facts, states

FLAGS = ["--target", "y", "--models", "lda", "--features", "x0,x1,region,visits", "--json"]
SAMPLED = set(sample._sampled_positions(6000, 1500).tolist())


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda frame: frame.drop(columns="x2"), "lacks 'x2'"),
        (lambda frame: frame.assign(extra=1), "has 'extra'"),
        (lambda frame: frame.assign(x2="none"), "'x2' holds text"),
    ],
)
def test_a_file_that_disagrees_is_named(change, named, write, command):
    folder = write(frame := history(300), 3)
    change(frame).to_parquet(folder / "part-1.parquet")
    message = command(folder, *FLAGS, status=2)
    assert all(words in message for words in ("'part-1.parquet'", named, "'part-0.parquet'"))
    assert command(folder, *FLAGS, "--columns", "y,x0,x1,region,visits")["rows"]["read"] == 500


def test_a_damaged_file_and_a_folder_without_parquet_are_refused(write, command, tmp_path):
    (tmp_path / "empty").mkdir()
    assert facts(command(tmp_path / "empty", status=2)) == [str(tmp_path / "empty")]
    damaged = write(history(300), 3) / "part-2.parquet"
    damaged.write_bytes(damaged.read_bytes()[:-20])
    assert states(command(damaged.parent, *FLAGS, status=2), "part-2.parquet")


def test_files_may_differ_in_order_storage_and_spelling(write, past_memory, command):
    frame = history()
    frame.loc[4000:, "x1"], frame["region"] = None, frame["region"].replace("isles", "None")
    folder, second, third = write(frame, 3), frame[2000:4000], frame[4000:]
    second = second.assign(region=second["region"].astype("category"), visits=second["visits"].astype("int16"))
    second.iloc[:, ::-1].to_parquet(folder / "part-1.parquet")
    third = third.assign(y=third["y"].fillna("NA"))
    third = pa.Table.from_pandas(third.assign(region=third["region"].str.upper(), x1=None), preserve_index=False)
    parquet.write_table(third, folder / "part-2.parquet")
    frame[:0].to_parquet(folder / "part-3.parquet")
    for name in ("_SUCCESS", "notes.txt"):
        (folder / name).touch()
    found = command(folder, *FLAGS, "--fold-column", "part")
    expected = engine.compare(frame, "y", features=FLAGS[5].split(","), fold_column="part", models=["lda"])
    assert found["models"]["lda"]["metrics"]["log_loss"] == pytest.approx(
        expected.metrics()["log_loss"]["lda"], abs=1e-9
    )
    (skipped,) = (note["message"] for note in found["notes"] if note["code"] == "other_files")
    assert "'notes.txt'" in skipped
    assert "_SUCCESS" not in skipped


@pytest.mark.parametrize("in_sample", [True, False])
def test_a_note_names_the_row_of_a_stray_word(in_sample, write, past_memory, command):
    frame = history().astype({"x0": "str"})
    row = max(row for row in range(len(frame)) if (row in SAMPLED) == in_sample)
    frame.loc[row, "x0"] = "pending"
    notes = command(write(frame), *FLAGS)["notes"]
    (note,) = (note for note in notes if note["code"] == "stray_values")
    assert states(note["message"], "part-1.parquet") != in_sample
    assert (note["columns"], note["figures"]["lines"]) == (["x0"], [row + 1 - (0 if in_sample else 3000)])


def test_a_folders_name_such_as_part_equals_1_is_a_column(past_memory, command, tmp_path):
    frame = history()
    frame.to_parquet(tmp_path / "loans", partition_cols=["part", "region"])
    found = command(tmp_path / "loans", *FLAGS, "--fold-column", "part")
    expected = engine.compare(frame, "y", features=FLAGS[5].split(","), fold_column="part", models=["lda"])
    assert found["models"]["lda"]["confusion"] == expected.to_dict()["models"]["lda"]["confusion"]


@pytest.mark.parametrize("flags", ["--tune", "--validation loo", "--density x0=kernel", "--firth", "--explain"])
def test_what_needs_all_rows_is_declined_by_name(flags, write, past_memory, command):
    message = command(write(history(1600)), *FLAGS, *flags.split(), status=2)
    assert all(words in message for words in (flags.split()[0], "1,600", "--sample"))


def test_a_stated_sample_serves_what_needs_all_rows(write, past_memory, command, tmp_path):
    out = tmp_path / "out.csv"
    found = command(write(history()), *FLAGS, "--validation", "holdout", "--sample", "400", "--predictions", out)
    assert (found["validation"]["scheme"], found["rows"]["read"]) == ("holdout", 400)
    assert [note["figures"] for note in found["notes"] if note["code"] == "sample"] == [{"sampled": 400, "rows": 6000}]
    assert pd.read_csv(out)["line"].max() > 5000


def test_groups_that_straddle_the_fold_column_and_impossible_goals_are_refused(write, past_memory, command):
    folder = write(history())
    assert "different folds" in command(folder, *FLAGS, "--fold-column", "part", "--group", "owner", status=2)
    assert "5,938" in command(folder, *FLAGS, "--goal", "count", "--review-count", "7000", status=2)


def test_long_work_shows_its_progress(write, monkeypatch, capsys):
    monkeypatch.setattr(partitions, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(partitions, "_LOG_SECONDS", 0)
    assert engine.cli.main(["compare", str(write(history(300))), *FLAGS]) == 0
    assert "Pass 2: Gathering moments, 50%" in capsys.readouterr().err


@pytest.mark.parametrize("index", [None, "application"])
def test_the_index_that_dask_stores_is_no_feature(index, past_memory, command, tmp_path):
    import dask.dataframe as dd

    frame = history()[["x0", "x1", "y"]].dropna().sort_values("y", ignore_index=True).rename_axis(index)
    rows = dd.from_pandas(frame, npartitions=3)
    rows[rows["x0"] > -1].to_parquet(tmp_path / "filtered", compute_kwargs={"scheduler": "synchronous"})
    assert (index or "__null_dask_index__") in parquet.read_schema(tmp_path / "filtered/part.0.parquet").names
    found = command(tmp_path / "filtered", "--target", "y", "--models", "lda", "--json")
    assert [feature["name"] for feature in found["features"]] == ["x0", "x1"]


@pytest.mark.parametrize(
    ("kind", "log", "data"),
    [
        ("Delta Lake", "_delta_log/00000000000000000000.json", "year=2024"),
        ("Iceberg", "metadata/00001-a.metadata.json", "data"),
        ("Hudi", ".hoodie/hoodie.properties", "year=2024"),
        ("Paimon", "snapshot/snapshot-1", "year=2024"),
    ],
)
def test_a_table_that_keeps_superseded_files_is_refused_by_name(kind, log, data, command, tmp_path):
    table = tmp_path / "lake" / "loans"
    for path in (table / log, table / data / "part-0.parquet"):
        path.parent.mkdir(parents=True)
        history(300).to_parquet(path)
    for named in (table, table.parent, table / data):
        assert kind in command(named, *FLAGS, status=2)

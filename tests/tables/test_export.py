"""Downloads: text stays text and numbers stay numbers."""

import codecs
import csv
import io

import numpy as np
import pandas as pd
import pytest

from engine.tables import export
from engine.tables.export import to_csv_bytes


def rows_of(frame):
    return list(csv.reader(io.StringIO(to_csv_bytes(frame).decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("dtype", ["str", "category", object])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "-1+2", "-inf", "-1\n=2"])
def test_text_is_never_a_formula(text, dtype):
    assert rows_of(pd.DataFrame({text: pd.Series([text], dtype=dtype)})) == [["'" + text]] * 2


def test_numbers_and_ordinary_text_are_written_as_they_are():
    labels = ["-1", "+2.5", "-1e-3", "연체", 'say "a, b"', "a;=1"]
    frame = pd.DataFrame({"label": labels, "n": [-1, 2, 3, 4, 5, 6]})
    assert rows_of(frame)[1:] == [[label, str(n)] for label, n in zip(labels, frame["n"], strict=True)]
    assert to_csv_bytes(frame).startswith(codecs.BOM_UTF8)
    assert b'"a;=1"' in to_csv_bytes(frame)


def test_floats_come_back_exactly_across_blocks(monkeypatch):
    monkeypatch.setattr(export, "_CELLS_AT_ONCE", 70)
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(0, 50, (100, 2)) * [1, -1], columns=["a", "b"])
    back = pd.read_csv(io.BytesIO(to_csv_bytes(frame)))
    pd.testing.assert_frame_equal(back, frame, check_exact=True)


def test_blanks_of_every_type_are_empty_cells():
    frame = pd.DataFrame(
        {
            "f": [np.nan, 1.5],
            "i": pd.array([None, 2], "Int64"),
            "c": pd.Categorical([None, "a"]),
            "d": pd.to_datetime([None, "2024-01-31"]),
            "o": [None, True],
        }
    )
    assert rows_of(frame)[1:] == [[""] * 5, ["1.5", "2", "a", "2024-01-31", "True"]]
    assert rows_of(frame[["f"]]) == [["f"], [""], ["1.5"]]
    assert rows_of(frame.head(0)) == [list(frame)]

"""Past a limit the refusal offers a remedy, and that remedy works."""

import gzip

import numpy as np
import pandas as pd
import pytest

from engine import limits
from engine.errors import FourfoldError
from engine.settings import Settings
from engine.tables.read import read_table
from tests.said import refused

ROWS = 60_000


@pytest.fixture(scope="module")
def frame():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 4)).round(4), columns=list("abcd"))
    return frame.assign(y=np.repeat(["common", "less", "rare"], [45_000, 14_998, 2]))


@pytest.fixture(scope="module", params=["csv", "parquet"])
def data(request, frame):
    return frame.to_csv(index=False).encode() if request.param == "csv" else frame.to_parquet()


def test_a_sample_is_stratified_repeatable_and_true_to_its_lines(data, frame):
    options = Settings(sample=400, target="y")
    table = read_table(data, options=options)
    counts = table.frame["y"].value_counts()
    assert (len(table), counts["common"], counts["rare"]) == (400, 300, 1)
    rows = table.lines - 1 - (table.detected.header_row or 0)
    assert table.frame.to_numpy().tolist() == frame.iloc[rows].to_numpy().tolist()
    assert table.lines.tolist() == read_table(data, options=options).lines.tolist()
    assert (table.notes[0].code, table.notes[0].figures) == ("sample", {"sampled": 400, "rows": 60_000})


def test_a_sample_larger_than_the_table_is_the_table(data):
    table = read_table(data, options=Settings(sample=ROWS))
    assert (len(table), table.notes) == (ROWS, ())


@pytest.mark.parametrize(
    ("limit", "value", "named", "remedy", "shape"),
    [
        ("MAX_ROWS", 1_000, "sample=", Settings(sample=500), (500, 5)),
        ("MAX_COLUMNS", 3, "columns=", Settings(columns=("a", "y")), (ROWS, 2)),
        ("MAX_FILE_BYTES", 1_000, "sample=", Settings(sample=500), (500, 5)),
    ],
)
def test_each_limit_has_a_remedy(limit, value, named, remedy, shape, data, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(FourfoldError, match=named):
        read_table(data)
    assert read_table(data, options=remedy).frame.shape == shape


def test_the_memory_budget_has_two_remedies(data, monkeypatch):
    monkeypatch.setenv(limits.MEMORY_VARIABLE, "3")
    with pytest.raises(FourfoldError, match=r"budget is 3 MB.*sample=.*columns="):
        read_table(data)
    assert len(read_table(data, options=Settings(sample=5_000, target="y"))) == 5_000
    assert len(read_table(data, options=Settings(columns=("a", "y")))) == ROWS


def test_a_compressed_file_needs_no_more_memory_than_its_table(frame, monkeypatch):
    packed = gzip.compress(frame.to_csv(index=False).encode(), compresslevel=1)
    monkeypatch.setenv(limits.MEMORY_VARIABLE, "1")
    assert len(read_table(packed, options=Settings(sample=1_000))) == 1_000
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(packed))
    with refused(code="unpacks_too_large"):
        read_table(packed)

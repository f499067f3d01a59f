"""A download of rows gives the file's cells, not what they were read as."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from engine.settings import Settings
from engine.tables import read_file, rows_as_written, to_csv_bytes

ROWS = 60
WRITTEN = pd.DataFrame(
    {
        "opened": [f"{13 + i % 15}/01/2024" for i in range(ROWS)],
        "seen": [f"2024-03-01T10:{i:02}:00+09:00" for i in range(ROWS)],
        "branch": [f"{i % 7:04}" for i in range(ROWS)],
        "owed": [f"${1000 + 37.5 * i:,.2f}" if i % 9 else "n/a" for i in range(ROWS)],
        "rate": [f"{i / 4:.2f}%" for i in range(ROWS)],
        "late": ["Yes", "no", "yes", "no"] * (ROWS // 4),
    }
)


def as_workbook(frame):
    frame.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


@pytest.mark.parametrize("options", [Settings(), Settings(sample=40, columns=["opened", "owed", "late"])])
@pytest.mark.parametrize(
    ("write", "first_line"),
    [
        (lambda frame: frame.to_csv(index=False).encode(), 2),
        (lambda frame: ("Loans\n\n" + frame.to_csv(index=False, sep=";")).encode("utf-16"), 4),
        (as_workbook, 2),
        (pd.DataFrame.to_parquet, 1),
    ],
)
def test_any_rows_come_back_as_written_in_the_order_asked_for(write, first_line, options):
    file, rows = io.BytesIO(write(WRITTEN)), np.array([31, 0, 9, 39, 2])
    table = read_file(file, "loans", options)
    assert (table.kinds["opened"], table.kinds["owed"]) == ("date", "numeric")
    download = to_csv_bytes(rows_as_written(file, "loans", options, table, rows)).decode("utf-8-sig")
    expected = WRITTEN.iloc[table.lines[rows] - first_line][list(table.kinds)]
    assert list(csv.reader(io.StringIO(download))) == [list(expected), *expected.to_numpy().tolist()]


def test_a_stored_time_keeps_its_zone():
    times = pd.date_range("2024-03-01 10:00", periods=3, tz="Asia/Seoul", unit="ms")
    file = io.BytesIO(pd.DataFrame({"seen": times}).to_parquet())
    rows = rows_as_written(file, "", Settings(), read_file(file, "", Settings()), np.array([1]))
    assert rows["seen"].tolist() == ["2024-03-02 10:00:00.000+0900"]

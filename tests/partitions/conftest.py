import json
from functools import cache

import numpy as np
import pytest

from engine.cli import main
from engine.partitions import files, sample
from tests.released.cases import mixed


def history(rows=6000, classes=2):
    """Loans in order of region, so that each file lacks some levels. Borrowers have three loans each."""
    frame, each = mixed(rows, 3, classes), np.arange(rows)
    frame = frame.assign(
        borrower=[f"b{row // 3}" for row in each], part=each // 3 % 4, y=frame["y"].mask(each % 97 == 0)
    )
    return frame.sort_values("region", kind="stable", ignore_index=True)


@pytest.fixture
def write(tmp_path):
    def folder_of(frame, parts=2):
        (folder := tmp_path / "loans").mkdir()
        for part, rows in enumerate(np.array_split(np.arange(len(frame)), parts)):
            frame.iloc[rows].to_parquet(folder / f"part-{part}.parquet", index=False, row_group_size=700)
        return folder

    return folder_of


@pytest.fixture
def past_memory(monkeypatch):
    """A few thousand rows are treated as millions would be.

    Typing so small a batch costs more than the sums do, so later passes reuse it. A cluster's workers still read anew.
    """
    tables = files.FilePartition.tables
    monkeypatch.setattr(files.FilePartition, "tables", cache(lambda *reading: list(tables(*reading))))
    monkeypatch.setattr(sample, "MOST_ROWS", 1500)
    monkeypatch.setattr(files, "PARTITION_CELLS", 30_000)
    monkeypatch.setattr(files, "BATCH_CELLS", 33_000)


@pytest.fixture
def command(capsys):
    def run(*arguments, status=0):
        found = main(["compare", *map(str, arguments)])
        output, errors = capsys.readouterr()
        assert found == status, errors
        return errors if status else json.loads(output) if "--json" in arguments else output

    return run

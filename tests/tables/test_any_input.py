"""Any input gives a sound table or the engine's own error."""

import io
import re
from unittest.mock import patch

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import FourfoldError
from engine.settings import KINDS, Settings
from engine.tables.files import delimited
from engine.tables.frames import table_from_frame
from engine.tables.read import open_source, read_table

seeded = settings(max_examples=120, derandomize=True, deadline=None, database=None)

PIECES = [
    *[",", ";", "\t", " ", "|", "\n", "\n", "\r", '"', "'", "\\", "#", "(", ")", "-", "%", "$", "\x00", "é", "상"],
    *["a", "id", "date", "1", "0", "2.5", "1,5", "e9", "1e999", "NA", "None", "Total", "inf", "sep=", "１", "٣"],
    *["2024-01-31", "01/02/2024", "12:30", "9999-99", " Jan ", "45322"],
]
words = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
grids = st.integers(1, 4).flatmap(lambda n: st.lists(st.lists(words, min_size=n, max_size=n), min_size=1, max_size=8))
options = st.builds(
    Settings,
    encoding=st.sampled_from([None, None, None, "utf-16", "cp949"]),
    separator=st.sampled_from([None, None, ",", " ", "é", "\\"]),
    header_row=st.sampled_from([None, None, 0, 0, 2]),
    decimal=st.sampled_from([None, ".", ","]),
    missing=st.sampled_from([None, (), ("1", "a")]),
    types=st.sampled_from([(), (), (), *[(("column_1", kind),) for kind in KINDS]]),
    sample=st.sampled_from([None, None, 10]),
)


def assert_sound(table):
    assert list(table.kinds) == list(table.frame)
    assert len(table.lines) == len(table) > 0
    assert np.all(np.diff(table.lines) > 0)
    for name, kind in table.kinds.items():
        values = table.frame[name]
        if kind == "categorical":
            assert set(values.cat.categories) == set(values.dropna())
        else:
            assert values.dtype.kind in {"numeric": "f", "date": "M", "text": "O", "identifier": "fO"}[kind]
        assert table.labels(name).isna().tolist() == values.isna().tolist()


def assert_sound_or_explained(data, options=None):
    """A refusal says what is wrong and then what to do. A table has the written cells of exactly its rows."""
    options = options or Settings()
    try:
        table = read_table(data, options=options)
    except FourfoldError as error:
        said = str(error)
    else:
        assert_sound(table)
        with open_source(io.BytesIO(data), "", options, None) as source:
            assert sum(len(columns[0]) for columns in source.written(table.lines)) == len(table)
        return
    assert len(re.findall(r"[.?](?: |$)", said)) >= 2, said


@settings(seeded, max_examples=40)  # some of these start a process
@given(
    st.sampled_from(
        [
            b"",
            b"a,b\n",
            b"\xff\xfe",
            b"PK\x03\x04",
            b"PAR1\x15",
            b"$FL2@(#)",
            b"<stata_dta>",
            b"\x1f\x8b\x08",
            b"@relation r\n@attribute a real\n@data\n",
        ]
    ),
    st.binary(max_size=200),
)
def test_any_bytes(start, rest):
    assert_sound_or_explained(start + rest)


@seeded
@given(grids, st.sampled_from([1, 12]), st.sampled_from([64, 2**20]), options)
def test_any_text_with_any_options(grid, repeats, block_bytes, options):
    data = "".join(",".join(row) + "\n" for row in grid * repeats).encode()
    with patch.multiple(delimited, BLOCK_BYTES=block_bytes, _BYTES_A_COLUMN=1):
        assert_sound_or_explained(data, options)


@seeded
@given(
    st.lists(
        words | st.text(max_size=3) | st.floats() | st.integers() | st.none() | st.booleans() | st.datetimes(),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(["v", "id", "date"]),
    st.sampled_from([None, *KINDS]),
)
def test_any_column_of_a_frame_takes_any_kind(values, name, kind):
    table = table_from_frame(pd.DataFrame({name: values}), Settings(types=((name, kind),) if kind else ()))
    assert_sound(table)
    if kind:
        assert (table.kinds[name], table.format(name).declared) == (kind, True)


@seeded
@given(st.lists(st.sampled_from(["a", "A", "a ", "b", "NA", "None", "1", "1.0", "2,5", ""]), min_size=1), st.randoms())
def test_row_order_changes_no_value(cells, random):
    order = random.sample(range(len(cells)), len(cells))
    frame = pd.DataFrame({"v": cells})
    shuffled = table_from_frame(frame.iloc[order]).frame
    pd.testing.assert_frame_equal(shuffled, table_from_frame(frame).frame.iloc[order].reset_index(drop=True))

"""A pandas frame of any types becomes a table, and is left as it was."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from engine.errors import FourfoldError
from engine.settings import Settings
from engine.tables.frames import table_from_frame
from engine.tables.read import load_table, read_table


@pytest.mark.parametrize(
    ("values", "kind", "first"),
    [
        (pd.array([3, None, 5], "Int8"), "numeric", 3),
        (pd.array([1.5, None, 2], "Float32"), "numeric", 1.5),
        (np.array([1.5, np.nan, 2], "float16"), "numeric", 1.5),
        (pd.array([3, None, 5], "int64[pyarrow]"), "numeric", 3),
        (pd.arrays.SparseArray([1.5, np.nan, 2]), "numeric", 1.5),
        (np.array([Decimal("1.5"), None, 2], object), "numeric", 1.5),
        (np.array(["1.5", pd.NA, 2], object), "numeric", 1.5),
        (pd.to_timedelta(["1min", None, "2min"]), "numeric", 60),
        (pd.array([True, None, False], "boolean"), "categorical", "True"),
        (np.array([True, np.nan, False], object), "categorical", "True"),
        (np.array(["a", np.nan, "b"], object), "categorical", "a"),
        (np.array([b"a", None, 1j], object), "categorical", "a"),
        (pd.array(["a", None, "b"], "string[python]"), "categorical", "a"),
        (pd.array(["a", None, "b"], pd.ArrowDtype(pa.string())), "categorical", "a"),
        (pd.Categorical([2, None, 1], categories=[1, 2, 3]), "categorical", "2"),
        (pd.Categorical(["NA", None, "b"]), "categorical", "NA"),
        (pd.cut([1, np.nan, 3], [0, 2, 4]), "categorical", "(0, 2]"),
        (pd.to_datetime(["2024-01-31", None, "2024-02-01"], utc=True), "date", pd.Timestamp("2024-01-31")),
        (pd.PeriodIndex(["2024-01", None, "2024-02"], freq="M"), "date", pd.Timestamp("2024-01-01")),
    ],
)
def test_every_dtype(values, kind, first):
    table = table_from_frame(pd.DataFrame({"v": values}))
    column = table.frame["v"]
    assert (table.kinds["v"], column[0], column.isna().tolist()) == (kind, first, [False, True, False])
    if kind == "categorical":
        assert len(column.cat.categories) == 2
    else:
        assert column.dtype.kind == ("f" if kind == "numeric" else "M")


def test_floats_are_shared_and_the_frame_is_untouched(loans, assert_loans):
    frame = loans.set_axis(["row"] * 80)
    before = frame.copy()
    table = table_from_frame(frame)
    assert_loans(table)
    assert np.shares_memory(table.frame["income"].to_numpy(), frame["income"].to_numpy())
    assert table.frame.index.equals(pd.RangeIndex(80))
    blanked = table_from_frame(frame, Settings(missing=(str(frame["ratio"].iloc[0]),)))
    assert np.isnan(blanked.frame["ratio"][0])
    pd.testing.assert_frame_equal(frame, before)


def test_names_become_unique_text():
    frame = pd.DataFrame([[1.5, 2.5, 3.5, 4.5]], columns=[0, "0", ("a", "b"), ""])
    assert list(table_from_frame(frame).frame) == ["0", "0_2", "a b", "column_4"]


def test_options_apply(loans):
    table = table_from_frame(loans, Settings(columns=("ratio",), sample=20, target="late"))
    assert table.frame.to_numpy().tolist() == loans.loc[table.lines - 1, ["ratio", "late"]].to_numpy().tolist()
    assert len(table) == 20


@pytest.mark.parametrize(
    ("frame", "message"), [(pd.DataFrame(), "empty"), (pd.DataFrame({"a": []}), "no rows"), ([[1]], "DataFrame")]
)
def test_what_is_no_table_is_refused(frame, message):
    with pytest.raises(FourfoldError, match=message):
        load_table(frame, Settings())


@pytest.mark.parametrize("as_file", [False, True])
def test_a_column_is_typed_alike_in_a_wide_table_and_in_a_narrow_one(as_file):
    random = np.random.default_rng(0)
    odd = {
        "patient": random.permutation(60) + 500.0,
        "n": np.arange(60.0),
        "zip": random.integers(10_000, 10_004, 60),
        "visit date": random.uniform(45_000, 45_300, 60).round(1),
        "ticked": np.where(random.random(60) < 0.5, 1, np.nan),
        "coded": np.where(np.arange(60) < 5, -999, random.normal(size=60)),
        "count": random.poisson(3, 60),
        "stray": ["oops", *map(str, random.normal(size=59))],
        "kind": ["a", "b"] * 30,
    }
    genes = pd.DataFrame(random.normal(size=(60, 250))).add_prefix("g").mask(random.random((60, 250)) < 0.02)
    narrow, wide = (
        read_table(frame.to_csv(index=False, na_rep="NA").encode()) if as_file else table_from_frame(frame)
        for frame in (genes.iloc[:, :3].assign(**odd), genes.assign(**odd))
    )
    pd.testing.assert_frame_equal(wide.frame[list(narrow.frame)], narrow.frame)
    pd.testing.assert_frame_equal(wide.frame.iloc[:, :250], genes, check_column_type=False)
    assert (wide.kinds.items() >= narrow.kinds.items(), wide.notes) == (True, narrow.notes)

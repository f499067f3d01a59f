import io
import json
import zipfile
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engine.errors import FourfoldError
from engine.limits import MemoryBudgetError
from engine.reviews import parquet
from engine.reviews.bundle import BUNDLE_FORMAT, Bundle, read_bundle, write_bundle
from engine.reviews.columns import keep_columns
from engine.reviews.parquet import table_from_parquet, table_to_parquet
from engine.tables.table import ColumnFormat, Table
from tests.reviews.examples import AWKWARD, START, VIEW, assert_same_table, cards, comment, decision, noise, snapshot
from tests.said import refused

COMMENTS = (comment("Analyst", AWKWARD, VIEW, START),)
DECISIONS = (decision("Manager", "lda", 0.2, "Simplest", START),)


@pytest.fixture(scope="module")
def whole():
    return write_bundle(Bundle(snapshot(), cards(), noise(5), COMMENTS, DECISIONS))


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return sink.getvalue()


def edited(data, **changes):
    files = members(data)
    return zipped(files | {"review.json": json.dumps(json.loads(files["review.json"]) | changes)})


def one_column(values, kind, name="x"):
    return Table(pd.DataFrame({name: values}), {name: kind}, np.arange(len(values), dtype=np.int32))


def test_a_bundle_comes_back_whole(whole):
    bundle = read_bundle(whole)
    assert (bundle.snapshot, bundle.comments, bundle.decisions) == (snapshot(), COMMENTS, DECISIONS)
    assert_same_table(bundle.table, cards())
    assert_same_table(bundle.test, noise(5))
    assert write_bundle(bundle) == whole


def test_a_bundle_is_json_and_parquet_that_other_programs_read(whole):
    files = members(whole)
    assert list(files) == ["review.json", "table.parquet", "test.parquet"]
    assert json.loads(files["review.json"])["snapshot"]["view"]["settings"]["threshold"] == 0.2
    assert pq.read_table(pa.BufferReader(files["table.parquet"]))["학생"].to_pylist() == ["예", "아니요", "예", "예"]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (pd.Series(["2024-01-01 09:00:00.000000001", None], dtype="datetime64[ns, Asia/Seoul]"), "date"),
        (pd.to_datetime(["2024-01-01 09:00+05:30"]), "date"),
        (pd.Series([None, None], dtype="str"), "text"),
        (pd.Series([None, None], dtype="str").astype("category"), "categorical"),
        (pd.Series(["b", "a"], dtype=object), "text"),
        (pd.Categorical(["low", "high"], pd.Index(["low", "high"], dtype=object), ordered=True), "categorical"),
        (pd.Categorical([f"level {number:07}" * 3 for number in range(60_000, 0, -1)]), "categorical"),
        (np.array([1e15, -0.0, 5e-324]), "identifier"),
        (np.array([]), "numeric"),
    ],
)
@pytest.mark.parametrize("name", ["line", "a.b\x00 연체"])
def test_a_column_comes_back_identical(values, kind, name):
    table = one_column(values, kind, name)
    assert_same_table(table_from_parquet(table_to_parquet(table)), table)


def test_a_table_has_no_part_that_is_not_stored():
    formats = {"balance": ColumnFormat(percent=True, missing_codes=("-9",)), "opened": ColumnFormat(day_first=False)}
    table = replace(cards(), formats=formats, decimal=",")
    unset = {field.name for field in fields(Table) if getattr(table, field.name) is field.default}
    assert unset == {"recipe"}  # which travels in the settings
    assert_same_table(table_from_parquet(table_to_parquet(table)), table)
    assert list(keep_columns(snapshot(), table, None, ["default", "balance", "학생"])[1].formats) == ["balance"]


def test_labels_come_back_from_several_row_groups(monkeypatch):
    monkeypatch.setattr(parquet, "_GROUP_CELLS", 1)
    table = one_column(pd.Categorical(["late"] * 15_000 + [None] * 10_000 + ["early"]), "categorical")
    assert pq.read_metadata(pa.BufferReader(table_to_parquet(table))).num_row_groups == 3
    assert_same_table(table_from_parquet(table_to_parquet(table)), table)


def test_packing_a_table_is_held_to_the_memory_budget(monkeypatch):
    monkeypatch.setenv("FOURFOLD_MEMORY_MB", "5")
    with pytest.raises(MemoryBudgetError):
        table_to_parquet(noise(400_000))


def test_a_changed_byte_is_refused_or_changes_nothing(whole):
    refusals = []
    for place in range(0, len(whole), 7):
        try:
            bundle = read_bundle(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        except FourfoldError as error:
            refusals.append(error)
        else:
            assert write_bundle(bundle) == whole
    assert refusals


def test_damaged_files_are_refused(whole):
    files = members(whole)
    foreign = pd.DataFrame({"x": [1.0]}).to_parquet()
    damaged = [b"", b"a,b\n1,2\n", whole[: len(whole) // 2], zipped({"notes.txt": ""})]
    damaged += [zipped(files, zipfile.ZIP_BZIP2), zipped({"review.json": files["review.json"]})]
    damaged += [zipped(files | {"review.json": text}) for text in ("[]", "{", "[" * 100_000)]
    damaged += [zipped(files | {"table.parquet": table}) for table in (b"PAR1", foreign)]
    damaged += [zipped(files | {"table.parquet": table_to_parquet(one_column(["a"], "numeric"))})]
    damaged += [edited(whole, **change) for change in ({"format": "1"}, {"comments": [3]}, {"snapshot": None})]
    for data in damaged:
        with pytest.raises(FourfoldError, match="damaged"):
            read_bundle(data)


def test_a_newer_bundle_says_so(whole):
    later = snapshot().to_dict() | {"view": {"settings": {"kernel": "rbf"}}}
    for data in (edited(whole, format=BUNDLE_FORMAT + 1, snapshot=None), edited(whole, snapshot=later)):
        with pytest.raises(FourfoldError, match="newer version"):
            read_bundle(data)


@pytest.mark.parametrize("name", ["review.json", "table.parquet"])
def test_a_zip_that_swells_is_refused_unread(whole, name):
    with refused(name, 65):
        read_bundle(zipped(members(whole) | {name: bytes(65 * 2**20)}))


@pytest.mark.parametrize(
    ("value", "rows", "kind"), [(0.0, 400_000, "numeric"), ("x" * 10_000, 1_000, "text")], ids=["rows", "text"]
)
def test_parquet_that_swells_is_held_to_the_memory_budget(monkeypatch, value, rows, kind):
    data = write_bundle(Bundle(snapshot(), one_column([value] * rows, kind)))
    monkeypatch.setenv("FOURFOLD_MEMORY_MB", "5")
    with pytest.raises(MemoryBudgetError):
        read_bundle(data)

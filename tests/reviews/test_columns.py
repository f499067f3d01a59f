"""What is left of a table, its notes and a view when columns are withheld."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

from engine.reviews.bundle import read_bundle
from engine.reviews.columns import table_without, view_without, withheld_columns
from engine.reviews.lineage import Lineage
from engine.reviews.parquet import table_from_parquet, table_to_parquet
from engine.reviews.view import View
from engine.settings import Settings
from engine.tables import read_path
from tests.reviews.examples import cards

MARK = "Zqx"


@pytest.fixture
def read(tmp_path):
    def read(frame, encoding="utf-8", **settings):
        frame.to_csv(tmp_path / "table.csv", index=False, encoding=encoding)
        return read_path(tmp_path / "table.csv", Settings(**settings))

    return read


def test_a_notes_data_are_stored_with_its_table():
    stored = table_from_parquet(table_to_parquet(cards()))
    assert list(map(asdict, stored.notes)) == list(map(asdict, cards().notes))


def test_a_note_of_an_earlier_release_may_quote_any_column():
    table = read_bundle(next(Path(__file__).with_name("format_1").glob("*.fourfold")).read_bytes()).table
    for each in (table, table_from_parquet(table_to_parquet(table))):
        assert len(table_without(each, ()).notes) == 5
        assert table_without(each, {"salary"}).notes == ()


@pytest.mark.parametrize(
    ("code", "cells"),
    [
        ("stray_values", [*map(str, range(39)), MARK]),
        ("merged_labels", [MARK, MARK.upper(), "b", "c"] * 10),
        ("encoding", [f"{MARK}é", f"{MARK}ère"] * 20),
        ("several_answers", [f"{MARK};tea", "tea;milk", MARK, "milk", f"milk;{MARK}"] * 8),
    ],
)
def test_the_readers_notes_go_with_the_column_that_they_quote(read, code, cells):
    table = read(pd.DataFrame({"kept": [*range(39), "stray"], "secret": cells}), "cp1252")
    assert [note.code for note in table.notes if MARK in note.text] == [code]
    left = table_from_parquet(table_to_parquet(table_without(table, withheld_columns(["kept"], table))))
    assert [(note.code, note.columns, note.labels) for note in left.notes] == [("stray_values", ("kept",), ("stray",))]
    assert MARK not in repr(vars(left))


def test_a_list_of_answers_is_withheld_with_any_of_its_tick_boxes(read):
    table = read(pd.DataFrame({"x": range(40), "drinks": ["gin;tea", "tea;milk", "gin", "milk", "milk;gin"] * 8}))
    assert withheld_columns(table.kinds.keys() - {"drinks: gin"}, table) == {"drinks", "drinks: gin"}


def test_a_test_table_keeps_only_what_the_table_keeps_however_it_writes_the_names(read):
    table = read(pd.DataFrame({"income": [1, 2, 4], "salary": [5, 7, 6]}))
    test = read(pd.DataFrame({"Income": [1, 2, 4], "SALARY": [5, 7, 6], "phone": [3, 9, 1]}))
    assert withheld_columns(["income"], table, test) == {"salary", "SALARY", "phone"}


def test_a_control_that_picks_rows_by_a_withheld_column_goes():
    picks = {"errors.group": f"region: North and pay (£): {MARK}", "errors.slice": "id is over 7", "errors.by": "id"}
    picks["predict.case.pay (£)"] = MARK
    view = view_without(View(controls=picks | {"errors.tab": "grid"}), {"pay (£)", "id"})
    assert view.controls == (("errors.tab", "grid"),)


@pytest.mark.parametrize(
    ("file", "columns", "included"),
    [
        ("newer", "a b c d secret new more", True),
        ("newer", "A B C other", True),
        ("narrower", "a b secret", True),
        ("first", "column_1 column_2", True),
        ("unrelated", "a x y z", False),
    ],
)
def test_a_lineage_knows_its_later_files(file, columns, included):
    assert Lineage(shared=set("abcd")).with_file("first").includes(file, columns.split()) == included

"""Bytes to a typed table, and a table to a download."""

from engine.tables import forms
from engine.tables.assemble import with_missing_codes
from engine.tables.derivation import with_recipe, without_recipe
from engine.tables.export import to_csv_bytes
from engine.tables.frames import table_from_frame, with_types
from engine.tables.new_data import load_test_table, read_options_for_test
from engine.tables.passthrough import RowReader, rows_as_written, typed_rows
from engine.tables.read import detect, open_path, read_file, read_path
from engine.tables.samples import SAMPLES
from engine.tables.table import Detected, Table
from engine.tables.units import SAME_UNIT, UnitChange, chosen_units, conversion_text, unit_changes

__all__ = [
    "SAME_UNIT",
    "SAMPLES",
    "Detected",
    "RowReader",
    "Table",
    "UnitChange",
    "chosen_units",
    "conversion_text",
    "detect",
    "forms",
    "load_test_table",
    "open_path",
    "read_file",
    "read_options_for_test",
    "read_path",
    "rows_as_written",
    "table_from_frame",
    "to_csv_bytes",
    "typed_rows",
    "unit_changes",
    "with_missing_codes",
    "with_recipe",
    "with_types",
    "without_recipe",
]

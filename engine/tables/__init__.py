"""Bytes to a typed table, and a table to a download."""

from engine.tables.export import to_csv_bytes
from engine.tables.frames import table_from_frame, with_types
from engine.tables.matching import load_like
from engine.tables.options import reading_of_test, with_missing_codes
from engine.tables.read import detect, read_file, read_path
from engine.tables.samples import SAMPLES
from engine.tables.table import Detected, Precedent, Table, number_label

__all__ = [
    "SAMPLES",
    "Detected",
    "Precedent",
    "Table",
    "detect",
    "load_like",
    "number_label",
    "read_file",
    "read_path",
    "reading_of_test",
    "table_from_frame",
    "to_csv_bytes",
    "with_missing_codes",
    "with_types",
]

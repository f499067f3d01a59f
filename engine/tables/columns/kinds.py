"""The one table of what a column's cells can be. A new way of writing cells is one more row here."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.tables.columns import codes, dates, durations, levels, notations, numbers, pairs
from engine.tables.columns.raw import RawColumn, TypedColumn


@dataclass(frozen=True)
class CellKind:
    """`read` gives the typed column if it is of this kind. Otherwise it may respell some cells for a later kind."""

    name: str
    read: Callable[[RawColumn], TypedColumn | None]
    since: int = 1  # links and models of an earlier `defaults_version` are read without it


# In the order in which they are tried. A column that is none of these holds labels.
CELL_KINDS = (
    CellKind("stored dates", dates.read_stored_dates),
    CellKind("stored durations", durations.read_stored_durations),
    CellKind("named codes", codes.read_named_codes),  # SPSS value labels, and postcodes
    CellKind("account numbers", codes.read_account_numbers, since=2),
    CellKind("stored numbers", numbers.read_stored_numbers),
    CellKind("zero-padded codes", codes.read_padded_codes, since=2),  # 0115
    CellKind("yes and no", levels.read_yes_and_no),  # Y beside Yes; True where training had 1
    CellKind("durations", durations.read_durations),  # 4:20
    CellKind("durations in words", durations.read_spelled_durations, since=2),  # 1h 30m
    CellKind("pairs", pairs.read_pairs, since=2),  # 120/80
    CellKind("flagged results", notations.respell_flags, since=2),  # 132 H
    CellKind("values at a limit", notations.respell_limits, since=2),  # <2.0 and 25+
    CellKind("below detection", notations.respell_undetected, since=2),  # <LOD
    CellKind("magnitudes", notations.respell_magnitudes, since=2),  # 4,436만원 and $1.2M
    CellKind("numbers", numbers.read_numbers),  # 1.234,5 and $12.50 and 36.1%
    CellKind("dates", dates.read_dates),
)


def type_column(column: RawColumn) -> TypedColumn:
    for kind in CELL_KINDS:
        if kind.since <= column.context.version and (typed := kind.read(column)):
            return typed
    return levels.read_labels(column)

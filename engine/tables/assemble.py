"""From a source to a typed table: the path that every format and every frame shares."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from engine import limits
from engine.errors import FourfoldError, Note, joined, unknown
from engine.settings import KINDS, Settings
from engine.tables.columns.cells import Cells, tidy_name
from engine.tables.columns.kinds import Habits, type_column
from engine.tables.columns.marks import DOUBTFUL_MARKS
from engine.tables.columns.numerals import looks_like_number, shown_decimal
from engine.tables.files.layout import remark_notes
from engine.tables.gather import draw_sample, gather
from engine.tables.source import Source
from engine.tables.table import Table, label_key

_UNNAMED = re.compile(r"|Unnamed: ?\d+(\.\d+)?|__index_level_\d+__|\.\.\.1").fullmatch


def assemble(source: Source, options: Settings) -> Table:
    names, notes = _unique_names(source.names)
    forced = {_position(name, names): kind for name, kind in options.types}
    positions = _chosen_columns(names, options)
    notes = [*source.notes, *notes]
    rows = None
    if options.sample is not None:
        stratify = None if options.target is None else (_position(options.target, names), options.target)
        rows, sampled = draw_sample(source, options.sample, stratify)
        notes += sampled
    block = gather(source, positions, rows)
    if not len(block.lines):
        raise FourfoldError("The table has column names but no rows. Add rows below the header.")
    notes += remark_notes(block.remarks)

    habits = _habits(block.columns, block.lines, source, options)
    has_header = any(source.names)
    values: dict[str, object] = {}
    kinds, spellings = {}, {}
    block.columns.reverse()
    for position in positions:
        name, unnamed = names[position], bool(_UNNAMED(source.names[position].strip()))
        # An exported index comes first, except in Parquet, where pandas gives it a name of its own making.
        index = unnamed and has_header and (not values or name.startswith("__index_level_"))
        # Popped, so that each column's text is freed before the next one's numbers are made.
        column = type_column(name, block.columns.pop(), habits, forced.get(position), index=index)
        if unnamed and position not in forced:
            filled = int(pd.notna(column.values).sum())
            if not filled:  # the margin of a sheet, or a separator at the end of each line
                continue
            if has_header and filled <= len(block.lines) / 10:  # remarks typed beside the table
                column = replace(column, kind="text", values=pd.Series(column.values).astype("str").array, notes=[])
        values[name], kinds[name] = column.values, column.kind
        notes += column.notes
        if column.spellings:
            spellings[name] = column.spellings
    if not values:
        raise FourfoldError("The table is empty: none of its cells holds a value.")
    detected = source.detected
    if detected.header_row is not None:
        detected = replace(detected, decimal=habits.decimal)
    table = Table(pd.DataFrame(values, copy=False), kinds, block.lines, tuple(notes), detected, spellings)
    return table if detected.header_row is None else _without_bare_total(table)


def _without_bare_total(table: Table) -> Table:
    """Drop a last row that has no label and only sums the rows above, which shows only once they are numbers."""
    sums = 0
    for name, kind in table.kinds.items():
        last = table.frame[name].iloc[-1]
        if pd.isna(last):
            continue
        if kind not in ("numeric", "identifier") or not isinstance(last, float) or len(table) < 10:
            return table
        above = table.frame[name].to_numpy()[:-1]
        with np.errstate(all="ignore"):
            if not np.isclose(last, np.nansum(above), rtol=1e-4, atol=0):
                return table
        sums += last not in above and last != 0
    if sums < 2:
        return table
    notes = (*table.notes, *remark_notes({"footer": [int(table.lines[-1])]}))
    return replace(table, frame=table.frame.iloc[:-1], lines=table.lines[:-1], notes=notes)


def check_options(options: Settings) -> None:
    """Settings checks these too, but Settings can be made without it."""
    if options.decimal not in (None, ".", ","):
        raise unknown("decimal mark", options.decimal, [".", ","])
    if options.header_row is not None and options.header_row < 0:
        raise FourfoldError("The header row is counted from 1. Give 0 if the table has no header.")
    if options.sample is not None and options.sample < 1:
        raise FourfoldError(f"A sample needs at least one row, not {options.sample}.")
    for _, kind in options.types:
        if kind not in KINDS:
            raise unknown("kind of column", kind, KINDS)


def _unique_names(written: Sequence[str]) -> tuple[list[str], list[Note]]:
    tidy = [tidy_name(name) for name in written]
    taken, seen = set(tidy), dict[str, int]()
    names, renamed = [], []
    for position, given in enumerate(tidy, 1):
        name = stem = given or f"column_{position}"
        if given in seen or (not given and name in taken):
            while name in taken:
                seen[stem] = seen.get(stem, 1) + 1
                name = f"{stem}_{seen[stem]}"
            renamed += [f"'{name}'"] * bool(given)
        if given:
            seen.setdefault(given, 1)
        taken.add(name)
        names.append(name)
    if not renamed:
        return names, []
    return names, [Note("renamed_columns", f"Some column names are repeated. The repeats are now {joined(renamed)}.")]


def _position(name: str, names: list[str]) -> int:
    if name in names:
        return names.index(name)
    alike = [position for position, known in enumerate(names) if label_key(known) == label_key(name)]
    if len(alike) != 1:
        raise unknown("column", name, names)
    return alike[0]


def _chosen_columns(names: list[str], options: Settings) -> list[int]:
    positions = list(range(len(names)))
    if options.columns is not None:
        wanted = [*options.columns, *([] if options.target is None else [options.target])]
        positions = sorted({_position(name, names) for name in wanted})
    if not positions:
        raise FourfoldError("The table is empty: there are no columns to read.")
    if len(positions) > limits.MAX_COLUMNS:
        raise FourfoldError(
            f"The table has {len(positions):,} columns and Fourfold reads at most {limits.MAX_COLUMNS:,}. "
            "Name the columns to read (--columns)."
        )
    return positions


def _habits(columns: list[Cells], lines: np.ndarray, source: Source, options: Settings) -> Habits:
    votes = {".": 0, ",": 0}
    marks: set[str] = set()
    for cells in columns:
        words = [word.strip().lower() for word in cells.some_text(max(20, 5_000 // len(columns)))]
        numbers = [word for word in words if looks_like_number(word)]
        if cells.numbers is not None or len(numbers) > 0.6 * len(words):
            if shown := shown_decimal(numbers):
                votes[shown] += 1
            if cells.numbers is not None or len(numbers) > 2:
                marks.update(_doubtful_marks(cells))
    if options.decimal:
        decimal, origin = options.decimal, "user"
    elif source.detected.decimal or votes["."] != votes[","]:
        decimal, origin = source.detected.decimal or max(votes, key=votes.__getitem__), "table"
        if decimal == source.detected.separator:  # "1,2" between commas may be a list, which proves little
            origin = "separator"
    elif source.detected.separator == ";":  # semicolons are used where the comma is taken for decimals
        has_comma = any("," in word and looks_like_number(word) for cells in columns for word in cells.some_text(50))
        decimal, origin = "," if has_comma else ".", "separator"
    else:
        decimal, origin = ".", "default"
    return Habits(lines, decimal, origin, options.missing, frozenset(marks), len(columns))


def _doubtful_marks(cells: Cells) -> set[str]:
    return {word.strip().lower() for word in cells.some_text(1_000) if len(word) < 9} & DOUBTFUL_MARKS

"""From a source to a typed table: the path that every format and every frame shares."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from engine import limits
from engine.errors import FourfoldError, Note, setting
from engine.limits import MAX_CELL_CHARACTERS
from engine.settings import Settings
from engine.tables.collect import collect, draw_sample
from engine.tables.columns.cells import Cells, CellTooLongError, clean_name
from engine.tables.columns.kinds import type_column
from engine.tables.columns.na_values import AMBIGUOUS_NA_VALUES
from engine.tables.columns.numerals import looks_like_number, points_group_thousands, shown_decimal
from engine.tables.columns.raw import RawColumn, TableContext, TypedColumn
from engine.tables.columns.recoding import recode
from engine.tables.columns.wide import WIDE, ordinary_numeric_columns, to_frame
from engine.tables.files.layout import problem_notes
from engine.tables.lookup import chosen_positions, positions_of
from engine.tables.source import TableSource
from engine.tables.table import DEFAULT_FORMAT, ColumnFormat, Table, TableSchema
from engine.tables.units import in_training_units

# What pandas and Dask call an index without a name when they store it.
is_generated_index = re.compile(r"__index_level_\d+__|__null_dask_index__").fullmatch
_UNNAMED = re.compile(r"|Unnamed: ?\d+(\.\d+)?|\.\.\.1").fullmatch


def assemble(source: TableSource, options: Settings, schema: TableSchema | None = None) -> Table:
    names, notes = unique_names(source.names)
    positions = chosen_columns(names, options)
    rows = None
    if options.sample is not None:
        stratify = None if options.target is None else (chosen_positions([options.target], names)[0], options.target)
        rows, sampled = draw_sample(source, options.sample, stratify)
        notes += sampled
    block = collect(source, positions, rows)
    if not len(block.lines):
        raise FourfoldError("The table has column names but no rows. Add rows below the header.")
    encoding, decoded = source.decoding()
    notes = [*decoded, *source.notes, *notes, *problem_notes(block.problems)]

    context = _context(block.columns, block.lines, source, options, schema)
    kinds, formats = _given_types(names, options, schema)
    in_schema = set(positions_of(schema.kinds, names).values()) if schema else set()
    scales = {j: schema.scales[name] for name, j in positions_of(schema.scales, names).items()} if schema else {}
    has_header, taken = any(source.names), set(names)
    columns: dict[str, TypedColumn] = {}
    ordinary = set()
    if len(positions) >= WIDE and not options.missing:
        read = zip(positions, block.columns, strict=True)
        ordinary = ordinary_numeric_columns(
            {names[j]: cells for j, cells in read if j not in formats and kinds.get(j, "numeric") == "numeric"}
        )
    block.columns.reverse()
    leading = has_header
    for position in positions:
        name, unnamed, kind = names[position], is_unnamed(source.names[position]), kinds.get(position)
        # An exported index comes first, and a table that was saved twice has two.
        leading &= unnamed
        index = leading or source.names[position] in source.index_columns
        kind = kind or ("identifier" if is_generated_index(name) else None)
        # Popped, so that each column's text is freed before the next one's numbers are made.
        cells, known = block.columns.pop(), formats.get(position, DEFAULT_FORMAT)
        if name == source.weights_column and not kind:
            columns[name] = TypedColumn("numeric", cells.numbers, format=replace(known, row_weights=True))
            continue
        if name in ordinary and not (unnamed or index or kind == "identifier"):
            columns[name] = TypedColumn("numeric", cells.numbers)
            continue
        column = type_column(
            RawColumn(name, cells, context, kind, known, index, position in in_schema, scales.get(position))
        )
        if unnamed and not kind:
            filled = int(pd.notna(column.values).sum())
            if not filled:  # the margin of a sheet, or a separator at the end of each line
                continue
            if has_header and filled <= len(block.lines) / 10:  # remarks typed beside the table
                column = TypedColumn("text", pd.Series(column.values).astype("str").array)
        made = recode(name, cells, column, context, in_schema=position in in_schema)
        columns |= {label: it for label, it in made.items() if label == name or label not in taken}
    if not columns:
        raise FourfoldError("The table is empty: none of its cells holds a value. Choose another file.")
    columns |= in_training_units(columns, options, schema)

    is_laid_out = source.detected.header_row is not None
    shown = context.decimal_from in ("user", "table", "sizes") or (source.detected.separator, context.decimal) == (
        ";",
        ",",
    )
    table = Table(
        to_frame({name: column.values for name, column in columns.items()}),
        {name: column.kind for name, column in columns.items()},
        block.lines,
        (*notes, *(note for column in columns.values() for note in column.notes)),
        replace(source.detected, encoding=encoding, decimal=context.decimal if is_laid_out else None),
        {name: column.spellings for name, column in columns.items() if column.spellings},
        {name: column.format for name, column in columns.items() if column.format is not DEFAULT_FORMAT},
        context.decimal if shown else None,
    )
    return without_total_row(table, {}) if is_laid_out else table


def is_unnamed(written: str) -> bool:
    return bool(_UNNAMED(written.strip()))


def _given_types(
    names: list[str], options: Settings, schema: TableSchema | None
) -> tuple[dict[int, str], dict[int, ColumnFormat]]:
    """By position, the kinds and formats that the training table had and then those that the user set."""
    kinds: dict[int, str] = {}
    formats: dict[int, ColumnFormat] = defaultdict(lambda: DEFAULT_FORMAT)
    if schema:
        kinds = {j: schema.kinds[name] for name, j in positions_of(schema.kinds, names).items()}
        for name, j in positions_of(schema.formats, names).items():
            formats[j] = replace(schema.formats[name], suspected_codes=(), unit="")
    for j in chosen_positions(options.several_answers, names):
        formats[j] = replace(formats[j], separator=formats[j].separator or ",")
    declared = dict(options.types)
    for j, kind in zip(chosen_positions(declared, names), declared.values(), strict=True):
        kinds[j], formats[j] = kind, replace(formats[j], declared=True)
    for name, code in Settings.missing_codes.split(options.missing_codes):
        [j] = chosen_positions([name], names)
        formats[j] = replace(formats[j], missing_codes=(*formats[j].missing_codes, code))
    return kinds, formats


def with_missing_codes(settings: Settings, table: Table, column: str) -> Settings:
    """The settings under which the values named by a column's `missing_code` note are blank."""
    added = (f"{column}={code}" for code in table.format(column).suspected_codes)
    return settings.replace(missing_codes=(*settings.missing_codes, *added))


def without_total_row(table: Table, earlier: Mapping[str, float]) -> Table:
    """Drop a last row that has no label and only sums the rows above, which shows only once they are numbers.

    `earlier` has the columns' sums over any earlier parts of the file.
    """
    sums = 0
    for name, kind in table.kinds.items():
        last = table.frame[name].iloc[-1]
        if pd.isna(last):
            continue
        if kind not in ("numeric", "identifier") or not isinstance(last, float) or len(table) < 10:
            return table
        above = table.frame[name].to_numpy()[:-1]
        with np.errstate(all="ignore"):
            if not np.isclose(last, earlier.get(name, 0) + np.nansum(above), rtol=1e-4, atol=0):
                return table
        sums += last not in above and last != 0
    if sums < 2:
        return table
    notes = (*table.notes, *problem_notes({"footer": [int(table.lines[-1])]}))
    return replace(table, frame=table.frame.iloc[:-1], lines=table.lines[:-1], notes=notes)


def unique_names(written: Sequence[str]) -> tuple[list[str], list[Note]]:
    if max(map(len, written), default=0) > MAX_CELL_CHARACTERS:
        raise CellTooLongError(None)
    tidy = [clean_name(name) for name in written]
    taken, seen = set(tidy), dict[str, int]()
    names, renamed = [], []
    for position, given in enumerate(tidy, 1):
        name = stem = given or f"column_{position}"
        if given in seen or (not given and name in taken):
            while name in taken:
                seen[stem] = seen.get(stem, 1) + 1
                name = f"{stem}_{seen[stem]}"
            renamed += [name] * bool(given)
        if given:
            seen.setdefault(given, 1)
        taken.add(name)
        names.append(name)
    if not renamed:
        return names, []
    message = "Some column names are repeated. The repeats are now {columns}."
    return names, [Note.of("renamed_columns", message, columns=renamed)]


def chosen_columns(names: list[str], options: Settings) -> list[int]:
    positions = list(range(len(names)))
    if options.columns is not None:
        wanted = [*options.columns, *([] if options.target is None else [options.target])]
        positions = sorted(set(chosen_positions(wanted, names)))
    if not positions:
        raise FourfoldError("The table is empty: there are no columns to read.")
    if len(positions) > limits.MAX_COLUMNS:
        raise FourfoldError(
            f"The table has {len(positions):,} columns and Fourfold reads at most {limits.MAX_COLUMNS:,}. "
            f"Name the columns to read {setting('columns')}."
        )
    return positions


def _context(
    columns: list[Cells], lines: np.ndarray, source: TableSource, options: Settings, schema: TableSchema | None
) -> TableContext:
    votes = {".": 0, ",": 0}
    marks, by_sizes = set[str](), False
    for cells in (cells for cells in columns if cells.text is not None):
        words = [word.strip().lower() for word in cells.first_strings(max(20, 5_000 // len(columns)))]
        numbers = [word for word in words if looks_like_number(word)]
        if cells.numbers is not None or len(numbers) > 0.6 * len(words):
            if shown := shown_decimal(numbers):
                votes[shown] += 1
            by_sizes = by_sizes or (not shown and points_group_thousands(numbers))
            if cells.numbers is not None or len(numbers) > 2:
                marks |= {
                    word.strip().lower() for word in cells.first_strings(1_000) if len(word) < 9
                } & AMBIGUOUS_NA_VALUES
    if options.decimal:
        decimal, origin = options.decimal, "user"
    elif source.detected.decimal or votes["."] != votes[","]:
        decimal, origin = source.detected.decimal or max(votes, key=votes.__getitem__), "table"
        if decimal == source.detected.separator:  # "1,2" between commas may be a list, which proves little
            origin = "separator"
    elif schema and schema.decimal:
        decimal, origin = schema.decimal, "training"
    elif by_sizes and options.defaults_version > 1:
        decimal, origin = ",", "sizes"
    elif source.detected.separator == ";":  # semicolons are used where the comma is taken for decimals
        has_comma = any(
            "," in word and looks_like_number(word) for cells in columns for word in cells.first_strings(50)
        )
        decimal, origin = "," if has_comma else ".", "separator"
    else:
        decimal, origin = ".", "default"
    day_first = None if options.date_order is None else options.date_order == "day"
    settled = (decimal, origin, options.missing, frozenset(marks), len(columns), day_first)
    return TableContext(lines, *settled, options.defaults_version, source.shows_percent)

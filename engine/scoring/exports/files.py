"""The exported files: the same outputs, self-test and description in each."""

from collections.abc import Mapping

from engine.errors import quoted, unknown
from engine.expressions.excel import heading
from engine.expressions.python import python_module
from engine.expressions.query import TEST_MARK, sql_query
from engine.expressions.sql import DIALECTS
from engine.expressions.tree import Expression, any_of, apply, case, is_blank, named, table_column
from engine.expressions.workbook import Value, excel_workbook
from engine.scoring.exports.outputs import scored_columns
from engine.scoring.exports.points import points_table
from engine.scoring.exports.self_test import input_names, self_test
from engine.scoring.identity import identity_text
from engine.scoring.model import SavedModel
from engine.tables.table import DEFAULT_FORMAT
from engine.version import __version__

DEFAULT_TABLE = "new_rows"


def export_sql(saved: SavedModel, dialect: str = "sqlite", table: str = DEFAULT_TABLE) -> bytes:
    if dialect not in DIALECTS:
        raise unknown("dialect", dialect, DIALECTS)
    outputs = scored_columns(saved)
    use = [
        f"This query for {DIALECTS[dialect]} returns every row of the table {table}, with its scores.",
        f"Self-test: in a copy, delete every '{TEST_MARK}' that starts a line, and run it. It needs no table, and "
        "must return 'passed'.",
    ]
    return sql_query(outputs, table, dialect, _about(saved, outputs, use), self_test(saved, outputs)).encode()


def export_python(saved: SavedModel) -> bytes:
    outputs = scored_columns(saved)
    use = [
        "score(row) takes a dict of one row's cells, with None for a blank, and returns a dict of its scores.",
        "Self-test: run this file. It needs Python and nothing else, and must print 'Self-test passed'.",
    ]
    return python_module(outputs, _about(saved, outputs, use), self_test(saved, outputs)).encode()


def export_workbook(saved: SavedModel) -> bytes:
    outputs = scored_columns(saved)
    columns = input_names(saved, outputs)
    use = [
        "On the sheet 'Score', type or paste a row under the yellow headings. Copy row 2 down for more rows. The "
        "results are under the blue headings, and the workings follow them.",
        "Self-test: the sheet 'Self-test' scores made-up rows with the same formulas, and must say 'passed'.",
    ]
    sheets: dict[str, list[list[Value]]] = {"About": [[paragraph] for paragraph in _about(saved, outputs, use)]}
    formats = {name: "0.00%" for name in columns if saved.formats.get(name, DEFAULT_FORMAT).percent}
    if saved.scorecard:
        sheets["Points"] = points_table(saved.scorecard)
        formats[f"{saved.model}_points"] = "0"
    test = self_test(saved, outputs)
    return excel_workbook(_unless_misplaced(saved, outputs, columns), columns, test, sheets, formats)


def _unless_misplaced(saved: SavedModel, outputs: Mapping[str, Expression], names: list[str]) -> dict[str, Expression]:
    """No scores under headings that were pasted over, nor in a row that was copied down and never filled."""
    moved = any_of([apply("<>", apply("lower", heading(name)), apply("lower", name)) for name in names])
    faults = [(moved, "the headings have changed: put the columns back in their order")]
    if any(not (known := saved.formats.get(name, DEFAULT_FORMAT)).tick_box and not known.answers for name in names):
        filled = any_of([apply("not", is_blank(table_column(name, "text"))) for name in names])
        faults.append((apply("not", filled), "the row is empty"))
    fault = named("Why there is no score", case(faults, ""))
    unscored = apply("<>", fault, "")
    return {name: case([(unscored, fault if name == "warnings" else None)], it) for name, it in outputs.items()}


def _about(saved: SavedModel, outputs: Mapping[str, Expression], use: list[str]) -> list[str]:
    columns = input_names(saved, outputs)
    percents = [name for name in columns if saved.formats.get(name, DEFAULT_FORMAT).percent]
    return [
        f"{identity_text(saved)} It predicts {quoted([saved.target])}. Exported by Fourfold {__version__}.",
        *use,
        f"It needs the columns {quoted(columns, len(columns))}.",
        *[f"Give {quoted(percents, len(percents))} as a fraction (0.36) or with its sign (36%)."] * bool(percents),
        f"A column such as '{saved.model}:{saved.classes[-1]}' is that class's probability. Check every row that has "
        "anything under 'warnings'.",
    ]

"""Print expressions for a target, and run what was printed there on the rows of a frame."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import pandas as pd
import psycopg
import pytest

from engine.expressions.equation import equation_lines
from engine.expressions.evaluation import evaluate
from engine.expressions.excel import excel_cells, excel_workbook
from engine.expressions.python import python_module
from engine.expressions.sql import sql_query
from engine.expressions.tree import columns_of
from tests.expressions import spreadsheet

TABLE = 'new "rows"'
_SQL_TYPES = {"floating": "DOUBLE PRECISION", "integer": "INTEGER", "boolean": "BOOLEAN", "datetime64": "TIMESTAMP"}
_SCORE_ROWS = (
    "import json, runpy, sys; print(json.dumps([*map(runpy.run_path(sys.argv[1])['score'], json.load(sys.stdin))]))"
)


def records(frame):
    """With None for a blank, and dates as text."""
    cells = frame.astype(dict.fromkeys(frame.select_dtypes("datetime"), str)).astype(object)
    return cells.where(frame.notna(), None).to_dict("records")


def load(connection, frame, mark="?"):
    """Make the table, with a first column 'line' that keeps the order."""
    quoted = ['"{}"'.format(name.replace('"', '""')) for name in (TABLE, *frame)]
    types = (_SQL_TYPES.get(pd.api.types.infer_dtype(frame[name]), "TEXT") for name in frame)
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(quoted[1:], types, strict=True))
    connection.execute(f"CREATE TABLE {quoted[0]} (line INTEGER, {columns})")
    rows = [[line, *row.values()] for line, row in enumerate(records(frame))]
    connection.cursor().executemany(f"INSERT INTO {quoted[0]} VALUES ({', '.join([mark] * len(quoted))})", rows)
    return quoted[0]


def in_database(connection, dialect, outputs, frame):
    table = load(connection, frame, "%s" if dialect == "postgres" else "?")
    cursor = connection.execute(sql_query(outputs, TABLE, dialect))
    assert [column[0] for column in cursor.description] == ["line", *frame, *outputs]
    found = pd.DataFrame(cursor.fetchall(), columns=["line", *frame, *outputs], dtype=object)
    connection.execute(f"DROP TABLE {table}")
    return found.sort_values("line", ignore_index=True)[list(outputs)]


def in_python(outputs, frame, folder):
    (path := folder / "model.py").write_text(python_module(outputs), encoding="utf-8")
    command = [sys.executable, "-I", "-S", "-c", _SCORE_ROWS, path]  # with no packages but the standard library
    done = subprocess.run(command, input=json.dumps(records(frame)), stdout=subprocess.PIPE, text=True, check=True)
    return pd.DataFrame(json.loads(done.stdout))


def in_evaluator(outputs, frame):
    columns = {}
    for column in columns_of(outputs.values()):
        cells = frame[column.data]
        if column.kind == "date":
            cells = (cells - pd.Timestamp(0)) / pd.Timedelta(days=1)
        columns[column.data] = (
            cells.map(lambda it: str(it).strip() or None, "ignore") if column.kind == "text" else cells.astype(float)
        )
    return pd.DataFrame(evaluate(outputs, columns, len(frame)))


def workbook_of(outputs, frame):
    return spreadsheet.filled_down(excel_workbook("Rows", excel_cells(outputs, list(frame)), {}, {}), frame)


TARGETS = [
    "evaluator",
    "equation",
    "python",
    "sqlite",
    "duckdb",
    "postgres",
    pytest.param("excel", marks=pytest.mark.slow),
]


def run_in(target, jobs, request):
    """The outputs, as a frame, of each job: a pair of expressions and a frame of rows."""
    folder = request.getfixturevalue("tmp_path")
    if target == "excel":
        books = {f"job-{place}": workbook_of(*job) for place, job in enumerate(jobs)}
        sheets = spreadsheet.recalculated(books, folder, request.getfixturevalue("soffice")).values()
        return [sheet[list(outputs)] for sheet, (outputs, _) in zip(sheets, jobs, strict=True)]
    if target == "equation":
        return [spreadsheet.evaluate(equation_lines(outputs), frame)[list(outputs)] for outputs, frame in jobs]
    if target == "python":
        return [in_python(*job, folder) for job in jobs]
    if target == "evaluator":
        return [in_evaluator(*job) for job in jobs]
    with closing(connect(target, request)) as connection:
        return [in_database(connection, target, *job) for job in jobs]


def connect(dialect, request):
    if dialect == "postgres":
        return psycopg.connect(request.getfixturevalue("postgres_url"))
    return duckdb.connect(config={"threads": 1}) if dialect == "duckdb" else sqlite3.connect(":memory:")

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
from engine.expressions.python import python_module
from engine.expressions.query import sql_query
from engine.expressions.tree import columns_of
from engine.expressions.workbook import excel_workbook
from tests.expressions import spreadsheet

TABLE = 'new "rows"'
_SQL_TYPES = {"floating": "DOUBLE PRECISION", "integer": "INTEGER", "boolean": "BOOLEAN", "datetime64": "TIMESTAMP"}
_SQL_TYPES["datetime"] = "DATE"
_SCORE_ROWS = (
    "import json, runpy, sys; print(json.dumps([*map(runpy.run_path(sys.argv[1])['score'], json.load(sys.stdin))]))"
)


def records(frame):
    """With None for a blank, and dates as text."""
    return [
        {name: None if pd.isna(it) else str(it) if isinstance(it, pd.Timestamp) else it for name, it in row.items()}
        for row in frame.to_dict("records")
    ]


def load(connection, frame, dialect):
    """Make the table, with a first column 'line' that keeps the order."""
    quoted = ['"{}"'.format(name.replace('"', '""')) for name in (TABLE, *frame)]
    types = (_SQL_TYPES.get(pd.api.types.infer_dtype(frame[name]), "TEXT") for name in frame)
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(quoted[1:], types, strict=True))
    connection.execute(f"CREATE TABLE {quoted[0]} (line INTEGER, {columns})")
    mark = "%s" if dialect == "postgres" else "?"
    rows = [[line, *row.values()] for line, row in enumerate(records(frame))]
    connection.cursor().executemany(f"INSERT INTO {quoted[0]} VALUES ({', '.join([mark] * len(quoted))})", rows)
    return quoted[0]


def run_query(connection, dialect, query, frame):
    """The columns that it adds to the table's own."""
    table, own = load(connection, frame, dialect), ["line", *frame]
    cursor = connection.execute(query)
    found = pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description], dtype=object)
    assert list(found)[: len(own)] == own
    connection.execute(f"DROP TABLE {table}")
    return found.sort_values("line", ignore_index=True).drop(columns=own)


def run_python(source, frame, folder):
    (path := folder / "model.py").write_text(source, encoding="utf-8")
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
    return spreadsheet.filled_down(excel_workbook(outputs, list(frame)), frame)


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
        return [run_python(python_module(outputs), frame, folder) for outputs, frame in jobs]
    if target == "evaluator":
        return [in_evaluator(*job) for job in jobs]
    with closing(connect(target, request)) as connection:
        return [run_query(connection, target, sql_query(outputs, TABLE, target), frame) for outputs, frame in jobs]


def connect(dialect, request):
    if dialect == "postgres":
        return psycopg.connect(request.getfixturevalue("postgres_url"))
    return duckdb.connect(config={"threads": 1}) if dialect == "duckdb" else sqlite3.connect(":memory:")

"""Print an expression as SQL for SQLite (3.35 or later, with its maths functions), PostgreSQL or DuckDB."""

import re
from itertools import pairwise
from typing import Literal

from engine.expressions.labels import number_label
from engine.expressions.printing import Precedence, Printed, Printer, are_distinct, other_cases, stored_spellings
from engine.expressions.runtime import AROUND_A_NUMBER, DATE_PATTERN, NUMBER_PATTERN
from engine.expressions.tree import COMPARISONS, Expression, apply, case, constant, is_blank

Dialect = Literal["sqlite", "postgres", "duckdb"]
DIALECTS: dict[Dialect, str] = {"sqlite": "SQLite", "postgres": "PostgreSQL", "duckdb": "DuckDB"}
ROW = "fourfold_row"  # what a query calls the table's row; no column is likely to have the name

_TERMS_IN_A_RUN = 50  # a chain nests as deep as it is long, and databases stop at about 1,000
_PATTERNS = {"around": f"'{AROUND_A_NUMBER}'", "number": f"'{NUMBER_PATTERN}'", "date": f"'{DATE_PATTERN}'"}
_CALENDAR = {"year": "%Y", "month": "%m", "day": "%d"}
_SHARED = {
    "integer": "CAST({0} AS BIGINT)",
    "exp": "EXP({0})",
    "square": "POWER({0}, 2)",
    "coalesce": "COALESCE({0}, {1})",
    "indicator": "CAST(({0}) AS INTEGER)",
    "ln": "CASE WHEN {0} > 0 THEN LN({0}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "floor": "FLOOR({0})",
    **{
        part: f"CAST(EXTRACT({part} FROM DATE '1970-01-01' + CAST(FLOOR({{0}}) AS INTEGER)) AS DOUBLE PRECISION)"
        for part in _CALENDAR
    },
    "lower": "LOWER({0})",
    "replace": "REPLACE({0}, {1}, {2})",
    "length": "LENGTH({0})",
    "substring": "SUBSTR({0}, CAST({1} AS INTEGER), CAST({2} AS INTEGER))",
    "contains": "(STRPOS({0}, {1}) > 0)",
    "text": "NULLIF(TRIM(CAST({0} AS TEXT), ' ' || CHR(9) || CHR(10) || CHR(13)), '')",
}
# "text" and "number" read a cell. A float32 goes by way of text, which gives the number that was written to it.
_FUNCTIONS: dict[Dialect, dict[str, str]] = {
    "sqlite": _SHARED
    | {
        **{part: f"CAST(STRFTIME('{code}', FLOOR({{0}}) + 2440588) AS REAL)" for part, code in _CALENDAR.items()},
        "contains": "(INSTR({0}, {1}) > 0)",
        "text": "NULLIF(TRIM(CAST({0} AS TEXT), CHAR(32, 9, 10, 13)), '')",
        "number": "CASE WHEN TYPEOF({0}) IN ('integer', 'real') AND ABS(1.0 * {0}) < 1e308 THEN 1.0 * {0} END",
        # CAST alone would make 0 of any word. Commas must stand where printf puts them.
        "to_number": "(SELECT CAST(n AS REAL) FROM (SELECT t, REPLACE(t, ',', '') AS n FROM "
        "(SELECT TRIM({0}, {around}) AS t)) WHERE n = CAST(n AS REAL) AND ABS(CAST(n AS REAL)) < 1e308 "
        "AND (t = n OR t || '.' GLOB PRINTF('%,d', CAST(n AS INTEGER)) || '.*' AND t NOT GLOB '*.*,*'))",
        "to_date": "(SELECT JULIANDAY(t) - 2440587.5 FROM (SELECT {0} AS t) "
        "WHERE DATE(t, '+0 days') = SUBSTR(t, 1, 10) AND SUBSTR(t, 11) NOT GLOB '*[-+Z]*')",
    },
    "postgres": _SHARED
    | {
        "number": "CASE WHEN CAST(PG_TYPEOF({0}) AS TEXT) IN ('smallint', 'integer', 'bigint', 'numeric', 'real', "
        "'double precision') AND CAST({0} AS TEXT) NOT LIKE '%N%' AND CAST({0} AS TEXT) NOT LIKE '%I%' "
        "THEN CAST(CAST({0} AS TEXT) AS DOUBLE PRECISION) END",
        "to_number": "CAST(REPLACE(SUBSTRING(BTRIM({0}, {around}) FROM {number}), ',', '') AS DOUBLE PRECISION)",
        "to_date": "(CAST(EXTRACT(EPOCH FROM CAST(SUBSTRING({0} FROM {date}) AS TIMESTAMP)) "
        "AS DOUBLE PRECISION) / 86400)",
    },
    "duckdb": _SHARED
    | {
        "number": "CASE WHEN TYPEOF({0}) IN ('VARCHAR', 'BOOLEAN') OR NOT ISFINITE(TRY_CAST({0} AS DOUBLE)) THEN NULL "
        "WHEN TYPEOF({0}) = 'FLOAT' THEN TRY_CAST(CAST({0} AS TEXT) AS DOUBLE) ELSE TRY_CAST({0} AS DOUBLE) END",
        "to_number": "TRY_CAST(REPLACE(REGEXP_EXTRACT(TRIM({0}, {around}), {number}), ',', '') AS DOUBLE)",
        "to_date": "(EPOCH(TRY_CAST(REGEXP_EXTRACT({0}, {date}) AS TIMESTAMP)) / 86400)",
    },
}


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class SqlPrinter(Printer):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__()
        self.dialect, self.names = dialect, dict[Expression, str]()

    def literal(self, text: str) -> str:
        """On one line, so that it can also stand in a comment."""
        code = "CHAR" if self.dialect == "sqlite" else "CHR"
        quoted = "'" + text.replace("'", "''") + "'"
        written, breaks = re.subn(r"[\x01-\x1f]", lambda it: f"' || {code}({ord(it[0])}) || '", quoted)
        return f"({written})" if breaks else written

    def number(self, value: float) -> str:
        text = number_label(value) if value < 2**15 else repr(value)  # or products of integers could overflow
        return f"{text}e0" if self.dialect == "duckdb" and "e" not in text else text  # or it would be a DECIMAL

    def sum(self, terms: list[str]) -> str:
        if len(terms) > _TERMS_IN_A_RUN:
            runs = range(0, len(terms), _TERMS_IN_A_RUN)
            return self.sum([f"+ ({self.sum(terms[at : at + _TERMS_IN_A_RUN])})" for at in runs])
        return super().sum(terms)

    def _chain(self, mark: str, parts: list[str]) -> str:
        if len(parts) > _TERMS_IN_A_RUN:
            runs = range(0, len(parts), _TERMS_IN_A_RUN)
            return self._chain(mark, [f"({mark.join(parts[at : at + _TERMS_IN_A_RUN])})" for at in runs])
        return mark.join(parts)

    def operation(self, node: Expression) -> Printed:
        operator, arguments = node.operator, node.arguments
        if node in self.names:
            return self.names[node], Precedence.ATOM
        if operator in (*COMPARISONS, "and", "or", "concat"):
            mark = "\n      || " if operator == "concat" else f" {operator.upper()} "
            return self._chain(mark, [self.text(it, Precedence.SUM) for it in arguments]), Precedence.TEST
        match operator:
            case "not":
                return f"NOT {self.text(arguments[0], Precedence.ATOM)}", Precedence.TEST
            case "is_blank":
                return f"{self.text(arguments[0], Precedence.ATOM)} IS NULL", Precedence.TEST
            case "/":
                above, below = self.text(arguments[0]), self.text(arguments[1], Precedence.ATOM)
                below = below if arguments[1].is_constant and arguments[1].data else f"NULLIF({below}, 0)"
                return f"CAST({above} AS DOUBLE PRECISION) / {below}", Precedence.PRODUCT
        return self._atom(node), Precedence.ATOM

    def _atom(self, node: Expression) -> str:
        operator, arguments = node.operator, node.arguments
        match operator:
            case "constant" if node.nullable:
                return "NULL"
            case "constant":
                return self.literal(node.data) if node.kind == "text" else str(node.data).upper()
            case "column":
                cell = f"{ROW}.{identifier(node.data)}"
                read = self._call("number" if node.kind == "number" else "text", cell)
                return self._call("to_date", read) if node.kind == "date" else read
            case "case":
                return _case("", *self.branches(node))
            case "lookup":
                return self._lookup(node)
            case "interpolate":
                return self.text(_as_case(arguments[0], *node.data), Precedence.ATOM)
            case "clip" | "guard":
                value, low, high = arguments
                return self.text(case([(apply("<", value, low), low), (apply(">", value, high), high)], value))
            case "greatest" | "least":
                return self._extreme(operator, arguments)
        return self._call(operator, *map(self.text, arguments))

    def _call(self, function: str, *arguments: str) -> str:
        return _FUNCTIONS[self.dialect][function].format(*arguments, **_PATTERNS)

    def _extreme(self, operator: str, values: tuple[Expression, ...]) -> str:
        if len(values) > _TERMS_IN_A_RUN:  # a function takes 127 arguments in SQLite
            return self._extreme(operator, (apply(operator, *values[::2]), apply(operator, *values[1::2])))
        if self.dialect == "sqlite":
            return f"{'MAX' if operator == 'greatest' else 'MIN'}({self.listed(values)})"
        blanks = " OR ".join(self.text(is_blank(it)) for it in values if it.nullable)  # which these would skip
        extreme = f"{operator.upper()}({self.listed(values)})"
        return _case("", [(blanks, "NULL")], extreme) if blanks else extreme

    def _lookup(self, node: Expression) -> str:
        key, table = node.arguments[0], node.data
        results = {it: self.text(constant(value)) for it, value in table.values.items() if value != table.other}
        other, blank = (self.text(constant(it)) for it in (table.other, table.blank))
        if key.kind != "text":
            branches = [(self.text(constant(it)), result) for it, result in results.items()]
            found = _case(self.text(key), branches, other) if branches else other
            return _case("", [(self.text(is_blank(key)), blank)], found) if key.nullable else found
        subject, labels = f"COALESCE({self.text(key)}, '')", list(table.values)
        tests = {self.literal(label): label for label in labels}
        if are_distinct(labels):
            subject, spellings = f"LOWER(REPLACE({subject}, ' ', ''))", stored_spellings(labels)
            # Each database lowers in its own way, so it lowers both sides.
            tests = {
                self.literal(it.lower()) if it.isascii() else f"LOWER({self.literal(it)})": label
                for spelling, label in spellings.items()
                for it in other_cases(spelling)
            }
        return _case(subject, [("''", blank), *((it, results[k]) for it, k in tests.items() if k in results)], other)


def _case(key: str, branches: list[tuple[str, str]], otherwise: str) -> str:
    lines = [f"CASE {key}".strip(), *(f"WHEN {test} THEN {result}" for test, result in branches)]
    return " ".join([*lines, f"ELSE {otherwise} END"])


def _as_case(value: Expression, knots: list[float], heights: list[float]) -> Expression:
    branches = [(is_blank(value), constant(None)), (apply("<=", value, knots[0]), constant(heights[0]))]
    for (start, low), (stop, high) in pairwise(zip(knots, heights, strict=True)):
        if start < stop:
            branches.append((apply("<=", value, stop), low + (high - low) / (stop - start) * (value - start)))
    return case(branches, heights[-1])

"""Print expressions as SQL for SQLite (3.35 or later, with its maths functions), PostgreSQL and DuckDB."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from engine.errors import FourfoldError
from engine.expressions.labels import number_label
from engine.expressions.printing import Precedence, Printed, Printer, are_distinct, stored_spellings
from engine.expressions.tree import COMPARISONS, Expression, apply, case, constant, inlined, is_blank, nodes_of

Dialect = Literal["sqlite", "postgres", "duckdb"]

_MOST_COLUMNS = 1600  # in one SELECT; PostgreSQL takes 1,664 and SQLite 2,000
_MOST_ARGUMENTS = 127  # of a function in SQLite
_TERMS_IN_A_RUN = 50  # a sum nests as deep as it is long, and databases stop at about 1,000
_FUNCTIONS = {"exp": "EXP({})", "square": "POWER({}, 2)", "coalesce": "COALESCE({})"}


def sql_query(outputs: Mapping[str, Expression], table: str, dialect: Dialect) -> str:
    """One SELECT of the table's own columns and then the outputs. A column that the table lacks is an error."""
    printer, layers = _SqlPrinter(dialect, "source."), _layers(outputs)
    steps: list[str] = []
    if dialect == "sqlite" and len(outputs) > _MOST_ARGUMENTS:
        raise FourfoldError(
            f"This gives {len(outputs):,} results, and SQLite takes {_MOST_ARGUMENTS}. Use fewer classes."
        )
    for depth, (carried, made) in enumerate(layers):
        selected = [printer.names[node] for node in carried]
        for node in made:
            selected.append(f"{printer.text(node.arguments[0] if depth else node)} AS v{len(printer.names)}")
            printer.names[node] = f"v{len(printer.names)}"
        if len(selected) > _MOST_COLUMNS:
            raise FourfoldError(
                f"This needs {len(selected):,} columns in one query, and a database takes {_MOST_COLUMNS:,}. "
                "Choose fewer columns."
            )
        # OFFSET stops the database from copying each value's formula into every place that uses it.
        fence = "LIMIT -1 OFFSET 0" if dialect == "sqlite" else "OFFSET 0"
        source = f"FROM step_{depth - 1} " * bool(depth)
        steps.append(f"step_{depth} AS (\n  SELECT {_lines(selected or ['1'])}\n  {source}{fence}\n)")
    results, names = [printer.text(node) for node in outputs.values()], list(map(_name, outputs))
    if dialect == "sqlite":  # which has no LATERAL, but a table-valued function is one
        shown = [f"json_extract(scored.value, '$[{place}]') AS {name}" for place, name in enumerate(names)]
        row, joined = [f"json_array(json_array({_lines(results)}))"], "json_each(({}))"
    else:
        shown = [f"scored.r{place} AS {name}" for place, name in enumerate(names)]
        row, joined = [f"{result} AS r{place}" for place, result in enumerate(results)], "LATERAL ({})"
    scored = joined.format(f"\nWITH {', '.join(steps)}\nSELECT {_lines(row)}\nFROM step_{len(layers) - 1}\n")
    return f"SELECT {_lines(['source.*', *shown])}\nFROM {_name(table)} AS source CROSS JOIN {scored} AS scored\n"


def sql_expression(value: Expression) -> str:
    """One expression that SQLite and PostgreSQL both accept. A date can only be compared with a constant."""
    return _SqlPrinter(None).text(inlined({"": value})[""]) + "\n"


def _layers(outputs: Mapping[str, Expression]) -> list[tuple[list[Expression], list[Expression]]]:
    """For each subquery, the values that it passes on and those that it makes. The first reads the table's columns."""
    depths: dict[Expression, int] = {}
    needs: dict[Expression, set[Expression]] = {}  # the columns and named values that a node's text refers to
    last_use: dict[Expression, int] = {}
    for node in nodes_of(outputs.values()):
        needs[node] = set().union(*(needs[argument] for argument in node.arguments))
        if node.operator in ("column", "named"):
            depths[node] = max((depths[used] for used in needs[node]), default=0) + (node.operator == "named")
            last_use |= {used: max(last_use.get(used, 0), depths[node]) for used in needs[node]}
            needs[node] = {node}
    count = 1 + max(depths.values(), default=0)
    last_use |= {used: count for node in outputs.values() for used in needs[node]}
    return [
        ([it for it in depths if depths[it] < depth < last_use[it]], [it for it in depths if depths[it] == depth])
        for depth in range(count)
    ]


def _lines(items: list[str]) -> str:
    return ",\n    ".join(items)


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class _SqlPrinter(Printer):
    def __init__(self, dialect: Dialect | None, qualifier: str = "") -> None:
        """With no dialect, it writes only what all of them share."""
        super().__init__()
        self.dialect, self.qualifier, self.names = dialect, qualifier, dict[Expression, str]()
        self.space = " " if dialect else "\n  "

    def number(self, value: float) -> str:
        text = number_label(value) if value < 2**15 else repr(value)  # or products of integers could overflow
        return f"{text}e0" if self.dialect == "duckdb" and "e" not in text else text  # or it would be a DECIMAL

    def sum(self, terms: list[str]) -> str:
        if len(terms) > _TERMS_IN_A_RUN:
            runs = range(0, len(terms), _TERMS_IN_A_RUN)
            return self.sum([f"+ ({self.sum(terms[at : at + _TERMS_IN_A_RUN])})" for at in runs])
        return super().sum(terms)

    def operation(self, node: Expression) -> Printed:
        operator, arguments = node.operator, node.arguments
        if node in self.names:
            return self.names[node], Precedence.ATOM
        if operator in COMPARISONS and not self.dialect and arguments[0].kind == "date":
            return self._date_test(operator, *arguments), Precedence.TEST
        if operator in (*COMPARISONS, "and", "or"):
            return self.infix(f" {operator.upper()} ", node)
        match operator:
            case "not":
                return f"NOT {self.text(arguments[0], Precedence.ATOM)}", Precedence.TEST
            case "is_blank":
                return self._is_blank(arguments[0]), Precedence.TEST
            case "/":
                above, below = self.text(arguments[0]), self.text(arguments[1], Precedence.ATOM)
                below = below if arguments[1].is_constant and arguments[1].data else f"NULLIF({below}, 0)"
                return f"CAST({above} AS DOUBLE PRECISION) / {below}", Precedence.PRODUCT
        return self._atom(node), Precedence.ATOM

    def _atom(self, node: Expression) -> str:
        operator, arguments = node.operator, node.arguments
        match operator:
            case "constant":
                return (
                    _literal(node.data) if node.kind == "text" else "NULL" if node.nullable else str(node.data).upper()
                )
            case "column":
                return self._column(node)
            case "case":
                return self._case("", *self.branches(node))
            case "lookup":
                return self._lookup(node)
            case "interpolate":
                return self.text(_as_case(arguments[0], *node.data), Precedence.ATOM)
            case "indicator":
                return f"CAST(({self.text(arguments[0])}) AS INTEGER)"
            case "ln":
                return f"CASE WHEN {self.text(arguments[0])} > 0 THEN LN({self.text(arguments[0])}) END"
            case "clip" | "guard":
                value, low, high = arguments
                return self.text(case([(apply("<", value, low), low), (apply(">", value, high), high)], value))
            case "greatest" | "least":
                if self.dialect == "sqlite":
                    return f"{'MAX' if operator == 'greatest' else 'MIN'}({self.listed(arguments)})"
                blanks = " OR ".join(self._is_blank(it) for it in arguments if it.nullable)  # which these would skip
                extreme = f"{operator.upper()}({self.listed(arguments)})"
                return self._case("", [(blanks, "NULL")], extreme) if blanks else extreme
        return _FUNCTIONS[operator].format(self.listed(arguments))

    def _case(self, key: str, branches: list[tuple[str, str]], otherwise: str) -> str:
        lines = [f"CASE {key}".strip(), *(f"WHEN {test} THEN {result}" for test, result in branches)]
        return self.space.join([*lines, f"ELSE {otherwise}"]) + self.space[0] + "END"

    def _column(self, node: Expression) -> str:
        """SQLite would cast any text to 0, so there a cell that holds no number is blank. Elsewhere it is an error."""
        cell = self.qualifier + _name(node.data)
        number = f"CAST({cell} AS DOUBLE PRECISION)"
        if node.kind == "text":
            return f"CAST({cell} AS TEXT)"
        if node.kind == "date":
            if not self.dialect:
                raise ValueError("SQLite and PostgreSQL share no arithmetic on dates")
            seconds = f"CAST(EXTRACT(EPOCH FROM CAST({cell} AS TIMESTAMP)) AS DOUBLE PRECISION)"
            return f"(julianday({cell}) - 2440587.5)" if self.dialect == "sqlite" else f"({seconds} / 86400)"
        if node in self.known:
            return number
        is_number = f"{cell} = {number} AND " * (self.dialect in ("sqlite", None))
        return f"CASE WHEN {is_number}ABS({number}) < 1e308 THEN {number} END"

    def _is_blank(self, value: Expression) -> str:
        if value.kind == "date" and not self.dialect:
            return f"COALESCE(CAST({_name(value.data)} AS TEXT), '') = ''"
        return f"{self.text(value, Precedence.ATOM)} IS NULL"

    def _date_test(self, operator: str, date: Expression, days: Expression) -> str:
        """SQLite compares dates as text, in which a moment's spellings lie between its shortest and its longest."""
        longest = (datetime(1970, 1, 1) + timedelta(days.data)).isoformat(" ", "microseconds")
        shortest = longest.removesuffix(".000000").removesuffix(" 00:00:00")
        if operator in ("=", "<>"):
            return f"{_name(date.data)} {'NOT ' * (operator == '<>')}BETWEEN '{shortest}' AND '{longest}'"
        return f"{_name(date.data)} {operator} '{longest if operator in ('<=', '>') else shortest}'"

    def _lookup(self, node: Expression) -> str:
        key, table = node.arguments[0], node.data
        results = {it: self.text(constant(value)) for it, value in table.values.items() if value != table.other}
        other, blank = (self.text(constant(it)) for it in (table.other, table.blank))
        if key.kind != "text":
            with self.assuming_known([key]):
                branches = [(self.text(constant(it)), result) for it, result in results.items()]
                found = self._case(self.text(key), branches, other) if branches else other
            return self._case("", [(self._is_blank(key), blank)], found) if key.nullable else found
        subject, labels = f"COALESCE({self.text(key)}, '')", list(table.values)
        tests = {_literal(label): label for label in labels}
        if are_distinct(labels):
            subject, spellings = f"LOWER(REPLACE({subject}, ' ', ''))", stored_spellings(labels)
            for spelling, label in list(spellings.items()):
                if not spelling.isascii():  # which is all that SQLite's LOWER changes
                    spellings |= dict.fromkeys([spelling.lower(), spelling.upper(), spelling.title()], label)
            tests = {f"LOWER({_literal(spelling)})": label for spelling, label in spellings.items()}
        return self._case(
            subject, [("''", blank), *((it, results[k]) for it, k in tests.items() if k in results)], other
        )


def _as_case(value: Expression, knots: list[float], heights: list[float]) -> Expression:
    branches = [(is_blank(value), constant(None)), (apply("<=", value, knots[0]), constant(heights[0]))]
    for (start, low), (stop, high) in pairwise(zip(knots, heights, strict=True)):
        if start < stop:
            branches.append((apply("<=", value, stop), low + (high - low) / (stop - start) * (value - start)))
    return case(branches, heights[-1])

"""Print expressions as one SELECT over a table, with a self-test in its comments."""

from collections.abc import Mapping, Sequence

from engine.errors import FourfoldError, quoted
from engine.expressions.printing import TOLERANCE, SelfTest, comment
from engine.expressions.sql import DIALECTS, ROW, Dialect, SqlPrinter, identifier
from engine.expressions.tree import Expression, constant, nodes_of

TEST_MARK = "--test "
_MOST_COLUMNS = 1600  # in one SELECT; PostgreSQL takes 1,664 and SQLite 2,000
_MOST_ARGUMENTS = 127  # of a function in SQLite
_LONGEST_NAME = 63  # bytes, at which PostgreSQL cuts a name


def sql_query(
    outputs: Mapping[str, Expression],
    table: str,
    dialect: Dialect,
    about: Sequence[str] = (),
    test: SelfTest | None = None,
) -> str:
    """The table's own columns and then the outputs. A column that the table lacks is an error.

    Without the TEST_MARK that starts some of its lines, the same query reads the test's rows and gives a verdict.
    """
    _check_names(list(outputs), table, dialect)
    source = f"{'.'.join(map(identifier, table.split('.')))} AS {ROW}"
    if test is None:
        return comment("--", about) + _select(outputs, source, dialect)
    before, after = (
        "".join(f"{TEST_MARK}{line}\n" for line in lines) for lines in _around_test(test, SqlPrinter(dialect))
    )
    source = f"\n{TEST_MARK}made_up AS {ROW} /*\n{source}\n{TEST_MARK}*/\n"
    return f"{comment('--', about)}{before}{_select(outputs, source, dialect)}{after}"


def _check_names(outputs: list[str], table: str, dialect: Dialect) -> None:
    if not all(table.split(".")) or not table.isprintable() or "/*" in table or "*/" in table:
        raise FourfoldError(
            f"{quoted([table])} cannot name a table. Give a name such as applicants or risk.applicants."
        )
    if dialect == "sqlite" and len(outputs) > _MOST_ARGUMENTS:
        raise FourfoldError(
            f"This gives {len(outputs):,} results, and SQLite takes {_MOST_ARGUMENTS}. Use fewer classes, or DuckDB."
        )
    kept = {name.encode()[:_LONGEST_NAME]: name for name in outputs}
    if dialect == "postgres" and (lost := [name for name in outputs if name not in kept.values()]):
        raise FourfoldError(
            f"PostgreSQL keeps the first {_LONGEST_NAME} bytes of a name, and those of {quoted(lost[:1])} are also "
            "another column's. Shorten the class labels."
        )


def _select(outputs: Mapping[str, Expression], source: str, dialect: Dialect) -> str:
    printer, layers, steps = SqlPrinter(dialect), _layers(outputs), list[str]()
    # DuckDB would make a join of a subquery for each row, so there the row itself passes through the steps.
    whole_row = [ROW] * (dialect == "duckdb")
    for depth, (carried, made) in enumerate(layers):
        selected = [*whole_row, *(printer.names[node] for node in carried)]
        for node in made:
            value, printer.names[node] = printer.text(node.arguments[0]), f"fourfold_{len(printer.names)}"
            selected.append(f"{comment('--', [node.data])}    {value} AS {printer.names[node]}")
        if len(selected) > _MOST_COLUMNS:
            raise FourfoldError(
                f"This needs {len(selected):,} columns in one query, and {DIALECTS[dialect]} takes "
                f"{_MOST_COLUMNS:,}. Choose fewer columns, or export it as Python."
            )
        # A fence stops the database from copying each value's formula into every place that uses it. DuckDB does
        # that only to a condition on the results, and would run OFFSET on one core.
        fence = {"sqlite": "LIMIT -1 OFFSET 0", "postgres": "OFFSET 0", "duckdb": ""}[dialect]
        stored = "MATERIALIZED " * (dialect == "duckdb" and depth == len(layers) - 1)
        rows = f"FROM step_{depth - 1} " if depth else f"FROM {source} " * len(whole_row)
        steps.append(f"step_{depth} AS {stored}(\n  SELECT {_lines(selected or ['1'])}\n  {rows}{fence}\n)")
    results, names = [printer.text(node) for node in outputs.values()], list(map(identifier, outputs))

    def calculation(selected: list[str]) -> str:
        return f"WITH {', '.join(steps)}\nSELECT {_lines(selected)}\nFROM step_{len(layers) - 1}\n"

    if whole_row:
        return calculation([f"{ROW}.*", *map("{} AS {}".format, results, names)])
    if dialect == "sqlite":  # which has no LATERAL, but a table-valued function is one
        shown = [f"JSON_EXTRACT(scored.value, '$[{place}]') AS {name}" for place, name in enumerate(names)]
        joined = f"JSON_EACH((\n{calculation([f'JSON_ARRAY(JSON_ARRAY({_lines(results)}))'])}))"
    else:
        shown = [f"scored.r{place} AS {name}" for place, name in enumerate(names)]
        joined = f"LATERAL (\n{calculation([f'{result} AS r{place}' for place, result in enumerate(results)])})"
    return f"SELECT {_lines([f'{ROW}.*', *shown])}\nFROM {source} CROSS JOIN {joined} AS scored\n"


def _layers(outputs: Mapping[str, Expression]) -> list[tuple[list[Expression], list[Expression]]]:
    """For each subquery, the named values that it passes on and those that it makes."""
    depths: dict[Expression, int] = {}
    needs: dict[Expression, set[Expression]] = {}  # the named values that a node's text refers to
    last_use: dict[Expression, int] = {}
    for node in nodes_of(outputs.values()):
        needs[node] = set().union(*(needs[argument] for argument in node.arguments))
        if node.operator == "named":
            depths[node] = max((depths[used] + 1 for used in needs[node]), default=0)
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


def _around_test(test: SelfTest, printer: SqlPrinter) -> tuple[list[str], list[str]]:
    """The lines before and after the query."""
    expected = {f"fourfold_expected_{place}": name for place, name in enumerate(test.expected[0])}
    rows = [
        ", ".join(printer.text(constant(value)) for value in (*row.values(), *results.values()))
        for row, results in zip(test.rows, test.expected, strict=True)
    ]
    agreements = [
        f"ABS({identifier(name)} - {wanted}) <= {TOLERANCE}"
        if isinstance(test.expected[0][name], float)
        else f"COALESCE({identifier(name)}, '') = COALESCE({wanted}, '')"
        for wanted, name in expected.items()
    ]
    before = [
        f"WITH made_up ({', '.join([*map(identifier, test.rows[0]), *expected])}) AS (VALUES",
        *(f"({row}){',' * (place < len(rows))}" for place, row in enumerate(rows, 1)),
        f") SELECT CASE COUNT(*) WHEN {len(rows)} THEN 'passed' ELSE 'FAILED' END AS self_test FROM (",
    ]
    after = [f") AS tested WHERE {' AND '.join(agreements)}"]
    # A name with a line break goes on in a line of its own, which needs the mark too.
    return "\n".join(before).replace("\r", "\n").split("\n"), "\n".join(after).replace("\r", "\n").split("\n")

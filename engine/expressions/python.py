"""Print expressions as one Python file that needs the standard library alone."""

import ast
import inspect
from collections.abc import Mapping, Sequence

from engine.expressions import labels, runtime
from engine.expressions.printing import TOLERANCE, Precedence, Printed, Printer, SelfTest, comment
from engine.expressions.tree import Expression, constant, nodes_of

_SELF_TEST = """
def self_test() -> None:
    for row, expected in SELF_TEST:
        found = score(row)
        for name, value in expected.items():
            same = found[name] == value or (isinstance(value, float) and abs(found[name] - value) <= TOLERANCE)
            if not same:
                raise SystemExit(f"Self-test FAILED: {name!a} is {found[name]!a}, not {value!a}, for {row!a}")
    print(f"Self-test passed: {len(SELF_TEST)} rows")


if __name__ == "__main__":
    self_test()
"""
_LONGEST_CHAIN = 50  # Python's compiler recurses once for each link of a sum or of an if-else
_TYPES = {"text": "str", "truth": "bool"}
_CALLS = {
    "/": "divide({})",
    "exp": "math.exp({})",
    "guard": "clip({})",
    "greatest": "strictly(max, {})",
    "least": "strictly(min, {})",
    "=": "strictly(operator.eq, {})",
    "<>": "strictly(operator.ne, {})",
    "<": "strictly(operator.lt, {})",
    "<=": "strictly(operator.le, {})",
    ">": "strictly(operator.gt, {})",
    ">=": "strictly(operator.ge, {})",
    "not": "strictly(operator.not_, {})",
    "and": "decided(False, {})",
    "or": "decided(True, {})",
    "indicator": "float({})",
    "integer": "({})",
}


def python_module(outputs: Mapping[str, Expression], about: Sequence[str] = (), test: SelfTest | None = None) -> str:
    """It defines `score(row: dict) -> dict`, in which None is a blank. A column that the row lacks is an error."""
    printer, lines = _PythonPrinter(), []
    for node in nodes_of(outputs.values()):
        if node.operator in ("column", "named"):
            read = f"read_{node.kind}(row, {node.data!r})"
            value = f"{printer.text(node.arguments[0])}  # {node.data!r}" if node.arguments else read
            printer.names[node] = f"v{len(printer.names)}"
            lines.append(f"    {printer.names[node]} = {value}\n")
    results = [f"        {name!r}: result({printer.text(it)}, {_type_of(it)}),\n" for name, it in outputs.items()]
    tables = "".join(f"TABLE_{place} = {table}\n" for place, table in enumerate(printer.tables))
    score = f"def score(row: dict) -> dict:\n{''.join(lines)}    return {{\n{''.join(results)}    }}\n"
    # Python takes a file's encoding from a comment in its first two lines, so no user's text may stand there.
    parts = [f"# coding: utf-8\n#\n{comment('#', about)}", _carried(), tables, score]
    if test:
        rows = "".join(f"    {pair!r},\n" for pair in zip(test.rows, test.expected, strict=True))
        parts.append(f"TOLERANCE = {TOLERANCE}\nSELF_TEST = [\n{rows}]\n\n{_SELF_TEST}")
    return "\n\n".join(filter(None, parts))


def _type_of(node: Expression) -> str:
    return "int" if node.operator == "integer" else _TYPES.get(node.kind, "float")


def _carried() -> str:
    """The source of the modules whose functions a printed file calls, with their imports first."""
    imports, bodies = {"import operator"}, []
    for source in map(inspect.getsource, (labels, runtime)):
        found = [it for it in ast.parse(source).body if isinstance(it, ast.Import | ast.ImportFrom)]
        imports |= {line for line in map(ast.unparse, found) if not line.startswith("from engine")}
        bodies.append("\n".join(source.split("\n")[found[-1].end_lineno :]).strip() + "\n")
    return "\n\n".join(["\n".join(["from __future__ import annotations\n", *sorted(imports), ""]), *bodies])


class _PythonPrinter(Printer):
    def __init__(self) -> None:
        super().__init__()
        self.names, self.tables = dict[Expression, str](), list[str]()

    def number(self, value: float) -> str:
        return repr(value)

    def sum(self, terms: list[str]) -> str:
        if len(terms) <= _LONGEST_CHAIN:
            return super().sum(terms)
        return f"sum([{', '.join(self.sum([term]) for term in terms)}])"

    def test(self, node: Expression) -> str:
        return f"{self.text(node)} == 1" if node.nullable else self.text(node)

    def operation(self, node: Expression) -> Printed:
        return self.names.get(node) or self._call(node), Precedence.ATOM

    def _call(self, node: Expression) -> str:
        match node.operator:
            case "constant":
                return "math.nan" if node.data is None else repr(node.data)
            case "case":
                branches, otherwise = self.branches(node)
                for stop in range(len(branches), 0, -_LONGEST_CHAIN):
                    run = branches[max(stop - _LONGEST_CHAIN, 0) : stop]
                    otherwise = f"({''.join(f'{result} if {test} else ' for test, result in run)}{otherwise})"
                return otherwise
            case "lookup":
                values = ", ".join(f"{key!r}: {self.text(constant(it))}" for key, it in node.data.values.items())
                self.tables.append(f"{{{values}}}, {self.listed(map(constant, node.data[1:]))}")
            case "interpolate":
                self.tables.append(repr(node.data))
            case operator:
                return _CALLS.get(operator, f"{operator}({{}})").format(self.listed(node.arguments))
        return f"{node.operator}({self.listed(node.arguments)}, *TABLE_{len(self.tables) - 1})"

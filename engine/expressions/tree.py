"""The expression tree: what to calculate from one row of a table, in no particular language.

A blank spreads as NULL does in SQL, and so does a result that is undefined, such as a division by zero. Nodes are
compared by identity. A printer writes a `named` node once, however many others use it, and any other node each time.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine.expressions.labels import label_places

# A date is a number of days since 1970, which each target reads from its own kind of date.
Kind = Literal["number", "date", "text", "truth"]
Operand: TypeAlias = "Expression | float | str | None"
Number: TypeAlias = float | None

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
_RESULT_KINDS: dict[str, Kind] = {
    **dict.fromkeys([*COMPARISONS, "and", "or", "not", "contains"], "truth"),
    **dict.fromkeys(["concat", "lower", "replace", "substring"], "text"),
    "to_date": "date",
}
PARTIAL_FUNCTIONS = ("ln", "sqrt", "to_number", "to_date")  # these give a blank for some values
# EXP overflows a little past this, which is an error in a spreadsheet and in PostgreSQL.
LARGEST_EXPONENT = 700.0


@dataclass(frozen=True, eq=False, slots=True)
class Expression:
    """Made by the functions below and by arithmetic, which fold constants and work out `kind` and `nullable`."""

    operator: str
    arguments: tuple["Expression", ...] = ()
    data: Any = None  # a constant's value, a name, a LookupTable, or knots and heights
    kind: Kind = "number"
    nullable: bool = False

    __array_ufunc__ = None  # so that a NumPy number on the left defers to the methods below

    def __add__(self, other: Operand) -> "Expression":
        return total([self, other])

    def __radd__(self, other: Operand) -> "Expression":
        return total([other, self])

    def __neg__(self) -> "Expression":
        return product(-1, self)

    def __sub__(self, other: Operand) -> "Expression":
        return total([self, -constant(other)])

    def __rsub__(self, other: Operand) -> "Expression":
        return total([other, -self])

    def __mul__(self, other: Operand) -> "Expression":
        return product(self, other)

    def __rmul__(self, other: Operand) -> "Expression":
        return product(other, self)

    def __truediv__(self, other: Operand) -> "Expression":
        return apply("/", self, other)

    @property
    def is_constant(self) -> bool:
        return self.operator == "constant"


class LookupTable(NamedTuple):
    values: dict[Any, Number]  # by number, or by label as `labels.label_places` matches them
    other: Number
    blank: Number

    def mapped(self, change: Callable[[Number], Number]) -> "LookupTable":
        return LookupTable({key: change(it) for key, it in self.values.items()}, change(self.other), change(self.blank))


def constant(value: Operand) -> Expression:
    """None is the blank. An expression is left as it is."""
    if isinstance(value, Expression):
        return value
    if value is None or isinstance(value, str | bool):
        kind: Kind = "number" if value is None else "text" if isinstance(value, str) else "truth"
        return Expression("constant", (), value, kind, value is None)
    return Expression("constant", (), float(value))


def table_column(name: str, kind: Kind = "number") -> Expression:
    """A cell that is stored as a number, or as a date or its ISO text, and else blank. Any cell can be read as text."""
    return Expression("column", (), name, kind, nullable=True)


def named(name: str, value: Expression) -> Expression:
    """An intermediate value: a cell of a spreadsheet, a column of a subquery, a variable or a line of an equation."""
    if not value.arguments or value.operator == "named":
        return value
    return Expression("named", (value,), name, value.kind, value.nullable)


def apply(operator: str, *operands: Operand) -> Expression:
    """An operator that needs nothing but its arguments. `evaluation.FUNCTIONS` lists them."""
    arguments = tuple(map(constant, operands))
    undefined = operator in PARTIAL_FUNCTIONS or (
        operator == "/" and not (arguments[1].is_constant and arguments[1].data)
    )
    kind = _RESULT_KINDS.get(operator, "number")
    return Expression(operator, arguments, None, kind, undefined or any(it.nullable for it in arguments))


def any_of(tests: Sequence[Expression]) -> Expression:
    """The OR of any number of tests."""
    tests = [test for test in tests if not test.is_constant or test.data is not False]
    return apply("or", *tests) if len(tests) > 1 else tests[0] if tests else constant(False)


def total(terms: Iterable[Operand]) -> Expression:
    """A flat sum, whose constants are added up where the first of them stands."""
    flat = [part for term in map(constant, terms) for part in (term.arguments if term.operator == "+" else [term])]
    numbers = [place for place, term in enumerate(flat) if term.is_constant and term.data is not None]
    rest = [term for term in flat if not term.is_constant or term.data is None]
    if (number := sum(flat[place].data for place in numbers)) or not rest:
        rest.insert(numbers[0] if numbers else 0, constant(number))
    return rest[0] if len(rest) == 1 else apply("+", *rest)


def product(first: Operand, second: Operand) -> Expression:
    """A constant factor always comes first."""
    left, right = constant(first), constant(second)
    if right.is_constant:
        left, right = right, left
    if not left.is_constant or left.data is None:
        return apply("*", left, right)
    if right.is_constant:
        return right if right.data is None else constant(left.data * right.data)
    if right.operator == "*" and right.arguments[0].is_constant:
        return product(left * right.arguments[0], right.arguments[1])
    return right if left.data == 1 else left if left.data == 0 and not right.nullable else apply("*", left, right)


def scaled(value: Expression, factor: float) -> Expression:
    """The product, multiplied out over the terms of a sum."""
    if value.operator == "+":
        return total(scaled(term, factor) for term in value.arguments)
    if value.operator == "lookup":
        return replace(value, data=value.data.mapped(lambda it: None if it is None else factor * it))
    return factor * value


def square(value: Expression) -> Expression:
    return constant(value.data**2) if value.is_constant and not value.nullable else apply("square", value)


def guarded(value: Expression, low: float, high: float) -> Expression:
    """A clip that only keeps the arithmetic finite. An equation for reading has it only where a row reaches it."""
    return apply("guard", value, low, high)


def is_blank(value: Expression) -> Expression:
    if value.is_constant or not value.nullable:
        return constant(value.nullable)
    if value.operator == "lookup":
        return apply("=", lookup(value.arguments[0], *value.data.mapped(lambda it: float(it is None))), 1)
    return Expression("is_blank", (value,), kind="truth")


def coalesce(value: Expression, fallback: Operand) -> Expression:
    """The value, or the fallback where it is blank."""
    other = constant(fallback)
    if not value.nullable:
        return value
    if value.operator == "lookup" and other.is_constant:
        return lookup(value.arguments[0], *value.data.mapped(lambda it: other.data if it is None else it))
    return Expression("coalesce", (value, other), None, value.kind, other.nullable)


def case(branches: Iterable[tuple[Expression, Operand]], otherwise: Operand = None) -> Expression:
    """The result of the first test that is true. Its arguments are tests and results in turn, and then `otherwise`."""
    arguments: list[Expression] = []
    for test, result in branches:
        if not test.is_constant:
            arguments += [test, constant(result)]
        elif test.data:
            otherwise = result
            break
    results = [*arguments[1::2], constant(otherwise)]
    if not arguments:
        return results[0]
    kind: Kind = next((it.kind for it in results if it.kind in ("text", "truth")), "number")
    return Expression("case", (*arguments, results[-1]), None, kind, any(it.nullable for it in results))


def branches_of(arguments: Sequence[Expression]) -> list[tuple[Expression, Expression]]:
    return list(zip(arguments[:-1:2], arguments[1::2], strict=True))


def lookup(key: Expression, values: Mapping[Any, Number], other: Number = None, blank: Number = None) -> Expression:
    """The number that belongs to a label or to a number. A lookup in the result of another becomes one lookup."""
    table = LookupTable(dict(values), other, blank).mapped(lambda it: None if it is None else float(it))

    def found(known: Number) -> Number:
        return table.blank if known is None else table.values.get(known, table.other)

    if key.is_constant and key.kind == "text":
        return constant([*table.values.values(), table.other][label_places([key.data], list(values))[0]])
    if key.is_constant:
        return constant(found(key.data))
    if key.operator == "lookup":
        return lookup(key.arguments[0], *key.data.mapped(found))
    if key.operator == "case" and all(it.is_constant for it in (*key.arguments[1::2], key.arguments[-1])):
        branches = ((test, lookup(result, *table)) for test, result in branches_of(key.arguments))
        return case(branches, lookup(key.arguments[-1], *table))
    nullable = None in (*table.values.values(), other) or (key.nullable and blank is None)
    return Expression("lookup", (key,), table, nullable=nullable)


def by_level(level: Expression, values: Iterable[Number], blank: Number = None) -> Expression:
    """One of the values, by a category's level number."""
    table = dict(enumerate(values))
    return lookup(level, table, table[0], blank)  # a level number is never any other


def binned(
    value: Expression, edges: ArrayLike, results: Iterable[Number], blank: Number = None, right: ArrayLike = True
) -> Expression:
    """One result for each bin. As in R's `cut`, `right` says that an edge (each, or all) belongs to the bin below."""
    *below, last = results
    cuts, closed = np.broadcast_arrays(np.asarray(edges, float), right)
    tests = (apply("<=" if included else "<", value, cut) for cut, included in zip(cuts, closed, strict=True))
    return case([(is_blank(value), blank), *zip(tests, below, strict=True)], last)


def interpolated(value: Expression, knots: np.ndarray, heights: np.ndarray) -> Expression:
    """Straight between the knots, and level beyond them."""
    rises = np.flatnonzero(np.diff(heights))
    kept = slice(rises[0], rises[-1] + 2) if len(rises) else slice(1)
    points = knots[kept].tolist(), heights[kept].tolist()
    return Expression("interpolate", (value,), points, nullable=value.nullable)


def nodes_of(roots: Iterable[Expression]) -> list[Expression]:
    """Every node once, after its arguments."""
    seen: dict[Expression, None] = {}

    def visit(node: Expression) -> None:
        for argument in node.arguments:
            if argument not in seen:
                visit(argument)
        seen[node] = None

    for root in roots:
        visit(root)
    return list(seen)


def columns_of(roots: Iterable[Expression]) -> list[Expression]:
    return [node for node in nodes_of(roots) if node.operator == "column"]


def with_arguments(node: Expression, arguments: Sequence[Expression]) -> Expression:
    """The same operation on other arguments, simplified afresh."""
    if tuple(arguments) == node.arguments:
        return node
    first = arguments[0]
    match node.operator:
        case "named":
            return named(node.data, first)
        case "+":
            return total(arguments)
        case "*":
            return product(*arguments)
        case "is_blank":
            return is_blank(first)
        case "coalesce":
            return coalesce(*arguments)
        case "case":
            return case(branches_of(arguments), arguments[-1])
        case "lookup":
            return lookup(first, *node.data)
    return replace(apply(node.operator, *arguments), kind=node.kind, data=node.data)


def rewritten(
    outputs: Mapping[str, Expression], rule: Callable[[Expression, Expression], Expression]
) -> dict[str, Expression]:
    """From the leaves up. The rule gets each node as it was, and the same with its arguments rewritten."""
    new: dict[Expression, Expression] = {}
    for node in nodes_of(outputs.values()):
        made = rule(node, with_arguments(node, [new[argument] for argument in node.arguments]))
        new[node] = replace(made, nullable=False) if made.nullable and not node.nullable else made
    return {name: new[node] for name, node in outputs.items()}

"""Rewrite expressions in the operations that a spreadsheet has, and in pieces that are within Excel's limits."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import pairwise

from engine.expressions.printing import are_distinct, stored_spellings
from engine.expressions.tree import (
    Expression,
    apply,
    branches_of,
    case,
    coalesce,
    constant,
    is_blank,
    named,
    rewritten,
    total,
    with_arguments,
)

# Excel takes 255 UTF-16 units in a literal, 8,192 characters in a formula, 255 arguments and 64 levels of functions.
_LONGEST_LITERAL = 120
_LONGEST_FORMULA = 7000
_DEEPEST = 48
_MOST_BRANCHES = 20
_MOST_ARGUMENTS = 250
_ASSOCIATIVE = ("+", "concat", "greatest", "least", "and", "or")
PART = "Part"


def in_excel_operations(outputs: Mapping[str, Expression], forgiving: bool) -> dict[str, Expression]:
    """With no lookup, interpolation or long literal. If `forgiving`, labels take any spaces, and dates may be text."""

    @cache
    def own_cell(value: Expression) -> Expression:
        return named(PART, value)

    @cache
    def without_spaces(key: Expression) -> Expression:
        name = f"{key.data}, without spaces" if isinstance(key.data, str) else PART
        return named(name, replace(apply("without_spaces", key), kind="text", nullable=True))

    def rule(_: Expression, node: Expression) -> Expression:
        if node.is_constant and node.kind == "text":
            return _text(node.data)
        if node.operator == "column" and node.kind == "date" and forgiving:
            return named(f"{node.data}, in days", coalesce(node, apply("to_date", replace(node, kind="text"))))
        if node.operator == "interpolate":
            return _as_ramps(own_cell(node.arguments[0]), *node.data)
        if node.operator != "lookup":
            return node
        key, keys = own_cell(node.arguments[0]), list(node.data.values)
        if key.kind != "text":
            return _as_tests(node, key, [(apply("=", key, it), it) for it in keys])
        if not are_distinct(keys):
            return _as_tests(node, key, [(apply("=", key, _text(it)), it) for it in keys])
        key, spellings = (without_spaces(key), stored_spellings(keys)) if forgiving else (key, {it: it for it in keys})
        tests = [(replace(apply("same_label", key, _text(it)), kind="truth"), label) for it, label in spellings.items()]
        return _as_tests(node, key, tests)

    return rewritten(outputs, rule)


def _text(text: str) -> Expression:
    """In pieces if it is long, or if the file's writer would take a part such as SORT( for a function and change it."""
    runs = re.split(r"(?<=[A-Z]{4})(?=\()|(?<=MAP)(?=\()", text)
    pieces = [run[at : at + _LONGEST_LITERAL] for run in runs for at in range(0, len(run), _LONGEST_LITERAL)]
    return apply("concat", *pieces) if len(pieces) > 1 else constant(text)


def _difference(first: float, second: float) -> float:
    """Of the numbers as they are written, so that rounded ones give a short one."""
    return float(Decimal(repr(first)) - Decimal(repr(second)))


def _as_tests(node: Expression, key: Expression, tests: list[tuple[Expression, object]]) -> Expression:
    """A sum of tests, each times what its key adds, or else a chain of them if some keys give a blank."""
    values, other, blank = node.data
    results = [(test, values[it]) for test, it in tests if values[it] != other]
    if other is None or None in values.values():
        return case([(is_blank(key), blank), *results], other)
    found = total([other, *(_difference(value, other) * apply("indicator", test) for test, value in results)])
    return case([(is_blank(key), blank)], found)


def _as_ramps(value: Expression, knots: list[float], heights: list[float]) -> Expression:
    ramps = [
        _difference(high, low) * apply("clip", (value - start) / _difference(stop, start), 0, 1)
        for (start, low), (stop, high) in pairwise(zip(knots, heights, strict=True))
        if start < stop
    ]
    return total([heights[0], *ramps]) if ramps else case([(is_blank(value), None)], heights[0])


def within_limits(outputs: Mapping[str, Expression]) -> dict[str, Expression]:
    """Whatever might be too long or too deep for one formula is spread over cells of its own."""

    @cache
    def length(node: Expression) -> int:
        """More than it can take to write."""
        if node.is_constant:
            text = node.data if node.kind == "text" else ""
            return 24 + len(text) * (2 if text.isprintable() else 16)
        if node.operator in ("column", "named", "heading"):
            return 50
        if node.operator in ("to_number", "to_date"):
            return 3 * length(node.arguments[0]) + 100
        twice = node.operator in ("and", "or", "coalesce") and any(it.nullable for it in node.arguments[1:])
        return (1 + twice) * sum(10 + length(argument) for argument in node.arguments) + 20

    @cache
    def depth(node: Expression) -> int:
        if node.operator == "named" or not node.arguments:
            return 2
        return (len(node.arguments) // 2 + 1 if node.operator == "case" else 3) + max(map(depth, node.arguments))

    def fitted(node: Expression) -> Expression:
        arguments = node.arguments
        if node.operator == "case" and len(arguments) > 2 * _MOST_BRANCHES + 1:
            branches, tail = branches_of(arguments), arguments[-1]
            for start in reversed(range(_MOST_BRANCHES, len(branches), _MOST_BRANCHES)):
                tail = named(PART, fitted(case(branches[start : start + _MOST_BRANCHES], tail)))
            return fitted(case(branches[:_MOST_BRANCHES], tail))
        if node.operator in _ASSOCIATIVE[2:] and len(arguments) > _MOST_ARGUMENTS:
            return fitted(with_arguments(node, [fitted(with_arguments(node, arguments[at::2])) for at in (0, 1)]))
        if node.operator == "named" or (length(node) <= _LONGEST_FORMULA and depth(node) <= _DEEPEST):
            return node
        if node.operator not in _ASSOCIATIVE or length(node) <= _LONGEST_FORMULA:
            return with_arguments(node, [named(PART, it) for it in arguments])
        runs, room = list[list[Expression]](), 0
        for argument in arguments:
            if (room := room - 10 - length(argument)) < 0:
                runs.append([])
                room = _LONGEST_FORMULA // 2 - 30 - length(argument)
            runs[-1].append(argument)
        parts = [named(PART, run[0] if len(run) == 1 else with_arguments(node, run)) for run in runs]
        return fitted(with_arguments(node, parts))

    return rewritten(outputs, lambda _, node: fitted(node))

"""A formula in SQL's syntax as an expression tree. Only what is listed here is understood, and nothing is ever run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import reduce
from typing import Any

from sqlglot import exp

from engine.errors import FourfoldError, unknown
from engine.expressions.functions import FUNCTIONS, MEANINGS, as_date, holds_text
from engine.expressions.labels import match_key, number_label
from engine.expressions.runtime import to_date
from engine.expressions.syntax import MAX_DEPTH, formula_error, start_of, syntax_tree, too_deep
from engine.expressions.tree import (
    Expression,
    Kind,
    apply,
    case,
    coalesce,
    constant,
    is_blank,
    lookup,
    named,
    nodes_of,
)

NO, YES = "no", "yes"
_COMPARISONS = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_CHAINS = {exp.And: "and", exp.Or: "or", exp.DPipe: "concat"}
_TRUTHS = {YES: 1, NO: 0, "y": 1, "n": 0, "true": 1, "false": 0, "t": 1, "f": 0}
_KIND_NAMES = {"number": "a number", "date": "a date", "text": "text", "truth": "true or false"}
_OTHER_NAMES = {"CEILING": "CEIL", "POW": "POWER", "SUBSTRING": "SUBSTR", "IFNULL": "COALESCE", "IIF": "IF"}
_LIKELY_MEANT = {"LOG": "LN", "MIN": "LEAST", "MAX": "GREATEST", "DATEDIFF": "DAYS_BETWEEN", "AGE": "YEARS_BETWEEN"}
_MOST_OPERATIONS_DEEP = 6 * MAX_DEPTH


def parse(text: str, column: Callable[[str], Expression], kind: Kind | None = None) -> Expression:
    """`column` gives what a name stands for, or raises FourfoldError. `kind` is what the formula must give."""
    parser, tree = _Parser(text, column), syntax_tree(text)
    value = parser.value(tree) if kind is None else parser.of_kind(tree, kind)
    if any(it.is_constant and isinstance(it.data, float) and not math.isfinite(it.data) for it in nodes_of([value])):
        raise formula_error(text, 0, "A number here is too large to calculate with.", "syntax")
    return value


def as_label(value: Expression) -> Expression:
    """A true or false as the text yes or no."""
    if value.kind != "truth":
        return value
    return case([(value, YES), (apply("not", value), NO)]) if value.nullable else case([(value, YES)], NO)


class _Parser:
    def __init__(self, text: str, column: Callable[[str], Expression]) -> None:
        self.text, self.column, self.depth = text, column, 0

    def error(self, node: Any, problem: str, code: str) -> FourfoldError:
        return formula_error(self.text, start_of(node), problem, code)

    def value(self, node: Any) -> Expression:
        self.depth += 1
        if self.depth > _MOST_OPERATIONS_DEEP:
            raise too_deep(self.text, start_of(node))
        value = self._value(node)
        self.depth -= 1
        return apply("not", value) if node.args.get("negate") else value

    def shared(self, node: Any, value: Expression) -> Expression:
        """A value that is used more than once is named, or nesting would double its printed length at each level."""
        return named(node.sql()[:40], value) if value.arguments else value

    def of_kind(self, node: Any, kind: Kind, value: Expression | None = None) -> Expression:
        value = value or self.value(node)
        match value.kind, kind:
            case found, wanted if found == wanted:
                return value
            case "truth", "number":
                return apply("indicator", value)
            case "truth", "text":
                return as_label(self.shared(node, value))
            case "text", "truth" if not value.is_constant:
                return apply("=", lookup(self.shared(node, value), _TRUTHS), 1)
            case "text", "date" if value.is_constant:
                if math.isnan(days := to_date(value.data)):
                    raise self.error(node, f"'{value.data}' is no date. Write one as '2024-12-31'.", "mismatch")
                return as_date(constant(days))
        subject = f"The column '{node.name}' holds" if isinstance(node, exp.Column) else f"{node.sql()[:40]} is"
        remedy = {
            ("number", "truth"): "Compare it with something, as in x > 0.",
            ("number", "date"): "Write a date in quotes, as '2024-12-31'.",
            ("date", "number"): "Use YEAR or DAYS_BETWEEN to make a number of it.",
        }.get((value.kind, kind), "Text stands in 'single quotes', a number in none, and a column in \"double\" ones.")
        if isinstance(node, exp.Column) and value.kind == "text":
            remedy = "If it should not be text, correct the column's type."
        problem = f"{subject} {_KIND_NAMES[value.kind]}, where {_KIND_NAMES[kind]} is needed. {remedy}"
        raise self.error(node, problem, "mismatch")

    def _value(self, node: Any) -> Expression:
        match node:
            case exp.Paren():
                return self.value(node.this)
            case exp.Literal():
                return constant(node.this if node.is_string else self._number(node))
            case exp.Boolean():
                return constant(bool(node.this))
            case exp.Null():
                raise self.error(
                    node, "Nothing can be calculated from NULL. To find blanks, write x IS NULL.", "syntax"
                )
            case exp.Column():
                try:
                    return self.column(".".join(part.name for part in node.parts))
                except FourfoldError as error:
                    raise self.error(node, error.text, error.code or "unknown_column") from None
            case exp.Neg():
                return -self.of_kind(node.this, "number")
            case exp.Add() | exp.Sub():
                return self._sum(node)
            case exp.Mul() | exp.Div():
                left, right = self.of_kind(node.left, "number"), self.of_kind(node.right, "number")
                return left * right if isinstance(node, exp.Mul) else left / right
            case exp.And() | exp.Or() | exp.DPipe():
                kind: Kind = "text" if isinstance(node, exp.DPipe) else "truth"
                return apply(_CHAINS[type(node)], *(self.of_kind(it, kind) for it in node.flatten()))
            case exp.Not():
                return apply("not", self.of_kind(node.this, "truth"))
            case _ if type(node) in _COMPARISONS:
                return self._compared(_COMPARISONS[type(node)], node.left, self.value(node.left), node.right)
            case exp.Between():
                value = self.shared(node.this, self.value(node.this))
                ends = ((">=", node.args["low"]), ("<=", node.args["high"]))
                return apply("and", *(self._compared(test, node.this, value, end) for test, end in ends))
            case exp.In() if node.expressions:
                return self._among(node.this, self.value(node.this), node.expressions)
            case exp.Is() if isinstance(node.expression, exp.Null):
                return is_blank(self.value(node.this))
            case exp.Is() if isinstance(node.expression, exp.Boolean):
                test = self.of_kind(node.this, "truth")
                return case([(test if node.expression.this else apply("not", test), True)], False)
            case exp.Like():
                return self._like(node)
            case exp.Case():
                return self._case(node)
            case exp.Anonymous():
                return self._call(node)
        problem = "This is no part of a formula. Use arithmetic, comparisons, IN (…), BETWEEN, CASE and functions."
        raise self.error(node, problem, "syntax")

    def _number(self, node: Any) -> float:
        try:
            return float(node.this)
        except ValueError:
            raise self.error(node, f"{node.this} is no number.", "syntax") from None

    def _sum(self, node: Any) -> Expression:
        """Read along the chain, which may be long. A date may move by days, and two dates differ by days."""
        links = []
        while isinstance(node, exp.Add | exp.Sub):
            links.append(node)
            node = node.left
        total = self.value(node)
        total = total if total.kind == "date" else self.of_kind(node, "number", total)
        for link in reversed(links):
            term, subtracts = self.value(link.right), isinstance(link, exp.Sub)
            if total.kind == "date" and subtracts and term.kind in ("date", "text"):
                total = replace(total - self.of_kind(link.right, "date", term), kind="number")
                continue
            term, was_date = self.of_kind(link.right, "number", term), total.kind == "date"
            total = total - term if subtracts else total + term
            total = as_date(total) if was_date else total
        return total

    def _compared(
        self, test: str, left: Any, value: Expression, right: Any, other: Expression | None = None
    ) -> Expression:
        other = other or self.value(right)
        if value.is_constant and not other.is_constant:  # the kind of the other side decides how this one is read
            mirrored = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}.get(test, test)
            test, left, value, right, other = mirrored, right, other, left, value
        kind: Kind = "date" if "date" in (value.kind, other.kind) and value.kind != "number" else "number"
        if test in ("=", "<>") and kind != "date" and value.kind != "number":
            if other.is_constant and value.kind == "text":
                same = self._has_label(left, value, [(right, other)])
            else:
                texts = (
                    apply("lower", self.of_kind(it, "text", known)) for it, known in ((left, value), (right, other))
                )
                numbers = value.kind == "truth" and other.kind != "text"
                same = apply(
                    "=", *((apply("indicator", value), self.of_kind(right, "number", other)) if numbers else texts)
                )
            return same if test == "=" else apply("not", same)
        return apply(test, self.of_kind(left, kind, value), self.of_kind(right, kind, other))

    def _has_label(self, node: Any, value: Expression, given: Sequence[tuple[Any, Expression]]) -> Expression:
        """Labels match as they do between two files: whatever their case and spaces."""
        labels: dict[str, str] = {}
        for item, label in given:
            if label.kind == "truth":
                labels |= {word: word for word, truth in _TRUTHS.items() if truth == label.data}
            elif label.kind == "text" and not label.data.strip():
                raise self.error(item, "An empty cell is blank. To find blanks, write x IS NULL.", "syntax")
            else:
                text = label.data if label.kind == "text" else number_label(label.data)
                labels[match_key(text)] = text
        return apply("=", lookup(self.shared(node, value), dict.fromkeys(labels.values(), 1), 0), 1)

    def _among(self, node: Any, value: Expression, items: Sequence[Any]) -> Expression:
        given = [(item, self.value(item)) for item in items]
        if value.kind == "text" and all(it.is_constant for _, it in given):
            return self._has_label(node, value, given)
        value = self.shared(node, value)
        tests = [self._compared("=", node, value, *item) for item in given]
        return apply("or", *tests) if len(tests) > 1 else tests[0]

    def _like(self, node: Any) -> Expression:
        pattern = self._literal(node.expression)
        if not (part := pattern.strip("%")) or "%" in part or "_" in part:
            problem = "LIKE takes % only at the ends of a text, and no _. Use CONTAINS, STARTS_WITH or ENDS_WITH."
            raise self.error(node.expression, problem, "syntax")
        return holds_text(self.of_kind(node.this, "text"), part, pattern[0] != "%", pattern[-1] != "%")

    def _literal(self, node: Any) -> str:
        if not (isinstance(node, exp.Literal) and node.is_string):
            raise self.error(node, "Text in 'single quotes' is needed here.", "mismatch")
        return str(node.this)

    def _alike(self, nodes: Sequence[Any]) -> tuple[list[Expression], Kind]:
        """The values that a choice is between, of one kind. Any may be NULL."""
        values = [None if node is None or isinstance(node.unnest(), exp.Null) else self.value(node) for node in nodes]
        kinds = [it.kind for it in values if it]
        if not kinds:
            raise self.error(nodes[0], "Every result is NULL, so this would always be blank.", "syntax")
        kind: Kind = "date" if "date" in kinds else next((it for it in kinds if it != "truth"), "truth")
        pairs = zip(nodes, values, strict=True)
        return [self.of_kind(node, kind, it) if it else constant(None) for node, it in pairs], kind

    def _chosen(self, tests: Sequence[Expression], results: Sequence[Any]) -> Expression:
        (*values, otherwise), kind = self._alike(results)
        return replace(case(zip(tests, values, strict=True), otherwise), kind=kind)

    def _case(self, node: Any) -> Expression:
        branches = node.args["ifs"]
        if node.this is None:
            tests = [self.of_kind(it.this, "truth") for it in branches]
        else:
            subject = self.shared(node.this, self.value(node.this))
            tests = [self._compared("=", node.this, subject, it.this) for it in branches]
        return self._chosen(tests, [*(it.args["true"] for it in branches), node.args.get("default")])

    def _call(self, node: Any) -> Expression:
        name, given = _OTHER_NAMES.get(node.name.upper(), node.name.upper()), node.expressions
        usages = {usage.partition("(")[0]: usage for usage in MEANINGS}
        if name not in usages:
            near = [_LIKELY_MEANT[name]] if name in _LIKELY_MEANT else get_close_matches(name, usages, n=1)
            hinted = f"There is no function called '{node.name}'. Did you mean {usages[near[0]]}?" if near else None
            raise self.error(node, hinted or unknown("function", node.name, usages).text, "unknown_function")
        match name, given:
            case "IF", [test, *results] if len(results) == 2:
                return self._chosen([self.of_kind(test, "truth")], results)
            case "COALESCE", [_, _, *_]:
                values, kind = self._alike(given)
                known = [
                    self.shared(*it)
                    for it in zip(given, values, strict=True)
                    if it[1].data is not None or it[1].arguments
                ]
                return replace(reduce(lambda first, then: self.shared(node, coalesce(first, then)), known), kind=kind)
            case "NULLIF", [subject, other]:
                value = self.shared(subject, self.value(subject))
                return replace(case([(self._compared("=", subject, value, other), None)], value), kind=value.kind)
        if function := FUNCTIONS.get(name):
            takes = [*function.takes, *function.takes[-1:] * (len(given) - len(function.takes)) * function.repeats]
            if len(takes) - function.optional <= len(given) <= len(takes):
                return function.build(*map(self._argument, given, takes))
        raise self.error(node, f"Write this function as {usages[name]}.", "arguments")

    def _argument(self, node: Any, kind: Any) -> Expression | str | int:
        if kind == "literal":
            return self._literal(node)
        if kind not in ("whole", "count"):
            return self.shared(node, self.of_kind(node, kind))
        allowed, value = range(1, 1001) if kind == "count" else range(-12, 13), self.of_kind(node, "number")
        if not value.is_constant or value.data not in allowed:
            raise self.error(node, f"A whole number from {allowed[0]} to {allowed[-1]:,} is needed here.", "mismatch")
        return int(value.data)

"""What the printers share: arithmetic with the fewest brackets, and the spellings under which a label may be stored."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum

from engine.expressions.labels import match_key, number_label
from engine.expressions.tree import Expression, branches_of


class Precedence(IntEnum):
    TEST = 0
    SUM = 1
    PRODUCT = 2
    POWER = 3
    ATOM = 4


Printed = tuple[str, Precedence]


class Printer(ABC):
    """A target adds its own way to write each node that is not a number, a sum or a product."""

    times = " * "

    def __init__(self) -> None:
        self.known: frozenset[Expression] = frozenset()  # not blank at this place, since a test has ruled that out

    @abstractmethod
    def operation(self, node: Expression) -> Printed: ...

    def number(self, value: float) -> str:
        return number_label(value)

    def sum(self, terms: list[str]) -> str:
        """Each term starts with its sign and a space."""
        text = " ".join(terms)
        return text[2:] if text[0] == "+" else f"-{text[2:]}"

    def text(self, node: Expression, at_least: Precedence = Precedence.TEST) -> str:
        text, precedence = self.printed(node)
        return f"({text})" if precedence < at_least else text

    def listed(self, nodes: Iterable[Expression]) -> str:
        return ", ".join(map(self.text, nodes))

    def infix(self, mark: str, node: Expression) -> Printed:
        return mark.join(self.text(it, Precedence.SUM) for it in node.arguments), Precedence.TEST

    def printed(self, node: Expression) -> Printed:
        if node.operator == "+" or _is_negative(node):
            terms = node.arguments if node.operator == "+" else [node]
            return self.sum([self._term(term, place == 0) for place, term in enumerate(terms)]), Precedence.SUM
        if node.operator == "*":
            first, second = node.arguments
            factors = self.text(first, Precedence.PRODUCT), self.text(second, Precedence.POWER)
            return self.times.join(factors), Precedence.PRODUCT
        if node.is_constant and isinstance(node.data, float):
            return self.number(node.data), Precedence.ATOM
        return self.operation(node)

    def _term(self, term: Expression, first: bool) -> str:
        if not _is_negative(term):
            return f"+ {self.text(term, Precedence.PRODUCT)}"
        # In a spreadsheet, a leading minus binds more tightly than a power.
        return (
            f"- {self.text(-term, Precedence.ATOM if first and (-term).operator == 'square' else Precedence.PRODUCT)}"
        )

    @contextmanager
    def assuming_known(self, nodes: Iterable[Expression] = ()) -> Iterator[None]:
        before, self.known = self.known, self.known.union(nodes)
        try:
            yield
        finally:
            self.known = before

    def test(self, node: Expression) -> str:
        """As the condition of a branch, which a blank does not meet."""
        return self.text(node)

    def branches(self, node: Expression) -> tuple[list[tuple[str, str]], str]:
        """The tests and results of a case, and its last result."""
        branches = []
        with self.assuming_known():
            for test, result in branches_of(node.arguments):
                branches.append((self.test(test), self.text(result, Precedence.SUM)))
                self.known |= set(test.arguments if test.operator == "is_blank" else ())
            return branches, self.text(node.arguments[-1], Precedence.SUM)


def _is_negative(node: Expression) -> bool:
    factor = node.arguments[0] if node.operator == "*" else node
    return factor.is_constant and isinstance(factor.data, float) and factor.data < 0


def are_distinct(labels: Sequence[str]) -> bool:
    """Whether the labels can be told apart without their case and spaces. If not, they must be matched exactly."""
    return len({match_key(label) for label in labels} - {""}) == len(labels)


def stored_spellings(labels: Sequence[str]) -> dict[str, str]:
    """The label for each text, less its spaces, that a database or a spreadsheet may hold: 01 as 1, or true as 1."""
    spellings = {label.replace(" ", ""): label for label in labels}
    for label in labels:
        key = match_key(label)
        key = {"true": "1", "false": "0"}.get(key, key)
        if key.lstrip("-").replace(".", "", 1).isdecimal():
            for spelling in (key, *[f"{key}.0"] * ("." not in key)):
                spellings.setdefault(spelling, label)
    return spellings

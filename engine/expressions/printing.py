"""What the printers share: arithmetic with the fewest brackets, and the spellings under which a label may be stored."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from textwrap import wrap
from typing import NamedTuple
from unicodedata import normalize

from engine.expressions.labels import label_places, match_key, number_label
from engine.expressions.tree import Expression, branches_of

_TRUTHS = ("1", "1.0", "0", "0.0", "true", "false", "y", "n", "yes", "no")  # as targets store a yes or a no
TOLERANCE = 1e-7  # of a self-test's numbers; a spreadsheet keeps 15 digits of each weight


class SelfTest(NamedTuple):
    """Rows, with any date as ISO text, and the outputs that each must give."""

    rows: list[dict[str, float | str | None]]
    expected: list[dict[str, float | str | None]]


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


def comment(mark: str, paragraphs: Sequence[str]) -> str:
    """Lines that no character of a user's text can end."""
    plain = ("".join(it if it.isprintable() else " " for it in paragraph) for paragraph in paragraphs)
    return f"{mark}\n".join("".join(f"{mark} {line}\n" for line in wrap(paragraph, 110)) for paragraph in plain)


def are_distinct(labels: Sequence[str]) -> bool:
    """Whether the labels can be told apart without their case and spaces. If not, they must be matched exactly."""
    return len({match_key(label) for label in labels} - {""}) == len(labels)


def stored_spellings(labels: Sequence[str]) -> dict[str, str]:
    """The label for each text, less its spaces, that a database or a spreadsheet may hold: 01 as 1, or true as 1."""
    spellings = {label.replace(" ", ""): label for label in labels}
    variants = []
    for label in labels:
        text, key = label.replace(" ", ""), match_key(label)
        variants += [text.removesuffix("."), normalize("NFD", text), text.replace("-", "")]
        variants += [key, f"{key}.0"] if _is_number(key) else [f"{text}."]
    taken = set(map(str.lower, spellings))
    for variant, place in zip([*variants, *_TRUTHS], label_places([*variants, *_TRUTHS], labels), strict=True):
        if place >= 0 and variant.lower() not in taken:
            spellings[variant] = labels[place]
            taken.add(variant.lower())
    return spellings


def _is_number(label: str) -> bool:
    return label.lstrip("-").replace(".", "", 1).isdecimal()


def may_be_a_value(label: str) -> bool:
    """Whether a spreadsheet would store it as a number or a truth."""
    return _is_number(label) or label.lower() in ("true", "false")


def other_cases(text: str) -> list[str]:
    """The text, and its usual cases if they differ in more than ASCII letters, which are all that SQLite lowers."""
    cases = (text, text.lower(), text.upper(), text.title(), text.capitalize())
    return list({it.encode().lower(): it for it in reversed(cases)}.values())

"""The steps of a recipe that controls can fill in. Each writes its formula, and is read back from that to be edited."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self, TypeAlias

from engine.expressions.quoting import names_in, quote_name, quote_value, quote_values, values_in

Value: TypeAlias = str | float


class Form(ABC):
    @abstractmethod
    def formula(self) -> str: ...

    @classmethod
    @abstractmethod
    def _guesses(cls, names: list[str], values: list[Value], text: str) -> Iterator[Self]: ...

    @classmethod
    def read(cls, text: str) -> Self | None:
        """The form that writes this very formula, if there is one."""
        with suppress(IndexError, ValueError):
            return next(
                (it for it in cls._guesses(names_in(text), values_in(text), text) if it.formula() == text), None
            )
        return None


def _branches(text: str) -> list[list[Value]]:
    """The values in each WHEN of a CASE. A word inside quotes is passed over."""
    starts = [it.start() for it in re.finditer(r"""'[^']*'|"[^"]*"|\bWHEN\b""", text) if it[0] == "WHEN"]
    return [values_in(text[start:stop]) for start, stop in pairwise([*starts, len(text)])]


def _worded(value: Value) -> str:
    return f"'{value}'" if isinstance(value, str) else quote_value(value)


@dataclass(frozen=True)
class Condition(Form):
    column: str
    test: str
    values: tuple[Value, ...] = ()
    or_blank: bool = False

    TESTS: ClassVar = {
        "IN": "is one of",
        "NOT IN": "is none of",
        ">=": "is at least",
        ">": "is above",
        "<=": "is at most",
        "<": "is below",
        "BETWEEN": "is between",
        "NOT BETWEEN": "is not between",
        "IS NOT NULL": "is not blank",
        "IS NULL": "is blank",
    }

    def formula(self) -> str:
        name = quote_name(self.column)
        values = quote_values(self.values) if self.test.endswith("IN") else " AND ".join(map(quote_value, self.values))
        return f"{name} {self.test} {values}".strip() + f" OR {name} IS NULL" * self.or_blank

    def opposite(self) -> "Condition":
        pairs = {"IN": "NOT IN", ">=": "<", ">": "<=", "BETWEEN": "NOT BETWEEN", "IS NULL": "IS NOT NULL"}
        return Condition(self.column, (pairs | {no: yes for yes, no in pairs.items()})[self.test], self.values)

    def words(self) -> str:
        test = self.TESTS[self.test]
        test = {"IN": "is", "NOT IN": "is not"}.get(self.test, test) if len(self.values) == 1 else test
        values = (", " if self.test.endswith("IN") else " and ").join(map(_worded, self.values))
        return f"{self.column} {test} {values}".strip() + ", or is blank" * self.or_blank

    @classmethod
    def _guesses(cls, names: list[str], values: list[Value], text: str) -> Iterator[Self]:
        return (cls(names[0], test, tuple(values), len(names) > 1) for test in cls.TESTS)


@dataclass(frozen=True)
class Event(Form):
    """An outcome from labels. A label that is in neither list, such as next month's new one, gives a blank."""

    column: str
    event: tuple[Value, ...]
    others: tuple[Value, ...]

    def formula(self) -> str:
        name, event, others = quote_name(self.column), quote_values(self.event), quote_values(self.others)
        return f"CASE WHEN {name} IN {event} THEN TRUE WHEN {name} IN {others} THEN FALSE END"

    @classmethod
    def _guesses(cls, names: list[str], values: list[Value], text: str) -> Iterator[Self]:
        event, others = _branches(text)
        yield cls(names[0], tuple(event), tuple(others))


@dataclass(frozen=True)
class Arithmetic(Form):
    left: str
    operator: str
    right: str

    def formula(self) -> str:
        return f"{quote_name(self.left)} {self.operator} {quote_name(self.right)}"

    @classmethod
    def _guesses(cls, names: list[str], values: list[Value], text: str) -> Iterator[Self]:
        return (cls(names[0], operator, names[1]) for operator in "/-*")


@dataclass(frozen=True)
class Bands(Form):
    """Each cut starts a band."""

    column: str
    cuts: tuple[float, ...]

    def labels(self) -> list[str]:
        cuts = list(map(quote_value, self.cuts))
        return [f"under {cuts[0]}", *(f"{low} to under {high}" for low, high in pairwise(cuts)), f"{cuts[-1]} or more"]

    def formula(self) -> str:
        tests = [*(f"< {quote_value(cut)}" for cut in self.cuts), f">= {quote_value(self.cuts[-1])}"]
        bands = zip(tests, map(quote_value, self.labels()), strict=True)
        return f"CASE {' '.join(f'WHEN {quote_name(self.column)} {test} THEN {label}' for test, label in bands)} END"

    @classmethod
    def _guesses(cls, names: list[str], values: list[Value], text: str) -> Iterator[Self]:
        yield cls(names[0], tuple(map(float, values[:-2:2])))


@dataclass(frozen=True)
class Elapsed(Form):
    unit: str
    start: str
    end: str

    UNITS: ClassVar = ("days", "months", "years")

    def formula(self) -> str:
        return f"{self.unit.upper()}_BETWEEN({quote_name(self.start)}, {quote_name(self.end)})"

    @classmethod
    def _guesses(cls, names: list[str], values: list[Value], text: str) -> Iterator[Self]:
        return (cls(unit, names[0], names[1]) for unit in cls.UNITS)


@dataclass(frozen=True)
class Merged(Form):
    """Each group is some labels and the one that they become. Other labels stay as they are."""

    column: str
    groups: Sequence[tuple[tuple[Value, ...], Value]]

    def formula(self) -> str:
        name = quote_name(self.column)
        groups = (f"WHEN {name} IN {quote_values(labels)} THEN {quote_value(new)}" for labels, new in self.groups)
        return f"CASE {' '.join(groups)} ELSE {name} END"

    @classmethod
    def _guesses(cls, names: list[str], values: list[Value], text: str) -> Iterator[Self]:
        yield cls(names[0], tuple((tuple(branch[:-1]), branch[-1]) for branch in _branches(text)))


def in_words(condition: str) -> str:
    return form.words() if (form := Condition.read(condition)) else condition

"""The kinds of setting. A kind knows which values it takes, and how one is written as JSON and for people."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from functools import cached_property
from numbers import Integral, Real
from typing import Annotated, Any, Generic, Self, TypeVar, overload

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from engine.errors import FourfoldError, unknown

T = TypeVar("T")
MAX_FORMULA_LENGTH = 4_000
MAX_FORMULAS = 100


class Stage(IntEnum):
    """The first step that reads a setting. A step's result is keyed on its own settings and those of earlier steps."""

    READ = 1
    QUESTION = 2
    SPLIT = 3
    FIT = 4  # every model's fit
    MODEL = 5  # the fits of the models that list it among their options
    COMPARE = 6  # which fits there are
    VERDICT = 7
    DECIDE = 8


def _as_text(value: Any) -> Any:
    """A class or a time may be given as the number or date that it is."""
    return str(value) if isinstance(value, Real) or hasattr(value, "isoformat") or hasattr(value, "item") else value


def _as_number(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, Real):
        return value
    return int(value) if isinstance(value, Integral) else float(value)


def _as_tuple(value: Any) -> Any:
    if isinstance(value, str):
        return tuple(value.split(","))
    return tuple(value.items() if isinstance(value, Mapping) else value) if isinstance(value, Iterable) else value


def _number(kind: type, low: float, high: float) -> Any:
    return Annotated[kind, Field(ge=low, le=high), BeforeValidator(_as_number)]


def _tuple_of(item: Any) -> Any:
    return Annotated[tuple[item, ...], BeforeValidator(_as_tuple)]


def _pairs_of(item: Any) -> Any:
    pair = Annotated[tuple[_Text, item], BeforeValidator(lambda it: tuple(it) if isinstance(it, list) else it)]
    return Annotated[_tuple_of(pair), AfterValidator(lambda pairs: tuple(sorted(dict(pairs).items())))]


_Text = Annotated[str, BeforeValidator(_as_text)]


@dataclass(eq=False)
class Setting(Generic[T]):
    """One field of Settings, from which its check, flag, control, link key and cache key all follow."""

    default: T
    label: str
    help: str
    stage: Stage
    _: KW_ONLY
    name: str = ""  # given here only by a model or a step that declares the setting itself
    unset: str = "none"  # what None means
    columns: bool = False  # whether the names in its value are those of the table's columns
    flag: str | None = None  # where it is not the name with hyphens
    metavar: str | None = None

    def accepts(self) -> tuple[Any, str]:
        """The type that pydantic holds a value to, and the same in words for an error."""
        raise NotImplementedError

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.accepts()[0])

    def check(self, value: Any, strict: bool = True) -> T:
        """The value in its frozen form. Unless `strict`, numbers and switches may be given as text."""
        if value is None and self.default is None:
            return self.default
        try:
            return self._adapter.validate_python(value, strict=strict)
        except ValidationError as error:
            if isinstance(cause := error.errors()[0].get("ctx", {}).get("error"), FourfoldError):
                raise cause from None
            name = self.name.replace("_", " ")
            raise FourfoldError(f"The setting '{name}' must be {self.accepts()[1]}, not {value!r}.") from None

    def to_json(self, value: Any) -> Any:
        return [self.to_json(item) for item in value] if isinstance(value, tuple) else value

    def with_columns(self, value: Any, rename: Callable[[str], str | None]) -> Any:
        """The value with each column that it names renamed, or left out where `rename` gives None."""
        if isinstance(value, tuple):
            return tuple(filter(None, map(rename, value)))
        return value and rename(value)

    def describe(self, value: Any) -> str:
        """A value for people. It can hold users' column names, so escape it as their text."""
        match value:
            case None:
                return self.unset
            case bool():
                return "yes" if value else "no"
            case float():
                return f"{value:.12g}"
            case (tuple(), *_):
                return "; ".join(map(self.describe, value))
            case tuple():
                return ", ".join(map(self.describe, value)) or "none"
        return {"\t": "tab", " ": "space", "": "blank"}.get(value, str(value))

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, settings: None, owner: type) -> Self: ...
    @overload
    def __get__(self, settings: object, owner: type) -> T: ...
    def __get__(self, settings: Any, owner: type) -> Self | T:
        return self if settings is None else settings[self]


class FreeText(Setting[str | None]):
    def accepts(self) -> tuple[Any, str]:
        return _Text, "text"


class Switch(Setting[bool]):
    def accepts(self) -> tuple[Any, str]:
        return bool, "true or false"


@dataclass(eq=False, kw_only=True)
class Number(Setting[T]):
    """A whole number if `low` is one."""

    low: float
    high: float
    step: float | None = None  # of its control

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int)

    def accepts(self) -> tuple[Any, str]:
        kind, noun = (int, "a whole number") if self.whole else (float, "a number")
        return _number(kind, self.low, self.high), f"{noun} from {self.low:,.13g} to {self.high:,.13g}"


class NumberOrColumn(Number[float | str]):
    """One number for all rows, or the name of the column that holds each row's."""

    def accepts(self) -> tuple[Any, str]:
        number, words = super().accepts()
        return number, f"{words}, or a column's name"

    def check(self, value: Any, strict: bool = True) -> float | str:
        if isinstance(value, str) and not strict:
            value = self.parse(value)
        return value if isinstance(value, str) and value.strip() else super().check(value, strict)

    @staticmethod
    def parse(text: str) -> float | str:
        """A name that would be read as a number stands in double quotes."""
        try:
            return float(text)
        except ValueError:
            return text[1:-1] if len(text) > 2 and text[0] == text[-1] == '"' else text

    @classmethod
    def quoted(cls, value: float | str) -> float | str:
        return f'"{value}"' if isinstance(value, str) and cls.parse(value) != value else value

    def with_columns(self, value: Any, rename: Callable[[str], str | None]) -> Any:
        return (rename(value) or self.default) if isinstance(value, str) else value


class Names(Setting[T]):
    def accepts(self) -> tuple[Any, str]:
        return Annotated[_tuple_of(_Text), AfterValidator(lambda names: tuple(dict.fromkeys(names)))], "a list of names"


class ColumnCodes(Names[tuple[str, ...]]):
    """Entries of the form COLUMN=CODE. From Python, also a dict with a code or a list of codes for each column."""

    def accepts(self) -> tuple[Any, str]:
        names, words = super().accepts()
        return Annotated[names, BeforeValidator(self._as_entries), AfterValidator(self._complete)], words

    @staticmethod
    def split(entries: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        return ((name.strip(), code.strip()) for name, _, code in (entry.rpartition("=") for entry in entries))

    @staticmethod
    def _as_entries(given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        listed = {name: codes if isinstance(codes, list | tuple | set) else [codes] for name, codes in given.items()}
        return [f"{name}={code}" for name, codes in listed.items() for code in codes]

    def _complete(self, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry, (name, code) in zip(entries, self.split(entries), strict=True):
            if not name or not code:
                raise FourfoldError(f"Write the code for missing '{entry}' with its column, as in glucose=-999.")
        return tuple(sorted(entries))

    def with_columns(self, value: Any, rename: Callable[[str], str | None]) -> Any:
        return tuple(f"{column}={code}" for name, code in self.split(value) if (column := rename(name)))


class Formulas(Setting[tuple[str, ...]]):
    """Expressions in SQL's syntax, in order. They are parsed once there is a table to say what their names mean."""

    def accepts(self) -> tuple[Any, str]:
        checks = BeforeValidator(self._as_entries), AfterValidator(self._complete)
        return Annotated[_tuple_of(str), *checks], "a formula, or a list of formulas"

    def _as_entries(self, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    def _complete(self, entries: tuple[str, ...]) -> tuple[str, ...]:
        if len(entries) > MAX_FORMULAS:
            message = f"The setting '{self.name}' has {len(entries):,} formulas, and the limit is {MAX_FORMULAS}."
            raise FourfoldError(message, code="too_many_formulas")
        for entry in entries:
            if len(entry) > MAX_FORMULA_LENGTH:
                raise FourfoldError(
                    f"The formula “{entry[:40]}…” has {len(entry):,} characters, and the limit is "
                    f"{MAX_FORMULA_LENGTH:,}. Make a new column of a part, and use that.",
                    code="too_long",
                )
        return tuple(dict.fromkeys(entry.strip() for entry in entries))

    def describe(self, value: Any) -> str:
        return "; ".join(value) or "none"


class NamedFormulas(Formulas):
    """Entries of the form NAME=FORMULA, where a name that holds = stands in double quotes. From Python, also a dict."""

    _ENTRY = re.compile(r'\s*(?:"((?:[^"]|"")*)"\s*|([^=]*))=(.*)', re.DOTALL)

    @staticmethod
    def entry(name: str, formula: str) -> str:
        quoted = '"' + name.replace('"', '""') + '"'
        return f"{quoted if '=' in name or name.startswith(quoted[0]) else name}={formula}"

    @classmethod
    def split(cls, entries: Iterable[str]) -> Iterator[tuple[str, str]]:
        for entry in entries:
            quoted, plain, formula = found.groups("") if (found := cls._ENTRY.fullmatch(entry)) else ("", "", "")
            if not (name := " ".join((quoted.replace('""', '"') or plain).split())) or not formula.strip():
                raise FourfoldError(f"Write the new column “{entry[:60]}” as NAME=FORMULA, as in ratio=debt / income.")
            yield name, formula.strip()

    def _as_entries(self, given: Any) -> Any:
        if isinstance(given, Mapping) and all(isinstance(it, str) for pair in given.items() for it in pair):
            return [self.entry(*pair) for pair in given.items()]
        return super()._as_entries(given)

    def _complete(self, entries: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(self.entry(*pair) for pair in self.split(super()._complete(entries)))


@dataclass(eq=False, kw_only=True)
class Choice(Setting[T]):
    choices: Mapping[str, str]  # each with its wording; a registry may add to them

    def accepts(self) -> tuple[Any, str]:
        return Annotated[str, AfterValidator(self._known)], f"one of {', '.join(self.choices)}"

    def _known(self, choice: str) -> str:
        if choice not in self.choices:
            raise unknown(f"choice of {self.name.replace('_', ' ')}", choice, self.choices)
        return choice

    def describe(self, value: Any) -> str:
        return self.choices.get(value, value) if isinstance(value, str) else super().describe(value)


class Choices(Choice[tuple[str, ...]]):
    """One or more of the choices, kept in their order."""

    def accepts(self) -> tuple[Any, str]:
        return Annotated[_tuple_of(str), AfterValidator(self._in_order)], f"a list of any of {', '.join(self.choices)}"

    def _in_order(self, given: tuple[str, ...]) -> tuple[str, ...]:
        chosen = {self._known(choice.strip()) for choice in given}
        if not chosen:
            raise FourfoldError(f"Choose at least one of the {self.name}: {', '.join(self.choices)}.")
        return tuple(choice for choice in self.choices if choice in chosen)


class Pairs(Choice[Any]):
    """One of the choices for each of some names."""

    def accepts(self) -> tuple[Any, str]:
        choice, words = super().accepts()
        return _pairs_of(choice), f"names that each pair with {words}"

    def to_json(self, value: Any) -> Any:
        return dict(value) if isinstance(value, tuple) else value

    def with_columns(self, value: Any, rename: Callable[[str], str | None]) -> Any:
        return tuple((column, item) for name, item in value if (column := rename(name)))

    def describe(self, value: Any) -> str:
        if isinstance(value, tuple) and value:
            return ", ".join(f"{name}: {self.describe(item)}" for name, item in value)
        return super().describe(value)


class CutPoints(Pairs):
    """For each of some columns, numbers or dates with spaces between. What they mean depends on the column."""

    def accepts(self) -> tuple[Any, str]:
        spaced = BeforeValidator(lambda it: " ".join(map(str, it)) if isinstance(it, list | tuple) else _as_text(it))
        pairs = _pairs_of(Annotated[str, Field(max_length=1000), spaced])
        return pairs, "columns that each pair with a list of cut points"


class ColumnLevels(Pairs):
    """For each of some columns, one of its levels."""

    def accepts(self) -> tuple[Any, str]:
        return _pairs_of(_Text), "columns that each pair with one of their levels"


class Priors(Pairs):
    """One of the choices, or a share for each class."""

    def accepts(self) -> tuple[Any, str]:
        words = f"{' or '.join(self.choices)}, or pair each class with a share above 0"
        return Annotated[_pairs_of(_number(float, 1e-9, 1)), AfterValidator(self._adding_up)], words

    def check(self, value: Any, strict: bool = True) -> Any:
        return self._known(value) if isinstance(value, str) else super().check(value, strict)

    @staticmethod
    def _adding_up(pairs: tuple[tuple[str, float], ...]) -> tuple[tuple[str, float], ...]:
        if not math.isclose(total := sum(share for _, share in pairs), 1, abs_tol=1.1e-3):
            raise FourfoldError(f"The priors add up to {total:.4g}. Change them so that they add up to 1.")
        return pairs


class Matrix(Number[tuple[tuple[float, ...], ...] | None]):
    def accepts(self) -> tuple[Any, str]:
        number, words = super().accepts()
        return Annotated[_tuple_of(_tuple_of(number)), AfterValidator(self._square)], f"rows of numbers, each {words}"

    @staticmethod
    def _square(rows: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
        if not rows or any(len(row) != len(rows) for row in rows):
            raise FourfoldError("The cost matrix must be square: one row and one column for each class.")
        return rows

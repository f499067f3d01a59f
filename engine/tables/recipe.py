"""The recipe: which columns to add to a raw table, and which of its rows to keep."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from engine.errors import FourfoldError, unknown
from engine.expressions.labels import label_key
from engine.expressions.tree import Expression, Kind, named, nodes_of, table_column
from engine.settings import Settings

_EXPRESSION_KINDS: dict[str, Kind] = {"numeric": "number", "date": "date"}


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    expression: Expression  # of raw columns
    sources: tuple[str, ...]  # every column, raw or derived, that it is made of at any remove


@dataclass(frozen=True, eq=False)
class Recipe:
    """Parsed against the training table, so that it means the same in every later one."""

    derived: Mapping[str, Formula] = field(default_factory=dict)
    conditions: tuple[Formula, ...] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)  # of the raw columns that it reads

    @classmethod
    def parse(cls, settings: Settings, kinds: Mapping[str, str]) -> "Recipe":
        """`kinds` are those of the raw table's columns."""
        scope = Scope(kinds)
        for name, text in Settings.derive.split(settings.derive):
            scope.derive(name, text)
        return cls.of(scope.derived, [scope.formula(text, "truth") for text in settings.where], kinds)

    @classmethod
    def of(cls, derived: Mapping[str, Formula], conditions: Iterable[Formula], kinds: Mapping[str, str]) -> "Recipe":
        conditions = tuple(conditions)
        read = (name for formula in (*derived.values(), *conditions) for name in formula.sources)
        return cls(derived, conditions, {name: kinds[name] for name in read if name not in derived})

    @cached_property
    def settings(self) -> Settings:
        derive = {name: formula.text for name, formula in self.derived.items()}
        return Settings(derive=derive, where=[formula.text for formula in self.conditions])

    def __bool__(self) -> bool:
        return bool(self.derived or self.conditions)

    @property
    def labels(self) -> list[str]:
        """Those that it looks for in a table's cells."""
        nodes = nodes_of(formula.expression for formula in (*self.derived.values(), *self.conditions))
        return [key for node in nodes if node.operator == "lookup" for key in node.data.values if isinstance(key, str)]

    def sources(self, name: str) -> tuple[str, ...]:
        return self.derived[name].sources if name in self.derived else ()

    def narrowed(self, names: Iterable[str], conditions: bool = False) -> "Recipe":
        """Only the steps that these columns need, and perhaps the conditions with all that they need."""
        kept = self.conditions if conditions else ()
        needed = {it for name in names for it in (name, *self.sources(name))}.union(*(it.sources for it in kept))
        return Recipe.of({name: it for name, it in self.derived.items() if name in needed}, kept, self.kinds)


NO_RECIPE = Recipe()


class Scope:
    """The names that a formula may use: the table's columns, and those derived so far."""

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self.kinds, self.derived = kinds, dict[str, Formula]()
        self._values: dict[str, Expression] = {}

    def _matching(self, name: str) -> list[str]:
        if name in self.kinds or name in self.derived:
            return [name]
        return [it for it in (*self.kinds, *self.derived) if label_key(it) == label_key(name)]

    def formula(self, text: str, kind: Kind | None = None) -> Formula:
        from engine.expressions.parser import parse  # sqlglot is slow to load, and most analyses have no recipe

        def column(written: str) -> Expression:
            if len(found := self._matching(written)) != 1:
                raise unknown("column", written, [*self.kinds, *self.derived])
            name = found[0]
            sources.update(dict.fromkeys([name, *(self.derived[name].sources if name in self.derived else ())]))
            if name not in self._values:
                self._values[name] = table_column(name, _EXPRESSION_KINDS.get(self.kinds[name], "text"))
            return self._values[name]

        sources: dict[str, None] = {}
        return Formula(text, parse(text, column, kind), tuple(sources))

    def derive(self, name: str, text: str) -> None:
        from engine.expressions.parser import as_label

        if taken := self._matching(name):
            message = f"There is already a column called '{taken[0]}'. Give the new column another name."
            raise FourfoldError(message, code="name_taken")
        formula = self.formula(text)
        self._values[name] = value = named(name, formula.expression)
        self.derived[name] = Formula(text, named(f"{name}, as a label", as_label(value)), formula.sources)

"""Apply a recipe to a table. No row is removed: the table gains columns, and knows which rows meet each condition."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from engine import limits
from engine.errors import FourfoldError, Note, phrase
from engine.expressions.evaluation import evaluate_in_blocks
from engine.expressions.labels import label_places
from engine.expressions.tree import COMPARISONS, Expression, Kind, columns_of, nodes_of
from engine.settings import Settings
from engine.tables.lookup import match_columns, numbers
from engine.tables.recipe import NO_RECIPE, Formula, Recipe, Scope
from engine.tables.table import ColumnFormat, Table

_TABLE_KINDS = {"number": "numeric", "date": "date", "text": "categorical"}
_FIRST_ROWS = 10_000
_DAYS = (-719_162, 2_932_896)  # the years 1 to 9999


def with_recipe(table: Table, settings: Settings) -> Table:
    """The table under the settings' recipe, in place of any other."""
    if table.recipe.settings == settings.recipe:
        return table
    raw = without_recipe(table)
    return apply_recipe(Recipe.parse(settings, _formula_kinds(raw)), raw)


def without_recipe(table: Table) -> Table:
    if not table.recipe:
        return table
    kinds = {name: kind for name, kind in table.kinds.items() if name not in table.recipe.derived}
    formats = {name: known for name, known in table.formats.items() if name in kinds}
    return replace(table, frame=table.frame[list(kinds)], kinds=kinds, formats=formats, recipe=NO_RECIPE, conditions={})


def apply_recipe(recipe: Recipe, table: Table, subject: str = "The table") -> Table:
    """To any table that has the raw columns. A column of its own with a derived one's name gives way."""
    if table.recipe.settings == recipe.settings:
        return table
    table = without_recipe(table)
    names = match_columns(table, recipe.kinds, subject)
    limits.check_memory(16 * len(table) * len(recipe.derived), "Making the new columns", "Make fewer of them.")
    formulas = [*recipe.derived.values(), *recipe.conditions]
    values = iter(_evaluated([formula.expression for formula in formulas], table, names))
    made = {name: _as_column(next(values), it.expression.kind) for name, it in recipe.derived.items()}
    # A fraction is an amount even where the column has only two values, which would else be two labels.
    amounts = (
        name for name, it in made.items() if it.dtype.kind == "f" and (np.abs(np.modf(it[:_FIRST_ROWS])[0]) > 0).any()
    )
    return replace(
        table,
        formats={**table.formats, **dict.fromkeys(amounts, ColumnFormat(declared=True))},
        frame=pd.concat([table.frame.drop(columns=[*made], errors="ignore"), pd.DataFrame(made, copy=False)], axis=1),
        kinds={name: kind for name, kind in table.kinds.items() if name not in made}
        | {name: _TABLE_KINDS[it.expression.kind] for name, it in recipe.derived.items()},
        recipe=recipe,
        conditions={it.text: next(values) for it in recipe.conditions},
    )


def usable_steps(table: Table, settings: Settings) -> tuple[Settings, list[Note]]:
    """The settings without the steps that this table cannot take, and a note on each of those."""
    scope, derive, where, notes = Scope(_formula_kinds(without_recipe(table))), {}, [], []
    for name, text in (*Settings.derive.split(settings.derive), *((None, text) for text in settings.where)):
        try:
            if name is None:
                where.append(scope.formula(text, "truth").text)
            else:
                scope.derive(name, text)
                derive[name] = text
        except FourfoldError as error:
            step = phrase("A condition on the rows") if name is None else phrase("The new column {name}", name=name)
            notes.append(Note.of("setting_unused", "{step} is kept, but not used. {why!s}", step=step, why=error.text))
    return settings.replace(derive=derive, where=where), notes


def _formula_kinds(table: Table) -> dict[str, str]:
    """An identifier that is a number can be compared as one."""
    numbered = (name for name, kind in table.kinds.items() if kind == "identifier" and name in table.floats)
    return {**table.kinds, **dict.fromkeys(numbered, "numeric")}


def _evaluated(roots: list[Expression], table: Table, names: Mapping[str, str]) -> list[Any]:
    cells = {
        it.data: table.labels(names[it.data]) if it.kind == "text" else numbers(table, names[it.data])
        for it in columns_of(roots)
    }
    return evaluate_in_blocks(roots, cells, len(table))


def _as_column(values: Any, kind: Kind) -> Any:
    if kind == "text":
        counts = np.bincount(np.add(values.codes, 1, dtype=np.intp), minlength=len(values.labels) + 1)[1:]
        used = pd.Index(
            sorted(it for it, count in zip(values.labels, counts, strict=True) if count and it.strip()), "str"
        )
        codes = (
            np.append(used.get_indexer(pd.Index(values.labels, "str")), -1)
            .astype(values.codes.dtype)
            .take(values.codes)
        )
        return pd.Categorical.from_codes(codes, used, validate=False)
    if kind == "date":
        known = (values >= _DAYS[0]) & (values <= _DAYS[1])
        return np.rint(np.where(known, values, np.nan) * 86_400).astype("datetime64[s]")
    values[np.isinf(values)] = np.nan
    return values


def recipe_notes(table: Table) -> list[Note]:
    """On what a formula's author may not have meant, although it can be calculated."""
    formulas = [*table.recipe.derived.values(), *table.recipe.conditions]
    return list(dict.fromkeys(note for formula in formulas for note in _doubts(formula, table)))


def _doubts(formula: Formula, table: Table) -> Iterator[Note]:
    for node in nodes_of([formula.expression]):
        first, *others = node.arguments or [node]
        if first.operator not in ("column", "named") or first.data not in table.kinds:
            continue
        if node.operator == "lookup" and first.kind == "text":
            yield from _absent_labels(first.data, list(node.data.values), table)
        elif node.operator in COMPARISONS and table.format(first.data).percent and others[0].is_constant:
            with suppress(ValueError):
                if others[0].data > max(np.fmax.reduce(table.floats[first.data]), 1):
                    message = "{column} is a percentage, which a formula holds as a fraction: 50% is 0.5, not 50."
                    yield Note.of("percent_in_formula", message, column=first.data)


def _absent_labels(name: str, written: list[str], table: Table) -> Iterator[Note]:
    labels = list(table.labels(name).categories)
    absent = [label for label, place in zip(written, label_places(written, labels), strict=True) if place < 0]
    if {"true", "false"} & set(written):  # a test for true or false lists every spelling, and needs but one
        absent = absent[:2] * (len(absent) == len(written))
    if absent:
        near = get_close_matches(absent[0], labels[:1000], n=1)
        hint = [phrase(" Did you mean {label}?", label=it) for it in near]
        message = "The recipe looks for {labels} in {column}, which no row has.{hint}"
        yield Note.of("absent_label", message, column=name, labels=absent, hint=hint)

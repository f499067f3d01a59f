"""Sharing some of a table's columns, and no trace of the rest."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from engine.errors import FourfoldError, Note, quoted, unknown
from engine.expressions.labels import label_key
from engine.expressions.quoting import names_in
from engine.reviews.records import Snapshot
from engine.reviews.view import View
from engine.settings import Settings
from engine.tables.derivation import with_recipe, without_recipe
from engine.tables.table import Table


def needed_columns(settings: Settings) -> tuple[str, ...]:
    """The columns that the settings name, and that must therefore be shared."""
    named = [settings.target, *(settings.features or ()), settings.group, settings.fold_column, settings.time_column]
    named += settings.cost_columns
    needed = [*filter(None, named), *(name for condition in settings.where for name in names_in(condition))]
    for name, formula in reversed(list(Settings.derive.split(settings.derive))):
        needed += names_in(formula) if _any_among([name], needed) else ()
    return tuple(dict.fromkeys(needed))


def needs_any(settings: Settings, columns: Collection[str]) -> bool:
    return _any_among(needed_columns(settings), columns)


def _any_among(names: Iterable[str], columns: Iterable[str]) -> bool:
    """A formula may spell a name in another case."""
    return not set(map(label_key, names)).isdisjoint(map(label_key, columns))


def withheld_columns(shared: Iterable[str], table: Table, test: Table | None = None) -> frozenset[str]:
    """The columns of both tables that stay behind when only these are shared."""
    withheld = table.kinds.keys() - set(shared) - table.recipe.derived.keys()  # those follow their sources
    while telling := {name for name in table.kinds.keys() - withheld if withheld & _disclosed_by(table, name)}:
        withheld |= telling
    if test is not None:  # it may write a name in another case
        keys = set(map(label_key, table.kinds.keys() - withheld)) - set(map(label_key, withheld))
        withheld |= {name for name in test.kinds if name not in table.kinds and label_key(name) not in keys}
    return frozenset(withheld)


def _disclosed_by(table: Table, name: str) -> set[str]:
    """The other columns that this one gives away, such as any that it is made from. It is withheld with any of them."""
    return {*table.recipe.sources(name), *table.format(name).made_from(name)}


def keep_columns(
    snapshot: Snapshot, table: Table, test: Table | None, columns: Iterable[str]
) -> tuple[Snapshot, Table, Table | None]:
    """The snapshot and its tables with these columns only. Notes, settings and controls that name others go too.

    Where the settings leave the target or the features to be found, `columns` must hold those that were found.
    """
    settings = snapshot.view.settings
    kept, table = list(columns), with_recipe(table, settings)
    for name in kept:
        if name not in table.kinds:
            raise unknown("column", name, table.kinds)
    if not kept:
        raise FourfoldError("Choose at least one column to share.")
    withheld = withheld_columns(kept, table, test)
    needed = needed_columns(settings.replace(where=(), derive=()))
    needed += tuple(table.recipe.narrowed(needed, conditions=True).kinds)
    if lacking := [name for name in needed if name in withheld or name not in table.kinds]:
        raise FourfoldError(f"The analysis cannot be repeated without {quoted(lacking)}. Share every column it uses.")
    snapshot = snapshot.replace(view=view_without(snapshot.view, withheld))
    return snapshot, table_without(table, withheld), None if test is None else table_without(test, withheld)


def table_without(table: Table, withheld: Collection[str]) -> Table:
    """As it was read: the recipe travels in the settings."""
    table = without_recipe(table)
    names = [name for name in table.frame.columns if name not in withheld]
    kinds = {name: table.kinds[name] for name in names}
    if len(kinds) == len(table.kinds):
        return table
    return replace(
        table,
        frame=table.frame[names],
        kinds=kinds,
        notes=tuple(note for note in table.notes if _is_only_about(note, kinds)),
        spellings={name: written for name, written in table.spellings.items() if name in kinds},
        formats={name: written for name, written in table.formats.items() if name in kinds},
    )


def _is_only_about(note: Note, columns: Collection[str]) -> bool:
    quotes_any_column = note.excerpts or (note.labels and not note.columns)
    return not quotes_any_column and all(name in columns for name in note.columns)


def view_without(view: View, withheld: Collection[str], features: Iterable[str] | None = None) -> View:
    """Give the `features` if its reader has the whole file, where a column that loses its type might become one."""

    def names_one(text: str) -> bool:
        """Some controls hold a column's name before its value, as in "region: North". Others are named after it."""
        return any(name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in withheld)

    withheld, derive = set(withheld), {}
    for name, formula in Settings.derive.split(view.settings.derive):
        if _any_among(names_in(formula), withheld):
            withheld.add(name)
        else:
            derive[name] = formula
    where = [condition for condition in view.settings.where if not _any_among(names_in(condition), withheld)]
    settings = view.settings.replace(derive=derive, where=where)
    settings = settings.with_columns(lambda name: None if name in withheld else name)
    if settings != view.settings and features and not settings.features:
        settings = settings.replace(features=list(features))
    return view.replace(settings=settings, controls=[pair for pair in view.controls if not names_one(" ".join(pair))])

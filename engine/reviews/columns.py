"""Sharing some of a table's columns, and no trace of the rest."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from engine.errors import FourfoldError, Note, quoted, unknown
from engine.reviews.records import Snapshot
from engine.reviews.view import View
from engine.settings import Settings
from engine.tables.table import Table


def needed_columns(settings: Settings) -> tuple[str, ...]:
    """The columns that the settings name, and that must therefore be shared."""
    named = [settings.target, *(settings.features or ()), settings.group, settings.fold_column, settings.time_column]
    return tuple(dict.fromkeys(name for name in named if name is not None))


def keep_columns(
    snapshot: Snapshot, table: Table, test: Table | None, columns: Iterable[str]
) -> tuple[Snapshot, Table, Table | None]:
    """The snapshot and its tables with these columns only. Notes, settings and controls that name others go too.

    Where the settings leave the target or the features to be found, `columns` must hold those that were found.
    """
    kept = dict.fromkeys(columns).keys()
    for name in kept:
        if name not in table.kinds:
            raise unknown("column", name, table.kinds)
    if not kept:
        raise FourfoldError("Choose at least one column to share.")
    if lacking := [name for name in needed_columns(snapshot.view.settings) if name not in kept]:
        raise FourfoldError(f"The analysis cannot be repeated without {quoted(lacking)}. Share every column it uses.")
    withheld = {*table.kinds, *(test.kinds if test is not None else ())} - kept
    snapshot = snapshot.replace(view=view_without(snapshot.view, withheld))
    return snapshot, _table_without(table, withheld), None if test is None else _table_without(test, withheld)


def _table_without(table: Table, withheld: Collection[str]) -> Table:
    names = [name for name in table.frame.columns if name not in withheld]
    if len(names) == table.frame.shape[1]:
        return table
    return replace(
        table,
        frame=table.frame[names],
        kinds={name: table.kinds[name] for name in names},
        notes=tuple(note for note in table.notes if not _may_reveal(note, names, withheld)),
        spellings={name: written for name, written in table.spellings.items() if name in names},
        formats={name: written for name, written in table.formats.items() if name in names},
    )


def _may_reveal(note: Note, kept: Collection[str], withheld: Collection[str]) -> bool:
    if note.column is not None:
        return note.column not in kept or any(f"'{name}'" in note.message for name in withheld)
    # A note on the whole file can quote a cell or a line of any column. Messages always put users' text in quotes.
    return re.search(r"(?<!\w)['\"‘“]", note.message) is not None


def view_without(view: View, withheld: Collection[str]) -> View:
    settings = view.settings.with_columns(lambda name: None if name in withheld else name)
    controls = [(name, value) for name, value in view.controls if value not in withheld]
    return view.replace(settings=settings, controls=controls)

"""What a table's columns looked like, with none of its rows, and how a later table differs from that."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from engine.errors import Note
from engine.settings import KINDS
from engine.tables.lookup import places_of, positions_of
from engine.tables.table import Scale, Table
from engine.tables.units import unit_change

# A level with fewer rows may stand for a person, so it is not listed.
_LEAST_ROWS = 5
_MOST_LEVELS = 100
_MOST_COLUMNS = 500


@dataclass(frozen=True)
class ColumnOutline:
    kind: str
    levels: tuple[str, ...] = ()
    has_rare_levels: bool = False
    scale: Scale | None = None
    unit: str = ""


def outline(table: Table, names: Iterable[str]) -> dict[str, ColumnOutline]:
    """Of the first columns only, if there are very many."""
    names = list(dict.fromkeys(names))[:_MOST_COLUMNS]
    scales, found = table.scales(name for name in names if table.kinds[name] == "numeric"), {}
    for name in names:
        counts = _level_counts(table, name)
        common = tuple(label for label, rows in counts.items() if rows >= _LEAST_ROWS)
        levels = common if len(common) <= _MOST_LEVELS else ()
        found[name] = ColumnOutline(
            table.kinds[name], levels, len(levels) < len(counts), scales.get(name), table.format(name).unit
        )
    return found


def column_changes(earlier: Mapping[str, ColumnOutline], table: Table) -> Iterator[Note]:
    """A note on each column whose kind, levels or unit have changed. One that is gone gets none."""
    names = list(table.kinds)
    for known, place in positions_of(earlier, names).items():
        name, was = names[place], earlier[known]
        if (kind := table.kinds[name]) != was.kind:
            message = "The type of {column} was {was}, and is now {now}."
            yield Note.of("changed_kind", message, column=name, was=KINDS.get(was.kind, was.kind), now=KINDS[kind])
        elif was.levels:
            yield from _level_changes(name, was, _level_counts(table, name))
        elif was.scale and kind == "numeric":
            yield from _unit_changes(name, was.scale, was.unit, table)


def _level_counts(table: Table, name: str) -> dict[str, int]:
    if table.kinds[name] != "categorical":
        return {}
    labels = table.labels(name)
    counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.categories))
    return dict(zip(labels.categories, counts.tolist(), strict=True))


def _level_changes(name: str, was: ColumnOutline, counts: dict[str, int]) -> Iterator[Note]:
    places = places_of(list(counts), was.levels)[: len(counts)]
    # A level that was too rare to be listed is likely to be rare again.
    least = 3 * _LEAST_ROWS if was.has_rare_levels else 1
    if new := [label for label, place in zip(counts, places, strict=True) if place < 0 and counts[label] >= least]:
        message = "{column} has {labels:a new level|new levels}, in {rows:row}: {labels}."
        yield Note.of("new_level", message, column=name, labels=new, rows=sum(counts[label] for label in new))
    if gone := [label for place, label in enumerate(was.levels) if place not in places]:
        yield Note.of("level_gone", "{column} no longer has {labels}.", column=name, labels=gone)


def _unit_changes(name: str, scale: Scale, unit: str, table: Table) -> Iterator[Note]:
    if change := unit_change(name, table.floats[name], table.format(name).unit, scale, unit):
        message = (
            "The unit of {column} seems to have changed: it {evidence!s}. The models are fitted in the new unit. "
            "Check any condition or cut that uses it."
        )
        yield Note.of("changed_unit", message, column=name, evidence=change.evidence)

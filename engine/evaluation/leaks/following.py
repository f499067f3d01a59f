"""Columns that are suspect because they follow one that is."""

from collections.abc import Iterator, Mapping

import numpy as np

from engine.errors import phrase
from engine.evaluation.leaks.columns import BLANK, Suspect, TrainingColumns

_MOST_LEADERS = 20
_LEAST_ROWS = 10
_ALPHA = 1e-6


def filled_with(columns: TrainingColumns, found: Mapping[str, Suspect]) -> Iterator[Suspect]:
    """Those that hold something only where a one-way column does, as the details of a later offence do."""
    leaders = [name for name, suspect in found.items() if suspect.rule in ("gives_away", "one_way")]
    held = {name: _holds(columns.values(name)) for name in leaders[:_MOST_LEADERS]}
    held = {name: rows for name, rows in held.items() if 0 < rows.mean() < 0.9}
    for names, block in columns.blocks() if held else ():
        holding = _holds(block)
        by_class = columns.by_class(holding)
        for leader, rows in held.items():
            # The class alone may explain much of it, so the chance is that within each class.
            rates = np.maximum(columns.by_class(rows) / columns.counts, 1 / columns.counts)
            is_beyond_chance = by_class @ np.log(rates) < np.log(_ALPHA / len(columns.names))
            is_nested = (holding & ~rows).sum(axis=1) <= 0.005 * by_class.sum(axis=1)
            for j in np.flatnonzero(is_nested & is_beyond_chance).tolist():
                reason = phrase("is blank or 0 wherever {columns} is", columns=[leader])
                yield Suspect(names[j], "filled_with", reason)


def _holds(values: np.ndarray) -> np.ndarray:
    return (values != BLANK) & (values != 0)


def dated_later(columns: TrainingColumns, found: Mapping[str, Suspect]) -> Iterator[Suspect]:
    """Dates that are no earlier than a suspect date, such as that of the event."""
    dates = {name: columns.values(name) for name in columns.names if columns.table.kinds[name] == "date"}
    for leader in [name for name in dates if name in found][:_MOST_LEADERS]:
        for name, days in dates.items():
            both = (days != BLANK) & (dates[leader] != BLANK)
            if both.sum() >= _LEAST_ROWS and (days[both] >= dates[leader][both]).mean() >= 0.95:
                yield Suspect(name, "dated_later", phrase("holds dates on or after {columns}", columns=[leader]))


def made_of(columns: TrainingColumns, found: Mapping[str, Suspect]) -> Iterator[Suspect]:
    recipe = columns.table.recipe
    for name in filter(recipe.derived.__contains__, columns.names):
        if sources := [source for source in recipe.sources(name) if source in found]:
            yield Suspect(name, "made_of", phrase("is made of {columns}", columns=sources))

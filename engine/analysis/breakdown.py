"""Rates by the values of one column, or of two."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.analysis.bins import Bins, columns_except
from engine.analysis.decisions import mistakes_of, predicted_by
from engine.analysis.result import Result
from engine.evaluation.confusion import whole_rows
from engine.evaluation.rates import rates_by

MEASURES = {
    "errors": "Error",
    "misses": "Missed",
    "alarms": "Wrongly flagged",
    "flagged": "Flagged",
    "precision": "Flags that are right",
}
_LOWER_END = re.compile(r"(?<=: )(?:over \S+, up to |-?\d\S* to )")


@dataclass(frozen=True, eq=False)
class Breakdown:
    """For each model, the frame of `rates_by`, with the rate that it `expected` if the measure counts mistakes."""

    columns: tuple[Bins, ...]  # one or two; with two, the second one's bins vary fastest
    measure: str
    sizes: np.ndarray  # all measured rows in each cell
    rates: dict[str, pd.DataFrame]

    @property
    def used(self) -> list[np.ndarray]:
        """Each column's bins that hold any rows."""
        sizes = self.sizes.reshape(len(self.columns[0]), -1)
        return [np.flatnonzero(sizes.sum(axis=1 - axis)) for axis in range(len(self.columns))]

    def cell_at(self, x: int, y: int) -> int:
        """The cell at these places among the used bins. With one column, y is ignored."""
        places = [used[min(place, len(used) - 1)] for used, place in zip(self.used, (x, y), strict=False)]
        return int(np.ravel_multi_index(places, [len(bins) for bins in self.columns]))

    def cell_text(self, cell: int) -> str:
        places = np.unravel_index(cell, [len(bins) for bins in self.columns])
        named = zip(self.columns, places, strict=True)
        return " and ".join(f"{bins.name}: {bins.labels()[place]}" for bins, place in named)

    def find_cell(self, text: str) -> int | None:
        """The cell with rows that a link names. A range is known by its upper end, however its lower one is worded."""
        texts = {cell: self.cell_text(cell) for cell in np.flatnonzero(self.sizes).tolist()}
        exact = [cell for cell, own in texts.items() if own == text]
        alike = [cell for cell, own in texts.items() if _LOWER_END.sub("", own) == _LOWER_END.sub("", text)]
        return next(iter(exact or alike), None)


def cells_of(result: Result, columns: Sequence[Bins]) -> np.ndarray:
    codes = [bins.codes(result.evaluated.positions) for bins in columns]
    return np.ravel_multi_index(codes, [len(bins) for bins in columns])


def break_down(result: Result, names: Sequence[str], measure: str, models: Sequence[str]) -> Breakdown:
    evaluated = result.evaluated
    bands = int(np.clip(evaluated.observations ** (1 / len(names)) // (30 if len(names) == 1 else 4), 3, 10))
    shares, levels = np.arange(1, bands) / bands, 24 if len(names) == 1 else 12
    columns = tuple(Bins.of(evaluated.table, name, evaluated.positions, shares, levels) for name in names)
    cells, count, rates = cells_of(result, columns), int(np.prod([len(bins) for bins in columns])), {}
    for model in models:
        chance = None
        if measure in ("flagged", "precision"):
            flagged, positive = predicted_by(result, model) == result.focus, evaluated.truth == result.focus
            among, hits = (flagged, positive) if measure == "precision" else (np.ones(len(cells), bool), flagged)
        else:
            mistakes = mistakes_of(result, model, measure)
            among, hits, chance = mistakes.at_risk, mistakes.is_mistake, mistakes.probability
        expected = np.nan if chance is None else np.bincount(cells, evaluated.sampling.weighted(chance), count)
        found = rates_by(cells, count, hits, evaluated.groups, evaluated.sampling, among)
        counts = {name: whole_rows(found[name].to_numpy()) for name in ("rows", "hits")}
        rates[model] = found.assign(**counts, expected=expected)
    return Breakdown(columns, measure, whole_rows(evaluated.sampling.tally(cells, count)), rates)


def breakdown_columns(result: Result) -> list[str]:
    """Every column but the target, the features first."""
    table = result.evaluated.table
    features = [feature.name for feature in result.prepared.design.features if feature.name in table.kinds]
    return list(dict.fromkeys([*features, *columns_except(table, result.target)]))

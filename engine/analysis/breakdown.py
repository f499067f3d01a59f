"""Rates by the values of one column, or of two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.analysis.bins import Bins
from engine.analysis.decisions import mistakes_of, predicted_by
from engine.analysis.result import Result
from engine.evaluation.metrics import percent
from engine.evaluation.rates import rates_by
from engine.settings import MODEL_NAMES, model_name

MEASURES = {
    "errors": "Error",
    "misses": "Missed",
    "alarms": "Wrongly flagged",
    "flagged": "Flagged",
    "precision": "Flags that are right",
}
_LEAST_ROWS = 10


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
        return " and ".join(f"{b.name}: {b.labels()[place]}" for b, place in zip(self.columns, places, strict=True))


def cells_of(result: Result, columns: Sequence[Bins]) -> np.ndarray:
    codes = [bins.codes(result.evaluated.positions) for bins in columns]
    return np.ravel_multi_index(codes, [len(bins) for bins in columns])


def break_down(result: Result, names: Sequence[str], measure: str, models: Sequence[str]) -> Breakdown:
    evaluated = result.evaluated
    bands = int(np.clip(len(evaluated) ** (1 / len(names)) // (30 if len(names) == 1 else 4), 3, 10))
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
            among, hits, chance = mistakes.at_risk, mistakes.made, mistakes.chance
        groups = None if evaluated.groups is None else evaluated.groups[among]
        rates[model] = own = rates_by(cells[among], count, hits[among], groups)
        own["expected"] = np.nan if chance is None else np.bincount(cells, chance, count)
    return Breakdown(columns, measure, np.bincount(cells, minlength=count), rates)


def measure_text(result: Result, measure: str) -> str:
    label = result.classes[result.focus]
    return {
        "errors": "error",
        "misses": f"share of '{label}' missed",
        "alarms": f"share of other rows wrongly flagged as '{label}'",
        "flagged": f"share of rows flagged as '{label}'",
        "precision": f"share of '{label}' flags that are right",
    }[measure]


def breakdown_text(result: Result, found: Breakdown, model: str) -> str:
    """The highest and the lowest rate, among cells with enough rows to mean something."""
    rates, what = found.rates[model], measure_text(result, found.measure)
    enough = rates[rates["rows"] >= _LEAST_ROWS]
    if len(enough) < 2:
        return f"Fewer than two groups have {_LEAST_ROWS} rows that count toward the {what}, so none are compared."
    top, bottom = (enough.loc[cell] for cell in (enough["rate"].idxmax(), enough["rate"].idxmin()))
    if top["rate"] == bottom["rate"]:
        return f"For {model_name(model)}, the {what} is {percent(top['rate'])} in every group of {_LEAST_ROWS} or more."
    ends = [f"{percent(own['rate'])} ({found.cell_text(own.name)})" for own in (bottom, top)]
    doubt = " Their intervals overlap, so this may be chance." * bool(top["low"] <= bottom["high"])
    return f"For {model_name(model)}, the {what} runs from {ends[0]} to {ends[1]}.{doubt}"


def breakdown_table(found: Breakdown) -> pd.DataFrame:
    """A row for each value of one column, and the models side by side."""
    used, labels = found.used[0], found.columns[0].labels()
    columns = {"Rows": [f"{size:,}" for size in found.sizes[used]]}
    for model, rates in found.rates.items():
        columns[MODEL_NAMES[model]] = [
            f"{percent(own.rate)} of {own.rows:,}\n{percent(own.low)} to {percent(own.high)}" if own.rows else "no rows"
            for own in rates.iloc[used].itertuples()
        ]
    return pd.DataFrame(columns, index=[labels[place] for place in used])

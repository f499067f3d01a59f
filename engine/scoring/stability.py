"""Population stability (PSI): how far the score and each column have moved from the development rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from engine.errors import Note
from engine.features.matrix import DesignMatrix

MOST_COLUMNS = 300
# The usual readings of the index: some movement, and much.
SOME, MUCH = 0.1, 0.25
_ALPHA = 0.05
_LOOKED_AT = 20_000
_LEAST_IN_BAND = 10


@dataclass(frozen=True)
class Bands:
    """A number's bands end at `edges`, and a category has one for each level. Blanks come last."""

    column: str | None  # None for the score
    edges: tuple[float, ...] | None
    counts: tuple[int, ...]  # of the development rows

    def __post_init__(self) -> None:
        edges = self.edges or ()
        if (
            len(self.counts) < len(edges) + 2
            or min(self.counts) < 0
            or not sum(self.counts)
            or (np.diff(edges) <= 0).any()
        ):
            raise ValueError("should have rising edges, and a count for each band")

    @classmethod
    def of(cls, column: str | None, values: np.ndarray, levels: int = 0) -> Self:
        edges = None
        if not levels:
            few = values[:: len(values) // _LOOKED_AT + 1]
            few = few[np.isfinite(few)]
            bands = min(max(len(few) // _LEAST_IN_BAND, 2), 10)
            edges = tuple(np.unique(np.quantile(few, np.arange(1, bands) / bands)).tolist()) if len(few) else ()
        return cls(column, edges, tuple(_count(values, edges, (levels or len(edges or ()) + 1) + 1).tolist()))

    def count(self, values: np.ndarray) -> np.ndarray:
        return _count(values, self.edges, len(self.counts))


def _count(values: np.ndarray, edges: tuple[float, ...] | None, size: int) -> np.ndarray:
    if edges is None:
        return np.bincount(np.where((values < 0) | (values >= size), size - 1, values), minlength=size)
    # With ten edges, a comparison for each is several times as quick as a search.
    above = np.array([np.count_nonzero(~np.isnan(values)), *(np.count_nonzero(values > edge) for edge in edges), 0])
    return np.append(np.pad(-np.diff(above), (0, size - len(edges) - 2)), len(values) - above[0])


@dataclass(frozen=True)
class DevelopmentProfile:
    """The spread of the score and of the columns, as a saved model keeps it."""

    bands: tuple[Bands, ...]

    @classmethod
    def of(cls, rows: DesignMatrix, odds: np.ndarray, places: Sequence[int] | None = None) -> Self:
        """`odds` are log-odds, best from held-out rows, which may be fewer. `places` are the columns to follow."""
        columns = rows.layout.columns
        followed = (range(len(columns)) if places is None else places)[:MOST_COLUMNS]
        each = (Bands.of(columns[j].name, rows.decoded(j), len(columns[j].levels)) for j in followed)
        return cls((Bands.of(None, odds), *each))

    def count(self, rows: DesignMatrix, odds: np.ndarray) -> np.ndarray:
        """The rows in each band, end to end. The counts of a file's parts add up."""
        places = rows.layout.places
        return np.concatenate(
            [bands.count(odds if bands.column is None else rows.decoded(places[bands.column])) for bands in self.bands]
        )

    def stability(self, counts: np.ndarray, looks: int = 1) -> pd.DataFrame:
        """A row for the score and then for each column: `column`, `psi`, `p_value` and whether it has `moved`.

        Few rows give a large index by chance, so it must also pass a chi-squared test, at 5% over all the rows
        of this many `looks`, such as months.
        """
        stops = np.cumsum([len(bands.counts) for bands in self.bands])[:-1]
        pairs = [
            np.array([bands.counts, new], float) for bands, new in zip(self.bands, np.split(counts, stops), strict=True)
        ]
        found = pd.DataFrame([_compared(pair[:, pair.any(axis=0)]) for pair in pairs], columns=["psi", "p_value"])
        found.insert(0, "column", pd.Series([bands.column for bands in self.bands], dtype=object))
        return found.assign(moved=(found["psi"] >= SOME) & (found["p_value"] * len(found) * looks < _ALPHA))


def _compared(counts: np.ndarray) -> tuple[float, float]:
    """PSI = sum of (new - old) ln(new / old) over the bands' shares, with half a row in a band that has none."""
    totals = counts.sum(axis=1, keepdims=True)
    if counts.shape[1] < 2 or not totals.all():
        return 0.0, 1.0
    old, new = np.where(counts > 0, counts / totals, np.minimum(0.5 / totals, counts[::-1] / totals[::-1]))
    expected = totals * counts.sum(axis=0) / totals.sum()
    # Yates's correction, or a single row in a rare band would count as proof.
    pearson = (np.maximum(np.abs(counts - expected) - 0.5, 0) ** 2 / np.maximum(expected, 0.5)).sum()
    return float((new - old) @ np.log(new / old)), float(chdtrc(counts.shape[1] - 1, pearson))


def shift_notes(stability: pd.DataFrame) -> list[Note]:
    moved = stability[stability["moved"]].sort_values("psi", ascending=False)
    if moved.empty:
        return []
    score, columns = stability.iloc[0], moved["column"].dropna()
    message = "The scores have shifted from the development rows (PSI {score_psi:.2f}). " if score["moved"] else ""
    figures = {"score_psi": score["psi"], "moved": len(columns)}
    if len(columns):
        message += "{moved:column} shifted: {columns} (PSI up to {column_psi:.2f}). "
        figures["column_psi"] = moved.loc[columns.index[0], "psi"]
    message += "Check that these rows are of the kind that the model was built for."
    return [Note.of("population_shift", message, columns=columns, **figures)]

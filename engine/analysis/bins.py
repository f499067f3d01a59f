"""Any column cut into a few readable bins, and the conditions that can be made of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.expressions.labels import label_key
from engine.features.cut_points import BLANK, bin_codes, edge_texts, range_labels, round_edges
from engine.features.encoding import POOLED
from engine.features.question import outcome_columns
from engine.tables.lookup import numbers
from engine.tables.table import Table

_LOOKED_AT = 20_000


@dataclass(frozen=True, eq=False)
class Bins:
    """The bins of a number or date end at its `edges`. Those of other columns are their commonest `levels`.

    After those comes one bin for all higher values or other levels, and then one for blanks.
    """

    table: Table
    name: str
    edges: np.ndarray | None = None
    levels: tuple[str, ...] = ()
    exact: bool = False  # each edge is a value, and the only one in its bin
    whole: bool = False  # the values are whole numbers

    @classmethod
    def of(cls, table: Table, name: str, positions: np.ndarray, shares: np.ndarray, most_levels: int) -> "Bins":
        """Edges are round numbers near the quantiles `shares` of the rows at `positions`."""
        some = positions
        if len(positions) > _LOOKED_AT:
            some = positions[np.random.default_rng(0).integers(len(positions), size=_LOOKED_AT)]
        if table.frame[name].dtype.kind not in "fM":
            counts = table.frame[name].iloc[some].value_counts()
            common = counts[counts > (0 if len(counts) <= most_levels else 1)].index[:most_levels]
            return cls(table, name, levels=tuple(sorted(common)))
        column = numbers(table, name)
        values = np.sort(column[some][np.isfinite(column[some])])
        distinct = np.unique(values)
        if len(distinct) <= most_levels // 2:
            distinct = np.sort(pd.unique(column[positions]))
            distinct = distinct[np.isfinite(distinct)]
            if len(distinct) <= most_levels // 2:
                return cls(table, name, distinct, exact=True)
            values = values if len(values) else distinct
        dates = table.kinds[name] == "date"
        edges = round_edges(np.quantile(values, [0, *shares, 1], method="lower"), dates)
        whole = not (dates or (distinct != distinct.round()).any() or (np.abs(np.modf(column)[0]) > 0).any())
        return cls(table, name, edges, whole=whole)

    def __len__(self) -> int:
        return len(self.levels if self.edges is None else self.edges) + 2

    def codes(self, positions: np.ndarray) -> np.ndarray:
        if self.edges is not None:
            return bin_codes(numbers(self.table, self.name)[positions], self.edges)
        codes, labels = pd.factorize(self.table.frame[self.name].iloc[positions])
        places = np.append(pd.Index(self.levels, dtype="str").get_indexer(labels.astype("str")), len(self) - 1)
        return np.where(places < 0, len(self) - 2, places).astype(np.int16)[codes]

    def _edge_texts(self) -> list[str]:
        assert self.edges is not None
        return edge_texts(self.edges, self.table.kinds[self.name] == "date")

    def labels(self) -> list[str]:
        if self.edges is None:
            return [*self.levels, POOLED, BLANK]
        edges = self._edge_texts()
        if self.exact or not edges:
            return [*edges, POOLED, BLANK]
        below, *between, above = range_labels(edges)
        if self.whole and self.edges[-1] < 1e12:
            firsts, lasts = (edge_texts(np.floor(ends), False) for ends in (self.edges[:-1] + 1, self.edges[1:]))
            between = [
                last if first == last else f"{first} to {last}" for first, last in zip(firsts, lasts, strict=True)
            ]
        return [below, *between, above, BLANK]

    def conditions(self) -> list["Condition"]:
        """A blank meets no condition but "is blank"."""
        each = np.arange(len(self))
        filled = each < len(self) - 1
        found = [("is blank", ~filled)]
        if self.edges is None or self.exact:
            labels = [f"'{level}'" for level in self.levels] if self.edges is None else self._edge_texts()
            found += [(f"is {label}", each == place) for place, label in enumerate(labels)]
            if len(labels) > 2:
                found += [(f"is not {label}", filled & (each != place)) for place, label in enumerate(labels)]
        if self.edges is not None:
            below, above = ("up to", "after") if self.table.kinds[self.name] == "date" else ("at most", "over")
            for place, edge in enumerate(self._edge_texts()):
                if not self.exact or 0 < place < len(self.edges) - 2:
                    found += [(f"is {above} {edge}", filled & (each > place)), (f"is {below} {edge}", each <= place)]
        return [Condition(self, words, members) for words, members in found]


@dataclass(frozen=True, eq=False)
class Condition:
    bins: Bins
    words: str
    members: np.ndarray  # whether each bin meets it


def columns_except(table: Table, target: str) -> list[str]:
    """Every column but the target, which a test table may spell in another case, and those that go with it."""
    if target in table.kinds:
        outcome = outcome_columns(table, target)
        return [name for name in table.kinds if name not in outcome]
    return [name for name in table.kinds if label_key(name) != label_key(target)]

"""A step that adds step functions of one, two or three columns, each held as a sum of small trees."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from engine.expressions.tree import Expression, apply, binned, by_level, case, constant, named, total
from engine.features.arrays import Array, separate_lengths
from engine.features.curves import Knots, known_sorted
from engine.features.matrix import DesignMatrix, Layout, blocks
from engine.features.steps import Step, derived

MOST_BINS = 64
# No bin of a number, and no leaf of a tree, describes fewer training rows than this.
FEWEST_ROWS = 5


@dataclass(frozen=True, eq=False)
class Bins:
    """A column as bin numbers from 1, with 0 for a blank. A number has `edges`; a category has a bin for each level."""

    column: str
    edges: Knots | None = None
    of_levels: tuple[Annotated[int, Field(ge=0, lt=MOST_BINS)], ...] = ()

    @classmethod
    def of(cls, rows: DesignMatrix, j: int, ranks: np.ndarray) -> Self | None:
        """None if the column hardly varies. The `ranks` of the rows put equally common levels in order."""
        column, values = rows.layout.columns[j], rows.decoded(j)
        if not column.levels:
            edges = _edges(known_sorted(values))
            return cls(column.name, edges) if len(edges) else None
        counts, first = np.bincount(values + 1, minlength=column.width + 1)[1:], np.full(column.width + 1, np.inf)
        np.minimum.at(first, values, ranks.astype(float))
        bins = np.argsort(np.lexsort((first[:-1], -counts))) + 1
        bins[(counts < FEWEST_ROWS) | (bins >= MOST_BINS)] = 0
        return cls(column.name, None, tuple(bins.tolist())) if bins.max() + (0 in bins or -1 in values) > 1 else None

    @property
    def size(self) -> int:
        return max(self.of_levels) + 1 if self.edges is None else len(self.edges) + 2

    def codes(self, rows: DesignMatrix) -> np.ndarray:
        values, levels = rows.decoded(rows.layout.places[self.column]), rows.layout.column(self.column).levels
        if len(levels) != len(self.of_levels) or bool(levels) != (self.edges is None) or self.size > MOST_BINS:
            raise ValueError("the bins should suit their column")
        if self.edges is None:
            return np.array([*self.of_levels, 0], np.uint8)[values]
        return np.where(np.isnan(values), 0, self.edges.searchsorted(values) + 1).astype(np.uint8)

    def expression(self, value: Expression) -> Expression:
        if self.edges is None:
            return by_level(value, self.of_levels, 0)
        return binned(value, self.edges, range(1, self.size), 0)


def _edges(ordered: np.ndarray) -> np.ndarray:
    """Of bins with about equal numbers of rows, in which a very common value counts for no more than one bin.

    An edge is nobody's value. It lies a hair above halfway between two, so that rounding moves no later row across it.
    """
    distinct = np.unique(ordered)
    if len(distinct) < 2:
        return ordered[:0]
    hair = 1e-7 * distinct[3 * len(distinct) // 4] - 1e-7 * distinct[len(distinct) // 4] + 1e-13 * np.abs(ordered[1:])
    gaps = np.flatnonzero(ordered[1:] / 4 - ordered[:-1] / 4 > hair)
    counts, size = np.diff(gaps, prepend=-1, append=len(ordered) - 1), len(ordered) / (MOST_BINS - 1)
    for _ in range(8):
        size = max(np.minimum(counts, size).sum() / (MOST_BINS - 1), FEWEST_ROWS)
    filled = np.cumsum(np.minimum(counts, size))[:-1] // (size * (1 - 1e-9))
    cuts = [-1]
    for gap in gaps[np.diff(filled, prepend=0) > 0].tolist():
        if min(gap - cuts[-1], len(ordered) - 1 - gap) >= FEWEST_ROWS:
            cuts.append(gap)
    after = np.array(cuts[1 : MOST_BINS - 1], int)
    return ordered[after] / 2 + ordered[after + 1] / 2 + hair[after]


@dataclass(frozen=True, eq=False)
class TreeTerm:
    """Complete binary trees, in which node i has the children 2i + 1 and 2i + 2.

    A row goes to the second child if its bin in the column `axes[i]` is above `cuts[i]`. No bin is above MOST_BINS.
    The term makes one column for each of its `names`: the sum of that line of `leaves` over the trees.
    """

    names: tuple[str, ...]
    columns: tuple[str, ...]
    axes: Annotated[np.ndarray, Array(("trees", "nodes"))]
    cuts: Annotated[np.ndarray, Array(("trees", "nodes"))]
    leaves: Annotated[np.ndarray, Array(("names", "trees", "leaves"))]

    def __post_init__(self) -> None:
        leaves = self.leaves.shape[2]
        if leaves & (leaves - 1) or leaves != self.axes.shape[1] + 1 or len(self.leaves) != len(self.names):
            raise ValueError("should hold complete trees, with leaves for each name")
        if not np.isin(self.axes, range(len(self.columns))).all():
            raise ValueError("should split its own columns")

    def heights(self, codes: np.ndarray) -> np.ndarray:
        """From the bins of its columns, (columns, rows). Rows that share all their bins are worked out once."""
        cells, of_rows = np.unique(np.ravel_multi_index(codes, [256] * len(codes)), return_inverse=True)
        codes = np.array(np.unravel_index(cells, [256] * len(codes)))
        (trees, nodes), heights = self.axes.shape, np.empty((len(self.names), len(cells)))
        starts, cuts, tree = self.axes.astype(int).ravel() * len(cells), self.cuts.ravel(), np.arange(trees)[:, None]
        for block in blocks(len(cells), 16 * trees):
            row, node = np.arange(block.start, block.stop), np.zeros_like(tree)
            for _ in range(nodes.bit_length()):
                at = tree * nodes + node
                node = 2 * node + 1 + (codes.take(starts.take(at) + row) > cuts.take(at))
            at = tree * (nodes + 1) + node - nodes
            heights[:, block] = [leaves.take(at).sum(axis=0) for leaves in self.leaves]
        return heights[:, of_rows]

    def expressions(self, bins: list[Expression]) -> list[Expression]:
        def below(axes: list[int], cuts: list[int], leaves: list[float], node: int = 0) -> Expression:
            if node >= len(axes):
                return constant(leaves[node - len(axes)])
            first = below(axes, cuts, leaves, 2 * node + 1)
            if cuts[node] >= MOST_BINS:
                return first
            return case([(apply("<=", bins[axes[node]], cuts[node]), first)], below(axes, cuts, leaves, 2 * node + 2))

        axes, cuts = self.axes.astype(int).tolist(), self.cuts.tolist()
        return [total(map(below, axes, cuts, leaves)) for leaves in self.leaves.tolist()]


@dataclass(frozen=True, eq=False)
class TreeTerms(Step):
    key = "tree_terms"
    bins: tuple[Annotated[Bins, separate_lengths("n")], ...]
    terms: tuple[Annotated[TreeTerm, separate_lengths("trees", "nodes", "names", "leaves")], ...]

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        codes = {bins.column: bins.codes(rows) for bins in self.bins}
        columns = [derived(rows.layout, name, term.columns) for term in self.terms for name in term.names]
        heights = (term.heights(np.array([codes[name] for name in term.columns])) for term in self.terms)
        return rows.with_columns(columns, [line for lines in heights for line in lines])

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        codes = {bins.column: named(f"{bins.column}, bin", bins.expression(values[bins.column])) for bins in self.bins}
        return [made for term in self.terms for made in term.expressions([codes[name] for name in term.columns])]

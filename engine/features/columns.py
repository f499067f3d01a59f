"""Steps that keep some of the columns, flag their blanks, or merge their levels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import chdtrc, chdtri, xlogy

from engine.expressions.tree import Expression, apply, by_level, is_blank
from engine.features.matrix import Column, DesignMatrix, LabelledRows, Layout
from engine.features.steps import Step, derived, places_from, sources_of
from engine.settings import Names, Settings, Stage, Switch

BLANK_FLAGS = Switch(
    False,
    "Flag blanks",
    "Adds a yes-or-no column for each column with blanks, in case being blank is informative.",
    Stage.FIT,
    name="blank_flags",
)
MERGE_LEVELS = Names[tuple[str, ...]](
    (),
    "Merge similar levels of",
    "Merges the levels of a category that have about the same mix of classes.",
    Stage.FIT,
    name="merge_levels",
    columns=True,
)
MERGE_SEPARATING = Names[tuple[str, ...]](
    (),
    "Merge levels that lack a class, in",
    "A level at which some class never occurs joins the column's commonest level that has every class.",
    Stage.FIT,
    name="merge_separating",
    columns=True,
)
# Two sets of rows differ if a likelihood-ratio test of their class shares gives a p-value below this.
_APART = 0.01


@dataclass(frozen=True, eq=False)
class KeptColumns(Step):
    key = "kept_columns"
    names: tuple[str, ...]

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        old = rows.layout
        places = [old.places[name] for name in self.names]
        blank = [place for place, j in enumerate(places) if j in old.flags]
        design_columns = [at for j in places for at in range(old.spans[j].start, old.spans[j].stop)]
        design_columns += [*(old.flags[places[place]] for place in blank), old.height - 1]
        # A column that others determined may be all that is left of them.
        columns = (replace(column, aliased=False) if (column := old.columns[j]).aliased else column for j in places)
        return DesignMatrix(Layout(tuple(columns), tuple(blank)), rows.matrix[design_columns])

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        return []


@dataclass(frozen=True, eq=False)
class BlankFlags(Step):
    """Columns that are blank in the same training rows share one flag, which any of them raises."""

    key = "blank_flags"
    options = (BLANK_FLAGS,)
    order = 30
    flags: tuple[tuple[str, ...], ...]
    telling: tuple[str, ...] = ()  # the columns whose blanks go with the class more than chance explains

    @classmethod
    def fit(cls, data: LabelledRows, settings: Settings) -> Self:
        rows, patterns, p_values = data.rows, dict[bytes, list[str]](), dict[str, float]()
        counts = np.bincount(data.truth)
        for j, flag in rows.layout.flags.items():
            if 0 < (blank := rows.matrix[flag] > 0).sum() < len(rows):
                patterns.setdefault(np.packbits(blank).tobytes(), []).append(rows.layout.columns[j].name)
                blanks = np.bincount(data.truth[blank], minlength=len(counts))
                gain = _log_likelihood(np.array([blanks, counts - blanks])).sum() - _log_likelihood(counts)
                p_values[sources_of(rows.layout.columns[j])[0]] = chdtrc(max(np.count_nonzero(counts) - 1, 1), 2 * gain)
        telling = (
            name for name in sorted(p_values, key=p_values.__getitem__) if p_values[name] < _APART / len(patterns)
        )
        return cls(tuple(map(tuple, patterns.values())), tuple(telling))

    def _columns(self, layout: Layout) -> list[Column]:
        return [derived(layout, f"{' or '.join(names)} is blank", names, ("no", "yes")) for names in self.flags]

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        if not self.flags:
            return rows
        values = np.zeros((len(self.flags), len(rows)), np.int8)
        for any_blank, names in zip(values, self.flags, strict=True):
            for name in names:
                if (blank := rows.blank(rows.layout.places[name])) is not None:
                    any_blank |= blank
        return rows.with_columns(self._columns(rows.layout), list(values))

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        return [apply("indicator", apply("or", *(is_blank(values[name]) for name in names))) for names in self.flags]

    def chosen(self, layout: Layout) -> dict[str, Any]:
        flagged = [source for column in self._columns(layout) for source in column.sources]
        return {"blank_flags": flagged, "telling_blanks": list(self.telling)}


@dataclass(frozen=True, eq=False)
class MergedLevels(Step):
    """For each column, the number of the merged level that each level joins, or -1 if training lacked it."""

    key = "merged_levels"
    options = (MERGE_LEVELS, MERGE_SEPARATING)
    order = 20
    merges: dict[str, tuple[int, ...]]

    @classmethod
    def fit(cls, data: LabelledRows, settings: Settings) -> Self:
        layout, members = data.rows.layout, data.truth[:, None] == np.unique(data.truth)
        merges = {}
        for option, merge in ((MERGE_SEPARATING, _without_separation), (MERGE_LEVELS, _merged)):
            for j in places_from(layout, settings[option]):
                if layout.columns[j].levels and (counts := data.sampling.weighted(data.rows.values(j)) @ members).any():
                    merges[layout.columns[j].name] = merge(counts)
        return cls({name: joins for name, joins in merges.items() if max(joins) + 1 < len(joins)})

    def _column(self, layout: Layout, name: str) -> Column:
        joins = list(zip(layout.column(name).levels, self.merges[name], strict=True))
        sets = ([level for level, joined in joins if joined == merged] for merged in range(max(self.merges[name]) + 1))
        return derived(layout, f"{name} (merged)", [name], tuple(" + ".join(levels) for levels in sets))

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        places = {name: rows.layout.places[name] for name in self.merges}
        values = [np.array([*self.merges[name], -1])[rows.decoded(j)] for name, j in places.items()]
        return rows.with_columns([self._column(rows.layout, name) for name in places], values, set(places.values()))

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        return [
            by_level(values[name], (None if joined < 0 else joined for joined in joins))
            for name, joins in self.merges.items()
        ]

    def chosen(self, layout: Layout) -> dict[str, Any]:
        return {"merged_levels": {name: list(self._column(layout, name).levels) for name in self.merges}}


def _log_likelihood(counts: np.ndarray) -> np.ndarray:
    """Of class counts, on the last axis, under their own shares."""
    return xlogy(counts, counts).sum(axis=-1) - xlogy(counts.sum(axis=-1), counts.sum(axis=-1))


def _without_separation(counts: np.ndarray) -> tuple[int, ...]:
    seen, complete = counts.any(axis=1), counts.all(axis=1)
    kept = complete if complete.any() else seen
    numbers = np.cumsum(kept) - 1
    return tuple(np.where(kept, numbers, np.where(seen, numbers[(counts.sum(axis=1) * kept).argmax()], -1)).tolist())


def _merged(counts: np.ndarray) -> tuple[int, ...]:
    """Join the two most alike sets of levels again and again, as CHAID does, until all differ or two are left."""
    sets, limit = [[level] for level in np.flatnonzero(counts.any(axis=1))], chdtri(counts.shape[1] - 1, _APART)
    while len(sets) > 2:
        table = np.array([counts[levels].sum(axis=0) for levels in sets])
        apart = _log_likelihood(table)
        statistics = 2 * (apart[:, None] + apart - _log_likelihood(table[:, None] + table))
        statistics[np.tril_indices(len(sets))] = np.inf
        first, second = np.unravel_index(statistics.argmin(), statistics.shape)
        if statistics[first, second] > limit:
            break
        sets[first] += sets.pop(second)
    joins = np.full(len(counts), -1)
    for merged, levels in enumerate(sets):
        joins[levels] = merged
    return tuple(joins.tolist())

"""Rows as the models see them: one matrix of scaled numbers and indicators."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engine.expressions.tree import Expression, by_level, coalesce, guarded, named, total
from engine.features.resampling import Resampling
from engine.features.sampling import Sampling
from engine.threads import in_parallel

# A scaled value beyond this is as good as infinite to every model, and its powers would overflow.
_FARTHEST = 1e50
# A column whose centre is this many scales from zero would need every digit of its weight, unless it is moved first.
_FAR_FROM_ZERO = 300
# Numbers in one block of work: few enough to stay in cache, and enough that threads seldom wait for each other.
_BLOCK = 2**18
# With fewer rows than this, a call for each column costs more than its arithmetic.
_SHORT = 1000


@dataclass(frozen=True)
class Column:
    """One feature. A numeric one is held as (value - centre) / scale, a categorical one as an indicator a level."""

    name: str
    levels: tuple[str, ...] = ()
    centre: float = 0.0
    scale: float = 1.0
    aliased: bool = False  # an exact linear function of other columns, which only naive Bayes uses
    sources: tuple[str, ...] = ()  # the user's columns that a step made it from

    @property
    def width(self) -> int:
        return len(self.levels) or 1

    @classmethod
    def numeric(cls, name: str, values: np.ndarray) -> "Column":
        """Centre and scale keep the arithmetic precise and change no fit, so a robust guess from a few rows will do."""
        few = values[:: max(1, len(values) // 256)]
        few = np.sort(few[np.isfinite(few)])
        if len(few) == 0 or few[0] == few[-1]:
            few = np.unique(values[np.isfinite(values)])
        if len(few) == 0:
            return cls(name)
        centre = float(few[len(few) // 2])
        gaps = np.sort(np.abs(few / 2 - centre / 2))
        gaps = gaps[gaps > 0]
        return cls(name, centre=centre, scale=float(gaps[len(gaps) // 2]) if len(gaps) else 1.0)

    def capped(self, value: Expression) -> Expression:
        """A number as `encode` limits it."""
        farthest = min(_FARTHEST * self.scale, 1e300)
        return guarded(value, self.centre - farthest, self.centre + farthest)

    @property
    def origin(self) -> float:
        """The round number from which a formula measures the column."""
        far = abs(self.centre) > _FAR_FROM_ZERO * self.scale
        return round(self.centre, -int(np.floor(np.log10(self.scale))) - 1) if far else 0.0


@dataclass(frozen=True)
class Layout:
    """Where each feature lies in the matrix.

    From the top: the `width` values and indicators, a flag for each column that has blanks, and the intercept.
    A blank is 0 in its column and 1 in its flag. Filling blanks is then a linear map, which each training part can
    apply to moments without going back to the rows.
    """

    columns: tuple[Column, ...]
    with_blanks: tuple[int, ...] = ()

    @cached_property
    def widths(self) -> np.ndarray:
        return np.array([column.width for column in self.columns], int)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.widths) - self.widths

    @cached_property
    def spans(self) -> list[slice]:
        return list(map(slice, self.starts.tolist(), (self.starts + self.widths).tolist()))

    @cached_property
    def categorical(self) -> np.ndarray:
        return np.array([bool(column.levels) for column in self.columns], bool)

    @cached_property
    def aliased(self) -> np.ndarray:
        return np.array([column.aliased for column in self.columns], bool)

    @cached_property
    def owner(self) -> np.ndarray:
        """The column that each of the first `width` design columns belongs to."""
        return np.repeat(np.arange(len(self.columns)), self.widths)

    @cached_property
    def flags(self) -> dict[int, int]:
        return {column: self.width + place for place, column in enumerate(self.with_blanks)}

    @cached_property
    def places(self) -> dict[str, int]:
        return {column.name: place for place, column in enumerate(self.columns)}

    def column(self, name: str) -> Column:
        return self.columns[self.places[name]]

    @property
    def width(self) -> int:
        return len(self.owner)

    @property
    def height(self) -> int:
        return self.width + len(self.with_blanks) + 1


class LinearForms:
    """Writes `constant + weights @ rows.filled(fill)` in the user's units, from an expression for each column."""

    def __init__(self, layout: Layout, values: Mapping[str, Expression], fill: np.ndarray) -> None:
        self.layout, self.fill, self.values = layout, fill, []
        for column, span in zip(layout.columns, layout.spans, strict=True):
            value = values[column.name]
            if not column.levels and value.nullable:
                average = column.centre + column.scale * fill[span.start]
                value = named(f"{column.name}, filled", coalesce(value, average))
            self.values.append(value if column.levels else value - column.origin)

    def __call__(self, weights: np.ndarray, constant: float) -> Expression:
        """A category's first level joins the constant."""
        terms = []
        for j in np.unique(self.layout.owner[weights != 0]):
            column, span, value = self.layout.columns[j], self.layout.spans[j], self.values[j]
            first = weights[span.start]
            if column.levels:
                constant += first
                terms.append(by_level(value, weights[span] - first, weights[span] @ self.fill[span] - first))
            else:
                constant += first * (column.origin - column.centre) / column.scale
                terms.append(first / column.scale * value)
        return total([constant, *terms])


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """A matrix of shape (layout.height, rows): feature by feature, so that a run of rows is contiguous."""

    layout: Layout
    matrix: np.ndarray

    def __len__(self) -> int:
        return self.matrix.shape[1]

    def __getitem__(self, which: slice | np.ndarray) -> "DesignMatrix":
        if isinstance(which, slice):
            return DesignMatrix(self.layout, self.matrix[:, which])
        # Indexing by an array is slower than `take`, and gives the matrix in Fortran order.
        places = np.flatnonzero(which) if np.asarray(which).dtype == bool else which
        return DesignMatrix(self.layout, self.matrix.take(places, axis=1))

    def values(self, column: int) -> np.ndarray:
        return self.matrix[self.layout.spans[column]]

    def blank(self, column: int) -> np.ndarray | None:
        flag = self.layout.flags.get(column)
        return None if flag is None else self.matrix[flag] > 0

    def decoded(self, column: int) -> np.ndarray:
        """A column as `encode` takes it: in the user's units with NaN for blanks, or level numbers with -1."""
        about, encoded, blank = self.layout.columns[column], self.values(column), self.blank(column)
        values = encoded.argmax(axis=0) if about.levels else about.centre + about.scale * encoded[0]
        return values if blank is None else np.where(blank, -1 if about.levels else np.nan, values)

    def decoded_numbers(self, columns: list[int]) -> np.ndarray:
        """The same for many number columns at once, shape (columns, rows)."""
        layout = self.layout
        values = self.matrix[layout.starts[columns]]
        values *= np.reshape([layout.columns[j].scale for j in columns], (-1, 1))
        values += np.reshape([layout.columns[j].centre for j in columns], (-1, 1))
        for line, j in zip(values, columns, strict=True) if layout.flags else ():
            if (blank := self.blank(j)) is not None:
                line[blank] = np.nan
        return values

    def with_columns(
        self, columns: Sequence[Column], values: Sequence[np.ndarray], without: Collection[int] = ()
    ) -> "DesignMatrix":
        """These rows less the columns at the places `without`, and then new columns, given as `encode` takes them."""
        old, added = self.layout, encode(columns, values, None if columns else np.arange(len(self)))
        kept = [j for j in range(len(old.columns)) if j not in without]
        blank = [place for place, j in enumerate(kept) if j in old.flags]
        layout = Layout(
            (*(old.columns[j] for j in kept), *columns), (*blank, *(len(kept) + j for j in added.layout.with_blanks))
        )
        design_columns, width = np.flatnonzero(np.isin(old.owner, kept)), added.layout.width
        flags, matrix = [old.flags[kept[place]] for place in blank], np.empty((layout.height, len(self)))
        parts = np.split(matrix, np.cumsum([len(design_columns), width, len(flags)]))
        for line, source in zip(parts[0], design_columns.tolist(), strict=True):  # all at once would make a copy first
            line[:] = self.matrix[source]
        parts[1][:], parts[2][:], parts[3][:] = added.matrix[:width], self.matrix[flags], added.matrix[width:]
        return DesignMatrix(layout, matrix)

    def filled(self, fill: np.ndarray) -> np.ndarray:
        """The values and indicators, shape (width, rows), with `fill` in place of blanks."""
        values = self.matrix[: self.layout.width]
        if self.layout.flags:
            values = values.copy()
            for column, flag in self.layout.flags.items():
                span = self.layout.spans[column]
                values[span] += fill[span, None] * self.matrix[flag]
        return values


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Rows and their class numbers, with what a split of them has to respect and what each stands for."""

    rows: DesignMatrix
    truth: np.ndarray
    classes: tuple[str, ...]
    resampling: Resampling = field(default_factory=Resampling)
    sampling: Sampling = field(default_factory=Sampling)

    @property
    def weights(self) -> np.ndarray | None:
        return self.sampling.weights

    @property
    def class_counts(self) -> np.ndarray:
        return self.sampling.tally(self.truth, len(self.classes))

    @property
    def groups(self) -> np.ndarray | None:
        return self.resampling.groups

    def drawn(self, quotas: np.ndarray, seed: int) -> "LabelledRows":
        """Up to so many rows of each class, drawn by weight so that they need none, and sorted by class."""
        random, drawn = np.random.default_rng(seed), []
        for k in np.unique(self.truth):
            rows = np.flatnonzero(self.truth == k)
            if self.resampling.ranks is not None:  # so that the order of the classes does not matter either
                random = np.random.default_rng(seed)
            drawn.append(rows[self.sampling[rows].draw(len(rows), quotas[k], random)])
        return replace(self[np.concatenate(drawn)], sampling=Sampling())

    def __getitem__(self, which: slice | np.ndarray) -> "LabelledRows":
        rows, truth = self.rows[which], self.truth[which]
        return LabelledRows(rows, truth, self.classes, self.resampling[which], self.sampling[which])


def blocks(stop: int, height: int, start: int = 0) -> Iterator[slice]:
    """Runs of rows small enough that `height` numbers a row stay in cache."""
    size = max(_BLOCK // max(height, 1), min(512, 8 * _BLOCK // max(height, 1)), 1)
    return (slice(first, min(first + size, stop)) for first in range(start, stop, size))


def block_pairs(widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of each entry of a block-diagonal matrix whose blocks have these widths, row by row."""
    width, start = np.repeat(widths, widths), np.repeat(np.cumsum(widths) - widths, widths)
    first = np.repeat(np.arange(len(width)), width)
    return first, np.arange(len(first)) - (np.cumsum(width) - width - start)[first]


def _has_blanks(column: Column, values: np.ndarray) -> bool:
    return bool((values < 0).any() if column.levels else not np.isfinite(values).all())


def encode(
    columns: Sequence[Column],
    values: Sequence[np.ndarray],
    order: np.ndarray | None = None,
    layout: Layout | None = None,
) -> DesignMatrix:
    """Encode floats (blank unless finite) and level numbers (blank if negative), taking the rows in `order`.

    The rows' own blanks decide the layout, unless they are part of a table whose `layout` is given.
    """
    size, each = len(values[0]) if order is None else len(order), range(len(columns))
    if layout is None and 0 < size < min(_SHORT, 32 * len(columns)) and not any(column.levels for column in columns):
        return _encode_wide(columns, np.array(values, float) if order is None else np.take(values, order, axis=1))
    if layout is None:
        blank = in_parallel(lambda index: _has_blanks(columns[index], values[index]), each, size * len(columns))
        layout = Layout(tuple(columns), tuple(np.flatnonzero(blank).tolist()))
    matrix = np.empty((layout.height, size))
    matrix[-1] = 1
    destinations = _inverse(order, len(values[0])) if order is not None and columns else None

    def write(index: int) -> None:
        flags = matrix[layout.flags[index]] if index in layout.flags else None
        column, encoded = columns[index], matrix[layout.spans[index]]
        if column.levels:
            return _write_levels(values[index] if order is None else values[index][order], encoded, flags)
        if destinations is None:
            encoded[0] = values[index] if order is None else values[index].take(order)
        else:  # reading straight through is twice as quick as gathering
            encoded[0][destinations] = values[index]
        return _scale(column, encoded[0], flags)

    in_parallel(write, each, matrix.size)
    return DesignMatrix(layout, matrix)


def _encode_wide(columns: Sequence[Column], values: np.ndarray) -> DesignMatrix:
    """Many short number columns, in a few operations on them all."""
    centres, scales = np.array([(column.centre, column.scale) for column in columns]).T[:, :, None]
    blank = ~np.isfinite(values)
    with np.errstate(over="ignore"):
        scaled = ((np.where(blank, centres, values) - centres) / scales).clip(-_FARTHEST, _FARTHEST)
    flagged = np.flatnonzero(blank.any(axis=1))
    layout = Layout(tuple(columns), tuple(flagged.tolist()))
    return DesignMatrix(layout, np.vstack([scaled, blank[flagged], np.ones(values.shape[1])]))


def _inverse(order: np.ndarray, rows: int) -> np.ndarray | None:
    """Where each row goes, if `order` takes every row once."""
    if len(order) != rows:
        return None
    inverse = np.full(rows, -1)
    inverse[order] = np.arange(rows)
    return inverse if (inverse >= 0).all() else None


def _write_levels(codes: np.ndarray, encoded: np.ndarray, flags: np.ndarray | None) -> None:
    np.equal(codes, np.arange(len(encoded))[:, None], out=encoded, casting="unsafe")
    if flags is not None:
        flags[:] = codes < 0


def _scale(column: Column, values: np.ndarray, flags: np.ndarray | None) -> None:
    """In place, a block at a time."""
    for block in blocks(len(values), 4):
        part = values[block]
        if flags is not None:
            flags[block] = blank = ~np.isfinite(part)
            part[blank] = column.centre
        with np.errstate(over="ignore"):
            part -= column.centre
            part /= column.scale
        part.clip(-_FARTHEST, _FARTHEST, out=part)


def column_names(layout: Layout, columns: Iterable[int]) -> list[str]:
    return [layout.columns[index].name for index in columns]

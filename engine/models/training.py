"""What one training part teaches before any model is fitted: how to fill, scale and encode, and the class moments."""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse
from scipy.linalg import helmert

from engine.features.content import content_ranks
from engine.features.matrix import LabelledRows, Layout
from engine.features.sampling import Sampling
from engine.models import algebra
from engine.models.moments import CANCELLED, Moments, RowMoments, class_moments
from engine.models.span import LowRankCovariance, RowSpan
from engine.settings import Settings

NO_ROWS = slice(0, 0)


class Training:
    """All of `data` but the run of rows `held_out`, given their moments.

    Logistic regression, LDA and QDA work in coordinates in which blanks are filled with training means, numeric
    columns have unit variance, and a categorical column with L training levels is L - 1 orthonormal contrasts.
    Anything that is the same in every rotation of those contrasts treats all levels alike.

    size          the training rows. `total` is what they stand for, and `count` that in each class
    one           (K,) the weight of one observation in each class, which is what an estimated mean costs a variance
    fill          (width,) the training mean of each value and indicator
    observed      (K, columns) rows of each class in which a column is not blank
    class_mean    (K, width) means over those rows, and class_squares the sums of squares about them
    coordinates   (width, p) the map from filled values to coordinates; `places` says which belong to which column
    moments       the class moments in coordinates
    span          (p, rank) the directions in which the rows vary, or None if they vary in all

    For a wide table whose moments are held as rows, `coordinates` is a sparse array and `span` a linear operator.
    """

    def __init__(self, data: LabelledRows, raw: Moments, held_out: slice = NO_ROWS) -> None:
        self.data, self.held_out = data, held_out
        self.count = raw.count
        self.total = float(raw.count.sum())
        self.size = int(self.total) if data.weights is None else len(data.truth) - (held_out.stop - held_out.start)
        self.one = data.sampling.observation_weights(data.truth, len(raw.count), held_out)
        self.present = np.flatnonzero(raw.count)
        self.sums = raw.mean * raw.count[:, None]
        self._summarise_columns(raw)
        self._choose_coordinates(isinstance(raw, RowMoments))
        self.class_spans: dict[float, RowSpan] = {}  # kept by covariances_of, for the models to share
        self.moments = raw.mapped(self.from_matrix(self.coordinates))

    @classmethod
    def of(cls, data: LabelledRows) -> "Training":
        """All of these rows, which are sorted by class."""
        return cls(data, class_moments(data))

    def rows_by_class(self) -> LabelledRows:
        """A copy of the training rows alone, sorted by class."""
        kept = np.flatnonzero(self.kept())
        return self.data[kept[np.argsort(self.data.truth[kept], kind="stable")]]

    def rows_to_tune(self, settings: Settings) -> LabelledRows:
        """The same, sorted by content inside each class, so that no choice depends on where a row stood."""
        if settings.defaults_version == 1:
            return self.rows_by_class()
        kept, ranks = np.flatnonzero(self.kept()), self._content_ranks
        order, sampling = np.lexsort((ranks, self.data.truth[kept])), self.data.sampling[kept]
        if sampling.weights is not None and sampling.is_frequency:  # a split cuts a counted line into pieces
            order = order[np.diff(ranks[order], prepend=-1) != 0]
            sampling = Sampling(sampling.tally(ranks)[ranks])
        data = self.data[kept[order]]
        return replace(data, resampling=replace(data.resampling, ranks=ranks[order]), sampling=sampling[order])

    @cached_property
    def _content_ranks(self) -> np.ndarray:
        return content_ranks(self.data, np.flatnonzero(self.kept()))

    @property
    def layout(self) -> Layout:
        return self.data.rows.layout

    @cached_property
    def span(self) -> np.ndarray | RowSpan | None:
        if isinstance(self.moments, RowMoments):
            return RowSpan(self.moments, np.ones(self.coordinates.shape[1]), within_classes=False)
        return algebra.span(self.moments.total_scatter())

    @property
    def places(self) -> dict[int, slice]:
        return _places(self.widths.tobytes())

    @property
    def owner(self) -> np.ndarray:
        """The column that each coordinate belongs to."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    def column_means(self, values: np.ndarray) -> np.ndarray:
        """For each coordinate, the mean of the values of its column's coordinates."""
        owner = self.owner
        return np.bincount(owner, values)[owner] / self.widths[owner]

    @property
    def observations(self) -> int:
        """How many were made: the rows, or as many as they count."""
        return round(self.total) if self.data.sampling.is_frequency else self.size

    @property
    def class_observations(self) -> np.ndarray:
        if self.data.sampling.is_frequency:
            return self.count
        return np.bincount(self.data.truth[self.kept()], minlength=len(self.count))

    @property
    def wide(self) -> bool:
        """Whether columns outnumber rows, which alone makes them collinear."""
        return self.coordinates.shape[1] >= self.observations

    @property
    def dimensions(self) -> int:
        """Of the space in which covariances are whitened."""
        return self.coordinates.shape[1] if self.wide or self.span is None else self.span.shape[1]

    def _summarise_columns(self, raw: Moments) -> None:
        layout, count = self.layout, raw.count[:, None]
        self.observed = np.repeat(count, len(layout.columns), axis=1)
        self.observed[:, list(layout.flags)] = self.tallied(count - self.sums[:, layout.width : -1])
        observed = self.observed[:, layout.owner]
        sums, squares = self.sums[:, : layout.width], raw.squares[:, : layout.width]
        self.fill = sums.sum(axis=0) / _or_one(observed.sum(axis=0))
        self.class_mean = np.where(observed > 0, sums / _or_one(observed), self.fill)
        # Blanks are held as zeros, and their share of the scatter comes off again here.
        rest = squares - self.class_mean**2 * observed * (count - observed) / _or_one(count)
        rounding = CANCELLED * squares + algebra.NO_VARIANCE * observed * self.class_mean**2
        self.class_squares = np.where(rest > rounding, rest, 0)
        total = (self.class_squares + observed * (self.class_mean - self.fill) ** 2).sum(axis=0)
        self.variance = np.where(total > algebra.NO_VARIANCE * self.total * self.fill**2, total, 0)
        self.variance /= max(self.total - 1, 1)

    def tallied(self, sums: np.ndarray) -> np.ndarray:
        """Sums of indicators without their rounding error, so that what never occurs has exactly 0."""
        return np.rint(sums) if self.data.sampling.is_frequency else np.where(sums > CANCELLED * self.total, sums, 0)

    def level_counts(self, column: int) -> np.ndarray:
        """(K, levels) training rows of each class at each level."""
        return self.tallied(self.sums[:, self.layout.spans[column]])

    def _choose_coordinates(self, may_be_sparse: bool) -> None:
        layout, owner = self.layout, self.layout.owner
        seen = self.tallied(self.sums[:, : layout.width]).sum(axis=0) > 0
        levels = np.bincount(owner, seen, len(layout.columns)).astype(int)
        varies = self.variance[layout.starts] > 0
        self.widths = np.where(layout.categorical, np.maximum(levels - 1, 0), varies) * ~layout.aliased
        first = np.cumsum(self.widths) - self.widths
        positions = layout.starts[numeric := ~layout.categorical & (self.widths > 0)]
        entries = [(self.variance[positions] ** -0.5, positions, first[numeric])]
        for width in set(self.widths[layout.categorical].tolist()) - {0}:
            alike = layout.categorical & (self.widths == width)
            positions, contrasts = np.flatnonzero(alike[owner]), _contrasts(width + 1)
            # A level that training lacks counts as a blank, which takes the column's average.
            averages = self.fill[positions[seen[positions]]].reshape(-1, width + 1) @ contrasts
            block = np.repeat(averages, layout.widths[alike], axis=0)
            block[seen[positions]] = np.tile(contrasts, (len(averages), 1))
            entries.append(
                (block.ravel(), positions.repeat(width), (first[owner[positions], None] + np.arange(width)).ravel())
            )
        values, positions, places = (np.concatenate(each) for each in zip(*entries, strict=True))
        shape = (layout.width, int(self.widths.sum()))
        if may_be_sparse and shape[1] >= self.size:
            self.coordinates = sparse.csr_array((values, (positions, places)), shape)
        else:
            self.coordinates = np.zeros(shape)
            self.coordinates[positions, places] = values

    def from_matrix(self, weights: np.ndarray) -> np.ndarray:
        return on_design_columns(weights, self.fill, self.layout)

    def spaced_rows(self, most: int) -> slice | np.ndarray:
        """Up to `most` of the training rows, which come first. They stand for all of them without any weights."""
        if self.data.weights is None:
            return slice(0, self.size, 1 + self.size // most)
        return self.data.sampling[: self.size].draw(self.size, most, np.random.default_rng(0))

    def kept(self) -> np.ndarray:
        """Which of the data's rows are training rows."""
        kept = np.ones(len(self.data.rows), bool)
        kept[self.held_out] = False
        return kept

    def whitening(self, covariance: np.ndarray | LowRankCovariance) -> algebra.Whitening | None:
        """Whiten a covariance of the coordinates, ignoring directions in which no training row varies.

        When columns outnumber rows those directions are real and merely unseen, so they are kept.
        """
        if isinstance(covariance, LowRankCovariance):
            return covariance.whitening()
        if self.wide or self.span is None:
            return algebra.whitening(covariance)
        inner = algebra.whitening(self.span.T @ covariance @ self.span)
        return None if inner is None else inner._replace(matrix=self.span @ inner.matrix)


def _or_one(counts: np.ndarray) -> np.ndarray:
    return np.where(counts > 0, counts, 1)


def on_design_columns(weights: np.ndarray, fill: np.ndarray, layout: Layout) -> np.ndarray:
    """Weights on filled values, (width, m), as weights on the unfilled design columns, (height, m)."""
    if sparse.issparse(weights):
        bounds = np.append(layout.starts, layout.width)
        fills = sparse.csr_array((fill, np.arange(layout.width), bounds))[list(layout.with_blanks)]
        return sparse.vstack([weights, fills @ weights, sparse.csr_array((1, weights.shape[1]))], format="csr")
    spans = [layout.spans[column] for column in layout.with_blanks]
    return np.vstack([weights, *(fill[span] @ weights[span] for span in spans), np.zeros(weights.shape[1])])


@lru_cache(maxsize=4)
def _places(widths: bytes) -> dict[int, slice]:
    """Shared between training parts, which seldom differ in this, and may have thousands of columns."""
    stops = np.cumsum(each := np.frombuffer(widths, int)).tolist()
    return {
        j: slice(stop - width, stop) for j, (stop, width) in enumerate(zip(stops, each.tolist(), strict=True)) if width
    }


@lru_cache(maxsize=256)
def _contrasts(levels: int) -> np.ndarray:
    return helmert(levels).T

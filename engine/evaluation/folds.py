"""One pass over the rows gathers moments by fold and class. Every training part is then a merge of those."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import pairwise
from operator import add

import numpy as np

from engine.errors import FourfoldError, Note, setting
from engine.evaluation.splits import Holdout, Split
from engine.evaluation.summaries import fold_numbers, fold_slices
from engine.features.design import Design
from engine.features.matrix import LabelledRows
from engine.features.sampling import Sampling
from engine.limits import check_memory
from engine.models.collinearity import without_aliases
from engine.models.moments import Moments, held_as_rows
from engine.models.training import NO_ROWS, Training
from engine.tables.lookup import blanks, column_named, numbers
from engine.tables.table import Table
from engine.threads import in_parallel

RARE_CLASS_ROWS = 5
# The rows that two classes each need for a verdict. One split needs more, as cross-validation would measure them all.
_MIN_CLASS_ROWS, _MIN_CLASS_TEST_ROWS = 5, 10
# Below this many cells, the estimate of memory assumes a blank in every column instead of looking.
_COUNT_BLANKS_ABOVE = 8_000_000


@dataclass(frozen=True, eq=False)
class EvaluatedRows:
    """The rows that the models are measured on, sorted by fold and then by class. All scores keep this order."""

    table: Table  # the test table if there is one
    positions: np.ndarray  # each row's place in that table
    truth: np.ndarray
    bounds: np.ndarray  # fold f is rows bounds[f]:bounds[f + 1]; leave-one-out has one run of all rows
    groups: np.ndarray | None  # what varies independently, from `Resampling.units`
    classes: tuple[str, ...]
    split: Split
    sampling: Sampling = field(default_factory=Sampling)
    weight_column: str | None = None  # of the table: it holds the counts or the weights, and says nothing of a row

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def weights(self) -> np.ndarray | None:
        return self.sampling.weights

    @property
    def measured_on(self) -> str:
        return self.split.measured_on

    @property
    def fold(self) -> np.ndarray:
        """Each row's fold."""
        return fold_numbers(self.bounds)

    def column(self, name: str) -> np.ndarray:
        return numbers(self.table, column_named(self.table, name))[self.positions]

    def as_one_test_set(self) -> "EvaluatedRows":
        """The same rows, as if one fit that saw none of them had scored them all."""
        split = Holdout(self.split.fold, self.measured_on, self.split.resampling)
        return replace(self, split=split, bounds=np.array([0, len(self)]))

    @property
    def folds(self) -> list[slice]:
        return fold_slices(self.bounds)

    @cached_property
    def fold_counts(self) -> np.ndarray:
        """(folds, classes) rows."""
        return np.array([self.sampling[fold].tally(self.truth[fold], len(self.classes)) for fold in self.folds])

    @cached_property
    def class_observations(self) -> np.ndarray:
        """How many were made of each class, however much or little they weigh."""
        if self.sampling.is_frequency:
            return self.class_counts
        return self.sampling.observations(self.truth, len(self.classes))

    @property
    def class_counts(self) -> np.ndarray:
        return self.fold_counts.sum(axis=0)

    @property
    def total(self) -> float:
        """The number of rows that these stand for."""
        return self.fold_counts.sum().item()

    @property
    def observations(self) -> int:
        return round(self.class_observations.sum())

    @cached_property
    def free_units(self) -> int | None:
        """With groups, one more than the degrees of freedom that they give a variance."""
        return self.group_count and self.sampling.degrees_of_freedom(self.group_count) + 1

    @property
    def min_class_rows(self) -> int:
        return _MIN_CLASS_TEST_ROWS if self.split.single else _MIN_CLASS_ROWS

    @property
    def too_few(self) -> bool:
        """Whether luck alone can give a perfect figure, so that none may be a headline or name a winner."""
        return bool(np.count_nonzero(self.class_observations >= self.min_class_rows) < 2)

    @cached_property
    def group_count(self) -> int | None:
        return None if self.groups is None else int(self.groups.max()) + 1

    def from_counts(self, counts: np.ndarray, grouped: bool = False) -> "EvaluatedRows":
        """A weighted row for each cell of a table of rows by [fold, group, class]. None has a place in `table`."""
        folds, groups, truth = cells = np.nonzero(counts)
        return replace(
            self,
            positions=np.empty(0, np.intp),
            truth=truth,
            bounds=np.searchsorted(folds, np.arange(len(counts) + 1)),
            groups=np.unique(groups, return_inverse=True)[1] if grouped else None,
            sampling=Sampling(counts[cells]),
        )

    @cached_property
    def rare_classes(self) -> list[int]:
        """Classes with a mere handful of rows beside two far larger ones. Their AUCs would be noise in a mean."""
        counts = self.class_observations
        return np.flatnonzero((counts > 0) & (counts < RARE_CLASS_ROWS) & (10 * counts <= np.sort(counts)[-2])).tolist()

    @cached_property
    def ranked_classes(self) -> list[int]:
        """Those whose AUCs are averaged. Of two classes, one's ranking mirrors the other's."""
        if len(self.classes) == 2:
            return [1]
        return [k for k in np.flatnonzero(self.fold_counts.any(axis=0)).tolist() if k not in self.rare_classes]

    @cached_property
    def minority_units(self) -> int:
        """The fewest rows, or groups, in which one of the classes that the AUC is about occurs."""
        counts = self.class_counts
        if self.groups is not None:
            counts = self.classes_by_group.sum(axis=0)
        fewest = int((counts if len(counts) == 2 else counts[self.ranked_classes]).min())
        return min(fewest, self.free_units or fewest)

    @cached_property
    def classes_by_group(self) -> np.ndarray:
        """Whether each group has rows of each class."""
        occurs = np.zeros((self.group_count or 0, len(self.classes)), bool)
        occurs[self.groups, self.truth] = True
        return occurs


@dataclass(frozen=True, eq=False)
class Folds:
    whole: Training  # every row of the training table
    parts: tuple[Training, ...]  # one for each of evaluated.folds, and none for leave-one-out
    evaluated: EvaluatedRows
    first: int  # the evaluated rows are whole.data.rows[first:]
    moments: Moments | None  # the unfilled moments of the whole, kept for leave-one-out
    notes: tuple[Note, ...]
    order: np.ndarray  # each data row's place among the design's training rows and then its test rows

    @property
    def development(self) -> Training:
        """The rows of the fit that the measured figures stand for."""
        return self.parts[0] if self.evaluated.split.single else self.whole

    @property
    def measures_final_fit(self) -> bool:
        """Whether the fit on the whole training table is itself the one that was measured."""
        return self.whole in self.parts

    def without(self, rows: Iterable[int]) -> Iterator[Training]:
        """Leave-one-out's training parts."""
        assert self.moments is not None
        data = self.whole.data
        bounds = np.searchsorted(data.truth, np.arange(len(data.classes) + 1))
        for row in rows:
            moments = self.moments.without(data.rows.matrix[:, row], data.truth[row])
            moments = moments or Moments.of(np.delete(data.rows.matrix, row, axis=1), bounds - (bounds > row))
            yield Training(data, moments, slice(row, row + 1))

    def part_for(self, row: int) -> Training:
        """The training part whose fit scored this evaluated row."""
        if not self.parts:
            return next(self.without([row]))
        return self.parts[int(np.searchsorted(self.evaluated.bounds, row, side="right")) - 1]


def gather_folds(design: Design, split: Split) -> Folds:
    classes, single = len(design.classes), split.single
    truth = np.concatenate([selection.truth for selection in design.selections]).astype(np.int16)
    fold = split.fold.astype(np.int32)
    count = int(fold.max()) + 1
    check_size(design, count)
    cell = fold * classes + truth
    order = np.argsort(cell.astype(np.uint16) if count * classes < 2**16 else cell, kind="stable")
    edges = np.concatenate([[0], np.cumsum(np.bincount(cell, minlength=count * classes))])
    rows, notes = design.encode(order)
    data = LabelledRows(rows, truth[order], design.classes, split.resampling[order], design.sampling[order])
    class_bounds = (edges[f * classes : (f + 1) * classes + 1] for f in range(count))
    pieces = in_parallel(partial(Moments.of, rows.matrix, sample_weight=data.weights), class_bounds, rows.matrix.size)
    bounds = edges[::classes]
    first = int(bounds[-2]) if single else 0
    tested = slice(first, len(truth))

    total, others = (pieces[0], tested) if design.test else (reduce(add, pieces), NO_ROWS)
    whole, more = without_aliases(data, total, others)
    parts = split.parts(whole, pieces, [slice(start, stop) for start, stop in pairwise(bounds.tolist())])
    if single and len(parts[0].present) < 2:
        raise FourfoldError(
            f"The training rows hold only one class of '{design.target}', '{design.classes[parts[0].present[0]]}'. "
            "Split the rows so that training has two or more."
        )

    source = design.selections[-1]
    places = order[tested] - (len(truth) - len(source.truth))
    sampling = data.sampling[tested]
    evaluated = EvaluatedRows(
        source.table,
        source.positions[places],
        data.truth[tested],
        bounds[-2:] - first if single else bounds,
        sampling.independent_units(data.resampling[tested].units()),
        design.classes,
        split,
        sampling,
        source.names.get(design.settings.counts or design.settings.weights or ""),
    )
    moments = None if parts else total
    return Folds(whole, tuple(parts), evaluated, first, moments, (*notes, *more), order.astype(np.int32))


def check_size(design: Design, folds: int) -> None:
    """Refuse a comparison that would pass the memory budget."""
    rows = sum(len(selection.truth) for selection in design.selections)
    width, classes = sum(feature.column.width for feature in design.features), len(design.classes)
    # A column with blanks gains a line of flags. One that is transformed, cut or joined is also held as a copy.
    flags = len(design.features)
    if rows * flags > _COUNT_BLANKS_ABOVE:
        flags = sum(
            any(blanks(part.table, part.names[feature.name]).any() for part in design.selections)
            for feature in design.features
        )
    whole = design.test is None and rows == len(design.train.table)
    copies = sum(not whole or bool(feature.log or feature.column.levels) for feature in design.features)
    matrix, scores = rows * (width + flags + copies + 8), rows * (classes * 11 + 4)
    covariances = width**2 * ((folds + 1) * (2 * classes + 2) + 4 * classes)
    if held_as_rows(width, rows) and design.train.sampling.weights is None:
        covariances = width * (4 * rows + (folds + 1) * (6 * classes + 12))
    if covariances > matrix + scores:
        remedy = "Choose fewer columns, or fewer folds."
    else:
        remedy = f"Use a stratified sample of the rows {setting('sample')}, or fewer columns."
    work = f"Comparing {rows:,} rows, {width:,} model columns and {classes} classes"
    check_memory(8 * (matrix + scores + covariances), work, remedy)

"""The fits, from sums over batches: moments for the generative models, and gradients for logistic regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from engine.errors import Note
from engine.features.matrix import LabelledRows
from engine.models.classifier import FittedClassifier
from engine.models.collinearity import without_aliases
from engine.models.logistic import LOGISTIC, newton
from engine.models.logistic import fitting as logistic
from engine.models.logistic.batched import BatchedFoldSolver, Derivatives, expected_sums
from engine.models.moments import Moments, complements
from engine.models.options import Options
from engine.models.spec import ModelSpec
from engine.models.training import Training
from engine.partitions.runners import add_summaries
from engine.partitions.scan import Batch, Stream

_MESSAGE = "Fitting logistic regression"


@dataclass(frozen=True, eq=False)
class StreamedFolds:
    """The trainings' moments are those of all rows. Their `data` is only the sample, and `held_out` counts folds."""

    stream: Stream
    whole: Training
    parts: tuple[Training, ...]
    counts: np.ndarray  # (folds, K)
    notes: list[Note]

    @classmethod
    def gather(cls, stream: Stream, sample: LabelledRows) -> "StreamedFolds":
        pieces = stream.total(_moments_by_fold, "Gathering moments")
        whole, notes = without_aliases(sample, reduce(add, pieces))
        parts = (Training(whole.data, moments, slice(f, f + 1)) for f, moments in enumerate(complements(pieces)))
        return cls(stream, whole, tuple(parts), np.array([piece.count for piece in pieces], int), notes)

    def fit_parts(self, spec: ModelSpec, options: Options) -> Iterator[FittedClassifier]:
        if spec is LOGISTIC:
            return logistic.fit_batched(self.whole, self.parts, options, _StreamedRows(self.stream))
        return (spec.fit(part, options) for part in self.parts)

    def fit_whole(self, spec: ModelSpec, options: Options) -> FittedClassifier:
        if spec is LOGISTIC:
            return logistic.fit(self.whole, options, source=_StreamedRows(self.stream))
        return spec.fit(self.whole, options)


def _moments_by_fold(batch: Batch) -> tuple[Moments, ...]:
    classes = (len(batch.edges) - 1) // len(batch.folds)
    bounds = (batch.edges[f * classes : (f + 1) * classes + 1] for f in range(len(batch.folds)))
    return tuple(Moments.summed(batch.rows.matrix, each) for each in bounds)


class _StreamedRows(logistic.RowSource):
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.latest: _StreamedTrial | None = None

    def problem(self, training: Training, guess: np.ndarray | None) -> tuple[newton.Attempt, np.ndarray, np.ndarray]:
        """Passes are dear, so the search starts from the sample's own estimate."""
        basis, known = logistic.basis(training), np.isin(training.data.truth, training.present)
        sample = training.data if known.all() else training.data[known]
        matrix, truth = sample.rows.matrix, logistic.among_present(training, sample.truth)
        start = logistic.starting_point(training, matrix, truth, basis, guess)
        if guess is None and len(np.unique(truth)) == len(training.present):
            rough = newton.minimise(
                matrix, truth, start, basis=basis, ridge=logistic.LIGHT_RIDGE, tolerance=newton.ROUGH
            )
            start = rough.parameters
        return partial(self._attempt, training), basis, start

    def _attempt(self, training: Training, weights: np.ndarray, move: np.ndarray) -> newton.TrialStep:
        summarise = partial(_trials_by_fold, training.present, training.held_out, weights, move)
        self.latest = _StreamedTrial(self.stream.total(summarise, _MESSAGE), len(self.stream.encoder.fold_labels))
        return self.latest

    def solver(self, whole: Training, weights: np.ndarray, ridge: float) -> BatchedFoldSolver:
        assert self.latest is not None  # the fit to all rows ended at these weights
        return _StreamedSolver(self.stream, self.latest, weights, ridge)


def _trials_by_fold(
    present: np.ndarray, held_out: slice, weights: np.ndarray, move: np.ndarray, batch: Batch
) -> dict[int, dict]:
    found = {}
    for fold, rows in enumerate(batch.folds):
        if rows.stop > rows.start and not held_out.start <= fold < held_out.stop:
            trial = newton.TrialStep(
                batch.rows.matrix[:, rows], np.searchsorted(present, batch.truth[rows]), weights, move
            )
            found[fold] = {
                "loss": trial.loss(),
                "derivatives": trial.derivatives(),
                "reaches": [trial.reach()],
                "unseparated": int(not trial.separates()),
                "improving_rows": int(trial.improving_rows().sum()),
            }
    return found


class _StreamedTrial(newton.TrialStep):
    """Where a TrialStep has an entry for each row, this has a count for each fold."""

    def __init__(self, by_fold: dict[int, dict], folds: int) -> None:
        self.by_fold, self.folds, self.total = by_fold, folds, reduce(add_summaries, by_fold.values())

    def loss(self) -> float:
        return self.total["loss"]

    def derivatives(self) -> Derivatives:
        return self.total["derivatives"]

    def reach(self) -> float:
        return max(self.total["reaches"])

    def separates(self) -> bool:
        return not self.total["unseparated"]

    def improving_rows(self) -> np.ndarray:
        return np.array([self.by_fold.get(fold, {}).get("improving_rows", 0) for fold in range(self.folds)])

    def every_row(self) -> np.ndarray:
        return np.ones(self.folds, int)


class _StreamedSolver(BatchedFoldSolver):
    def __init__(self, stream: Stream, start: _StreamedTrial, weights: np.ndarray, ridge: float) -> None:
        super().__init__(weights, ridge)
        self.stream, self.start = stream, start

    def derivatives(self, held_out: Sequence[slice]) -> tuple[Derivatives, list[Derivatives]]:
        return self.start.derivatives(), [self.start.by_fold[rows.start]["derivatives"] for rows in held_out]

    def expected(self, weights: np.ndarray, held_out: Sequence[slice]) -> np.ndarray:
        return self.stream.total(partial(_expected, weights, [rows.start for rows in held_out]), _MESSAGE)


def _expected(weights: np.ndarray, folds: list[int], batch: Batch) -> np.ndarray:
    return expected_sums(batch.rows.matrix, weights, [batch.folds[fold] for fold in folds])

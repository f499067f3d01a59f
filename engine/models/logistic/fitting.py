"""Fit logistic regression, to one training part or to many at once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from engine.errors import FourfoldError, Note, setting
from engine.limits import check_memory
from engine.models.algebra import product
from engine.models.classifier import LinearClassifier
from engine.models.covariance import pooled_covariance
from engine.models.logistic import firth, newton
from engine.models.logistic.batched import BatchedFoldSolver, FoldProblem, InMemorySolver
from engine.models.moments import RowMoments, held_as_rows
from engine.models.options import Options
from engine.models.span import RowSpan
from engine.models.training import NO_ROWS, Training
from engine.settings import Number, Stage, Switch

RIDGE = Number(
    0.0,
    "Ridge penalty",
    "Shrinks logistic regression's coefficients toward zero, to prevent overfitting.",
    Stage.MODEL,
    name="ridge",
    low=0.0,
    high=1e6,
)
FIRTH = Switch(
    False,
    "Firth's correction",
    "Reduces logistic regression's bias with few events, and keeps it finite when a column separates two classes.",
    Stage.MODEL,
    name="firth",
)
# The penalty used when no finite estimate exists: a normal prior with standard deviation 2 on standardised weights.
LIGHT_RIDGE = 0.25
_BATCH_BYTES = 2**28
_SEPARATION = Note.of(
    "separation",
    "The columns separate some or all of the training rows perfectly by class, so ordinary logistic regression has no "
    "finite answer. A light ridge penalty ({ridge:g}) was added. Its predictions can be used, but its "
    "coefficients have no p-values.",
    ridge=LIGHT_RIDGE,
)


def _weights(training: Training, slopes: np.ndarray) -> np.ndarray:
    """Slopes, (d - 1, m), as weights on filled values, (width, m).

    A ridge estimate has no part outside the span of the rows, so slopes on that span serve for wide tables too.
    """
    return training.coordinates @ (slopes if training.span is None else training.span @ slopes)


def basis(training: Training) -> np.ndarray:
    """The directions that get a slope, and the intercept, as weights on the design columns."""
    span = training.span
    slopes = training.from_matrix(training.coordinates if span is None else _weights(training, np.eye(span.shape[1])))
    return np.column_stack([slopes, np.arange(len(slopes)) == len(slopes) - 1])


def _rows_in_basis(training: Training) -> np.ndarray:
    """(d, training rows), in the data's order."""
    span, moments = training.span, training.moments
    if isinstance(span, RowSpan) and isinstance(moments, RowMoments):
        points = span.points[np.argsort(moments.rows)] + moments.grand_mean[None] @ span
        return np.vstack([points.T, np.ones(len(points))])
    return product(basis(training).T, training.data.rows.matrix)[:, training.kept()]


class RowSource:
    """Where a fit finds its rows: here, in the Training's own matrix."""

    def problem(self, training: Training, guess: np.ndarray | None) -> tuple[newton.Attempt, np.ndarray, np.ndarray]:
        """How to try weights on the training rows, the basis that gives those weights, and parameters to start from."""
        matrix, truth, sample_weight = training.data.rows.matrix, training.data.truth, training.data.weights
        if training.held_out != NO_ROWS or _more_columns_than_rows(training):
            matrix, truth = _rows_in_basis(training), truth[training.kept()]
            directions, sample_weight = np.eye(len(matrix)), training.data.sampling[training.kept()].weights
        else:
            directions = basis(training)
        free, truth = len(training.present) - 1, among_present(training, truth)
        check_memory(
            8 * (6 * (free * len(matrix)) ** 2 + 8 * free * len(truth)),
            f"Logistic regression with {free * directions.shape[1]:,} coefficients",
            "Choose fewer columns, or merge some classes.",
        )
        return (
            partial(newton.TrialStep, matrix, truth, sample_weight=sample_weight),
            directions,
            starting_point(training, matrix, truth, directions, guess, sample_weight),
        )

    def solver(self, whole: Training, weights: np.ndarray, ridge: float) -> BatchedFoldSolver:
        data = whole.data
        return InMemorySolver(data.rows.matrix, among_present(whole, data.truth), weights, ridge, data.sampling)


IN_MEMORY = RowSource()


def among_present(training: Training, truth: np.ndarray) -> np.ndarray:
    """Class numbers that count only the classes with training rows."""
    return np.searchsorted(training.present, truth) if len(training.present) < len(training.count) else truth


def estimate(
    training: Training,
    options: Options,
    separated: bool = False,
    tolerance: float = newton.EXACT,
    guess: np.ndarray | None = None,
    source: RowSource = IN_MEMORY,
    record_losses: bool = False,
) -> newton.Solution:
    """The maximum likelihood, MAP or Firth estimate, with a light penalty if there is no other.

    Its parameters, (K - 1, d) on `basis`, give the log-odds of the classes in training against the first of them.
    """
    if options[FIRTH]:
        _check_firth(training, options)
    if len(training.present) == 1:
        return newton.Solution(np.zeros((0, basis(training).shape[1])), options[RIDGE], [0.0], np.zeros((0, 0)))
    if options[FIRTH]:
        reduced = firth.estimate(_rows_in_basis(training), training.data.truth[training.kept()])
        return newton.Solution(reduced.parameters[None], 0.0, reduced.losses, np.linalg.inv(reduced.covariance))
    attempt, directions, start = source.problem(training, guess)
    minimise = partial(
        newton.minimise_by_trials,
        attempt,
        training.size,
        directions,
        start=start,
        tolerance=tolerance,
        record_losses=record_losses,
        mean_weight=training.total / training.size,
    )
    found = minimise(options[RIDGE] or (LIGHT_RIDGE if separated else 0.0))
    if found.separated_rows is None:
        return found
    return replace(minimise(LIGHT_RIDGE), separated_rows=found.separated_rows)


def _check_firth(training: Training, options: Options) -> None:
    subject = f"Firth's correction {setting('firth')}"
    if len(training.count) > 2:
        raise FourfoldError(f"{subject} is for two classes, and there are {len(training.count)}. Turn it off.")
    if training.data.weights is not None:
        raise FourfoldError(
            f"{subject} is for small samples of unweighted rows, and these rows have weights or large counts. "
            "Turn it off.",
            code="needs_unweighted",
        )
    if options[RIDGE]:
        raise FourfoldError(f"{subject} cannot be combined with a ridge penalty {setting('ridge')}. Choose one.")
    if training.wide:
        raise FourfoldError(
            f"{subject} needs more rows than coefficients, and {training.size:,} training rows are too few for "
            f"{training.dimensions + 1:,}. Use fewer columns {setting('max_features')}, or a ridge penalty instead."
        )


def _more_columns_than_rows(training: Training) -> bool:
    return training.wide or held_as_rows(training.layout.height, training.size)


def starting_point(
    training: Training,
    matrix: np.ndarray,
    truth: np.ndarray,
    directions: np.ndarray,
    guess: np.ndarray | None,
    sample_weight: np.ndarray | None = None,
) -> np.ndarray:
    """The best point on the way from the class shares alone to a guess. By default that is LDA's, often too sure."""
    count = training.count[training.present]
    null_model = np.zeros((len(count) - 1, directions.shape[1]))
    null_model[:, -1] = np.log(count[1:] / count[0])
    if guess is None and training.span is not None:
        return null_model
    if guess is None:
        whiten = pooled_covariance(training, Options()).whitening.matrix
        means = training.moments.mean[training.present] @ whiten
        lengths = (means**2).sum(axis=1)
        guess = np.column_stack([(means[1:] - means[0]) @ whiten.T, null_model[:, -1] - (lengths[1:] - lengths[0]) / 2])
    few = slice(None, None, max(1, len(truth) // 2000))
    rows, weights = matrix[:, few].copy(), None if sample_weight is None else sample_weight[few]

    def loss(start: np.ndarray) -> float:
        penalty = LIGHT_RIDGE * (start[:, :-1] ** 2).sum() / 2
        return newton.cross_entropy(start @ directions.T @ rows, truth[few], weights) + penalty

    return min((null_model + share * (guess - null_model) for share in (0, 0.1, 0.3, 1)), key=loss)


def as_classifier(training: Training, options: Options, parameters: np.ndarray, ridge: float) -> LinearClassifier:
    present = training.present
    weights, intercept = np.zeros((len(training.count), training.layout.width)), np.zeros(len(training.count))
    weights[present[1:]] = _weights(training, parameters[:, :-1].T).T
    intercept[present[1:]] = parameters[:, -1]
    intercept += options.prior_shift(training.count)
    return LinearClassifier(training.fill, intercept, weights, notes=() if ridge == options[RIDGE] else (_SEPARATION,))


def fit(
    training: Training,
    options: Options,
    separated: bool = False,
    guess: np.ndarray | None = None,
    source: RowSource = IN_MEMORY,
) -> LinearClassifier:
    found = estimate(training, options, separated, guess=guess, source=source)
    return as_classifier(training, options, found.parameters, found.ridge)


def fit_batched(
    whole: Training, parts: Iterable[Training], options: Options, source: RowSource = IN_MEMORY
) -> Iterator[LinearClassifier]:
    """The classifier that `fit` gives for each part, found together wherever a part resembles the whole."""
    if options[FIRTH] or _more_columns_than_rows(whole) or len(whole.present) < 2:
        yield from (fit(part, options, source=source) for part in parts)
        return
    # The start need only be as near its optimum as the parts' optima are.
    found, free = estimate(whole, options, tolerance=newton.ROUGH, source=source), len(whole.present) - 1
    solver = source.solver(whole, found.parameters @ basis(whole).T, found.ridge)

    def separated(part: Training) -> bool:
        """A direction that separates all rows separates any of them that include one it moves."""
        separated_rows = found.separated_rows
        return (
            separated_rows is not None and complete(part) and separated_rows.sum() > separated_rows[part.held_out].sum()
        )

    def complete(part: Training) -> bool:
        return len(part.present) == len(whole.present)

    remaining, size = iter(parts), int(np.clip(_BATCH_BYTES // (24 * (free * whole.layout.height) ** 2), 1, 64))
    while batch := list(islice(remaining, size)):
        alike = [part for part in batch if complete(part) and separated(part) == (found.separated_rows is not None)]
        problems = [FoldProblem(part.held_out, basis(part), part.sums[whole.present[1:]]) for part in alike]
        solved = dict(zip(alike, solver.solve(problems), strict=True))
        for part in batch:
            parameters, settled = solved.get(part, (None, False))
            if parameters is None or not settled:
                yield fit(part, options, separated(part), parameters, source)
            else:
                yield as_classifier(part, options, parameters, found.ridge)


def seconds(training: Training, options: Options, rows: int, warm: bool) -> float:
    height, classes = training.layout.height, len(training.count)
    size = (classes - 1) * min(height, rows)
    if warm and not options[FIRTH]:
        return rows * (classes - 1) * (2e-8 + 5e-10 * height) + (20 if training.wide else 1) * 3e-11 * size**3
    steps = 45 if options[FIRTH] else 15
    return steps * (rows * (4e-8 * classes + 4e-11 * size**2) + 5e-11 * size**3)

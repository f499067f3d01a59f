"""The fit behind logistic regression's standard errors, or the reason why there are none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from engine.analysis.fitted import FullFit
from engine.analysis.inspection.chained_equations import imputed_tables, why_not_imputable
from engine.analysis.inspection.rubin import Pooled
from engine.errors import counted
from engine.features.columns import MERGE_LEVELS
from engine.features.imputation import IMPUTE, Imputation
from engine.features.matrix import DesignMatrix, LabelledRows
from engine.features.sampling import Sampling
from engine.features.steps import Step, transformed
from engine.models.classifier import LinearClassifier
from engine.models.logistic import firth, newton
from engine.models.logistic import fitting as logistic
from engine.models.logistic.firth import FirthEstimate
from engine.models.options import Options
from engine.models.pipeline import makes_choices
from engine.models.training import Training
from engine.threads import one_blas_thread

LEAST_GROUPS = 10
# Beyond this many groups none has much leverage, and the jackknife gives way to the plain sandwich.
MOST_JACKKNIFED = 500


@dataclass(frozen=True, eq=False)
class Inference:
    """A fit to the rows that have no blank, since filling them once hands a column's effect to those related to it.

    Or the fits to several imputed tables, `pooled`. The rows, losses and information are then those of the first.
    """

    training: Training
    classifier: LinearClassifier
    parameters: np.ndarray  # (K - 1, d) on logistic.basis(training), before any priors
    losses: np.ndarray  # the mean loss at the start and after each step
    information: np.ndarray  # these three are square in the raveled parameters
    covariance: np.ndarray
    unidentified: np.ndarray | None = None  # the variance along directions that one group alone determines
    groups: int | None = None  # or a survey's sampling units
    degrees: float = np.inf  # of freedom, for t and F
    firth: FirthEstimate | None = None
    pooled: Pooled | None = None
    complete_rows: "Inference | NoInference | None" = None  # to set beside a pooled fit

    @property
    def has_likelihood_tests(self) -> bool:
        return self.groups is None and self.pooled is None

    @property
    def matrix(self) -> np.ndarray:
        return _rows(self.training)[0]

    @property
    def truth(self) -> np.ndarray:
        return _rows(self.training)[1]

    @property
    def sampling(self) -> Sampling:
        return self.training.data.sampling[: self.training.size]

    @property
    def design(self) -> np.ndarray:
        return logistic.basis(self.training).T @ self.matrix


@dataclass(frozen=True)
class NoInference:
    reason: str
    tuned: bool = False  # the form of the model was chosen by looking at the classes
    separated: bool = False


def _rows(training: Training) -> tuple[np.ndarray, np.ndarray]:
    """The training rows always come first in the matrix. Their classes are numbered among those present."""
    data, size = training.data, training.size
    return data.rows.matrix[:, :size], np.searchsorted(training.present, data.truth[:size])


def inference_of(fit: FullFit) -> Inference | NoInference:
    """`infer`, once for the page, the marker's test and the JSON."""
    return fit.cache.get(("inference", fit.model), fit.options.settings, lambda: infer(fit))


@one_blas_thread()
def infer(fit: FullFit) -> Inference | NoInference:
    options = fit.options
    if makes_choices(options) or options[MERGE_LEVELS]:
        return NoInference(
            "ordinary ones do not apply to a model that was tuned or selected on the same rows", tuned=True
        )
    if options[logistic.RIDGE]:
        return NoInference("a ridge penalty pulls the coefficients toward zero")
    if fit.training.wide:
        return NoInference("there are more columns than rows")
    if any(note.code == "separation" for note in fit.scorer.notes):
        return NoInference("the classes are separated, and a light penalty holds the coefficients back", separated=True)
    if any(isinstance(step, Imputation) for step in fit.steps):
        return _after_imputation(fit)
    training = _complete_rows(fit.training)
    found = None if training is None else logistic.estimate(training, options, record_losses=True)
    if training is None or found is None or found.ridge:
        worst = fit.features[min(fit.training.places, key=lambda j: fit.training.observed[:, j].sum())].name
        left = (
            "too few rows have no blank"
            if training is None
            else f"the {training.observations:,} rows with no blank are separated"
        )
        reason = f"filled blanks would make them misleading, and {left}. Leaving out '{worst}' would keep more rows"
        return NoInference(reason, separated=training is not None)
    return _inference(training, found, options)


class Pool:
    """Gathers the fits of one model to each imputed table, and keeps the rows of the first alone."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.first: Inference | None = None
        self.failure: NoInference | None = None
        self.estimates: list[np.ndarray] = []
        self.covariances: list[np.ndarray] = []
        self.unidentified: list[np.ndarray] = []

    def add(self, training: Training) -> None:
        found = inference_on(training, self.options)
        if isinstance(found, NoInference):
            self.failure = replace(found, reason=f"after imputation {found.reason}")
            return
        first = self.first = self.first or found
        if found.parameters.shape != first.parameters.shape:
            self.failure = NoInference("some columns say exactly the same thing in only some of the imputations")
            return
        # Each table is standardised by its own values, so its parameters are restated on the first one's basis.
        on_first = np.linalg.lstsq((logistic.basis(first.training).T @ found.matrix).T, found.design.T)[0]
        on_first = np.kron(np.eye(len(found.parameters)), on_first)
        self.estimates.append(on_first @ found.parameters.ravel())
        self.covariances.append(on_first @ found.covariance @ on_first.T)
        self.unidentified += [] if found.unidentified is None else [on_first @ found.unidentified @ on_first.T]

    def inference(self) -> Inference | NoInference:
        if self.failure:
            return self.failure
        first = self.first
        assert first is not None
        degrees = min(first.degrees, first.training.size - first.parameters.shape[1])
        pooled = Pooled.of(np.array(self.estimates), np.mean(self.covariances, axis=0), degrees)
        parameters = pooled.estimate.reshape(first.parameters.shape)
        return replace(
            first,
            classifier=logistic.as_classifier(first.training, self.options, parameters, 0.0),
            parameters=parameters,
            covariance=pooled.covariance,
            unidentified=np.mean(self.unidentified, axis=0) if self.unidentified else None,
            firth=None,
            pooled=pooled,
        )


def _around_imputation(fit: FullFit) -> tuple[LabelledRows, Sequence[Step]]:
    """The rows as they come to the step that fills blanks for prediction, and the steps that follow it."""
    data, place = fit.whole.rows_by_class(), [type(step) for step in fit.steps].index(Imputation)
    return replace(data, rows=transformed(data.rows, fit.steps[:place])), fit.steps[place + 1 :]


def imputed_features(fit: FullFit) -> Iterator[Training]:
    """Draws that know the classes take the place of that step. They are the same each time."""
    return _imputed_features(fit, *_around_imputation(fit))


def _imputed_features(fit: FullFit, data: LabelledRows, later: Sequence[Step]) -> Iterator[Training]:
    return (_as_features(fit, table, later) for table in imputed_tables(data, fit.options[IMPUTE] or 0, fit.seed))


def _after_imputation(fit: FullFit) -> Inference | NoInference:
    data, later = _around_imputation(fit)
    if reason := why_not_imputable(data):
        return NoInference(reason)
    pool = Pool(fit.options)
    for training in _imputed_features(fit, data, later):
        pool.add(training)
        if pool.failure:
            break
    if isinstance(found := pool.inference(), NoInference):
        return found
    complete = _complete_rows(_as_features(fit, data, later))
    beside = inference_on(complete, fit.options) if complete else NoInference("too few rows have no blank")
    return replace(found, complete_rows=beside)


def _as_features(fit: FullFit, data: LabelledRows, steps: Sequence[Step]) -> Training:
    """With the same columns set aside as in the model."""
    rows = transformed(data.rows, steps)
    layout = replace(rows.layout, columns=fit.training.layout.columns)
    return Training.of(replace(data, rows=DesignMatrix(layout, rows.matrix)))


def inference_on(training: Training, options: Options) -> Inference | NoInference:
    found = logistic.estimate(training, options, record_losses=True)
    if found.ridge:
        return NoInference("the classes are separated", separated=True)
    return _inference(training, found, options)


def _inference(training: Training, found: newton.Solution, options: Options) -> Inference | NoInference:
    (matrix, truth), basis = _rows(training), logistic.basis(training)
    odds, sampling = found.parameters @ basis.T @ matrix, training.data.sampling[: training.size]
    information = newton.in_basis(newton.derivatives(matrix, truth, odds, sampling.weights)[1], basis)
    classifier = logistic.as_classifier(training, options, found.parameters, found.ridge)
    shared = training, classifier, found.parameters, np.array(found.losses) / training.total, information
    groups = sampling.independent_units(training.data.resampling[: training.size].groups)
    if groups is None:
        covariance = np.linalg.inv(information)
        if options.priors is not None:
            # Set priors take the place of the sample's shares, whose variance then leaves the intercepts.
            sizes, intercepts = training.count[training.present], slice(basis.shape[1] - 1, None, basis.shape[1])
            covariance[intercepts, intercepts] -= np.diag(1 / sizes[1:]) + 1 / sizes[0]
        reduced = firth.estimate(basis.T @ matrix, truth, found.parameters[0]) if options[logistic.FIRTH] else None
        return Inference(*shared, covariance, firth=reduced)

    groups = np.unique(groups, return_inverse=True)[1]
    count = int(groups.max()) + 1
    if count < (LEAST_GROUPS if sampling.is_frequency else 2):
        return NoInference(f"the rows come from only {counted(count, 'group')}")
    if options[logistic.FIRTH]:
        return NoInference("those of Firth's method take rows to be independent, and these are grouped")
    if is_sandwich := count > MOST_JACKKNIFED or not sampling.is_frequency:
        gradients = _group_gradients(matrix, truth, odds, groups, basis, sampling)
        shifts, unidentified = np.linalg.solve(information, gradients.T).T, None
    else:
        shifts, unidentified = _jackknife(matrix, truth, odds, groups, basis, information, sampling)
    if options.priors is not None:
        shifts[:, basis.shape[1] - 1 :: basis.shape[1]] -= _shifts_of_the_shares(truth, groups, sampling)
    shifts = np.apply_along_axis(sampling.deviations, 0, shifts) if is_sandwich else shifts * np.sqrt(1 - 1 / count)
    return Inference(*shared, shifts.T @ shifts, unidentified, count, sampling.degrees_of_freedom(count))


def _complete_rows(training: Training) -> Training | None:
    """None if they lack a class, or are no more than the columns."""
    flags = [flag for column, flag in training.layout.flags.items() if column in training.places]
    if not flags or not (blank := training.data.rows.matrix[flags, : training.size].any(axis=0)).any():
        return training
    kept = np.flatnonzero(~blank)
    truth = training.data.truth[kept]
    if len(np.unique(truth)) < len(training.present):
        return None
    complete = Training.of(training.data[kept[np.argsort(truth, kind="stable")]])
    return None if complete.wide or not complete.places else complete


def _jackknife(
    matrix: np.ndarray,
    truth: np.ndarray,
    odds: np.ndarray,
    groups: np.ndarray,
    basis: np.ndarray,
    information: np.ndarray,
    sampling: Sampling,
) -> tuple[np.ndarray, np.ndarray]:
    """CR3: how one Newton step moves the parameters when each group is left out, (H - H_g)^-1 gradient_g.

    In coordinates that whiten H, the eigenvalues of H_g are the group's leverages. Where one is 1, the other groups
    say nothing about that direction, so its variance cannot be judged.
    """
    whiten = np.linalg.inv(np.linalg.cholesky(information)).T
    order, shifts, unidentified = np.argsort(groups, kind="stable"), [], np.zeros(information.shape)
    for start, stop in pairwise(np.searchsorted(groups[order], np.arange(groups.max() + 2))):
        rows = order[start:stop]
        gradient, hessian = newton.derivatives(matrix[:, rows], truth[rows], odds[:, rows], sampling[rows].weights)
        leverages, axes = np.linalg.eigh(whiten.T @ newton.in_basis(hessian, basis) @ whiten)
        axes, alone = whiten @ axes, leverages > 1 - 1e-7
        shifts.append(axes @ ((gradient @ basis).ravel() @ axes / np.where(alone, np.inf, 1 - leverages)))
        unidentified += axes[:, alone] @ axes[:, alone].T
    return np.array(shifts), unidentified


def _group_gradients(
    matrix: np.ndarray, truth: np.ndarray, odds: np.ndarray, groups: np.ndarray, basis: np.ndarray, sampling: Sampling
) -> np.ndarray:
    """(groups, parameters)"""
    residuals = sampling.weighted(newton.probabilities(odds.copy()) - (truth == np.arange(1, len(odds) + 1)[:, None]))
    sums = np.array([[np.bincount(groups, values * residual) for values in matrix] for residual in residuals])
    return (basis.T @ sums).reshape(-1, sums.shape[-1]).T


def _shifts_of_the_shares(truth: np.ndarray, groups: np.ndarray, sampling: Sampling) -> np.ndarray:
    """(groups, K - 1) how leaving out each group moves the log of each class's size over the first class's."""
    counts = np.array([np.bincount(groups, sampling.weighted(truth == k)) for k in range(truth.max() + 1)])
    totals = counts.sum(axis=1, keepdims=True)
    changes = np.log(np.maximum(totals - counts, 0.5) / totals)
    return (changes[1:] - changes[0]).T

"""Apparent performance, and Harrell's bootstrap for how much of it is optimism."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.analysis.compare import Progress, model_options, no_progress
from engine.analysis.fitted import fit_part
from engine.analysis.result import Result
from engine.errors import FourfoldError
from engine.evaluation.assessment import assess
from engine.evaluation.scored import labelled_scores
from engine.features.matrix import LabelledRows, blocks
from engine.features.sampling import require_single_rows
from engine.limits import check_memory
from engine.models.classifier import FittedClassifier, log_softmax
from engine.models.pipeline import fit_model
from engine.models.registry import MODELS
from engine.models.training import Training
from engine.settings import model_name
from engine.threads import one_blas_thread

RESAMPLES = 200
# None of these depends on a threshold.
OPTIMISM_METRICS = ("auc", "brier", "log_loss", "calibration_slope", "calibration_intercept")


@dataclass(frozen=True, eq=False)
class Optimism:
    apparent: pd.Series
    gaps: pd.DataFrame  # for each resample that could be fitted: its fit's metrics on it, minus those on the real rows
    asked: int

    @property
    def mean(self) -> pd.Series:
        """Undefined for a metric that most resamples lack."""
        return self.gaps.mean().where(2 * self.gaps.count() > len(self.gaps))

    @property
    def corrected(self) -> pd.Series:
        return self.apparent - self.mean


def apparent_metrics(result: Result, model: str) -> pd.Series:
    """Measured on the very rows that the model was fitted to."""

    def measure() -> pd.Series:
        training = result.prepared.folds.development
        data = training.data[: training.size]  # the training rows come first
        return _metrics(result, data, _log_posterior(fit_part(result, model, training), data))

    return result.cache.get(("apparent", model, result.focus), MODELS[model].fit_key(result.settings), measure)


def bootstrap_optimism(
    result: Result, model: str, resamples: int = RESAMPLES, progress: Progress = no_progress
) -> Optimism:
    """Each resample goes through the whole fit again: filling, transforms, tuning and the choice of columns."""
    training, options = result.prepared.folds.development, model_options(result.prepared.design, result.settings, model)
    data = training.data[: training.size]
    require_single_rows(data.sampling, "The bootstrap draws")
    check_memory(2 * data.rows.matrix.nbytes, "The bootstrap", "Use a sample of the rows.")
    units = np.arange(training.size) if data.groups is None else pd.factorize(data.groups)[0]
    gaps = []
    with one_blas_thread():
        apparent = apparent_metrics(result, model)
        for done, drawn in enumerate(_resamples(data.truth, units, resamples, result.settings.seed)):
            progress(done / resamples, f"Refitting {model_name(model)} on resample {done + 1} of {resamples}")
            if np.count_nonzero(np.bincount(data.truth[drawn])) < len(training.present):
                continue
            # Copies of a row form a group, or inner folds would test on rows that they trained on.
            sample = replace(data, resampling=replace(data.resampling, groups=units))[drawn]
            try:
                posterior = _log_posterior(fit_model(MODELS[model], Training.of(sample), options), data)
            except (FourfoldError, ArithmeticError, np.linalg.LinAlgError):
                continue
            gaps.append(_metrics(result, sample, posterior[:, drawn]) - _metrics(result, data, posterior))
    if 2 * len(gaps) < resamples:
        raise FourfoldError(
            f"Only {len(gaps)} of {resamples} resamples held every class and could be fitted, which is too few to "
            "measure optimism. Merge or leave out the rarest class, or add rows."
        )
    return Optimism(apparent, pd.DataFrame(gaps), resamples)


def _resamples(truth: np.ndarray, units: np.ndarray, count: int, seed: int) -> Iterator[np.ndarray]:
    """The places of each resample's rows, sorted by class. A unit's rows are drawn together."""
    random, size, by_class = np.random.RandomState(seed), int(units.max()) + 1, np.argsort(truth, kind="stable")
    for _ in range(count):
        times = np.bincount(random.randint(size, size=size), minlength=size)
        yield np.repeat(by_class, times[units[by_class]])


def _log_posterior(fitted: FittedClassifier, data: LabelledRows) -> np.ndarray:
    runs = blocks(len(data.truth), len(data.classes))
    return np.hstack([log_softmax(fitted.scores(data.rows[run])) for run in runs])


def _metrics(result: Result, data: LabelledRows, log_posterior: np.ndarray) -> pd.Series:
    table, places = result.prepared.design.train.table, np.arange(len(data.truth))
    scores = labelled_scores(table, places, data.truth, log_posterior, result.classes, "training rows", data.sampling)
    metrics = assess(scores, result.focus, 0.5).metrics
    return pd.Series({key: metrics[key] for key in OPTIMISM_METRICS}, dtype=float)

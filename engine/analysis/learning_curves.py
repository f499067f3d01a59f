"""Learning curves: each model refitted on more and more of the training rows, and measured on held-out ones."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from engine.analysis.compare import Progress, model_options, no_progress
from engine.analysis.result import Result
from engine.errors import FourfoldError
from engine.evaluation.scored import labelled_scores
from engine.features.matrix import DesignMatrix
from engine.features.resampling import Resampling
from engine.features.sampling import require_single_rows
from engine.models.classifier import log_softmax
from engine.models.options import Options
from engine.models.pipeline import choice_seconds, fit_model, makes_choices
from engine.models.registry import MODELS
from engine.models.training import Training
from engine.threads import one_blas_thread

CURVE_METRICS = ("auc", "error", "log_loss", "brier")
REPEATS = 10
MOST_REFITTED = 20_000
MOST_MEASURED = 5_000
SECONDS = 15
_SIZES = 7
_REPEATS_OF_LARGE_PARTS = 5


@dataclass(frozen=True, eq=False)
class LearningCurves:
    sizes: np.ndarray  # training rows
    values: dict[str, dict[str, np.ndarray]]  # metric -> model -> (sizes, repeats); NaN where undefined
    measured_on: str


def mean_and_margin(values: np.ndarray, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """The mean over the last axis and half of its t interval, leaving out undefined repeats."""
    defined = np.isfinite(values)
    count = np.where(defined.sum(axis=-1) > 1, defined.sum(axis=-1), np.nan)
    mean = np.where(defined, values, 0).sum(axis=-1) / count
    squares = (np.where(defined, values - mean[..., None], 0) ** 2).sum(axis=-1)
    return mean, stdtrit(count - 1, (1 + level) / 2) * np.sqrt(squares / (count - 1) / count)


@one_blas_thread()
def learning_curves(result: Result, progress: Progress = no_progress) -> LearningCurves:
    folds, evaluated = result.prepared.folds, result.evaluated
    data, random = folds.whole.data, np.random.default_rng(result.settings.seed)
    options = {model: model_options(result.prepared.design, result.settings, model) for model in result.scored}
    require_single_rows(data.sampling, "Learning curves draw")
    part = _parts(result)
    count, single = int(part.max()) + 1, evaluated.split.single
    if count < 2:
        raise FourfoldError("Learning curves need more held-out rows, or more groups of them. Use cross-validation.")
    full = folds.parts[0].size if single else round(len(part) * (1 - 1 / count))
    # The comparison itself supplies the last point, if its fits are the ones that these parts call for.
    reuse = single or (evaluated.split.has_folds and count == len(evaluated.folds))
    thinned = np.bincount(part).max() > MOST_MEASURED
    count = min(count, _REPEATS_OF_LARGE_PARTS) if thinned else count
    sizes = _sizes(folds.whole, options, full, reuse, count)
    values = {key: {model: np.full((len(sizes), count), np.nan) for model in options} for key in CURVE_METRICS}
    for place in range(count):
        tested = np.flatnonzero(part == place)
        if len(tested) > MOST_MEASURED:
            tested = np.sort(random.choice(tested, MOST_MEASURED, replace=False))
        truth, rows, sampling = evaluated.truth[tested], data.rows[folds.first + tested], evaluated.sampling[tested]
        pool = folds.parts[0].kept() if single else part != place
        members = [np.flatnonzero(pool & (data.truth == k)) for k in range(len(data.classes))]
        queues = [random.choice(some, min(len(some), MOST_REFITTED), replace=False) for some in members]
        shares = np.array([len(some) for some in members]) / pool.sum()
        for step, size in enumerate(sizes):
            progress((place * len(sizes) + step) / (count * len(sizes)), "Refitting on fewer rows")
            if reuse and size == full:
                posteriors = {model: scored.log_posterior[:, tested] for model, scored in result.scored.items()}
            else:
                quotas = np.maximum(np.rint(shares * (pool.sum() if size == full else size)), 2).astype(int)
                drawn = np.concatenate([queue[:quota] for queue, quota in zip(queues, quotas, strict=True)])
                posteriors = dict(_refit(Training.of(data[drawn]), options, rows))
            for model, log_posterior in posteriors.items():
                scored = labelled_scores(evaluated.table, tested, truth, log_posterior, data.classes, "", sampling)
                error = np.average(log_posterior.argmax(axis=0) != truth, weights=sampling.weights)
                found = {**scored.losses, "auc": scored.auc, "error": error}
                for key in CURVE_METRICS:
                    values[key][model][step, place] = found[key]
    where = f"{count} parts of the {evaluated.measured_on}" if single else f"{count} held-out folds"
    return LearningCurves(sizes, values, where + f", with a random {MOST_MEASURED:,} rows of each" * int(thinned))


def _parts(result: Result) -> np.ndarray:
    """Which repeat measures each evaluated row: its fold where there are folds, and never splitting a group."""
    evaluated = result.evaluated
    if evaluated.split.has_folds:
        return evaluated.fold % REPEATS
    counts = np.bincount(evaluated.truth)
    count = int(np.clip(counts[counts > 0].min() // 2, 4, REPEATS)) if evaluated.groups is None else REPEATS
    return Resampling(evaluated.groups).folds(evaluated.truth, count, result.settings.seed)


def _sizes(whole: Training, options: dict[str, Options], full: int, reuse: bool, repeats: int) -> np.ndarray:
    """Sizes in equal ratios, from one that holds a few rows of each class, up to the largest that is affordable."""
    rarest = whole.class_observations[whole.present].min() / whole.size
    least = max(min(3 / rarest, full / 16, MOST_REFITTED / 16), 4 * len(whole.present), 12)
    if full < 2 * least:
        raise FourfoldError(f"With {full:,} training rows there are too few to leave some out and still learn.")
    top = min(full, MOST_REFITTED)
    while top >= 2 * least:
        steps = np.geomspace(least, top, int(np.clip(np.log2(top / least) + 1.5, 3, _SIZES)))
        sizes = np.unique([size if size == full else int(float(f"{size:.2g}")) for size in np.rint(steps).astype(int)])
        refitted = sizes[sizes < full] if reuse else sizes[sizes <= full]
        if repeats * sum(_seconds(whole, options, int(size)) for size in refitted) <= SECONDS:
            return np.append(refitted, full) if reuse else refitted
        top //= 2
    if any(map(makes_choices, options.values())):
        raise FourfoldError("Learning curves would tune each model dozens of times. Turn tuning off to see them.")
    raise FourfoldError(
        f"Learning curves refit each model dozens of times, which would take minutes with {whole.layout.width:,} "
        f"model columns and {len(whole.present)} classes. Choose fewer columns, or fewer models."
    )


def _seconds(whole: Training, options: dict[str, Options], rows: int) -> float:
    """One fit of every model, counted at nominal speeds so that the same input gets the same sizes on any machine."""
    height, classes = whole.layout.height, len(whole.present)
    measured = min(whole.size / REPEATS, MOST_MEASURED)
    seconds = classes * (1e-3 + 2e-7 * height**2 + 2e-10 * height**3 + measured * (5e-7 + 1e-10 * height**2))
    for model, chosen in options.items():
        choices = choice_seconds(MODELS[model], whole, chosen) * (0.3 + 0.7 * rows / whole.size)
        seconds += MODELS[model].seconds(whole, chosen, rows, False) + choices
    return seconds


def _refit(training: Training, options: dict[str, Options], rows: DesignMatrix) -> Iterator[tuple[str, np.ndarray]]:
    """A model that cannot be fitted on so few rows has no point there."""
    for model, chosen in options.items():
        with suppress(FourfoldError, ArithmeticError, np.linalg.LinAlgError):
            log_posterior = log_softmax(fit_model(MODELS[model], training, chosen).scores(rows))
            if not np.isnan(log_posterior).any():
                yield model, log_posterior

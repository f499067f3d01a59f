"""Prepare the rows once, fit each model on every training part, and gather the results."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from engine.analysis.amounts import cost_notes
from engine.analysis.blanks import under_imputation
from engine.analysis.cache import Cache
from engine.analysis.reference import increments, reference_levels
from engine.analysis.result import PreparedData, Result
from engine.errors import FourfoldError, Note, phrase
from engine.evaluation.cautions import cautions
from engine.evaluation.dependence import repeated_rows, repeated_subjects
from engine.evaluation.extremes import extreme_values
from engine.evaluation.folds import Folds, gather_folds
from engine.evaluation.held_out import Tick, held_out_posteriors
from engine.evaluation.leaks import leak_notes
from engine.evaluation.metrics import METRICS, percent
from engine.evaluation.scored import Baseline, HeldOutScores
from engine.evaluation.splits import development_split, divide
from engine.evaluation.splits.copies import with_copies_together
from engine.features.columns import MERGE_LEVELS
from engine.features.curves import CURVES
from engine.features.design import Design, build_design
from engine.features.imputation import IMPUTE, check_imputable
from engine.features.positive import positive_class
from engine.features.sampling_hints import HINT_CODES
from engine.limits import MemoryBudgetError
from engine.models.logistic.tuning import MAX_TERMS
from engine.models.naive_bayes.fitting import DENSITIES
from engine.models.options import TUNE, Options, prior_weights
from engine.models.registry import MODELS
from engine.settings import Settings, model_name
from engine.tables.lookup import column_named
from engine.tables.table import Table
from engine.threads import blas_threads_for, heartbeat

_LOG = logging.getLogger("fourfold")
Progress = Callable[[float, str], None]


def no_progress(share: float, doing: str) -> None:
    pass


def prepare(
    table: Table,
    settings: Settings,
    test: Table | None = None,
    *,
    progress: Progress = no_progress,
    cache: Cache | None = None,
) -> PreparedData:
    report = partial(progress, 0.0, "Preparing the rows")
    report()
    with blas_threads_for(len(settings.features or table.kinds)), heartbeat(report):
        design = build_design(table, settings, test)
        design, split = divide(design)
        split = with_copies_together(design, split)
        folds = gather_folds(design, split)
        notes = [*leak_notes(design), *repeated_subjects(design, folds), *repeated_rows(design, folds)]
        notes += [*extreme_values(design, folds), *cautions(folds, settings.folds)]
    notes += [*design.notes, *split.notes, *folds.notes]
    notes.sort(key=lambda note: note.code != "leak" and note.code not in HINT_CODES)
    counts = folds.development.count
    return PreparedData(design, folds, Baseline(counts / counts.sum(), folds.evaluated), tuple(notes), cache or Cache())


def compare_tables(
    table: Table, settings: Settings, test: Table | None = None, progress: Progress = no_progress
) -> Result:
    return compare_models(prepare(table, settings, test, progress=progress), settings, progress)


def compare_models(prepared: PreparedData, settings: Settings, progress: Progress = no_progress) -> Result:
    """`settings` may differ from those that prepared the rows only in stages after the split."""
    with blas_threads_for(len(prepared.design.features)):
        return _compare(prepared, settings, progress)


def _compare(prepared: PreparedData, settings: Settings, progress: Progress) -> Result:
    design = prepared.design
    focus = positive_class(design.classes, prepared.folds.whole.count, settings).place
    if settings[IMPUTE] and prepared.folds.whole.layout.with_blanks:
        check_imputable(prepared.folds.whole.data)
    outcomes = {}
    for place, model in enumerate(settings.models):
        options = model_options(design, settings, model)
        tick = _ticker(progress, f"Fitting {model_name(model)}", place + 1, len(settings.models) + 1)
        score = partial(score_model, prepared.folds, model, options, tick)
        kind = "scored", model, settings[TUNE]  # the textbook yardstick must not displace the tuned scores
        outcomes[model] = prepared.cache.get(kind, MODELS[model].fit_key(settings), score)
    result = Result(
        settings,
        prepared,
        {model: outcome for model, outcome in outcomes.items() if isinstance(outcome, HeldOutScores)},
        {model: outcome for model, outcome in outcomes.items() if isinstance(outcome, Note)},
        focus,
        (
            *under_imputation(prepared.notes, design, settings),
            *setting_notes(design, settings, prepared.baseline.shares),
            *cost_notes(prepared, settings, focus),
        ),
    )
    if result.evaluated.split.external and settings.goal not in (None, "count") and settings.costs is None:
        with suppress(FourfoldError):  # done here for the progress; whoever asks for the goal gets the error
            development_scores(result, progress)
    return result


def with_model(result: Result, model: str, progress: Progress = no_progress) -> Result:
    """The comparison with one more model on the same folds. Raises FourfoldError if that model cannot be fitted.

    Leave-one-out would refit it for every row, so ten folds then take its place, for all the models.
    """
    if model in result.scored:
        return result
    settings, prepared = result.settings.replace(models=[*result.scored, model]), result.prepared
    if not prepared.folds.parts:
        settings = settings.replace(validation="cv", folds=10)
        prepared = result.cache.get("ten folds", (), partial(prepare, prepared.design.train.table, settings))
    if model in (result := compare_models(prepared, settings, progress)).failures:
        raise FourfoldError(result.failures[model].text)
    return result


def _ticker(progress: Progress, doing: str, place: int, count: int) -> Tick:
    return lambda share: progress((place + share) / count, doing)


def development_scores(result: Result, progress: Progress = no_progress) -> dict[str, HeldOutScores | Note]:
    """Each model's cross-validation inside the training rows of a test file or a split in time, kept with its fit."""
    design = result.prepared.design
    if waiting := [model for model, scored in result.scored.items() if scored.development is None]:
        folds = gather_folds(*development_split(design, result.evaluated.split))
        for place, model in enumerate(waiting):
            tick = _ticker(progress, f"Choosing {model_name(model)}'s threshold", place, len(waiting))
            options = model_options(design, result.settings, model)
            result.scored[model].development = score_model(folds, model, options, tick)
    return {model: scored.development for model, scored in result.scored.items() if scored.development}


def model_options(design: Design, settings: Settings, model: str) -> Options:
    fit_settings = MODELS[model].fit_key(settings).with_columns(partial(column_named, design.train.table))
    options = Options(fit_settings, prior_weights(settings, design.classes))
    if not MODELS[model].own_steps:
        return options
    counts = design.train.sampling.tally(design.train.truth, len(design.classes))
    focus = positive_class(design.classes, counts, settings).place
    return replace(options, focus=focus, features={feature.name: feature for feature in design.features})


def score_model(folds: Folds, model: str, options: Options, tick: Tick = lambda share: None) -> HeldOutScores | Note:
    """One model's failure is a note, and never takes down the others."""
    tick(0)
    _LOG.debug("Fitting %s on %d rows", model, folds.whole.size)
    try:
        posteriors, notes = held_out_posteriors(folds, MODELS[model], options, tick)
        scored = HeldOutScores(posteriors, folds.evaluated, tuple(notes))
    except FourfoldError as error:
        if isinstance(error, MemoryBudgetError) and error.passing:  # a note would be cached after memory is free again
            raise
        return Note.of("failed", "{error!s}", error=error.text)
    except MemoryError:
        return Note.of("failed", "The machine ran out of memory. Use a sample of the rows, or fewer columns.")
    except (ArithmeticError, np.linalg.LinAlgError) as error:
        _LOG.debug("%s failed", model, exc_info=error)
        return Note.of("failed", "The arithmetic broke down. Look for extreme values, such as 1e99 for 'unknown'.")
    if not np.isfinite(scored.losses["log_loss"]):
        scored.notes += (
            Note.of("undefined_metric", "Log loss is undefined: {why!s}.", why=METRICS["log_loss"].undefined),
        )
    return scored


def setting_notes(design: Design, settings: Settings, shares: np.ndarray) -> list[Note]:
    categorical = {feature.name for feature in design.features if feature.kind == "categorical"}
    moot = [name for name, kind in settings[DENSITIES] if name in categorical and kind != "categorical"]
    moot += [name for name in (*settings.log, *settings[CURVES]) if name in categorical]
    few_levels = {feature.name for feature in design.features if len(feature.column.levels) <= 2}
    notes = reference_levels(design, settings)[1] + increments(design, settings)[1]
    if moot:
        message = "A logarithm, curve or density for numbers does not apply to {columns}, which is categorical."
        notes.append(Note.of("setting_unused", message, columns=moot))
    if moot := [name for name in settings[MERGE_LEVELS] if name in few_levels]:
        message = "There is nothing to merge in {columns}: that takes a category with three levels or more."
        notes.append(Note.of("setting_unused", message, columns=moot))
    if settings[MAX_TERMS] is not None and not settings[TUNE]:
        message = "The limit on terms {setting:max_terms} applies only when the models are tuned {setting:tune}."
        notes.append(Note.of("setting_unused", message))
    features = {feature.name for feature in design.features}
    if moot := [name for name in settings.marker if column_named(design.train.table, name) not in features]:
        message = "Only a feature can be tested as a marker. Name {columns} among the features {setting:features}."
        notes.append(Note.of("setting_unused", message, columns=moot))
    if (priors := prior_weights(settings, design.classes)) is not None:
        given = zip(design.classes, priors / priors.sum(), shares, strict=True)
        each = [
            phrase("{label} as {prior!s} (against {share!s})", label=label, prior=percent(prior), share=percent(share))
            for label, prior, share in given
        ]
        message = (
            "The priors {setting:priors} are set by hand, not by the training rows: the models take {each}. "
            "That moves every probability, and so the error, recall and calibration."
        )
        notes.append(Note.of("priors", message, each=each, priors=priors / priors.sum(), shares=shares))
    if len(design.classes) > 2 and settings.threshold != Settings.threshold.default:
        message = "With more than two classes the likeliest class is predicted, so the threshold changes no metric."
        notes.append(Note.of("setting_unused", message))
    return notes

"""Fit a model with the steps and the tuning that its settings ask for. With none, it is fitted from moments alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from engine.errors import Note
from engine.features.columns import BLANK_FLAGS, KeptColumns
from engine.features.matrix import DesignMatrix, LabelledRows, Layout, blocks, column_names
from engine.features.steps import Recalibration, Step, sources_of, steps_wanted, transformed
from engine.models.classifier import FittedClassifier
from engine.models.collinearity import without_aliases
from engine.models.moments import class_moments
from engine.models.options import CHOICES, MAX_FEATURES, RECALIBRATE, TUNE, Options
from engine.models.spec import ModelSpec
from engine.models.training import Training
from engine.models.tuning.calibration import calibrate
from engine.models.tuning.inner import LEAST_IN_CLASS, LEAST_ROWS, SEARCH_ROWS, InnerFolds, TunedFit
from engine.models.tuning.selection import forward_order
from engine.settings import SETTINGS
from engine.threads import checkpoint

# With fewer rows than this for each line, the columns that selection keeps look better on inner folds than they are.
_ROWS_TO_SELECT = 10


@dataclass(frozen=True, eq=False)
class Pipeline(FittedClassifier):
    """Steps, and then a classifier of the columns that they make."""

    steps: tuple[Step, ...]
    final: FittedClassifier
    chosen: dict[str, Any] = field(default_factory=dict, kw_only=True)  # what was chosen on the way, as JSON values

    @property
    def recalibration(self) -> Recalibration | None:
        return next((step for step in self.steps[-1:] if isinstance(step, Recalibration)), None)

    def scores(self, rows: DesignMatrix) -> np.ndarray:
        parts = blocks(len(rows), max(len(self.final.fill), len(self.fill)) // 8)
        scores = np.hstack([self.final.scores(transformed(rows[block], self.steps)) for block in parts])
        return scores if (last := self.recalibration) is None else last.temperature * scores + last.offsets[:, None]

    def terms(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, dict[tuple[str, ...], np.ndarray]]:
        """These classes' scores of the average row, and what each of the user's columns or pairs adds to them."""
        made = transformed(rows, self.steps)
        average, parts = self.final.contributions(made, classes)
        if last := self.recalibration:
            average, parts = last.temperature * average + last.offsets[classes], last.temperature * parts
        terms: dict[tuple[str, ...], np.ndarray] = {}
        for column, part in zip(made.layout.columns, parts.swapaxes(0, 1), strict=True):
            terms[sources_of(column)] = terms.get(sources_of(column), 0) + part
        return average, terms

    def contributions(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """A term of several of the user's columns is shared equally among them."""
        average, terms = self.terms(rows, classes)
        parts = np.zeros((len(classes), len(rows.layout.columns), len(rows)))
        for sources, term in terms.items():
            for name in sources:
                parts[:, rows.layout.places[name]] += term / len(sources)
        return average, parts


def narrowed(fitted: FittedClassifier, layout: Layout) -> tuple[list[int], FittedClassifier]:
    """The places of the columns that a fit needs, and the same fit for rows that have those columns alone."""
    if not (isinstance(fitted, Pipeline) and fitted.steps and isinstance(kept := fitted.steps[0], KeptColumns)):
        return list(range(len(layout.columns))), fitted
    places = sorted(layout.places[name] for name in kept.names)
    return places, replace(fitted, fill=fitted.fill[np.isin(layout.owner, places)])


def training_after(data: LabelledRows, steps: Iterable[Step]) -> Training:
    data = replace(data, rows=transformed(data.rows, steps))
    return without_aliases(data, class_moments(data))[0]


def makes_choices(options: Options) -> bool:
    """Whether a fit chooses columns, a penalty or a calibration by the classes, which ordinary p-values ignore."""
    return any(options[option] for option in CHOICES)


def has_fast_routes(options: Options) -> bool:
    """Whether the fits of training parts follow from the moments that were gathered once."""
    return not (makes_choices(options) or steps_wanted(options.settings))


def fit_model(spec: ModelSpec, training: Training, options: Options) -> FittedClassifier:
    if has_fast_routes(options):
        return spec.fit(training, options)
    return replace(fit_pipeline(spec, training.rows_by_class(), options), fill=training.fill)


def fit_parts(
    spec: ModelSpec, whole: Training, parts: Iterable[Training], options: Options
) -> Iterator[FittedClassifier]:
    if spec.fit_parts and has_fast_routes(options):
        return spec.fit_parts(whole, parts, options)
    return (fit_model(spec, part, options) for part in parts)


def ranked_columns(spec: ModelSpec, data: LabelledRows, options: Options, most: int) -> list[str]:
    """The `most` columns that this model would keep, in the order in which they enter."""
    usable = _usable(spec, data.rows.layout)
    data = replace(data, rows=usable.transform(data.rows)) if usable else data
    straight = "linearity" in spec.description.assumptions and not (
        options[TUNE] and spec.tuning and spec.tuning.replaces
    )
    return column_names(
        data.rows.layout, forward_order(data, most, not straight, options[TUNE] or options[BLANK_FLAGS])
    )


def _usable(spec: ModelSpec, layout: Layout) -> KeptColumns | None:
    if "collinearity" in spec.description.assumptions and layout.aliased.any():
        return KeptColumns(tuple(column_names(layout, np.flatnonzero(~layout.aliased))))
    return None


def fit_pipeline(spec: ModelSpec, data: LabelledRows, options: Options, ranked: list[str] | None = None) -> Pipeline:
    """From rows that are sorted by class. `ranked` spares finding `ranked_columns` again. The `fill` is all zeros."""
    checkpoint()
    layout, most, given = data.rows.layout, options[MAX_FEATURES], data
    kept, selects = _usable(spec, layout) if options[TUNE] else None, bool(most and most < len(layout.columns))
    if most and selects:
        names = (ranked or ranked_columns(spec, data, options, most))[:most]
        kept = KeptColumns(tuple(sorted(names, key=layout.places.__getitem__)))
    steps: list[Step] = [kept] if kept else []
    data, chosen = replace(data, rows=transformed(data.rows, steps)), dict[str, Any]()
    replaced = spec.tuning.replaces if spec.tuning and options[TUNE] else ()
    for kind in steps_wanted(options.settings.replace(blank_flags=True) if options[TUNE] else options.settings):
        if kind not in replaced:
            steps.append(step := kind.fit(data, options.settings))
            chosen |= step.chosen(data.rows.layout)
            data = replace(data, rows=step.transform(data.rows))

    # Everything is chosen under the training shares. Set priors then shift the scores.
    observed = Options(options.settings)
    folds = InnerFolds.of(data) if makes_choices(options) else None
    fit = _last_part(spec, data, folds, observed if makes_choices(options) else options)
    fitted = Pipeline(
        np.zeros(layout.width), fit.final.intercept, (*steps, *fit.steps), fit.final, notes=fit.final.notes
    )
    overrated = options[TUNE] and selects and len(data.truth) < _ROWS_TO_SELECT * layout.width
    if folds and (overrated or (options[RECALIBRATE] and not options[TUNE]) or (options[TUNE] and not spec.tuning)):
        fitted = _recalibrated(fitted, spec, given, observed)
    chosen |= fit.chosen | (last.chosen(layout) if (last := fitted.recalibration) else {})
    chosen |= {"inner_folds": len(folds.tests)} if folds and (fit.chosen or last) else {}
    fitted = replace(fitted, chosen={key: value for key, value in chosen.items() if value not in ([], {})})
    return _with_priors(fitted, data, options) if makes_choices(options) else fitted


def _last_part(spec: ModelSpec, data: LabelledRows, folds: InnerFolds | None, options: Options) -> TunedFit:
    """The tuned model, or the textbook one with any option that is to be chosen for it."""
    if folds and options[TUNE] and spec.tuning:
        return spec.tuning.tune(folds, options)
    automatic, chosen, notes = spec.tuning.automatic if spec.tuning else None, {}, []
    if automatic and (options[TUNE] or options[automatic.switch]) and not options[automatic.option]:
        chosen = {automatic.option.name: automatic.choose(folds, options) if folds else automatic.fallback}
    if not folds and (chosen or options[TUNE] or options[RECALIBRATE]):
        used = "".join(f", with {SETTINGS[name].label} set to {value:g}" for name, value in chosen.items())
        message = (
            f"The training rows are too few for inner folds, which need {LEAST_ROWS} rows, {LEAST_IN_CLASS} in each "
            f"of two classes, and two groups or times. So this is the textbook model{used}."
        )
        notes.append(Note("too_few_to_tune", message))
    training, more = without_aliases(data, class_moments(data))
    final = spec.fit(training, options.replace(**chosen))
    return TunedFit((), replace(final, notes=(*notes, *more, *final.notes)), chosen)


def _recalibrated(fitted: Pipeline, spec: ModelSpec, data: LabelledRows, options: Options) -> Pipeline:
    """By making the whole fit again in each inner fold, the choice of columns and every step included."""
    if (folds := InnerFolds.of(data)) is None:
        return fitted
    plain = options.replace(recalibrate=False, tune=options[TUNE] and bool(spec.tuning), max_features=None)

    def refit(part: LabelledRows) -> FittedClassifier:
        if not (most := options[MAX_FEATURES]):
            return fit_pipeline(spec, part, plain)
        kept = KeptColumns(tuple(ranked_columns(spec, part, options, most)))
        inner = fit_pipeline(spec, replace(part, rows=kept.transform(part.rows)), plain)
        return replace(inner, steps=(kept, *inner.steps))

    step, steps = calibrate(folds.refitted_scores(refit), folds).step(folds), fitted.steps
    if first := fitted.recalibration:
        step = Recalibration(step.temperature * first.temperature, step.temperature * first.offsets + step.offsets)
    return replace(fitted, steps=(*steps[: len(steps) - bool(first)], step))


def _with_priors(fitted: Pipeline, data: LabelledRows, options: Options) -> Pipeline:
    if options.priors is None:
        return fitted
    count = np.bincount(data.truth, minlength=len(data.classes))
    shift = np.where(count > 0, options.log_priors(count), 0) - np.log(np.where(count > 0, count / count.sum(), 1))
    if last := fitted.recalibration:
        return replace(fitted, steps=(*fitted.steps[:-1], replace(last, offsets=last.offsets + shift)))
    return replace(
        fitted, intercept=fitted.intercept + shift, final=replace(fitted.final, intercept=fitted.intercept + shift)
    )


def choice_seconds(spec: ModelSpec, training: Training, options: Options) -> float:
    """What one fit's choices add to its time, at nominal speeds."""
    layout, classes, most = training.layout, len(training.present), options[MAX_FEATURES]
    rows, seconds = min(training.size, SEARCH_ROWS), 0.0
    if most and most < len(layout.columns):
        seconds += most * (2e-3 + rows * layout.width * (1e-8 + 1e-10 * most))
        layout = Layout(layout.columns[:most])
    if spec.tuning and makes_choices(options.replace(max_features=None, recalibrate=False)):
        seconds += (
            spec.tuning.seconds(rows, layout, classes)
            * (1 + 0.2 * (training.size / rows - 1))
            / (1 if options[TUNE] else 4)
        )
    overrated = most and options[TUNE] and training.size < _ROWS_TO_SELECT * training.layout.width
    if overrated or (options[RECALIBRATE] and not options[TUNE]):
        seconds += 5 * (seconds + 3e-3 + 5e-8 * rows * layout.width + spec.seconds(training, options, rows, False))
    return seconds

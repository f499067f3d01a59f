"""Fit a model with the steps and the tuning that its settings ask for. With none, it is fitted from moments alone."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from engine.errors import Note, phrase, setting
from engine.expressions.tree import Expression, scaled
from engine.features.columns import BLANK_FLAGS, KeptColumns
from engine.features.imputation import IMPUTE
from engine.features.matrix import DesignMatrix, LabelledRows, Layout, blocks, column_names
from engine.features.steps import Recalibration, Step, sources_of, steps_wanted, transformed, transformed_expressions
from engine.limits import check_memory
from engine.memory import return_freed_memory
from engine.models.classifier import FittedClassifier
from engine.models.collinearity import without_aliases
from engine.models.naive_bayes.screened import most_telling
from engine.models.options import CHOICES, MAX_FEATURES, RECALIBRATE, TUNE, Options
from engine.models.screening import screened_size
from engine.models.spec import ModelSpec
from engine.models.training import Training
from engine.models.tuning.calibration import calibrate
from engine.models.tuning.inner import LEAST_IN_CLASS, LEAST_ROWS, SEARCH_ROWS, InnerFolds, TunedFit
from engine.models.tuning.selection import forward_selection
from engine.settings import SETTINGS
from engine.threads import checkpoint

# With fewer rows than this for each design column, those that selection keeps look better on inner folds than they are.
_ROWS_TO_SELECT = 10


@dataclass(frozen=True, eq=False)
class Pipeline(FittedClassifier):
    """Steps, and then a classifier of the columns that they make."""

    steps: tuple[Step, ...]
    final: FittedClassifier
    chosen: dict[str, Any] = field(default_factory=dict, kw_only=True)  # what was chosen on the way, as JSON values

    @staticmethod
    def of(fitted: FittedClassifier) -> "Pipeline":
        """Any fit as a pipeline. One that was made from moments alone has no steps and chose nothing."""
        return fitted if isinstance(fitted, Pipeline) else Pipeline(fitted.fill, fitted.intercept, (), fitted)

    @property
    def recalibration(self) -> Recalibration | None:
        return next((step for step in self.steps[-1:] if isinstance(step, Recalibration)), None)

    def scores(self, rows: DesignMatrix) -> np.ndarray:
        parts = blocks(len(rows), max(len(self.final.fill), len(self.fill)) // 8)
        scores = np.hstack([self.final.scores(transformed(rows[block], self.steps)) for block in parts])
        return scores if (last := self.recalibration) is None else last.temperature * scores + last.offsets[:, None]

    def score_expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        scores = self.final.score_expressions(*transformed_expressions(layout, values, self.steps))
        if (last := self.recalibration) is None:
            return scores
        return [scaled(score, last.temperature) + offset for score, offset in zip(scores, last.offsets, strict=True)]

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
    if not ((steps := Pipeline.of(fitted).steps) and isinstance(kept := steps[0], KeptColumns)):
        return list(range(len(layout.columns))), fitted
    places = sorted(layout.places[name] for name in kept.names)
    return places, replace(fitted, fill=fitted.fill[np.isin(layout.owner, places)])


def makes_choices(options: Options) -> bool:
    """Whether a fit chooses columns, a penalty or a calibration by the classes, which ordinary p-values ignore."""
    return any(options[option] for option in CHOICES)


def has_fast_routes(options: Options) -> bool:
    """Whether the fits of training parts follow from the moments that were gathered once."""
    return not (makes_choices(options) or steps_wanted(options.settings))


def fit_model(spec: ModelSpec, training: Training, options: Options) -> FittedClassifier:
    if has_fast_routes(options):
        return spec.fit(training, options)
    if training.size > SEARCH_ROWS:  # a long table's arrays are too large for the gaps that earlier fits left
        return_freed_memory()
    check_memory(
        32 * training.size * training.layout.height, "Fitting with these settings", f"Use a sample {setting('sample')}."
    )
    return replace(fit_pipeline(spec, training, options), fill=training.fill)


def fit_parts(
    spec: ModelSpec, whole: Training, parts: Iterable[Training], options: Options
) -> Iterator[FittedClassifier]:
    if spec.fit_parts and has_fast_routes(options):
        return spec.fit_parts(whole, parts, options)
    return (fit_model(spec, part, options) for part in parts)


def ranked_columns(spec: ModelSpec, data: LabelledRows, options: Options, most: int) -> list[str]:
    """The `most` columns that this model would keep, in the order in which they enter."""
    spec = spec.selects_like or spec
    usable, tuning = _unaliased(spec, data.rows.layout), spec.tuning_under(options)
    data = replace(data, rows=usable.transform(data.rows)) if usable else data
    curved = "linearity" not in spec.description.assumptions or bool(options[TUNE] and tuning)
    return column_names(data.rows.layout, forward_selection(data, most, curved, options[TUNE] or options[BLANK_FLAGS]))


def _unaliased(spec: ModelSpec, layout: Layout) -> KeptColumns | None:
    if "collinearity" in spec.description.assumptions and layout.aliased.any():
        return KeptColumns(tuple(column_names(layout, np.flatnonzero(~layout.aliased))))
    return None


def _selects(layout: Layout, options: Options) -> bool:
    return (options[MAX_FEATURES] or len(layout.columns)) < len(layout.columns)


def _needs_refits(spec: ModelSpec, layout: Layout, rows: int, options: Options) -> bool:
    """Whether recalibration must repeat the whole fit in each inner fold, as tuning gives none or a flattered one."""
    if options[TUNE] and spec.tuning_under(options):
        return options[RECALIBRATE] or (_selects(layout, options) and rows < _ROWS_TO_SELECT * layout.width)
    return options[RECALIBRATE] or (options[TUNE] and not spec.tuning)


def fit_pipeline(spec: ModelSpec, training: Training, options: Options, ranked: list[str] | None = None) -> Pipeline:
    """`ranked` spares finding `ranked_columns` again. The `fill` is all zeros."""
    # The copy of the rows is not kept here, so that it is freed once a step has made another.
    rows = partial(training.rows_to_tune, options.settings) if makes_choices(options) else training.rows_by_class
    if spec.own_steps or not makes_choices(options):
        return _uncalibrated(spec, rows(), options)
    # Everything is chosen under the training shares. Set priors then shift the scores.
    observed = replace(options, priors=None)
    screen = screened_size(training, observed)
    fitted = _uncalibrated(spec, rows(), observed, ranked, screen)
    if (screen or _needs_refits(spec, training.layout, training.size, options)) and (folds := InnerFolds.of(rows())):
        scores = folds.refitted_scores(lambda part: _uncalibrated(spec, part, observed, screen=screen))
        step, steps = calibrate(scores, folds).step(folds), fitted.steps
        if first := fitted.recalibration:
            step = Recalibration(step.temperature * first.temperature, step.temperature * first.offsets + step.offsets)
        chosen = fitted.chosen | {"temperature": step.temperature} | folds.chosen
        fitted = replace(fitted, steps=(*steps[: len(steps) - bool(first)], step), chosen=chosen)
    return _with_priors(fitted, training.count, options)


def _uncalibrated(
    spec: ModelSpec, data: LabelledRows, options: Options, ranked: list[str] | None = None, screen: int | None = None
) -> Pipeline:
    """The choice of columns, the steps that the settings ask for, and the model with its own tuning."""
    checkpoint()
    layout, tuning = data.rows.layout, spec.tuning_under(options)
    kept = _unaliased(spec, layout) if options[TUNE] else None
    if (most := options[MAX_FEATURES]) and _selects(layout, options):
        names = (ranked or ranked_columns(spec, data, options, most))[:most]
        kept = KeptColumns(tuple(sorted(names, key=layout.places.__getitem__)))
    chosen: dict[str, Any] = {}
    if screen:
        best = most_telling(replace(data, rows=kept.transform(data.rows)) if kept else data, screen)
        kept, chosen = best, {"screened_columns": len(best.names)}
    steps: list[Step] = [kept] if kept else []
    data = replace(data, rows=transformed(data.rows, steps))
    if spec.own_steps:  # they begin by keeping some of these columns
        return replace(Pipeline.of(spec.fit(Training.of(data), options)), fill=np.zeros(layout.width))
    for kind in steps_wanted(options.settings.replace(blank_flags=True) if options[TUNE] else options.settings):
        if not (tuning and options[TUNE] and kind in tuning.replaces):
            step = kind.fit(data, options.settings)
            if (rows := step.transform(data.rows)) is not data.rows:
                chosen |= step.chosen(data.rows.layout)
                data, steps = replace(data, rows=rows), [*steps, step]
    folds = InnerFolds.of(data) if makes_choices(options) else None
    fit = tuning.tune(folds, options) if folds and tuning and options[TUNE] else _textbook(spec, data, folds, options)
    chosen |= fit.chosen | (fit.steps[-1].chosen(layout) if fit.steps else {})
    chosen |= folds.chosen if folds and (fit.chosen or fit.steps) else {}
    chosen |= {"searched_rows": len(folds.truth)} if folds and folds.sample is not folds.data and fit.chosen else {}
    chosen = {key: value for key, value in chosen.items() if value not in ([], {})}
    final = fit.final
    return Pipeline(
        np.zeros(layout.width), final.intercept, (*steps, *fit.steps), final, notes=final.notes, chosen=chosen
    )


def _textbook(spec: ModelSpec, data: LabelledRows, folds: InnerFolds | None, options: Options) -> TunedFit:
    """The textbook model, with any option that is to be chosen for it."""
    tuning, chosen, notes = spec.tuning_under(options), {}, []
    if tuning and (auto := tuning.automatic) and (options[TUNE] or options[auto.switch]) and not options[auto.option]:
        chosen = {auto.option.name: auto.choose(folds, options) if folds else auto.fallback}
    if spec.tuning and not tuning and options[TUNE]:
        switch = next(switch for switch in spec.tuning.unless if options[switch])
        message = "{switch!s} was set by hand and is kept, so this model is not tuned."
        notes.append(Note.of("setting_unused", message, switch=f"{switch.label} {setting(switch.name)}"))
    elif not folds and (chosen or options[TUNE] or options[RECALIBRATE]):
        used = [
            phrase(", with {option!s} set to {value:g}", option=SETTINGS[name].label, value=value)
            for name, value in chosen.items()
        ]
        message = (
            "There are too few rows to tune on: that needs {least} rows, {least_in_class} in each "
            "of two classes, and more than one group or time. So this is the textbook model{used}."
        )
        notes.append(Note.of("too_few_to_tune", message, least=LEAST_ROWS, least_in_class=LEAST_IN_CLASS, used=used))
    training, more = without_aliases(data)
    final = spec.fit(training, options.replace(**chosen))
    return TunedFit((), replace(final, notes=(*notes, *more, *final.notes)), chosen)


def _with_priors(fitted: Pipeline, count: np.ndarray, options: Options) -> Pipeline:
    if options.priors is None:
        return fitted
    shift = np.where(count > 0, options.prior_shift(count), 0)
    if last := fitted.recalibration:
        return replace(fitted, steps=(*fitted.steps[:-1], replace(last, offsets=last.offsets + shift)))
    intercept = fitted.intercept + shift
    return replace(fitted, intercept=intercept, final=replace(fitted.final, intercept=intercept))


def choice_seconds(spec: ModelSpec, training: Training, options: Options) -> float:
    """What one fit's choices and imputation add to its time, at nominal speeds."""
    layout, rows, seconds = training.layout, min(training.size, SEARCH_ROWS), 0.0
    if (most := options[MAX_FEATURES]) and _selects(layout, options):
        seconds += most * (2e-3 + rows * layout.width * (1e-8 + 1e-10 * most))
        layout = Layout(layout.columns[:most])
    if options[IMPUTE]:
        seconds += len(layout.with_blanks) * (1e-3 + training.size * layout.width * (2e-8 + 4e-10 * layout.width))
    tuning = spec.tuning_under(options)
    if tuning and (options[TUNE] or (tuning.automatic and options[tuning.automatic.switch])):
        search = tuning.seconds(rows, layout, len(training.present), options.settings.defaults_version)
        search *= 0.7 + 0.3 * training.size / rows
        seconds += search if options[TUNE] else search / 4
    if not spec.own_steps and _needs_refits(spec, training.layout, training.size, options):
        seconds += 5 * (seconds + 3e-3 + 5e-8 * rows * layout.width + spec.seconds(training, options, rows, False))
    return seconds

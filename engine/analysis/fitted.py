"""The fitted models themselves: on every row of the training table, or on one training part."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from engine.analysis.cache import Cache
from engine.analysis.compare import model_options
from engine.analysis.result import PreparedData, Result
from engine.features.encoding import Feature
from engine.features.matrix import DesignMatrix
from engine.features.steps import Recalibration, Step, transformed
from engine.models.classifier import FittedClassifier, LinearClassifier
from engine.models.collinearity import without_aliases
from engine.models.options import Options
from engine.models.pipeline import Pipeline, fit_model, fit_parts
from engine.models.registry import MODELS
from engine.models.training import Training
from engine.settings import SETTINGS, Number, Settings
from engine.threads import blas_threads_for


@dataclass(frozen=True, eq=False)
class FullFit:
    """One model, from the user's columns (`inputs`) through any steps to the `features` that its classifier sees."""

    model: str
    options: Options
    whole: Training
    inputs: tuple[Feature, ...]
    scorer: FittedClassifier  # of the inputs
    cache: Cache
    seed: int = 0

    @property
    def classes(self) -> tuple[str, ...]:
        return self.whole.data.classes

    @property
    def steps(self) -> tuple[Step, ...]:
        return Pipeline.of(self.scorer).steps

    @property
    def classifier(self) -> FittedClassifier:
        """Of the features, before any recalibration."""
        return Pipeline.of(self.scorer).final

    @property
    def recalibration(self) -> Recalibration | None:
        return Pipeline.of(self.scorer).recalibration

    @property
    def linear(self) -> LinearClassifier:
        """A linear classifier with its recalibration multiplied in."""
        linear, last = self.classifier, self.recalibration
        assert isinstance(linear, LinearClassifier)
        if last is None:
            return linear
        intercept = last.temperature * linear.intercept + last.offsets
        return replace(linear, intercept=intercept, weights=last.temperature * linear.weights)

    @property
    def chosen(self) -> dict[str, Any]:
        return Pipeline.of(self.scorer).chosen

    @property
    def final_options(self) -> Options:
        """With the values that tuning chose for the model's own options."""
        numbers = {name: value for name, value in self.chosen.items() if isinstance(SETTINGS.get(name), Number)}
        return replace(self.options.replace(**numbers), chosen=self.chosen)

    @cached_property
    def training(self) -> Training:
        """The training rows as features, which after any steps is a copy."""
        if not self.steps:
            return self.whole

        def after_steps() -> Training:
            data = self.whole.rows_by_class()
            return without_aliases(replace(data, rows=transformed(data.rows, self.steps)))[0]

        return self.cache.get(("after steps", self.model), self.options.settings, after_steps)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        if not self.steps:
            return self.inputs
        known = {replace(feature.column, aliased=False): feature for feature in self.inputs}
        return tuple(
            known.get(replace(column, aliased=False)) or Feature(column, "categorical" if column.levels else "numeric")
            for column in transformed(self.whole.data.rows[:1], self.steps).layout.columns
        )

    def sample_rows(self, most: int) -> DesignMatrix:
        """A random few training rows, the same each time."""
        size = self.whole.size  # the training rows always come first in the matrix
        return self.whole.data.rows[self.whole.data.sampling[:size].draw(size, most, np.random.default_rng(0))]


def fit_all_rows(prepared: PreparedData, settings: Settings, model: str) -> FittedClassifier:
    spec, options = MODELS[model], model_options(prepared.design, settings, model)
    with blas_threads_for(len(prepared.design.features)):
        fit = partial(fit_model, spec, prepared.folds.whole, options)
        return prepared.cache.get(("full fit", model), spec.fit_key(settings), fit)


def fit_part(result: Result, model: str, part: Training) -> FittedClassifier:
    """The very fit that scored the rows which this training part holds out."""
    spec, folds = MODELS[model], result.prepared.folds
    if part is folds.whole:
        return fit_all_rows(result.prepared, result.settings, model)
    options = model_options(result.prepared.design, result.settings, model)

    def fit() -> FittedClassifier:
        if folds.evaluated.split.cross_validated:  # this route needs no copy of the training rows
            return next(fit_parts(spec, folds.whole, [part], options))
        return fit_model(spec, part, options)

    return result.cache.get(("part fit", model), (part.held_out.start, spec.fit_key(result.settings)), fit)


def full_fit(result: Result, model: str) -> FullFit:
    prepared, settings = result.prepared, result.settings
    options, scorer = model_options(prepared.design, settings, model), fit_all_rows(prepared, settings, model)
    return FullFit(model, options, prepared.folds.whole, prepared.design.features, scorer, result.cache, settings.seed)


def stratified_sample(truth: np.ndarray, most: int) -> np.ndarray:
    """The places of about `most` rows: each class's share of them, but enough of a rare class to be seen."""
    if len(truth) <= most:
        return np.arange(len(truth))
    counts, random = np.bincount(truth), np.random.default_rng(0)
    quotas = np.minimum(counts, np.maximum(most * counts // len(truth), most // (2 * len(counts))))
    chosen = [
        random.choice(np.flatnonzero(truth == k), quota, replace=False) for k, quota in enumerate(quotas) if quota
    ]
    return np.sort(np.concatenate(chosen))

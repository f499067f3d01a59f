"""The models fitted on every row of the training table, as opposed to the fits that were measured."""

from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.compare import Memo, model_options, no_memo
from engine.analysis.result import PreparedData, Result
from engine.features.encoding import Feature
from engine.features.steps import Step
from engine.models.classifier import FittedClassifier
from engine.models.options import Options
from engine.models.pipeline import Pipeline, fit_model, training_after
from engine.models.registry import MODELS
from engine.models.training import Training
from engine.settings import Settings


@dataclass(frozen=True, eq=False)
class FullFit:
    """One model as it sees the training table: after any preparation steps, whose columns are then its features."""

    model: str
    options: Options
    training: Training
    features: tuple[Feature, ...]
    classifier: FittedClassifier
    steps: tuple[Step, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.training.data.classes


def fit_all_rows(prepared: PreparedData, settings: Settings, model: str, memo: Memo = no_memo) -> FittedClassifier:
    spec, options = MODELS[model], model_options(prepared.design, settings, model)
    return memo(("full fit", model, spec.fit_key(settings)), lambda: fit_model(spec, prepared.folds.whole, options))


def full_fit(result: Result, model: str, memo: Memo = no_memo) -> FullFit:
    design, whole = result.prepared.design, result.prepared.folds.whole
    fitted, options = (
        fit_all_rows(result.prepared, result.settings, model, memo),
        model_options(design, result.settings, model),
    )
    if not isinstance(fitted, Pipeline):
        return FullFit(model, options, whole, design.features, fitted)
    key = ("after steps", model, MODELS[model].fit_key(result.settings))
    training = memo(key, lambda: training_after(whole.rows_by_class(), fitted.steps))
    known = {replace(feature.column, aliased=False): feature for feature in design.features}
    features = tuple(
        known.get(replace(column, aliased=False)) or Feature(column, "categorical" if column.levels else "numeric")
        for column in training.layout.columns
    )
    return FullFit(model, options, training, features, replace(fitted.final, notes=fitted.notes), fitted.steps)


def points_to_draw(truth: np.ndarray, most: int) -> np.ndarray:
    """The places of about `most` rows: each class's share of them, but enough of a rare class to be seen."""
    if len(truth) <= most:
        return np.arange(len(truth))
    counts, random = np.bincount(truth), np.random.default_rng(0)
    quotas = np.minimum(counts, np.maximum(most * counts // len(truth), most // (2 * len(counts))))
    chosen = [
        random.choice(np.flatnonzero(truth == k), quota, replace=False) for k, quota in enumerate(quotas) if quota
    ]
    return np.sort(np.concatenate(chosen))

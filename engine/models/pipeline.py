"""Fit a model after the preparation steps that its settings ask for. With none, it is fitted from the moments alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.features.matrix import DesignMatrix, LabelledRows, blocks
from engine.features.steps import Step, steps_wanted, transformed
from engine.models.classifier import FittedClassifier
from engine.models.collinearity import without_aliases
from engine.models.moments import class_moments
from engine.models.options import Options
from engine.models.spec import ModelSpec
from engine.models.training import Training


@dataclass(frozen=True, eq=False)
class Pipeline(FittedClassifier):
    """Steps, and then a classifier of the columns that they make."""

    steps: tuple[Step, ...]
    final: FittedClassifier

    def scores(self, rows: DesignMatrix) -> np.ndarray:
        parts = blocks(len(rows), len(self.final.fill))
        return np.hstack([self.final.scores(transformed(rows[block], self.steps)) for block in parts])

    def contributions(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """A column made from several of the user's shares its part equally among them."""
        made = transformed(rows, self.steps)
        average, parts = self.final.contributions(made, classes)
        shares = np.zeros((len(rows.layout.columns), len(made.layout.columns)))
        for j, column in enumerate(made.layout.columns):
            sources = [rows.layout.places[name] for name in column.sources or (column.name,)]
            shares[sources, j] = 1 / len(sources)
        return average, shares @ parts


def training_after(data: LabelledRows, steps: Iterable[Step]) -> Training:
    data = replace(data, rows=transformed(data.rows, steps))
    return without_aliases(data, class_moments(data))[0]


def fit_model(spec: ModelSpec, training: Training, options: Options) -> FittedClassifier:
    if not (wanted := steps_wanted(options.settings)):
        return spec.fit(training, options)
    data, steps = training.rows_by_class(), []
    for kind in wanted:
        steps.append(kind.fit(data, options.settings))
        data = replace(data, rows=steps[-1].transform(data.rows))
    prepared, notes = without_aliases(data, class_moments(data))
    final = spec.fit(prepared, options)
    return Pipeline(training.fill, final.intercept, tuple(steps), final, notes=(*notes, *final.notes))


def has_fast_routes(options: Options) -> bool:
    """Whether the fits of training parts follow from the moments that were gathered once."""
    return not steps_wanted(options.settings)


def fit_parts(
    spec: ModelSpec, whole: Training, parts: Iterable[Training], options: Options
) -> Iterator[FittedClassifier]:
    if spec.fit_parts and has_fast_routes(options):
        return spec.fit_parts(whole, parts, options)
    return (fit_model(spec, part, options) for part in parts)

"""All that the rest of Fourfold knows about a model."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.features.matrix import Layout
from engine.features.steps import Step
from engine.models.classifier import FittedClassifier
from engine.models.options import Options
from engine.models.training import Training
from engine.models.tuning.inner import InnerFolds, TunedFit
from engine.settings import Setting, Settings, Stage


@dataclass(frozen=True, kw_only=True)
class Description:
    """A model in words, for the pages and the report."""

    method: str  # follows the model's name in a report's methods
    summary: str  # how it learns, for someone who is not a statistician
    formula: str  # class k's score, in LaTeX
    symbols: str  # follows "For class k,"
    parameters: str  # what it has to estimate
    # Any of normality, covariances, independence, linearity, collinearity and separation.
    assumptions: tuple[str, ...] = ()
    # How the Models page shows a fit: "coefficients", "discriminants", "covariances", "densities", "points",
    # or a plain table.
    view: str = "parameters"


@dataclass(frozen=True, kw_only=True)
class AutomaticOption:
    """An option that is chosen on inner folds when `switch` is on, unless it was set by hand."""

    switch: Setting[bool]
    option: Setting[float]
    choose: Callable[[InnerFolds, Options], float]
    fallback: float  # when the rows are too few for inner folds


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """How a model is tuned. One that has none is only given blank flags and recalibrated."""

    method: str  # follows "When tuned, it" in a report's methods
    tune: Callable[[InnerFolds, Options], TunedFit]
    # Seconds at nominal speeds, given the rows searched, the columns' layout, the classes and the defaults' version.
    seconds: Callable[[int, Layout, int, int], float]
    automatic: AutomaticOption | None = None
    replaces: tuple[type[Step], ...] = ()  # steps whose settings `tune` honours in its own way
    unless: tuple[Setting[bool], ...] = ()  # switches that ask for another way of fitting, which is then kept


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """The functions with defaults are faster routes to the answers of `fit`, or say more about it."""

    key: str
    name: str
    colour: str  # one that shows on a light and on a dark background
    dash: str = "longdash"
    description: Description
    fit: Callable[[Training, Options], FittedClassifier]
    classifier: type[FittedClassifier]  # what `fit` returns; it scores rows, explains them, and is saved
    options: tuple[Setting[Any], ...] = ()
    tuning: Tuning | None = None
    by_default: bool = True  # otherwise it is compared only when asked for, and is not in the Lab
    # `fit` returns a Pipeline whose steps replace those that the settings ask for, and tuning and recalibration.
    own_steps: bool = False
    selects_like: "ModelSpec | None" = None  # under `max_features`, it takes the columns that this model takes
    complexity: int = 9  # among models that tie, the lowest is recommended
    # Many training parts at once, given the whole that they are parts of.
    fit_parts: Callable[[Training, Iterable[Training], Options], Iterator[FittedClassifier]] | None = None
    # Each row's scores without its prior from a fit to all other rows, and the rows for which these are not exact.
    leave_one_out: Callable[[Training, Options], tuple[np.ndarray, np.ndarray] | None] | None = None
    # Seconds that a fit to this many rows takes beyond the moments, at nominal speeds: from a near answer, or afresh.
    seconds: Callable[[Training, Options, int, bool], float] = lambda training, options, rows, warm: 0.0
    # The free parameters of a fit; by default, the numbers that it stores.
    count_parameters: Callable[[Training, Any], int] = lambda training, fitted: fitted.stored_numbers
    # If the classes are Gaussian, each one's covariance in the training coordinates, or in those at some places.
    covariances: Callable[..., dict[int, np.ndarray]] | None = None

    def tuning_under(self, options: Options) -> Tuning | None:
        return None if self.tuning and any(options[switch] for switch in self.tuning.unless) else self.tuning

    def fit_key(self, settings: Settings) -> Settings:
        """All that this model's fits depend on, besides the tables. A fit sees no other setting."""
        return settings.only([*settings.through(Stage.FIT).to_dict(), *(option.name for option in self.options)])

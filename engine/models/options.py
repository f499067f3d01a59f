"""What a fit is told: its settings, and the priors in the order of the classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from engine.errors import FourfoldError, quoted
from engine.features.encoding import Feature
from engine.settings import Choice, Number, Setting, Settings, Stage, Switch
from engine.tables.lookup import places_of

T = TypeVar("T")

ESTIMATOR = Choice(
    "unbiased",
    "Variances",
    "Unbiased matches R, and maximum likelihood matches scikit-learn. It matters only with few rows.",
    Stage.MODEL,
    name="estimator",
    choices={"unbiased": "Unbiased, as in R", "mle": "Maximum likelihood"},
)
TUNE = Switch(
    False,
    "Tuned",
    "Lets each model fit curves, guard against overfitting and correct its probabilities, from its training rows.",
    Stage.FIT,
    name="tune",
)
MAX_FEATURES = Number[int | None](
    None,
    "Use at most N columns",
    "Each model picks at most this many columns, from its training rows alone.",
    Stage.FIT,
    name="max_features",
    low=1,
    high=1000,
    unset="all",
)
RECALIBRATE = Switch(
    False,
    "Recalibrate probabilities",
    "Corrects probabilities that are too confident or too cautious.",
    Stage.FIT,
    name="recalibrate",
)
AUTO_SHRINKAGE = Switch(
    False,
    "Automatic shrinkage",
    "LDA and QDA choose their shrinkage by cross-validation, unless you set it.",
    Stage.MODEL,
    name="auto_shrinkage",
)
AUTO_RIDGE = Switch(
    False,
    "Automatic ridge penalty",
    "Logistic regression chooses its ridge penalty by cross-validation, unless you set it.",
    Stage.MODEL,
    name="auto_ridge",
)
# The settings under which a fit makes choices by the classes.
CHOICES: tuple[Setting[Any], ...] = (TUNE, MAX_FEATURES, RECALIBRATE, AUTO_SHRINKAGE, AUTO_RIDGE)
for _option in CHOICES:
    Settings.declare(_option)


@dataclass(frozen=True, eq=False)
class Options:
    settings: Settings = field(default_factory=Settings)
    priors: np.ndarray | None = None  # None stands for the training shares
    chosen: Mapping[str, Any] = field(default_factory=dict)  # by tuning; see FullFit.final_options
    # For a model with steps of its own: the positive class, and how each column was read.
    focus: int = 1
    features: Mapping[str, Feature] = field(default_factory=dict)

    def __getitem__(self, option: Setting[T]) -> T:
        return self.settings[option]

    def replace(self, **changes: Any) -> "Options":
        return replace(self, settings=self.settings.replace(**changes))

    @property
    def ddof(self) -> int:
        """Degrees of freedom that a variance gives up for each mean."""
        return int(self[ESTIMATOR] == "unbiased")

    def log_priors(self, count: np.ndarray) -> np.ndarray:
        """A class with no training rows cannot be predicted, whatever its prior."""
        weights = count if self.priors is None else self.priors * (count > 0)
        with np.errstate(divide="ignore"):
            return np.log(weights / weights.sum())

    def prior_shift(self, count: np.ndarray) -> np.ndarray:
        """What to add to scores that were learned under the training shares, so that the priors take their place."""
        return self.log_priors(count) - np.log(np.where(count > 0, count, 1) / count.sum())


def prior_weights(settings: Settings, classes: Sequence[str]) -> np.ndarray | None:
    """A weight for each class, or None for the training shares."""
    if isinstance(settings.priors, str):
        return np.ones(len(classes)) if settings.priors == "equal" else None
    labels, shares = zip(*settings.priors, strict=True)
    places = places_of(labels, classes)[:-1]
    if sorted(places) != list(range(len(classes))):
        raise FourfoldError(
            f"Priors were given for {quoted(labels)}, but the classes are {quoted(classes)}. Give one for each."
        )
    return np.array(shares)[np.argsort(places)]

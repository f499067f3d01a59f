"""The models, in the order in which they stand side by side."""

from engine.models.lda import LDA
from engine.models.logistic import LOGISTIC
from engine.models.naive_bayes import NAIVE_BAYES
from engine.models.qda import QDA
from engine.models.scorecard import SCORECARD
from engine.models.spec import ModelSpec
from engine.settings import MODEL_NAMES, Settings, Stage

MODELS: dict[str, ModelSpec] = {}
DEFAULT_MODELS: dict[str, ModelSpec] = {}  # those that are compared unless others are asked for, and the Lab's


def register(*specs: ModelSpec) -> None:
    for spec in specs:
        MODELS[spec.key], MODEL_NAMES[spec.key] = spec, spec.name
        if spec.by_default:
            DEFAULT_MODELS[spec.key] = spec
        for option in spec.options:
            Settings.declare(option)
    Settings.models.default = tuple(DEFAULT_MODELS)


def fits_key(settings: Settings) -> Settings:
    """All that the compared models' fits depend on, besides the tables."""
    options = (option.name for model in settings.models for option in MODELS[model].options)
    return settings.only([*settings.through(Stage.COMPARE).to_dict(), *options])


register(LOGISTIC, LDA, QDA, NAIVE_BAYES, SCORECARD)

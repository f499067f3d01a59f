"""The models, in the order in which they stand side by side."""

from engine.models.lda import LDA
from engine.models.logistic import LOGISTIC
from engine.models.naive_bayes import NAIVE_BAYES
from engine.models.qda import QDA
from engine.models.spec import ModelSpec
from engine.settings import MODEL_NAMES, Settings

MODELS: dict[str, ModelSpec] = {}


def register(*specs: ModelSpec) -> None:
    for spec in specs:
        MODELS[spec.key], MODEL_NAMES[spec.key] = spec, spec.name
        for option in spec.options:
            Settings.declare(option)
    Settings.models.default = tuple(MODELS)


register(LOGISTIC, LDA, QDA, NAIVE_BAYES)

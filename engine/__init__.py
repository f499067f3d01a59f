"""Fourfold without a browser. The names in __all__ are the public interface; the modules behind them may change."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from engine.api import Comparison, FittedModel, compare
from engine.errors import FourfoldError
from engine.tables.samples import load_sample
from engine.version import __version__

if TYPE_CHECKING:
    from engine.models.estimators import LDA, QDA, LogisticRegression, NaiveBayes

__all__ = [
    "LDA",
    "QDA",
    "Comparison",
    "FittedModel",
    "FourfoldError",
    "LogisticRegression",
    "NaiveBayes",
    "__version__",
    "compare",
    "load_sample",
]


def __getattr__(name: str) -> Any:
    """The classifiers load on first use: importing scikit-learn takes longer than most comparisons."""
    if name in ("LDA", "QDA", "LogisticRegression", "NaiveBayes"):
        return getattr(import_module("engine.models.estimators"), name)
    raise AttributeError(f"module 'engine' has no attribute '{name}'")

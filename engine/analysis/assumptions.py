"""The assumption checks of one comparison."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from engine.analysis.diagnostics import covariances, independence, linearity, normality, stability
from engine.analysis.diagnostics.finding import Finding
from engine.analysis.diagnostics.sample import draw_sample
from engine.analysis.result import Result
from engine.models.registry import MODELS, fits_key
from engine.threads import one_blas_thread

CHECKS = ("normality", "covariances", "independence", "linearity", "collinearity", "separation")
T = TypeVar("T")


def _on_first_read(compute: Callable[["AssumptionChecks"], T]) -> cached_property[T]:
    return cached_property(one_blas_thread()(compute))


class AssumptionChecks:
    """Each check runs when it is first read. None depends on the threshold, the metric or the positive class."""

    def __init__(self, result: Result) -> None:
        self._training, self._settings = result.prepared.folds.whole, result.settings
        self._needs_overlap = bool(models_assuming(result, "separation"))

    sample = _on_first_read(lambda self: draw_sample(self._training, self._settings.seed))
    normality = _on_first_read(lambda self: normality.check(self.sample))
    covariances = _on_first_read(lambda self: covariances.check(self.sample))
    independence = _on_first_read(lambda self: independence.check(self.sample))
    linearity = _on_first_read(lambda self: linearity.check(self.sample))
    collinearity = _on_first_read(lambda self: stability.collinearity(self._training))
    separation = _on_first_read(lambda self: stability.separation(self._training, self._needs_overlap))

    @property
    def findings(self) -> dict[str, Finding[Any]]:
        return {key: getattr(self, key) for key in CHECKS}

    @property
    def scope(self) -> str:
        """Which rows and columns were checked, and when an assumption counts as not met."""
        rule = "An assumption counts as not met when the departure is both beyond chance and large enough to matter."
        grouped = " The tests take rows to be independent, so with grouped rows trust the sizes over the p-values."
        return f"{self.sample.scope} {rule}{grouped * (self._settings.group is not None)}"


def checks_of(result: Result) -> AssumptionChecks:
    return result.cache.get("checks", fits_key(result.settings), lambda: AssumptionChecks(result))


def models_assuming(result: Result, check: str) -> list[str]:
    return [model for model in result.scored if check in MODELS[model].description.assumptions]

"""The assumption checks of one comparison."""

from functools import cached_property
from typing import Any

from engine.analysis.compare import Memo, no_memo
from engine.analysis.diagnostics import covariances, independence, linearity, normality, stability
from engine.analysis.diagnostics.finding import SKIPPED, Finding
from engine.analysis.diagnostics.sample import DiagnosticSample, draw_sample
from engine.analysis.result import Result
from engine.models.registry import MODELS
from engine.settings import Stage
from engine.threads import one_blas_thread

CHECKS = ("normality", "covariances", "independence", "linearity", "collinearity", "separation")


class Checks:
    """Each check runs when it is first read. None depends on the threshold, the metric or the positive class."""

    def __init__(self, result: Result) -> None:
        self._training, self._settings = result.prepared.folds.whole, result.settings
        self._needs_overlap = bool(models_assuming(result, "separation"))

    @cached_property
    @one_blas_thread()
    def sample(self) -> DiagnosticSample:
        return draw_sample(self._training, self._settings.seed)

    @cached_property
    @one_blas_thread()
    def normality(self) -> Finding[normality.Normality]:
        return normality.check(self.sample)

    @cached_property
    @one_blas_thread()
    def covariances(self) -> Finding[covariances.Covariances]:
        return covariances.check(self.sample)

    @cached_property
    @one_blas_thread()
    def independence(self) -> Finding[independence.Independence]:
        return independence.check(self.sample)

    @cached_property
    @one_blas_thread()
    def linearity(self) -> Finding[linearity.Linearity]:
        return linearity.check(self.sample)

    @cached_property
    @one_blas_thread()
    def collinearity(self) -> Finding[dict[str, float]]:
        return stability.collinearity(self._training)

    @cached_property
    @one_blas_thread()
    def separation(self) -> Finding[stability.Margins]:
        if not self._needs_overlap:
            return Finding(SKIPPED, "None of the fitted models needs the classes to overlap")
        return stability.separation(self._training)

    @property
    def findings(self) -> dict[str, Finding[Any]]:
        return {key: getattr(self, key) for key in CHECKS}

    @property
    def scope(self) -> str:
        """Which rows and columns were checked, and when an assumption counts as not met."""
        rule = "An assumption counts as not met when the departure is both beyond chance and large enough to matter."
        grouped = " The tests take rows to be independent, so with grouped rows trust the sizes over the p-values."
        return f"{self.sample.scope} {rule}{grouped * (self._settings.group is not None)}"


def checks_of(result: Result, memo: Memo = no_memo) -> Checks:
    return memo(("checks", result.settings.through(Stage.COMPARE)), lambda: Checks(result))


def models_assuming(result: Result, check: str) -> list[str]:
    return [model for model in result.scored if check in MODELS[model].description.assumptions]

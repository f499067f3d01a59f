"""The assumption checks of one comparison, and what each one means for which model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.analysis.diagnostics import covariances, independence, linearity, normality, stability
from engine.analysis.diagnostics.finding import FLAGGED, QUIET, SKIPPED, Finding, p_text
from engine.analysis.diagnostics.sample import DiagnosticSample, draw_sample
from engine.analysis.result import Result
from engine.settings import MODEL_NAMES
from engine.threads import one_blas_thread

STATUS_WORDS = {FLAGGED: "Flagged", QUIET: "Not flagged", SKIPPED: "Does not apply"}


@dataclass(frozen=True)
class Assumption:
    name: str
    flaw: str  # what a flag has found, for the middle of a sentence
    models: tuple[str, ...]
    effect: str  # a format for the effect size
    matters_from: float | None
    meaning: str  # of a flag

    def effect_text(self, finding: Finding[Any]) -> str:
        return "" if finding.effect is None else self.effect.format(finding.effect)


ASSUMPTIONS = {
    "normality": Assumption(
        "Bell-shaped classes",
        "classes that are not bell-shaped",
        ("lda", "qda", "nb"),
        "{:.1%} off the line",
        normality.OFF_THE_LINE,
        "LDA, QDA and Gaussian naive Bayes fit a bell curve to each class, so their probabilities can be off where "
        "the shape is not one. Logistic regression assumes no shape. A logarithm (on the Data page) often cures a "
        "long tail, and naive Bayes can take another density.",
    ),
    "covariances": Assumption(
        "Equal spreads",
        "unequal spreads",
        ("lda",),
        "distance {:.2f}",
        float(np.log(covariances.RATIO)),
        "LDA gives every class the same spreads and correlations (one covariance). Where they differ the best "
        "boundary curves, and QDA can follow it if each class has rows enough.",
    ),
    "independence": Assumption(
        "Independent columns",
        "related columns",
        ("nb",),
        "strength {:.2f}",
        independence.STRENGTH,
        "Naive Bayes treats each column as fresh evidence, so it counts related columns twice and becomes too sure. "
        "It can still rank rows well. The other three allow for correlation.",
    ),
    "linearity": Assumption(
        "Straight log-odds",
        "a bend in the log-odds",
        ("logistic", "lda"),
        "bends save {:.1%}",
        linearity.GAIN,
        "Logistic regression and LDA give each step in a column the same effect on the log-odds, and more rows will "
        "not teach them a bend. QDA and naive Bayes can bend, and a logarithm may straighten the column.",
    ),
    "collinearity": Assumption(
        "No repeated columns",
        "nearly repeated columns",
        ("logistic", "lda", "qda"),
        "inflation {:,.1f}",
        stability.INFLATION,
        "When columns nearly repeat one another (collinearity), their separate weights are unstable and should not "
        "be read one by one. Predictions suffer far less. Drop one of them, or add a ridge penalty or shrinkage.",
    ),
    "separation": Assumption(
        "Overlapping classes",
        "perfect separation",
        ("logistic",),
        "{:.1%} misplaced",
        None,
        "Where classes are perfectly separated, ordinary logistic regression's weights grow without end, so it needs "
        "a penalty and has no p-values. LDA, QDA and naive Bayes are untroubled.",
    ),
}


class Checks:
    """Each check runs when it is first read. None depends on the threshold, the metric or the positive class."""

    def __init__(self, result: Result) -> None:
        self._training, self._settings = result.prepared.folds.whole, result.settings
        self._has_logistic = "logistic" in result.scored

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
    def separation(self) -> Finding[stability.Leads]:
        if not self._has_logistic:
            return Finding(SKIPPED, "Logistic regression was not fitted")
        return stability.separation(self._training)

    @property
    def findings(self) -> dict[str, Finding[Any]]:
        return {key: getattr(self, key) for key in ASSUMPTIONS}

    @property
    def scope(self) -> str:
        """Which rows and columns were checked, and when a flag is raised."""
        rule = "A flag needs a departure that is both beyond chance and large enough to matter."
        grouped = " The tests take rows to be independent, so with grouped rows trust the sizes over the p-values."
        return f"{self.sample.scope} {rule}{grouped * (self._settings.group is not None)}"


def assumption_table(result: Result, checks: Checks | None = None) -> pd.DataFrame:
    """Six rows of plain text, indexed by the assumption. `Checks.scope` is its caption."""
    rows = {}
    for key, finding in (checks or Checks(result)).findings.items():
        assumption = ASSUMPTIONS[key]
        rows[assumption.name] = {
            "Result": STATUS_WORDS[finding.status],
            "Evidence": f"{finding.summary}.",
            "Size": assumption.effect_text(finding),
            "p": "" if finding.p_value is None else p_text(finding.p_value),
            "Matters to": ", ".join(MODEL_NAMES[model] for model in assumption.models),
        }
    return pd.DataFrame.from_dict(rows, orient="index")

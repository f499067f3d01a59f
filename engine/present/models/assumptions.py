"""The six checks of the models' assumptions: in a table, and each in pictures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine.analysis.assumptions import AssumptionChecks, models_assuming
from engine.analysis.decisions import verdict_of
from engine.analysis.diagnostics import covariances, independence, linearity, normality, stability
from engine.analysis.diagnostics.finding import FLAGGED, QUIET, SKIPPED, Finding
from engine.analysis.result import Result
from engine.errors import counted, joined
from engine.present.charts import assumptions as charts
from engine.present.charts.style import MOST_BARS
from engine.present.models.reasons import is_textbook, verdict_reason
from engine.present.models.shared import p_clause
from engine.present.palette import NEUTRAL, class_key
from engine.present.sections import Answer, Blocks, Caption, Chart, Grid, Key, Method, Notes, Panels, Section
from engine.present.wording import named_notes
from engine.settings import MODEL_NAMES

STATUS_WORDS = {FLAGGED: "⚠\u00a0Not\u00a0met", QUIET: "No clear problem", SKIPPED: "Does not apply"}
_PLOTS = 3


@dataclass(frozen=True)
class Assumption:
    name: str
    flaw: str  # what breaks it, for the middle of a sentence
    size: Callable[[float], str]  # of the departure
    matters_from: float | None
    meaning: str  # of a departure
    pictures: Callable[[Result, AssumptionChecks, Any, str | None], Blocks]  # of a detail, for one of `check_choices`


def why_section(result: Result, checks: AssumptionChecks) -> Section:
    """The verdict, and what the checks make of it."""
    verdict = verdict_of(result)
    flaws = joined(ASSUMPTIONS[key].flaw for key, finding in checks.findings.items() if finding.flagged)
    if not flaws:
        found = "The checks find no assumption clearly broken."
    elif not is_textbook(result):
        found = (
            f"In the columns as they are, the checks find {flaws}. Tuning or preparation can allow for some of that."
        )
    elif verdict.outcome == "too_close" and len(verdict.contenders) == len(result.scored):
        found = f"The checks find {flaws}, but that puts no model clearly behind."
    else:
        found = f"The checks find {flaws}, but nothing that clearly explains a gap between the models."
    failures = named_notes({model: [note] for model, note in result.failures.items()})
    return Section("", [Answer(verdict.headline, verdict_reason(result, checks) or found), Notes(failures)])


def assumptions_section(result: Result, checks: AssumptionChecks) -> Section:
    rows = {
        ASSUMPTIONS[key].name: {
            "Result": STATUS_WORDS[finding.status],
            "Evidence": f"{finding.summary}.\n{_measures(ASSUMPTIONS[key], finding)}",
            "Matters to": ", ".join(MODEL_NAMES[model] for model in models_assuming(result, key)),
        }
        for key, finding in checks.findings.items()
    }
    scope = f"{checks.scope} With few rows, a real problem can go unseen."
    if not is_textbook(result):
        scope += " The checks look at the columns as they are, so tuning may already have allowed for what they find."
    return Section("Assumptions", [Grid(pd.DataFrame.from_dict(rows, orient="index"), words=True), Method(scope)])


def _measures(assumption: Assumption, finding: Finding[Any]) -> str:
    size = "" if finding.effect is None else assumption.size(finding.effect)
    return size if finding.p_value is None else f"{size}, {p_clause(finding.p_value)}"


def check_choices(result: Result, checks: AssumptionChecks, key: str) -> list[str]:
    """What else a check can picture, the default first: classes for independence, and otherwise columns."""
    match getattr(checks, key).detail:
        case independence.Independence() as found:
            return [result.classes[k] for k in dict.fromkeys([found.k, *found.strength])]
        case normality.Normality() as found:
            return list(_by_shape(checks, found))[_PLOTS - 1 :]
        case linearity.Linearity() as found:
            return list(found.bends)[_PLOTS - 1 :]
    return []


def check_section(result: Result, checks: AssumptionChecks, key: str, choice: str | None = None) -> Section:
    finding, assumption = getattr(checks, key), ASSUMPTIONS[key]
    blocks: Blocks = [f"{finding.summary}. {assumption.meaning * finding.flagged}"]
    if finding.effect is not None and assumption.matters_from is not None:
        here, least = assumption.size(finding.effect), assumption.size(assumption.matters_from)
        blocks.append(Caption(f"Here: {here}. It starts to matter at {least}."))
    if finding.detail is not None:
        blocks += assumption.pictures(result, checks, finding.detail, choice)
    if not finding.flagged:
        blocks.append(Section("Why it would matter", [assumption.meaning], folded=True))
    return Section(assumption.name, blocks)


def _plotted(names: list[str], third: str | None) -> list[str]:
    return [*names[: _PLOTS - 1], third] if third else names[:_PLOTS]


def _by_shape(checks: AssumptionChecks, found: normality.Normality) -> dict[str, int]:
    return {checks.sample.column(shape.column).name: shape.column for shape in found.shapes}


def _normality(result: Result, checks: AssumptionChecks, found: normality.Normality, choice: str | None) -> Blocks:
    columns = _by_shape(checks, found)
    figures = [
        charts.qq_chart(name, normality.quantiles(checks.sample, columns[name]), result.classes)
        for name in _plotted(list(columns), choice)
    ]
    rows = {
        label: {
            "Skewness": f"{test.skewness:z,.2f}\n{p_clause(test.skewness_p)}",
            "Kurtosis": f"{test.kurtosis:,.2f}\n{p_clause(test.kurtosis_p)}",
            "Kurtosis if normal": f"{test.expected_kurtosis:,.2f}",
        }
        for label, test in found.mardia.items()
    }
    mardia = [Grid(pd.DataFrame.from_dict(rows, orient="index"))]
    return [
        Key(class_key(result.classes)),
        Panels(figures, max(len(figures), 2)),
        Caption("A bell-shaped (normal) class follows the dashed line. A curve means skew, and an S unusual tails."),
        Method(
            "Q-Q plots, in standard deviations from the class's mean. A normal class has a Q-Q R² (Shapiro and "
            "Francia's W′) near 1. The worst columns come first, and categorical ones are skipped."
        ),
        Section("All numeric columns together (Mardia's tests)", mardia, folded=True) if rows else None,
    ]


def _covariances(
    result: Result, checks: AssumptionChecks, found: covariances.Covariances, choice: str | None
) -> Blocks:
    figures = [charts.spread_ratio_chart(found, result.classes)]
    blocks: Blocks = [Key([*class_key(result.classes), ("╍", NEUTRAL, "What LDA assumes")])]
    if found.pair:
        ellipses = "Each ellipse holds 95% of a class, centred on 0, in the two columns whose correlation differs most."
        blocks += [Panels([*figures, charts.ellipse_chart(found, found.pair, result.classes)], 2), Caption(ellipses)]
    else:
        blocks.append(Panels(figures, 2))
    if box := found.box:
        test = (
            "The spread ratio is as if one class were that many times as wide in one direction. "
            f"Box's M gives chi-squared {box.chi_squared:,.2f} on {counted(box.degrees, 'degree')} of freedom "
            f"({p_clause(box.p_value)}). Heavy tails alone can make it reject, so the result rests on shuffling "
            f"rows between the classes up to {covariances.SHUFFLES} times."
        )
        blocks.append(Method(test))
    return blocks


def _independence(
    result: Result, checks: AssumptionChecks, found: independence.Independence, choice: str | None
) -> Blocks:
    k = found.k if choice is None else result.classes.index(choice)
    cut = f" Only the {MOST_BARS} most related columns are drawn." * (len(found.names) > MOST_BARS)
    return [
        Panels(
            [charts.association_chart(found.names, found.strength[k], result.classes[k])], 1 + (len(found.names) < 6)
        ),
        Caption(f"Within '{result.classes[k]}': 0 is unrelated, and 1 is the same information.{cut}"),
        Method(
            "It is the correlation without its sign for two numbers, the correlation ratio for a number and a "
            "category, and Cramér's V for two categories."
        ),
    ]


def _linearity(result: Result, checks: AssumptionChecks, found: linearity.Linearity, choice: str | None) -> Blocks:
    figures = [charts.linearity_chart(name, found.bends[name]) for name in _plotted(list(found.bends), choice)]
    return [
        Panels(figures, max(len(figures), 2)),
        Caption("Dots that stray from the line show a curved effect."),
        Method(
            f"The log-odds of '{found.labels[1]}' against '{found.labels[0]}', allowing for the other columns. The "
            "line is logistic regression's, and the dots are where the rows put it, with 95% intervals. A stretch "
            "with only one class has no dot. The log loss is measured on held-out rows, with and without curves and "
            "products of columns."
        ),
    ]


def _collinearity(result: Result, checks: AssumptionChecks, found: dict[str, float], choice: str | None) -> Blocks:
    cut = f" These are the {MOST_BARS} largest." * (len(found) > MOST_BARS)
    meaning = "The longer the bar, the more a column repeats the others. Measured on all training rows."
    return [Chart(charts.vif_chart(found)), Caption(meaning + cut)]


def _separation(result: Result, checks: AssumptionChecks, found: stability.Margins, choice: str | None) -> Blocks:
    return [
        Key(class_key(result.classes)),
        Chart(charts.margins_chart(found, result.classes)),
        Caption(
            "All training rows. Those left of the dashed line are on the wrong side of logistic regression's boundary."
        ),
    ]


ASSUMPTIONS = {
    "normality": Assumption(
        "Bell-shaped classes",
        "non-normal classes",
        lambda shortfall: f"Q-Q R² {1 - shortfall:.3f}",
        normality.SHORTFALL,
        "LDA, QDA and Gaussian naive Bayes fit a bell curve to each class, so their probabilities can be off where "
        "the shape is not one. Logistic regression assumes no shape. A logarithm (on the Data page) often cures a "
        "long tail, and naive Bayes can use another distribution.",
        _normality,
    ),
    "covariances": Assumption(
        "Equal covariances",
        "unequal covariances",
        lambda distance: f"a spread ratio of {np.exp(distance):,.2f}",
        float(np.log(covariances.RATIO)),
        "LDA gives every class the same spreads and correlations (one covariance). Where they differ the best "
        "boundary curves, and QDA can follow it if each class has enough rows.",
        _covariances,
    ),
    "independence": Assumption(
        "Independent columns",
        "related columns",
        "correlation {:.2f}".format,
        independence.STRENGTH,
        "Naive Bayes treats each column as fresh evidence, so it counts related columns twice and becomes "
        "overconfident. It can still rank rows well. The other three allow for correlation.",
        _independence,
    ),
    "linearity": Assumption(
        "Linear log-odds",
        "curved log-odds",
        "a log loss {:.1%} lower with curves".format,
        linearity.GAIN,
        "Logistic regression and LDA assume that each column's effect on the log-odds is a straight line, however many "
        "rows there are. QDA, naive Bayes and the tuned models can follow a curve, and a logarithm may straighten the "
        "column.",
        _linearity,
    ),
    "collinearity": Assumption(
        "No collinearity",
        "collinear columns",
        "variance inflation factor {:,.1f}".format,
        stability.INFLATION,
        "When columns nearly repeat one another (collinearity), their separate coefficients are unstable and should "
        "not be read one by one. Predictions suffer far less. Drop one of them, or add a ridge penalty or shrinkage.",
        _collinearity,
    ),
    "separation": Assumption(
        "No perfect separation",
        "perfect separation",
        "{:.1%} of training rows misclassified".format,
        None,
        "Where classes are perfectly separated, ordinary logistic regression's coefficients grow without end, so it "
        "needs a penalty or Firth's method. LDA, QDA and naive Bayes are not affected.",
        _separation,
    ),
}

"""The Assumptions tab: the six checks in a table, then one of them in pictures."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from engine.analysis.assumptions import ASSUMPTIONS, Checks, assumption_table
from engine.analysis.diagnostics import covariances, independence, linearity, normality, stability
from engine.analysis.diagnostics.finding import p_text
from engine.analysis.result import Result
from engine.errors import counted
from engine.present.charts import assumptions as charts
from engine.present.charts.markup import class_key
from engine.present.charts.style import NEUTRAL
from ui import controls, show
from ui.models.shared import class_choice

_MARKS = {"Flagged": "⚠\u00a0Flagged", "Not flagged": "Not\u00a0flagged"}
_SHOWN = 3


def tab(result: Result, checks: Checks) -> None:
    table = assumption_table(result, checks)
    tests = table["p"].map(lambda p: f"p {p}" if p.startswith("<") else p and f"p = {p}")
    evidence = table["Evidence"] + "\n" + (table["Size"] + ", " + tests).str.strip(", ")
    shown = table.assign(Result=table["Result"].replace(_MARKS), Evidence=evidence)
    show.table(shown.drop(columns=["Size", "p"]), words=True)
    show.caption(f"{checks.scope} With few rows, a real one can go unflagged.")

    findings = checks.findings
    names = {key: assumption.name for key, assumption in ASSUMPTIONS.items()}
    first = next((key for key, finding in findings.items() if finding.flagged), None)
    key = controls.choice("models.check", "Look at", names, first, buttons=True)
    finding, assumption = findings[key], ASSUMPTIONS[key]
    st.subheader(assumption.name, anchor=False)
    show.text(f"{finding.summary}. {assumption.meaning * finding.flagged}")
    if finding.effect is not None and assumption.matters_from is not None:
        least = assumption.effect.format(assumption.matters_from)
        show.caption(f"Size here: {assumption.effect_text(finding)}. The least that matters: {least}.")
    if finding.detail is not None:
        _PICTURES[key](result, checks, finding.detail)
    if not finding.flagged:
        st.expander("What a flag would mean").markdown(assumption.meaning)


def _normality(result: Result, checks: Checks, found: normality.Normality) -> None:
    sample = checks.sample
    columns = {sample.column(shape.column).name: shape.column for shape in found.shapes}
    names = list(columns)[:_SHOWN]
    if len(columns) > _SHOWN:
        names[-1] = controls.choice("models.shape", "Column for the third plot", list(columns)[_SHOWN - 1 :], width=300)
    show.key(class_key(result.classes))
    figures = [charts.qq_chart(name, normality.quantiles(sample, columns[name]), result.classes) for name in names]
    show.panels(figures, "qq", max(len(names), 2))
    show.caption(
        "Q-Q plots, in standard deviations from the class's mean. A bell-shaped class follows the dashed line; a curve "
        "is a lopsided one, and an S has tails too heavy or too light. "
        "The worst columns come first, and categorical ones are skipped."
    )
    rows = {
        label: {
            "Skewness": f"{test.skewness:,.2f}\np {p_text(test.skewness_p)}",
            "Kurtosis": f"{test.kurtosis:,.2f}\np {p_text(test.kurtosis_p)}",
            "A bell's kurtosis": f"{test.expected_kurtosis:,.2f}",
        }
        for label, test in found.mardia.items()
    }
    if rows:
        with st.expander("Mardia's tests, of all number columns together"):
            show.table(pd.DataFrame.from_dict(rows, orient="index"))


def _covariances(result: Result, checks: Checks, found: covariances.Covariances) -> None:
    show.key([*class_key(result.classes), ("╍", NEUTRAL, "What LDA gives every class")])
    figures = [charts.spread_ratio_chart(found, result.classes)]
    figures += [charts.ellipse_chart(found, found.pair, result.classes)] if found.pair else []
    show.panels(figures, "spreads", 2)
    if found.pair:
        show.caption(
            "Each ellipse holds 95% of a class, centred on 0, in the two columns whose correlation differs most."
        )
    if box := found.box:
        show.caption(
            f"A distance of {np.log(2):.2f} is as if one class were twice as wide as another in one direction. "
            f"Box's M gives chi-squared {box.chi_squared:,.2f} on {counted(box.degrees, 'degree')} of freedom (p "
            f"{p_text(box.p_value)}). Heavy tails alone can make it reject, so the flag rests instead on shuffling "
            f"rows between the classes up to {covariances.SHUFFLES} times."
        )


def _independence(result: Result, checks: Checks, found: independence.Independence) -> None:
    with st.container(width=300):
        k = class_choice(result, "models.inside", "Inside the class", list(found.strength), found.k)
    with st.container(width=min(260 + 90 * len(found.names), 1000)):
        show.chart(charts.association_chart(found.names, found.strength[k], result.classes[k]), "association")
    cut = f" Only the {charts.MOST_BARS} most related columns are drawn." * (len(found.names) > charts.MOST_BARS)
    show.caption(
        f"0 is unrelated and 1 is the same information. For two numbers it is their correlation, without its sign.{cut}"
    )


def _linearity(result: Result, checks: Checks, found: linearity.Linearity) -> None:
    names = list(found.bends)[:_SHOWN]
    if len(found.bends) > _SHOWN:
        others = list(found.bends)[_SHOWN - 1 :]
        names[-1] = controls.choice("models.bend", "Column for the third plot", others, width=300)
    show.panels([charts.bend_chart(name, found.bends[name]) for name in names], "bends", max(len(names), 2))
    show.caption(
        f"The log-odds of '{found.labels[1]}' against '{found.labels[0]}', allowing for the other columns. The line is "
        "logistic regression's, and the dots are where the rows put it, with 95% intervals. A stretch with only one "
        "class has no dot. The size is the share of held-out log loss that curves and products of columns remove."
    )


def _collinearity(result: Result, checks: Checks, found: dict[str, float]) -> None:
    show.chart(charts.inflation_chart(found), "inflation")
    cut = f" These are the {charts.MOST_BARS} largest." * (len(found) > charts.MOST_BARS)
    show.caption(
        f"How many times the other columns multiply the variance of a column's weight, on all training rows.{cut}"
    )


def _separation(result: Result, checks: Checks, found: stability.Leads) -> None:
    show.key(class_key(result.classes))
    show.chart(charts.overlap_chart(found, result.classes), "overlap")
    show.caption(
        "All training rows. Those left of the dashed line are on the wrong side of logistic regression's boundary."
    )


_PICTURES: dict[str, Callable[[Result, Checks, Any], None]] = {
    "normality": _normality,
    "covariances": _covariances,
    "independence": _independence,
    "linearity": _linearity,
    "collinearity": _collinearity,
    "separation": _separation,
}

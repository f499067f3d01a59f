"""What logistic regression learned."""

import math
from contextlib import suppress

import pandas as pd
import streamlit as st

from engine.analysis.diagnostics.finding import p_text
from engine.analysis.learned.coefficients import coefficient_table, fit_logistic, usual_step
from engine.analysis.learned.terms import Term, Terms, figure_text
from engine.analysis.result import Result
from engine.present.charts.assumptions import MOST_BARS
from engine.present.charts.learned import loss_chart, odds_ratio_chart
from engine.present.findings import surest_effect
from ui import controls, show
from ui.models.shared import MOST_ROWS, class_pair
from ui.workspace import Workspace

_LEAST_STEP, _MOST_STEP = 1e-300, 1e300


def section(work: Workspace, result: Result) -> None:
    full = work.fit("logistic")
    fit = work.derived("logistic", (), lambda: fit_logistic(full), "Fitting on all rows")
    k, against = class_pair(result)
    columns = {term.feature.name: term for term in Terms(full).terms}
    references, steps = _stored_units(work, columns)
    terms = Terms(full, references)
    table = coefficient_table(fit, full.training, terms, k, against, steps)
    if surest := surest_effect(table, result.classes[k]):
        show.text(surest)
    show.panels([odds_ratio_chart(table), loss_chart(fit.losses)], "logistic", 2)
    cut = f" The {MOST_BARS} strongest terms are drawn." * (len(terms.terms) > MOST_BARS)
    show.caption(
        f"An odds ratio is what a change in one column multiplies the odds of '{result.classes[k]}' against "
        f"'{result.classes[against]}' by, with the other columns held still.{cut} The fit takes Newton steps, usually "
        "from LDA's answer, until its surprise at the true classes (the cross-entropy) stops falling."
    )
    show.table(_formatted(table.head(MOST_ROWS)), index=False)
    unknown = fit.covariance is not None and table["z"].isna().any()
    show.caption(fit.errors + " Terms that say the same thing have no error of their own." * bool(unknown))
    with st.expander("Change a unit or a reference level"):
        _unit_controls(columns)
    cut = f" (the table shows {MOST_ROWS} of {len(table):,})" * (len(table) > MOST_ROWS)
    show.download_rows(f"Download the coefficients{cut}", lambda: table, "coefficients.csv")


def _control(term: Term) -> str:
    return f"models.{'step' if term.reference is None else 'reference'}.{term.feature.name[:150]}"


def _stored_units(work: Workspace, columns: dict[str, Term]) -> tuple[dict[str, str], dict[str, float]]:
    """Every column's choice counts, though only one column's widget is on the page."""
    stored = {name: work.controls[_control(term)] for name, term in columns.items() if _control(term) in work.controls}
    steps = {}
    for name, text in stored.items():
        with suppress(ValueError):
            if columns[name].reference is None and _LEAST_STEP <= float(text) <= _MOST_STEP:
                steps[name] = float(text)
    return stored, steps


def _unit_controls(columns: dict[str, Term]) -> None:
    left, right = st.columns(2)
    with left:
        term = columns[controls.choice("models.unit", "Column", list(columns))]
    with right:
        if term.reference is not None:
            controls.choice(_control(term), "Compare its levels with", term.feature.column.levels)
            return
        label = "Odds ratio for this many times as much" if term.feature.log else "Odds ratio for this much more"
        usual = usual_step(term)
        why = None if term.feature.log else f"Its standard deviation is {figure_text(term.spread, 4)}."
        controls.number(_control(term), label, _LEAST_STEP, _MOST_STEP, usual, usual, False, format="%g", help=why)


def _formatted(table: pd.DataFrame) -> pd.DataFrame:
    ratios = [
        figure_text(row.odds_ratio, 4)
        + ("" if math.isnan(row.low) else f"\n{figure_text(row.low, 4)} to {figure_text(row.high, 4)}")
        for row in table.itertuples()
    ]
    columns = {"Term": table["term"], "Coefficient": table["coefficient"].map(lambda value: figure_text(value, 6))}
    if table["z"].notna().any():
        columns["Standard error"] = table["standard_error"].map(figure_text)
        columns["p"] = table["p"].map(p_text, na_action="ignore")
    return pd.DataFrame({**columns, "Odds ratio": ratios, "For": table["per"]})

"""Odds ratios after multiple imputation, beside those of the complete rows, and how they were made."""

import pandas as pd

from engine.analysis.fitted import FullFit
from engine.analysis.inspection.chained_equations import DONORS, ITERATIONS
from engine.analysis.inspection.inference import Inference, NoInference
from engine.features.imputation import Imputation
from engine.models.logistic.fitting import FIRTH
from engine.present.models.shared import p_clause, ratio_text
from engine.present.sections import Caption, Grid, Section

PREDICTION_METHOD = (
    "For held-out figures and new rows, a blank was filled from the other predictors of its row by chained linear "
    "regressions, which were learned from the training rows alone and without the outcome."
)


def pooling_method(imputations: int) -> str:
    return (
        f"For logistic regression's odds ratios, blanks were imputed {imputations} times by chained equations (up to "
        f"{ITERATIONS} iterations), from every predictor and the outcome: numbers by predictive mean matching with "
        f"{DONORS} donors, and categories by logistic regressions. The fits were pooled by Rubin's rules, with Barnard "
        "and Rubin's degrees of freedom. This takes values to be missing at random, given the rest of their row."
    )


def pooled_caption(fit: FullFit, found: Inference) -> str:
    assert found.pooled
    said = [pooling_method(found.pooled.imputations)]
    if fit.options[FIRTH]:
        said.append("Each fit is Firth's bias-reduced one.")
    if not isinstance(fit.steps[-1], Imputation):
        said.append("Curves and interactions are made after imputing, which tends to understate them.")
    if found.groups is not None:
        said.append("The imputations take no account of the groups.")
    return " ".join(said)


def _ratios(table: pd.DataFrame) -> pd.Series:
    ratio, low, high = (table[f"odds_ratio{end}"].map(ratio_text) for end in ("", "_lower", "_upper"))
    p_values = table["p_value"].map(lambda p: "" if pd.isna(p) else f", {p_clause(p)}")
    return ratio + "\n" + (low + " to " + high).where(low != "", "") + p_values


def complete_rows_section(found: Inference, imputed: pd.DataFrame, complete: pd.DataFrame) -> Section:
    """Both tables have odds ratios, and the same terms."""
    assert found.pooled
    columns = {"Term": imputed["term"] + "\n" + imputed["per"].replace("^([+×])", r"for \1", regex=True)}
    columns[f"Imputed\n{found.training.size:,} rows"] = _ratios(imputed)
    values = imputed[["term", "odds_ratio", "odds_ratio_lower", "odds_ratio_upper", "p_value", "missing_information"]]
    said = [
        "Odds ratios with 95% intervals. Missing information is the share of a term's precision that the blanks cost."
    ]
    if isinstance(rows := found.complete_rows, NoInference):
        said.append(f"The complete rows give no odds ratios to set beside these, because {rows.reason}.")
    elif rows:
        columns[f"Complete rows\n{rows.training.size:,} rows"] = _ratios(complete)
        values = values.join(complete[values.columns[1:-1]].add_prefix("complete_rows_"))
        said.append("Where the two differ by much, the rows with blanks differ from the rest, so report both.")
    columns["Missing information"] = imputed["missing_information"].map("{:.0%}".format, na_action="ignore")
    if (most := 100 * imputed["missing_information"].max()) > found.pooled.imputations:
        said.append(f"With {most:.0f}% missing, use about as many imputations, so that another seed changes little.")
    grid = Grid(pd.DataFrame(columns).fillna(""), index=False, values=values)
    return Section("Imputed, and complete rows only", [grid, Caption(" ".join(said))])

"""Each column's effect as a curve, and how stable it is over refits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.analysis.compare import Progress, no_progress
from engine.analysis.fitted import FullFit, full_fit
from engine.analysis.inspection import effects
from engine.analysis.inspection.refits import fold_fits
from engine.analysis.result import Result
from engine.models.options import MAX_FEATURES
from engine.present.charts.effects import effect_charts
from engine.present.models.interactions import added_terms_section, interactions_section
from engine.present.models.shared import ClassPair, odds_of, ratio_text, small_panels
from engine.present.sections import Blocks, Caption, Grid, Method, Section, titled

_MOST_STABLE = 20
_NO_P_VALUES = (
    "Ordinary p-values and intervals do not apply here, because the same rows also chose the model's form. In their "
    "place, this shows how much each odds ratio changes from fold to fold. The textbook model has p-values."
)


def effect_columns(fit: FullFit) -> dict[str, int]:
    """By name, from the column that moves the model's scores most."""
    return {fit.inputs[j].name: j for j in effects.columns_by_effect(fit)}


def effects_section(fit: FullFit, columns: Sequence[int], pair: ClassPair) -> Section:
    """The curves, and after them the terms and the strongest interactions."""
    curves = column_effects_section(fit, columns, pair)
    more = (section for section in (added_terms_section(fit), interactions_section(fit, pair)) if section.blocks)
    return Section(curves.title, [*curves.blocks, *more])


@titled("Each column's effect")
def column_effects_section(fit: FullFit, columns: Sequence[int], pair: ClassPair) -> Blocks:
    if not columns:
        return [Caption("This model uses no column, and gives every row the same probability.")]
    found = [effects.partial_dependence(fit, j, *pair) for j in columns]
    blanks = " A diamond at the right-hand edge is a blank." * any(one.blank_log_odds is not None for one in found)
    return [
        small_panels(effect_charts([{fit.model: one} for one in found])),
        Caption(f"A rise of 0.7 doubles the {odds_of(fit.classes, pair)}. Grey bars show where the rows lie.{blanks}"),
        Method(
            "Each chart shows how the log-odds change as one column moves from its median or commonest value, "
            "averaged over the other columns in the training rows (partial dependence)."
        ),
    ]


@titled("Odds ratios, and how stable they are")
def refit_stability_section(result: Result, model: str, pair: ClassPair, progress: Progress = no_progress) -> Blocks:
    fit, refits = full_fit(result, model), list(fold_fits(result, model, progress).classifiers)
    if not (columns := effects.columns_by_effect(fit)):
        return [Caption("This model uses no column.")]
    found = effects.stability(fit, refits, columns[:_MOST_STABLE], *pair)
    with np.errstate(over="ignore"):
        ratios = np.exp(found[["log_odds_ratio", "least", "greatest"]]).map(ratio_text)
    out_of = " of " + found["folds"].astype(str)
    table = {
        "Change": found["from"] + " to " + found["to"],
        "Odds ratio": ratios["log_odds_ratio"],
        "Range over refits": ratios["least"] + " to " + ratios["greatest"],
        "Same direction": found["same_sign"].astype(str) + out_of,
    }
    if fit.options[MAX_FEATURES]:
        table["Chosen in"] = found["used"].astype(str) + out_of
    cut = f"These are the {_MOST_STABLE} strongest of {len(columns):,} columns." * (len(columns) > _MOST_STABLE)
    method = (
        f"The {odds_of(fit.classes, pair)}, between the two levels, or values in the middle 96% of a column, that the "
        "model puts farthest apart. "
        "The whole procedure was repeated on each fold's training rows. Those overlap, so the range is much "
        "narrower than a confidence interval, and agreement does not prove an effect: a column's importance on "
        "held-out rows is the test of that."
    )
    return [_NO_P_VALUES, Grid(pd.DataFrame(table), values=found), *[Caption(cut)] * bool(cut), Method(method)]

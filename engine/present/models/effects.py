"""Each column's effect as a curve, each pair's as a heat map, and how steady they are across folds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.analysis.compare import Progress, no_progress
from engine.analysis.fitted import FullFit, full_fit
from engine.analysis.inspection import effects
from engine.analysis.inspection.refits import fold_fits
from engine.analysis.result import Result
from engine.errors import counted
from engine.models.options import MAX_FEATURES
from engine.present.charts.effects import effect_charts, pair_chart
from engine.present.models.shared import ClassPair, odds_of, ratio_text, small_panels
from engine.present.sections import Blocks, Caption, Grid, Panels, Section, titled

_OPEN_PAIRS = 4
_MOST_STABLE = 20
_NO_P_VALUES = (
    "Ordinary p-values and intervals do not apply here, because the same rows also chose the model's form. In their "
    "place, this shows how much each odds ratio changes from fold to fold. The textbook model has p-values."
)


def effect_columns(fit: FullFit) -> dict[str, int]:
    """By name, from the column that moves the model's scores most."""
    return {fit.inputs[j].name: j for j in effects.columns_by_effect(fit)}


@titled("Each column's effect")
def effects_section(fit: FullFit, columns: Sequence[int], pair: ClassPair) -> Blocks:
    if not columns:
        return [Caption("This model uses no column, and gives every row the same probability.")]
    found = [effects.partial_dependence(fit, j, *pair) for j in columns]
    blanks = " A diamond at the right-hand edge is a blank." * any(one.blank_log_odds is not None for one in found)
    blocks: Blocks = [
        small_panels(effect_charts([{fit.model: one} for one in found])),
        Caption(
            f"How the log-{odds_of(fit.classes, pair)} change as a column moves from its median or commonest level, "
            "averaged over the other columns (partial dependence). A rise of 0.7 doubles the odds. Grey bars show "
            f"where the training rows lie.{blanks}"
        ),
    ]
    if joined := effects.column_pairs(fit):
        maps = [pair_chart(effects.pair_dependence(fit, two, *pair), *pair) for two in joined]
        reading = (
            f"The log-{odds_of(fit.classes, pair)} for two columns together, against a row with both at their median "
            "or commonest level. The effect of each depends on the other (an interaction). Some corners may hold few "
            "rows."
        )
        rest = maps[_OPEN_PAIRS:]
        more = Section(counted(len(rest), "more pair"), [Panels(rest, 2)], folded=True) if rest else None
        blocks.append(Section("Pairs of columns", [Panels(maps[:_OPEN_PAIRS], 2), Caption(reading), more]))
    return blocks


@titled("Odds ratios, and their stability across folds")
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
        "Range across folds": ratios["least"] + " to " + ratios["greatest"],
        "Same direction": found["same_sign"].astype(str) + out_of,
    }
    if fit.options[MAX_FEATURES]:
        table["Chosen in"] = found["used"].astype(str) + out_of
    cut = f" These are the {_MOST_STABLE} strongest of {len(columns):,} columns." * (len(columns) > _MOST_STABLE)
    method = (
        f"The {odds_of(fit.classes, pair)}, between the two levels, or values in the middle 96% of a column, that the "
        "model puts farthest apart. "
        "The whole procedure was repeated on each fold's training rows. Those overlap, so the range is much "
        "narrower than a confidence interval, and agreement does not prove an effect: a column's importance on "
        f"held-out rows is the test of that.{cut}"
    )
    return [_NO_P_VALUES, Grid(pd.DataFrame(table), values=found), Caption(method)]

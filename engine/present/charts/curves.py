"""Curves over every threshold: ROC, precision-recall, trade-off, cost, net benefit, gains and calibration."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.errors import format_number
from engine.evaluation.curves import cost_axis, ranking_curve, rates_at, trade_off
from engine.evaluation.goals import Goal
from engine.evaluation.performance import cost_curve
from engine.evaluation.ranking import Ranking
from engine.present.charts.style import DASHED, DOTTED, SHARE_AXIS, Plot, model_line, new_figure, new_panel, solid
from engine.present.palette import NEUTRAL, KeyItem, model_colour
from engine.settings import MODEL_NAMES

_PROBABILITY_AXIS = SHARE_AXIS | {"tickvals": [0, 0.5, 1]}
_RATES = {
    "fnr": ("Missed (false negative rate)", "#D55E00", "solid", "━"),
    "fpr": ("Wrongly flagged (false positive rate)", "#56B4E9", "dash", "╍"),
    "error": ("Overall error", NEUTRAL, "dot", "┅"),
}
TRADE_OFF_KEY: list[KeyItem] = [(glyph, colour, name) for name, colour, _, glyph in _RATES.values()]
BAYES = "Bayes threshold"
BAYES_KEY: KeyItem = ("◇", NEUTRAL, f"{BAYES}, from the costs alone")


def roc_chart(
    rankings: Mapping[str, Ranking], cuts: Mapping[str, float], aucs: pd.Series, bayes: float | None = None
) -> Plot:
    """`cuts` and `bayes` are thresholds as log-odds. The name of `aucs` heads the legend."""
    figure = new_figure("ROC curve of each model", "Wrongly flagged (1 − specificity)", "Caught (sensitivity)", 400)
    _add_chance(figure, [0, 1], [0, 1])
    for model, ranking in rankings.items():
        name = f"{MODEL_NAMES[model]}, {aucs[model]:.3f}"
        _add_curve(figure, model, name, ranking, cuts.get(model), "fpr", "recall")
        if bayes is not None:
            at = rates_at(ranking, np.array([bayes]))
            _add_bayes(figure, model, at["fpr"][0], at["recall"][0], bayes)
    legend = {"orientation": "v", "x": 0.98, "xanchor": "right", "y": 0.04, "bgcolor": "rgba(0,0,0,0)"}
    legend["title_text"] = aucs.name
    return figure.update_layout(xaxis=SHARE_AXIS, yaxis=SHARE_AXIS, legend=legend, showlegend=True)


def precision_recall_chart(rankings: Mapping[str, Ranking], cuts: Mapping[str, float]) -> Plot:
    alt, first = "Precision-recall curve of each model", next(iter(rankings.values()))
    figure = new_figure(alt, "Caught (recall)", "Flags that are right (precision)", 400)
    _add_chance(figure, [0, 1], [first.prevalence] * 2)
    for model, ranking in rankings.items():
        _add_curve(figure, model, MODEL_NAMES[model], ranking, cuts.get(model), "recall", "precision")
    return figure.update_layout(xaxis=SHARE_AXIS, yaxis=SHARE_AXIS)


def _add_chance(figure: Plot, x: list[float], y: list[float]) -> None:
    figure.line(x, y, DOTTED, "Guessing", "name", showlegend=False)


def _add_curve(figure: Plot, model: str, name: str, ranking: Ranking, cut: float | None, x: str, y: str) -> None:
    words = {"fpr": "Wrongly flagged", "recall": "Caught", "precision": "Flags that are right"}
    hover = _hover(model, f"{words[x]} %{{x:.1%}}<br>{words[y]} %{{y:.1%}}")
    curve = ranking_curve(ranking)
    figure.line(curve[x], curve[y], model_line(model), name, hover, customdata=curve["threshold"], legendgroup=model)
    if cut is not None:
        _add_threshold(figure, model, rates_at(ranking, np.array([cut])).iloc[0], x, y, hover)


def _hover(model: str, figures: str) -> str:
    return f"Threshold %{{customdata:.3~r}}<br>{figures}<extra>{MODEL_NAMES[model]}</extra>"


def _add_threshold(figure: Plot, model: str, at: pd.Series, x: str, y: str, hover: str) -> None:
    dot = {"color": model_colour(model), "size": 11, "line": solid("white", 1.5)}
    more = {"customdata": [at["threshold"]], "legendgroup": model, "showlegend": False, "cliponaxis": False}
    figure.markers([at[x]], [at[y]], dot, "Threshold", hover, **more)


def _add_bayes(figure: Plot, model: str | None, x: float, y: float, cut: float) -> None:
    colour, hover = model_colour(model) if model else NEUTRAL, f"{BAYES} {expit(cut):.3f}<extra></extra>"
    diamond = {"symbol": "diamond-open", "size": 11, "color": colour, "line_width": 1.5}
    figure.markers([x], [y], diamond, BAYES, hover, legendgroup=model, showlegend=False, cliponaxis=False)


def trade_off_chart(model: str, ranking: Ranking, threshold: float, bayes: float | None = None) -> Plot:
    figure, rates = new_panel(model, "error rates against the threshold", "Threshold", "Rate"), trade_off(ranking)
    for key, (name, colour, dash, _) in _RATES.items():
        hover = f"{name} %{{y:.1%}} at %{{x:.3~r}}<extra></extra>"
        figure.line(rates["threshold"], rates[key], solid(colour, 2) | {"dash": dash}, name, hover)
    hover = "Threshold %{x:.3~r}<extra></extra>"
    figure.line([threshold] * 2, [0, 1], solid(model_colour(model), 2), "Threshold", hover)
    if bayes is not None:
        _add_bayes(figure, None, float(expit(bayes)), 0.97, bayes)
    return figure.update_layout(xaxis={"range": [-0.02, 1.02], "tickvals": [0, 0.5, 1]}, yaxis=SHARE_AXIS)


def cost_chart(rankings: Mapping[str, Ranking], cuts: Mapping[str, float], goal: Goal) -> Plot:
    figure = new_figure("Cost of each model against the threshold", "Threshold", "Cost per row", 400)
    bayes = goal.bayes_cut
    (grid, ticks), least = cost_axis(cuts.values(), bayes), []
    for model, ranking in rankings.items():
        curve, hover = cost_curve(ranking, goal, grid), _hover(model, "Cost per row %{y:,.3~r}")
        figure.line(grid, curve["cost"], model_line(model), MODEL_NAMES[model], hover, customdata=curve["threshold"])
        both = np.array([cuts[model], bayes or 0])
        at = cost_curve(ranking, goal, both).assign(cut=both.clip(grid[0], grid[-1]))
        _add_threshold(figure, model, at.iloc[0], "cut", "cost", hover)
        if bayes is not None:
            _add_bayes(figure, model, at["cut"][1], at["cost"][1], bayes)
        least += [3 * curve["cost"].min(), at["cost"][0], curve["cost"].median()]
    xaxis = {
        "range": [grid[0], grid[-1]],
        "tickvals": ticks,
        "ticktext": [format_number(tick, 6) for tick in expit(ticks)],
    }
    return figure.update_layout(xaxis=xaxis, yaxis={"range": [0, 1.1 * max(least) or 1]})


def decision_curve_chart(curves: Mapping[str, pd.DataFrame]) -> Plot:
    """The curves share their thresholds and their rows."""
    figure = new_figure("Net benefit of each model at each threshold", "Threshold", "Net benefit", 400, legend=True)
    first, hover = next(iter(curves.values())), "%{y:.4f} at %{x:.1%}"
    thresholds, top = first["threshold"].tolist(), first["treat_all"].iloc[0]
    for model, curve in curves.items():
        figure.line(thresholds, curve["net_benefit"], model_line(model), MODEL_NAMES[model], hover)
    figure.line(thresholds, first["treat_all"], DASHED, "Treat all", hover)
    figure.line(thresholds, np.zeros(len(first)), solid(NEUTRAL, 1.2), "Treat none", hover)
    figure.update_xaxes(range=[0, thresholds[-1]], tickformat=".0%" if thresholds[-1] > 0.1 else ".1%")
    return figure.update_yaxes(range=[-0.2 * top, 1.05 * top])


def gains_chart(tables: Mapping[str, pd.DataFrame]) -> Plot:
    figure = new_figure("Gains curve of each model", "Rows reviewed, highest scores first", "Caught (gain)")
    _add_chance(figure, [0, 1], [0, 1])
    for model, gains in tables.items():
        x, y, hover = [0, *gains["share"]], [0, *gains["gain"]], "The top %{x:.0%} hold %{y:.1%}"
        figure.line(x, y, model_line(model), MODEL_NAMES[model], hover, mode="lines+markers")
    return figure.update_layout(xaxis=SHARE_AXIS, yaxis=SHARE_AXIS)


def lift_chart(tables: Mapping[str, pd.DataFrame]) -> Plot:
    figure = new_figure("Lift of each model by decile", "Decile, highest scores first", "Lift over a random tenth")
    _add_chance(figure, [0.5, 10.5], [1, 1])
    for model, gains in tables.items():
        hover, style = "Decile %{x}: lift %{y:.2f}", {"name": MODEL_NAMES[model], "marker_color": model_colour(model)}
        figure.trace("bar", hover, x=gains.index + 1, y=gains["lift"], **style)
    return figure.update_xaxes(dtick=1, showgrid=False)


def calibration_chart(model: str, bands: pd.DataFrame, curve: pd.DataFrame) -> Plot:
    alt, colour = "how often the class occurs at each probability", model_colour(model)
    figure = new_panel(model, alt, "Probability given", "How often it happened")
    figure.line([0, 1], [0, 1], DOTTED, "Exact probabilities", "name")
    figure.band(curve["given"], curve["low"], curve["high"], model)
    hover = "Given %{x:.1%}, about %{y:.1%} are in the class<extra></extra>"
    figure.line(curve["given"], curve["rate"], solid(colour, 2), "Smoothed", hover)
    hover = (
        "%{customdata[0]:,} rows given %{x:.1%}<br>%{y:.1%} were in the class"
        "<br>95% interval %{customdata[1]:.1%} to %{customdata[2]:.1%}<extra></extra>"
    )
    dot, details = {"color": colour, "size": 6}, bands[["rows", "low", "high"]].to_numpy().tolist()
    figure.markers(bands["given"], bands["rate"], dot, MODEL_NAMES[model], hover, customdata=details)
    return figure.update_layout(xaxis=_PROBABILITY_AXIS, yaxis=SHARE_AXIS)

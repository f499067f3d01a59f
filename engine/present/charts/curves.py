"""ROC, precision-recall, trade-off and cost curves, each marked at the model's threshold."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, logit

from engine.errors import plain
from engine.evaluation.curves import ranking_curve, rates_at, trade_off
from engine.evaluation.goals import Goal
from engine.evaluation.performance import cost_curve
from engine.evaluation.ranking import Ranking
from engine.present.charts.markup import KeyItem
from engine.present.charts.style import NEUTRAL, Figure, compact, model_colour, model_line, new_figure, new_panel
from engine.settings import MODEL_NAMES

_SHARE = {"range": [-0.02, 1.02], "tickformat": ".0%"}
_FARTHEST_CUT = 12
_TICKS = np.array([1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999, 0.99999, 0.999999])
_RATES = {
    "fnr": ("Missed (false negative rate)", "#D55E00", "solid", "━"),
    "fpr": ("Wrongly flagged (false positive rate)", "#56B4E9", "dash", "╍"),
    "error": ("Overall error", NEUTRAL, "dot", "┅"),
}
TRADE_OFF_KEY: list[KeyItem] = [(glyph, colour, name) for name, colour, _, glyph in _RATES.values()]
BAYES = "Bayes threshold"
BAYES_KEY: KeyItem = ("◇", NEUTRAL, f"{BAYES}, from the costs alone")


def roc_chart(
    rankings: Mapping[str, Ranking],
    cuts: Mapping[str, float],
    aucs: Mapping[str, float],
    bayes: float | None = None,
) -> Figure:
    """`cuts` and `bayes` are thresholds as log-odds."""
    figure = new_figure("ROC curve of each model", "Wrongly flagged (1 − specificity)", "Caught (sensitivity)", 400)
    _add_chance(figure, [0, 1])
    for model, ranking in rankings.items():
        name = f"{MODEL_NAMES[model]}, AUC {aucs[model]:.3f}"
        _add_curve(figure, model, name, ranking, cuts.get(model), "fpr", "recall")
        if bayes is not None:
            at = rates_at(ranking, np.array([bayes]))
            _add_bayes(figure, model, at["fpr"][0], at["recall"][0], bayes)
    legend = {"orientation": "v", "x": 0.98, "xanchor": "right", "y": 0.04, "bgcolor": "rgba(0,0,0,0)"}
    return figure.update_layout(xaxis=_SHARE, yaxis=_SHARE, legend=legend)


def precision_recall_chart(rankings: Mapping[str, Ranking], cuts: Mapping[str, float]) -> Figure:
    figure = new_figure(
        "Precision-recall curve of each model", "Caught (recall)", "Flags that are right (precision)", 400
    )
    for place, (model, ranking) in enumerate(rankings.items()):
        if place == 0:
            _add_chance(figure, [len(ranking.positives) / (len(ranking.positives) + len(ranking.negatives))] * 2)
        _add_curve(figure, model, MODEL_NAMES[model], ranking, cuts.get(model), "recall", "precision")
    return figure.update_layout(xaxis=_SHARE, yaxis=_SHARE, showlegend=False)


def _add_bayes(figure: Figure, model: str | None, x: float, y: float, cut: float) -> None:
    marker = {
        "symbol": "diamond-open",
        "size": 11,
        "color": model_colour(model) if model else NEUTRAL,
        "line_width": 1.5,
    }
    hover = f"{BAYES} {expit(cut):.3f}<extra></extra>"
    shared = {"legendgroup": model, "showlegend": False, "cliponaxis": False}
    figure.add_scatter(x=[x], y=[y], mode="markers", name=BAYES, marker=marker, hovertemplate=hover, **shared)


def _dot(model: str) -> dict[str, object]:
    return {"color": model_colour(model), "size": 11, "line": {"color": "white", "width": 1.5}}


def _marker(model: str, x: str, y: str | None = None) -> dict[str, object]:
    """What lets the dashboard's slider move a trace: the names of the series that give its place."""
    return {"name": "Threshold", "meta": {"model": model, "x": x, "y": y}}


def _add_chance(figure: Figure, heights: list[float]) -> None:
    line = {"color": NEUTRAL, "width": 1, "dash": "dot"}
    figure.add_scatter(
        x=[0, 1], y=heights, mode="lines", line=line, name="Guessing", showlegend=False, hoverinfo="name"
    )


def _add_curve(figure: Figure, model: str, name: str, ranking: Ranking, cut: float | None, x: str, y: str) -> None:
    words = {"fpr": "Wrongly flagged", "recall": "Caught", "precision": "Flags that are right"}
    hover = f"Threshold %{{customdata:.3~r}}<br>{words[x]} %{{x:.1%}}<br>{words[y]} %{{y:.1%}}"
    shared = {"legendgroup": model, "hovertemplate": f"{hover}<extra>{MODEL_NAMES[model]}</extra>"}
    curve = ranking_curve(ranking)
    points = {"x": compact(curve[x]), "y": compact(curve[y]), "customdata": compact(curve["threshold"])}
    figure.add_scatter(**points, mode="lines", name=name, line=model_line(model), **shared)
    if cut is not None:
        at = rates_at(ranking, np.array([cut]))
        point = {"x": at[x].tolist(), "y": at[y].tolist(), "customdata": at["threshold"].tolist()}
        figure.add_scatter(
            **point, mode="markers", **_marker(model, x, y), marker=_dot(model), showlegend=False, **shared
        )


def trade_off_chart(model: str, ranking: Ranking, threshold: float, bayes: float | None = None) -> Figure:
    figure = new_panel(model, "error rates against the threshold", "Threshold", "Rate")
    rates = trade_off(ranking)
    for key, (name, colour, dash, _) in _RATES.items():
        figure.add_scatter(
            x=compact(rates["threshold"]),
            y=compact(rates[key]),
            mode="lines",
            name=name,
            line={"color": colour, "dash": dash, "width": 2},
            hovertemplate=f"{name} %{{y:.1%}} at %{{x:.3~r}}<extra></extra>",
        )
    line = {"color": model_colour(model), "width": 2}
    hover = "Threshold %{x:.3~r}<extra></extra>"
    figure.add_scatter(
        x=[threshold] * 2, y=[0, 1], mode="lines", **_marker(model, "threshold"), line=line, hovertemplate=hover
    )
    if bayes is not None:
        _add_bayes(figure, None, float(expit(bayes)), 0.97, bayes)
    return figure.update_layout(xaxis={"range": [-0.02, 1.02], "tickvals": [0, 0.5, 1]}, yaxis=_SHARE)


def cost_chart(rankings: Mapping[str, Ranking], cuts: Mapping[str, float], goal: Goal) -> Figure:
    """The axis is spaced by log-odds, because a dear miss puts all that matters close to 0."""
    figure = new_figure("Cost of each model against the threshold", "Threshold", "Cost per row", 400, legend=False)
    bayes = goal.bayes_cut
    marked = np.array([0.0, *cuts.values(), *([] if bayes is None else [bayes])])
    marked = marked[np.abs(marked) < _FARTHEST_CUT]
    grid, least = np.linspace(marked.min() - 3, marked.max() + 3, 121), []
    hover = "Threshold %{customdata:.3~r}<br>Cost per row %{y:,.3~r}"
    for model, ranking in rankings.items():
        shared = {"hovertemplate": f"{hover}<extra>{MODEL_NAMES[model]}</extra>"}
        curve = cost_curve(ranking, goal, grid)
        points = {"x": compact(grid), "y": compact(curve["cost"]), "customdata": compact(curve["threshold"])}
        figure.add_scatter(**points, mode="lines", name=MODEL_NAMES[model], line=model_line(model), **shared)
        at = cost_curve(ranking, goal, np.array([cuts[model], 0 if bayes is None else bayes]))
        place = np.clip([cuts[model], 0 if bayes is None else bayes], grid[0], grid[-1]).tolist()
        point = {"x": place[:1], "y": [at["cost"][0]], "customdata": [at["threshold"][0]], "cliponaxis": False}
        figure.add_scatter(**point, mode="markers", **_marker(model, "cut", "cost"), marker=_dot(model), **shared)
        if bayes is not None:
            _add_bayes(figure, model, place[1], at["cost"][1], bayes)
        least += [3 * curve["cost"].min(), at["cost"][0], curve["cost"].median()]
    ticks = _TICKS[:: 1 if np.ptp(grid) < 16 else 2]
    xaxis = {"range": [grid[0], grid[-1]], "tickvals": logit(ticks), "ticktext": [plain(tick, 6) for tick in ticks]}
    return figure.update_layout(xaxis=xaxis, yaxis={"range": [0, 1.1 * max(least) or 1]})

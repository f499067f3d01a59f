"""ROC, precision-recall and trade-off curves, each marked at the model's threshold."""

from collections.abc import Mapping

import numpy as np
from scipy.special import logit

from engine.charts.markup import KeyItem
from engine.charts.style import MODEL_COLOURS, NEUTRAL, Figure, compact, model_line, new_figure, new_panel
from engine.evaluation.curves import ranking_curve, rates_at, trade_off
from engine.evaluation.ranking import Ranking
from engine.settings import MODEL_NAMES

_SHARE = {"range": [-0.02, 1.02], "tickformat": ".0%"}
_RATES = {
    "fnr": ("Missed (false negative rate)", "#D55E00", "solid", "━"),
    "fpr": ("Wrongly flagged (false positive rate)", "#56B4E9", "dash", "╍"),
    "error": ("Overall error", NEUTRAL, "dot", "┅"),
}
TRADE_OFF_KEY: list[KeyItem] = [(glyph, colour, name) for name, colour, _, glyph in _RATES.values()]


def roc_chart(rankings: Mapping[str, Ranking], thresholds: Mapping[str, float], aucs: Mapping[str, float]) -> Figure:
    figure = new_figure("ROC curve of each model", "Wrongly flagged (false positive rate)", "Caught (recall)", 400)
    _add_chance(figure, [0, 1])
    for model, ranking in rankings.items():
        name = f"{MODEL_NAMES[model]}, AUC {aucs[model]:.3f}"
        _add_curve(figure, model, name, ranking, thresholds.get(model), "fpr", "recall")
    legend = {"orientation": "v", "x": 0.98, "xanchor": "right", "y": 0.04, "bgcolor": "rgba(0,0,0,0)"}
    return figure.update_layout(xaxis=_SHARE, yaxis=_SHARE, legend=legend)


def precision_recall_chart(rankings: Mapping[str, Ranking], thresholds: Mapping[str, float]) -> Figure:
    figure = new_figure(
        "Precision-recall curve of each model", "Caught (recall)", "Flags that are right (precision)", 400
    )
    for place, (model, ranking) in enumerate(rankings.items()):
        if place == 0:
            _add_chance(figure, [len(ranking.positives) / (len(ranking.positives) + len(ranking.negatives))] * 2)
        _add_curve(figure, model, MODEL_NAMES[model], ranking, thresholds.get(model), "recall", "precision")
    return figure.update_layout(xaxis=_SHARE, yaxis=_SHARE, showlegend=False)


def _add_chance(figure: Figure, heights: list[float]) -> None:
    line = {"color": NEUTRAL, "width": 1, "dash": "dot"}
    figure.add_scatter(
        x=[0, 1], y=heights, mode="lines", line=line, name="Guessing", showlegend=False, hoverinfo="name"
    )


def _add_curve(
    figure: Figure, model: str, name: str, ranking: Ranking, threshold: float | None, x: str, y: str
) -> None:
    words = {"fpr": "Wrongly flagged", "recall": "Caught", "precision": "Flags that are right"}
    hover = f"Threshold %{{customdata:.3g}}<br>{words[x]} %{{x:.1%}}<br>{words[y]} %{{y:.1%}}"
    shared = {"legendgroup": model, "hovertemplate": f"{hover}<extra>{MODEL_NAMES[model]}</extra>"}
    curve = ranking_curve(ranking)
    points = {"x": compact(curve[x]), "y": compact(curve[y]), "customdata": compact(curve["threshold"])}
    figure.add_scatter(**points, mode="lines", name=name, line=model_line(model), **shared)
    if threshold is not None:
        at = rates_at(ranking, logit(np.array([threshold])))
        marker = {"color": MODEL_COLOURS[model], "size": 11, "line": {"color": "white", "width": 1.5}}
        point = {"x": at[x].tolist(), "y": at[y].tolist(), "customdata": [threshold]}
        figure.add_scatter(**point, mode="markers", name="Threshold", marker=marker, showlegend=False, **shared)


def trade_off_chart(model: str, ranking: Ranking, threshold: float) -> Figure:
    figure = new_panel(model, "error rates against the threshold", "Threshold", "Rate")
    rates = trade_off(ranking)
    for key, (name, colour, dash, _) in _RATES.items():
        figure.add_scatter(
            x=compact(rates["threshold"]),
            y=compact(rates[key]),
            mode="lines",
            name=name,
            line={"color": colour, "dash": dash, "width": 2},
            hovertemplate=f"{name} %{{y:.1%}} at %{{x:.3g}}<extra></extra>",
        )
    line = {"color": MODEL_COLOURS[model], "width": 2}
    hover = "Threshold %{x:.3g}<extra></extra>"
    figure.add_scatter(x=[threshold] * 2, y=[0, 1], mode="lines", name="Threshold", line=line, hovertemplate=hover)
    return figure.update_layout(xaxis={"range": [-0.02, 1.02], "tickvals": [0, 0.5, 1]}, yaxis=_SHARE)

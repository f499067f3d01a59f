"""Learning curves with their bands."""

import numpy as np

from engine.analysis.learning_curves import LearningCurves, band
from engine.evaluation.metrics import METRICS
from engine.present.charts.style import Figure, faded, model_colour, model_line, new_figure
from engine.settings import MODEL_NAMES


def learning_chart(curves: LearningCurves, metric: str) -> Figure:
    measure, form = METRICS[metric], ".1%" if METRICS[metric].is_share else ".3f"
    y = f"{measure.name} ({'higher' if measure.higher_is_better else 'lower'} is better)"
    figure = new_figure(f"Each model's {measure.label} against the number of training rows", "Training rows", y, 420)
    for model, values in curves.values[metric].items():
        mean, margin = band(values)
        sizes, mean, margin = (line[np.isfinite(mean)] for line in (curves.sizes, mean, margin))
        # A log axis cannot show a band that reaches zero.
        low = np.maximum(mean - margin, mean / 4 if metric == "log_loss" else 0)
        high = np.minimum(mean + margin, 1 if metric in ("auc", "error") else np.inf)
        figure.add_scatter(
            x=[*sizes.tolist(), *sizes[::-1].tolist()],
            y=[*high.tolist(), *low[::-1].tolist()],
            mode="none",
            fill="toself",
            fillcolor=faded(model_colour(model), 0.13),
            legendgroup=model,
            showlegend=False,
            hoverinfo="skip",
        )
        figure.add_scatter(
            x=sizes.tolist(),
            y=mean.tolist(),
            mode="lines+markers",
            name=MODEL_NAMES[model],
            legendgroup=model,
            line=model_line(model),
            hovertemplate=f"%{{y:{form}}} with %{{x:,}} rows",
        )
    figure.update_xaxes(type="log", tickvals=curves.sizes.tolist(), tickformat=",")
    if metric == "log_loss":
        return figure.update_yaxes(type="log", tickformat=".2~r", minorloglabels="complete")
    return figure.update_yaxes(tickformat=".1~%" if measure.is_share else ".3~f")

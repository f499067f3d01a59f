"""Naive Bayes as a sum of log-odds passed through the sigmoid, which is the form that logistic regression has."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.analysis.learned.naive import LogOddsTerms
from engine.present.charts.assumptions import GUIDE
from engine.present.charts.learned import wrapped_label
from engine.present.charts.style import (
    NEUTRAL,
    Figure,
    class_colour,
    class_marker,
    compact,
    label_axis,
    literal,
    model_colour,
    new_figure,
)

_REACH = 12


def steps_chart(steps: pd.Series, k: int, against: int, model: str) -> Figure:
    """One row's log-odds built up term by term. A bar takes the colour of the class that it favours."""
    values, labels = [*steps, steps.sum()], [*steps.index, "Total"]
    figure = new_figure("One row's log-odds, term by term", "Log-odds", height=380, legend=False)
    figure.add_bar(
        x=values,
        base=[0, *steps.cumsum().iloc[:-1], 0],
        y=list(range(len(values))),
        orientation="h",
        marker_color=[
            NEUTRAL,
            *(class_colour(k if value > 0 else against) for value in values[1:-1]),
            model_colour(model),
        ],
        text=[f"{value:+,.2f}" for value in values],
        textposition="auto",
        textangle=0,
        constraintext="none",
        cliponaxis=False,
        hoverinfo="text",
    )
    ends = np.append(steps.cumsum(), 0)
    figure.update_xaxes(zeroline=True, range=[ends.min() - 0.25 * np.ptp(ends), ends.max() + 0.25 * np.ptp(ends)])
    ticks = label_axis(labels) | {"ticktext": list(map(wrapped_label, labels))}
    return figure.update_yaxes(**ticks, autorange="reversed", showgrid=False)


def sigmoid_chart(sums: LogOddsTerms, row: int, k: int, classes: Sequence[str], model: str) -> Figure:
    """Rows of the class lie along the top and the others along the bottom. Far ones are drawn at the edge."""
    reach = float(np.clip(np.abs(sums.odds).max(), 5, _REACH))
    x, odds = np.linspace(-reach, reach, 97), np.clip(sums.odds, -reach, reach)
    alt = "The sigmoid that turns log-odds into a probability"
    figure = new_figure(alt, "Log-odds", f"Probability of {classes[k]}", 380, legend=False)
    line = {"color": model_colour(model), "width": 2.4}
    figure.add_scatter(x=compact(x), y=compact(expit(x)), mode="lines", line=line, name="Sigmoid", hoverinfo="skip")
    for place in np.unique(sums.truth).tolist():
        among = odds[sums.truth == place]
        marker = {"color": class_colour(place), "symbol": class_marker(place), "size": 6, "opacity": 0.45}
        points = {"x": compact(among), "y": compact(np.full(len(among), 1.06 if place == k else -0.06))}
        figure.add_scatter(**points, mode="markers", name=literal(classes[place]), marker=marker, hoverinfo="name")
    figure.add_vline(sums.prior, line=GUIDE, annotation={"text": sums.start, "font": {"color": NEUTRAL}, "y": 0.6})
    figure.add_scatter(
        x=[float(odds[row])],
        y=[float(expit(sums.odds[row]))],
        mode="markers",
        name="This row",
        marker={"color": model_colour(model), "size": 14, "line": {"color": "white", "width": 2}},
        hovertemplate="%{y:.1%}",
    )
    return figure.update_yaxes(tickformat=".0%", tickvals=[0, 0.25, 0.5, 0.75, 1])

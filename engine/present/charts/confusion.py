"""Confusion matrices."""

from collections.abc import Sequence

import numpy as np

from engine.evaluation.confusion import ratio
from engine.evaluation.metrics import percent
from engine.present.charts.clicks import add_click_targets
from engine.present.charts.style import Figure, faded, label_axis, literal, model_colour, new_panel

MOST_LABELLED = 8
_MOST_NAMED = 25


def confusion_chart(
    model: str, confusion: np.ndarray, classes: Sequence[str], rates: bool = False, clickable: bool = False
) -> Figure:
    """Shaded by the share of each true class, so that a rare class shows as plainly as a common one.

    A heat map cannot be selected, so `clickable` lays unseen points on it, with the true class as y.
    """
    size = len(classes)
    shares = ratio(confusion, confusion.sum(axis=1, keepdims=True))
    alt = f"confusion matrix, with {np.trace(confusion):,} of {confusion.sum():,} rows right"
    figure = new_panel(model, alt, "Predicted", "True", height=250 if size <= 3 else 380)
    figure.add_heatmap(
        z=shares.astype(np.float32),
        zmin=0,
        zmax=1,
        colorscale=[[0, faded(model_colour(model), 0.07)], [1, faded(model_colour(model), 0.65)]],
        showscale=False,
        xgap=2 * (size <= _MOST_NAMED),
        ygap=2 * (size <= _MOST_NAMED),
        hovertemplate="True class %{y}, predicted %{x}: %{z:.1%}<extra></extra>",
    )
    if size <= _MOST_NAMED:
        hover = [
            [
                f"{n:,} of '{literal(true)}' predicted as '{literal(guess)}'"
                for n, guess in zip(row, classes, strict=True)
            ]
            for row, true in zip(confusion, classes, strict=True)
        ]
        figure.update_traces(customdata=hover, hovertemplate="%{customdata} (%{z:.1%})<extra></extra>")
        # Where there are too many classes for a label to take several lines, it may be a long one.
        labels = label_axis(classes, 12, 5 if size == 2 else 3) if size <= 4 else label_axis(classes, 32)
        figure.update_xaxes(**labels, autotickangles=[0, -45, -90]).update_yaxes(**labels)
        figure.layout.height += 4 * min(max(max(map(len, classes)) - 12, 0), 24)
    if size <= MOST_LABELLED:
        cells = [
            ("" if np.isnan(share) else percent(share)) if rates else f"{count:,}"
            for count, share in zip(confusion.ravel(), shares.ravel(), strict=True)
        ]
        true, guess = np.divmod(np.arange(size**2), size)
        font = {"size": 15 if size == 2 else 12}
        figure.add_scatter(x=guess, y=true, text=cells, mode="text", textfont=font, hoverinfo="skip")
    if clickable and size <= MOST_LABELLED:
        figure.update_traces(hovertemplate=None, hoverinfo="skip", selector={"type": "heatmap"})
        true, guess = np.divmod(np.arange(size**2), size)
        add_click_targets(figure, guess, true, [f"{text}<br>Click to list them" for row in hover for text in row])
    fixed = {"showgrid": False, "fixedrange": True, "ticks": ""}
    return figure.update_xaxes(range=[-0.5, size - 0.5], **fixed).update_yaxes(range=[size - 0.5, -0.5], **fixed)

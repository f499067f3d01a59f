"""Where the mistakes lie: by one column or two, as points, and inside a single row."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from engine.analysis.breakdown import MEASURES, Breakdown
from engine.evaluation.metrics import percent
from engine.present.charts.clicks import add_click_targets
from engine.present.charts.markup import KeyItem
from engine.present.charts.style import (
    NEUTRAL,
    Figure,
    class_colour,
    class_marker,
    compact,
    faded,
    label_axis,
    literal,
    model_colour,
    new_figure,
)
from engine.settings import MODEL_NAMES

_MOST_CLASSES = 12
_LEAST_SHADED = 5


def model_key(models: Iterable[str]) -> list[KeyItem]:
    return [("●", model_colour(model), MODEL_NAMES[model]) for model in models]


def _hover(found: Breakdown, model: str, cells: np.ndarray) -> list[str]:
    texts = []
    for cell, own in zip(cells, found.rates[model].iloc[cells].itertuples(), strict=True):
        counts = f"{own.hits:,} of {own.rows:,}" + (f", {percent(own.rate)}" if own.rows else "")
        expected = "" if np.isnan(own.expected) else f"<br>The model expects {own.expected:,.1f}"
        texts.append(f"{literal(found.cell_text(cell), 90)}<br>{counts}{expected}")
    return texts


def breakdown_chart(found: Breakdown) -> Figure:
    """The models side by side at each value of one column. A point's x rounds to its place among the used bins."""
    bins, used, measure = found.columns[0], found.used[0], MEASURES[found.measure]
    figure = new_figure(f"{measure} by {bins.name}, for each model", bins.name, measure, 380, legend=False)
    for place, (model, rates) in enumerate(found.rates.items()):
        own = rates.iloc[used]
        bars = {"array": (own["high"] - own["rate"]).tolist(), "arrayminus": (own["rate"] - own["low"]).tolist()}
        figure.add_scatter(
            x=(np.arange(len(used)) + 0.14 * (place - (len(found.rates) - 1) / 2)).tolist(),
            y=own["rate"].tolist(),
            mode="markers",
            name=MODEL_NAMES[model],
            marker={"color": model_colour(model), "size": 9},
            cliponaxis=False,
            error_y={**bars, "width": 0, "thickness": 1.5, "color": model_colour(model)},
            hovertext=_hover(found, model, used),
            hovertemplate="%{hovertext}",
        )
    axis = {**label_axis([bins.labels()[place] for place in used], 24), "range": [-0.5, len(used) - 0.5]}
    return figure.update_layout(xaxis={**axis, "showgrid": False}, yaxis={"tickformat": ".3~%", "rangemode": "tozero"})


def heat_map(found: Breakdown, model: str) -> Figure:
    """The first column runs across. A cell with very few rows shows its counts and gets no shade."""
    (across, up), (xs, ys), measure = found.columns, found.used, MEASURES[found.measure]
    alt = f"{measure} of {MODEL_NAMES[model]} by {across.name} and {up.name}"
    figure = new_figure(alt, across.name, up.name, 150 + 34 * len(ys), legend=False)
    cells = xs * len(up) + ys[:, None]
    rates = found.rates[model].iloc[cells.ravel()]
    shades = rates["rate"].where(rates["rows"] >= _LEAST_SHADED).to_numpy().reshape(cells.shape)
    figure.add_heatmap(
        z=shades,
        zmin=0,
        zmax=max(np.nan_to_num(shades).max(), 0.01),
        colorscale=[[0, faded(model_colour(model), 0.07)], [1, faded(model_colour(model), 0.65)]],
        showscale=False,
        xgap=2,
        ygap=2,
        hoverinfo="skip",
    )
    filled = np.flatnonzero(rates["rows"])
    y, x = np.divmod(filled, len(xs))
    texts = [
        f"{own.rate:.{int(0 < own.rate < 0.0995)}%}" if own.rows >= _LEAST_SHADED else f"{own.hits}/{own.rows}"
        for own in rates.iloc[filled].itertuples()
    ]
    figure.add_scatter(x=x, y=y, text=texts, mode="text", textfont={"size": 11}, hoverinfo="skip")
    add_click_targets(figure, x, y, _hover(found, model, cells.ravel()[filled]))
    for axis, bins, used in zip((figure.layout.xaxis, figure.layout.yaxis), found.columns, found.used, strict=True):
        labels = label_axis([bins.labels()[place] for place in used], 24)
        axis.update(**labels, range=[-0.5, len(used) - 0.5], showgrid=False, fixedrange=True, ticks="")
    return figure


def points_chart(points: pd.DataFrame, labels: Sequence[str], name: str, classes: Sequence[str], focus: int) -> Figure:
    """The frame is row_lists.points_frame. Each point carries its place in the table and its line."""
    up = f"Probability of '{classes[focus]}'"
    figure = new_figure(f"{up} against {name}, with mistakes drawn solid", name, up, 380, legend=False)
    shown = points["truth"].where(points["truth"] < _MOST_CLASSES, -1)
    for (wrong, k), own in points.groupby([points["wrong"], shown]):
        colour, symbol = (class_colour(k), class_marker(k)) if k >= 0 else (NEUTRAL, "circle")
        label = literal(classes[k]) if k >= 0 else "Another class"
        figure.add_scatter(
            x=own["across"] if own["across"].dtype.kind == "M" else compact(own["across"]),
            y=compact(own["probability"]),
            customdata=own[["position", "line"]].to_numpy().tolist(),
            mode="markers",
            name=label + (", wrong" if wrong else ", right"),
            marker={"color": colour, "symbol": symbol, "size": 8 if wrong else 5, "opacity": 0.9 if wrong else 0.3},
            hovertemplate="Line %{customdata[1]}: %{y:.1%}",
        )
    if labels:
        figure.update_xaxes(**label_axis(labels), showgrid=False)
    return figure.update_layout(yaxis={"range": [-0.03, 1.03], "tickformat": ".0%"}, dragmode="select")


def parts_chart(parts: pd.DataFrame, first: str, second: str) -> Figure:
    """The frame is explain.parts_table: what each feature adds to the log-odds of `first` against `second`."""
    alt = f"What each feature adds to the log-odds of {first} against {second}"
    height = 90 + len(parts) * (16 + 11 * parts.shape[1])
    figure = new_figure(alt, height=height, legend=False)
    for model, own in parts.items():
        figure.add_bar(
            x=own.tolist(),
            y=list(range(len(parts))),
            orientation="h",
            name=MODEL_NAMES[model],
            marker_color=model_colour(model),
            hovertemplate="%{x:+.2f}",
        )
    title = f"← '{literal(second, 16)}'   Log-odds added   '{literal(first, 16)}' →"
    return figure.update_layout(
        xaxis={"title": {"text": title}, "zeroline": True, "zerolinecolor": NEUTRAL, "showgrid": True},
        yaxis={**label_axis(list(parts.index), 32), "autorange": "reversed", "showgrid": False},
    )

"""Where the mistakes lie: in a confusion matrix, by one column or two, as points, and inside a single row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.analysis.breakdown import MEASURES, Breakdown
from engine.evaluation.confusion import ratio
from engine.evaluation.metrics import percent
from engine.present.charts.style import SHARE_AXIS, Plot, error_bars, escape_plotly, label_axis, new_figure, new_panel
from engine.present.palette import MOST_CLASSES, NEUTRAL, class_colour, class_marker, faded, model_colour
from engine.settings import MODEL_NAMES
from engine.tables.ordering import natural_places

_MOST_WRITTEN, _MOST_NAMED = 8, 25  # classes, for a confusion matrix's figures and for its labels
_LEAST_SHADED = 5


def _add_cells(figure: Plot, model: str, z: np.ndarray, top: float, hover: str = "skip", gap: int = 2) -> None:
    scale = [[0, faded(model_colour(model), 0.07)], [1, faded(model_colour(model), 0.65)]]
    figure.trace("heatmap", hover, z=z, zmin=0, zmax=top, colorscale=scale, showscale=False, xgap=gap, ygap=gap)
    fixed = {"showgrid": False, "fixedrange": True, "ticks": ""}
    figure.update_xaxes(fixed, range=[-0.5, z.shape[1] - 0.5]).update_yaxes(fixed, range=[-0.5, len(z) - 0.5])


def _add_click_targets(figure: Plot, x: np.ndarray, y: np.ndarray, texts: list[str]) -> None:
    """A heat map cannot be selected, so unseen points lie on it, of which the nearest takes any hover or click."""
    unseen, hover = {"color": "rgba(0,0,0,0)", "size": 8}, "%{hovertext}<extra></extra>"
    label = {"bgcolor": "#31333F", "font": {"color": "white"}}
    figure.markers(x.tolist(), y.tolist(), unseen, "Cells", hover, hovertext=texts, hoverlabel=label)
    figure.update_layout(hovermode="closest", hoverdistance=-1)


def confusion_chart(model: str, confusion: np.ndarray, classes: Sequence[str], focus: int = 1) -> Plot:
    """Shaded by the share of each true class, so that a rare class shows as plainly as a common one."""
    order = natural_places(classes) if len(classes) > 2 else [1 - focus, focus]  # the positive class comes last
    confusion, classes = confusion[np.ix_(order, order)], [classes[k] for k in order]
    size, shares = len(classes), ratio(confusion, confusion.sum(axis=1, keepdims=True))
    alt = f"confusion matrix, with {np.trace(confusion):,} of {confusion.sum():,} rows right"
    figure = new_panel(model, alt, "Predicted", "True", height=250 if size <= 3 else 380)
    if size > _MOST_NAMED:
        hover = "True class %{y}, predicted %{x}: %{z:.1%}<extra></extra>"
        _add_cells(figure, model, shares.astype(np.float32), 1, hover, gap=0)
        return figure.update_yaxes(range=[size - 0.5, -0.5])
    _add_cells(figure, model, shares, 1, "%{customdata} (%{z:.1%})<extra></extra>")
    hovers = [
        f"{count:,} of '{escape_plotly(classes[true])}' predicted as '{escape_plotly(classes[guess])}'"
        for (true, guess), count in np.ndenumerate(confusion)
    ]
    figure.data[0].customdata = np.reshape(hovers, (size, size)).tolist()
    y, x = np.divmod(np.arange(size**2), size)
    if size <= _MOST_WRITTEN:
        texts = [f"{count:,}" for count in confusion.flat]
        figure.trace("scatter", x=x, y=y, text=texts, mode="text", textfont_size=15 if size == 2 else 12)
    # Where there are too many classes for a label to take several lines, it may be a long one.
    labels = label_axis(classes, 12, 5 if size == 2 else 3) if size <= 4 else label_axis(classes, 32)
    figure.layout.height += 4 * min(max(max(map(len, classes)) - 12, 0), 24)
    return figure.update_xaxes(labels).update_yaxes(labels, range=[size - 0.5, -0.5])


def _hovers(found: Breakdown, model: str, cells: np.ndarray) -> list[str]:
    texts = []
    for cell, tally in zip(cells, found.rates[model].iloc[cells].itertuples(), strict=True):
        counts = f"{tally.hits:,} of {tally.rows:,}" + (f", {percent(tally.rate)}" if tally.rows else "")
        expected = "" if np.isnan(tally.expected) else f"<br>The model expects {tally.expected:,.1f}"
        texts.append(f"{escape_plotly(found.cell_text(cell), 90)}<br>{counts}{expected}")
    return texts


def _bins_axis(found: Breakdown, side: int) -> dict[str, object]:
    labels = found.columns[side].labels()
    return label_axis([labels[place] for place in found.used[side]], 24)


def breakdown_chart(found: Breakdown) -> Plot:
    """The models side by side at each value of one column. A point's x rounds to its place among the used bins."""
    column, used, measure = found.columns[0].name, found.used[0], MEASURES[found.measure]
    figure = new_figure(f"{measure} by {column}, for each model", column, measure, 380)
    for place, (model, rates) in enumerate(found.rates.items()):
        rate, low, high = rates[["rate", "low", "high"]].to_numpy()[used].T
        figure.markers(
            (np.arange(len(used)) + 0.14 * (place - (len(found.rates) - 1) / 2)).tolist(),
            rate.tolist(),
            {"color": model_colour(model), "size": 9},
            MODEL_NAMES[model],
            "%{hovertext}",
            hovertext=_hovers(found, model, used),
            error_y=error_bars(rate - low, high - rate, model_colour(model)),
            cliponaxis=False,
        )
    figure.update_xaxes(_bins_axis(found, 0), range=[-0.5, len(used) - 0.5], showgrid=False)
    return figure.update_yaxes(tickformat=".3~%", rangemode="tozero")


def breakdown_heatmap(found: Breakdown, model: str) -> Plot:
    """The first column runs across. A cell with very few rows shows its counts and gets no shade."""
    (across, up), (xs, ys) = found.columns, found.used
    alt = f"{MEASURES[found.measure]} of {MODEL_NAMES[model]} by {across.name} and {up.name}"
    figure = new_figure(alt, across.name, up.name, 150 + 34 * len(ys))
    cells = xs * len(up) + ys[:, None]
    rates = found.rates[model].iloc[cells.ravel()]
    shades = rates["rate"].where(rates["rows"] >= _LEAST_SHADED).to_numpy().reshape(cells.shape)
    _add_cells(figure, model, shades, max(np.nan_to_num(shades).max(), 0.01))
    filled = np.flatnonzero(rates["rows"])
    y, x = np.divmod(filled, len(xs))
    texts = [
        f"{cell.rate:.{int(0 < cell.rate < 0.0995)}%}" if cell.rows >= _LEAST_SHADED else f"{cell.hits}/{cell.rows}"
        for cell in rates.iloc[filled].itertuples()
    ]
    figure.trace("scatter", x=x, y=y, text=texts, mode="text", textfont_size=11)
    _add_click_targets(figure, x, y, _hovers(found, model, cells.ravel()[filled]))
    return figure.update_layout(xaxis=_bins_axis(found, 0), yaxis=_bins_axis(found, 1))


def points_chart(points: pd.DataFrame, labels: Sequence[str], name: str, classes: Sequence[str], focus: int) -> Plot:
    """The frame is row_lists.points_frame. Each point carries its place in the table and its line."""
    up = f"Probability of '{classes[focus]}'"
    figure = new_figure(f"{up} against {name}, with mistakes drawn solid", name, up, 380)
    shown = points["truth"].where(points["truth"] < MOST_CLASSES, -1)
    for (wrong, k), rows in points.groupby([points["wrong"], shown]):
        colour, symbol = (class_colour(k), class_marker(k)) if k >= 0 else (NEUTRAL, "circle")
        style = {"color": colour, "symbol": symbol, "size": 8 if wrong else 5, "opacity": 0.9 if wrong else 0.3}
        label = (escape_plotly(classes[k]) if k >= 0 else "Another class") + (", wrong" if wrong else ", right")
        hover, places = "Line %{customdata[1]}: %{y:.1%}", rows[["position", "line"]].to_numpy().tolist()
        figure.markers(rows["across"], rows["probability"], style, label, hover, customdata=places)
    if labels:
        figure.update_xaxes(label_axis(labels), showgrid=False)
    return figure.update_layout(yaxis=SHARE_AXIS, dragmode="select")


def contributions_chart(parts: pd.DataFrame, first: str, second: str) -> Plot:
    """The frame is explain.contribution_table: what each feature adds to the log-odds of `first` against `second`."""
    alt = f"What each feature adds to the log-odds of {first} against {second}"
    figure = new_figure(alt, height=126 + len(parts) * (16 + 11 * parts.shape[1]))
    for model, added in parts.items():
        figure.bars(added.tolist(), model_colour(model), "%{x:+.2f}", name=MODEL_NAMES[model])
    # In lines that fit a phone.
    title = f"Log-odds added<br>← '{escape_plotly(second, 16)}'<br>'{escape_plotly(first, 16)}' →"
    figure.update_xaxes(title_text=title, zeroline=True, zerolinecolor=NEUTRAL, showgrid=True)
    return figure.rows(list(parts.index), 32)

"""One look for every chart, the marks that charts are made of, and text that stays text."""

from collections.abc import Sequence
from html import escape
from textwrap import wrap
from typing import Any, Self
from unicodedata import east_asian_width

import numpy as np
import plotly.graph_objects as go

from engine.errors import ROUNDING_ERROR
from engine.models.registry import MODELS
from engine.present.palette import NEUTRAL, class_colour, class_marker, faded, model_colour
from engine.settings import MODEL_NAMES

MOST_BARS = 15
DASHED = {"color": NEUTRAL, "width": 1.5, "dash": "dash"}
DOTTED = {"color": NEUTRAL, "width": 1, "dash": "dot"}
SHARE_AXIS = {"range": [-0.03, 1.03], "tickformat": ".0%"}
_LABEL_WIDTH = 28
# The radius, in standard deviations, of the ellipse that holds 95% of a two-dimensional Gaussian.
_RADIUS = float(np.sqrt(-2 * np.log(0.05)))

Style = dict[str, Any]


class Plot(go.Figure):
    """A Plotly figure with Fourfold's marks. Further keywords of a mark are attributes of its trace.

    `hover` is a template, or one of Plotly's words for what to show. An array of numbers is sent compactly, and a list
    exactly, so whatever a click or a script reads back should be a list.
    """

    def trace(self, kind: str, hover: str = "skip", **attributes: Any) -> None:
        for name in ("x", "y", "customdata"):
            if getattr(attributes.get(name), "dtype", None) == np.float64:
                attributes[name] = downcast(attributes[name])
        key = "hoverinfo" if hover in ("skip", "name", "text", "x+name", "y+name") else "hovertemplate"
        self.add_trace({"type": kind, key: hover, **attributes})  # add_scatter and its kind validate twice

    def line(self, x: Any, y: Any, style: Style, name: str | None = None, hover: str = "skip", **more: Any) -> None:
        self.trace("scatter", hover, x=x, y=y, line=style, name=name, **{"mode": "lines"} | more)

    def markers(self, x: Any, y: Any, style: Style, name: str | None = None, hover: str = "skip", **more: Any) -> None:
        self.trace("scatter", hover, x=x, y=y, marker=style, name=name, mode="markers", **more)

    def class_markers(
        self, x: Any, y: Any, k: int, label: str, hover: str, size: float, opacity: float, **more: Any
    ) -> None:
        style = {"color": class_colour(k), "symbol": class_marker(k), "size": size, "opacity": opacity}
        self.markers(x, y, style, escape_plotly(label), hover, showlegend=False, **more)

    def bars(self, values: Any, colour: Any, hover: str, **more: Any) -> None:
        """Lying bars, one in each of the `rows`."""
        self.trace("bar", hover, x=values, y=list(range(len(values))), orientation="h", marker_color=colour, **more)

    def band(self, x: Any, low: Any, high: Any, model: str) -> None:
        x, y = np.append(x, np.flip(x)), np.append(low, np.flip(high))
        shade = {"fill": "toself", "fillcolor": faded(model_colour(model), 0.15)}
        self.trace("scatter", x=x, y=y, **shade, mode="none", legendgroup=model, showlegend=False)

    def histogram(self, edges: np.ndarray, heights: np.ndarray, k: int, label: str, hover: str) -> None:
        x, y, colour = np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1), class_colour(k)
        style = {"color": faded(colour, 0.8), "width": 1}
        self.line(x, y, style, escape_plotly(label), hover, fill="tozeroy", fillcolor=faded(colour, 0.25))

    def ellipse(self, mean: np.ndarray, covariance: np.ndarray, style: Style, name: str, hover: str = "skip") -> None:
        angles, spread = np.linspace(0, 2 * np.pi, 61), np.sqrt(np.diag(covariance))
        lag = np.arccos(np.clip(covariance[0, 1] / spread.prod(), -1, 1))
        x, y = mean[:, None] + _RADIUS * spread[:, None] * np.cos([angles, angles - lag])
        self.line(x, y, style, name, hover)

    def upright(self, x: float, style: Style, **more: Any) -> None:
        self.add_shape(type="line", x0=x, x1=x, y0=0, y1=1, yref="paper", line=style, **more)

    def across_rows(self, x: float, rows: int, style: Style, name: str | None = None) -> None:
        """An upright line that is a trace, so that the axis makes room for it and the legend can name it."""
        self.line([x, x], [-0.5, rows - 0.5], style, name, "name" if name else "skip")

    def rows(self, labels: Sequence[str], most: int | None = None) -> Self:
        """Label the rows from the top down. A label is cut to `most` characters, or without that wraps."""
        texts = [
            escape_plotly(label, _characters_that_fit(label, most)) if most else wrapped_label(label)
            for label in labels
        ]
        return self.update_yaxes(label_axis(labels), ticktext=texts, range=[len(labels) - 0.5, -0.5], showgrid=False)


def new_figure(alt: str, x: str = "", y: str = "", height: int = 340, legend: bool = False, **more: Any) -> Plot:
    """An empty figure. `alt` describes it to those who cannot see it; the axis titles may be users' text."""
    axis = {"automargin": True, "zeroline": False}
    layout = {
        "template": "none",
        "meta": {"alt": alt},
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 40 if "title" in more else 12, "b": 8},
        "xaxis": {**axis, "title": {"text": escape_plotly(x, 48), "standoff": 12}},
        "yaxis": {**axis, "title": {"text": escape_plotly(y, 42), "standoff": 14}},
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "dragmode": False,  # or a finger on a chart would zoom it, and could not scroll the page
        "hoverlabel": {"namelength": -1},
    }
    return Plot(layout=layout | more)


def new_panel(model: str, alt: str, x: str = "", y: str = "", height: int = 280) -> Plot:
    """One of the side-by-side figures, titled with its model. The panels share one key, which the page draws."""
    alt = f"{MODEL_NAMES[model]}: {alt}"
    name = f'<span style="color:{model_colour(model)}">●</span> <b>{MODEL_NAMES[model]}</b>'
    title = {"text": name, "x": 0, "xref": "container", "xanchor": "left", "font": {"size": 14}, "pad": {"l": 4}}
    return new_figure(alt, x, y, height, title=title, meta={"alt": alt, "model": model})


def solid(colour: str, width: float = 2.2) -> Style:
    return {"color": colour, "width": width}


def model_line(model: str, width: float = 2.2) -> Style:
    """Models often agree so closely that only their dashes tell them apart."""
    return solid(model_colour(model), width) | {"dash": MODELS[model].dash}


def error_bars(below: Any, above: Any, colour: str) -> Style:
    return {"arrayminus": list(below), "array": list(above), "color": colour, "width": 0, "thickness": 1.5}


def log_axis(values: np.ndarray) -> Style:
    """Ticks written in full: at powers of ten, also at 2 and 5 where there is room, or closer in a narrow range."""
    ratio = values.max() / values.min()
    return {"type": "log", "tickformat": ",~r", "dtick": 1 if ratio > 100 else "D2" if ratio > 5 else None}


def label_axis(labels: Sequence[str], most: int = 14, lines: int = 1) -> Style:
    """An axis with the labels at 0, 1, 2 and so on, so that one such as '2020' is never taken for a number.

    A label takes up to `lines` lines of `most` characters.
    """
    wrapped = ([label] if lines == 1 else wrap(label, most, max_lines=lines, placeholder="…") for label in labels)
    texts = ["<br>".join(escape_plotly(line, most) for line in label) for label in wrapped]
    # Plotly would lean them to the right, and then hide a last one that passes the edge.
    return {
        "tickmode": "array",
        "tickvals": list(range(len(labels))),
        "ticktext": texts,
        "autotickangles": [0, -45, -90],
    }


def escape_plotly(text: object, most: int = 60) -> str:
    """A user's text for Plotly, which would read tags, %{...} and $...$ in it. Long text is cut short."""
    text = " ".join(str(text).split())
    text = text if len(text) <= most else text[: most - 1] + "…"
    return escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def _characters_that_fit(text: str, room: int) -> int:
    """How many of its characters fit in the room of so many Latin ones. Korean and Chinese ones are twice as wide."""
    wide = sum(east_asian_width(character) in "WF" for character in text)
    return room * len(text) // (len(text) + wide) if wide else room


def wrapped_label(text: str) -> str:
    lines = wrap(
        text.replace("_", "_ "), _characters_that_fit(text, _LABEL_WIDTH)
    )  # so that a line may end after an underscore
    return "<br>".join(escape_plotly(line.replace("_ ", "_")) for line in lines)


def _without_rounding_error(values: np.ndarray) -> np.ndarray:
    """A hover would spell out a trace of a number in full. Each column is taken to have a unit of its own."""
    sizes = np.abs(np.nan_to_num(values, posinf=0, neginf=0))
    if not values.ndim or not ((sizes > 0) & (sizes < ROUNDING_ERROR * sizes.max(initial=0))).any():
        return values
    usual = np.quantile(sizes, 0.75, axis=0, method="lower")  # not the greatest, which may be an extreme value
    return np.where(np.abs(values) < ROUNDING_ERROR * usual, 0, values)


def downcast(values: Any) -> np.ndarray:
    """Numbers for drawing: single precision halves what is sent, wherever it loses nothing that could be seen."""
    values = _without_rounding_error(np.asarray(values, float))
    finite = np.abs(values[np.isfinite(values)])
    if len(finite) and not (1e-30 < finite.max() < 1e30 and np.ptp(finite) > 1e-3 * finite.max()):
        return values
    return values.astype(np.float32)

"""One look for every chart: a colour for each model, a colour and marker for each class, and text that stays text."""

from collections.abc import Sequence
from html import escape
from textwrap import wrap
from typing import Any, TypeAlias

import numpy as np
import plotly.graph_objects as go

from engine.models.registry import MODELS
from engine.settings import MODEL_NAMES

Figure: TypeAlias = go.Figure

# From the colour-blind-safe palettes of Okabe and Ito, and of Tol. All show on a light and on a dark background.
_CLASS_COLOURS = ("#56B4E9", "#D55E00", "#8F73D9", "#999933", "#44AA99", "#AA4499", "#CC6677", "#C9B458")
_CLASS_MARKERS = ("circle", "triangle-up", "square", "diamond", "triangle-down", "pentagon", "star")
NEUTRAL = "#858B96"


def model_colour(model: str) -> str:
    return MODELS[model].colour


def class_colour(k: int) -> str:
    return _CLASS_COLOURS[k % len(_CLASS_COLOURS)]


def class_marker(k: int) -> str:
    return _CLASS_MARKERS[k % len(_CLASS_MARKERS)]


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:g})"


def literal(text: object, most: int = 60) -> str:
    """A user's text for Plotly, which would read tags, %{...} and $...$ in it. Long text is cut short."""
    text = " ".join(str(text).split())
    text = text if len(text) <= most else text[: most - 1] + "…"
    return escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def compact(values: Any) -> np.ndarray:
    """Numbers for drawing: single precision halves what is sent, wherever it loses nothing that could be seen."""
    values = np.asarray(values, float)
    finite = np.abs(values[np.isfinite(values)])
    if len(finite) and not (1e-30 < finite.max() < 1e30 and np.ptp(finite) > 1e-3 * finite.max()):
        return values
    return values.astype(np.float32)


def model_line(model: str, width: float = 2.2) -> dict[str, Any]:
    """Models often agree so closely that only their dashes tell them apart."""
    return {"color": model_colour(model), "dash": MODELS[model].dash, "width": width}


def new_figure(alt: str, x: str = "", y: str = "", height: int = 340, legend: bool = True) -> Figure:
    """An empty figure. `alt` describes it to those who cannot see it; the axis titles may be users' text."""
    axis = {"automargin": True, "zeroline": False}
    return go.Figure(
        layout={
            "template": "none",
            "meta": {"alt": alt},
            "height": height,
            "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
            "xaxis": {**axis, "title": {"text": literal(x, 48), "standoff": 12}},
            "yaxis": {**axis, "title": {"text": literal(y, 42), "standoff": 14}},
            "showlegend": legend,
            "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
            "hoverlabel": {"namelength": -1},
        }
    )


def new_panel(model: str, alt: str, x: str = "", y: str = "", height: int = 280) -> Figure:
    """One of the side-by-side figures, titled with its model. The panels share one key, which the page draws."""
    figure = new_figure(f"{MODEL_NAMES[model]}: {alt}", x, y, height, legend=False)
    title = f'<span style="color:{model_colour(model)}">●</span> <b>{MODEL_NAMES[model]}</b>'
    return figure.update_layout(
        title={"text": title, "x": 0, "xref": "container", "xanchor": "left", "font": {"size": 14}, "pad": {"l": 4}},
        margin={"t": 40},
        meta={"alt": alt_text(figure), "model": model},
    )


def label_axis(labels: Sequence[str], most: int = 14, lines: int = 1) -> dict[str, Any]:
    """An axis with the labels at 0, 1, 2 and so on, so that one such as '2020' is never taken for a number.

    A label takes up to `lines` lines of `most` characters.
    """
    wrapped = ([label] if lines == 1 else wrap(label, most, max_lines=lines, placeholder="…") for label in labels)
    texts = ["<br>".join(literal(line, most) for line in own) for own in wrapped]
    return {"tickmode": "array", "tickvals": list(range(len(labels))), "ticktext": texts}


def alt_text(figure: Figure) -> str:
    return str(figure.layout.meta["alt"])

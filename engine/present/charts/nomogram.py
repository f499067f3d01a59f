"""A nomogram's rulers, one under another, with labels that keep clear of each other even on a phone."""

from textwrap import wrap
from typing import Any, NamedTuple
from unicodedata import east_asian_width

import numpy as np
import pandas as pd

from engine.analysis.inspection.nomogram import FULL_POINTS, Nomogram, Ruler, round_numbers
from engine.present.charts.style import Plot, escape_plotly, new_figure, solid
from engine.present.palette import NEUTRAL, model_colour

# Across, lengths are in points. Down, they are in lines of text.
_LETTER, _OVERHANG = 2.7, 8
_LINE_PIXELS, _TICK = 17, 0.3
_LONGEST_LABEL, _NAME_WIDTH, _NAME_LINES = 24, 13, 3

_PAD = "\u2007"  # a space as wide as a digit


class _Label(NamedTuple):
    text: str
    at: float  # its mark on the ruler
    middle: float
    line: int  # above the ruler if negative
    beside: bool = False  # it stands beside the end of its mark, and not beyond it


def _letters(label: str) -> int:
    return sum(1 + (east_asian_width(letter) in "WF") for letter in label[:_LONGEST_LABEL])


def _along(ruler: Ruler, first: list[int]) -> list[_Label] | None:
    """Those in `first` go above or below the ruler, or this gives None. The rest fill the gaps above it."""
    taken: dict[int, list[tuple[float, float]]] = {-1: [], 1: []}
    labels = []
    for place in dict.fromkeys([*first, *range(len(ruler.labels))]):
        text, at = ruler.labels[place], float(ruler.points[place])
        half = _LETTER * (_letters(text) + 0.6) / 2
        middle = min(max(at, half - _OVERHANG), FULL_POINTS + _OVERHANG - half)
        free = [line for line, spans in taken.items() if all(abs(middle - it) >= half + reach for it, reach in spans)]
        if place in first and not (free and (abs(middle - at) < 2 * _LETTER or not ruler.is_categorical)):
            return None
        if place in first or -1 in free:
            taken[free[0]].append((middle, half))
            labels.append(_Label(escape_plotly(text, _LONGEST_LABEL), at, middle, free[0]))
    return labels


def _stepped(ruler: Ruler) -> list[_Label]:
    """A line for each label, which points toward the chart's middle, in an order in which no mark crosses one."""
    marks = sorted(zip(ruler.points.tolist(), ruler.labels, strict=True))
    low, high = ([mark for mark in marks if (mark[0] > FULL_POINTS / 2) == side] for side in (False, True))
    labels = []
    for side, among in ((1, low[::-1]), (-1, high)):
        for line, (at, text) in enumerate(among, 1):
            # A text is centred on its place, so blank space as long as itself moves it to one side.
            pad, words = _PAD * (_letters(text) + 1), escape_plotly(text, _LONGEST_LABEL)
            labels.append(_Label(pad + words if side > 0 else words + pad, at, at, side * line, beside=True))
    return labels


def _name(text: str) -> str:
    lines = wrap(text.replace("_", "_ "), _NAME_WIDTH, max_lines=_NAME_LINES, placeholder="…")
    return "<br>".join(escape_plotly(line.replace("_ ", "_")) for line in lines)


def _rulers(found: Nomogram, label: str) -> list[tuple[Ruler, list[int]]]:
    """Each on the scale of the points, with the labels that must be written."""
    marks, chances = round_numbers(0, FULL_POINTS), found.probability
    # Totals that are far beyond the probabilities' ruler would only squeeze it.
    slack = 0.15 * found.most_points
    low, high = max(chances.points.min() - slack, 0), min(chances.points.max() + slack, found.most_points)
    totals = round_numbers(low, high)

    def scaled(points: np.ndarray) -> np.ndarray:
        return FULL_POINTS * (points - totals[0]) / np.ptp(totals)

    return [
        (Ruler("Points", [f"{mark:g}" for mark in marks], marks), []),
        *((it, list(range(len(it.labels))) if it.is_categorical else [0, len(it.labels) - 1]) for it in found.columns),
        (Ruler("Total points", [f"{total:g}" for total in totals], scaled(totals)), []),
        (Ruler(f"Probability of {label}", chances.labels, scaled(chances.points)), []),
    ]


def nomogram_chart(found: Nomogram, label: str, model: str) -> Plot:
    """`label` is the class whose probability is read. A number's ruler marks only the values that it names."""
    figure = new_figure("A nomogram: each column's points, and the probability for their total")
    rulers, bottom, heights = _rulers(found, label), 0.0, []
    for number, (ruler, first) in enumerate(rulers):
        labels = pd.DataFrame(_along(ruler, first) or _stepped(ruler))
        at, lines, beside = (labels[name].to_numpy() for name in ("at", "line", "beside"))
        y = bottom - min(lines.min(), -1) + 0.7
        bottom = y + max(lines.max() + 0.3, 0.9)
        heights.append(y)
        colour = model_colour(model) if 0 < number < len(rulers) - 2 else NEUTRAL
        figure.line([ruler.points.min(), ruler.points.max()], [y, y], solid(colour, 2))
        ends, gap = y + np.where(beside, lines, _TICK * lines), np.full(len(at), np.nan)
        marks = np.column_stack([at, at, gap]).ravel(), np.column_stack([np.full(len(at), y), ends, gap]).ravel()
        figure.line(marks[0].tolist(), marks[1].tolist(), solid(colour, 1))
        text: dict[str, Any] = {
            "mode": "text",
            "text": list(labels["text"]),
            "textfont": {"size": 10},
            "cliponaxis": False,
        }
        if colour != NEUTRAL:
            text |= {"hover": "%{customdata:.1f} points<extra></extra>", "customdata": at.tolist()}
        figure.trace("scatter", x=list(labels["middle"]), y=(y + lines - 0.2 * np.sign(lines)).tolist(), **text)
    names = {"tickvals": heights, "ticktext": [_name(ruler.name) for ruler, _ in rulers], "tickfont": {"size": 11}}
    figure.update_yaxes(names, range=[bottom + 0.5, 0], showgrid=False)
    guides = round_numbers(0, FULL_POINTS).tolist()
    figure.update_xaxes(
        range=[-_OVERHANG, FULL_POINTS + _OVERHANG], tickvals=guides, ticktext=[" "] * len(guides), showgrid=True
    )
    return figure.update_layout(height=int(_LINE_PIXELS * bottom) + 40)

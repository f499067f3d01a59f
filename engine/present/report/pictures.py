"""A Plotly figure drawn again by Matplotlib, for a document that is made on a host with no browser.

It covers what the report's charts use: lines, markers, text, bands, error bars, bars, heat maps and reference lines.
"""

import io
import re
import textwrap
import threading
import warnings
import zlib
from html import unescape
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from engine.errors import format_number
from engine.present.palette import NEUTRAL
from engine.present.sections import Figure

PIXELS_PER_INCH = 96
_POINTS = 72 / PIXELS_PER_INCH  # in a pixel
_DASHES = {"dot": ":", "dash": "--", "longdash": (0, (7, 3)), "dashdot": "-.", "longdashdot": (0, (7, 2, 1, 2))}
_MARKERS = {"triangle-up": "^", "triangle-down": "v", "square": "s", "diamond": "D", "pentagon": "p", "star": "*"}
# Matplotlib's own font has no Chinese, Japanese or Korean. Each character comes from the first of these that has it.
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK KR", "Malgun Gothic", "Microsoft YaHei", "Arial Unicode MS")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 8,
    "axes.edgecolor": "#C9CED8",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E6E9EF",
    "xtick.color": "#5B6270",
    "ytick.color": "#5B6270",
    "axes.titley": 1,
    "legend.frameon": False,
}
_DRAWING = threading.Lock()  # Matplotlib's style is global


def as_png(figure: Figure, width: int, height: int) -> bytes:
    """The size is in CSS pixels, and the picture has twice as many."""
    fonts = sorted(set(_FONTS).intersection(font_manager.get_font_names()), key=_FONTS.index)
    with _DRAWING, mpl.rc_context(_STYLE | {"font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support|Tight layout")
        # With its backend in place before the layout, each text is measured once, by the renderer that draws it.
        backend, picture = FigureCanvasAgg(to_matplotlib(figure, width, height)), io.BytesIO()
        backend.figure.tight_layout(pad=0.6)  # one pass of measuring, where a constrained layout takes three
        backend.print_png(picture, pil_kwargs={"compress_type": zlib.Z_RLE})  # quick, and a chart is mostly flat colour
    return picture.getvalue()


def to_matplotlib(figure: Figure, width: int, height: int) -> Canvas:
    layout = figure.layout
    canvas = Canvas((width / PIXELS_PER_INCH, height / PIXELS_PER_INCH), dpi=2 * PIXELS_PER_INCH)
    axes = _axes(canvas, figure)
    for place, trace in enumerate(figure.data):
        _TRACES[trace.type](axes[trace.yaxis or "y"], figure, place)
    for name, panel in axes.items():
        _set_axis(panel, "y", layout[name.replace("y", "yaxis")])
        _set_axis(panel, "x", layout.xaxis)
        for line in layout.shapes:
            where = panel.get_xaxis_transform()  # a chart's shapes are upright lines
            panel.add_artist(Line2D([line.x0, line.x1], [line.y0, line.y1], transform=where, **_stroke(line.line)))
    for note in layout.annotations:
        if note.xref == note.yref == "paper":
            axes["y"].text(note.x, note.y, _words(note.text), ha="right", va="top", transform=axes["y"].transAxes)
    if "y2" in axes:
        axes["y"].label_outer()
    axes["y"].set_title(_words(layout.title.text).removeprefix("● "), loc="left", fontweight="bold")
    entries = [
        (artist, artist.get_gid()) for panel in axes.values() for artist in panel.get_children() if artist.get_gid()
    ]
    if layout.showlegend and entries:
        longest = max(len(name or "") for _, name in entries)
        across = max((width - 50) // (6 * longest + 45), 1)
        axes["y"].legend(
            *zip(*entries, strict=True), loc="lower left", bbox_to_anchor=(0, 1), ncols=across, borderpad=0
        )
    return canvas


def _axes(canvas: Canvas, figure: Figure) -> dict[str, Axes]:
    """A second vertical axis lies below the first."""
    if all(trace.yaxis in (None, "y") for trace in figure.data):
        return {"y": canvas.subplots()}
    heights = [np.ptp(figure.layout[name].domain) for name in ("yaxis", "yaxis2")]
    return dict(zip(("y", "y2"), canvas.subplots(2, sharex=True, height_ratios=heights), strict=True))


def _words(markup: object) -> str:
    """Users' text was escaped for Plotly, so any tag here is the chart's own."""
    return unescape(re.sub("<[^>]*>", "", str(markup or "").replace("<br>", "\n")))


def _colour(colour: Any) -> Any:
    if colour is not None and not isinstance(colour, str):
        return [_colour(each) for each in colour]
    if colour and colour.startswith("rgb"):
        red, green, blue, opacity, *_ = (*map(float, re.findall(r"[\d.]+(?:e-\d+)?", colour)), 1.0)
        return red / 255, green / 255, blue / 255, opacity
    return colour or NEUTRAL


def _numbers(values: Any) -> np.ndarray:
    return np.array(values if values is not None else [], float)


def _stroke(line: Any) -> dict[str, Any]:
    width = (line.width or 2) * _POINTS
    return {"color": _colour(line.color), "linewidth": width, "linestyle": _DASHES.get(line.dash, "-")}


def _legend_name(trace: Any) -> str | None:
    """It is kept as the artist's id, since Matplotlib hides a label that begins with an underscore."""
    return _words(trace.name) if trace.name and trace.showlegend is not False else None


def _scatter(axes: Axes, figure: Figure, place: int) -> None:
    trace = figure.data[place]
    x, y, mode, name = _numbers(trace.x), _numbers(trace.y), trace.mode or "lines", _legend_name(trace)
    if trace.fill:
        (axes.fill if trace.fill == "toself" else axes.fill_between)(x, y, color=_colour(trace.fillcolor), linewidth=0)
    if "lines" in mode:
        style = "steps-pre" if trace.line.shape == "vh" else "default"
        axes.plot(x, y, drawstyle=style, gid=name, **_stroke(trace.line))
    for direction, bars in (("xerr", trace.error_x), ("yerr", trace.error_y)):
        if bars.array is not None:
            reach: dict[str, Any] = {
                direction: np.nan_to_num(np.abs(_numbers([bars.arrayminus, bars.array])), posinf=0)
            }
            axes.errorbar(x, y, fmt="none", ecolor=_colour(bars.color), elinewidth=1.2, **reach)
    if "markers" in mode:
        marker, symbol = trace.marker, trace.marker.symbol or "circle"
        colour, shape = _colour(marker.color or trace.line.color), symbol.removesuffix("-open")
        paint = {"facecolors": "none", "edgecolors": colour} if shape != symbol else {"color": colour}
        size = ((marker.size or 6) * _POINTS) ** 2
        more = {"alpha": marker.opacity, "linewidths": 0.8, "zorder": 3, "gid": None if "lines" in mode else name}
        axes.scatter(x, y, size, marker=_MARKERS.get(shape, "o"), **paint, **more)
    if "text" in mode:
        for left, top, text in zip(x, y, trace.text, strict=True):
            axes.text(left, top, _words(text), ha="center", va="center", size=trace.textfont.size * _POINTS)


def _bar(axes: Axes, figure: Figure, place: int) -> None:
    trace = figure.data[place]
    lying = trace.orientation == "h"
    at, lengths = _numbers(trace.y if lying else trace.x), _numbers(trace.x if lying else trace.y)
    at, thickness = at if len(at) else np.arange(len(lengths)), trace.width
    if thickness is None:  # the traces stand side by side
        bars = [n for n, other in enumerate(figure.data) if other.type == "bar"]
        thickness = 0.8 * min(np.diff(np.unique(at)), default=1) / len(bars)
        at = at + thickness * (bars.index(place) - (len(bars) - 1) / 2)
    drawn = (axes.barh if lying else axes.bar)(at, lengths, thickness, trace.base, color=_colour(trace.marker.color))
    drawn[0].set_gid(_legend_name(trace) or "")


def _heatmap(axes: Axes, figure: Figure, place: int) -> None:
    trace = figure.data[place]
    z = _numbers(trace.z)
    x, y = (np.arange(z.shape[1]), np.arange(len(z))) if trace.x is None else (trace.x, trace.y)
    scale = LinearSegmentedColormap.from_list("", [(stop, _colour(colour)) for stop, colour in trace.colorscale], 1024)
    gaps = {"edgecolors": "white", "linewidth": trace.xgap * _POINTS} if trace.xgap else {}
    mesh = axes.pcolormesh(x, y, z, cmap=scale, vmin=trace.zmin, vmax=trace.zmax, **gaps)
    if trace.texttemplate:
        for (row, column), text in np.ndenumerate(np.array(trace.text, object)):
            axes.text(float(x[column]), float(y[row]), _words(text), ha="center", va="center")
    if trace.showscale is not False:
        axes.figure.colorbar(mesh, label=_words(trace.colorbar.title.text))


def _set_axis(axes: Axes, which: str, given: Any) -> None:
    axis, logarithmic = getattr(axes, f"{which}axis"), given.type == "log"
    if logarithmic:
        getattr(axes, f"set_{which}scale")("log")
        low, high = sorted(axis.get_view_interval())
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,), numticks=8))
        if high < 5 * low:
            axis.set_major_locator(ticker.MaxNLocator(6))
        axis.set_minor_locator(ticker.NullLocator())
    else:
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    share = (given.tickformat or "").endswith("%")
    axis.set_major_formatter(
        lambda value, _: f"{format_number(round(100 * value, 9))}%" if share else format_number(round(value, 12), 6)
    )
    if given.tickvals is not None:
        labels = None if given.ticktext is None else [_words(label) for label in given.ticktext]
        axis.set_ticks(_numbers(given.tickvals), labels)
        if which == "x" and labels and 6 * sum(len(label) + 2 for label in labels) > axes.figure.bbox.width * 0.35:
            axis.set_tick_params(rotation=40, labelrotation_mode="xtick")
    limit = getattr(axes, f"set_{which}lim")
    if given.range is not None and given.range[0] != given.range[1]:
        limit([end if end is None or not logarithmic else 10.0**end for end in given.range])
    elif given.rangemode == "tozero":
        limit(min(0, *axis.get_view_interval()), None)
    if given.showticklabels is False:
        axis.set_ticks([])
    axis.set_label_text(textwrap.fill(_words(given.title.text), 60))
    axis.grid(given.showgrid is not False)


_TRACES = {"scatter": _scatter, "bar": _bar, "heatmap": _heatmap}

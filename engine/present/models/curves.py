"""The curves and pairs that tuning made, as numbers from which a reader can work out a row by hand."""

from collections.abc import Mapping, Sequence

import pandas as pd

from engine.analysis.fitted import FullFit
from engine.analysis.inspection.terms import axis_name
from engine.errors import format_numbers
from engine.features.curves import Curve, Curves
from engine.features.matrix import Layout
from engine.features.pairs import Axis, Surface, Surfaces
from engine.present.models.shared import MOST_ROWS, number_grid
from engine.present.sections import Blocks, Caption, Grid, Section

_MOST_SURFACES = 24
_KNOT_DIGITS = 8


def curve_points_section(fit: FullFit) -> Section:
    """Empty unless the model has a curve or a pair."""
    axes, rows = {feature.name: axis_name(feature) for feature in fit.inputs}, fit.whole.data.rows[:1]
    curves: list[Curve] = []
    surfaces: list[tuple[Surface, Layout]] = []
    for step in fit.steps:
        if isinstance(step, Curves):
            curves += step.curves
        elif isinstance(step, Surfaces):
            surfaces += [(surface, rows.layout) for surface in step.surfaces]
        rows = step.transform(rows)
    blocks = _curves(curves, axes) if curves else []
    blocks += [_surface(surface, layout, axes) for surface, layout in surfaces[:_MOST_SURFACES]]
    if len(surfaces) > _MOST_SURFACES:
        blocks.append(Caption(f"{_MOST_SURFACES} of {len(surfaces):,} interactions are shown. The equation has all."))
    return Section("The curves, point by point", blocks, folded=True) if blocks else Section("", [])


def _curves(curves: Sequence[Curve], axes: Mapping[str, str]) -> Blocks:
    written, points = {}, []
    for curve in curves:
        of = axes.get(curve.column, curve.column)
        pairs = list(zip(curve.knots.tolist(), curve.heights.tolist(), strict=True))
        points += [(curve.name, of, *pair) for pair in pairs]
        knots = zip(format_numbers(curve.knots, _KNOT_DIGITS), curve.heights, strict=True)
        text = "; ".join(f"{knot}\u00a0→\u00a0{height:z.4f}" for knot, height in knots)
        # A line may end after a hyphen, which would part a number from its sign.
        written[curve.name + f"\nof {of}" * (of != curve.column)] = text.replace("-", "−")
    table = pd.Series(written).head(MOST_ROWS).to_frame("Value → height")
    values = pd.DataFrame(points, columns=["curve", "of", "value", "height"])
    cut = f" These are {MOST_ROWS} of {len(curves):,} curves." * (len(curves) > MOST_ROWS)
    reading = (
        "A curve runs straight from each point to the next, and is level beyond the first and the last. The model "
        f"uses its height in place of the column. A blank counts as the average height.{cut}"
    )
    return [Grid(table, words=True, values=values), Caption(reading)]


def _surface(surface: Surface, layout: Layout, axes: Mapping[str, str]) -> Section:
    def labels(axis: Axis) -> Sequence[str]:
        if axis.knots is None:
            return layout.column(axis.column).levels
        return format_numbers(axis.knots, _KNOT_DIGITS)

    down, across = (axes.get(axis.column, axis.column) for axis in (surface.first, surface.second))
    table = pd.DataFrame(surface.corners(), list(labels(surface.first)), list(labels(surface.second)))
    reading = (
        f"'{down}' runs down and '{across}' across. Between two numbers the height runs straight, and beyond the last "
        "it is level. With a blank in either column it is 0."
    )
    return Section(surface.name, [*number_grid(table, 4), Caption(reading)])

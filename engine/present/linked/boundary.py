"""Every model's boundary over one picture of the rows, and which picture that is."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from contourpy import contour_generator
from scipy.special import expit

from engine.analysis.boundaries import Picture, allows_log_axis, axis_choices, picture, within_grid
from engine.analysis.result import Result
from engine.errors import FourfoldError, joined
from engine.models.registry import fits_key
from engine.present.linked.panels import Axis, Frame, Mark, Panel, empty_panel
from engine.present.palette import class_colour, class_key, class_marker

TITLE = "Decision boundaries"
NO_AXIS = ""
_FIELD_TICKS = 56
_FARTHEST = 1e6  # log-odds, which JSON needs to be finite
_MOST_IN_KEY = 4


@dataclass(frozen=True)
class BoundaryView:
    """What the controls named "boundaries.…" choose. One that no longer applies gives way to its default."""

    mode: str
    axes: tuple[str, ...]
    log: tuple[bool, ...] = (False, False)

    @classmethod
    def of(cls, result: Result, controls: Mapping[str, str]) -> "BoundaryView":
        def chosen(name: str, options: Iterable[str], default: str) -> str:
            return given if (given := controls.get(f"boundaries.{name}")) is not None and given in options else default

        numeric = axis_choices(result, "slice")
        mode = chosen("mode", ("slice", "projection"), "refit") if numeric else "projection"
        if mode == "projection":
            two = not result.binary and controls.get("boundaries.plane", "True") == "True"
            return cls(mode, ("first", "second")[: 1 + two])
        options = axis_choices(result, mode)
        x = chosen("x", options, options[0])
        y = chosen("y", {NO_AXIS, *options} - {x}, next((name for name in numeric if name != x), NO_AXIS))
        asked = {x: controls.get("boundaries.log_x"), y: controls.get("boundaries.log_y")}
        log = tuple(bool(name) and on == "True" and allows_log_axis(result, name) for name, on in asked.items())
        return cls(mode, (x, y) if y else (x,), log)

    def draw(self, result: Result) -> Picture:
        """Kept with the fits, since the first screen and the Boundaries tab show the same picture."""
        draw = partial(picture, result, self.mode, self.axes, self.log)
        return result.cache.get("picture", (fits_key(result.settings), self), draw)


def boundary_panel(result: Result, view: BoundaryView) -> Panel:
    """It holds for every threshold: with two classes the browser traces each model's log-odds at the cut."""
    try:
        drawn = view.draw(result)
    except FourfoldError as error:
        return empty_panel(TITLE, error.text)
    axes = [
        Axis.between(name, ticks[0], ticks[-1], log)
        for name, ticks, log in zip(drawn.axes, drawn.grid, drawn.logarithmic, strict=False)
    ]
    frame = Frame(axes[0], axes[1] if len(axes) > 1 else Axis.of_shares("Probability"))
    marks = list(_fields(drawn, result.focus) if result.binary else _regions(drawn))
    marks += _rows(frame, drawn, result.focus)
    if len(axes) == 1:
        marks += _probability_curves(frame, drawn, result.focus)
    key = class_key(drawn.classes)
    return frame.panel(
        TITLE,
        f"Each model's decision boundary over {joined(drawn.axes)}",
        marks,
        key if len(key) <= _MOST_IN_KEY else [],
        aside=_aside(result, drawn),
        level=len(axes) == 1 and result.binary,
    )


def _aside(result: Result, drawn: Picture) -> str:
    """How these models differ from those in the other views."""
    if set(drawn.axes) == {feature.name for feature in result.prepared.design.features}:
        return ""
    return "other columns at averages" if drawn.mode == "slice" else "using these axes only"


def _plane(drawn: Picture, model: str) -> np.ndarray:
    """Log posteriors, (K, y, x). Along one axis they are the same at every height."""
    posterior = np.clip(drawn.posteriors[model], -_FARTHEST, 0)
    return posterior if posterior.ndim == 3 else np.stack([posterior, posterior], axis=1)


def _fields(drawn: Picture, focus: int) -> Iterator[Mark]:
    for model in drawn.posteriors:
        plane = _plane(drawn, model)
        most = _FIELD_TICKS if len(drawn.axes) > 1 else plane.shape[2]
        rows, columns = (np.unique(np.linspace(0, size - 1, most).round().astype(int)) for size in plane.shape[1:])
        yield {
            "kind": "field",
            "model": model,
            "colour": class_colour(focus),
            "x": (columns / columns[-1]).round(4).tolist(),
            "y": (rows / rows[-1]).round(4).tolist(),
            "log_odds": (plane[focus] - plane[1 - focus])[np.ix_(rows, columns)].round(2).tolist(),
        }


def _regions(drawn: Picture) -> Iterator[Mark]:
    """The likeliest class, which no threshold moves."""
    for model in drawn.posteriors:
        plane = _plane(drawn, model)
        up, across = (np.linspace(0, 1, size) for size in plane.shape[1:])
        second, first = np.sort(plane, axis=0)[-2:]
        for k in np.unique(plane.argmax(axis=0)).tolist():
            lead = plane[k] - np.where(plane[k] == first, second, first)
            contours = contour_generator(across, up, lead, line_type="Separate", fill_type="OuterOffset")
            pieces = zip(*contours.filled(0, np.inf), strict=True)
            rings = [ring.round(3).tolist() for points, ends in pieces for ring in np.split(points, ends[1:-1])]
            borders = [np.asarray(line).round(3).tolist() for line in contours.lines(0)]
            yield {"kind": "region", "model": model, "colour": class_colour(k), "rings": rings, "borders": borders}


def _rows(frame: Frame, drawn: Picture, focus: int) -> Iterator[Mark]:
    x, *y = within_grid(drawn.points, drawn.grid)
    levels = drawn.truth == focus if len(drawn.classes) == 2 else drawn.truth / (len(drawn.classes) - 1)
    heights = y[0] if y else 0.06 + 0.88 * levels + np.random.default_rng(0).uniform(-0.05, 0.05, len(x))
    for k in np.argsort(-np.bincount(drawn.truth), kind="stable").tolist():  # rare classes on top
        own = drawn.truth == k
        yield frame.mark("points", x[own], heights[own], colour=class_colour(k), shape=class_marker(k))


def _probability_curves(frame: Frame, drawn: Picture, focus: int) -> Iterator[Mark]:
    for model, posterior in drawn.posteriors.items() if len(drawn.classes) == 2 else ():
        chance = expit(posterior[focus] - posterior[1 - focus])
        yield frame.mark("line", drawn.grid[0][::3], chance[::3], model=model)

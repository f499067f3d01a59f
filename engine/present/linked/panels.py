"""A chart as JSON values, in coordinates that run from 0 to 1, so that the browser needs no statistics to draw it.

A mark that names a model fades while another is in front. One that follows the threshold has a place for each of the
slider's stops, and a last one for the threshold in use.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine.errors import format_number
from engine.present.palette import KeyItem

Mark: TypeAlias = dict[str, Any]
Panel: TypeAlias = dict[str, Any]
_MOST_TICKS = 4


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    logarithmic: bool = False

    @classmethod
    def of_shares(cls, title: str, high: float = 1) -> "Axis":
        return cls(title, -0.02 * high, 1.02 * high, [(tick, f"{100 * tick:g}%") for tick in _round_values(0, high)])

    @classmethod
    def between(cls, title: str, low: float, high: float, logarithmic: bool = False) -> "Axis":
        powers = _round_values(np.log10(low), np.log10(high)) if logarithmic else np.empty(0)
        powers = powers[powers % 1 == 0]
        ticks = 10**powers if len(powers) > 1 else _round_values(low, high)
        return cls(title, low, high, [(tick, format_number(tick, 8)) for tick in ticks], logarithmic)

    def place(self, values: ArrayLike) -> list[float]:
        scale = np.log if self.logarithmic else np.asarray
        low, high = scale([self.low, self.high])
        return np.clip((scale(values) - low) / (high - low), -1, 2).round(4).tolist()

    def to_json(self) -> Mark:
        places = self.place([tick for tick, _ in self.ticks])
        return {"title": self.title, "ticks": [[at, text] for at, (_, text) in zip(places, self.ticks, strict=True)]}


def _round_values(low: float, high: float) -> np.ndarray:
    least = (high - low) / _MOST_TICKS
    power = 10 ** np.floor(np.log10(least))
    step = power * next(size for size in (1, 2, 2.5, 5, 10) if size * power >= least * (1 - 1e-9))
    return np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step + 0.0  # never -0


@dataclass(frozen=True)
class Frame:
    """Two axes, which turn values into marks."""

    x: Axis
    y: Axis

    def mark(self, kind: str, x: ArrayLike, y: ArrayLike, **style: Any) -> Mark:
        """`kind` is line, region, points, or dot for one that follows the threshold."""
        return {"kind": kind, "x": self.x.place(x), "y": self.y.place(y), **style}

    def panel(self, title: str, alt: str, marks: list[Mark], key: Sequence[KeyItem] = (), **more: Any) -> Panel:
        axes = {"x": self.x.to_json(), "y": self.y.to_json()}
        return {"title": title, "alt": alt, "marks": marks, "key": [list(item) for item in key], **axes, **more}


def empty_panel(title: str, why: str) -> Panel:
    return {"title": title, "key": [], "message": why}

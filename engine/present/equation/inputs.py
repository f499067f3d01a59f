"""How a spreadsheet reads one of the table's columns: its logarithm, its levels and its blanks."""

import re
from dataclasses import dataclass

import numpy as np

from engine.features.encoding import Feature
from engine.features.matrix import encode
from engine.models.training import Training

# 1 January 1970, as spreadsheets number days.
_EPOCH = 25569
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


def signed(value: float, digits: int) -> str:
    """'+ 1.5' or '- 1.5'"""
    return f"{'-' if value < 0 else '+'} {abs(value):.{digits}G}"


@dataclass(frozen=True)
class NumberInput:
    """A number column. Far from zero it is measured from a round origin, or its weight would need every digit."""

    feature: Feature
    line: int
    value: str  # the formula for what the models see
    known: str | None  # the test that the cell holds a usable number, if blanks are allowed for
    origin: float
    reach: float  # the farthest that a training value lies from the origin

    @classmethod
    def read(cls, training: Training, feature: Feature, j: int, cell: str, blanks: bool) -> "NumberInput":
        column, line = feature.column, training.layout.spans[j].start
        value, known = {
            "log": (f"LN({cell})", f"AND(ISNUMBER({cell}), {cell}>0)"),
            "log1p": (f"LN(1+{cell})", f"AND(ISNUMBER({cell}), {cell}>-1)"),
        }.get(feature.log or "", (f"({cell} - {_EPOCH})" if feature.source == "date" else cell, f"ISNUMBER({cell})"))
        values = training.data.rows.matrix[line]
        low, high = (column.centre + column.scale * end for end in (values.min(), values.max()))
        # The models cap absurd values, such as 1e99 for 'unknown'. Where the table has one, so does the equation.
        cap = encode([column], [np.array([np.finfo(float).max])]).matrix[0, 0]
        if max(-values.min(), values.max()) >= cap:
            value = f"MEDIAN({-cap * column.scale:.15G}, {value}, {cap * column.scale:.15G})"
        far = abs(column.centre) > 30 * (high - low)
        origin = round(column.centre, -int(np.floor(np.log10(high - low)))) if far else 0.0
        return cls(feature, line, value, known if blanks else None, origin, max(high - origin, origin - low))

    @property
    def shifted(self) -> str:
        return f"({self.value} {signed(-self.origin, 15)})" if self.origin else self.value

    def restored(self, encoded: float) -> float:
        """An encoded value in the user's units, measured from the origin."""
        return self.feature.column.centre - self.origin + self.feature.column.scale * encoded


@dataclass(frozen=True)
class CategoryInput:
    """Formulas that are 1 or 0: one for each level, and one for a blank or an unknown level if those may occur."""

    feature: Feature
    span: slice
    tests: list[str]
    unknown: str | None

    @classmethod
    def read(cls, training: Training, feature: Feature, j: int, cell: str, blanks: bool) -> "CategoryInput":
        levels = feature.column.levels
        tests = [_equals(cell, level, blanks) for level in (levels[:-1] if feature.pooled else levels)]
        unknown = f"(1 - {' - '.join(tests)})"
        if feature.pooled:  # too many to list, so any other label counts as one of them
            tests, unknown = [*tests, f'({cell}<>"")*{unknown}'], f'({cell}="")'
        return cls(feature, training.layout.spans[j], tests, unknown if blanks else None)


def cell_value(label: str) -> float | str:
    """A label as a spreadsheet stores it."""
    return float(label) if _NUMBER.fullmatch(label) else label


def _equals(cell: str, label: str, blanks: bool) -> str:
    if _NUMBER.fullmatch(label):  # an empty cell equals 0
        return f"ISNUMBER({cell})*({cell}={label})" if blanks and float(label) == 0 else f"({cell}={label})"
    text = '"' + label.replace('"', '""') + '"'
    return f'({cell}&""={text})' if label.casefold() in ("true", "false") else f"({cell}={text})"


def example_row(training: Training, features: tuple[Feature, ...]) -> list[float | str | None]:
    """A made-up row to start from: each number near its mean, and each category at its commonest level."""
    row: list[float | str | None] = []
    for feature, span in zip(features, training.layout.spans, strict=True):
        column, fill = feature.column, training.fill[span]
        if column.levels:
            row.append(cell_value(column.levels[int(fill.argmax())]))
            continue
        value = column.centre + column.scale * float(fill[0])
        if feature.log:
            row.append(float(f"{np.exp(value) if feature.log == 'log' else np.expm1(value):.4g}"))
        else:
            row.append(round(value + _EPOCH * (feature.source == "date"), 2 - int(np.floor(np.log10(column.scale)))))
    return row

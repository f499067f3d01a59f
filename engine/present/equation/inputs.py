"""How a spreadsheet reads one of the table's columns: its logarithm, its levels and its blanks."""

import re
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.fitted import FullFit
from engine.errors import FourfoldError
from engine.features.encoding import Feature
from engine.features.matrix import encode
from engine.models.pipeline import narrowed
from engine.models.training import Training
from engine.present.equation.sheet import NO_FORM, Sheet

# 1 January 1970, as spreadsheets number days.
SPREADSHEET_EPOCH = 25569
_ROWS_FOR_RANGES = 500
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
        }.get(
            feature.log or "",
            (f"({cell} - {SPREADSHEET_EPOCH})" if feature.source == "date" else cell, f"ISNUMBER({cell})"),
        )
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

    @property
    def decoded(self) -> str:
        return f'IF({self.known}, {self.value}, "")' if self.known else self.value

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
        tests = [_equals(cell, level, blanks) for level in (levels[:-1] if feature.has_other else levels)]
        unknown = f"(1 - {' - '.join(tests)})"
        if feature.has_other:
            tests, unknown = [*tests, f'({cell}<>"")*{unknown}'], f'({cell}="")'
        return cls(feature, training.layout.spans[j], tests, unknown if blanks else None)

    @property
    def decoded(self) -> str:
        number = " + ".join(f"{place}*{test}" for place, test in enumerate(self.tests) if place)
        return f'IF({self.unknown}, "", {number})' if self.unknown else number


Input = NumberInput | CategoryInput


def needed_columns(fit: FullFit) -> list[int]:
    return narrowed(fit.scorer, fit.whole.layout)[0]


def feature_inputs(fit: FullFit, sheet: Sheet, blanks: bool) -> list[Input]:
    """Add a cell for each of the user's columns and for each that a step makes, and say how to read every feature."""
    whole, read = fit.whole, dict[str, Input]()
    for j in needed_columns(fit):
        feature = fit.inputs[j]
        kind = CategoryInput if feature.column.levels else NumberInput
        read[feature.name] = kind.read(whole, feature, j, sheet.add(feature.name), blanks or j in whole.layout.flags)
    if not fit.steps:
        return list(read.values())
    cells, rows = _DecodedCells(sheet, read), fit.some_rows(_ROWS_FOR_RANGES)
    for step in fit.steps:
        try:
            formulas = step.spreadsheet_formulas(rows.layout, cells)
        except NotImplementedError:
            raise FourfoldError(NO_FORM) from None
        rows = step.transform(rows)
        added = rows.layout.columns[len(rows.layout.columns) - len(formulas) :]
        cells |= {column.name: sheet.add(column.name, formula) for column, formula in zip(added, formulas, strict=True)}
    inputs: list[Input] = []
    for j, (feature, span) in enumerate(zip(fit.features, rows.layout.spans, strict=True)):
        if not feature.column.sources:
            one = replace(read[feature.name], feature=feature)
            inputs.append(replace(one, span=span) if isinstance(one, CategoryInput) else replace(one, line=span.start))
            continue
        cell, may_be_blank = cells[feature.name], blanks or bool(whole.layout.flags)
        if feature.column.levels:
            tests = [f"({cell}={place})" for place in range(feature.column.width)]
            inputs.append(CategoryInput(feature, span, tests, f'({cell}="")'))
        else:
            reach = 1 + 2 * float(np.abs(np.nan_to_num(rows.decoded(j))).max())
            inputs.append(
                NumberInput(feature, span.start, cell, f"ISNUMBER({cell})" if may_be_blank else None, 0.0, reach)
            )
    return inputs


class _DecodedCells(dict[str, str]):
    """Cells that hold columns as the steps read them. One of the user's columns gets its cell when first asked for."""

    def __init__(self, sheet: Sheet, read: dict[str, Input]) -> None:
        self.sheet, self.read = sheet, read

    def __missing__(self, name: str) -> str:
        one = self.read[name]
        if isinstance(one, NumberInput) and not re.match(r"[A-Z]*\(", one.value):  # the user's own cell will do
            self[name] = one.value
        else:
            what = "as a number" if isinstance(one, NumberInput) else "level number"
            self[name] = self.sheet.add(f"{name}, {what}", one.decoded)
        return self[name]


def cell_value(label: str) -> float | str:
    """A label as a spreadsheet stores it."""
    return float(label) if _NUMBER.fullmatch(label) else label


def _equals(cell: str, label: str, blanks: bool) -> str:
    if _NUMBER.fullmatch(label):  # an empty cell equals 0
        return f"ISNUMBER({cell})*({cell}={label})" if blanks and float(label) == 0 else f"({cell}={label})"
    text = '"' + label.replace('"', '""') + '"'
    if label.casefold() in ("true", "false"):  # which a spreadsheet may hold as text or as a logical value
        return f"IF(ISLOGICAL({cell}), {'1-' * (label.casefold() == 'false')}{cell}, {cell}={text})"
    return f"({cell}={text})"


def example_row(fit: FullFit) -> list[float | str | None]:
    """A made-up row to start from: each number near its mean, and each category at its commonest level."""
    row: list[float | str | None] = []
    for j in needed_columns(fit):
        feature, fill = fit.inputs[j], fit.whole.fill[fit.whole.layout.spans[j]]
        column = feature.column
        if column.levels:
            row.append(cell_value(column.levels[int(fill.argmax())]))
            continue
        value = column.centre + column.scale * float(fill[0])
        if feature.log:
            row.append(float(f"{np.exp(value) if feature.log == 'log' else np.expm1(value):.4g}"))
        else:
            row.append(
                round(value + SPREADSHEET_EPOCH * (feature.source == "date"), 2 - int(np.floor(np.log10(column.scale))))
            )
    return row

"""A later file's column that has changed its unit: finding one, and converting it at the user's word."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.errors import FourfoldError, Note, format_value, joined, setting
from engine.settings import Settings, Stage
from engine.settings.fields import ColumnCodes
from engine.tables.columns.numerals import UNITS, is_currency
from engine.tables.columns.raw import TypedColumn
from engine.tables.lookup import chosen_positions, positions_of
from engine.tables.table import DEFAULT_FORMAT, Scale, TableSchema

SAME_UNIT = "same"
# For each quantity, each unit's size in the first.
_QUANTITIES: tuple[dict[str, float], ...] = (
    {"kg": 1, "g": 1e-3, "mg": 1e-6, "lb": 0.45359237, "oz": 0.028349523125},
    {"m": 1, "cm": 0.01, "mm": 1e-3, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344},
    {"days": 1, "s": 1 / 86_400, "min": 1 / 1440, "h": 1 / 24, "weeks": 7, "months": 30.4375, "years": 365.25},
    {"l": 1, "dl": 0.1, "ml": 1e-3},
    {"km/h": 1, "mph": 1.609344, "m/s": 3.6},
    {"mmhg": 1, "kpa": 7.50062},
    {"g/l": 1, "mg/dl": 0.01, "mg/l": 1e-3},
    {"c": 1, "f": 5 / 9},
)
_ALIASES = {"lbs": "lb", "sec": "s", "hr": "h", "hrs": "h", "hours": "h", "yr": "years", "yrs": "years"}
_ALIASES |= {"°c": "c", "°f": "f", "$": "usd", "us$": "usd", "€": "eur", "£": "gbp", "₩": "krw", "원": "krw"}
_ALIASES |= {
    "\\": "",
    "¥": "",
    "円": "jpy",
    "元": "cny",
    "rmb": "cny",
    "₹": "inr",
    "rs": "inr",
    "zł": "pln",
    "r$": "brl",
}
_ZEROS = {"f": 32}
# What exports are usually changed between. Any other change is suspected only if it is at least _LARGE times.
_USUAL = ("lb:kg", "in:cm", "ft:m", "mi:km", "f:c", "months:years", "days:years", "days:weeks", "days:months", "s:min")
_LARGE = 4
_LEAST_ROWS, _LEAST_VALUES = 10, 5


class _Conversions(ColumnCodes):
    def _complete(self, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry, (name, how) in zip(entries, self.split(entries), strict=True):
            if not name or not how:
                raise FourfoldError(
                    f"Write the unit '{entry}' with its column, as in weight=lb:kg or weight={SAME_UNIT}."
                )
        return tuple(sorted(entries))


UNITS_SETTING = _Conversions(
    (),
    "Units",
    "For a later file's column whose unit differs from training's: weight=lb:kg converts it, income=0.001 multiplies "
    "it, and weight=same confirms it as it is.",
    Stage.READ,
    name="units",
    columns=True,
    metavar="COL=FROM:TO|FACTOR|same",
)
Settings.declare(UNITS_SETTING)


@dataclass(frozen=True)
class UnitChange:
    column: str
    evidence: str  # as a clause
    conversions: tuple[str, ...]  # that would undo it, the likeliest first, as the setting takes them


class ChangedUnitError(FourfoldError):
    def __init__(self, changes: list[UnitChange]) -> None:
        def entries(confirmed: bool) -> str:
            return ",".join(
                f"{it.column}={SAME_UNIT if confirmed else (*it.conversions, 'FACTOR')[0]}" for it in changes
            )

        found = joined(f"'{it.column}' {it.evidence}" for it in changes)
        super().__init__(
            f"No row was scored, because a unit seems to have changed: {found}. Set the units {setting('units')} "
            f"to {entries(False)} to convert the values, or to {entries(True)} if they are right as they are.",
            code="changed_unit",
        )
        self.changes = changes


def unit_changes(error: FourfoldError | None) -> list[UnitChange]:
    return error.changes if isinstance(error, ChangedUnitError) else []


def conversion(how: str) -> tuple[float, float]:
    """The factor, and what is added afterwards, for 'lb:kg' or '0.001'."""
    source, _, target = (_unit(part) for part in how.partition(":"))
    for sizes in _QUANTITIES:
        if source in sizes and target in sizes:
            factor = sizes[source] / sizes[target]
            return factor, _ZEROS.get(target, 0) - factor * _ZEROS.get(source, 0)
    try:
        factor = float(how)
    except ValueError:
        factor = math.nan
    if not 0 < factor < math.inf:
        known = "; ".join(", ".join(sizes) for sizes in _QUANTITIES)
        raise FourfoldError(
            f"'{how}' is not a conversion {setting('units')}. Give a factor above 0, '{SAME_UNIT}', or two units of "
            f"one quantity, as in lb:kg. The units are {known}."
        )
    return factor, 0


def chosen_units(options: Settings) -> dict[str, str]:
    return dict(ColumnCodes.split(options[UNITS_SETTING]))


def conversion_text(how: str) -> str:
    source, _, target = how.partition(":")
    names = {"c": "°C", "f": "°F", "s": "seconds", "min": "minutes", "in": "inches"}
    return f"from {names.get(source, source)} to {names.get(target, target)}" if target else f"by a factor of {how}"


def in_training_units(
    columns: Mapping[str, TypedColumn], options: Settings, schema: TableSchema | None
) -> dict[str, TypedColumn]:
    """The columns that the user converted or confirmed. Any other whose unit has plainly changed is refused."""
    entries = chosen_units(options)
    if entries and schema is None:
        raise FourfoldError(
            f"Units {setting('units')} bring a later file in line with the training table. "
            "Set them for the test file or the rows to score."
        )
    names = list(columns)
    given = {names[j]: how for j, how in zip(chosen_positions(entries, names), entries.values(), strict=True)}
    if schema and schema.checks_units:
        later = {name: names[j] for name, j in positions_of(schema.scales, names).items() if names[j] not in given}
        found = (
            unit_change(
                name, it.values, it.format.unit, schema.scales[known], schema.formats.get(known, DEFAULT_FORMAT).unit
            )
            for known, name in later.items()
            if (it := columns[name]).kind == "numeric"
        )
        if changes := [change for change in found if change]:
            raise ChangedUnitError(changes)
    return {name: _converted(name, columns[name], how) for name, how in given.items() if how.lower() != SAME_UNIT}


def _converted(name: str, column: TypedColumn, how: str) -> TypedColumn:
    if column.kind != "numeric":
        raise FourfoldError(f"'{name}' does not hold numbers, so it has no unit {setting('units')} to convert.")
    factor, offset = conversion(how)
    note = Note.of("converted", "{column} is converted {how!s}.", column=name, how=conversion_text(how), factor=factor)
    return replace(column, values=column.values * factor + offset, notes=[*column.notes, note], spellings={})


def _unit(written: str) -> str:
    return _ALIASES.get(key := written.strip().casefold(), key)


def unit_change(name: str, values: np.ndarray, unit: str, training: Scale, training_unit: str) -> UnitChange | None:
    if _unit(unit) and _unit(training_unit) and _unit(unit) != _unit(training_unit):
        how = f"{_unit(unit)}:{_unit(training_unit)}"
        known = any(_unit(unit) in sizes and _unit(training_unit) in sizes for sizes in _QUANTITIES)
        if known or {unit, training_unit} <= UNITS or (is_currency(unit) and is_currency(training_unit)):
            return UnitChange(name, f"is in {unit}, and in training was in {training_unit}", (how,) * known)
    some = values[:: len(values) // 10_000 + 1]
    some = some[np.isfinite(some) & (some != 0)]
    if len(some) < _LEAST_ROWS or len(pd.unique(some)) < _LEAST_VALUES or (later := Scale.of(some)) is None:
        return None
    if not (conversions := _fitting_conversions(later, training, len(some))):
        return None
    ends = map(format_value, (later.low, later.high, training.low, training.high))
    evidence = "is mostly {} to {}, against {} to {}".format(*ends)
    return UnitChange(name, f"{evidence} in training", conversions)


def _fitting_conversions(later: Scale, training: Scale, rows: int) -> tuple[str, ...]:
    """A unit has plainly changed if the values lie apart from training's, and a conversion gives them its very shape.

    Other people or a selection of rows move the middle too, but seldom both ends in proportion.
    """
    if not (training.low < training.high and later.low < later.high):
        return ()
    stretch = (training.high - training.low) / (later.high - later.low)
    apart = not (training.low <= later.median <= training.high or later.low <= training.median <= later.high)
    if not (apart or max(stretch, 1 / stretch) > 2 * _LARGE):
        return ()
    # Amounts are compared by their logarithms, since their long tail would drown the rest.
    positive = training.low > 0 and later.low > 0
    ratio = training.median / later.median if positive else stretch
    candidates = [*_USUAL, *(":".join(pair.split(":")[::-1]) for pair in _USUAL)]
    if max(ratio, 1 / ratio) >= _LARGE:
        candidates.insert(0, f"{10.0 ** round(math.log10(ratio)):g}")

    def misfit(how: str) -> float:
        factor, offset = conversion(how)
        found, wanted = np.multiply(later, factor) + offset, np.array(training)
        if positive and found[0] > 0:
            found, wanted = np.log(found), np.log(wanted)
        return float(np.abs(found - wanted).max() / (wanted[2] - wanted[0]))

    allowed = 0.15 + 1 / math.sqrt(rows)
    fitting = sorted(
        (how for how in candidates if misfit(how) < allowed), key=lambda how: misfit(how) * (1 + (":" in how))
    )
    if not fitting and max(ratio, 1 / ratio) >= _LARGE and misfit(other := f"{ratio:.3g}") < allowed:
        return (other,)
    return tuple(fitting[:3])

"""What an odds ratio is against: a category's reference level, or a number's unit. Neither changes a fit."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator

from engine.errors import FourfoldError, Note
from engine.features.design import Design
from engine.settings import Settings, Stage
from engine.settings.fields import ColumnLevels
from engine.tables.lookup import column_named, places_of

REFERENCE = ColumnLevels(
    (),
    "Reference levels",
    "The level of a category that odds ratios are against, such as smoking=never. It is otherwise the first.",
    Stage.VERDICT,
    name="reference",
    choices={},
    columns=True,
    metavar="COL=LEVEL",
)
Settings.declare(REFERENCE)
LEAST_INCREMENT, MOST_INCREMENT = 1e-300, 1e300
# Commas may only part thousands, so that 0,5 and 1,5 are refused and never misread.
_INCREMENT = re.compile(r"((?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)\s*([^\d.,\s].{0,39})?")


class Increment(NamedTuple):
    """So much more of a number column, or so many times as much if its logarithm is used."""

    size: float
    unit: str = ""

    @classmethod
    def parse(cls, text: str) -> "Increment":
        size, unit = found.groups("") if (found := _INCREMENT.fullmatch(text.strip())) else ("", "")
        if size[:1] in "eE" or not LEAST_INCREMENT <= float(size.replace(",", "")) <= MOST_INCREMENT:
            raise FourfoldError(
                f"Write the unit '{text[:60]}' as a number above 0 and then any short name, as in 0.5 or 10 years."
            )
        return cls(float(size.replace(",", "")), unit)

    def __str__(self) -> str:
        return f"{self.size:.12g} {self.unit}".strip()


class ColumnIncrements(ColumnLevels):
    def accepts(self) -> tuple[Any, str]:
        tidied = AfterValidator(lambda pairs: tuple((name, str(Increment.parse(text))) for name, text in pairs))
        return Annotated[super().accepts()[0], tidied], "columns that each pair with an amount, such as 10 years"


PER = ColumnIncrements(
    (),
    "Units of odds ratios",
    "The step in a numeric column that its odds ratio is for, such as age=10 or 'age=10 years'. It is otherwise a "
    "power of ten near the column's standard deviation.",
    Stage.VERDICT,
    name="per",
    choices={},
    columns=True,
    metavar="COL=AMOUNT",
)
Settings.declare(PER)


def increments(design: Design, settings: Settings) -> tuple[dict[str, Increment], list[Note]]:
    """The chosen units by the table's names, and a note for each choice that does not apply."""
    numeric = {feature.name for feature in design.features if not feature.column.levels}
    chosen = {column_named(design.train.table, given): Increment.parse(text) for given, text in settings[PER]}
    message = "{column} is not among the numeric features, so its odds ratio has no unit."
    notes = [Note.of("setting_unused", message, column=name) for name in chosen if name not in numeric]
    return {name: increment for name, increment in chosen.items() if name in numeric}, notes


def reference_levels(design: Design, settings: Settings) -> tuple[dict[str, str], list[Note]]:
    """The chosen levels as the table spells them, and a note for each choice that does not apply."""
    levels = {feature.name: feature.column.levels for feature in design.features}
    chosen, notes = {}, []
    for given, level in settings[REFERENCE]:
        name = column_named(design.train.table, given)
        if not (known := levels.get(name)):
            message = "{column} is not among the categorical features, so it has no reference level."
            notes.append(Note.of("setting_unused", message, column=name))
        elif (place := places_of([level], known)[0]) < 0:
            message = "{column} has no level {label} in these rows, so its first is the reference. It has {labels}."
            notes.append(Note.of("setting_unused", message, column=name, label=level, labels=known))
        else:
            chosen[name] = known[place]
    return chosen, notes

"""The level of a category that its odds ratios are against. It changes no fit and no prediction."""

from engine.errors import Note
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

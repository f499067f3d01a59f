"""An earlier analysis, and its settings as they apply to a new table."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from engine.errors import FourfoldError, Note, setting
from engine.features.design import Design
from engine.features.question import applicable, ask, with_present_columns
from engine.limits import MemoryBudgetError
from engine.settings import SETTINGS, Settings, Stage
from engine.tables.derivation import with_recipe, without_recipe
from engine.tables.lookup import positions_of
from engine.tables.outline import ColumnOutline, column_changes, outline
from engine.tables.table import Table

ABOUT_CLASSES = ("positive", "priors", "costs", "base_rate")
_SCHEMES = ("validation", "fold_column", "time_column", "split_at")
# Setting one of these answers a question afresh, so the earlier answer to it goes too.
_SUPERSEDED = {
    "threshold": ("goal",),
    "goal": ("threshold",),
    **dict.fromkeys(_SCHEMES[:3], _SCHEMES),
}


@dataclass(frozen=True, eq=False)
class EarlierAnalysis:
    """It holds no rows. A file of an earlier release may lack all but the settings."""

    name: str
    settings: Settings  # with the target and the positive class named, since a new table might suggest others
    features: tuple[str, ...] = ()
    columns: Mapping[str, ColumnOutline] = field(default_factory=dict)
    rows: int | None = None
    metrics: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)  # by model

    def overridden(self, changes: Mapping[str, Any]) -> Settings:
        dropped = {name for changed in changes for name in _SUPERSEDED.get(changed, ())}
        if changes.get("target", self.settings.target) != self.settings.target:
            dropped |= {*ABOUT_CLASSES, "features"}
        return self.settings.only(SETTINGS.keys() - dropped).replace(**changes)

    def same_features(self, table: Table, settings: Settings) -> Settings:
        """A column that is new in the file stays out of the models: it may have been filled in after the outcome."""
        if settings.features is not None or not self.features or settings.target != self.settings.target:
            return settings
        table = with_recipe(table, settings)
        usual = ask(table, settings).predictors
        known = {usual[place] for place in positions_of(self.features, usual).values()}
        known |= table.recipe.derived.keys() - dict(Settings.derive.split(self.settings.derive)).keys()
        kept = [name for name in usual if name in known]
        return settings.replace(features=kept) if 0 < len(kept) < len(usual) else settings

    def changes(self, table: Table, settings: Settings) -> list[Note]:
        """How the table differs from the earlier one, as far as the analysis can tell."""
        table, notes = with_recipe(table, settings), []
        present = positions_of(self.features, list(table.kinds))
        if gone := [name for name in self.features if name not in present]:
            message = "The {columns:feature|features} {columns} of the earlier analysis {columns:is|are} gone."
            notes.append(Note.of("column_gone", message, columns=gone))
        if settings.features is not None and self.settings.features is None:
            usual = ask(table, settings.replace(features=None)).predictors
            earlier = {usual[place] for place in positions_of(self.features, usual).values()}
            if new := [name for name in usual if name not in earlier and name not in settings.features]:
                message = (
                    "{columns} {columns:was not a feature|were not features} in the earlier analysis, and "
                    "{columns:is|are} left out. To change that, choose the features {setting:features}."
                )
                notes.append(Note.of("new_column", message, columns=new))
        return [*notes, *column_changes(self.columns, without_recipe(table))]

    def applied_to(
        self, table: Table, changes: Mapping[str, Any], unread: Iterable[str] = ()
    ) -> tuple[Settings, list[Note]]:
        """Earlier settings that no longer fit are left out with a note. The `changes` are all kept, fit or not."""
        wanted = self.overridden(changes)
        settings, notes = applicable(table, wanted, unread)
        if "target" not in changes and not self._has_target(with_recipe(table, settings)):
            raise FourfoldError(
                f"The analysis of {self.name} predicts '{wanted.target}', and this table has neither that column "
                f"nor those that it is made of. Check the file, or choose another target {setting('target')}.",
                code="target_gone",
            )
        reading, _ = with_present_columns(table, wanted.at(Stage.READ))
        settings = settings.replace(features=settings.features or None).replace(**reading.to_dict() | dict(changes))
        settings = self.same_features(table, settings)
        return settings, [*notes, *self.changes(table, settings)]

    def suits(self, table: Table) -> bool:
        """Whether a table, with its derived columns, is plainly of the same kind as the earlier one."""
        return self._has_target(table) and 2 * len(positions_of(self.features, table.kinds)) >= len(self.features)

    def _has_target(self, table: Table) -> bool:
        return not self.settings.target or bool(positions_of([self.settings.target], table.kinds))


def used_outline(design: Design) -> dict[str, ColumnOutline]:
    """Of the file's columns that the analysis reads."""
    table = design.train.table
    used = [design.target, *table.recipe.kinds, *(feature.name for feature in design.features)]
    return outline(table, (name for name in used if name not in table.recipe.derived))


def readable(read: Callable[[Settings], Table], settings: Settings) -> tuple[Settings, list[str]]:
    """The settings of reading without the columns that they name in vain, and those columns.

    Another file, sheet or header row may lack the columns whose types were corrected.
    """
    try:
        read(settings)
    except FourfoldError as error:
        unnamed = settings.with_columns(lambda name: None).replace(columns=settings.columns)
        if isinstance(error, MemoryBudgetError) or unnamed == settings:
            raise
        return with_present_columns(read(unnamed), settings)
    return settings, []

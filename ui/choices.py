"""What a visitor has chosen, apart from what follows from it.

A choice that does not apply for the moment, such as a feature that is splitting the rows, is kept and only left out
of the analysis. So setting a control back always restores the result.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from engine.analysis import SPLITS, question
from engine.errors import Note
from engine.reuse import ABOUT_CLASSES, EarlierAnalysis
from engine.settings import SETTINGS, Settings, Stage
from engine.tables import Table
from ui.sources import Source

# The settings that say how to read the test file, under the names of those that read the table.
TEST_READING = {name: f"test_{name}" for name in SETTINGS if f"test_{name}" in SETTINGS}


@dataclass(frozen=True)
class AppliedChoices:
    settings: Settings
    test: Source | None = None
    notes: tuple[Note, ...] = ()  # on what was left out because the table lacks it


@dataclass(frozen=True)
class UserChoices:
    settings: Settings
    scheme: str  # the key of a split, which applies once it has what it needs
    test: Source | None = None
    set_aside: frozenset[str] = frozenset()  # features that were then marked as identifiers, dates or free text
    # For a setting's earlier value, such as another target, the choices that went with it.
    earlier: Mapping[tuple[str, Any], Mapping[str, Any]] = field(default_factory=dict)
    earlier_analysis: EarlierAnalysis | None = None  # of another table, from which these choices came

    @classmethod
    def of(cls, settings: Settings, test: Source | None = None) -> Self:
        return cls(settings, "test" if test else _scheme(settings.to_dict(), Settings.validation.default), test)

    def changed(self, **changes: Any) -> Self:
        return replace(self, settings=self.settings.replace(**changes), scheme=_scheme(changes, self.scheme))

    def switched(self, name: str, old: Any, new: Any, dependants: Iterable[str], **at_first: Any) -> Self:
        """Change a setting, and with it the dependants: to what they last were under the new value, or `at_first`."""
        earlier = {**self.earlier, (name, old): {other: getattr(self.settings, other) for other in dependants}}
        settings = self.settings.replace(**{name: new}, **earlier.get((name, new), at_first))
        return replace(self, settings=settings, earlier=earlier)

    def with_target(self, old: str | None, new: str) -> Self:
        defaults = {name: SETTINGS[name].default for name in ABOUT_CLASSES}
        return self.switched("target", old, new, ABOUT_CLASSES, **defaults)

    def with_sheet(self, old: str | None, new: str) -> Self:
        """A sheet that is new to this visit starts with the last one's choices, as far as they apply."""
        naming = [name for name, setting in SETTINGS.items() if setting.columns]
        return self.switched(
            "sheet", old, new, [*naming, *ABOUT_CLASSES, "derive", "where", "split_at", "header_row"], header_row=None
        )

    def with_type(self, column: str, kind: str) -> Self:
        others = self.set_aside - {column}
        changed = self.changed(types=dict(self.settings.types) | {column: kind})
        return replace(changed, set_aside=others if kind in ("numeric", "categorical") else others | {column})

    def with_features(self, table: Table, shown: Iterable[str], picked: Iterable[str]) -> Self:
        """The visitor edited the features from `shown` to `picked`. Those that were hidden from them stay."""
        usual = [name for name in question.usable_columns(table) if name != self.settings.target]
        picked = list(picked)
        changed = self.changed(features=merge_selection(self.settings.features or usual, shown, picked))
        return replace(changed, set_aside=self.set_aside - set(picked))

    def without_test_reading(self) -> Self:
        return self.changed(**{name: SETTINGS[name].default for name in TEST_READING.values()})

    def applied_to(
        self,
        table: Table,
        reading: Settings,
        unread: Iterable[str] = (),
        prepared: Callable[[Settings], Table] | None = None,
    ) -> AppliedChoices:
        """`reading` is how the table was read, without the columns in `unread`, which it lacks."""
        needs = SPLITS[self.scheme].needs
        settings = self.settings if needs == "test" else self.without_test_reading().settings
        unused = {name: None for name in _splitting_columns() if name != needs}
        settings = settings.replace(validation=Settings.validation.default if needs else self.scheme, **unused)
        settings, notes = question.applicable(table, settings, unread, prepared)
        settings = settings.replace(**reading.at(Stage.READ).to_dict())
        if settings.features and self.set_aside:
            settings = settings.replace(features=[name for name in settings.features if name not in self.set_aside])
        return AppliedChoices(settings, self.test if needs == "test" else None, tuple(notes))


def merge_selection(chosen: Iterable[str], shown: Iterable[str], picked: list[str]) -> list[str]:
    """`chosen`, after a list that showed only some of them was changed from `shown` to `picked`.

    The hidden ones keep their places, since the first two features are the default axes of pictures.
    """
    visible, in_turn = {*shown, *picked}, iter(picked)
    in_place = [next(in_turn, None) if name in visible else name for name in chosen]
    return [name for name in (*in_place, *in_turn) if name is not None]


def _splitting_columns() -> dict[str, str]:
    """The settings that ask for a split by naming a column, each with that split's key."""
    return {split.needs: key for key, split in SPLITS.items() if split.needs and split.needs in SETTINGS}


def _scheme(values: Mapping[str, Any], otherwise: str) -> str:
    asked = (key for name, key in _splitting_columns().items() if values.get(name))
    return next(asked, values.get("validation", otherwise))

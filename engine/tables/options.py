"""The settings that only the reader uses, and those that say how the test file is read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from engine.errors import FourfoldError
from engine.settings import SETTINGS, Choice, Names, Settings, Stage
from engine.tables.table import Table


class ColumnCodes(Names[tuple[str, ...]]):
    """Entries of the form COLUMN=CODE. From Python, also a dict with a code or a list of codes for each column."""

    def annotation(self) -> Any:
        return Annotated[super().annotation(), BeforeValidator(self._as_entries), AfterValidator(self._complete)]

    @staticmethod
    def _as_entries(given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        listed = {name: codes if isinstance(codes, list | tuple | set) else [codes] for name, codes in given.items()}
        return [f"{name}={code}" for name, codes in listed.items() for code in codes]

    @staticmethod
    def _complete(entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry, (name, code) in zip(entries, column_codes(entries), strict=True):
            if not name or not code:
                raise FourfoldError(f"Write the code for missing '{entry}' with its column, as in glucose=-999.")
        return tuple(sorted(entries))

    def with_columns(self, value: Any, rename: Callable[[str], str | None]) -> Any:
        return tuple(f"{column}={code}" for name, code in column_codes(value) if (column := rename(name)))


def column_codes(entries: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    return ((name.strip(), code.strip()) for name, _, code in (entry.rpartition("=") for entry in entries))


DATE_ORDER = Choice[str | None](
    None,
    "Date order",
    "How to read a date such as 03/04/2024.",
    Stage.READ,
    name="date_order",
    choices={"day": "Day first (31/12)", "month": "Month first (12/31)"},
    unset="automatic",
)
MISSING_CODES = ColumnCodes(
    (),
    "Codes for 'missing' in one column",
    "Such as glucose=0. They count beside the marks for missing.",
    Stage.READ,
    name="missing_codes",
    columns=True,
    metavar="COL=CODE,COL=CODE",
)
SEVERAL_ANSWERS = Names[tuple[str, ...]](
    (),
    "Several answers in a cell",
    "Columns to split into one tick box for each answer, if that was not detected.",
    Stage.READ,
    name="several_answers",
    columns=True,
)
for _field in (DATE_ORDER, MISSING_CODES, SEVERAL_ANSWERS):
    Settings.declare(_field)

TEST_FILE_OPTIONS = {
    field.name: replace(
        field,
        name=f"test_{field.name}",
        label=f"Test file: {field.label[0].lower()}{field.label[1:]}",
        help=f"For the test file. {field.help}",
        stage=Stage.SPLIT,
    )
    for field in SETTINGS.values()
    if field.name in ("sheet", "encoding", "separator", "header_row", "decimal", "date_order", "missing")
}
for _option in TEST_FILE_OPTIONS.values():
    Settings.declare(_option)


def reading_of_test(settings: Settings) -> Settings:
    """The test file's own options, under the names that they have for any other file."""
    return Settings(**{name: settings[field] for name, field in TEST_FILE_OPTIONS.items()})


def with_missing_codes(settings: Settings, table: Table, column: str) -> Settings:
    """The settings under which the values named by a column's `missing_code` note are blank."""
    added = (f"{column}={code}" for code in table.format(column).suspected_codes)
    return settings.replace(missing_codes=(*settings[MISSING_CODES], *added))

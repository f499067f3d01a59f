"""Read a second table (test rows, or new rows to score) the way that the training table was read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from engine.errors import FourfoldError, setting
from engine.settings import Settings
from engine.tables.columns.marks import DOUBTFUL_MARKS, USUAL_MARKS
from engine.tables.options import TEST_FILE_OPTIONS, reading_of_test
from engine.tables.table import Table

Reader = Callable[[Settings], Table]


def load_like(table: Table, settings: Settings, read: Reader) -> Table:
    """The test table. Its own options come first, and then the training table's marks for missing and decimal mark."""
    categorical = (name for name, kind in table.kinds.items() if kind == "categorical")
    labels = (label for name in categorical for label in table.frame[name].cat.categories)
    options = settings.only(["decimal", "missing"]).replace(**reading_of_test(settings).to_dict())
    try:
        options = keeping(labels, options)
        test = with_kinds(read(options), table.kinds, read, options)
    except FourfoldError as error:
        raise FourfoldError(f"The test file: {_for_test_file(error.text)}") from None
    return replace(test, notes=tuple(replace(note, text=_for_test_file(note.text)) for note in test.notes))


def keeping(labels: Iterable[str], options: Settings) -> Settings:
    """Options under which a training label such as 'None' is a label again, however few rows have it this time."""
    kept = DOUBTFUL_MARKS.intersection(label.lower() for label in labels)
    return options.replace(missing=tuple(sorted(USUAL_MARKS - kept))) if kept and options.missing is None else options


def with_kinds(table: Table, kinds: Mapping[str, str], read: Callable[[Settings], Table], options: Settings) -> Table:
    """The table, read again if any of its columns was taken for another kind than the one given."""
    differing = tuple((name, kinds[name]) for name, kind in table.kinds.items() if kinds.get(name, kind) != kind)
    return read(options.replace(types=differing + options.types)) if differing else table


def _for_test_file(message: str) -> str:
    for name, option in TEST_FILE_OPTIONS.items():
        message = message.replace(setting(name), setting(option.name))
    return message

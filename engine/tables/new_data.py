"""Read a second table (test rows, or new rows to score) the way that the training table was read."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from engine.errors import FourfoldError, setting
from engine.expressions.labels import label_key
from engine.settings import SETTINGS, Settings, Stage
from engine.tables.columns.na_values import AMBIGUOUS_NA_VALUES, DEFAULT_NA_VALUES
from engine.tables.table import Table, TableSchema
from engine.tables.units import UNITS_SETTING

TEST_FILE_OPTIONS = {
    field.name: replace(
        field,
        name=f"test_{field.name}",
        label=f"Test file: {field.label[0].lower()}{field.label[1:]}",
        help=f"For the test file. {field.help}",
        stage=Stage.SPLIT,
    )
    for field in SETTINGS.values()
    if field.name
    in ("sheet", "encoding", "separator", "header_row", "decimal", "date_order", "missing", UNITS_SETTING.name)
}
for _option in TEST_FILE_OPTIONS.values():
    Settings.declare(_option)


def read_options_for_test(settings: Settings) -> Settings:
    """The test file's own options, under the names that they have for any other file."""
    return Settings(**{name: settings[field] for name, field in TEST_FILE_OPTIONS.items()})


def load_test_table(table: Table, settings: Settings, read: Callable[[Settings, TableSchema], Table]) -> Table:
    """The test table. Its own options come first, and then the training table's marks for missing and decimal mark."""
    categorical = (name for name, kind in table.kinds.items() if kind == "categorical")
    labels = (label for name in categorical for label in table.frame[name].cat.categories)
    options = settings.only(["decimal", "missing"]).replace(**read_options_for_test(settings).to_dict())
    # Counts and weights have no unit, and their size follows from how many rows were sampled.
    unitless, schema = {label_key(name) for name in (settings.counts, settings.weights) if name}, table.schema
    scales = {name: scale for name, scale in schema.scales.items() if label_key(name) not in unitless}
    try:
        schema = replace(schema, scales=scales, checks_units=settings.defaults_version > 1)
        test = read(keep_levels_from_na(labels, options), schema)
    except FourfoldError as error:
        error.args = (f"The test file: {_for_test_file(error.text)}",)
        raise
    return replace(test, notes=tuple(replace(note, text=_for_test_file(note.text)) for note in test.notes))


def keep_levels_from_na(labels: Iterable[str], options: Settings) -> Settings:
    """Options under which a training label such as 'None' is a label again, however few rows have it this time."""
    kept = AMBIGUOUS_NA_VALUES.intersection(label.lower() for label in labels)
    return (
        options.replace(missing=tuple(sorted(DEFAULT_NA_VALUES - kept)))
        if kept and options.missing is None
        else options
    )


def _for_test_file(message: str) -> str:
    for name, option in TEST_FILE_OPTIONS.items():
        message = message.replace(setting(name), setting(option.name))
    return message

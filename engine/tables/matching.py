"""Read a second table (test rows, or new rows to score) the way that the training table was read."""

from collections.abc import Callable, Iterable, Mapping

from engine.settings import Settings
from engine.tables.columns.marks import DOUBTFUL_MARKS, USUAL_MARKS
from engine.tables.table import Table

Reader = Callable[[Settings], Table]


def load_like(table: Table, settings: Settings, read: Reader) -> Table:
    categorical = (name for name, kind in table.kinds.items() if kind == "categorical")
    labels = (label for name in categorical for label in table.frame[name].cat.categories)
    options = keeping(labels, Settings(decimal=settings.decimal, missing=settings.missing))
    return with_kinds(read(options), table.kinds, read, options)


def keeping(labels: Iterable[str], options: Settings) -> Settings:
    """Options under which a training label such as 'None' is a label again, however few rows have it this time."""
    kept = DOUBTFUL_MARKS.intersection(label.lower() for label in labels)
    return options.replace(missing=tuple(sorted(USUAL_MARKS - kept))) if kept and options.missing is None else options


def with_kinds(table: Table, kinds: Mapping[str, str], read: Reader, options: Settings) -> Table:
    """The table, read again if any of its columns was taken for another kind than the one given."""
    differing = tuple((name, kinds[name]) for name, kind in table.kinds.items() if kinds.get(name, kind) != kind)
    return read(options.replace(types=differing + options.types)) if differing else table

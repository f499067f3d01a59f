"""Which column holds the class, what the classes are, and which one is positive."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from engine.errors import FourfoldError, quoted, unknown
from engine.limits import MAX_CLASSES
from engine.tables.table import Table, label_key, number_label

_CLASS_WORDS = re.compile(
    "target|class|label|outcome|y|response|result|status|default(ed)?|diagnosis|species|cultivar|churn(ed)?|survived"
    "|died|death|fraud|approved|passed|admit(ted)?|disease|direction|상태|결과|여부"
)
_NOT_CLASS_WORDS = re.compile("fold|split|id|year|month|day|sex|gender|site|batch")
_EVIDENT = (("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0"), ("1", "-1"), ("positive", "negative"))


def column_named(table: Table, name: str) -> str:
    """The table's column of that name, forgiving case and spaces."""
    if name in table.kinds:
        return name
    alike = [column for column in table.kinds if label_key(column) == label_key(name)]
    if len(alike) != 1:
        raise unknown("column", name, table.kinds)
    return alike[0]


def match_key(label: str) -> str:
    """Labels from two files match if their keys do: 'Yes' and 'yes ', or '1' and '1.0'."""
    key = label_key(label)
    return number_label(float(key)) if re.fullmatch(r"[+-]?\d{1,15}(\.\d*)?", key) else key


def places_of(labels: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Where each label stands among the known ones, or -1; then a last -1, which a blank's code of -1 picks."""
    exact = {label: place for place, label in enumerate(known)}
    loose = {} if all(label in exact for label in labels) else {match_key(label): exact[label] for label in known}
    places = [exact[label] if label in exact else loose.get(match_key(label), -1) for label in labels]
    return np.array([*places, -1], np.int32)


def class_columns(table: Table) -> dict[str, int]:
    """The columns that could hold a class, with how many classes each has."""
    found = {}
    for name, kind in table.kinds.items():
        values = table.frame[name]
        if kind == "categorical":
            count = len(values.cat.categories)
        elif kind == "numeric" and values.iloc[:2000].nunique() <= MAX_CLASSES:
            distinct = values.dropna().unique()
            count = 0 if _is_measurement(distinct, len(table)) else len(distinct)
        else:
            continue
        if 2 <= count <= min(MAX_CLASSES, max(len(table) // 2, 2)):
            found[name] = count
    return found


def _is_measurement(distinct: np.ndarray, rows: int) -> bool:
    whole = bool((distinct == np.rint(distinct)).all())
    return len(distinct) > MAX_CLASSES or (len(distinct) > 10 and (not whole or rows < 8 * len(distinct)))


def likely_target(table: Table, reserved: Collection[str] = ()) -> str:
    candidates = {name: count for name, count in class_columns(table).items() if name not in reserved}
    if not candidates:
        raise FourfoldError(
            "No column looks like a class: none has a few values that repeat, such as yes and no. "
            f"The columns are {quoted(table.kinds, 12)}. Add a class column, or correct a column's type to categorical."
        )
    columns = [name for name in table.kinds if name not in reserved]

    def likelihood(name: str) -> tuple[float, int]:
        words = set(re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
        named = 4 * all(map(_CLASS_WORDS.fullmatch, words)) + 2 * any(map(_CLASS_WORDS.fullmatch, words))
        placed = 3 * (name == columns[-1]) + 1.5 * (name == columns[0])
        shaped = (candidates[name] == 2) + (table.kinds[name] == "categorical") - 4 * (candidates[name] > 10)
        return named + placed + shaped - 4 * any(map(_NOT_CLASS_WORDS.fullmatch, words)), columns.index(name)

    return max(candidates, key=likelihood)


def read_classes(table: Table, target: str) -> tuple[tuple[str, ...], np.ndarray]:
    """The sorted classes, and each row's class number, which is -1 where it is blank."""
    values = table.frame[target]
    distinct = values.dropna().unique() if table.kinds[target] != "categorical" else values.cat.categories
    count = len(distinct)
    if table.kinds[target] == "numeric" and _is_measurement(distinct, len(table)):
        problem = f"holds measurements ({count:,} different numbers), not classes"
        remedy = "Group its values into a few classes first, or correct its type to categorical if they are codes."
    elif count > max(len(table) // 2 + 1, 10):
        problem, remedy = f"has {count:,} different values in {len(table):,} rows, so they are not classes", ""
    elif count > MAX_CLASSES:
        problem, remedy = f"has {count:,} classes, and the limit is {MAX_CLASSES}", "Merge the rarer classes."
    else:
        labels = table.labels(target)
        classes = tuple(sorted(labels.categories))
        return classes, places_of(list(labels.categories), classes)[labels.codes]
    others = [name for name in class_columns(table) if name != target]
    suggestion = f"Columns that could be the target: {quoted(others)}." if others else "Or choose another target."
    raise FourfoldError(" ".join(filter(None, [f"The target '{target}' {problem}.", remedy, suggestion])))


def positive_class(classes: Sequence[str], counts: np.ndarray, named: str | None) -> int:
    """The class named, else an evident one, else the rarest."""
    if named is not None:
        place = int(places_of([named], classes)[0])
        if place < 0:
            raise unknown("class", named, classes)
        return place
    keys = [match_key(label) for label in classes]
    for yes, no in _EVIDENT:
        if sorted(keys) == sorted([yes, no]):
            return keys.index(yes)
    return int(np.flatnonzero(counts == counts.min())[-1])

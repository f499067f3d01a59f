"""The question asked of a table: which column holds the class, which class is positive, and which columns predict."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from engine.errors import FourfoldError, Note, phrase, quoted, setting
from engine.expressions.labels import label_key, number_label
from engine.features.sampling_hints import likely_sampling_columns, sampling_hint
from engine.limits import MAX_CLASSES
from engine.settings import SETTINGS, Settings, Stage
from engine.tables.derivation import recipe_notes, usable_steps, with_recipe
from engine.tables.forms import Condition
from engine.tables.lookup import codes_among, column_named, places_of
from engine.tables.table import Table

_CLASS_WORDS = re.compile(
    "target|class|label|outcome|y|response|result|status|default(ed)?|diagnosis|species|cultivar|churn(ed)?|survived"
    "|died|death|fraud|approved|passed|admit(ted)?|disease|direction|상태|결과|여부"
)
_NOT_CLASS_WORDS = re.compile("fold|split|id|year|month|day|sex|gender|site|batch")
# 'birth year' and 'hours per month' are features, not the time of the row.
_TIME_NAME = re.compile(
    r"(?!.*\b(birth|born|built|per|of)\b)(.* )?(year|yr|date|timestamp|period|quarter|wave|vintage|cohort)|연도|년도"
)
_SPLITTING = ("fold_column", "group", "time_column", "counts", "weights", "strata")
_FIRST_ROWS = 50
_MOST_NUMBERED_CLASSES = 20  # a column with more different numbers is cut, unless it is said to hold categories


@dataclass(frozen=True, eq=False)
class Question:
    settings: Settings  # with every column named as the table names it
    target: str
    classes: tuple[str, ...]
    truth: np.ndarray  # each row's class number, which is -1 where it is blank
    predictors: list[str]
    notes: list[Note]


def ask(table: Table, settings: Settings) -> Question:
    table = with_recipe(table, settings)
    settings = settings.through(Stage.SPLIT).with_columns(partial(column_named, table))
    if not table.kept.any():
        raise no_rows_error(table, f"Change it or remove it {setting('where')}.")
    reserved, notes = splitting_columns(settings), []
    target = settings.target or likely_target(table, [*reserved, *settings.exclude])
    if settings.target is None:
        message = "No target was named, so {columns} was taken as the class to predict."
        notes.append(Note.of("target", message, columns=[target]))
    classes, truth = read_classes(table, target)
    if target in reserved:
        raise FourfoldError(
            f"'{target}' is the target, so it cannot also split or weigh the rows. Choose another column."
        )
    sources, excluded = target_sources(table, target), _with_parts(table, settings.exclude)
    roles = dict.fromkeys(sources, "goes into the target") | dict.fromkeys(reserved, "splits or weighs the rows")
    roles[target] = "is the target"
    for name in settings.features or ():
        if name in roles:
            raise FourfoldError(f"'{name}' {roles[name]}, so it cannot also be a feature. Remove it from the features.")
    if sources:
        message = "The target is made of {columns}, so {columns:that is not a feature|those are not features}."
        notes.append(Note.of("target_source", message, columns=table.recipe.sources(target)))
    if settings.features is not None:
        named = [name for name in settings.features if name not in excluded]
        return Question(settings, target, classes, truth, named, notes)
    free = [name for name in table.kinds if name not in roles and name not in excluded]
    others = {name: why_set_aside(table, name, settings) for name in free}
    message = "{column} is made of the same columns as the target, so it was left out. To use it, name it as a feature."
    for name in filter(others.__contains__, made_like_target(table, target)):
        others[name] = Note.of("target_source", message, column=name)
    notes += filter(None, others.values())
    return Question(settings, target, classes, truth, [name for name, why in others.items() if not why], notes)


def no_rows_error(table: Table, remedy: str) -> FourfoldError:
    left = np.logical_and.accumulate([met == 1 for met in table.conditions.values()]).sum(axis=1).tolist()
    place = left.index(0)
    hints = [note.text for note in recipe_notes(table)]
    return FourfoldError(
        " ".join(
            [
                f"None of the {[len(table), *left][place]:,} rows{' that are left' * bool(place)} meets the condition "
                f"“{list(table.conditions)[place]}”.",
                *hints,
                remedy,
            ]
        ),
        code="no_rows",
    )


def _with_parts(table: Table, names: Iterable[str]) -> set[str]:
    """These columns, and the parts that any of them was split into."""
    return {it for name in names for it in (name, *table.format(name).made_from(name))}


def target_sources(table: Table, target: str) -> set[str]:
    """The columns that a derived target is made of."""
    return _with_parts(table, table.recipe.sources(target))


def made_like_target(table: Table, target: str) -> list[str]:
    """The other derived columns that are made of all that the target is, and so may be the target in disguise."""
    recipe = table.recipe
    raw = {target, *recipe.sources(target)} - recipe.derived.keys()
    return [name for name in recipe.derived if name != target and raw and raw.issubset(recipe.sources(name))]


def outcome_columns(table: Table, target: str) -> set[str]:
    """The target, and the columns that say much the same by the way that the recipe made them."""
    return {target, *target_sources(table, target), *made_like_target(table, target)}


def why_set_aside(table: Table, name: str, settings: Settings | None = None) -> Note | None:
    """The reason, if this column is no feature unless it is named as one."""
    role, settings = likely_sampling_columns(table).get(name), settings or Settings()
    if role and (settings.defaults_version > 1 or table.format(name).row_weights):
        return sampling_hint(name, role, getattr(settings, role, None))
    if (kind := table.kinds[name]) == "identifier":
        why = phrase("only names or numbers the rows")
    elif kind == "date":
        why = phrase("holds dates")
    elif kind == "text":
        why = phrase("is split into columns of its own" if table.format(name).made_from(name) else "holds free text")
    elif table.format(name).small_levels and settings.defaults_version > 1 and not settings.counts:
        return Note.of(
            "small_levels",
            "{column} has {levels:,} different values, which may be the names of people or places, so it was left out. "
            "If its rows belong together, keep them together by it {setting:group}. "
            "To use it, name it among the features {setting:features}.",
            column=name,
            levels=len(table.labels(name).categories),
        )
    else:
        return None
    return Note.of(
        kind, "{column} {why}, so it was left out. To use it, name it among the features.", column=name, why=why
    )


def splitting_columns(settings: Settings) -> list[str]:
    """The columns that say how to split or weigh the rows, and so are no features."""
    return [name for role in _SPLITTING if (name := getattr(settings, role)) is not None]


def usable_columns(table: Table) -> list[str]:
    """The columns that are features without being named."""
    return [name for name in table.kinds if not why_set_aside(table, name)]


def with_present_columns(table: Table, settings: Settings) -> tuple[Settings, list[str]]:
    """The settings without the columns that the table lacks, and those columns."""
    lacking: dict[str, None] = {}
    loosely = cache(lambda: {label_key(name): name for name in table.kinds})

    def present(name: str) -> str | None:
        return name if name in table.kinds else loosely().get(label_key(name)) or lacking.setdefault(name)

    return settings.with_columns(present), list(lacking)


def applicable(
    table: Table, settings: Settings, unread: Iterable[str] = (), prepared: Callable[[Settings], Table] | None = None
) -> tuple[Settings, list[Note]]:
    """The settings without what would be refused: columns and classes that the table lacks, and second roles.

    Those that say how the table was read are dropped. `unread` are columns that they named in vain.
    `prepared` gives the table under a recipe, for a caller who keeps that.
    """
    settings, notes = usable_steps(table, settings.at(*(stage for stage in Stage if stage > Stage.READ)))
    table = prepared(settings) if prepared else with_recipe(table, settings)
    settings, lacking = with_present_columns(table, settings)
    lacking = list(dict.fromkeys([*lacking, *unread]))
    if settings.target is None:
        with suppress(FourfoldError):
            settings = settings.replace(target=likely_target(table, [*splitting_columns(settings), *settings.exclude]))
    settings = settings.replace(**{role: None for role in _SPLITTING if getattr(settings, role) == settings.target})
    taken = {settings.target, *splitting_columns(settings), *target_sources(table, settings.target or "")}
    settings = settings.replace(
        features=[name for name in settings.features if name not in taken] if settings.features else None,
        log=[name for name in settings.log if table.kinds[name] == "numeric" and name not in taken],
        split_at=settings.time_column and settings.split_at,
    )
    if lacking:
        message = "This table has no {columns}. The choices that name such columns are kept, but not used."
        notes.append(Note.of("setting_unused", message, columns=lacking))
    if unfit := _about_other_classes(table, settings):
        settings = settings.only(settings.to_dict().keys() - unfit)
        labels = [SETTINGS[name].label for name in unfit]
        message = "{columns} has other classes here, so {settings} is not used."
        notes.append(Note.of("setting_unused", message, columns=[settings.target], settings=labels))
    return settings, notes


def _about_other_classes(table: Table, settings: Settings) -> list[str]:
    by_hand = [] if isinstance(settings.priors, str) else [label for label, _ in settings.priors]
    if settings.target is None or not (settings.positive or by_hand or settings.costs):
        return []
    classes = list(table.labels(settings.target).categories)
    unfit = {
        "positive": settings.positive is not None and places_of([settings.positive], classes)[0] < 0,
        "priors": by_hand and sorted(places_of(by_hand, classes)[:-1]) != list(range(len(classes))),
        "costs": settings.costs and len(settings.costs) != len(classes),
    }
    return [name for name, wrong in unfit.items() if wrong]


def whole_number_columns(table: Table) -> set[str]:
    """The number columns whose first rows are all whole or blank. One array, since there may be 50,000 columns."""
    head = table.frame.iloc[:_FIRST_ROWS].select_dtypes(float)
    values = np.nan_to_num(head.to_numpy())
    return set(head.columns[(values == np.rint(values)).all(axis=0)])


def likely_fold_column(among: Iterable[str]) -> str | None:
    """Only a column whose name says so: a guess would silently change what is measured."""
    return next((name for name in among if {"fold", "folds"} & set(name_words(name))), None)


def likely_time_column(table: Table, among: Iterable[str]) -> str | None:
    """A column of dates, or of numbers under a name such as 'year'."""
    found = [name for name in among if table.kinds[name] == "date" or _TIME_NAME.fullmatch(" ".join(name_words(name)))]
    return max(found, key=lambda name: table.kinds[name] == "date", default=None)


def usual_split_time(table: Table, name: str) -> str:
    """About three quarters of the way through."""
    values = table.frame[name].dropna().sort_values()
    later = values[values > values.min()]
    if later.empty:
        raise FourfoldError(f"'{name}' never changes, so it cannot split the rows in time. Choose another column.")
    start = max(values.iloc[len(values) * 3 // 4], later.iloc[0])
    return str(start).removesuffix(" 00:00:00") if values.dtype.kind == "M" else number_label(start)


def name_words(name: str) -> list[str]:
    return re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def class_columns(table: Table) -> dict[str, int]:
    """The columns that could hold a class, with how many classes each has."""
    found, head = {}, table.frame.iloc[:_FIRST_ROWS].select_dtypes(float)
    varied = (np.diff(np.sort(head.to_numpy(), axis=0), axis=0) > 0).sum(axis=0) >= 10
    measurements = set(head.columns[varied]) - whole_number_columns(table)
    for name, kind in table.kinds.items():
        if name in measurements:
            continue
        values = table.frame[name]
        if kind == "categorical":
            count = len(values.cat.categories)
        elif kind == "numeric" and values.iloc[:2000].nunique() <= MAX_CLASSES:
            distinct = values.dropna().unique()
            count = 0 if _are_amounts(distinct, len(table)) else len(distinct)
        else:
            continue
        if 2 <= count <= min(MAX_CLASSES, max(len(table) // 2, 2)):
            found[name] = count
    return found


def _is_measurement(distinct: np.ndarray, rows: int) -> bool:
    whole = bool((distinct == np.rint(distinct)).all())
    return len(distinct) > MAX_CLASSES or (len(distinct) > 10 and (not whole or rows < 8 * len(distinct)))


def likely_target(table: Table, reserved: Collection[str] = ()) -> str:
    reserved = [*reserved, *likely_sampling_columns(table)]
    candidates = {name: count for name, count in class_columns(table).items() if name not in reserved}
    if not candidates:
        raise FourfoldError(
            "No column looks like a class: none has a few values that repeat, such as yes and no. "
            f"The columns are {quoted(table.kinds, 12)}. Add a class column, cut a number into two classes "
            f"{setting('derive')}, or correct a column's type to categorical.",
            code="needs_cut",
        )
    columns = [name for name in table.kinds if name not in reserved]

    def likelihood(name: str) -> tuple[float, int]:
        words = name_words(name)
        named = 4 * all(map(_CLASS_WORDS.fullmatch, words)) + 2 * any(map(_CLASS_WORDS.fullmatch, words))
        placed = 3 * (name == columns[-1]) + 1.5 * (name == columns[0])
        shaped = (candidates[name] == 2) + (table.kinds[name] == "categorical") - 4 * (candidates[name] > 10)
        return named + placed + shaped - 4 * any(map(_NOT_CLASS_WORDS.fullmatch, words)), columns.index(name)

    return max(candidates, key=likelihood)


def read_classes(table: Table, target: str) -> tuple[tuple[str, ...], np.ndarray]:
    """The sorted classes, and each row's class number, which is -1 where it is blank or the recipe leaves it out."""
    values = table.frame[target][table.kept] if table.conditions else table.frame[target]
    is_listed = table.kinds[target] == "categorical" and not table.conditions
    distinct = values.cat.categories if is_listed else values.dropna().unique()
    count = len(distinct)
    if table.kinds[target] == "numeric" and _is_measurement(distinct, len(values)):
        raise _cut_error(table, target, count)
    if count > max(len(table) // 2 + 1, 10):
        problem, remedy = f"has {count:,} different values in {len(table):,} rows, so they are not classes", ""
    elif count > MAX_CLASSES:
        problem, remedy = f"has {count:,} classes, and the limit is {MAX_CLASSES}", "Merge the rarer classes."
    else:
        labels = table.labels(target)
        classes = tuple(sorted(labels[table.kept].dropna().unique() if table.conditions else labels.categories))
        return classes, np.where(table.kept, codes_among(labels, classes), -1)
    others = [name for name in class_columns(table) if name != target]
    suggestion = f"Columns that could be the target: {quoted(others)}." if others else "Or choose another target."
    raise FourfoldError(" ".join(filter(None, [f"The target '{target}' {problem}.", remedy, suggestion])))


def needs_cut(table: Table, name: str) -> bool:
    """Whether a column holds amounts, which can be a target only once they are cut at a value."""
    if table.kinds[name] != "numeric":
        return False
    values = table.frame[name][table.kept]
    return _are_amounts(values.dropna().unique(), len(values))


def _are_amounts(distinct: np.ndarray, rows: int) -> bool:
    return len(distinct) > _MOST_NUMBERED_CLASSES or _is_measurement(distinct, rows)


def usual_cut(table: Table, name: str) -> Condition:
    """At a round number near the median, with rows on both sides."""
    values = table.floats[name][table.kept & np.isfinite(table.floats[name])]
    median, least, most = np.quantile(values, [0.5, 0, 1]) if len(values) else (0, 0, 0)
    cut = next((it for digits in range(2, 16) if least <= (it := float(f"{median:.{digits}g}")) <= most), least)
    return Condition(name, ">" if cut == least else ">=", (float(cut),))


def require_classes(table: Table, settings: Settings) -> None:
    """Under the first defaults, up to MAX_CLASSES whole numbers were classes."""
    if settings.defaults_version == 1 or settings.target is None:
        return
    if needs_cut(table, target := column_named(table, settings.target)):
        raise _cut_error(table, target, table.frame[target][table.kept].nunique())


def _cut_error(table: Table, target: str, count: int) -> FourfoldError:
    others = [name for name in class_columns(table) if name != target]
    return FourfoldError(
        f"The target '{target}' holds measurements ({count:,} different numbers), not classes. Cut it at a value: "
        f"make a new column such as high={usual_cut(table, target).formula()} {setting('derive')}, and predict that. "
        f"If its numbers are codes, correct its type to categorical {setting('types')}."
        + f" Columns that could be the target: {quoted(others)}."
        * bool(others),
        code="needs_cut",
    )

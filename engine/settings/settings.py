"""The frozen Settings: the cache key, the link, the command line's input and the record in a report."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from engine.errors import unknown
from engine.limits import MAX_ROWS
from engine.settings.fields import (
    Choice,
    Choices,
    ColumnCodes,
    Formulas,
    FreeText,
    Matrix,
    NamedFormulas,
    Names,
    Number,
    NumberOrColumn,
    Pairs,
    Priors,
    Setting,
    Stage,
    Switch,
)

T = TypeVar("T")
READ, QUESTION, SPLIT, DECIDE = Stage.READ, Stage.QUESTION, Stage.SPLIT, Stage.DECIDE

KINDS = {
    "numeric": "Number",
    "categorical": "Category",
    "date": "Date",
    "text": "Free text",
    "identifier": "Identifier",
}
# The registries of models and of metrics fill these.
MODEL_NAMES: dict[str, str] = {}
VERDICT_METRICS: dict[str, str] = {}
VALIDATIONS: dict[str, str] = {}


def model_name(key: str) -> str:
    """A model's name in the middle of a sentence."""
    name = MODEL_NAMES[key]
    return name if name[:2].isupper() else name[0].lower() + name[1:]


class Settings:
    """Every choice that shapes an analysis. Lists and dicts are accepted, checked, and kept as tuples.

    A model or a preparation step declares its own options beside its code, and they become fields here too. Links and
    reviews leave defaults out, so whatever changes a released default asks `defaults_version` first.
    """

    defaults_version = Number(
        2,
        "Version of the defaults",
        "1 reads cells, and chooses the positive class, the features and the folds, as the first releases did. "
        "Their links, reviews and bundles open with it.",
        READ,
        low=1,
        high=2,
    )

    encoding = FreeText(None, "Encoding", "Such as utf-8, cp1252 or cp949.", READ, unset="automatic", metavar="NAME")
    separator = FreeText(None, "Separator", "Such as ; or tab.", READ, unset="automatic", metavar="CHAR")
    header_row = Number[int | None](
        None,
        "Header row",
        "The line with the column names, or 0 if there is none.",
        READ,
        low=0,
        high=10_000,
        unset="automatic",
    )
    decimal = Choice[str | None](
        None,
        "Decimal mark",
        "A point or a comma.",
        READ,
        choices={".": "Point (1.5)", ",": "Comma (1,5)"},
        unset="automatic",
        metavar="MARK",
    )
    sheet = FreeText(None, "Sheet", "The workbook's sheet.", READ, unset="automatic", metavar="NAME")
    missing = Names[tuple[str, ...] | None](
        None,
        "Marks for missing",
        "Text that means a blank. It replaces the usual list, such as NA.",
        READ,
        unset="automatic",
    )
    types = Pairs((), "Column types", "Corrects what a column holds.", READ, choices=KINDS, columns=True, flag="--type")
    columns = Names[tuple[str, ...] | None](
        None, "Read only these columns", "For a very wide file.", READ, unset="all", columns=True
    )
    sample = Number[int | None](
        None,
        "Rows to sample",
        "This many rows at random, with the classes in proportion.",
        READ,
        low=10,
        high=MAX_ROWS,
        unset="all",
    )
    date_order = Choice[str | None](
        None,
        "Date order",
        "How to read a date such as 03/04/2024.",
        READ,
        choices={"day": "Day first (31/12)", "month": "Month first (12/31)"},
        unset="automatic",
    )
    missing_codes = ColumnCodes(
        (),
        "Codes for missing in one column",
        "Such as glucose=0. They count beside the marks for missing.",
        READ,
        columns=True,
        metavar="COL=CODE,COL=CODE",
    )
    several_answers = Names[tuple[str, ...]](
        (),
        "Several answers in a cell",
        "Columns to split into one tick box for each answer, if that was not detected.",
        READ,
        columns=True,
    )

    derive = NamedFormulas(
        (),
        "New columns",
        "Adds a column, such as ratio=debt / income. It may be repeated, and may use those before it.",
        QUESTION,
        metavar="NAME=EXPR",
    )
    where = Formulas(
        (),
        "Keep the rows where",
        "A condition, such as age >= 18. It may be repeated. It never drops a row that is being scored.",
        QUESTION,
        metavar="EXPR",
    )
    exclude = Names[tuple[str, ...]](
        (), "Never use as features", "A new column or a condition may still use them.", QUESTION, columns=True
    )
    target = FreeText(None, "Predict", "The column that holds the class.", QUESTION, unset="automatic", columns=True)
    features = Names[tuple[str, ...] | None](
        None, "Features", "The columns to predict from.", QUESTION, unset="every usable column", columns=True
    )
    log = Names[tuple[str, ...]](
        (),
        "Use the logarithm of",
        "For amounts with a long tail, such as income. It often suits LDA, QDA and naive Bayes better.",
        QUESTION,
        columns=True,
    )
    complete_rows = Switch(
        False,
        "Keep complete rows only",
        "Otherwise rows with blanks are kept, and the blanks are filled with the training rows' average.",
        QUESTION,
    )
    pool_rare_levels = Switch(
        True, "Pool rare levels", "In a column with over 20 levels, those with under 10 rows share one level.", QUESTION
    )

    counts = FreeText(
        None,
        "Counts",
        "For a table of counts: each line stands for as many identical rows as this column says.",
        QUESTION,
        columns=True,
    )
    weights = FreeText(
        None,
        "Survey weights",
        "How much of the population each row stands for. Only their proportions matter.",
        QUESTION,
        columns=True,
    )
    strata = FreeText(
        None,
        "Survey strata",
        "The parts of the population that were sampled separately. The group is the sampling unit within them.",
        QUESTION,
        columns=True,
    )

    validation = Choice(
        "cv",
        "Measure on",
        "Models are measured on rows that they did not learn from, so that the figures hold for new rows.",
        SPLIT,
        choices=VALIDATIONS,
    )
    folds = Number(
        10,
        "Folds",
        "The rows are split into this many parts, and each is tested by models fitted on the others.",
        SPLIT,
        low=2,
        high=100,
    )
    seed = Number(
        0,
        "Random seed",
        "It decides the random split. The same seed always gives the same result.",
        SPLIT,
        low=0,
        high=2**32 - 1,
    )
    holdout = Number(
        0.25,
        "Share held out",
        "The share of rows that a random holdout tests on.",
        SPLIT,
        low=0.05,
        high=0.95,
        step=0.05,
    )
    fold_column = FreeText(None, "Fold column", "Each of its values is one held-out fold.", SPLIT, columns=True)
    group = FreeText(
        None,
        "Group rows by",
        "For repeated measures: rows with the same value, such as a patient's number, are never split between training "
        "and testing.",
        SPLIT,
        columns=True,
    )
    time_column = FreeText(
        None, "Time column", "Fit on its earlier rows, and test on the later ones.", SPLIT, columns=True
    )
    split_at = FreeText(None, "Test from", "A year, a date such as 2005-06-30, or a number.", SPLIT, metavar="TIME")

    priors = Priors(
        "observed",
        "Priors",
        "How common the models assume each class to be.",
        Stage.FIT,
        choices={"observed": "As in the table", "equal": "Equal"},
        metavar="observed|equal|No=0.9,Yes=0.1",
    )
    models = Choices((), "Models", "The models to compare.", Stage.COMPARE, choices=MODEL_NAMES)

    positive = FreeText(
        None,
        "Positive class",
        "The class that you want to catch. Recall, precision and the threshold refer to it.",
        Stage.VERDICT,
        unset="the one whose label says yes or harm, else the rarer",
        metavar="LABEL",
    )
    metric = Choice(
        "auc",
        "Judge the models by",
        "The measure that decides which model is best.",
        Stage.VERDICT,
        choices=VERDICT_METRICS,
    )
    marker = Names[tuple[str, ...]](
        (),
        "Markers to test",
        "Asks whether these features, together, add anything to the others. It changes no fit.",
        Stage.VERDICT,
        columns=True,
    )

    threshold = Number(
        0.5, "Threshold", "A row is positive above this probability.", DECIDE, low=0.0, high=1.0, step=0.01
    )
    goal = Choice[str | None](
        None,
        "Choose the threshold",
        "Each model gets the threshold that serves this goal best.",
        DECIDE,
        unset="by hand",
        choices={
            "cost": "Least cost",
            "recall": "Reach a sensitivity (recall)",
            "fpr": "Keep a specificity (few false alarms)",
            "count": "A fixed number to review",
            "f1": "Best F1",
            "youden": "Best sensitivity + specificity (Youden)",
        },
    )
    miss_cost = NumberOrColumn(
        1.0,
        "Cost of a miss",
        "What it costs to miss a positive row: a number, or a column such as the loan's amount.",
        DECIDE,
        low=0.0,
        high=1e12,
        columns=True,
    )
    alarm_cost = NumberOrColumn(
        1.0,
        "Cost of a false alarm",
        "What it costs to flag a negative row: a number, or a column such as the interest that is lost.",
        DECIDE,
        low=0.0,
        high=1e12,
        columns=True,
    )
    costs = Matrix(
        None,
        "Cost matrix",
        "A row for each true class and a column for each prediction, with the classes in sorted order.",
        DECIDE,
        low=0.0,
        high=1e12,
        metavar="0,1/10,0",
    )
    min_recall = Number(
        0.8, "Catch at least", "Sensitivity: the least share of positive rows to catch.", DECIDE, low=0.0, high=1.0
    )
    max_fpr = Number(
        0.05,
        "Wrongly flag at most",
        "The greatest share of negative rows to flag: 1 - specificity.",
        DECIDE,
        low=0.0,
        high=1.0,
    )
    review_count = Number(
        100, "Rows to review", "How many of the measured rows to flag.", DECIDE, low=1, high=MAX_ROWS, step=10
    )
    base_rate = Number[float | None](
        None,
        "Rate in real use",
        "Set this if the positive class is rarer or commoner in real use. Precision and cost adjust.",
        DECIDE,
        low=1e-6,
        high=1 - 1e-6,
        unset="as in the table",
    )

    def __init__(self, **values: Any) -> None:
        for name in values.keys() - SETTINGS.keys():
            raise unknown("setting", name, SETTINGS)
        checked = ((name, field.check(values[name])) for name, field in SETTINGS.items() if name in values)
        self._changed: dict[str, Any]
        vars(self)["_changed"] = {name: value for name, value in checked if value != SETTINGS[name].default}

    @classmethod
    def declare(cls, field: Setting[Any]) -> None:
        """Add a field, for a model or a step."""
        if SETTINGS.setdefault(field.name, field) is not field:
            raise ValueError(f"Two settings are called '{field.name}'.")
        setattr(cls, field.name, field)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """The settings that differ from the defaults, as JSON values."""
        return {name: SETTINGS[name].to_json(value) for name, value in self._changed.items()}

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> "Settings":
        """Settings that name no version of the defaults were stored under the first."""
        return cls.from_dict({"defaults_version": 1, **values})

    def to_stored(self) -> dict[str, Any]:
        """As `to_dict`, for whatever a later release may read: it says which defaults were left out."""
        return {"defaults_version": self.defaults_version} | self.to_dict()

    def __getitem__(self, field: Setting[T]) -> T:
        return self._changed.get(field.name, field.default)

    def replace(self, **changes: Any) -> "Settings":
        return Settings(**self._changed | changes)

    def with_columns(self, rename: Callable[[str], str | None]) -> "Settings":
        """These settings with every column that they name renamed, or left out where `rename` gives None."""
        naming = (field for name in self._changed if (field := SETTINGS[name]).columns)
        return self.replace(**{field.name: field.with_columns(self[field], rename) for field in naming})

    def only(self, names: Iterable[str]) -> "Settings":
        """These settings with all but the named ones at their defaults, which are of the same version."""
        kept, wanted = Settings(), {*names, "defaults_version"}
        kept._changed.update((name, value) for name, value in self._changed.items() if name in wanted)
        return kept

    def at(self, *stages: Stage) -> "Settings":
        return self.only(name for name in self._changed if SETTINGS[name].stage in stages)

    def through(self, stage: Stage) -> "Settings":
        """All that a stage's result depends on, besides the tables: the key to cache it by."""
        return self.at(*(earlier for earlier in Stage if READ < earlier <= stage))

    @property
    def cost_columns(self) -> list[str]:
        return [cost for cost in (self.miss_cost, self.alarm_cost) if isinstance(cost, str)]

    @property
    def reading(self) -> "Settings":
        """All that a typed table depends on. A sample keeps the classes of a target in the file in proportion."""
        derived = (name.casefold() for name, _ in Settings.derive.split(self.derive))
        stratified = self.sample and self.target and self.target.casefold() not in derived
        return self.at(READ).replace(target=self.target if stratified else None)

    @property
    def recipe(self) -> "Settings":
        """All that the derived columns and the kept rows depend on, besides the table."""
        return Settings(derive=self.derive, where=self.where)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("Settings are frozen. Use replace().")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self._changed == other._changed

    def __hash__(self) -> int:
        return hash(frozenset(self._changed.items()))

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{name}={value!r}' for name, value in self._changed.items())})"


SETTINGS: dict[str, Setting[Any]] = {
    name: field for name, field in vars(Settings).items() if isinstance(field, Setting)
}


def as_flag(name: str) -> str:
    return SETTINGS[name].flag or f"--{name.replace('_', '-')}"

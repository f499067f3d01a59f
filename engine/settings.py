"""The frozen Settings: the cache key, the link, the command line's input and the record in a report."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from engine.errors import FourfoldError, unknown
from engine.limits import MAX_ROWS

MODELS = ("logistic", "lda", "qda", "nb")
MODEL_NAMES = {"logistic": "Logistic regression", "lda": "LDA", "qda": "QDA", "nb": "Naive Bayes"}
KINDS = ("numeric", "categorical", "date", "text", "identifier")
DENSITIES = ("gaussian", "kernel", "poisson", "categorical")
ESTIMATORS = ("unbiased", "mle")
VALIDATIONS = ("cv", "holdout", "loo", "train")
VERDICT_METRICS = ("auc", "error", "balanced_accuracy", "f1", "mcc", "log_loss", "brier")
GOALS = ("cost", "recall", "fpr", "count", "f1", "youden")

# The least and greatest value of each number. Controls, flags and links all obey these.
RANGES: dict[str, tuple[float, float]] = {
    "header_row": (0, 10_000),
    "sample": (10, MAX_ROWS),
    "threshold": (0.0, 1.0),
    "ridge": (0.0, 1e6),
    "lda_shrinkage": (0.0, 1.0),
    "qda_shrinkage": (0.0, 1.0),
    "folds": (2, 100),
    "seed": (0, 2**32 - 1),
    "holdout": (0.05, 0.95),
    "min_recall": (0.0, 1.0),
    "max_fpr": (0.0, 1.0),
    "review_count": (1, MAX_ROWS),
    "miss_cost": (0.0, 1e12),
    "alarm_cost": (0.0, 1e12),
    "base_rate": (1e-6, 1 - 1e-6),
}


def model_name(key: str) -> str:
    """A model's name in the middle of a sentence."""
    return {"logistic": "logistic regression", "nb": "naive Bayes"}.get(key, MODEL_NAMES[key])


@dataclass(frozen=True)
class ReadOptions:
    """Corrections to what the file reader detects. None means "detect it"."""

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None  # counted from 1; 0 means that there is no header
    decimal: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] | None = None  # the marks that mean "missing", in place of the usual ones
    types: tuple[tuple[str, str], ...] = ()  # (column, one of KINDS)
    columns: tuple[str, ...] | None = None  # read these columns only
    sample: int | None = None  # keep this many rows, drawn at random
    stratify: str | None = None  # ... in proportion to this column's values


@dataclass(frozen=True)
class Settings:
    """Every choice that shapes an analysis. Lists and dicts are accepted, checked, and kept as tuples."""

    # Reading: see ReadOptions.
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] | None = None
    types: tuple[tuple[str, str], ...] = ()
    columns: tuple[str, ...] | None = None
    sample: int | None = None
    # The question.
    target: str | None = None
    features: tuple[str, ...] | None = None
    positive: str | None = None
    log: tuple[str, ...] = ()
    complete_rows: bool = False
    # The models.
    models: tuple[str, ...] = MODELS
    estimator: str = "unbiased"
    priors: str | tuple[tuple[str, float], ...] = "observed"
    ridge: float = 0.0
    lda_shrinkage: float = 0.0
    qda_shrinkage: float = 0.0
    densities: tuple[tuple[str, str], ...] = ()
    # Validation.
    validation: str = "cv"
    folds: int = 10
    seed: int = 0
    holdout: float = 0.25
    fold_column: str | None = None
    group: str | None = None
    time_column: str | None = None
    split_at: str | None = None
    # The decision.
    metric: str = "auc"
    threshold: float = 0.5
    goal: str | None = None
    miss_cost: float = 1.0
    alarm_cost: float = 1.0
    costs: tuple[tuple[float, ...], ...] | None = None  # costs[true class][predicted class]
    min_recall: float = 0.8
    max_fpr: float = 0.05
    review_count: int = 100
    base_rate: float | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, _CHECKS[field.name](field.name.replace("_", " "), value))

    @property
    def reading(self) -> ReadOptions:
        shared = {field.name: getattr(self, field.name) for field in fields(ReadOptions) if field.name != "stratify"}
        return ReadOptions(**shared, stratify=self.target if self.sample else None)

    def replace(self, **changes: Any) -> "Settings":
        return replace(self, **changes)

    def only(self, names: Iterable[str]) -> "Settings":
        """These settings with all but the named ones at their defaults: the key of work that reads only those."""
        return Settings(**{name: getattr(self, name) for name in names})

    def to_dict(self) -> dict[str, Any]:
        """The settings that differ from the defaults, as JSON values."""
        changed = (field.name for field in fields(self) if getattr(self, field.name) != field.default)
        return {name: _plain(name, getattr(self, name)) for name in changed}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        for name in values:
            if name not in _CHECKS:
                raise unknown("setting", name, _CHECKS)
        return cls(**values)


def _plain(name: str, value: Any) -> Any:
    if not isinstance(value, tuple):
        return value
    if name in ("types", "densities", "priors"):
        return dict(value)
    return [_plain(name, item) for item in value]


Check = Callable[[str, Any], Any]


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str | Real) and not hasattr(value, "isoformat") and not hasattr(value, "item"):
        raise FourfoldError(f"The setting '{name}' must be text, not {value!r}.")
    return str(value)


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise FourfoldError(f"The setting '{name}' must be true or false, not {value!r}.")
    return value


def _one_of(choices: tuple[str, ...]) -> Check:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise unknown(f"choice of {name}", value, choices)
        return value

    return check


def _number(low: float, high: float) -> Check:
    whole = isinstance(low, int)

    def check(name: str, value: Any) -> float:
        is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (is_number and low <= value <= high):
            kind = "a whole number" if whole else "a number"
            raise FourfoldError(f"The setting '{name}' must be {kind} from {low:,.13g} to {high:,.13g}, not {value!r}.")
        return int(value) if whole else float(value)

    return check


def _items(name: str, value: Any) -> list[Any]:
    if isinstance(value, str):
        return value.split(",")
    if not isinstance(value, Iterable):
        raise FourfoldError(f"The setting '{name}' must be a list, not {value!r}.")
    return list(value.items() if isinstance(value, Mapping) else value)


def _names(name: str, value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_text(name, item) for item in _items(name, value)))


def _models(name: str, value: Any) -> tuple[str, ...]:
    chosen = [_one_of(MODELS)("model", key.strip()) for key in _names(name, value)]
    if not chosen:
        raise FourfoldError(f"Choose at least one model: {', '.join(MODELS)}.")
    return tuple(key for key in MODELS if key in chosen)


def _pairs(check_value: Check) -> Check:
    def check(name: str, value: Any) -> tuple[tuple[str, Any], ...]:
        pairs = _items(name, value)
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise FourfoldError(f"The setting '{name}' must pair each name with a value, not {value!r}.")
        return tuple(sorted({_text(name, key): check_value(name, item) for key, item in pairs}.items()))

    return check


def _priors(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return _one_of(("observed", "equal"))(name, value)
    pairs = _pairs(_number(1e-9, 1.0))(name, value)
    total = sum(share for _, share in pairs)
    if not math.isclose(total, 1, abs_tol=1.1e-3):
        raise FourfoldError(f"The priors add up to {total:.4g}. Change them so that they add up to 1.")
    return pairs


def _costs(name: str, value: Any) -> tuple[tuple[float, ...], ...]:
    cost = _number(*RANGES["miss_cost"])
    rows = tuple(tuple(cost(name, item) for item in _items(name, row)) for row in _items(name, value))
    if not rows or any(len(row) != len(rows) for row in rows):
        raise FourfoldError("The cost matrix must be square: one row and one column for each class.")
    return rows


_CHECKS: dict[str, Check] = {
    **dict.fromkeys(["encoding", "separator", "sheet", "target", "positive"], _text),
    **dict.fromkeys(["fold_column", "group", "time_column", "split_at"], _text),
    **dict.fromkeys(["missing", "columns", "features", "log"], _names),
    **{name: _number(*bounds) for name, bounds in RANGES.items()},
    "decimal": _one_of((".", ",")),
    "types": _pairs(_one_of(KINDS)),
    "complete_rows": _flag,
    "models": _models,
    "estimator": _one_of(ESTIMATORS),
    "priors": _priors,
    "densities": _pairs(_one_of(DENSITIES)),
    "validation": _one_of(VALIDATIONS),
    "metric": _one_of(VERDICT_METRICS),
    "goal": _one_of(GOALS),
    "costs": _costs,
}

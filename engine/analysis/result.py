"""The result of comparing the models: their held-out scores. Everything else is a function of it."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from engine.analysis.cache import Cache
from engine.errors import Note
from engine.evaluation.folds import EvaluatedRows, Folds
from engine.evaluation.scored import Baseline, HeldOutScores
from engine.features.design import Design
from engine.features.earlier import EarlierAnalysis
from engine.features.positive import positive_class
from engine.settings import Settings
from engine.threads import one_blas_thread

T = TypeVar("T")
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True, eq=False)
class PreparedData:
    """All that the models share: the design, the folds' moments and the notes on the data."""

    design: Design
    folds: Folds
    baseline: Baseline
    notes: tuple[Note, ...]
    cache: Cache = field(default_factory=Cache)  # shared by every result on these rows, and by no other


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    settings: Settings
    prepared: PreparedData
    scored: dict[str, HeldOutScores]  # the models that were fitted
    failures: dict[str, Note]  # and those that were not
    focus: int  # the positive class; with more than two, the class that curves set against the rest
    notes: tuple[Note, ...]
    # If the rows were too many to keep, a random sample's result, for whatever reads rows and not their summaries.
    sample: "Result | None" = field(default=None, kw_only=True)
    earlier: EarlierAnalysis | None = field(default=None, kw_only=True)  # whose settings were used on this table

    @property
    def target(self) -> str:
        return self.prepared.design.target

    @property
    def classes(self) -> tuple[str, ...]:
        return self.prepared.design.classes

    @property
    def binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def positive(self) -> str | None:
        return self.classes[self.focus] if self.binary else None

    @property
    def positive_reason(self) -> str | None:
        """Completes "'Bad' is the positive class, because"."""
        found = positive_class(self.classes, self.prepared.folds.whole.count, self.settings)
        return found.reason.text if self.binary else None

    @property
    def evaluated(self) -> EvaluatedRows:
        return self.prepared.folds.evaluated

    @property
    def cache(self) -> Cache:
        return self.prepared.cache

    def with_settings(self, **changes: Any) -> Self:
        """The same fits under another threshold, goal or metric."""
        return replace(self, settings=self.settings.replace(**changes))


def cached(function: Callable[Concatenate[Result, Arguments], T]) -> Callable[Concatenate[Result, Arguments], T]:
    """For a function of a result that may read any of its settings and scores."""

    @wraps(function)
    def from_cache(result: Result, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> T:
        key = result.settings, *map(weakref.ref, result.scored.values())
        compute = one_blas_thread()(lambda: function(result, *args, **kwargs))
        return result.cache.get((function, *args, *kwargs.items()), key, compute)

    return from_cache

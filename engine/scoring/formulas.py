"""A fitted model as expressions that take a row of the user's table. Every export is printed from these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.errors import FourfoldError
from engine.expressions.tree import LARGEST_EXPONENT, Expression, apply, constant, guarded, named, scaled, total
from engine.features.encoding import Feature
from engine.features.matrix import Layout
from engine.models.classifier import FittedClassifier
from engine.models.pipeline import Pipeline

_MOST_NUMBERS = 200_000
_MOST_COLUMNS = 4000
_CERTAIN = 1e200  # log-odds


def check_size(features: Sequence[Feature], classifier: FittedClassifier) -> None:
    numbers = Pipeline.of(classifier).final.stored_numbers
    if numbers > _MOST_NUMBERS or len(features) > _MOST_COLUMNS:
        raise FourfoldError(
            f"This model has {numbers:,} numbers and {len(features):,} columns, and is too long for an equation or "
            f"an export, which takes {_MOST_NUMBERS:,} and {_MOST_COLUMNS:,}. Use the Predict page, or choose fewer "
            "columns."
        )


def feature_expressions(features: Sequence[Feature], decimal: str | None) -> tuple[Layout, dict[str, Expression]]:
    return Layout(tuple(it.column for it in features)), {it.name: it.expression(decimal) for it in features}


@dataclass(frozen=True)
class ClassExpressions:
    """A class that the fit never saw has no score, and a probability of 0."""

    scores: dict[int, Expression]  # in logs, give or take a part that all share
    probabilities: list[Expression]

    @classmethod
    def of(
        cls,
        classifier: FittedClassifier,
        layout: Layout,
        values: Mapping[str, Expression],
        classes: Sequence[str],
        focus: int,
    ) -> Self:
        try:
            scores = classifier.score_expressions(layout, values)
        except NotImplementedError:
            raise FourfoldError("This model has no equation. Use the Predict page to score new rows with it.") from None
        return cls.from_scores(scores, np.flatnonzero(np.isfinite(classifier.intercept)).tolist(), classes, focus)

    @classmethod
    def from_scores(cls, scores: list[Expression], trained: list[int], classes: Sequence[str], focus: int) -> Self:
        """With two classes, everything follows from the log-odds of the class in focus."""
        shown = {k: named(f"Score of {classes[k]}", scores[k]) for k in trained}
        if len(classes) == len(trained) == 2:
            ours, theirs = focus, 1 - focus
            # A linear model has one score that varies, which is then the log-odds itself.
            difference = (
                scores[ours] + scaled(scores[theirs], -1)
                if scores[ours].is_constant or scores[theirs].is_constant
                else shown[ours] - shown[theirs]
            )
            odds = named(f"Log-odds of {classes[focus]}", difference)
            shares = [logistic(odds if k == focus else -odds) for k in range(2)]
            return cls({k: odds if k == focus else constant(0) for k in range(2)}, shares)
        top = named("Top score", greatest(list(shown.values())))
        weights = {k: _exp(score - top) for k, score in shown.items()}
        whole = named("Total", total(weights.values()))
        return cls(shown, [_share(weights[k], whole) if k in weights else constant(0) for k in range(len(classes))])

    def log_odds(self, k: int) -> Expression:
        """Of one class against all the others, exact even where its probability has rounded to 1."""
        others = [score for other, score in self.scores.items() if other != k]
        if k not in self.scores or not others:
            return constant(_CERTAIN if k in self.scores else -_CERTAIN)
        if len(others) == 1:
            return self.scores[k] - others[0]
        top = named("Top score of the other classes", greatest(others))
        rest = apply("ln", total(_exp(score - top) for score in others))
        return named("Log-odds", self.scores[k] - top - replace(rest, nullable=top.nullable))


def greatest(values: Sequence[Expression]) -> Expression:
    return values[0] if len(values) == 1 else apply("greatest", *values)


def logistic(log_odds: Expression) -> Expression:
    return _share(constant(1), 1 + _exp(-log_odds))


def _exp(power: Expression) -> Expression:
    return apply("exp", guarded(power, -LARGEST_EXPONENT, LARGEST_EXPONENT))


def _share(part: Expression, whole: Expression) -> Expression:
    return replace(part / whole, nullable=whole.nullable)  # the whole is at least 1

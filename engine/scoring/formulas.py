"""A fitted model as expressions that take a row of the user's table. Every export is printed from these."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.errors import FourfoldError
from engine.expressions.tree import LARGEST_EXPONENT, Expression, apply, constant, guarded, named, scaled, total
from engine.features.encoding import Feature
from engine.features.matrix import Layout
from engine.models.classifier import FittedClassifier
from engine.models.pipeline import Pipeline

_MOST_NUMBERS = 200_000
_MOST_COLUMNS = 4000


def check_size(features: Sequence[Feature], classifier: FittedClassifier) -> None:
    numbers = Pipeline.of(classifier).final.stored_numbers
    if numbers > _MOST_NUMBERS or len(features) > _MOST_COLUMNS:
        raise FourfoldError(
            f"This model has {numbers:,} numbers and {len(features):,} columns, and is too long for a spreadsheet or "
            f"an equation, which takes {_MOST_NUMBERS:,} and {_MOST_COLUMNS:,}. Use the Predict page, or choose fewer "
            "columns."
        )


def feature_expressions(features: Sequence[Feature], decimal: str | None) -> tuple[Layout, dict[str, Expression]]:
    return Layout(tuple(it.column for it in features)), {it.name: it.expression(decimal) for it in features}


def probability_expressions(
    features: Sequence[Feature], classifier: FittedClassifier, classes: Sequence[str], focus: int, decimal: str | None
) -> list[Expression]:
    """Each class's probability. With two, both follow from the log-odds of the class in focus."""
    check_size(features, classifier)
    try:
        scores = classifier.score_expressions(*feature_expressions(features, decimal))
    except NotImplementedError:
        raise FourfoldError("This model has no equation. Use the Predict page to score new rows with it.") from None
    trained = np.flatnonzero(np.isfinite(classifier.intercept)).tolist()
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
        return [_share(constant(1), 1 + _exp(-odds if k == focus else odds)) for k in range(2)]
    top = named("Top score", apply("greatest", *shown.values(), *[*shown.values()] * (len(shown) == 1)))
    weights = {k: _exp(score - top) for k, score in shown.items()}
    whole = named("Total", total(weights.values()))
    return [_share(weights[k], whole) if k in weights else constant(0) for k in range(len(classes))]


def _exp(power: Expression) -> Expression:
    return apply("exp", guarded(power, -LARGEST_EXPONENT, LARGEST_EXPONENT))


def _share(part: Expression, whole: Expression) -> Expression:
    return replace(part / whole, nullable=whole.nullable)  # the whole is at least 1

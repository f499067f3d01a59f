"""The columns that `predict` adds to a row, as expressions of its raw cells."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from engine.evaluation.amounts import LARGEST, Amount
from engine.evaluation.rules import BREAK_EVEN, DecisionRule
from engine.expressions.tree import (
    Expression,
    any_of,
    apply,
    case,
    columns_of,
    constant,
    is_blank,
    lookup,
    named,
    table_column,
    total,
)
from engine.features.encoding import Feature
from engine.features.matrix import Layout
from engine.models.scorecard.card import PointsModel
from engine.scoring.exports.inputs import Inputs, RowWarning
from engine.scoring.exports.points import reasons
from engine.scoring.formulas import ClassExpressions, check_size, feature_expressions, greatest, logistic
from engine.scoring.model import SavedModel, TrainingRange
from engine.scoring.scoring import UNUSABLE_COST, new_level_text

_TIE = 1e-9  # within this, another system's rounding may decide otherwise
_NEVER = 1e100  # log-odds, for a threshold of 0 or 1
_LONGEST_WARNINGS = 1000
_JOINED_AT_ONCE, _RUNS = 100, 20


def scored_columns(saved: SavedModel) -> dict[str, Expression]:
    check_size(saved.features, saved.classifier)
    key, rule = saved.model, saved.policy
    layout, values = feature_expressions(saved.features, saved.decimal)
    if saved.scorecard:
        classes, predicted, added = _by_points(saved, saved.scorecard, layout, values)
        odds, tied = classes.log_odds(rule.focus), constant(False)
    else:
        classes, added = ClassExpressions.of(saved.classifier, layout, values, saved.classes, rule.focus), {}
        predicted, tied = _decision(rule, classes, odds := classes.log_odds(rule.focus), saved.classes)
    percents = {name for name, known in saved.formats.items() if known.percent}
    found = [
        warning
        for feature, known in zip(saved.features, saved.ranges, strict=True)
        for warning in _warnings(feature, known, values[feature.name], feature.name in percents)
    ]
    for name, column in saved.recipe_levels.items():
        is_new = lookup(table_column(name, "text"), dict.fromkeys(column.levels, 0), 1, 0)
        found.append((apply(">", is_new, 0), new_level_text(name, column)))
    if rule.by_row:
        added[f"{key}_threshold"] = logistic(_row_cut(rule))
        found += [(case([(_is_usable(name), False)], True), UNUSABLE_COST.format(name)) for name in saved.cost_columns]
    sources = saved.scoring_recipe.kinds.keys() - {feature.name for feature in saved.features}
    found += map(_not_a_fraction, sorted(percents & sources))
    outputs = {f"{key}_predicted": predicted, "warnings": _joined([*found, (tied, "the decision is a tie")]), **added}
    if saved.base_rate is not None:
        outputs[f"{key}_adjusted"] = logistic(odds + rule.shift)
    outputs |= {f"{key}:{label}": share for label, share in zip(saved.classes, classes.probabilities, strict=True)}

    inputs = Inputs(saved)
    outputs = inputs.from_cells(outputs)
    said = named("All warnings", apply("concat", _joined(inputs.warnings), outputs["warnings"]))
    listed = case([(apply("=", said, ""), None)], apply("substring", said, 3, _LONGEST_WARNINGS))
    return outputs | {"warnings": listed}


def _by_points(
    saved: SavedModel, model: PointsModel, layout: Layout, values: Mapping[str, Expression]
) -> tuple[ClassExpressions, Expression, dict[str, Expression]]:
    """The probabilities, the class, and the points and reasons. A threshold may fall right on a whole score."""
    card, labels = model.card, saved.classes
    points = named("Points", total([card.start, *model.earned_expressions(layout, values).values()]))
    scores = [card.scaling.log_odds(points) if k == card.bad_class else constant(0) for k in range(2)]
    if saved.policy.by_row:
        declined = apply(">", scores[card.bad_class], _row_cut(saved.policy) + BREAK_EVEN)
    else:
        declined = apply("<", points, saved.cut_off)
    return (
        ClassExpressions.from_scores(scores, [0, 1], labels, saved.policy.focus),
        case([(declined, labels[card.bad_class])], labels[1 - card.bad_class]),
        {f"{saved.model}_points": apply("integer", points), **reasons(model, layout, values, declined)},
    )


def _decision(
    rule: DecisionRule, classes: ClassExpressions, odds: Expression, labels: Sequence[str]
) -> tuple[Expression, Expression]:
    """The class, as `DecisionRule.classify` gives it, and whether it is all but a tie."""
    if rule.costs is not None:
        shares = [it * float(np.exp(rule.shift * (k == rule.focus))) for k, it in enumerate(classes.probabilities)]
        gains = -rule.costs.T / (np.abs(rule.costs).max() or 1)
        expected = (total(gain * share for gain, share in zip(row, shares, strict=True)) for row in gains)
        return _best({k: named(f"Gain from {labels[k]}", it) for k, it in enumerate(expected)}, labels)
    if rule.by_row:
        cut = _row_cut(rule) + BREAK_EVEN
    elif rule.cut is None:
        return _best(classes.scores, labels)
    else:
        cut = constant(float(np.clip(rule.cut, -_NEVER, _NEVER)))
    others = {k: score for k, score in classes.scores.items() if k != rule.focus} or classes.scores
    otherwise, tied = _best(others, labels)
    near = apply("and", apply(">", odds, cut - _TIE), apply("<", odds, cut + _TIE))
    return case([(apply(">", odds, cut), labels[rule.focus])], otherwise), any_of([near, tied])


def _row_cut(rule: DecisionRule) -> Expression:
    """As `DecisionRule.row_cuts` gives it."""
    assert rule.by_row
    miss, alarm = _amount(rule.by_row.miss, "Cost of a miss"), _amount(rule.by_row.alarm, "Cost of a false alarm")
    free = [(apply("<=", miss, 0), _NEVER), (apply("<=", alarm, 0), -_NEVER)]
    return named("Log-odds of the row's threshold", case(free, apply("ln", alarm) - apply("ln", miss) - rule.shift))


def _amount(amount: Amount, name: str) -> Expression:
    if amount.column is None:
        return constant(amount.usual)
    return named(name, case([(_is_usable(amount.column), table_column(amount.column))], amount.usual))


def _is_usable(name: str) -> Expression:
    return apply("and", apply(">=", table_column(name), 0), apply("<=", table_column(name), LARGEST))


def _best(merits: Mapping[int, Expression], labels: Sequence[str]) -> tuple[Expression, Expression]:
    """The first of the classes with the greatest merit, and whether another has as much."""
    *first, last = merits
    if not first:
        return constant(labels[last]), constant(False)
    top = named("Best of the classes", greatest(list(merits.values())))
    near = total(apply("indicator", apply(">", merit, top - _TIE)) for merit in merits.values())
    return case([(apply(">=", merits[k], top), labels[k]) for k in first], labels[last]), apply(">", near, 1)


def _warnings(feature: Feature, known: TrainingRange | None, value: Expression, percent: bool) -> Iterator[RowWarning]:
    """Those of `scoring.score`, and one for what only a file's other rows could show."""
    name, (cell, *_) = feature.name, columns_of([value])
    lost = case([(is_blank(value), apply("not", is_blank(cell)))], False)
    yield is_blank(cell), f"{name} is blank"
    if known is None:
        yield lost, f"{name} has a new level"
        if feature.has_other:
            yield apply("=", value, feature.column.width - 1), f"{name} has a rare or new level"
        return
    low, high = np.clip(known.limits(feature.log), -1e300, 1e300)
    far = [apply("<", value, low), apply(">", value, high), *[lost] * bool(feature.log)]
    yield any_of(far), f"{name} is far outside the training range"
    if percent and known.high <= 1:
        yield _not_a_fraction(name)


def _not_a_fraction(name: str) -> RowWarning:
    return apply(">", table_column(name), 1), f"{name} is above 1, and should be a fraction"


def _joined(warnings: Sequence[RowWarning]) -> Expression:
    """Each that applies, after a semicolon. A long run is cut as it is joined, or it could overflow a sheet's cell."""
    if len(warnings) > _JOINED_AT_ONCE:
        size = -(-len(warnings) // _RUNS)
        runs = (_joined(warnings[at : at + size]) for at in range(0, len(warnings), size))
        return apply("concat", *(apply("substring", run, 1, _LONGEST_WARNINGS + 2) for run in runs))
    return apply("concat", "", *(case([(test, f"; {words}")], "") for test, words in warnings))

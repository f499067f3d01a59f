"""A model's complete equation, as text to read."""

import numpy as np

from engine.analysis.fitted import FullFit
from engine.analysis.result import Result
from engine.errors import quoted
from engine.expressions.equation import equation_lines, simplified
from engine.expressions.tree import Expression, columns_of, nodes_of
from engine.features.design import Selection
from engine.features.encoding import Feature, table_columns
from engine.models.classifier import FittedClassifier
from engine.models.pipeline import narrowed
from engine.scoring.formulas import ClassExpressions, check_size, feature_expressions

_RANDOM_ROWS = 300
_MOST_TO_SIMPLIFY = 10_000  # nodes; nobody reads a longer equation, so it keeps every digit and allowance


def needed_features(fit: FullFit) -> tuple[list[Feature], FittedClassifier]:
    """The user's columns that the equation takes, and the fit for rows that have only those."""
    needed, classifier = narrowed(fit.scorer, fit.whole.layout)
    check_size(features := [fit.inputs[j] for j in needed], classifier)
    return features, classifier


def _probabilities(result: Result, fit: FullFit) -> tuple[list[Feature], dict[str, Expression]]:
    (features, classifier), decimal = needed_features(fit), result.prepared.design.train.table.decimal
    layout, values = feature_expressions(features, decimal)
    each = ClassExpressions.of(classifier, layout, values, fit.classes, result.focus).probabilities
    shown = [result.focus] if len(each) == 2 else range(len(each))
    return features, {f"Probability of {fit.classes[k]}": each[k] for k in shown}


def equation_text(result: Result, fit: FullFit, by_name: bool = True, blanks: bool = False) -> str:
    """Columns that have blanks in the table allow for them. `blanks` makes every column do so."""
    (features, outputs), train = _probabilities(result, fit), result.prepared.design.train
    if len(nodes_of(outputs.values())) <= _MOST_TO_SIMPLIFY:
        rows = _telling_rows(features, train)
        outputs = simplified(outputs, table_columns(columns_of(outputs.values()), train.table, rows), len(rows), blanks)
    return equation_lines(outputs, [feature.name for feature in features], by_name)


def _telling_rows(features: list[Feature], train: Selection) -> np.ndarray:
    """Some rows at random, and one for each level, extreme and blank of each column."""
    size = len(train.truth)
    rows = [np.random.default_rng(0).choice(size, min(size, _RANDOM_ROWS), replace=False)]
    for feature in features:
        values = feature.transform(train.table, feature.name, train.which)[0]
        if feature.column.levels:
            rows.append(np.unique(values, return_index=True)[1])
        else:
            known = np.where(np.isfinite(values), values, np.nan)
            rows.append(np.array([np.nanargmin(known), np.nanargmax(known), np.isnan(known).argmax()]))
    return train.positions[np.unique(np.concatenate(rows))]


def input_notes(result: Result, fit: FullFit) -> list[str]:
    """What someone who types values into the equation has to know."""
    notes = [percent_note(result, fit)]
    if any(feature.has_other for feature in fit.inputs):
        notes.append("Any level that is not listed counts as '(other)'.")
    return list(filter(None, notes))


def percent_note(result: Result, fit: FullFit) -> str:
    table = result.prepared.design.train.table
    names = [one.name for one in fit.inputs if not one.column.levels and table.format(one.name).percent]
    if not names:
        return ""
    are = "is a percentage, and enters" if len(names) == 1 else "are percentages, and enter"
    return f"{quoted(names)} {are} as a fraction: 36% is 0.36."

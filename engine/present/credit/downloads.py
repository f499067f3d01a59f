"""A scorecard as one SQL expression, which SQLite and PostgreSQL both accept, and as a workbook of live formulas."""

from engine.expressions.excel import excel_cells, excel_workbook
from engine.expressions.sql import sql_expression
from engine.expressions.tree import Expression, apply, named, rewritten, total
from engine.scoring import SavedModel
from engine.scoring.formulas import feature_expressions


def _points(saved: SavedModel) -> tuple[Expression, dict[str, Expression]]:
    assert saved.scorecard
    earned = saved.scorecard.earned_expressions(*feature_expressions(saved.features, saved.decimal))
    # A value is only compared with cut points, so it needs no guard, and each column is then one choice of points.
    earned = rewritten(earned, lambda _, node: node.arguments[0] if node.operator in ("guard", "named") else node)
    earned = {name: named(f"Points for {name}", value) for name, value in earned.items()}
    return total([saved.scorecard.card.start, *earned.values()]), earned


def scorecard_sql(saved: SavedModel) -> str:
    return sql_expression(_points(saved)[0])


def scorecard_workbook(saved: SavedModel) -> bytes:
    """Type a row's values into row 2 of 'Score', and copy that row down for more."""
    assert saved.scorecard
    (points, earned), card = _points(saved), saved.scorecard.card
    score = named("Score", points)
    odds = apply("exp", (score - card.scaling.offset) / card.scaling.factor)
    outputs = {"Score": score, f"Probability of '{saved.classes[card.bad_class]}'": apply("/", 1, 1 + odds)}
    cells = excel_cells(outputs | {f"Points for {name}": value for name, value in earned.items()}, list(earned))
    table: list[list[float | str]] = [["Column", "Bin", "Points"], ["Starting score", "", card.start]]
    for bins, awarded in zip(saved.scorecard.bins, card.points, strict=True):
        table += [[bins.column, label, value] for label, value in zip(bins.labels, awarded, strict=True)]
    return excel_workbook("Score", cells, {}, {"Points": table})

"""A scorecard's reasons as expressions, and its table of points."""

from collections.abc import Mapping

from engine.expressions.tree import Expression, apply, by_level, case, named
from engine.expressions.workbook import Value
from engine.features.matrix import Layout
from engine.models.scorecard.card import PointsModel
from engine.scoring.formulas import greatest

_REASONS = 3


def reasons(
    model: PointsModel, layout: Layout, values: Mapping[str, Expression], declined: Expression
) -> dict[str, Expression]:
    """As `main_reasons` gives them: the columns that lost most points for a declined row, or else gained most.

    Each level or bin of each column is ranked beforehand by its distance from the column's average, so that no
    system's rounding can put them in another order. A rank is positive for a loss.
    """
    losses, phrases = dict[tuple[int, int], float](), {}
    for j, (bins, points) in enumerate(zip(model.bins, model.card.points, strict=True)):
        labels = layout.column(bins.column).levels or bins.labels[:-1]
        places = bins.of_level or range(len(labels))
        for k, (label, place) in enumerate([*zip(labels, places, strict=True), ("unknown", -1)]):
            losses[j, k] = (model.card.average_points[j] - points[place]) / model.card.scaling.factor
            phrases[j, k] = f"{bins.column} is {label}"
    ranked = sorted((key for key in losses if abs(losses[key]) > 1e-9), key=lambda key: (abs(losses[key]), -key[0]))
    ranks = {key: rank if losses[key] > 0 else -rank for rank, key in enumerate(ranked, 1)}
    side, pushes = named("Side of the cut-off", case([(declined, 1)], -1)), []
    for j, bins in enumerate(model.bins):
        own = [ranks.get(key, 0) for key in losses if key[0] == j]
        state = values[bins.column] if bins.of_level else bins.expression(values[bins.column])
        pushes.append(named(f"{bins.column}, rank as a reason", side * by_level(state, own, own[-1])))
    found, remaining = {}, pushes
    for place in range(1, min(_REASONS, len(pushes)) + 1):
        top = named(f"Rank of reason {place}", greatest(remaining))
        found[f"reason_{place}"] = case((apply("=", top, rank), phrases[key]) for rank, key in enumerate(ranked, 1))
        remaining = [case([(apply("<", push, top), push)], 0) for push in pushes]
    return found


def points_table(model: PointsModel) -> list[list[Value]]:
    rows: list[list[Value]] = [["Column", "Bin", "Points"], ["Starting score", None, model.card.start]]
    for bins, points in zip(model.bins, model.card.points, strict=True):
        rows += [[bins.column, label, earned] for label, earned in zip(bins.labels, points, strict=True)]
    return rows

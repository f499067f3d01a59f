"""One slider or one goal drives the confusion matrices, the trade-off charts and the point on each curve."""

from typing import Any

from engine.analysis import Result, goal_of
from engine.present import Figure
from engine.present.decisions import curves_section, goal_section, matrices_section
from ui import controls, show
from ui.errors.goal import goal_controls
from ui.errors.rows import open_cell
from ui.workspace import Workspace


def threshold_tab(work: Workspace, result: Result, model: str) -> None:
    def picked(figure: Figure, points: list[dict[str, Any]]) -> None:
        open_cell(work, result, figure.layout.meta["model"], round(points[-1]["x"]), round(points[-1]["y"]))

    goal_controls(work, result)
    if not goal_of(result).by_matrix:
        controls.threshold_slider(result, model)
    # Without a goal, the lists of more than two classes follow the likeliest class and not this slider.
    clickable = result.binary or work.settings.goal is not None
    show.section(matrices_section(result, clickable), "confusion", picked=picked if clickable else None)
    show.caption(
        "Click a cell to list its rows."
        if clickable
        else "With more than two classes the slider acts only here. Elsewhere the likeliest class is predicted."
    )
    show.section(goal_section(result), "goal")
    show.section(curves_section(result), "curves")

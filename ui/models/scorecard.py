"""The Scorecard tab."""

from functools import partial

import streamlit as st

from engine.analysis import Result
from engine.present.credit import (
    bins_section,
    cut_off_section,
    given_edges,
    information_section,
    measure_scorecard,
    performance_section,
    points_section,
    scorecard_sql,
    scorecard_workbook,
)
from engine.settings import Stage
from ui import controls, show
from ui.progress import with_progress
from ui.workspace import Workspace

_VIEWS = {"points": "Points", "bins": "Bins", "cut-offs": "Cut-offs"}


def scorecard_tab(work: Workspace, result: Result) -> None:
    def set_cuts(column: str, text: str) -> None:
        cuts = dict(work.settings.cut_points) | {column: text}
        if text.strip():
            given_edges(found.card.bins[column].feature, text)
        work.change(cut_points={name: points for name, points in cuts.items() if points.strip()})

    if work.settings.cut_points:
        controls.change_button("Undo all my cut points", {"cut_points": ()}, icon=":material/undo:")
    measure = partial(with_progress, partial(measure_scorecard, result))
    found = work.derived("scorecard", (result.focus, work.settings.at(Stage.SCORECARD)), measure)
    card = found.card
    show.section(performance_section(result, found))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = controls.choice("scorecard.view", "Show", _VIEWS, buttons=True)
        show.download("Workbook", partial(scorecard_workbook, card, str(result.positive)), "scorecard.xlsx", show.XLSX)
        show.download("SQL", partial(scorecard_sql, card), "scorecard.sql", "text/plain")
    names = {"points": ("base_score", "base_odds", "points_to_double"), "cut-offs": ("miss_cost", "alarm_cost")}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for name in names.get(view, ()):
            controls.setting(name, width=200)
        if view == "bins":
            column = controls.choice("scorecard.column", "Column", list(card.bins), width=250)
            if not card.bins[column].feature.column.levels:
                text = dict(work.settings.cut_points).get(column, "")
                why = "With spaces between. Leave it blank to have them found for you."
                look = {"placeholder": card.bins[column].cut_points, "help": why, "width": 330}
                controls.bound(st.text_input, f"cuts.{column}", text, partial(set_cuts, column), "Cut points", **look)
            controls.setting("monotone")
    if view == "bins":
        show.section(bins_section(result, card, column), "bins")
        show.section(information_section(card), level=3)
    else:
        show.section(points_section(result, card) if view == "points" else cut_off_section(result, found), titled=False)

"""The Scorecard tab."""

from functools import partial

import streamlit as st

from engine.analysis import Result
from engine.present.credit import (
    CUT_POINTS,
    SCORECARD,
    ScorecardView,
    bins_section,
    cut_off_section,
    given_edges,
    information_section,
    performance_section,
    points_section,
    scorecard_view,
)
from ui import controls, show
from ui.downloads import model_download
from ui.progress import with_progress
from ui.workspace import Workspace

_VIEWS = {"points": "Points", "bins": "Bins", "cut-offs": "Cut-offs"}
_WIDTH = 200


def scorecard_tab(work: Workspace, result: Result) -> None:
    if work.settings[CUT_POINTS]:
        controls.change_button("Undo all my cut points", {"cut_points": ()}, icon=":material/undo:")
    found = with_progress(partial(scorecard_view, result))
    show.section(performance_section(found))
    if SCORECARD.key not in work.settings.models:
        why = "It is then on every page, so that you can score new rows with it and approve it in a review."
        changes = {"models": (*work.settings.models, SCORECARD.key)}
        controls.change_button("Add the scorecard to the comparison", changes, icon=":material/add:", help=why)
    model_download(work, work.derived("scorecard to save", (result.focus, found.result.settings), found.saved))
    view = controls.choice("scorecard.view", "Show", _VIEWS, buttons=True)
    {"points": _points, "bins": _bins, "cut-offs": _cut_offs}[view](work, found)


def _points(work: Workspace, found: ScorecardView) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for name in ("base_score", "base_odds", "points_to_double"):
            controls.setting(name, width=_WIDTH)
    show.section(points_section(found.result, found.model), titled=False)


def _bins(work: Workspace, found: ScorecardView) -> None:
    def set_cuts(text: str) -> None:
        if text.strip():
            given_edges(binned.feature, text)
        work.change(cut_points={name: points for name, points in (cuts | {column: text}).items() if points.strip()})

    card, cuts = found.model.card, dict(work.settings[CUT_POINTS])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = controls.choice("scorecard.column", "Column", list(card.evidence), width=250)
        if not (binned := card.evidence[column]).feature.column.levels:
            why = "With spaces between. Leave it blank to have them found for you."
            look = {"placeholder": binned.cut_points, "help": why, "width": 330}
            controls.bound(st.text_input, f"cuts.{column}", cuts.get(column, ""), set_cuts, "Cut points", **look)
        controls.setting("monotone")
    show.section(bins_section(found.result, card, column), "bins")
    show.section(information_section(card), level=3)


def _cut_offs(work: Workspace, found: ScorecardView) -> None:
    def set_cut_off(points: int | None) -> None:
        if points is not None:
            work.change(threshold=found.model.card.scaling.threshold_at(points), goal=None)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        why = "A row with fewer points is declined. This sets the threshold, which is saved with the scorecard."
        look = {"step": 5, "help": why, "width": _WIDTH, "value": None, "placeholder": "Each row's own"}
        controls.bound(st.number_input, "scorecard.cut_off", found.cut_off, set_cut_off, "Cut-off score", **look)
        for name in ("miss_cost", "alarm_cost"):
            controls.setting(name, width=_WIDTH)
        if work.settings.goal != "cost":
            controls.change_button("Choose the cheapest cut-off", {"goal": "cost"})
    show.section(cut_off_section(found), titled=False)

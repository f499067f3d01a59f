"""Next month's file: the analysis on screen is used on it, and what changed is said."""

import streamlit as st

from engine.analysis import Result
from engine.errors import FourfoldError
from engine.present import comparison
from engine.reuse import EarlierAnalysis, analysis_of_result, analysis_of_snapshot
from ui import show
from ui.review.state import open_review_of
from ui.workspace import Workspace

_WANTED = "reuse.wanted"


def _has_own_analysis(work: Workspace) -> bool:
    return work.source.sample is None or open_review_of(work) is not None


def reuse_choice(work: Workspace) -> None:
    """Beside the uploader."""
    if _has_own_analysis(work):
        why = (
            "The new file gets the preparation, the columns, the models and the threshold that you set here. "
            "Its figures are shown beside these."
        )
        st.checkbox("Use this analysis on a new file", True, _WANTED, help=why)


def analysis_to_reuse(work: Workspace) -> EarlierAnalysis | None:
    if not (_has_own_analysis(work) and st.session_state.get(_WANTED, True)):
        return None
    if (opened := open_review_of(work)) and opened.source is None:
        return analysis_of_snapshot(opened.review.snapshot, f"'{opened.review.snapshot.title}'")
    try:
        return analysis_of_result(work.comparison(), work.source.name)
    except FourfoldError:  # it has no figures, but its settings are still wanted
        return EarlierAnalysis(work.source.name, work.settings)


def changes_notice(work: Workspace) -> None:
    if earlier := work.choices.earlier_analysis:
        key = earlier, work.settings.features, work.settings.target
        notes = work.about_table("changes", lambda table: earlier.changes(table, work.settings), key)
        show.section(comparison.carried_over_section(earlier, notes))


def before_and_now(work: Workspace, result: Result) -> None:
    if earlier := work.choices.earlier_analysis:
        with st.container(border=True):
            changes_notice(work)
            show.section(comparison.before_and_now_section(result, earlier), level=3)

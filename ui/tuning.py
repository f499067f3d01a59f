"""The two yardsticks that take a while: the textbook models beside the tuned ones, and boosted trees."""

from functools import partial

import streamlit as st

from engine.analysis import Progress, Result
from engine.present import comparison
from engine.settings import Stage
from ui import controls, show
from ui.progress import with_progress
from ui.workspace import Workspace

_FEW_SECONDS = 8


def outcome(work: Workspace, tuned: Result) -> comparison.TuningOutcome:
    def measure(progress: Progress) -> comparison.TuningOutcome:
        progress(0, "Tuning on all rows")
        return comparison.tuning_outcome(tuned)

    key = work.tables_key(), work.settings.through(Stage.COMPARE).replace(ceiling=False)
    return work.hold("tuning", key, partial(with_progress, measure))


def _wait(seconds: float) -> str:
    if seconds <= _FEW_SECONDS:
        return "a few seconds"
    return f"about {5 * round(seconds / 5)} seconds" if seconds < 90 else f"about {round(seconds / 60):,} minutes"


def mention(textbook: Result) -> None:
    wait = _wait(comparison.tuning_seconds(textbook))
    show.text(f"These are the textbook models. 'Tuned', in the sidebar, may do better, and takes {wait}.")


def ceiling(work: Workspace, result: Result) -> None:
    asked, wait = work.settings[comparison.CEILING], _wait(comparison.boosted_tree_seconds(result))
    with st.expander("Would a black box do better?", expanded=asked):
        controls.setting("ceiling", label=f"Compare with boosted trees ({wait})")
        if asked:
            show.section(with_progress(partial(comparison.ceiling_section, result)), titled=False)

"""The switch between the textbook and the tuned models, and the two yardsticks that take a while."""

from functools import partial

import streamlit as st

from engine.analysis import Progress, Result
from engine.present import comparison
from engine.settings import Stage
from ui import controls, show
from ui.faults import callback
from ui.progress import with_progress
from ui.workspace import Workspace

_FEW_SECONDS = 8


def switch(work: Workspace) -> None:
    """It is drawn before any fit, so that moving it back abandons a long one."""
    look = {"options": {False: "Textbook", True: "Tuned"}, "required": True, "label_visibility": "collapsed"}
    tuned = work.settings[comparison.TUNE]
    controls.bound(st.segmented_control, "setting.tune", tuned, controls.setter("tune"), "Models", **look)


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


def offer_tuning(work: Workspace, textbook: Result) -> None:
    label = f"Tune the models ({_wait(comparison.tuning_seconds(textbook))})"
    why = "Tuning lets each model bend, shrink and recalibrate, chosen inside the training rows. It stays readable."
    st.button(label, on_click=callback(work.change), kwargs={"tune": True}, help=why, icon=":material/tune:")


def ceiling(work: Workspace, result: Result) -> None:
    asked, wait = work.settings[comparison.CEILING], _wait(comparison.boosted_tree_seconds(result))
    with st.expander("Would a black box do better?", expanded=asked):
        controls.setting("ceiling", label=f"Measure boosted trees on the same folds ({wait})")
        if asked:
            show.section(with_progress(partial(comparison.ceiling_section, result)), titled=False)

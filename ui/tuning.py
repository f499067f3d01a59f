"""The switch between the textbook and the tuned models, and the two yardsticks that take a while."""

from collections.abc import Hashable
from functools import partial

import streamlit as st

from engine.analysis import Progress, Result
from engine.present import comparison
from engine.settings import Stage
from ui import controls, show
from ui.faults import callback
from ui.progress import with_progress
from ui.review.state import open_review_of
from ui.workspace import Workspace

# Tuning that is expected to take no longer than this follows an upload by itself.
QUICK_SECONDS = 8
_SETTLED = "compare.tuning"  # a control that is set once the switch has been moved or tuning has had its try
_TRIED = "tuning_tried_on"


def _switch_to(work: Workspace, tune: bool) -> None:
    if work.source.is_file:
        work.controls[_SETTLED] = "settled"
    work.change(tune=tune)


def switch(work: Workspace) -> None:
    """It is drawn before any fit, so that moving it back abandons a long one."""
    look = {"options": {False: "Textbook", True: "Tuned"}, "required": True, "label_visibility": "collapsed"}
    tuned = work.settings[comparison.TUNE]
    controls.bound(st.segmented_control, "setting.tune", tuned, partial(_switch_to, work), "Models", **look)


def outcome(work: Workspace, result: Result) -> comparison.TuningOutcome:
    """Given either the textbook or the tuned comparison."""

    def measure(progress: Progress) -> comparison.TuningOutcome:
        if result.settings[comparison.TUNE]:
            progress(0, "Tuning on all rows")
            return comparison.tuning_outcome(result)
        return comparison.tuning_outcome(comparison.refitted(result, True, progress), result)

    return work.hold("tuning", _key(work), partial(with_progress, measure))


def _key(work: Workspace) -> Hashable:
    return work.tables_key(), work.settings.through(Stage.COMPARE).replace(tune=False, ceiling=False)


def _wait(seconds: float) -> str:
    if seconds <= QUICK_SECONDS:
        return "a few seconds"
    return f"about {5 * round(seconds / 5)} seconds" if seconds < 90 else f"about {round(seconds / 60):,} minutes"


def offer_tuning(work: Workspace, textbook: Result) -> None:
    """After an upload, try tuning once if it is quick, and keep it if it helps. A link's numbers never move."""
    seconds, tried = comparison.tuning_seconds(textbook), _key(work)
    # Rows kept for validation must have no part in choosing the model, and an earlier analysis must stay as it was.
    is_fixed = work.choices.earlier_analysis or (work.source.is_file and textbook.evaluated.split.external)
    if seconds > QUICK_SECONDS or is_fixed:
        label = f"Tune the models ({_wait(seconds)})"
        why = "Tuning lets each model bend, shrink and recalibrate, chosen inside the training rows. It stays readable."
        st.button(label, on_click=callback(_switch_to), args=(work, True), help=why, icon=":material/tune:")
    elif work.source.is_file and not open_review_of(work) and _SETTLED not in work.controls:
        helped, st.session_state[_TRIED] = outcome(work, textbook).helped, tried
        _switch_to(work, helped)
        st.rerun()
    elif st.session_state.get(_TRIED) == tried:
        show.caption(outcome(work, textbook).sentence)


def ceiling(work: Workspace, result: Result) -> None:
    asked, wait = work.settings[comparison.CEILING], _wait(comparison.boosted_tree_seconds(result))
    with st.expander("Would a black box do better?", expanded=asked):
        controls.setting("ceiling", label=f"Measure boosted trees on the same folds ({wait})")
        if asked:
            show.section(with_progress(partial(comparison.ceiling_section, result)), titled=False)

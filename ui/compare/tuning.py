"""The switch between the textbook and the tuned models, and the two yardsticks that take a while."""

import streamlit as st

from engine.analysis import Result
from engine.present import comparison
from engine.settings import Settings, Stage
from ui import controls, show
from ui.progress import progress_bar
from ui.review.frame import is_reviewing
from ui.workspace import Workspace

# Tuning that is expected to take no longer than this follows an upload by itself.
QUICK_SECONDS = 8
_SETTLED = "compare.tuning"  # a control that is set once the switch has been moved or tuning has had its try
_TRIED = "tuning_tried_on"
_KINDS = {False: "Textbook", True: "Tuned"}


def _switch_to(work: Workspace, tune: bool) -> None:
    if work.source.is_file:
        work.controls[_SETTLED] = "settled"
    work.change(tune=tune)


def switch(work: Workspace) -> None:
    """It is drawn before any fit, so that moving it back abandons a long one."""
    controls.bound(
        st.segmented_control,
        "setting.tune",
        work.settings[comparison.TUNE],
        lambda tune: _switch_to(work, tune),
        "Models",
        list(_KINDS),
        format_func=_KINDS.get,
        required=True,
        label_visibility="collapsed",
    )


def outcome(work: Workspace, result: Result) -> comparison.TuningOutcome:
    """Given either the textbook or the tuned comparison."""

    def measure() -> comparison.TuningOutcome:
        with progress_bar() as progress:
            if result.settings[comparison.TUNE]:
                progress(0, "Tuning on all rows")
                return comparison.tuning_outcome(result, memo=work.memo)
            return comparison.tuning_outcome(comparison.refitted(result, True, work.memo, progress), result, work.memo)

    return work.hold("tuning", (work.tables_key(), _fits(work)), measure)


def _fits(work: Workspace) -> Settings:
    return work.settings.through(Stage.COMPARE).replace(tune=False, ceiling=False)


def _wait(seconds: float) -> str:
    if seconds <= QUICK_SECONDS:
        return "a few seconds"
    return f"about {5 * round(seconds / 5)} seconds" if seconds < 90 else f"about {round(seconds / 60):,} minutes"


def offer(work: Workspace, textbook: Result) -> None:
    """After an upload, try tuning once if it is quick, and keep it if it helps. A link's numbers never move."""
    seconds, tried = comparison.tuning_seconds(textbook), (work.tables_key(), _fits(work))
    # Rows kept for validation must have no part in choosing the model.
    if seconds > QUICK_SECONDS or (work.source.is_file and textbook.evaluated.scheme in ("test", "time")):
        label = f"Tune the models ({_wait(seconds)})"
        why = "Tuning lets each model bend, shrink and recalibrate, chosen inside the training rows. It stays readable."
        st.button(label, on_click=_switch_to, args=(work, True), help=why, icon=":material/tune:")
    elif work.source.is_file and not is_reviewing(work) and _SETTLED not in work.controls:
        helped, st.session_state[_TRIED] = outcome(work, textbook).helped, tried
        _switch_to(work, helped)
        st.rerun()
    elif st.session_state.get(_TRIED) == tried:
        show.caption(outcome(work, textbook).sentence)


def ceiling(work: Workspace, result: Result) -> None:
    with st.expander("Would a black box do better?", expanded=work.settings[comparison.CEILING]):
        controls.setting(
            "ceiling", label=f"Measure boosted trees on the same folds ({_wait(comparison.ceiling_seconds(result))})"
        )
        if work.settings[comparison.CEILING]:
            with progress_bar() as progress:
                show.section(comparison.ceiling_section(result, work.memo, progress), titled=False)

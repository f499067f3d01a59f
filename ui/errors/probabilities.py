"""Whether the probabilities mean what they say, what acting on them is worth, and whether they will hold."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import streamlit as st

from engine.analysis import Result, bootstrap_optimism, decision_key
from engine.present.credit import stability_section
from engine.present.decisions import gains_section
from engine.present.validation import (
    calibration_section,
    decision_curve_section,
    discrimination_section,
    optimism_section,
)
from ui import show
from ui.faults import callback
from ui.progress import with_progress
from ui.workspace import Workspace

_RESAMPLES = 200


def calibration_tab(work: Workspace, result: Result, model: str) -> None:
    show.section(work.derived("calibration", result.focus, partial(calibration_section, result)), titled=False)
    key = decision_key(result), model
    show.section(work.derived("decision curve", key, partial(decision_curve_section, result, model)))


def gains_tab(work: Workspace, result: Result, model: str) -> None:
    show.section(work.derived("gains", (result.focus, model), partial(gains_section, result, model)), titled=False)
    show.section(discrimination_section(result))


def stability_tab(work: Workspace, result: Result, model: str) -> None:
    key = (result.focus, model)
    optimism = optimism_if_asked(work, result, model)
    build = partial(optimism_section, result, model, optimism)
    show.section(work.derived("optimism", (key, optimism is None), build, "Fitting all the rows"))
    if optimism is None:
        bootstrap_button(work, result, model)
    show.section(work.derived("stability", key, partial(stability_section, result, model)))


def bootstrap_button(work: Workspace, result: Result, model: str) -> None:
    why = f"Repeats the whole procedure on {_RESAMPLES} resamples of the rows. The report then has it too."
    request = work.fit_key(), result.focus, model
    st.button("Check for overfitting (bootstrap)", help=why, on_click=callback(_asked().add), args=(request,))


def _asked() -> set[Hashable]:
    return st.session_state.setdefault("optimism_asked", set())


def optimism_if_asked(work: Workspace, result: Result, model: str) -> Any:
    def resample() -> Any:
        _asked().discard(request)  # so that work which is abandoned does not start again by itself
        found = with_progress(partial(bootstrap_optimism, result, model, _RESAMPLES))
        _asked().add(request)
        return found

    request = work.fit_key(), result.focus, model
    return work.derived(("bootstrap", model), result.focus, resample) if request in _asked() else None

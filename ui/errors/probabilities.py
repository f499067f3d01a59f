"""Whether the probabilities mean what they say, and how well they rank."""

import streamlit as st

from engine.analysis.result import Result
from engine.evaluation.calibration import Calibration, calibration
from engine.present import findings
from engine.present.charts.scoring import reliability_chart
from engine.present.decisions import gains_section
from engine.present.wording import measured_on
from ui import show
from ui.workspace import Workspace


def calibrations(work: Workspace, result: Result) -> dict[str, Calibration]:
    def measure() -> dict[str, Calibration]:
        return {model: calibration(scored, result.focus) for model, scored in result.scored.items()}

    return work.derived("calibration", result.focus, measure)


def warn_of(result: Result, found: dict[str, Calibration]) -> None:
    if warnings := findings.calibration_warnings(result, found):
        st.warning("\n\n".join(map(show.md, warnings)), icon=":material/warning:")


def calibration_tab(work: Workspace, result: Result, model: str) -> None:
    found = calibrations(work, result)
    show.text(findings.calibration_text(found))
    warn_of(result, found)
    show.panels([reliability_chart(m, own) for m, own in found.items()], "reliability")
    show.caption(
        f"Rows are banded by their probability of '{result.classes[result.focus]}'. On the dotted line, a probability "
        f"of 30% comes true 30% of the time. Bars are 95% intervals. {measured_on(result)}"
    )
    show.table(findings.calibration_table(found))


def gains_tab(work: Workspace, result: Result, model: str) -> None:
    show.section(work.derived("gains", (result.focus, model), lambda: gains_section(result, model)), titled=False)

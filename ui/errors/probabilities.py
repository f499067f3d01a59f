"""Whether the probabilities mean what they say, and how well they rank."""

import streamlit as st

from engine.analysis.decisions import rankings_of
from engine.analysis.result import Result
from engine.evaluation.calibration import Calibration, calibration
from engine.evaluation.scorecard import scorecard
from engine.present import findings, summary
from engine.present.charts.failures import model_key
from engine.present.charts.scoring import gains_chart, lift_chart, reliability_chart
from engine.settings import MODEL_NAMES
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
        f"of 30% comes true 30% of the time. Bars are 95% intervals. {summary.measured_on(result)}"
    )
    show.table(findings.calibration_table(found))


def gains_tab(work: Workspace, result: Result, model: str) -> None:
    cards = work.derived("scorecards", result.focus, lambda: {m: scorecard(r) for m, r in rankings_of(result).items()})
    if not cards:
        show.text("There is nothing to rank, because the measured rows do not hold both this class and another.")
        return
    show.text(findings.gains_text(result, cards[model], model))
    show.key(model_key(cards))
    show.panels([gains_chart(cards), lift_chart(cards)], "gains", 2)
    show.table(findings.scorecard_table(cards))
    show.caption(
        "Gini is 2 × AUC − 1. KS is the widest gap between the share caught and the share wrongly flagged. "
        f"For both, 0 is chance and 1 is perfect. {summary.measured_on(result)}"
    )
    with st.expander(f"{MODEL_NAMES[model]}, decile by decile"):
        show.table(findings.deciles_table(cards[model], result.classes[result.focus]), index=False)

"""The chapters that hold the evidence, in order. They are made of the pages' own sections."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any

from engine.analysis.ceiling import CEILING
from engine.analysis.compare import Memo
from engine.analysis.optimism import Optimism
from engine.analysis.result import Result
from engine.models.options import TUNE
from engine.present import comparison, credit, decisions, models, validation
from engine.present.boundaries import boundaries_section
from engine.present.models.learned import full_model_section
from engine.present.report.methods import methods_section
from engine.present.report.participants import (
    characteristics_section,
    cohort_section,
    row_flow_section,
    subgroup_section,
)
from engine.present.sections import Notes, Section


def evidence_chapters(result: Result, model: str, rows: bool, optimism: Optimism | None) -> dict[str, Section]:
    """By the keys that the pointers to TRIPOD+AI use. `rows` allows rows of the table."""
    memo, notes = _remembering(), comparison.all_notes(result)
    checks = models.checks_of(result, memo)
    return {
        "data": Section(
            "Data and exclusions",
            [
                row_flow_section(result),
                characteristics_section(result),
                cohort_section(result),
                Section("Notes on what was done", [Notes(notes)]) if notes else None,
            ],
        ),
        "methods": methods_section(result, model),
        "model": Section(
            "The model in full",
            [*full_model_section(result, model, memo).blocks, models.assumptions_section(result, checks)],
        ),
        "discrimination": Section(
            "Discrimination",
            [
                *validation.discrimination_section(result).blocks,
                comparison.curves_section(result),
                decisions.gains_section(result, model),
            ],
        ),
        "calibration": Section("Calibration", validation.calibration_section(result, model).blocks),
        "threshold": Section(
            "The threshold and what it costs",
            [
                decisions.headline(result, model, likeliest=True),
                comparison.confusion_section(result),
                decisions.goal_section(result),
                decisions.curves_section(replace(result, scored={model: result.scored[model]})),
                validation.decision_curve_section(result, model),
            ],
        ),
        "subgroups": subgroup_section(result, model),
        "slices": Section(
            "Weak slices",
            [
                *decisions.weak_slices_section(result, model).blocks,
                decisions.worst_rows_section(result, model) if rows else None,
            ],
        ),
        "stability": Section(
            "Stability",
            [validation.optimism_section(result, model, optimism, memo), credit.stability_section(result, model)],
        ),
        "scorecard": credit.credit_section(result),
        "comparison": Section(
            "The models compared",
            [
                comparison.verdict_section(result),
                models.verdict_reason(result, checks),
                comparison.figures_section(result),
                *_yardsticks(result, memo),
                comparison.more_figures_section(result),
                comparison.evidence_section(result),
                boundaries_section(result) if rows else None,
            ],
        ),
    }


def _yardsticks(result: Result, memo: Memo) -> Iterator[Section]:
    if result.settings[TUNE]:
        outcome = comparison.tuning_outcome(result, memo=memo)
        yield Section(outcome.section.title, [outcome.sentence, *outcome.section.blocks])
    if result.settings[CEILING]:
        yield comparison.ceiling_section(result, memo)


def _remembering() -> Memo:
    """The sections share their fits."""
    found: dict[Hashable, Any] = {}

    def memo(key: Hashable, compute: Callable[[], Any], /) -> Any:
        if key not in found:
            found[key] = compute()
        return found[key]

    return memo

"""The shorter report on more rows than memory holds: what their summaries give, and then what a sample shows."""

import shlex
from collections.abc import Sequence

from engine.analysis.result import Result
from engine.present import comparison, decisions, validation
from engine.present.data.recipe import flow_diagram, recipe_section
from engine.present.report.methods import Contents, methods_paragraph
from engine.present.report.outline import Outline
from engine.present.report.participants import characteristics_section
from engine.present.report.reproduction import flags
from engine.present.report_kinds import ReportKind
from engine.present.sections import Block, Bullets, Caption, Code, Notes, Section, Text

_LIMITS = [
    "Cross-validation measures rows like these. It does not show how the models fare on a later period or elsewhere.",
    "AUC, average precision, KS, the calibration figures, curves and gains come from histograms of the scores, and may "
    "differ in the fourth decimal place.",
    "Coefficients, checks of the models' assumptions, subgroups and boundaries need all rows at once, and are left "
    "out. The full report on a sample has them: add --sample 200000 to the command below.",
]


def streamed_outline(
    result: Result, sample: Result, model: str, identity: str | None, files: Sequence[str], rows: bool, kind: ReportKind
) -> Outline:
    """`rows` allows rows of the table."""
    sampled = Caption(
        f"This chapter describes a random sample of {sample.evaluated.total:,} of the {result.evaluated.total:,} "
        "rows. Their scores come from the fits to all rows outside their fold."
    )
    chapters: dict[str, Sequence[Block | None]] = {
        "Methods": [Text(methods_paragraph(result, model, Contents(kind)))],
        "The models compared": [
            comparison.metrics_section(result),
            comparison.more_metrics_section(result),
            comparison.per_class_and_tests_section(result),
        ],
        "Discrimination": [
            comparison.roc_section(result),
            decisions.gains_section(result, model) if kind.credit else None,
        ],
        "Calibration": validation.calibration_section(result, model).blocks,
        "The threshold and what it costs": [
            comparison.confusion_section(result),
            decisions.goal_section(result),
            validation.decision_curve_section(result, model) if kind.clinical else None,
        ],
        "From rows read to rows used": [flow_diagram(result.prepared.design.flows[0]), recipe_section(result.settings)],
        "The rows, in a sample": [sampled, characteristics_section(sample)],
        "Weak slices, in a sample": [
            sampled,
            *decisions.weak_slices_section(sample, model).blocks,
            decisions.worst_rows_section(sample, model) if rows else None,
        ],
        "Notes on what was done": [Notes(comparison.all_notes(result))],
        "Limits": [Bullets(_LIMITS)],
        "Reproduction": [Code(shlex.join(["fourfold", "compare", *files, *flags(result.settings)]), "bash")],
    }
    first = Section("", [comparison.verdict_section(result), identity, comparison.error_summary_section(result, model)])
    numbered = [Section(f"{number}. {title}", it) for number, (title, it) in enumerate(chapters.items(), 1)]
    return Outline(f"Predicting '{result.target}'" + "".join(f" in {name}" for name in files[:1]), first, numbered)

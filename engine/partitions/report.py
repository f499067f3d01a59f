"""The report on a streamed comparison: the figures of all rows, and then what the sample shows."""

import shlex
from dataclasses import dataclass
from functools import cached_property

from engine.analysis.decisions import chosen_model
from engine.partitions.comparison import StreamedComparison
from engine.present import comparison, decisions
from engine.present.report import Report, characteristics_section
from engine.present.report.outline import Outline
from engine.present.report.reproduction import flags
from engine.present.sections import Block, Bullets, Caption, Code, Notes, Section


@dataclass(frozen=True, eq=False)
class StreamedReport(Report):
    result: StreamedComparison

    @cached_property
    def outline(self) -> Outline:
        result, sample, model = self.result, self.result.sample, chosen_model(self.result, self.model)
        sampled = Caption(
            f"This chapter describes a random sample of {len(sample.evaluated):,} of the {len(result.evaluated):,} "
            "rows. Their scores come from the fits to all rows outside their fold."
        )
        chapters: dict[str, list[Block | None]] = {
            "The models compared": [
                comparison.figures_section(result),
                comparison.more_figures_section(result),
                comparison.evidence_section(result),
            ],
            "The threshold and what it costs": [
                comparison.confusion_section(result),
                decisions.goal_section(result),
            ],
            "The rows, in a sample": [sampled, characteristics_section(sample)],
            "Discrimination, in a sample": [
                sampled,
                comparison.curves_section(sample),
                decisions.gains_section(sample, model),
            ],
            "Weak slices, in a sample": [
                sampled,
                *decisions.weak_slices_section(sample, model).blocks,
                decisions.worst_rows_section(sample, model) if self.rows else None,
            ],
            "Notes on what was done": [Notes(comparison.all_notes(result))],
            "Limits": [Bullets(_LIMITS)],
            "Reproduction": [Code(shlex.join(["fourfold", "compare", *self.files, *flags(result.settings)]), "bash")],
        }
        first = Section("", [comparison.verdict_section(result), comparison.practice_section(result, model)])
        numbered = [Section(f"{number}. {title}", it) for number, (title, it) in enumerate(chapters.items(), 1)]
        return Outline(f"Predicting '{result.target}' in {self.files[0]}", first, numbered)


_LIMITS = [
    "Cross-validation measures rows like these. It does not show how the models fare on a later period or elsewhere.",
    "AUC, average precision and KS come from histograms of the scores, and may differ in the fourth decimal place.",
    "Coefficients, checks of the models' assumptions, subgroups and boundaries need all rows at once, and are left "
    "out. The full report on a sample has them: add --sample 200000 to the command below.",
]

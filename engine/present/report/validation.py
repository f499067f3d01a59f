"""The report of a saved model's validation on later rows."""

from dataclasses import dataclass
from functools import cached_property

from engine.present import monitoring
from engine.present.prediction import stability_of_file
from engine.present.report.outline import Outline
from engine.present.report.writing import Document
from engine.present.saved_model import decision_rule_text, model_text
from engine.present.sections import Blocks, Caption, Notes, Section
from engine.scoring import LaterValidation
from engine.scoring.scoring import file_notes
from engine.scoring.standing import LEAST_FALL, RULED_OUT_FALL
from engine.version import __version__

_MOST_COLUMNS = 12
_METHOD = (
    f"The model ranks worse if its AUC has fallen by {LEAST_FALL} or more, and by more than chance explains. Its "
    "probabilities no longer hold if observed over expected, or the calibration slope, is clearly further from 1 than "
    f"at development. It still holds if neither is found and a fall in AUC of {RULED_OUT_FALL} is ruled out with 95% "
    "confidence. The tests allow for chance in both sets of rows, and take the later rows to be independent. An AUC "
    "also falls if the later rows are more alike, as when only approved applicants have a known class."
)


@dataclass(frozen=True, eq=False)
class ValidationReport(Document):
    """It holds no row of the file."""

    found: LaterValidation

    @cached_property
    def outline(self) -> Outline:
        found, saved = self.found, self.found.scores.saved
        first_page: Blocks = [
            monitoring.standing_answer(found),
            f"{model_text(saved)} {decision_rule_text(saved)}",
            Notes(file_notes(found.scores)),
            Caption(f"Made by Fourfold {__version__}, from {found.rows_read:,} rows of {found.file}."),
        ]
        columns = found.monitor.columns
        bins = [monitoring.bins_section(found, column) for column in columns[: _MOST_COLUMNS + 1]]
        more = f"These are the {_MOST_COLUMNS} columns that have shifted most." * (len(columns) > len(bins))
        chapters = [
            monitoring.figures_section(found),
            monitoring.periods_section(found),
            *monitoring.curves_sections(found),
            stability_of_file(found.scores),
            Section("Each column's bins", [more, *bins]) if bins else None,
            Section("Method", [_METHOD]),
        ]
        numbered = [Section(f"{k}. {it.title}", it.blocks) for k, it in enumerate(filter(None, chapters), 1)]
        return Outline(
            f"Validation of the model of '{saved.target}' on {found.file}", Section("", first_page), numbered
        )

"""A scored file: whether its population has moved, and how the model does where the classes are known."""

from engine.analysis.credit.stability import shift_notes
from engine.errors import Note
from engine.present.credit import shift_section
from engine.present.sections import Caption, Notes, Section
from engine.present.validation import later_validation_section
from engine.sharing.saved import LaterValidation, Scores
from engine.sharing.saved.scoring import stability

_TITLE = "Population stability"


def file_notes(scores: Scores) -> list[Note]:
    """A warning that the population has moved comes first."""
    shifts = stability(scores.saved, scores.band_counts)
    return [*([] if shifts is None else shift_notes(shifts)), *scores.notes]


def stability_of_file(scores: Scores) -> Section:
    """It leaves its warning to `file_notes`."""
    if (shifts := stability(scores.saved, scores.band_counts)) is None:
        why = "This model was saved without the spread of its training rows. Save it again to compare files with them."
        return Section.not_applicable(_TITLE, why)
    blocks = [block for block in shift_section(shifts).blocks if not isinstance(block, Notes)]
    rough = (
        "This model's scores depend much on which rows it learned from, so they count as moved only if a column has."
    )
    return Section(_TITLE, [*blocks, Caption(rough) if scores.saved.rough_score_bands else None])


def validation_section(found: LaterValidation) -> Section:
    saved = found.scores.saved
    return later_validation_section(saved.model, found.measured, saved.policy.focus, found.threshold, found.predicted)

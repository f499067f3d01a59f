"""A saved model measured on a later table whose classes are known."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.errors import FourfoldError, Note, Spelling, as_keyword, quoted
from engine.evaluation.assessment import assess
from engine.evaluation.scored import HeldOutScores, labelled_scores
from engine.features.design import left_out_note, unmet_conditions
from engine.features.question import no_rows_error
from engine.scoring.scoring import Scores, file_notes, score, stability
from engine.tables.derivation import apply_recipe
from engine.tables.lookup import codes_among, column_named


@dataclass(frozen=True, eq=False)
class LaterValidation:
    scores: Scores  # of every row that meets the recipe's conditions
    measured: HeldOutScores  # of the rows with a known class
    trained_on: int | None  # about how many of those the model learned from, or None if it cannot tell
    rows_read: int

    @property
    def threshold(self) -> float:
        threshold = self.scores.saved.threshold
        return 0.5 if threshold is None else threshold

    def to_dict(self, spelling: Spelling = as_keyword) -> dict[str, Any]:
        saved, shifts = self.scores.saved, stability(self.scores.saved, self.scores.band_counts)
        return {
            "model": saved.model,
            "target": saved.target,
            "classes": list(saved.classes),
            "positive": saved.classes[saved.policy.focus],
            "threshold": saved.threshold,
            "rows": {
                "read": self.rows_read,
                "used": self.measured.evaluated.total,
                "trained_on": self.trained_on,
            },
            **assess(self.measured, saved.policy.focus, self.threshold, saved.policy).to_dict(),
            "stability": None if shifts is None else shifts.to_dict("records"),
            "notes": [note.to_dict(spelling) for note in file_notes(self.scores)],
        }


def validated(scores: Scores, name: str) -> LaterValidation:
    """`scores` are those of a table with the target, from the file `name`."""
    read, scores = len(scores.table), _under_recipe(scores)
    saved, table = scores.saved, scores.table
    labels = table.labels(column_named(table, saved.target))
    truth = codes_among(labels, saved.classes)
    notes, blank = list(scores.notes), labels.codes < 0
    if blank.any():
        message = "Left out for a blank {columns}: {rows:row}."
        notes.append(Note.of("missing_target", message, columns=[saved.target], rows=blank.sum()))
    unknown = labels[(truth < 0) & ~blank]
    if len(unknown):
        message = "Left out for a class that the model does not know: {rows:row} of {labels}."
        notes.append(Note.of("unseen_class", message, rows=len(unknown), labels=unknown.unique()))
    positions = np.flatnonzero(truth >= 0)
    if len(np.unique(truth[positions])) < 2:
        raise FourfoldError(
            f"Validation needs rows of at least two of the model's classes, {quoted(saved.classes)}. In this file "
            f"'{saved.target}' holds {quoted(labels.categories) or 'only blanks'}. Write the classes as in training."
        )
    positions = positions[np.argsort(truth[positions], kind="stable")]
    posterior = scores.log_posterior[:, positions]
    measured_on = f"rows of '{name}'"
    if trained_on := _training_rows_among(scores, positions, truth[positions]):
        measured_on += ", which include training rows (optimistic)"
        message = "The model learned from " + ("all" if trained_on == len(positions) else "about {copies:,}")
        message += " of these {rows:,} rows, so its figures on them are too good."
        notes.insert(0, Note.of("repeated_rows", message, copies=trained_on, rows=len(positions)))
    measured = labelled_scores(table, positions, truth[positions], posterior, saved.classes, measured_on)
    return LaterValidation(replace(scores, notes=tuple(notes)), measured, trained_on, read)


def _under_recipe(scores: Scores) -> Scores:
    """With the target derived, and of only the rows that would have been kept in training."""
    saved = scores.saved
    table = apply_recipe(saved.recipe, scores.table)
    if not table.conditions:
        return replace(scores, table=table)
    if not table.kept.any():
        raise no_rows_error(table, "The model is measured only on rows like those it learned from.")
    left_out = [left_out_note(*reason, rows.sum()) for reason, rows in unmet_conditions(table).items() if rows.any()]
    kept = table.take(table.kept)
    scores = score(saved, kept)
    notes = (note for note in scores.notes if note.code != "skipped_lines")
    return replace(scores, table=kept, notes=(*(note.about("As in training") for note in left_out), *notes))


def _training_rows_among(scores: Scores, positions: np.ndarray, truth: np.ndarray) -> int | None:
    saved = scores.saved
    if saved.sketch is not None:
        return saved.sketch.rows_in_common((values[positions] for values in scores.values), truth)
    if saved.profile is None or scores.band_counts is None:
        return None
    # Before format 3 only the training file itself can be known, by its exact count in every band of every column.
    counts = [count for bands in saved.profile.bands[1:] for count in bands.counts]
    return len(positions) if counts and scores.band_counts[-len(counts) :].tolist() == counts else None

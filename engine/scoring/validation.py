"""A saved model measured on a later table whose classes are known."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import FourfoldError, Note, Spelling, as_keyword, quoted
from engine.evaluation.assessment import Assessment, assess
from engine.evaluation.money import total_costs
from engine.evaluation.scored import HeldOutScores, labelled_scores
from engine.features.arrays import to_json_values
from engine.features.design import left_out_note, unmet_conditions
from engine.features.question import no_rows_error
from engine.features.sampling_columns import read_sampling, sampling_notes, weighs_nothing
from engine.scoring.development import Figures
from engine.scoring.identity import fingerprint
from engine.scoring.monitoring import Monitor, likeliest_date
from engine.scoring.scoring import Scores, file_notes, score, stability
from engine.scoring.standing import Standing, standing
from engine.settings import Settings
from engine.tables.derivation import apply_recipe
from engine.tables.lookup import codes_among, column_named, numbers
from engine.tables.table import Table

SEEN_CODES = ("repeated_rows", "recalibrated_rows")


@dataclass(frozen=True, eq=False)
class LaterValidation:
    scores: Scores  # of every row that meets the recipe's conditions
    measured: HeldOutScores  # of the rows with a known class
    trained_on: int | None  # about how many of those the model learned from, or None if it cannot tell
    rows_read: int
    file: str
    monitor: Monitor

    @property
    def threshold(self) -> float:
        threshold = self.scores.saved.threshold
        return 0.5 if threshold is None else threshold

    @cached_property
    def assessment(self) -> Assessment:
        rule = self.scores.saved.policy
        return assess(self.measured, rule.focus, self.threshold, rule)

    @cached_property
    def figures(self) -> Figures:
        return Figures.of(self.assessment, self.measured.evaluated, self.scores.saved.threshold)

    @property
    def is_new(self) -> bool:
        """False if the model was fitted or recalibrated on some of these rows."""
        return not any(note.code in SEEN_CODES for note in self.scores.notes)

    @cached_property
    def standing(self) -> Standing:
        if not self.is_new or self.measured.evaluated.too_few:
            return Standing("inconclusive")
        return standing(self.scores.saved.development, self.figures)

    def to_dict(self, spelling: Spelling = as_keyword) -> dict[str, Any]:
        saved, shifts = self.scores.saved, stability(self.scores.saved, self.scores.band_counts)
        monitor = self.monitor
        if shifts is not None:
            shifts["bins"] = [_records(monitor.bins(column).reset_index()) for column in shifts["column"]]
        return {
            "model": saved.model,
            "fingerprint": fingerprint(saved),
            "parent": saved.parent and saved.parent.fingerprint,
            "target": saved.target,
            "classes": list(saved.classes),
            "positive": saved.classes[saved.policy.focus],
            "threshold": saved.threshold,
            "rows": {
                "read": self.rows_read,
                "used": self.measured.evaluated.observations,
                "trained_on": self.trained_on,
            },
            "standing": to_json_values(self.standing),
            **self.assessment.to_dict(),
            "development": saved.development and to_json_values(saved.development),
            "money": total_costs(saved.policy, self.measured.rows),
            "stability": None if shifts is None else shifts.to_dict("records"),
            "by_date": monitor.date
            and {"column": monitor.date, "period": monitor.period, "periods": _periods(monitor)},
            "notes": [note.to_dict(spelling) for note in file_notes(self.scores)],
        }


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _periods(monitor: Monitor) -> list[dict[str, Any]]:
    shifts = monitor.period_stability
    each = (
        {}
        if shifts is None
        else {period: _records(it.drop(columns="period")) for period, it in shifts.groupby("period")}
    )
    return [row | {"stability": each.get(row["period"])} for row in _records(monitor.periods.reset_index())]


def date_columns(table: Table) -> list[str]:
    return [name for name, kind in table.kinds.items() if kind == "date" and table.frame[name].notna().any()]


def _date_column(table: Table, named: str | None) -> str | None:
    if named is None:
        return likeliest_date(table, date_columns(table))
    if (column := column_named(table, named)) not in date_columns(table):
        raise FourfoldError(
            f"'{column}' is not read as dates, so it cannot give the months. Choose a column of dates such as "
            "2025-01-31 or 2025-01, which the model does not use as a number or a label."
        )
    return column


def validated(scores: Scores, name: str, date: str | None = None) -> LaterValidation:
    """`scores` are those of a table with the target, from the file `name`. `date` is by default the likeliest."""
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
    roles = {role: column_named(table, name) for role, name in saved.sampling_columns.items()}
    design, usable, weights = Settings.from_dict(roles), truth >= 0, np.ones(len(table))
    for role in roles.keys() & {"counts", "weights"}:
        usable &= ~weighs_nothing(table, roles[role], role, usable)
        weights = np.nan_to_num(numbers(table, roles[role]), posinf=0).clip(min=0)
    positions, sampling = read_sampling(table, design, usable)
    notes += sampling_notes(design, positions, sampling)
    if len(np.unique(truth[positions])) < 2:
        raise FourfoldError(
            f"Validation needs rows of at least two of the model's classes, {quoted(saved.classes)}. In this file "
            f"'{saved.target}' holds {quoted(labels.categories) or 'only blanks'}. Write the classes as in training."
        )
    order = np.argsort(truth[positions], kind="stable")
    positions, sampling = positions[order], sampling[order]
    posterior = scores.log_posterior[:, positions]
    measured_on = f"rows of '{name}'"
    if trained_on := _training_rows_among(scores, positions, truth[positions]):
        measured_on += ", which include training rows (optimistic)"
        message = "The model learned from " + ("all" if trained_on == len(positions) else "about {copies:,}")
        message += " of these {rows:,} rows, so its figures on them are too good."
        notes.insert(0, Note.of("repeated_rows", message, copies=trained_on, rows=len(positions)))
    elif saved.parent and (
        copies := saved.parent.sketch.rows_in_common((values[positions] for values in scores.values), truth[positions])
    ):
        message = "The model was recalibrated on " + ("all" if copies == len(positions) else "about {copies:,}")
        message += " of these {rows:,} rows, so its calibration on them is too good."
        notes.insert(0, Note.of("recalibrated_rows", message, copies=copies, rows=len(positions)))
    if date := _date_column(table, date):
        notes += [note for note in table.notes if note.column == date and note not in notes]
    measured = labelled_scores(table, positions, truth[positions], posterior, saved.classes, measured_on, sampling)
    monitor = Monitor(scores, truth, date, weights, measured.evaluated)
    if "counts" in roles and saved.profile:
        scores = replace(scores, band_counts=monitor.band_counts(np.zeros(len(table), int), 1)[0])
        monitor = replace(monitor, scores=scores)
    return LaterValidation(replace(scores, notes=tuple(notes)), measured, trained_on, read, name, monitor)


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

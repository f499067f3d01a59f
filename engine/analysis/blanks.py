"""Where the blanks are: in which columns, in which classes, and which occur together."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.errors import Note
from engine.features.design import Design
from engine.features.imputation import IMPUTE
from engine.models.options import Options
from engine.models.pipeline import makes_choices
from engine.settings import Settings


@dataclass(frozen=True, eq=False)
class BlankPatterns:
    """Of the usable training rows. Sizes count what the rows stand for."""

    by_class: pd.DataFrame  # the blanks of each feature that has any, the most first, in a column for each class
    class_sizes: np.ndarray
    patterns: pd.DataFrame  # a row for each set of features that are blank together, the commonest first
    sizes: np.ndarray  # of the patterns

    @property
    def incomplete(self) -> float:
        return float(self.sizes[self.patterns.any(axis=1)].sum())


def blank_patterns(design: Design) -> BlankPatterns:
    train, blanks, classes = design.train, {}, len(design.classes)
    for feature in design.features:
        values = feature.transform(train.table, feature.name, train.which)[0]
        if (blank := values < 0 if feature.column.levels else ~np.isfinite(values)).any():
            blanks[feature.name] = blank
    count = train.sampling.observations
    counts = {name: train.sampling[blank].observations(train.truth[blank], classes) for name, blank in blanks.items()}
    names = sorted(blanks, key=lambda name: -counts[name].sum())
    marks = np.array([blanks[name] for name in names], bool).reshape(len(names), len(train.truth))
    codes = np.zeros(len(train.truth), np.int64)
    for byte in np.packbits(marks, axis=0):
        codes = pd.factorize(256 * codes + byte)[0]
    sizes, examples = count(codes), np.unique(codes, return_index=True)[1]
    order = np.argsort(-sizes, kind="stable")
    return BlankPatterns(
        pd.DataFrame([counts[name] for name in names], names, list(design.classes)),
        count(train.truth, classes),
        pd.DataFrame(marks[:, examples[order]].T, columns=names),
        sizes[order],
    )


def under_imputation(notes: Iterable[Note], design: Design, settings: Settings) -> Iterator[Note]:
    """The notes on the rows, which are written before any fit, with what imputation then does about the blanks."""
    for note in notes:
        if settings[IMPUTE] and note.code == "missing_values" and "blanks" in note.figures:
            message = (
                "Blank or infinite values occur in {rows:row}, in {columns}. The rows were kept. For scores, a blank "
                "is imputed from the other columns of its row, without the outcome."
            )
            if design.test:
                message += " That takes blanks in the same column of the training table. Others take the average."
            if "logistic" in settings.models and not makes_choices(Options(settings)):
                message += " Odds ratios are pooled over {imputations} imputations, in which the outcome takes part."
            rows, count = note.figures["rows"], settings[IMPUTE]
            yield Note.of(note.code, message, rows=rows, columns=note.columns, imputations=count)
        else:
            yield note
    if settings[IMPUTE] and design.settings.complete_rows:
        message = "Only complete rows are kept {setting:complete_rows}, so nothing is left to impute {setting:impute}."
        yield Note.of("setting_unused", message)

"""External validation, in which the measured rows come from a later time or from another table."""

import re

import numpy as np
import pandas as pd

from engine.errors import FourfoldError, Note, counted, format_value
from engine.evaluation.splits.split import SingleSplit, Split, declared_groups, group_numbers
from engine.features.design import Design, Selection
from engine.features.resampling import Resampling, TimeResampling
from engine.models.moments import Moments
from engine.models.training import Training
from engine.settings import Settings
from engine.tables.lookup import numbers


class LaterRows(SingleSplit):
    """Fold 0 is the earlier rows. Later rows of a group that began earlier form a middle fold, which is not used."""

    key = scheme = "time"
    label = "Later rows (split in time)"
    needs = "time_column"
    external = True
    limitation = "The figures come from one later period of the same source. Other places and periods may differ."

    @classmethod
    def asked_by(cls, design: Design) -> str | None:
        return None if design.settings.time_column is None and design.settings.split_at is None else "a split in time"

    @classmethod
    def of(cls, design: Design) -> Split:
        settings, train, groups = design.settings, design.train, declared_groups(design)
        if settings.time_column is None or settings.split_at is None:
            raise FourfoldError(
                "A split in time needs both a time column and the date or year at which testing starts."
            )
        name, start = settings.time_column, settings.split_at.strip()
        column = train.table.frame[name]
        if column.dtype.kind not in "fM":
            raise FourfoldError(
                f"'{name}' holds neither dates nor numbers. Correct its type, or choose another column."
            )
        times, is_date = numbers(train.table, name)[train.which], column.dtype.kind == "M"
        fold = (times >= _parse_time(start, is_date, name)).astype(np.int16)
        if fold.all() or not fold.any():
            first, last = (f"{end:%Y-%m-%d}" if is_date else format_value(end) for end in column.agg(["min", "max"]))
            raise FourfoldError(
                f"No rows lie {'before' if fold.all() else 'at or after'} {start}: '{name}' runs from {first} to "
                f"{last}. Split at a time between those."
            )
        notes = []
        if groups is not None and (straddles := (fold == 1) & np.isin(groups, groups[fold == 0])).any():
            fold[(fold == 1) & ~straddles] = 2
            if not (fold == 2).any():
                raise FourfoldError(
                    f"Every '{settings.group}' tested from {start} also occurs before it. Drop the group."
                )
            message = "{rows:later row} went untested: their {columns} occurs in training too."
            notes.append(Note.of("straddling_groups", message, rows=straddles.sum(), columns=[settings.group]))
        resampling = TimeResampling(groups, times=times, places=train.positions)
        return cls(fold, f"held-out rows ('{name}' from {start} on)", resampling, tuple(notes))

    def describe(self, settings: Settings) -> str:
        train, test = (counted(size, "row") for size in self.sizes)
        return (
            f"The models were fitted on the {train} whose '{settings.time_column}' is before {settings.split_at}, and "
            f"measured on {test} from then on (temporal validation)."
        )


class SeparateTable(SingleSplit):
    key = scheme = needs = "test"
    label = "A separate test file"
    external = True
    limitation = "The figures hold for rows like those of the test table. Other places and later times may differ."

    @classmethod
    def asked_by(cls, design: Design) -> str | None:
        return None if design.test is None else "a test file"

    @classmethod
    def of(cls, design: Design) -> Split:
        (train, test), groups, notes = design.selections, declared_groups(design), []
        fold = np.repeat(np.array([0, 1], np.int16), [len(train.truth), len(test.truth)])
        if groups is not None:
            labels = test.labels(name := str(design.settings.group))
            groups = np.concatenate([groups, len(train.truth) + group_numbers(labels)])
            if design.settings.strata is None and (
                shared := len(set(labels.dropna()) & set(train.labels(name).dropna()))
            ):
                message = "Both tables hold {shared:value} of {columns}, so the results may be optimistic."
                notes.append(Note.of("straddling_groups", message, shared=shared, columns=[name]))
        return cls(fold, "held-out rows (the test table)", Resampling(groups), tuple(notes))

    def parts(self, whole: Training, moments: list[Moments], folds: list[slice]) -> list[Training]:
        return [whole]

    def cohorts(self, design: Design) -> list[Selection]:
        return design.selections

    def describe(self, settings: Settings) -> str:
        train, test = (counted(size, "row") for size in self.sizes)
        return (
            f"The models were fitted on {train} of the first table, and applied unchanged to {test} of the test table."
        )


def _parse_time(text: str, is_date: bool, name: str) -> float:
    try:
        if not is_date:
            return float(text)
        if re.match(r"\d{4}(-|$)", text):
            return (pd.Timestamp(text).tz_localize(None) - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    except (ValueError, OverflowError):
        pass
    form = "a year such as 2005, or a date such as 2005-06-30" if is_date else "a number, such as 2005"
    raise FourfoldError(f"'{text}' is not a time that '{name}' can be split at. Give {form}.")

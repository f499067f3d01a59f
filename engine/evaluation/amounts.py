"""Costs that differ from row to row, such as a loan's amount, and the threshold that they give each row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from engine.errors import Note, format_number

# Gives a column's numbers for the rows in hand.
ColumnReader: TypeAlias = Callable[[str], np.ndarray]
LARGEST = 1e15


def is_usable(values: np.ndarray) -> np.ndarray:
    return (values >= 0) & (values <= LARGEST)


@dataclass(frozen=True)
class Amount:
    """What one kind of mistake costs: the row's value in `column`, or `usual` where that is unusable or not named."""

    usual: Annotated[float, Field(ge=0, le=LARGEST)]
    column: str | None = None

    def of(self, read: ColumnReader) -> np.ndarray:
        if self.column is None:
            return np.array(self.usual)
        values = read(self.column)
        return np.where(is_usable(values), values, self.usual)

    @property
    def text(self) -> str:
        return format_number(self.usual, 12) if self.column is None else f"the row's '{self.column}'"

    def unusable_note(self, values: np.ndarray) -> Note | None:
        if not (rows := int(np.count_nonzero(~is_usable(values)))):
            return None
        message = "The cost {columns} is blank or negative in {rows:row}, so its average, {mean!s}, is used."
        return Note.of("unusable_cost", message, columns=[self.column], rows=rows, mean=format_number(self.usual))


@dataclass(frozen=True)
class RowCosts:
    miss: Amount
    alarm: Amount

    @property
    def by_column(self) -> dict[str, Amount]:
        return {amount.column: amount for amount in (self.miss, self.alarm) if amount.column is not None}

    @property
    def text(self) -> str:
        return f"a miss at {self.miss.text} and a false alarm at {self.alarm.text}"

    def cuts(self, read: ColumnReader) -> np.ndarray:
        """The log-odds above which p * miss > (1 - p) * alarm. A row that costs nothing to miss is never flagged."""
        miss, alarm = self.miss.of(read), self.alarm.of(read)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(miss > 0, np.log(alarm) - np.log(miss), np.inf)

    def of_mistakes(self, positive: np.ndarray, read: ColumnReader) -> np.ndarray:
        return np.where(positive, self.miss.of(read), self.alarm.of(read))

    @property
    def usual_cut(self) -> float:
        """That of a row with the average amounts."""
        return float(self.cuts(lambda name: np.array(np.nan)))

    def notes(self, read: ColumnReader) -> list[Note]:
        return [note for name, amount in self.by_column.items() if (note := amount.unusable_note(read(name)))]

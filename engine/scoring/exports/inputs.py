"""What the file reader makes of a model's columns, as expressions of the cells that another system holds."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from engine.expressions.labels import match_key
from engine.expressions.printing import other_cases
from engine.expressions.tree import (
    Expression,
    Kind,
    any_of,
    apply,
    case,
    coalesce,
    is_blank,
    lookup,
    named,
    rewritten,
    table_column,
    total,
)
from engine.scoring.model import SavedModel
from engine.tables.columns.checkboxes import LEVELS, UNTICKED
from engine.tables.columns.na_values import ABSENCE, AMBIGUOUS_NA_VALUES, DEFAULT_NA_VALUES
from engine.tables.columns.numerals import parse_numbers
from engine.tables.table import DEFAULT_FORMAT, answer_column

# A test of a row, and the words for a row that meets it.
RowWarning = tuple[Expression, str]


class Inputs:
    """Reads each column once. A cell that the file reader might take in another way adds to `warnings`."""

    def __init__(self, saved: SavedModel) -> None:
        self.saved, self.warnings = saved, list[RowWarning]()
        self._read: dict[tuple[str, Kind], Expression] = {}
        self._answers: dict[str, Expression] = {}
        self._lists = {answer_column(name, it): name for name, known in saved.formats.items() for it in known.answers}
        self._pairs = {
            answer_column(name, it): (name, k)
            for name, known in saved.formats.items()
            for k, it in enumerate(known.parts)
        }
        self._features = {feature.name for feature in saved.features}
        self._measured = {feature.name for feature in saved.features if not feature.column.levels}
        self._measured |= saved.cost_columns.keys()

    def from_cells(self, outputs: Mapping[str, Expression]) -> dict[str, Expression]:
        """Expressions of the typed table's columns, as expressions of raw cells."""
        derived = {name: formula.expression for name, formula in self.saved.recipe.derived.items()}
        outputs = rewritten(outputs, lambda _, it: derived.get(it.data, it) if it.operator == "column" else it)
        return rewritten(outputs, lambda _, it: self.column(it.data, it.kind) if it.operator == "column" else it)

    def column(self, name: str, kind: Kind) -> Expression:
        if (name, kind) not in self._read:
            self._read[name, kind] = self._column(name, kind)
        return self._read[name, kind]

    def _column(self, name: str, kind: Kind) -> Expression:
        known = self.saved.formats.get(name, DEFAULT_FORMAT)
        if name in self._pairs:
            return self._part(name, *self._pairs[name])
        if known.tick_box or name in self._lists:
            ticked = self._ticked(name) if known.tick_box else self._answer(name)
            return case([(ticked, LEVELS[1])], LEVELS[0]) if kind == "text" else apply("indicator", ticked)
        text, codes = table_column(name, "text"), (*(self.saved.missing or ()), *known.missing_codes)
        if codes:
            text = named(f"{name}, less its codes for missing", case([(_is_among(text, codes), None)], text))
        if kind == "text":
            return text if name in self._features or self.saved.missing is not None else self._unless_marked(name, text)
        value = self._date(name, text) if kind == "date" else self._number(name, text)
        unread = case([(is_blank(value), apply("not", is_blank(text)))], False)
        self.warnings.append((unread, f"{name} is not a {kind}"))
        numbers = parse_numbers(pa.array([code.strip() for code in codes], pa.string()), self.saved.decimal or ".")
        coded = [apply("=", value, code) for code in numbers.values[np.isfinite(numbers.values)]]
        return named(f"{name}, unless a code", case([(any_of(coded), None)], value)) if kind == "number" else value

    def _unless_marked(self, name: str, text: Expression) -> Expression:
        """A column that only the recipe reads has no levels, among which 'NA' would show as a new one."""
        wanted = set(map(match_key, self.saved.recipe.labels))
        states = {it: 1 if it in ABSENCE else 2 for it in sorted(DEFAULT_NA_VALUES) if match_key(it) not in wanted}
        state = named(f"{name}, marked as missing", lookup(text, _one_spelling_each(states), 0, 0))
        self.warnings.append((apply(">", state, 0), f"{name} has a mark for missing"))
        return named(f"{name}, as read", case([(apply("=", state, 2), None)], text))

    def _number(self, name: str, text: Expression) -> Expression:
        known, written = self.saved.formats.get(name, DEFAULT_FORMAT), text
        if self.saved.decimal == ",":  # where a point could be either mark, so that it is not read
            written = apply("replace", apply("replace", written, ".", "?"), ",", ".")
        if known.percent:  # dividing would round twice, and could move a value past a cut point
            written = apply("replace", apply("replace", written, " %", "%"), "%", "e-2")
        from_text = apply("to_number", written)
        if known.declared or name not in self._measured:
            from_text = coalesce(from_text, lookup(text, {"false": 0, "true": 1}))
        return named(f"{name}, as read", coalesce(table_column(name), from_text))

    def _part(self, part: str, name: str, place: int) -> Expression:
        """One of the whole numbers in a cell such as 120/80."""
        text = self.column(name, "text")
        cell = named(f"{name}, without spaces", apply("replace", text, " ", ""))
        splits = []
        for digits in (1, 2, 3):
            pair = apply("substring", cell, 1, digits), apply("substring", cell, digits + 2, 20)
            both = [apply("to_number", it) for it in pair]
            is_pair = apply("and", apply("=", apply("substring", cell, digits + 1, 1), "/"), apply("<", both[1], 1000))
            splits.append((apply("and", is_pair, apply("<", both[0], 1000)), both[place]))
        value = named(f"{part}, as read", case(splits))
        unread = case([(is_blank(value), apply("not", is_blank(text)))], False)
        self.warnings.append((unread, f"{part} is not a number"))
        return value

    def _date(self, name: str, text: Expression) -> Expression:
        """31/12/2024 and 12/31/2024 are read in the order that training had."""
        value, day_first = table_column(name, "date"), self.saved.formats.get(name, DEFAULT_FORMAT).day_first
        if day_first is not None:
            day, month = (apply("substring", text, start, 2) for start in ((1, 4) if day_first else (4, 1)))
            year, time = apply("substring", text, 7, 4), apply("substring", text, 11, 20)
            value = coalesce(value, apply("to_date", apply("concat", year, "-", month, "-", day, time)))
        return named(f"{name}, as read", value)

    def _ticked(self, name: str) -> Expression:
        """Any mark is a tick. Whether the file reader takes '-' or 'None' for one depends on the other rows."""
        given = DEFAULT_NA_VALUES if self.saved.missing is None else self.saved.missing
        missing = {*given, *self.saved.formats[name].missing_codes, *AMBIGUOUS_NA_VALUES}
        states = dict.fromkeys(sorted(missing), -1) | dict.fromkeys([*sorted(UNTICKED), LEVELS[0]], 0)
        state = named(f"{name}, ticked", lookup(table_column(name, "text"), _one_spelling_each(states), 1, 0))
        self.warnings.append((apply("<", state, 0), f"{name} has a mark for missing"))
        return apply(">", state, 0)

    def _answer(self, column: str) -> Expression:
        if column not in self._answers:
            self._split(self._lists[column])
        return self._answers[column]

    def _split(self, name: str) -> None:
        """A cell becomes ;a;b; and each answer that is found there accounts for a part of its length."""
        known = self.saved.formats[name]
        mark, cell = known.separator, apply("lower", apply("replace", table_column(name, "text"), " ", ""))
        ended = apply("concat", mark, coalesce(cell, ""), mark)
        listed, found = named(f"{name}, answers", apply("replace", ended, mark * 2, mark)), []
        for answer in known.answers:
            key = answer.replace(" ", "") + mark
            tests = [apply("contains", listed, apply("lower", mark + it)) for it in other_cases(key)]
            self._answers[answer_column(name, answer)] = ticked = named(answer_column(name, answer), any_of(tests))
            found.append(case([(ticked, apply("length", key))], 0))
        unlisted = apply(">", apply("length", listed), 1 + total(found))
        self.warnings.append((unlisted, f"{name} has a rare or new answer"))


def _is_among(text: Expression, labels: Iterable[str]) -> Expression:
    return apply("=", lookup(text, _one_spelling_each(dict.fromkeys(labels, 1)), 0, 0), 1)


def _one_spelling_each(values: Mapping[str, int]) -> dict[str, int]:
    """So that a lookup ignores case and spaces."""
    by_key = {match_key(label): (label, value) for label, value in values.items()}
    return dict(pair for key, pair in sorted(by_key.items()) if key)

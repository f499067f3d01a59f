"""Evaluate expressions on whole columns. This is the meaning of each operator, to which the printers are held.

Numbers, dates and truths (1 or 0) are floats, with NaN for a blank. Text is an array of objects, with None.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from engine.expressions import runtime
from engine.expressions.labels import label_places
from engine.expressions.tree import Expression, LookupTable, nodes_of


def _comparison(test: np.ufunc) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    def compare(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        known = pd.notna(left) & pd.notna(right)
        result = np.full(len(known), np.nan)
        result[known] = test(left[known], right[known])
        return result

    return compare


def _case(*arguments: np.ndarray) -> np.ndarray:
    chosen = np.select([test == 1 for test in arguments[:-1:2]], arguments[1::2], arguments[-1])
    return np.where(pd.isna(chosen), np.array(None), chosen) if chosen.dtype == object else chosen


def _cell_by_cell(function: Callable[..., Any], dtype: type = float) -> Callable[..., np.ndarray]:
    return lambda *columns: np.array([function(*cells) for cells in zip(*columns, strict=True)], dtype)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "named": lambda value: value,
    "+": lambda *terms: reduce(np.add, terms),
    "*": np.multiply,
    "/": lambda above, below: np.where(below == 0, np.nan, above / below),
    "square": np.square,
    "ln": lambda value: np.where(value > 0, np.log(value), np.nan),
    "exp": np.exp,
    "greatest": lambda *values: reduce(np.maximum, values),
    "least": lambda *values: reduce(np.minimum, values),
    "clip": np.clip,
    "guard": np.clip,
    "=": _comparison(np.equal),
    "<>": _comparison(np.not_equal),
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
    "and": lambda *tests: np.where(np.equal(tests, 0).any(axis=0), 0, np.min(tests, axis=0)),
    "or": lambda *tests: np.where(np.equal(tests, 1).any(axis=0), 1, np.max(tests, axis=0)),
    "not": lambda test: 1 - test,
    "indicator": lambda test: test,  # a truth as the number 1 or 0
    "is_blank": lambda value: pd.isna(value).astype(float),
    "coalesce": lambda value, fallback: np.where(pd.isna(value), fallback, value),
    "case": _case,
    "integer": lambda value: value,  # a whole number, in the target's type for one
    **{name: _cell_by_cell(getattr(runtime, name), object) for name in ("concat", "lower", "replace", "substring")},
    **{name: _cell_by_cell(getattr(runtime, name)) for name in ("contains", "length", "to_number", "to_date")},
}


def _looked_up(table: LookupTable, keys: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(keys)
    known = list(table.values)
    places = label_places(list(distinct), known) if keys.dtype == object else pd.Index(known).get_indexer(distinct)
    found = np.array([*table.values.values(), table.other], float)[np.asarray(places, int)]
    return np.append(found, np.array(table.blank, float))[codes]


def node_values(roots: Iterable[Expression], columns: Mapping[str, Any], rows: int) -> dict[Expression, np.ndarray]:
    """The value of every node in each row."""
    values: dict[Expression, np.ndarray] = {}
    with np.errstate(all="ignore"):
        for node in nodes_of(roots):
            arguments, dtype = [values[it] for it in node.arguments], object if node.kind == "text" else float
            if node.operator == "constant":
                value = np.broadcast_to(np.array(node.data, dtype), rows)
            elif node.operator == "column":
                value = np.asarray(columns[node.data], dtype)
                value = value if node.kind == "text" else np.where(np.isfinite(value), value, np.nan)
            elif node.operator == "lookup":
                value = _looked_up(node.data, arguments[0])
            elif node.operator == "interpolate":
                value = np.where(np.isnan(arguments[0]), np.nan, np.interp(arguments[0], *node.data))
            else:
                value = FUNCTIONS[node.operator](*arguments)
            values[node] = value
    return values


def evaluate(outputs: Mapping[str, Expression], columns: Mapping[str, Any], rows: int) -> dict[str, np.ndarray]:
    values = node_values(outputs.values(), columns, rows)
    return {name: values[node] for name, node in outputs.items()}

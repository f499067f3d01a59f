"""Evaluate expressions on whole columns. This is the meaning of each operator, to which the printers are held.

Numbers, dates and truths (1 or 0) are floats, with NaN for a blank. Text is given and returned as an array of
objects, with None. In between it is a Categorical, so that each distinct text is worked on once.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from engine.expressions import runtime
from engine.expressions.labels import label_places
from engine.expressions.tree import Expression, LookupTable, nodes_of


def _comparison(test: np.ufunc) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    def compare(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        result = test(left, right).astype(float)
        result[pd.isna(left) | pd.isna(right)] = np.nan
        return result

    return compare


def _case(*arguments: Any) -> Any:
    tests, results = [test == 1 for test in arguments[:-1:2]], [*arguments[1::2], arguments[-1]]
    if not any(isinstance(it, pd.Categorical) for it in results):
        return np.select(tests, results[:-1], results[-1])
    own: list[list[str]] = [it.categories.tolist() if isinstance(it, pd.Categorical) else [] for it in results]
    places = {label: place for place, label in enumerate(dict.fromkeys(chain(*own)))}
    codes = [
        np.array([*map(places.__getitem__, labels), -1], np.int32)[it.codes] if labels else np.int32(-1)
        for it, labels in zip(results, own, strict=True)
    ]
    return _texts(np.select(tests, codes[:-1], codes[-1]), places)


def _texts(codes: np.ndarray, labels: Iterable[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(list(labels), dtype=object), validate=False)


def _as_texts(values: Any) -> pd.Categorical:
    return values if isinstance(values, pd.Categorical) else _texts(*pd.factorize(np.asarray(values, object)))


def _as_array(values: Any) -> np.ndarray:
    is_text = isinstance(values, pd.Categorical)
    return np.array([*values.categories.tolist(), None], object)[values.codes] if is_text else values


def _calendar(part: str, days: np.ndarray) -> np.ndarray:
    days = np.floor(days)
    months = (dates := days.astype("datetime64[D]")).astype("datetime64[M]")
    found = dates - months if part == "day" else months
    found = found.view(np.int64)
    return np.where(
        np.isfinite(days), {"year": found // 12 + 1970, "month": found % 12 + 1, "day": found + 1}[part], np.nan
    )


def _once_for_each_text(function: Callable[..., Any], arguments: list[Any]) -> Any:
    keys = np.zeros(len(arguments[0]), np.int64)
    for values in arguments:
        codes = values.codes if isinstance(values, pd.Categorical) else pd.factorize(values)[0]
        keys, distinct = pd.factorize(keys * (int(codes.max(initial=0)) + 2) + codes + 1)
    examples = np.empty(len(distinct), int)
    examples[keys] = np.arange(len(keys))
    found = function(*(_as_array(values[examples]) for values in arguments))
    return (_as_texts(found) if found.dtype == object else found)[keys]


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
    "sqrt": np.sqrt,
    "floor": np.floor,
    **{part: partial(_calendar, part) for part in ("year", "month", "day")},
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


def _looked_up(table: LookupTable, keys: Any) -> np.ndarray:
    known = list(table.values)
    if isinstance(keys, pd.Categorical):
        codes, places = keys.codes, label_places(keys.categories.tolist(), known)
    else:
        codes, distinct = pd.factorize(keys)
        places = pd.Index(known).get_indexer(distinct)
    found = np.array([*table.values.values(), table.other], float)[np.asarray(places, int)]
    return np.append(found, np.array(table.blank, float))[codes]


def node_values(roots: Iterable[Expression], columns: Mapping[str, Any], rows: int) -> dict[Expression, Any]:
    """The value of every node in each row."""
    values: dict[Expression, Any] = {}
    with np.errstate(all="ignore"):
        for node in nodes_of(roots):
            arguments, is_text = [values[it] for it in node.arguments], node.kind == "text"
            if node.operator == "constant" and is_text:
                value = _texts(np.full(rows, -node.nullable, np.int8), [node.data or ""])
            elif node.operator == "constant":
                value = np.broadcast_to(np.array(node.data, float), rows)
            elif node.operator == "column" and is_text:
                value = _as_texts(columns[node.data])
            elif node.operator == "column":
                value = np.asarray(columns[node.data], float)
                value = np.where(infinite, np.nan, value) if (infinite := np.isinf(value)).any() else value
            elif node.operator == "lookup":
                value = _looked_up(node.data, arguments[0])
            elif node.operator == "interpolate":
                value = np.where(np.isnan(arguments[0]), np.nan, np.interp(arguments[0], *node.data))
            elif node.operator not in ("named", "case") and any(isinstance(it, pd.Categorical) for it in arguments):
                value = _once_for_each_text(FUNCTIONS[node.operator], arguments)
            else:
                value = FUNCTIONS[node.operator](*arguments)
            values[node] = value
    return values


def evaluate(outputs: Mapping[str, Expression], columns: Mapping[str, Any], rows: int) -> dict[str, np.ndarray]:
    values = node_values(outputs.values(), columns, rows)
    return {name: _as_array(values[node]) for name, node in outputs.items()}

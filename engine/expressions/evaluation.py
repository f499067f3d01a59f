"""Evaluate expressions on whole columns. This is the meaning of each operator, to which the printers are held.

Numbers, dates and truths (1 or 0) are floats, with NaN for a blank. Text is given and returned as an array of
objects, with None. In between it is held as `Texts`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from engine.expressions import runtime
from engine.expressions.labels import label_places
from engine.expressions.texts import Texts, as_array, once_for_each_text, with_shared_labels
from engine.expressions.tree import Expression, LookupTable, nodes_of
from engine.threads import in_parallel, one_blas_thread

_ROWS_AT_ONCE = 2**16  # so that the workings stay in the processor's cache


def _is_blank(values: np.ndarray) -> np.ndarray:
    return pd.isna(values) if values.dtype == object else np.isnan(values)


def _comparison(test: np.ufunc) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    def compare(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        result = test(left, right).astype(float)
        for side in (left, right):
            if (blank := _is_blank(side if any(side.strides) else side[:1])).any():  # a constant has no stride
                np.putmask(result, np.broadcast_to(blank, result.shape), np.nan)
        return result

    return compare


def _case(*arguments: Any) -> Any:
    tests, results = [test == 1 for test in arguments[:-1:2]], [*arguments[1::2], arguments[-1]]
    if not any(isinstance(it, Texts) for it in results):
        return np.select(tests, results[:-1], results[-1])
    (*codes, chosen), labels = with_shared_labels(results)
    for test, result in zip(reversed(tests), reversed(codes), strict=True):
        chosen = chosen + test * (result - chosen)  # several times as quick as a choice, which branches
    return Texts(chosen, labels)


def _calendar(part: str, days: np.ndarray) -> np.ndarray:
    days = np.floor(days)
    first, last = np.fmin.reduce(days, initial=np.inf), np.fmax.reduce(days, initial=-np.inf)
    if 0 <= last - first < len(days) - 1:  # dates repeat, so each is worked out once
        places = np.fmin(days - first, last - first + 1).astype(np.intp)
        return _calendar_of_each(part, np.append(first + np.arange(last - first + 1), np.nan)).take(places)
    return _calendar_of_each(part, days)


def _calendar_of_each(part: str, days: np.ndarray) -> np.ndarray:
    months = (dates := days.astype("datetime64[D]")).astype("datetime64[M]")
    count = (dates - months if part == "day" else months).view(np.int64)
    found = count + 1 if part == "day" else count % 12 + 1 if part == "month" else count // 12 + 1970
    return np.where(np.isfinite(days), found, np.nan)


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
    if isinstance(keys, Texts):
        codes, places = keys.codes, label_places(keys.labels, known)
    else:
        codes, distinct = pd.factorize(keys)
        places = pd.Index(known).get_indexer(distinct)
    found = np.array([*table.values.values(), table.other], float)[np.asarray(places, int)]
    return np.append(found, np.array(table.blank, float)).take(codes)


def _value(node: Expression, arguments: list[Any], columns: Mapping[str, Any], rows: int) -> Any:
    match node.operator:
        case "constant" if node.kind == "text":
            return Texts(np.broadcast_to(np.int8(-node.nullable), rows), [node.data or ""])
        case "constant":
            return np.broadcast_to(np.array(node.data, float), rows)
        case "column" if node.kind == "text":
            return Texts.of(columns[node.data])
        case "column":
            value = np.asarray(columns[node.data], float)
            return np.where(infinite, np.nan, value) if (infinite := np.isinf(value)).any() else value
        case "lookup":
            return _looked_up(node.data, arguments[0])
        case "interpolate":
            return np.where(np.isnan(arguments[0]), np.nan, np.interp(arguments[0], *node.data))
        case operator if operator not in ("named", "case") and any(isinstance(it, Texts) for it in arguments):
            return once_for_each_text(FUNCTIONS[operator], arguments)
    return FUNCTIONS[node.operator](*arguments)


@np.errstate(all="ignore")
def node_values(roots: Iterable[Expression], columns: Mapping[str, Any], rows: int) -> dict[Expression, np.ndarray]:
    """The value of every node in each row."""
    values: dict[Expression, Any] = {}
    for node in nodes_of(roots):
        values[node] = _value(node, [values[it] for it in node.arguments], columns, rows)
    return {node: as_array(value) for node, value in values.items()}


def evaluate(outputs: Mapping[str, Expression], columns: Mapping[str, Any], rows: int) -> dict[str, np.ndarray]:
    values = node_values(outputs.values(), columns, rows)
    return {name: values[node] for name, node in outputs.items()}


@one_blas_thread()
def evaluate_in_blocks(roots: Sequence[Expression], columns: Mapping[str, Any], rows: int) -> list[np.ndarray | Texts]:
    """For a long table. Each working value is let go after its last use, and text stays as `Texts`."""
    nodes, wanted = nodes_of(roots), set(roots)
    last_user = {argument: node for node in nodes for argument in node.arguments if argument not in wanted}
    numbers = {place: np.empty(rows) for place, root in enumerate(roots) if root.kind != "text"}

    @np.errstate(all="ignore")
    def texts_of_block(start: int) -> dict[int, Texts]:
        block, values = slice(start, min(start + _ROWS_AT_ONCE, rows)), dict[Expression, Any]()
        cells = {name: column[block] for name, column in columns.items()}
        for node in nodes:
            values[node] = _value(node, [values[it] for it in node.arguments], cells, block.stop - start)
            for argument in node.arguments:
                if last_user.get(argument) is node:
                    values.pop(argument, None)
        for place, whole in numbers.items():
            whole[block] = values[roots[place]]
        return {place: Texts.of(values[root]) for place, root in enumerate(roots) if place not in numbers}

    texts = in_parallel(texts_of_block, range(0, rows or 1, _ROWS_AT_ONCE), rows * len(nodes))
    return [numbers[at] if at in numbers else _joined([block[at] for block in texts]) for at in range(len(roots))]


def _joined(parts: list[Texts]) -> Texts:
    codes, labels = with_shared_labels(parts)
    return Texts(
        np.concatenate([np.broadcast_to(it, len(part.codes)) for it, part in zip(codes, parts, strict=True)]), labels
    )

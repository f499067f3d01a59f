"""Print expressions for a person to read: as a spreadsheet's formulas, less what some known rows never need."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from engine.expressions.evaluation import evaluate, node_values
from engine.expressions.excel import bracketed, excel_cells
from engine.expressions.tree import COMPARISONS, Expression, constant, lookup, rewritten, with_arguments

# Rounding may move a result this far in the known rows, so that it holds to four decimals between them.
_TOLERANCE = 1e-5
_DIGITS = range(6, 16)


def equation_lines(outputs: Mapping[str, Expression], columns: Sequence[str] = (), by_name: bool = True) -> str:
    """Every calculated value on a line, after the cells to fill if they go by address."""
    cells = excel_cells(outputs, columns, by_name, forgiving=False)
    if by_name:
        return "\n".join(f"{bracketed(cell.name)} = {cell.formula()}" for cell in cells if cell.template)
    return "\n".join(
        f"{it.address()} ({it.name}): {f'={it.formula()}' if it.template else 'your value'}" for it in cells
    )


def simplified(
    outputs: Mapping[str, Expression], columns: Mapping[str, Any], rows: int, blanks: bool = False
) -> dict[str, Expression]:
    """With the fewest digits, and only the allowances that these rows need. `blanks` keeps all those for blanks."""
    if blanks:  # whatever fills them must keep its digits too
        columns = {name: np.append(cells, np.array(None, cells.dtype)) for name, cells in columns.items()}
        rows += 1
    values = node_values(outputs.values(), columns, rows)

    def rule(old: Expression, node: Expression) -> Expression:
        if node.operator == "guard" and np.array_equal(values[old], values[old.arguments[0]], equal_nan=True):
            return node.arguments[0]
        if node.operator == "named" and node.arguments[0].operator == "lookup":  # so that a test shows its label
            return node.arguments[0]
        if blanks or not node.nullable or pd.isna(values[old]).any():
            return node
        if node.operator == "lookup":
            first = next(it for it in node.data.values.values() if it is not None)
            return lookup(node.arguments[0], *node.data.mapped(lambda it: first if it is None else it))
        return replace(node, nullable=False)

    pruned = rewritten(outputs, rule)
    for digits in _DIGITS:
        found = evaluate(short := _rounded(pruned, digits), columns, rows)
        if all(np.allclose(found[name], values[it], 0, _TOLERANCE, equal_nan=True) for name, it in outputs.items()):
            return short
    return pruned


def _rounded(outputs: Mapping[str, Expression], digits: int) -> dict[str, Expression]:
    """A number that is compared with is kept whole, since there the least change can move a row."""

    def short(number: Any) -> Any:
        return number if number is None else float(f"{number:.{digits}g}")

    def rule(_: Expression, node: Expression) -> Expression:
        if node.operator == "lookup":
            return replace(node, data=node.data.mapped(short))
        if node.operator == "interpolate":
            knots, heights = (list(map(short, numbers)) for numbers in node.data)
            return replace(node, data=(knots if len(set(knots)) == len(knots) else node.data[0], heights))
        if node.operator in COMPARISONS:
            return node
        numbers = (constant(short(it.data)) if it.is_constant and it.kind == "number" else it for it in node.arguments)
        return with_arguments(node, list(numbers))

    return rewritten(outputs, rule)

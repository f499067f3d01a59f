"""The step that fills a blank from the other columns of its row. It never sees the classes, and keeps no row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import FiniteFloat

from engine.errors import FourfoldError, setting
from engine.expressions.tree import Expression, apply, case, coalesce, guarded, named
from engine.features.arrays import Array, separate_lengths
from engine.features.matrix import DesignMatrix, LabelledRows, Layout, LinearForms
from engine.features.steps import Step
from engine.settings import Number, Settings, Stage
from engine.threads import checkpoint

IMPUTE = Number[int | None](
    None,
    "Imputations",
    "Fills each blank from the other columns of its row, and pools logistic regression's odds ratios over this many "
    "imputations. 20 is usual, or as many as the percentage of rows that have a blank.",
    Stage.FIT,
    name="impute",
    low=2,
    high=500,
    unset="none",
)
MOST_DESIGN_COLUMNS = 200
# A row's blanks are filled in turn this many times, each from the latest values of the others.
SWEEPS = 3
# A category takes a level that is predicted to be this likely. Otherwise the models' average over its levels is safer.
SURE_SHARE = 0.75
_LEARNING_SWEEPS = 4
# On standardised columns, in rows and as a share of the rows. It keeps near copies from getting huge, opposite weights.
_RIDGE_ROWS, _RIDGE_SHARE = 2.0, 0.01
_MOST_DEVIATIONS = 4.0


def incomplete_columns(rows: DesignMatrix) -> dict[int, np.ndarray]:
    """Which rows are blank, for each column that has both blanks and values. Those with the fewest come first."""
    blanks = {j: rows.matrix[flag] > 0 for j, flag in rows.layout.flags.items()}
    order = sorted(blanks, key=lambda j: (blanks[j].sum(), rows.layout.columns[j].name))
    return {j: blanks[j] for j in order if 0 < blanks[j].sum() < len(rows)}


def known_means(rows: DesignMatrix) -> np.ndarray:
    """Of each value and indicator, over the rows in which it is not blank."""
    layout, known = rows.layout, np.full(len(rows.layout.columns), float(len(rows)))
    known[list(layout.flags)] -= rows.matrix[layout.width : -1].sum(axis=1)
    return rows.matrix[: layout.width].sum(axis=1) / np.maximum(known, 1)[layout.owner]


def deviations(values: np.ndarray) -> np.ndarray:
    """Each design column's standard deviation, or infinity if it never varies, so that dividing by it gives zeros."""
    spread = values.std(axis=1)
    return np.where(spread > 1e-12 * np.abs(values.mean(axis=1)), spread, np.inf)


def check_imputable(data: LabelledRows) -> None:
    subject = f"Imputation {setting('impute')}"
    if data.weights is not None:
        raise FourfoldError(
            f"{subject} takes each row to be one person, so it cannot serve a survey design, or counts of so many. "
            f"Turn it off, or keep complete rows only {setting('complete_rows')}.",
            code="needs_unweighted",
        )
    if (width := data.rows.layout.width) > MOST_DESIGN_COLUMNS:
        raise FourfoldError(
            f"{subject} takes at most {MOST_DESIGN_COLUMNS} numbers and levels, and these features have {width:,}. "
            f"Choose fewer {setting('features')}."
        )


@dataclass(frozen=True, eq=False)
class Regression:
    """A column's value, or the share of each of its levels, from the design columns of the others."""

    column: str
    weights: Annotated[np.ndarray, Array(("levels", "inputs"))]
    constants: Annotated[np.ndarray, Array(("levels",))]
    limits: tuple[FiniteFloat, FiniteFloat]  # of a number, as it is encoded

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.weights @ values + self.constants[:, None]


@dataclass(frozen=True, eq=False)
class Imputation(Step):
    """Chained regressions without noise, since a row must get the same score each time. The columns stay the same."""

    key = "imputation"
    options = (IMPUTE,)
    order = 40
    means: Annotated[np.ndarray, Array(("inputs",))]
    regressions: tuple[Annotated[Regression, separate_lengths("levels")], ...]

    @classmethod
    def fit(cls, data: LabelledRows, settings: Settings) -> Self:
        layout, means, blanks = data.rows.layout, known_means(data.rows), incomplete_columns(data.rows)
        if not blanks:
            return cls(means, ())
        check_imputable(data)
        values, found = data.rows.filled(means), {}
        spread = deviations(values)
        standard = (values - means[:, None]) / spread[:, None]
        for _ in range(_LEARNING_SWEEPS if len(blanks) > 1 else 1):
            for j, blank in blanks.items():
                checkpoint()
                span, known = layout.spans[j], standard[:, ~blank]
                others, centre = (layout.owner != j) & ~layout.aliased[layout.owner], known.mean(axis=1)
                known -= centre[:, None]
                scatter, ridge = known @ known.T, _RIDGE_ROWS + _RIDGE_SHARE * known.shape[1]
                slopes = np.zeros((layout.widths[j], layout.width))
                penalised = scatter[np.ix_(others, others)] + ridge * np.eye(others.sum())
                slopes[:, others] = np.linalg.solve(penalised, scatter[others, span]).T
                if not layout.columns[j].levels:
                    fills = slopes @ (standard[:, blank] - centre[:, None])
                    standard[span, blank] = fills.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
                unit = np.nan_to_num(spread[span], posinf=0)
                weights = unit[:, None] * slopes / spread
                constants = means[span] - weights @ means - unit * (slopes @ centre)
                reach = _MOST_DEVIATIONS * float(values[span.start, ~blank].std())
                limits = means[span.start] - reach, means[span.start] + reach
                found[j] = Regression(layout.columns[j].name, weights, constants, limits)
        return cls(means, tuple(found.values()))

    def _in_turn(self, layout: Layout) -> list[tuple[int, Regression]]:
        """The numbers, again and again, and then the categories."""
        each = [(layout.places[regression.column], regression) for regression in self.regressions]
        numbers = [(j, regression) for j, regression in each if not layout.categorical[j]]
        return numbers * (SWEEPS if len(numbers) > 1 else 1) + [pair for pair in each if layout.categorical[pair[0]]]

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        if not self.regressions:
            return rows
        layout, matrix = rows.layout, rows.matrix.copy()
        if len(self.means) != layout.width:
            raise ValueError("The imputation was learned on other columns.")
        values = rows.filled(self.means)
        for j, regression in self._in_turn(layout):
            if j not in layout.flags:
                continue
            span, blank = layout.spans[j], np.flatnonzero(rows.matrix[layout.flags[j]])
            fills = regression(values[:, blank])
            if layout.categorical[j]:
                sure = fills > SURE_SHARE
                sure &= sure.cumsum(axis=0) == 1
                matrix[span, blank], matrix[layout.flags[j], blank] = sure, ~sure.any(axis=0)
            else:
                matrix[span, blank] = values[span, blank] = fills.clip(*regression.limits)
                matrix[layout.flags[j], blank] = 0
        return DesignMatrix(layout, matrix)

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        latest, levels, times = dict(values), {}, dict[str, int]()
        forms = LinearForms(layout, values, self.means)
        for j, regression in self._in_turn(layout):
            column, given = layout.columns[j], values[regression.column]
            name, lines = column.name, zip(regression.weights, regression.constants, strict=True)
            if column.levels:
                tests = (apply(">", forms(*line), SURE_SHARE) for line in lines)
                likely = case((test, level) for level, test in enumerate(tests))
                levels[name] = named(f"{name}, imputed", coalesce(given, likely))
                continue
            weights, constant = next(lines)
            low, high = (column.centre + column.scale * limit for limit in regression.limits)
            fill = guarded(forms(column.scale * weights, column.centre + column.scale * constant), low, high)
            times[name] = times.get(name, 0) + 1
            latest[name] = named(f"{name}, imputed {times[name]}", coalesce(given, fill))
            forms.values[j] = latest[name] - column.origin
        return list(map((latest | levels).__getitem__, layout.places))

    def chosen(self, layout: Layout) -> dict[str, Any]:
        return {"imputed": [regression.column for regression in self.regressions]}

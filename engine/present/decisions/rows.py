"""Lists of measured rows, and why one row got its score."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.analysis import explain
from engine.analysis.breakdown import Breakdown, cells_of
from engine.analysis.decisions import mistakes_of, predicted_by
from engine.analysis.result import Result
from engine.analysis.row_lists import by_confidence, points_frame, rows_frame, screen_frame
from engine.analysis.slices import Slice
from engine.errors import counted
from engine.present.charts.failures import contributions_chart, points_chart
from engine.present.decisions.weak_spots import rows_at_risk_text
from engine.present.palette import class_key, model_key
from engine.present.sections import Blocks, Caption, Chart, Grid, Key, Method, Section
from engine.settings import MODEL_NAMES, model_name
from engine.tables import RowReader, typed_rows

# The cells of a matrix that sets one class against the rest, by whether a row is positive and whether it is flagged.
CONFUSION_CELLS = (("cleared", "alarms"), ("misses", "caught"))
_MOST_IN_REPORT, _COLUMNS_IN_REPORT = 25, 12


@dataclass(frozen=True, eq=False)
class RowList:
    result: Result
    models: Sequence[str]  # those whose answers are shown; the first orders the rows
    what: str  # the words that follow "12 rows"
    choose: Callable[[], np.ndarray]

    @classmethod
    def of_kind(cls, result: Result, model: str, kind: str) -> "RowList":
        """`kind` is one of CONFUSION_CELLS, "errors", or "all" for the rows that every model gets wrong."""
        name, label, truth = model_name(model), result.classes[result.focus], result.evaluated.truth
        if kind in ("errors", "all"):
            models = list(dict.fromkeys([model, *(result.scored if kind == "all" else ())]))
            what = "that every model gets wrong. Check the first few for wrong labels"
            wrong = lambda: np.all([predicted_by(result, each) != truth for each in models], axis=0)  # noqa: E731
            return cls(result, models, what if kind == "all" else f"that {name} gets wrong", wrong)
        what = {
            "misses": f"of '{label}' that {name} misses",
            "alarms": f"that {name} wrongly flags as '{label}'",
            "caught": f"of '{label}' that {name} catches",
            "cleared": f"that {name} correctly does not flag as '{label}'",
        }[kind]
        positive, flagged = kind in CONFUSION_CELLS[1], kind in ("alarms", "caught")
        return cls(
            result,
            [model],
            what,
            lambda: ((truth == result.focus) == positive) & ((predicted_by(result, model) == result.focus) == flagged),
        )

    @classmethod
    def in_cell(cls, result: Result, model: str, actual: str, guess: str) -> "RowList":
        truth, predicted = result.classes.index(actual), result.classes.index(guess)
        what = f"of '{actual}' that {model_name(model)} calls '{guess}'"
        return cls(
            result,
            [model],
            what,
            lambda: (result.evaluated.truth == truth) & (predicted_by(result, model) == predicted),
        )

    @classmethod
    def disagreeing(cls, result: Result, model: str, other: str) -> "RowList":
        what = f"where {model_name(model)} and {model_name(other)} disagree"
        return cls(result, [model, other], what, lambda: predicted_by(result, model) != predicted_by(result, other))

    @classmethod
    def in_slice(cls, result: Result, model: str, kind: str, found: Slice) -> "RowList":
        what = f"{rows_at_risk_text(result, kind)}where {found.rule}"
        return cls(
            result, [model], what, lambda: found.met(result.evaluated) & mistakes_of(result, model, kind).at_risk
        )

    @classmethod
    def in_group(cls, result: Result, model: str, found: Breakdown, cell: int) -> "RowList":
        return cls(result, [model], f"with {found.cell_text(cell)}", lambda: cells_of(result, found.columns) == cell)

    @classmethod
    def picked(cls, result: Result, model: str, positions: Sequence[int]) -> "RowList":
        return cls(result, [model], "picked on the chart", lambda: np.isin(result.evaluated.positions, positions))

    def rows(self) -> np.ndarray:
        return by_confidence(self.result, self.models[0], self.choose())

    def on_screen(self, rows: np.ndarray) -> pd.DataFrame:
        return screen_frame(self.result, rows, self.models)

    def in_full(self, rows: np.ndarray, withheld: Collection[str] = (), cells: RowReader = typed_rows) -> pd.DataFrame:
        return rows_frame(self.result, rows, self.result.scored, cells, withheld)


def worst_rows_section(result: Result, model: str) -> Section:
    wrong = RowList.of_kind(result, model, "errors")
    worst = wrong.rows()[:_MOST_IN_REPORT]
    shown = wrong.on_screen(worst).iloc[:, :_COLUMNS_IN_REPORT]
    shown = shown.round(dict.fromkeys(shown.select_dtypes("float"), 4))
    return Section(
        f"{MODEL_NAMES[model]}'s {counted(len(worst), 'most confident mistake')}", [Grid(shown, index=False)]
    )


def points_section(result: Result, model: str, across: str) -> Section:
    """Rows against one column. Each point's first custom datum is its position."""
    points, labels = points_frame(result, model, across)
    rows = len(result.evaluated)
    sample = f" These are {len(points):,} of the {rows:,} rows, with extra mistakes." * (len(points) < rows)
    figure = points_chart(points, labels, across, result.classes, result.focus)
    return Section(
        "", [Key(class_key(result.classes)), Chart(figure), Caption(f"Large, solid points are mistakes.{sample}")]
    )


def row_section(result: Result, model: str, row: int) -> Section:
    """A measured row, by the fits that scored it."""
    evaluated = result.evaluated
    truth = int(evaluated.truth[row])
    pair = explain.contrast(result.scored[model].log_posterior[:, row], result.focus, truth)
    names = [feature.name for feature in result.prepared.design.features]
    labels = explain.feature_labels(evaluated.table, names, int(evaluated.positions[row]))
    found = explanation_section(explain.explain_row(result, row, *pair), labels, *(result.classes[k] for k in pair))
    return Section("", [f"This row is '{result.classes[truth]}'.", found])


def explanation_section(
    found: Mapping[str, explain.Explanation], labels: list[str], first: str, second: str
) -> Section:
    blocks: Blocks = [
        f"Each bar shows how far a column pushes this row toward '{first}' or '{second}'.",
        Key(model_key(found)),
        Chart(contributions_chart(explain.contribution_table(found, labels), first, second)),
        Grid(explain.sum_table(found, labels)),
        Method(
            f"Log-odds of '{first}' against '{second}'. 0 is an even chance, and each +0.69 doubles the odds. "
            "An interaction is split equally between its two columns."
        ),
    ]
    return Section("", blocks)

"""The recipe and the flow of rows, and what a step would do before it is added."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.errors import counted, format_number
from engine.evaluation.metrics import percent
from engine.expressions.functions import MEANINGS
from engine.features.design import RowFlow, unmet_conditions
from engine.present.charts.style import DASHED, new_figure
from engine.present.palette import class_colour
from engine.present.sections import Caption, Chart, Flow, Grid, Notes, Section
from engine.settings import Settings
from engine.tables.derivation import recipe_notes
from engine.tables.forms import Condition
from engine.tables.lookup import blanks, numbers
from engine.tables.ordering import in_natural_order
from engine.tables.table import Table

_MOST_LEVELS = 12
_BARS = 40


def flow_diagram(flow: RowFlow, fate: str = "used") -> Flow:
    """A step for each condition, even one that leaves no row out, and one for all other reasons."""
    steps: dict[str | None, dict[str, int]] = {}
    for (code, about), rows in flow.left_out.items():
        if rows or code == "where":
            steps.setdefault(about if code.startswith("where") else None, {})[_reason(code, str(about))] = rows
    return Flow.of(flow.read, list(steps.values()), fate)


def _reason(code: str, about: str) -> str:
    form = Condition.read(about) if code.startswith("where") else None
    return {
        "where": form.opposite().words() if form else f"“{about}” is false",
        "where_blank": f"{form.column} is blank" if form else f"a blank leaves “{about}” open",
        "incomplete_rows": "a predictor is blank",
        "zero_weight": f"'{about}' is 0",
        "seen_earlier": f"a later row whose '{about}' also occurs earlier",
    }.get(code, f"'{about}' is blank")


def conditions_flow(table: Table) -> RowFlow:
    """As far as the recipe alone decides."""
    return RowFlow(len(table), {reason: int(rows.sum()) for reason, rows in unmet_conditions(table).items()})


def recipe_section(settings: Settings) -> Section | None:
    steps = [(f"New column '{name}'", formula) for name, formula in Settings.derive.split(settings.derive)]
    steps += [("Keep the rows where", formula) for formula in settings.where]
    steps += [("Never a predictor", ", ".join(settings.exclude))] * bool(settings.exclude)
    grid = Grid(pd.DataFrame(steps, columns=["Step", "Definition"]), index=False, words=True)
    return Section("How the table was prepared", [grid]) if steps else None


def label_counts(table: Table, name: str, rows: np.ndarray | slice = slice(None)) -> dict[str, int]:
    """In the order for a screen, and without those that none of the rows has."""
    labels = table.labels(name)
    counts = np.bincount(labels.codes[rows].astype(int) + 1, minlength=len(labels.categories) + 1)[1:]
    found = {label: count for label, count in zip(labels.categories, counts.tolist(), strict=True) if count}
    return {label: found[label] for label in in_natural_order(found)}


def column_preview(table: Table, name: str) -> Section:
    """What a derived column holds in the rows that are kept."""
    rows, blank = int(table.kept.sum()), int(blanks(table, name)[table.kept].sum())
    said, grid = f"Blank in {blank:,} of {counted(rows, 'row')}." * bool(blank), None
    if table.kinds[name] == "categorical":
        counts = label_counts(table, name, table.kept)
        shown = {label: [f"{count:,}", percent(count / rows)] for label, count in list(counts.items())[:_MOST_LEVELS]}
        grid = Grid(pd.DataFrame.from_dict(shown, "index", columns=["Rows", "Share"])) if shown else None
        said += f" The first {len(shown)} of {len(counts):,} levels are shown." * (len(shown) < len(counts))
    elif blank < rows:
        ends = np.nanquantile(numbers(table, name)[table.kept], [0, 0.5, 1])
        low, middle, high = (_value(table, name, end, ends) for end in ends)
        said = f"From {low} to {high}, with a median of {middle}. {said}"
    return Section("", [grid, said.strip(), _doubts(table, table.recipe.sources(name))])


def _value(table: Table, name: str, value: float, ends: np.ndarray) -> str:
    if table.kinds[name] == "date":
        return str(np.datetime64(int(value), "D"))
    return format_number(value, beside=np.ptp(ends))


def condition_preview(table: Table, condition: str) -> Section:
    """What one condition does to the rows that meet the others."""
    others = np.ones(len(table), bool)
    for text, met in table.conditions.items():
        others &= (met == 1) | (text == condition)
    met, sources = (
        table.conditions[condition][others],
        next(it for it in table.recipe.conditions if it.text == condition),
    )
    kept, unknown = int((met == 1).sum()), int(np.isnan(met).sum())
    said = f"Keeps {kept:,} of {counted(len(met), 'row')}, and leaves out {len(met) - kept:,}"
    said += f", of which {unknown:,} for a blank." if unknown else "."
    return Section("", [said, _doubts(table, sources.sources)])


def _doubts(table: Table, columns: Sequence[str]) -> Notes:
    return Notes([note for note in recipe_notes(table) if note.column in columns])


def cut_section(table: Table, name: str, outcome: str, cut: float) -> Section:
    """The histogram of a number, split into the classes of the derived `outcome`. A bar's data is its left edge."""
    rows = table.kept & ~blanks(table, name)
    values, is_event = numbers(table, name)[rows], np.asarray(table.labels(outcome) == "yes")[rows]
    if not len(values):
        return Section("", [f"'{name}' is blank in every row that is kept."])
    edges = _round_edges(values)
    figure = new_figure(
        f"Histogram of {name}, cut at {format_number(cut, 6)}", name, "Rows", 230, True, barmode="stack"
    )
    for k, (label, side) in enumerate({"Not the event": ~is_event, "Event": is_event}.items()):
        counts = np.histogram(values[side].clip(edges[0], edges[-1]), edges)[0]
        bars = {"x": edges[:-1].tolist(), "y": counts, "offset": 0, "width": float(edges[1] - edges[0])}
        figure.trace("bar", "%{y:,} rows from %{x:,}", name=label, marker_color=class_colour(k), **bars)
    if edges[0] <= cut <= edges[-1]:
        figure.upright(cut, DASHED)
    beyond = " The end bars also hold the rows beyond them." * bool(values.min() < edges[0] or values.max() > edges[-1])
    return Section("", [Chart(figure), Caption(f"Click a bar to cut at its start.{beyond}")])


def _round_edges(values: np.ndarray) -> np.ndarray:
    low, high = np.quantile(values, [0.005, 0.995])
    least = max((high - low) / _BARS, 1 if (values == np.rint(values)).all() else 0) or 1
    power = 10.0 ** np.floor(np.log10(least))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= least)
    return np.array([float(f"{place * step:.12g}") for place in np.arange(np.floor(low / step), high // step + 2)])


def formula_help() -> Section:
    syntax = {
        'amount / "yearly income"': "arithmetic; a name with spaces stands in double quotes",
        "age >= 18 AND NOT smoker": "comparisons, with AND, OR and NOT",
        "status IN ('Late', 'Default')": "text stands in single quotes, and matches in any case",
        "issued BETWEEN '2020-01-01' AND '2020-12-31'": "dates are written year first",
        "income IS NULL": "a blank; whatever is calculated from one is blank too",
        "CASE WHEN age < 65 THEN 'a' ELSE 'b' END": "the result of the first test that is true",
    }
    return Section("", [Grid(pd.DataFrame({"Gives": syntax | MEANINGS}), words=True)])

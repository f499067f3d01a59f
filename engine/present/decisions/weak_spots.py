"""Where mistakes gather: found by a search, or shown by the columns that the user picks."""

from collections.abc import Mapping, Sequence

import pandas as pd

from engine.analysis.breakdown import Breakdown
from engine.analysis.result import Result
from engine.analysis.slices import PAIRED_COLUMNS, SEARCHED_COLUMNS, SEARCHED_ROWS, Slice, weak_slices
from engine.errors import counted
from engine.evaluation.metrics import percent
from engine.present.charts.failures import breakdown_chart, breakdown_heatmap
from engine.present.palette import model_key
from engine.present.sections import Caption, Chart, Grid, Key, Method, Section
from engine.present.terminal import wrapped
from engine.present.wording import measured_on
from engine.settings import MODEL_NAMES, model_name

READINGS = {"worse": "Worse than expected", "hard": "Hard cases, as expected", "unclear": "May be worse than expected"}
_LEAST_ROWS = 10
KIND_NAMES = {"errors": "errors", "misses": "misses", "alarms": "false alarms"}
_READ_AS = {
    "hard": "so these are probably just hard cases",
    "worse": "so it may lack a column, or a curved effect",
    "unclear": "and chance could explain the difference",
}


def slices_text(found: Sequence[Slice], model: str, kind: str) -> str:
    errors, name = KIND_NAMES[kind], model_name(model)
    if not found:
        return f"No group of rows was found with clearly more than its share of {name}'s {errors}."
    top = found[0]
    return (
        f"{top.share:.0%} of {name}'s {errors} lie where {top.rule}: {top.errors:,} in {counted(top.rows, 'row')}. "
        f"Its own probabilities expect {top.expected:,.0f} there, {_READ_AS[top.reading]}."
    )


def slices_table(found: Sequence[Slice], kind: str, intervals: str = "\n") -> pd.DataFrame:
    """`intervals` is what stands between a rate and its interval."""
    rows = [
        {
            "Rows": f"{each.rows:,}",
            KIND_NAMES[kind].capitalize(): f"{each.errors:,}",
            "Model expects": f"{each.expected:,.0f}",
            "Rate": f"{percent(each.rate)}{intervals}{' to '.join(map(percent, each.interval))}",
            "Share of all": f"{each.share:.0%}",
            "Above average": f"{each.excess:,.0f}",
            "Finding": READINGS[each.reading],
        }
        for each in found
    ]
    return pd.DataFrame(rows, index=[each.rule for each in found])


def slices_as_text(found: Mapping[str, Sequence[Slice]], kind: str) -> str:
    parts = []
    for model, slices in found.items():
        table = "\n" + slices_table(slices, kind, ", ").to_string() if slices else ""
        parts.append(wrapped(slices_text(slices, model, kind)) + table)
    return "\n\n".join(parts)


def weak_slices_section(
    result: Result, model: str, kind: str = "errors", found: Sequence[Slice] | None = None
) -> Section:
    found = weak_slices(result, model, kind) if found is None else found
    table = Grid(slices_table(found, kind), values=pd.DataFrame(each.to_dict() for each in found)) if found else None
    small_print = Caption(measured_on(result)), Method(_search_method_text(result, kind, bool(found)))
    return Section(f"Where {model_name(model)} fails", [slices_text(found, model, kind), table, *small_print])


def rows_at_risk_text(result: Result, kind: str) -> str:
    label = result.classes[result.focus]
    return {"misses": f"of '{label}' ", "alarms": f"other than '{label}' "}.get(kind, "")


def _search_method_text(result: Result, kind: str, found: bool) -> str:
    parts = ["Groups defined by one or two columns were tried, and the test allows for their number."]
    if len(result.evaluated.table.kinds) > SEARCHED_COLUMNS + 1:
        parts = [
            f"The {SEARCHED_COLUMNS} columns most related to the mistakes were tried, and the test allows for all."
        ]
    if len(result.evaluated.table.kinds) > PAIRED_COLUMNS + 1:
        parts.append(f"Only the {PAIRED_COLUMNS} most promising columns were tried in pairs.")
    if len(result.evaluated) > SEARCHED_ROWS:
        parts.append(f"The search used up to {SEARCHED_ROWS:,} rows, drawn at random; the figures use them all.")
    if found:
        parts.append("'Above average' counts the mistakes beyond the overall rate. Small figures are 95% intervals.")
        parts += [f"Only rows {rows_at_risk_text(result, kind)}count."] * (kind != "errors")
    return " ".join(parts)


def measure_text(result: Result, measure: str) -> str:
    label = result.classes[result.focus]
    return {
        "errors": "error",
        "misses": f"share of '{label}' missed",
        "alarms": f"share of other rows wrongly flagged as '{label}'",
        "flagged": f"share of rows flagged as '{label}'",
        "precision": f"share of '{label}' flags that are right",
    }[measure]


def breakdown_text(result: Result, found: Breakdown, model: str) -> str:
    """The highest and the lowest rate, among cells with enough rows to mean something."""
    rates, what = found.rates[model], measure_text(result, found.measure)
    enough = rates[rates["rows"] >= _LEAST_ROWS]
    if len(enough) < 2:
        return f"Fewer than two groups have {_LEAST_ROWS} rows that count toward the {what}, so none are compared."
    top, bottom = (enough.loc[cell] for cell in (enough["rate"].idxmax(), enough["rate"].idxmin()))
    if top["rate"] == bottom["rate"]:
        return f"For {model_name(model)}, the {what} is {percent(top['rate'])} in every group of {_LEAST_ROWS} or more."
    ends = [f"{percent(cell['rate'])} ({found.cell_text(cell.name)})" for cell in (bottom, top)]
    doubt = " Their intervals overlap, so this may be chance." * bool(top["low"] <= bottom["high"])
    return f"For {model_name(model)}, the {what} runs from {ends[0]} to {ends[1]}.{doubt}"


def breakdown_table(found: Breakdown) -> pd.DataFrame:
    """A row for each value of one column, and the models side by side."""
    used, labels = found.used[0], found.columns[0].labels()
    columns = {"Rows": [f"{size:,}" for size in found.sizes[used]]}
    for model, rates in found.rates.items():
        of_some = bool((rates["rows"] != found.sizes).any())
        columns[MODEL_NAMES[model]] = [
            f"{percent(cell.rate)}{f' of {cell.rows:,}' * of_some}\n{percent(cell.low)} to {percent(cell.high)}"
            if cell.rows
            else "no rows"
            for cell in rates.iloc[used].itertuples()
        ]
    return pd.DataFrame(columns, index=[labels[place] for place in used])


def breakdown_section(result: Result, found: Breakdown, model: str) -> Section:
    text = breakdown_text(result, found, model)
    if len(found.columns) == 2:
        caption = f"A cell with very few rows shows its counts. {measured_on(result)}"
        return Section("", [text, Chart(breakdown_heatmap(found, model)), Caption(caption)])
    table = Section("As a table", [Grid(breakdown_table(found))], folded=True)
    caption = f"Bars are 95% intervals. {measured_on(result)}"
    return Section("", [text, Key(model_key(found.rates)), Chart(breakdown_chart(found)), Caption(caption), table])

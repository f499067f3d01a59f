"""The total cost of each model's decisions, beside approving everyone."""

import pandas as pd

from engine.analysis.cut_offs import EVERYONE, NOBODY, approval_curve, money_table
from engine.analysis.decisions import goal_of, is_cross_fitted, performances_at_threshold
from engine.analysis.result import Result
from engine.evaluation.metrics import percent
from engine.present.charts.credit import money_chart
from engine.present.sections import Caption, Chart, Grid, Method, Notes, Section
from engine.present.wording import measured_on, money_text
from engine.settings import MODEL_NAMES

_NAMES = {EVERYONE: "Approve everyone", NOBODY: "Decline everyone"}


def money_sentence(result: Result, model: str) -> str:
    table = money_table(result)
    found = table.loc[model]
    change = "saves" if found["saved"] >= 0 else "loses"
    return (
        f"{MODEL_NAMES[model]} approves {percent(found['approval_rate'])} of these rows, at a total cost of "
        f"{money_text(found['total_cost'])}. Approving everyone costs {money_text(table['total_cost'][EVERYONE])}, "
        f"so it {change} {money_text(abs(found['saved']))}."
    )


def money_section(result: Result, model: str) -> Section:
    """It is empty unless a cost is a column."""
    goal, rows = goal_of(result), result.evaluated.total
    if goal.by_row is None:
        return Section("", [])
    table = money_table(result)
    writers = {
        "Approval rate": percent,
        f"Bad rate: '{goal.label}' among approved": percent,
        "Total cost": money_text,
        "Saved against approving everyone": money_text,
    }
    values = table.set_axis(list(writers), axis=1).rename(index=MODEL_NAMES | _NAMES)
    shown = pd.DataFrame({name: values[name].map(write, na_action="ignore") for name, write in writers.items()})
    marks = {
        key: (1 - (found.values["flagged"] or 0), (found.values["cost"] or 0) * rows)
        for key, found in performances_at_threshold(result).items()
    }
    order = "expected cost of approving them against declining them" if goal.decides_by_row else "probability"
    caption = (
        f"A row that is not flagged as '{goal.label}' is approved. Each line approves rows in order of their {order}, "
        "and its dot is the model's rule."
        + " The table judges each row at a threshold that was chosen without it." * is_cross_fitted(result)
        + " Rates and costs are adjusted to the rate in real use." * (result.settings.base_rate is not None)
    )
    return Section(
        "Total cost",
        [
            money_sentence(result, model),
            Notes(goal.by_row.notes(result.evaluated.column)),
            Chart(money_chart({key: approval_curve(result, key) for key in result.scored}, marks)),
            Grid(shown.fillna("undefined"), values=values),
            Caption(f"The cost counts {goal.by_row.text}. {measured_on(result)}"),
            Method(caption),
        ],
    )

"""Weak slices, calibration and gains in words and readable tables."""

from collections.abc import Mapping, Sequence

import pandas as pd

from engine.analysis.result import Result
from engine.analysis.slices import READINGS, Slice
from engine.errors import counted, joined
from engine.evaluation.calibration import Calibration
from engine.evaluation.metrics import percent
from engine.evaluation.scorecard import Scorecard
from engine.present.summary import wrapped
from engine.settings import MODEL_NAMES, model_name

KIND_NAMES = {"errors": "errors", "misses": "misses", "alarms": "false alarms"}
_READ_AS = {
    "hard": "so these are hard cases, and it knows that they are",
    "worse": "so it is worse here than it knows, and may lack a feature or a bend",
    "unclear": "and the rows are too few to tell whether it is worse than that",
}


def slices_text(found: Sequence[Slice], model: str, kind: str) -> str:
    errors, name = KIND_NAMES[kind], model_name(model)
    if not found:
        return f"No rule of one or two conditions gathers more of {name}'s {errors} than chance explains."
    top = found[0]
    return (
        f"{top.share:.0%} of {name}'s {errors} lie where {top.rule}: {top.errors:,} in {counted(top.rows, 'row')}. "
        f"Its own probabilities expect {top.expected:,.0f} there, {_READ_AS[top.reading]}."
    )


def slices_table(found: Sequence[Slice], kind: str, intervals: str = "\n") -> pd.DataFrame:
    """`intervals` is what stands between a rate and its interval."""
    rows = [
        {
            "Rows": f"{own.rows:,}",
            KIND_NAMES[kind].capitalize(): f"{own.errors:,}",
            "Model expects": f"{own.expected:,.0f}",
            "Rate": f"{percent(own.errors / own.rows)}{intervals}{' to '.join(map(percent, own.interval))}",
            "Share of all": f"{own.share:.0%}",
            "Excess": f"{own.excess:,.0f}",
            "Reading": READINGS[own.reading],
        }
        for own in found
    ]
    return pd.DataFrame(rows, index=[own.rule for own in found])


def slices_as_text(found: Mapping[str, Sequence[Slice]], kind: str) -> str:
    parts = []
    for model, own in found.items():
        table = "\n" + slices_table(own, kind, ", ").to_string() if own else ""
        parts.append(wrapped(slices_text(own, model, kind)) + table)
    return "\n\n".join(parts)


def calibration_warnings(result: Result, found: Mapping[str, Calibration]) -> list[str]:
    label = result.classes[result.focus]
    return [
        f"Do not take {model_name(model)}'s probabilities at face value. {own.evidence(label)}"
        for model, own in found.items()
        if own.worst is not None
    ]


def calibration_text(found: Mapping[str, Calibration]) -> str:
    sound = [model_name(model) for model, own in found.items() if own.worst is None]
    if not sound:
        return "No model's probabilities match how often the class occurs. They may still rank the rows well."
    return f"For {joined(sound)}, these rows show no clear gap between the probabilities and what happened."


def calibration_table(found: Mapping[str, Calibration]) -> pd.DataFrame:
    name = "Average gap, in percentage points"
    return pd.DataFrame({MODEL_NAMES[model]: {name: f"{100 * own.gap:.1f}"} for model, own in found.items()})


def gains_text(result: Result, card: Scorecard, model: str) -> str:
    top = card.deciles.iloc[0]
    return (
        f"The tenth of the rows that {model_name(model)} scores highest holds {percent(top['gain'])} of all "
        f"'{result.classes[result.focus]}': {top['lift']:.1f} times as many as a random tenth."
    )


def scorecard_table(cards: Mapping[str, Scorecard]) -> pd.DataFrame:
    rows = {MODEL_NAMES[model]: {"Gini": f"{own.gini:.3f}", "KS": f"{own.ks:.3f}"} for model, own in cards.items()}
    return pd.DataFrame(rows)


def deciles_table(card: Scorecard, label: str) -> pd.DataFrame:
    deciles = card.deciles
    columns = {
        "Decile": ["1 (highest scores)", *map(str, range(2, 11))],
        f"Rows of '{label}'": deciles["positives"].map("{:,.0f}".format),
        "Their share of the decile": deciles["rate"].round(12).map(percent),
        "Lift": deciles["lift"].map("{:.2f}".format),
        "Caught so far (gain)": deciles["gain"].round(12).map(percent),
        "Lift so far": deciles["cumulative_lift"].map("{:.2f}".format),
    }
    return pd.DataFrame(columns)

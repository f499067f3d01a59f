"""Logistic regression as a nomogram, and the same points as a table."""

import pandas as pd

from engine.analysis.fitted import FullFit
from engine.analysis.inspection.nomogram import Nomogram, nomogram
from engine.errors import FourfoldError, format_number
from engine.present.charts.nomogram import nomogram_chart
from engine.present.models.shared import ClassPair
from engine.present.sections import Caption, Chart, Grid, Section

_TITLE = "Nomogram"


def nomogram_section(fit: FullFit, pair: ClassPair) -> Section:
    """Empty with more than two classes, whose probabilities no one total gives."""
    if len(fit.classes) > 2:
        return Section("", [])
    try:
        found = nomogram(fit, *pair)
    except FourfoldError as error:
        return Section(_TITLE, [Caption(error.text)], folded=True)
    label = fit.classes[pair[0]]
    reading = (
        "Find a row's value on each column's line, and read its points straight above on the top line. Add them up, "
        f"find the sum under 'Total points', and read the probability of '{label}' straight below. A number's line "
        "covers at least the middle 99% of the training rows."
    )
    if fit.whole.layout.with_blanks:
        reading += " It is for rows with no blank, and uses the coefficients that score rows ('In the model')."
    chart = Chart(nomogram_chart(found, label, fit.model))
    return Section(_TITLE, [chart, Caption(reading), _points_section(found, label)], folded=True)


def _points_section(found: Nomogram, label: str) -> Section:
    records = [(ruler.name, *mark) for ruler in found.columns for mark in zip(ruler.labels, ruler.points, strict=True)]
    values = pd.DataFrame(records, columns=["column", "value", "points"])
    # A line may end after a hyphen, which would part a number from its sign.
    marks = values["value"].str.replace(r"^-(?=\d)", "−", regex=True) + values["points"].map(
        "\u00a0→\u00a0{:.1f}".format
    )
    table = marks.groupby(values["column"], sort=False).agg("; ".join).rename_axis(None).to_frame("Value → points")
    formula = (
        f"The log-odds of '{label}' are {format_number(found.constant, 5)} + "
        f"{format_number(found.log_odds_per_point, 5)} × the total points, "
        "and its probability is 1 / (1 + exp(−log-odds))."
    )
    return Section("The nomogram's points", [Grid(table, words=True, values=values), Caption(formula)])

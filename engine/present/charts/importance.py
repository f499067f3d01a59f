"""Each column's importance with its interval."""

import pandas as pd

from engine.present.charts.learned import interval_chart
from engine.present.charts.style import Figure


def importance_chart(columns: pd.DataFrame, model: str) -> Figure:
    alt, axis = "Each column's importance on held-out rows", "Rise in log loss when shuffled"
    figure = interval_chart(alt, axis, list(columns.index), columns[["importance", "lower", "upper"]], 0, model)
    return figure.update_xaxes(exponentformat="none")

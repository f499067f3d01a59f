"""A scorecard as one SQL expression, which SQLite and PostgreSQL both accept."""

import numpy as np

from engine.analysis.bins import edge_texts
from engine.analysis.credit.binning import Binning
from engine.analysis.credit.scorecard import Scorecard


def scorecard_sql(card: Scorecard) -> str:
    """NULL is blank. Labels match whatever their case or surrounding spaces."""
    return (
        "\n".join([str(card.start), *(_case(card.bins[name], points) for name, points in card.points.items())]) + "\n"
    )


def _case(binning: Binning, points: np.ndarray) -> str:
    feature = binning.feature
    column = _quoted(feature.name, '"')
    if feature.column.levels:
        codes = binning.level_numbers
        value = column if codes else f"LOWER(TRIM(CAST({column} AS TEXT)))"
        groups = (binning.levels_in(place) for place in range(len(points) - 1))
        lists = (", ".join(repr(codes[label]) if codes else _label(label) for label in group) for group in groups)
        tests = [f"{value} IN ({labels})" for labels in lists]
    else:
        dates = feature.source == "date"
        edges = map(_moment, edge_texts(binning.edges, dates)) if dates else map(repr, binning.edges.tolist())
        tests = [*(f"{column} <= {edge}" for edge in edges), f"{column} IS NOT NULL"]
    branches = "".join(f"    WHEN {test} THEN {own}\n" for test, own in zip(tests, points, strict=False))
    return f"+ CASE\n{branches}    ELSE {points[-1]}\n  END"


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark


def _label(text: str) -> str:
    return "LOWER(" + _quoted(text.strip(" "), "'") + ")"


def _moment(text: str) -> str:
    """SQLite compares dates as text, in which a day's midnight must sort after both ways of writing it."""
    return f"'{text.replace('T', ' ')}{'' if 'T' in text else ' 00:00:00'}.000000'"

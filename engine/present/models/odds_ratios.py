"""Crude and adjusted odds ratios as a journal prints them, with their forest plot."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from engine.analysis.disclosure import FEWEST_IN_LEVEL
from engine.analysis.fitted import FullFit
from engine.analysis.inspection.inference import Inference, NoInference
from engine.analysis.inspection.odds_ratios import with_terms
from engine.errors import format_p_value
from engine.present.charts.learned import odds_ratio_chart
from engine.present.charts.style import MOST_BARS
from engine.present.models.shared import ClassPair, odds_of, ratio_text
from engine.present.sections import Blocks, Caption, Chart, Grid, Method

_INDENT = "\u2003"  # neither a page nor Word trims this space


def odds_ratio_blocks(
    fit: FullFit,
    inference: Inference | NoInference,
    rows: pd.DataFrame,
    ranked: pd.Index,
    pair: ClassPair,
    notes: Sequence[str | None],
) -> Blocks:
    """`ranked` are the places of the terms, the strongest first. `notes` join the table's caption."""
    has_crude = bool(rows["crude_odds_ratio"].notna().any())
    kinds = ["crude"] * has_crude + ["adjusted"]
    cells = pd.DataFrame(_lines(fit, rows, kinds)).fillna("")
    cells = cells.drop(columns=[name for name in cells if not cells[name].any()])
    drawn = with_terms(rows, ranked[:MOST_BARS])
    drawn = drawn[(drawn.index > 0) | drawn["is_reference"]]
    labels = [f"{row.column} = {row.level}" if row.level else _per(fit, row) for row in drawn.itertuples()]
    events, *meaning = _meaning(fit, inference, rows, pair, has_crude)
    return [
        Grid(cells, index=False, values=rows.reset_index(drop=True)),
        Caption(" ".join(filter(None, [events, *notes]))),
        Method(" ".join(meaning)),
        Chart(odds_ratio_chart(drawn, labels, fit.model)),
        Caption(f"The {MOST_BARS} strongest terms are drawn.") if len(ranked) > MOST_BARS else None,
    ]


def _per(fit: FullFit, row: Any) -> str:
    amount = row.per[1:] if row.per[0] == "+" else "doubling" if row.per == "×2" else f"{row.per[1:]}-fold change"
    shifted = any(feature.log == "log1p" and feature.name == row.column for feature in fit.features)
    return f"{'1 + ' * shifted}{row.column}, per {amount}"


def _lines(fit: FullFit, rows: pd.DataFrame, kinds: Sequence[str]) -> Iterator[dict[str, str]]:
    """A category's name has a line of its own, above its levels."""
    ends = [rows[[f"{kind}_lower", f"{kind}_upper"]].dropna().to_numpy() for kind in kinds]
    needed = (_decimals(low, high) for each in ends for low, high in each if 0.1 <= low < 10)
    decimals = min(max(needed, default=2), 3)  # shared by the rows, though one may need more
    for row in rows.itertuples():
        if row.is_reference:
            yield {"Column": row.column}
        line = {"Column": _per(fit, row) if row.per else _INDENT + row.level, "Events / n (%)": _events(row)}
        for kind in kinds:
            ratio, low, high, p = (getattr(row, f"{kind}_{it}") for it in ("odds_ratio", "lower", "upper", "p_value"))
            text = "1 (reference)" if row.is_reference else "–" * bool(row.Index)
            if pd.notna(ratio):
                text = ratio_text(ratio) if pd.isna(low) else _with_interval(ratio, low, high, decimals)
            interval = " (95% CI)" * bool(rows[f"{kind}_lower"].notna().any())
            line[f"{kind.capitalize()} odds ratio{interval}"] = text
            line[f"{kind.capitalize()} p"] = "" if pd.isna(p) else format_p_value(p).replace(" ", "\u00a0")
        yield line


def _decimals(low: float, high: float) -> int:
    """Two, or as many as show the interval's width and on which side of 1 it ends."""
    ends_at_one = min(abs(low - 1), abs(high - 1)) < 0.005
    return next((places for places in range(2 + ends_at_one, 6) if high - low >= 5 * 10.0**-places), 6)


def _with_interval(ratio: float, low: float, high: float, least_decimals: int = 2) -> str:
    decimals = max(_decimals(low, high), least_decimals)
    figures = (f"{value:.{decimals}f}" if 0.1 <= value < 10 else ratio_text(value) for value in (ratio, low, high))
    return "{} ({} to {})".format(*figures)


def _events(row: Any) -> str:
    if pd.isna(row.rows):
        return f"under {FEWEST_IN_LEVEL} rows"
    return f"{row.events:,.0f} / {row.rows:,.0f}" + (f" ({row.share:.1%})" if row.rows else "")


def _meaning(
    fit: FullFit, inference: Inference | NoInference, rows: pd.DataFrame, pair: ClassPair, has_crude: bool
) -> Iterator[str]:
    among = f", and n counts those and the rows of '{fit.classes[pair[1]]}'" * (len(fit.classes) > 2)
    yield f"Events are rows of '{fit.classes[pair[0]]}'{among}."
    if not fit.whole.data.sampling.is_frequency:
        yield "The counts are of rows sampled, and the percentages are weighted."
    if isinstance(inference, Inference) and inference.pooled:
        yield "They are counted before imputing."
    yield f"An odds ratio is what a change in one column multiplies the {odds_of(fit.classes, pair)} by."
    yield "An adjusted one holds the other columns constant."
    if has_crude and isinstance(inference, Inference):
        yield "A crude one comes from that column alone, on the same rows and by the same method."
    elif has_crude:
        yield "A crude one comes from that column alone, with no penalty, on the rows in which it is known."
    if has_crude and rows["crude_odds_ratio"][rows.index > 0].isna().any():
        yield "A dash marks a ratio that cannot be estimated alone, as when a level has rows of only one class."
    yield "CI is the confidence interval."

"""How much of the positive class the highest scores hold."""

import pandas as pd

from engine.analysis.decisions import rankings_of
from engine.analysis.result import Result
from engine.evaluation.gains import GainsTable, gains_table
from engine.evaluation.metrics import percent
from engine.present.charts.failures import model_key
from engine.present.charts.scoring import gains_chart, lift_chart
from engine.present.decisions.threshold import NO_CURVES
from engine.present.sections import Block, Caption, Grid, Key, Panels, Section
from engine.present.wording import measured_on
from engine.settings import MODEL_NAMES, model_name

_TITLE = "Gains and lift"


def gains_section(result: Result, model: str) -> Section:
    tables = {each: gains_table(ranking) for each, ranking in rankings_of(result).items()}
    if not tables:
        return Section.not_applicable(_TITLE, NO_CURVES)
    label, top = result.classes[result.focus], tables[model].deciles.iloc[0]
    deciles = Grid(_deciles_table(tables[model], label), index=False, values=tables[model].deciles)
    blocks: list[Block | str] = [
        f"The tenth of the rows that {model_name(model)} scores highest holds {percent(top['gain'])} of all "
        f"'{label}': {top['lift']:.1f} times as many as a random tenth.",
        Key(model_key(tables)),
        Panels([gains_chart(tables), lift_chart(tables)], 2),
        Caption(measured_on(result)),
        Section(f"{MODEL_NAMES[model]}, decile by decile", [deciles], folded=True),
    ]
    return Section(_TITLE, blocks)


def _deciles_table(gains: GainsTable, label: str) -> pd.DataFrame:
    deciles = gains.deciles
    columns = {
        "Decile": ["1 (highest scores)", *map(str, range(2, 11))],
        f"Rows of '{label}'": deciles["positives"].map("{:,.0f}".format),
        "Their share of the decile": deciles["rate"].round(12).map(percent),
        "Lift": deciles["lift"].map("{:.2f}".format),
        "Caught so far (gain)": deciles["gain"].round(12).map(percent),
        "Lift so far": deciles["cumulative_lift"].map("{:.2f}".format),
    }
    return pd.DataFrame(columns)

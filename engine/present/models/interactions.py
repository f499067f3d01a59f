"""A model's terms beyond one curve for each column: what each one adds, and its picture as heat maps."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.analysis.fitted import FullFit
from engine.analysis.inspection import effects
from engine.errors import counted, format_number
from engine.models.logistic.tuning import MAX_TERMS
from engine.present.charts.effects import interaction_charts
from engine.present.models.shared import ClassPair, odds_of
from engine.present.sections import Blocks, Caption, Grid, Method, Panels, Section

DRAWN_INTERACTIONS = 4
# A shorter list of terms is offered if it brings this share of what they all do.
_ENOUGH = 0.9


def terms_table(fit: FullFit) -> pd.DataFrame:
    """From the term that lowers the log loss most. It is empty unless tuning chose some."""
    terms = fit.chosen.get("terms", [])
    falls = np.array([term["log_loss_fall"] for term in terms], float)
    gained = np.cumsum(falls.clip(min=0))
    return pd.DataFrame(
        {
            "term": [" × ".join(term["columns"]) for term in terms],
            "columns": [len(term["columns"]) for term in terms],
            "log_loss_fall": falls,
            "cumulative_share": gained / max(gained.max(initial=0), 1e-300),
        },
        pd.RangeIndex(1, len(terms) + 1),
    )


def fewer_terms(fit: FullFit) -> int | None:
    """How many terms bring nearly all that the terms do, if that is fewer and no limit has been set."""
    table = terms_table(fit)
    enough = int((table["cumulative_share"] < _ENOUGH).sum()) + 1
    return enough if enough < len(table) and fit.options[MAX_TERMS] is None else None


def added_terms_section(fit: FullFit) -> Section:
    if not len(table := terms_table(fit)):
        return Section("", [])
    names = [f"{row.Index}. {row.term}{', in steps' * (row.columns == 1)}" for row in table.itertuples()]
    shown = {
        "Lowers log loss by": table["log_loss_fall"].map("{:z.4f}".format),
        "Cumulative share": table["cumulative_share"].map("{:.0%}".format),
    }
    lead = (
        f"Beyond a line or a curve for each column, tuning added {counted(len(table), 'term')}, which "
        f"{'lower' if len(table) > 1 else 'lowers'} the log loss by {format_number(table['log_loss_fall'].sum(), 2)}."
    )
    if enough := fewer_terms(fit):
        first = "The first brings" if enough == 1 else f"The first {enough} bring"
        lead += f" {first} {table['cumulative_share'][enough]:.0%} of that."
    method = (
        "A term is an interaction of two or three columns, or sudden steps in one. The falls in log loss come from "
        "the cross-validation inside the training rows that also chose the terms, so they are a little optimistic. "
        "Terms that overlap share the credit. To measure a shorter list fairly, limit the number of terms and compare "
        "the models again."
    )
    return Section(
        "What each term adds", [lead, Grid(pd.DataFrame(shown).set_axis(names), values=table), Method(method)]
    )


def interaction_names(fit: FullFit) -> dict[str, int]:
    """The place of each among the interactions, the strongest first."""
    interactions = enumerate(effects.interactions(fit))
    return {" × ".join(fit.inputs[j].name for j in columns): place for place, columns in interactions}


def interactions_section(fit: FullFit, pair: ClassPair, places: Sequence[int] | None = None) -> Section:
    """By default, of the strongest few."""
    if not (every := effects.interactions(fit)):
        return Section("", [])
    drawn = every[:DRAWN_INTERACTIONS] if places is None else [every[place] for place in places[:DRAWN_INTERACTIONS]]
    maps = [interaction_charts(effects.joint_dependence(fit, columns, *pair), *pair) for columns in drawn]
    of_two = [charts[0] for charts in maps if len(charts) == 1]
    blocks: Blocks = [Panels(of_two, 2)] if of_two else []
    blocks += [Panels(charts, 2 if len(charts) % 3 else 3) for charts in maps if len(charts) > 1]
    three = " With three columns, each map holds the third at one value." * (len(of_two) < len(maps))
    cut = f" These are {len(drawn)} of {len(every)} interactions." * (len(drawn) < len(every))
    reading = (
        f"The log-{odds_of(fit.classes, pair)}, against a row with these columns at their median or commonest "
        f"value.{three} Some corners may hold few rows.{cut}"
    )
    return Section("Interactions", [*blocks, Caption(reading)])

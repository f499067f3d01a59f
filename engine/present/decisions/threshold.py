"""What each model does at its threshold, and how much of the positive class the highest scores hold."""

import numpy as np
import pandas as pd

from engine.analysis.decisions import (
    assessments_at_threshold,
    cuts_of,
    goal_of,
    is_cross_fitted,
    outcomes_of,
    performances_at_threshold,
    performances_of,
    rankings_of,
    thresholds_of,
)
from engine.analysis.result import Result
from engine.evaluation.confusion import against_rest
from engine.evaluation.gains import gains_table
from engine.evaluation.metrics import percent
from engine.present.charts.curves import (
    BAYES_KEY,
    TRADE_OFF_KEY,
    cost_chart,
    gains_chart,
    lift_chart,
    roc_chart,
    trade_off_chart,
)
from engine.present.decisions.goals import goal_caption, goal_table, goal_verdict, model_threshold, shortfall_text
from engine.present.palette import model_key
from engine.present.sections import Answer, Blocks, Caption, Grid, Key, Method, Notes, Panels, Section, titled
from engine.present.wording import NO_CURVES, legend_aucs, measured_on, named_notes
from engine.settings import MODEL_NAMES, model_name


def confusion_text(result: Result, model: str, likeliest: bool = False) -> str:
    """What one model does at its threshold, for the positive class against the rest.

    With more than two classes and no goal, `likeliest` describes the predicted classes, which ignore the threshold.
    """
    if likeliest and not result.binary and not outcomes_of(result):
        counts = against_rest(assessments_at_threshold(result)[model].confusion, result.focus)
        return counts_text(result, model, "Picking the likeliest class", counts)
    rule = "At the least expected cost" if goal_of(result).by_expected_cost else f"At {model_threshold(result, model)}"
    return counts_text(result, model, rule, performances_at_threshold(result)[model].counts)


def counts_text(result: Result, model: str, rule: str, counts: np.ndarray) -> str:
    (cleared, alarms), (missed, caught) = counts
    label = result.classes[result.focus]
    others = f"'{result.classes[1 - result.focus]}'" if result.binary else "others"
    text = (
        f"{rule}, {model_name(model)} catches {caught:,} of {caught + missed:,} '{label}' "
        f"and wrongly flags {alarms:,} of {alarms + cleared:,} {others}."
    )
    return f"{text} It misses {percent(missed / (missed + caught))} of '{label}'." if missed else text


def expected_rates(result: Result, model: str) -> str:
    """The cross-fitted rates, to follow "expect it to"."""
    rates = performances_of(result)[model].values
    caught, flagged = (percent(rates[key] or 0) for key in ("recall", "fpr"))
    return f"catch {caught} and wrongly flag {flagged} of the others"


def headline(result: Result, model: str, likeliest: bool = False) -> Answer:
    frozen = goal_of(result).is_learned and not is_cross_fitted(result)
    chosen = f"Chosen{' on the training rows' * frozen} {goal_of(result).text}. " if outcomes_of(result) else ""
    if is_cross_fitted(result):
        chosen += f"On new rows, expect it to {expected_rates(result, model)}. "
    detail = " ".join(filter(None, [chosen.strip(), shortfall_text(result, model), measured_on(result)]))
    return Answer(confusion_text(result, model, likeliest), detail)


def matrix_labels(result: Result) -> list[str]:
    """A threshold sets the class in focus, which comes last, against the rest."""
    return [result.classes[1 - result.focus] if result.binary else "Others", result.classes[result.focus]]


def goal_section(result: Result) -> Section:
    """What the thresholds achieve. It is empty until a goal, costs or a base rate are set."""
    goal = goal_of(result)
    if not (goal.kind or goal.has_costs or result.settings.base_rate is not None):
        return Section("", [])
    notes = named_notes({model: outcome.notes for model, outcome in outcomes_of(result).items()})
    caption = Caption(f"Small figures are 95% intervals. {goal_caption(result)}")
    return Section("", [goal_verdict(result), Notes(notes), Grid(goal_table(result)), caption])


def curves_section(result: Result) -> Section:
    rankings, thresholds, goal = rankings_of(result), thresholds_of(result), goal_of(result)
    if goal.by_expected_cost or not rankings:
        return Section("", [] if rankings else [Caption(NO_CURVES)])
    bayes, cuts = goal.bayes_cut, cuts_of(result)
    curves = [
        roc_chart(rankings, cuts, legend_aucs(result), bayes),
        *([cost_chart(rankings, cuts, goal)] if goal.has_costs and not goal.by_row else []),
    ]
    blocks: Blocks = [
        Key([*TRADE_OFF_KEY, *([] if bayes is None else [BAYES_KEY])]),
        Panels([trade_off_chart(model, ranking, thresholds[model], bayes) for model, ranking in rankings.items()]),
        Panels(curves, len(curves)),
        Caption(f"Vertical lines and dots mark each model's threshold. {measured_on(result)}"),
    ]
    return Section("", blocks)


@titled("Gains and lift")
def gains_section(result: Result, model: str) -> Blocks:
    tables = {each: gains_table(ranking) for each, ranking in rankings_of(result).items()}
    if not tables:
        return [Caption(NO_CURVES)]
    label, top = result.classes[result.focus], tables[model].iloc[0]
    deciles = Grid(_deciles_table(tables[model], label), index=False, values=tables[model])
    ties = Method("Rows with equal scores that straddle two deciles are shared between them, in fractions.")
    return [
        f"The tenth of the rows that {model_name(model)} scores highest holds {percent(top['gain'])} of all "
        f"'{label}': {top['lift']:.1f} times as many as a random tenth.",
        Key(model_key(tables)),
        Panels([gains_chart(tables), lift_chart(tables)], 2),
        Caption(measured_on(result)),
        Section(f"{MODEL_NAMES[model]}, decile by decile", [deciles, ties], folded=True),
    ]


def _deciles_table(deciles: pd.DataFrame, label: str) -> pd.DataFrame:
    columns = {
        "Decile": ["1 (highest scores)", *map(str, range(2, len(deciles) + 1))],
        "Rows": deciles["rows"].map("{:,.0f}".format),
        f"Rows of '{label}'": deciles["positives"].map(lambda count: f"{count:,.2f}".removesuffix(".00")),
        "Their share of the decile": deciles["rate"].round(12).map(percent),
        "Lift": deciles["lift"].map("{:.2f}".format),
        "Caught so far (gain)": deciles["gain"].round(12).map(percent),
        "Lift so far": deciles["cumulative_lift"].map("{:.2f}".format),
    }
    return pd.DataFrame(columns)

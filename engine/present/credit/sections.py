"""The scorecard, how it performs, its cut-offs and its bins, and whether the population has moved."""

import numpy as np
import pandas as pd

from engine.analysis.compare import development_scores
from engine.analysis.cut_offs import cut_off_table
from engine.analysis.decisions import goal_of
from engine.analysis.result import Result
from engine.errors import Note, counted, format_number
from engine.evaluation.confusion import ratio, whole_rows
from engine.evaluation.metrics import METRICS, percent
from engine.evaluation.scored import HeldOutScores
from engine.models.options import TUNE
from engine.models.scorecard import SCORECARD
from engine.models.scorecard.card import BASE_ODDS, BASE_SCORE, POINTS_TO_DOUBLE, PointsModel, Scorecard
from engine.models.scorecard.evidence import LEAST_ROWS, BinnedColumn
from engine.models.scorecard.fitting import FITTED_ROWS, LEAST_INFORMATION
from engine.present.charts.credit import cut_off_charts, stability_chart, woe_chart
from engine.present.credit.view import ScorecardView, scorecard_view
from engine.present.decisions.money import money_sentence
from engine.present.sections import Blocks, Caption, Chart, Grid, Method, Notes, Panels, Section, titled
from engine.present.wording import cost_text, measured_on, money_text
from engine.scoring.stability import MOST_COLUMNS, MUCH, SOME, DevelopmentProfile, shift_notes
from engine.settings import model_name

_STRENGTHS = {0.5: "Very strong", 0.3: "Strong", 0.1: "Medium", LEAST_INFORMATION: "Weak", -np.inf: "Negligible"}
_LEFT_OUT = {
    "weak": "No: too little information",
    "full": "No: stronger columns fill the card",
    "reversed": "No: it overlaps with others, so its points would run the wrong way",
}
_CUT_OFFS = 16
STABILITY = "Population stability"
_MOST_SHOWN = 15


@titled("The scorecard")
def credit_section(result: Result, with_points: bool = True) -> Blocks:
    """All of it, for the report."""
    found = scorecard_view(result)
    points = points_section(found.result, found.model) if with_points else None
    return [performance_section(found), points, cut_off_section(found), information_section(found.model.card)]


def performance_section(found: ScorecardView) -> Section:
    result, card = found.result, found.model.card
    settings, measured = result.settings, {SCORECARD.name: result.scored[SCORECARD.key]}
    unbinned = f"{'tuned ' * settings[TUNE]}{model_name('logistic')} without bins"
    if compared := result.scored.get("logistic"):
        measured[unbinned.capitalize()] = compared
    if not measured[SCORECARD.name].ranking(result.focus).defined:
        return Section.not_applicable("", "The measured rows hold one class, so the scorecard cannot be measured.")
    values = pd.DataFrame({name: _figures(scored, result.focus) for name, scored in measured.items()})
    shown = values.map("{:z.3f}".format).mask(values.isna(), "undefined")
    for name, scored in measured.items():
        if ends := scored.auc_interval:
            shown.loc["AUC", name] += "\n{:.3f} to {:.3f}".format(*ends)
    beside = f", against {2 * compared.auc - 1:z.3f} for {unbinned}" if compared else ""
    columns = counted(len(card.evidence) - len(card.left_out), "column")
    return Section(
        "",
        [
            f"A scorecard of {columns} has a Gini of {values.loc['Gini'].iloc[0]:z.3f}"
            f"{beside}. "
            f"A score of {settings[BASE_SCORE]:,} means odds of {format_number(settings[BASE_ODDS])} to 1 against "
            f"'{result.positive}', and the odds double every {settings[POINTS_TO_DOUBLE]:,} points.",
            Grid(shown, values=values),
            Caption(measured_on(result)),
            Method("The bins, columns and points were found afresh for each fit, from its training rows alone."),
        ],
    )


def _figures(scored: HeldOutScores, focus: int) -> dict[str, float]:
    gini, ks = 2 * scored.auc - 1, scored.ranking_metrics(focus).ks
    within = {METRICS["auc_within_folds"].name: scored.auc_within_folds} if scored.evaluated.split.has_folds else {}
    return {"AUC": scored.auc, **within, "Gini": gini, "KS": ks, "Log loss": scored.losses["log_loss"]}


def _bins_frame(binning: BinnedColumn, label: str | None, points: np.ndarray | None = None) -> pd.DataFrame:
    rows = binning.counts.sum(axis=1)
    columns = {
        "Column": binning.feature.name,
        "Bin": binning.bins.labels,
        **({} if points is None else {"Points": points}),
        "Rows": whole_rows(rows),
        f"Share of '{label}'": ratio(binning.counts[:, 1], rows),
        "Weight of evidence": binning.woe,
        "Information value": binning.information,
    }
    return pd.DataFrame(columns)


def _bins_grid(values: pd.DataFrame) -> Grid:
    *_, rows, share, woe, information = values.columns
    formats = {rows: "{:,}".format, share: percent, woe: "{:z.2f}".format, information: "{:z.3f}".format}
    shown = values.assign(**{name: values[name].map(write, na_action="ignore") for name, write in formats.items()})
    return Grid(shown.assign(Column=shown["Column"].mask(shown["Column"].duplicated(), "")), index=False, values=values)


@titled("Points")
def points_section(result: Result, model: PointsModel) -> Blocks:
    card = model.card
    if len(card.left_out) == len(card.evidence):
        return [f"No column tells the classes apart, so every row scores {card.start:,}.", Notes(card.notes)]
    frames = [_bins_frame(card.evidence[name], result.positive, points) for name, points in model.points.items()]
    largest = next(iter(card.evidence.values())).counts.sum(axis=0).max()
    is_sampled = largest > FITTED_ROWS and result.evaluated.weights is None
    sampled = f" Its weights were fitted to at most {FITTED_ROWS:,} rows of each class." * bool(is_sampled)
    return [
        f"Start from {card.start:,}, and add the points of one bin for each column. A higher score is safer.",
        Notes(card.notes),
        _bins_grid(pd.concat(frames, ignore_index=True)),
        Method(
            f"This card is built on the whole training table.{sampled} A level that it never saw counts as blank, and "
            f"a blank scores 0 unless at least {LEAST_ROWS} training rows have one."
        ),
    ]


def bins_section(result: Result, card: Scorecard, column: str) -> Section:
    caption = (
        f"Weight of evidence is the logarithm of a bin's share of the good rows over its share of '{result.positive}'."
    )
    binning = card.evidence[column]
    grid = _bins_grid(_bins_frame(binning, result.positive))
    return Section("", [Chart(woe_chart(binning)), grid, Caption("On the training table."), Method(caption)])


def information_section(card: Scorecard) -> Section:
    information = pd.Series({name: binning.information.sum() for name, binning in card.evidence.items()})
    columns = {
        "Information value": information,
        "Strength": [next(word for least, word in _STRENGTHS.items() if value >= least) for value in information],
        "On the card": [_LEFT_OUT.get(card.left_out.get(name, ""), "Yes") for name in card.evidence],
    }
    values = pd.DataFrame(columns)
    shown = values.assign(**{"Information value": information.map("{:.3f}".format)})
    caption = "On the training table. Check that a very strong column is really known before the outcome."
    return Section("Information value of each column", [Grid(shown, words=True, values=values), Caption(caption)])


@titled("Cut-offs")
def cut_off_section(found: ScorecardView) -> Blocks:
    result, points, cut_off = found.result, found.held_out_points, found.cut_off
    table, goal, label = cut_off_table(result, points), goal_of(result), str(result.positive)
    low, high = np.quantile(points, [0.01, 0.9])
    step = next(
        int(size * 10**power) for power in range(9) for size in (1, 2, 5) if size * 10**power * _CUT_OFFS >= high - low
    )
    marks = np.arange(low // step * step, high + 1, step).astype(int)
    some = table.iloc[np.searchsorted(table["cut_off"], marks)].assign(cut_off=marks)
    bad_rate = f"Bad rate: '{label}' among approved"
    names = ["Approve from", "Approval rate", bad_rate, f"'{label}' declined", "Cost per row"]
    names += ["Total cost", "Saved against approving everyone"]
    writers = ["{:,}".format, percent, percent, percent, cost_text, money_text, money_text]
    shown = pd.DataFrame(
        {name: some[key].map(write, na_action="ignore") for name, key, write in zip(names, some, writers, strict=True)}
    )
    best = table.loc[table["cost"].idxmin()]
    miss, alarm = (
        (goal.by_row.miss.text, goal.by_row.alarm.text) if goal.by_row else map(format_number, (goal.miss, goal.alarm))
    )
    costs = f"approving a bad row ('{label}') costs {miss} and declining a good one costs {alarm}"
    real = "" if result.settings.base_rate is None else " Rates and costs are adjusted to the rate in real use."
    if cut_off is None:
        in_use = f"Each row has its own cut-off, chosen {goal.text}. {money_sentence(result, SCORECARD.key)}"
    else:
        outcome = "approves none of these rows"
        if (place := table["cut_off"].searchsorted(cut_off)) < len(table):
            approved, bad = map(percent, table.iloc[place][["approval_rate", "bad_rate"]])
            outcome = f"approves {approved} of these rows, with a bad rate of {bad}"
        in_use = f"A cut-off of {cut_off:,} points, chosen {goal.text}, {outcome}."
    return [
        in_use,
        f"If {costs}, the cheapest {'single ' * (cut_off is None)}cut-off on these rows is {best['cut_off']:,.0f}. It "
        f"approves {percent(best['approval_rate'])}, with a bad rate of {percent(best['bad_rate'])} and a total cost "
        f"of {money_text(best['total_cost'])}.",
        Panels(cut_off_charts(table, label, cut_off), 2),
        Grid(shown, index=False, values=table.set_axis(names, axis=1)),
        Caption(f"A row is approved at or above the cut-off. {measured_on(result)}{real}"),
    ]


def stability_section(result: Result, model: str) -> Section:
    """The test rows against the development rows."""
    if not result.evaluated.split.external:
        why = "Stability compares two cohorts. Measure on a separate test file or on later rows to see it."
        return Section.not_applicable(STABILITY, why)
    if result.evaluated.weights is not None:
        return Section.not_applicable(STABILITY, "PSI counts each row once, and these have weights or large counts.")
    development, folds = development_scores(result)[model], result.prepared.folds
    if isinstance(development, Note):
        return Section.not_applicable(STABILITY, f"The development rows could not be scored. {development.message}")
    rows = folds.whole.data.rows
    profile = DevelopmentProfile.of(rows[: folds.first], development.odds(result.focus))
    found = profile.stability(profile.count(rows[folds.first :], result.scored[model].odds(result.focus)))
    return shift_section(found, "test rows")


def shift_section(stability: pd.DataFrame, rows: str = "new rows") -> Section:
    """The frame is DevelopmentProfile.stability."""
    ordered = pd.concat([stability[:1], stability[1:].sort_values("psi", ascending=False)])
    names = ["The model's score", *ordered["column"][1:]]
    readings = list(map(_reading, ordered["psi"], ordered["moved"]))
    values = pd.DataFrame({"PSI": ordered["psi"], "Finding": readings}).set_axis(names)
    shown, notes = slice(_MOST_SHOWN + 1), shift_notes(stability)
    followed = f" Only the first {MOST_COLUMNS} columns are followed." * (len(stability) > MOST_COLUMNS)
    table = Grid(values[shown].assign(PSI=values["PSI"][shown].map("{:.3f}".format)), values=values)
    return Section(
        STABILITY,
        [
            Notes(notes) if notes else f"Neither the scores nor any column of the {rows} has clearly shifted.",
            Chart(stability_chart(names[shown], ordered[shown])),
            Caption(f"A PSI from {SOME} is a moderate shift, and from {MUCH} a large one.{followed}"),
            Method(
                f"PSI compares the {rows} with the development rows, over ten bands of a number or the levels of a "
                "category, with blanks apart. With few rows it can be large by chance, so a shift must also pass a "
                "test."
            ),
            Section("As a table", [table], folded=True),
        ],
    )


def _reading(psi: float, moved: bool) -> str:
    if moved:
        return "Large shift" if psi >= MUCH else "Moderate shift"
    return "Stable" if psi < SOME else "Could be chance"

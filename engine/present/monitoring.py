"""A saved model on later rows: whether it still holds, beside its development, by month and by bin."""

import numpy as np
import pandas as pd

from engine.errors import counted, joined
from engine.evaluation.metrics import METRICS, percent
from engine.evaluation.money import total_costs
from engine.evaluation.verdict import too_few_text
from engine.present.charts import monitoring as charts
from engine.present.sections import Answer, Caption, Grid, Panels, Section
from engine.present.validation import later_curves_sections
from engine.present.wording import money_text, threshold_text, with_interval
from engine.scoring import SEEN_CODES, LaterValidation, SavedModel, fingerprint
from engine.scoring.development import FOLLOWED_KEYS, THRESHOLD_KEYS, Figures
from engine.scoring.recalibration import threshold_is_a_risk
from engine.settings import MODEL_NAMES

__all__ = [
    "SCORE",
    "bins_section",
    "curves_sections",
    "figures_section",
    "periods_section",
    "recalibration_text",
    "standing_answer",
]

SCORE = "The model's score"
_BEFORE, _AFTER = "At development", "On these rows"
_MOST_LINES, _MOST_FOLLOWED = 5, 20
_auc = METRICS["auc"].format


def standing_answer(found: LaterValidation) -> Answer:
    if note := next((it for it in found.scores.notes if it.code in SEEN_CODES), None):
        return Answer(
            "These rows are not new, so they cannot validate the model.",
            f"{note.text} Use a file that holds new rows alone.",
        )
    saved, status = found.scores.saved, found.standing.status
    name, evaluated = MODEL_NAMES[saved.model], found.measured.evaluated
    if evaluated.too_few or "auc" not in found.figures.intervals:
        return Answer(
            "These rows are too few to say whether the model still holds.",
            f"{_counts_text(found)} {too_few_text(evaluated)}",
        )
    headline = {
        "holds": f"{name} still holds on these rows.",
        "miscalibrated": f"{name} no longer gives the right probabilities. Recalibrate it.",
        "ranks_worse": f"{name} no longer holds: it ranks these rows worse than at development. Fit a new model.",
        "no_skill": f"{name} ranks these rows no better than chance. Fit a new model.",
        "inconclusive": "These rows cannot show whether the model still holds, though nothing is clearly worse.",
    }[status]
    low, high = map(_auc, found.figures.intervals["auc"])
    auc = f"Its AUC is {_auc(found.figures.metrics['auc'])} (95% interval {low} to {high})"
    before, fall = saved.development, found.standing.possible_fall
    if before is None or fall is None:
        sentences = [f"{auc}. It was saved with no AUC to compare that with."]
    else:
        rows = "at development" if before.held_out else "on its own training rows, which is optimistic"
        sentences = [f"{auc}, against {_auc(before.metrics['auc'])} {rows}."]
        sentences += [f"A fall of up to {fall:.2f} is possible on so few rows."] * (status == "inconclusive")
    label, metrics = saved.classes[saved.policy.focus], found.figures.metrics
    if "observed_expected" in found.standing.worse:
        sentences.append(f"'{label}' occurs {metrics['observed_expected']:.2f} times as often as it expects.")
    if "calibration_slope" in found.standing.worse:
        slope = metrics["calibration_slope"]
        sentences.append(f"Its probabilities are too {'extreme' if slope < 1 else 'cautious'} (slope {slope:z.2f}).")
    return Answer(headline, " ".join([*sentences, _counts_text(found)]))


def _counts(figures: Figures, focus: int) -> tuple[float, float, float, float]:
    """The rows of the class that are caught, all of its rows, the others that are flagged, and all others."""
    confusion = np.array(figures.confusion)
    caught, actual = confusion[focus, focus], confusion[focus].sum()
    return caught, actual, confusion[:, focus].sum() - caught, confusion.sum() - actual


def _catches(figures: Figures, saved: SavedModel) -> str:
    text = "catches {:,.0f} of {:,.0f} '{label}' and wrongly flags {:,.0f} of {:,.0f} others"
    return text.format(*_counts(figures, saved.policy.focus), label=saved.classes[saved.policy.focus])


def _rule(saved: SavedModel) -> str:
    if saved.cut_off is not None:
        return f"a cut-off of {saved.cut_off:,} points"
    return (
        "its rule" if saved.threshold is None else f"a threshold of {threshold_text(saved.threshold, saved.policy.cut)}"
    )


def _counts_text(found: LaterValidation) -> str:
    saved = found.scores.saved
    text = f"With {_rule(saved)}, it {_catches(found.figures, saved)}."
    if money := total_costs(saved.policy, found.measured.rows):
        cost, everyone = map(money_text, money.values())
        text += f" Its mistakes cost {cost}, against {everyone} for approving everyone."
    return text


def _counted_alike(saved: SavedModel) -> Figures | None:
    """The figures at development, unless the threshold has since been edited."""
    return saved.development if saved.development and saved.development.threshold == saved.threshold else None


def figures_section(found: LaterValidation) -> Section:
    saved, focus = found.scores.saved, found.scores.saved.policy.focus
    label, cells, values = saved.classes[focus], dict[str, dict[str, str]](), dict[str, dict[str, float | None]]()
    for title, figures in ((_BEFORE, saved.development), (_AFTER, found.figures)):
        if figures is None:
            continue
        (caught, actual, alarms, others), alike = _counts(figures, focus), title == _AFTER or _counted_alike(saved)
        rows = actual + others
        counts = {f"Rows of '{label}'": (actual, rows)}
        if alike:
            counts |= {
                "Flagged": (caught + alarms, rows),
                "Caught": (caught, actual),
                "Missed": (actual - caught, actual),
            }
            counts |= {"Wrongly flagged": (alarms, others)}
        cells[title] = {
            name: f"{it:,.0f} of {among:,.0f}" + (f" ({percent(it / among)})" if among else "")
            for name, (it, among) in counts.items()
        }
        values[title] = {name: it for name, (it, _) in counts.items()}
        for key in (key for key in FOLLOWED_KEYS if alike or key not in THRESHOLD_KEYS):
            metric, value, ends = METRICS[key], figures.metrics.get(key), figures.intervals.get(key)
            cells[title][metric.name], values[title][metric.name] = with_interval(value, ends, metric.format), value
    names = [METRICS[key].name for key in FOLLOWED_KEYS if key not in THRESHOLD_KEYS]
    frame, numbers = pd.DataFrame(cells).reindex(list(cells[_AFTER])).fillna(""), pd.DataFrame(values, dtype=float)
    rest = [name for name in frame.index if name not in names]
    many = "" if found.measured.binary else " The AUC and the rates are means over the classes."
    return Section(
        "Compared with development" if saved.development else "On these rows",
        [
            Grid(frame.loc[names], values=numbers.loc[names]),
            Caption(
                f"Calibration is that of '{label}': 1 is ideal for observed over expected and for the slope.{many}"
            ),
            f"With {_rule(saved)}:",
            Grid(frame.loc[rest], values=numbers.loc[rest]),
            Caption(_sources_text(found)),
        ],
    )


def _sources_text(found: LaterValidation) -> str:
    saved, later = found.scores.saved, found.figures
    text = f"Ranges are 95% intervals. Nothing was refitted. Measured on {later.rows:,} {later.measured_on}"
    if (before := saved.development) is None:
        return f"{text}. This model was saved without its figures at development. Save it again to compare with them."
    text += f", and at development on {before.rows:,} {before.measured_on}."
    text += " AUC, Gini and KS are still those of the first version." * bool(saved.parent)
    return text + " The threshold has been changed since, so the counts then are left out." * (
        not _counted_alike(saved)
    )


def curves_sections(found: LaterValidation) -> list[Section]:
    saved = found.scores.saved
    return later_curves_sections(saved.model, found.measured, found.assessment, saved.policy.focus, found.threshold)


def _formatted(table: pd.DataFrame, label: str) -> Grid:
    """Of periods or bins."""
    titles = {"rows": "Rows", "development_share": "Share at development", "share": "Share now", "auc": "AUC"}
    titles |= {"expected": f"Expected '{label}'", "observed": f"Observed '{label}'", "flagged": "Flagged"}
    titles |= {"recall": "Recall"} if "auc" in table else {}
    values = table[[key for key in titles if key in table]].rename_axis(None)
    forms = {"rows": "{:,}".format, "auc": _auc}
    cells = pd.DataFrame({key: it.map(forms.get(str(key), percent), na_action="ignore") for key, it in values.items()})
    return Grid(cells.astype(object).fillna("").rename(columns=titles), values=values.rename(columns=titles))


def periods_section(found: LaterValidation) -> Section | None:
    monitor, saved = found.monitor, found.scores.saved
    if monitor.date is None:
        return None
    table, period, model, focus = monitor.periods, monitor.period, saved.model, saved.policy.focus
    label, before, flagged = saved.classes[focus], saved.development, None
    if alike := _counted_alike(saved):
        caught, actual, alarms, others = _counts(alike, focus)
        flagged = (caught + alarms) / max(actual + others, 1)
    figures = [
        charts.auc_by_period_chart(table, period, model, before.metrics.get("auc") if before else None),
        charts.rates_chart(table, model, label, period, is_period=True),
        charts.flagged_by_period_chart(table, period, model, flagged),
    ]
    moved, by_column = "", None
    if (shifts := monitor.period_stability) is not None:
        places = [list(shifts["column"]).index(column) for column in monitor.columns]
        names = [SCORE, *(f"'{name}'" for name in monitor.columns[1:])]
        psi, has_moved = (
            pd.DataFrame(shifts[key].to_numpy().reshape(len(table), -1)[:, places], table.index, names)
            for key in ("psi", "moved")
        )
        figures.append(charts.psi_by_period_chart(psi.iloc[:, :_MOST_LINES], period, model))
        firsts = [
            f"{'the score' if name == SCORE else name} in {it.idxmax()}" for name, it in has_moved.items() if it.any()
        ]
        moved = (
            f"First shifted from development: {joined(firsts, 5)}."
            if firsts
            else f"No column has clearly shifted in any {period}."
        )
        cells = psi.map("{:.2f}".format) + has_moved.map(lambda it: " shifted" * it)
        grid = Grid(cells.T[: _MOST_FOLLOWED + 1].rename_axis(columns=None), values=psi.T)
        by_column = Section(f"Each column's PSI by {period}", [grid], folded=True)
    undated = f" Left out here for having no date: {counted(monitor.undated, 'row')}." * bool(monitor.undated)
    caption = (
        "Bars are 95% intervals, so about one in twenty misses its mark by chance. "
        f"A {period} with too few rows of a class has no AUC. Recent rows may not have had time to become '{label}'."
    )
    lead = f"Each {period} is that of '{monitor.date}'.{undated} {moved}".strip()
    tabled = Section(f"The figures by {period}", [_formatted(table, label)], folded=True)
    return Section(f"By {period}", [lead, Panels(figures, 2), Caption(caption), tabled, by_column])


def bins_section(found: LaterValidation, column: str | None) -> Section:
    """Of one of the monitor's columns, or with None of the score."""
    monitor, saved = found.monitor, found.scores.saved
    bins, focus = monitor.bins(column), saved.policy.focus
    label = saved.classes[focus]
    name = f"Probability of '{label}'" if column is None else column
    figures = [
        charts.bin_shares_chart(bins, name, saved.model),
        charts.rates_chart(bins, saved.model, label, name, is_period=False),
    ]
    tables = [_formatted(bins, label)]
    if monitor.date:
        shares = monitor.bins_by_period(column)
        tables.append(Grid(shares.map(percent), values=shares))
    caption = (
        "The bins are those of the development rows. The first chart shows where rows have shifted, and the second "
        "where the model is now wrong, with 95% intervals."
    )
    title = "The bins as a table" + f", and their shares by {monitor.period}" * bool(monitor.date)
    return Section(
        SCORE if column is None else column, [Panels(figures, 2), Caption(caption), Section(title, tables, folded=True)]
    )


def recalibration_text(old: SavedModel, new: SavedModel) -> str:
    assert new.parent
    assert new.development
    parent, focus, line = (
        new.parent,
        new.policy.focus,
        f"a slope of {new.parent.slope:.3f} and an intercept for each class",
    )
    if len(new.classes) == 2:
        line = f"an intercept of {parent.intercepts[focus]:z.3f} and a slope of {parent.slope:.3f} on the log-odds"
    rows = counted(parent.rows, "row")
    sentences = [f"Version {fingerprint(new)} corrects {parent.fingerprint} with {line}, fitted to {rows}."]
    if new.scorecard:
        sentences.append("Every row keeps its points, and the odds that they stand for change.")
    elif len(new.classes) == 2:
        sentences.append("It ranks rows as before.")
    if old.policy.by_row or (old.threshold is not None and threshold_is_a_risk(old)):
        sentences.append("It acts at the same risk as before, so it may flag other rows.")
    elif old.threshold is not None:
        sentences.append("Its threshold has moved with the scores, so that it flags as many rows as before.")
    sentences.append(f"With {_rule(new)}, it {_catches(new.development, new)} here. Validate it on the next rows.")
    return " ".join(sentences)

"""One model's performance within the groups that a column makes, whether or not the model uses that column."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.analysis.decisions import decision_rule, thresholds_of
from engine.analysis.disclosure import listed_levels
from engine.analysis.leaks import unused_leaks
from engine.analysis.result import Result
from engine.errors import format_numbers, unknown
from engine.evaluation.assessment import Assessment, assess
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.scored import HeldOutScores
from engine.features.cut_points import range_labels
from engine.features.question import outcome_columns
from engine.features.sampling_columns import sampling_columns
from engine.tables.lookup import column_named, numbers

MOST_SUBGROUPS = 12
FEWEST_ROWS = 10
_DEMOGRAPHIC = re.compile(r"(?<![a-z])(age|sex|gender|race|ethnic\w*|site|cent(re|er)|region)(?![a-z])|성별|나이|연령")


@dataclass(frozen=True, eq=False)
class Subgroup:
    label: str
    rows: int
    positives: int  # the rows of the class in focus
    share: float  # of that class, by any weights
    assessment: Assessment | None  # none for fewer than FEWEST_ROWS


def subgroup_columns(result: Result) -> list[str]:
    """The columns that can make subgroups: any that look demographic, then the other categories, then the numbers."""
    table, design = result.evaluated.table, result.prepared.design
    taken = {*outcome_columns(table, design.selections[-1].names[design.target]), design.settings.fold_column}
    taken |= set(sampling_columns(design.settings).values())
    names = [name for name, kind in table.kinds.items() if kind in ("categorical", "numeric") and name not in taken]
    return sorted(names, key=lambda name: (not _DEMOGRAPHIC.search(name.casefold()), table.kinds[name] == "numeric"))


def usual_subgroup_columns(result: Result, most: int = 4) -> list[str]:
    """Those to show unasked: the demographic ones and short categories, or failing those the first column."""
    table, every, leaks = result.evaluated.table, subgroup_columns(result), unused_leaks(result)
    names = [name for name in every if name not in leaks] or every

    def short(name: str) -> bool:
        return table.kinds[name] == "categorical" and 2 <= len(table.labels(name).categories) <= MOST_SUBGROUPS

    return [name for name in names if short(name) or _DEMOGRAPHIC.search(name.casefold())][:most] or names[:1]


def subgroups(result: Result, model: str, column: str) -> list[Subgroup]:
    """Every measured row is in one subgroup, and is classified by the model's rule for new rows."""
    evaluated, posterior = result.evaluated, result.scored[model].log_posterior
    column = column_named(evaluated.table, column)
    if column not in (usable := subgroup_columns(result)):
        raise unknown("column that makes subgroups", column, usable)
    labels, codes = _grouping(result, column)
    rule, found = decision_rule(result, model), []
    for code, label in enumerate(labels):
        rows, assessment = np.flatnonzero(codes == code), None
        sampling, positive = evaluated.sampling[rows], evaluated.truth[rows] == result.focus
        others, positives = sampling.observations(positive.astype(int), 2).tolist()
        if others + positives >= FEWEST_ROWS:
            scores = HeldOutScores(posterior[:, rows], _among(evaluated, rows))
            assessment = assess(scores, result.focus, thresholds_of(result)[model], rule)
        if len(rows):
            share = float(np.average(positive, weights=sampling.weights))
            found.append(Subgroup(label, others + positives, positives, share, assessment))
    return found


def _among(evaluated: EvaluatedRows, rows: np.ndarray) -> EvaluatedRows:
    among = replace(
        evaluated,
        positions=evaluated.positions[rows],
        truth=evaluated.truth[rows],
        sampling=evaluated.sampling[rows],
        bounds=np.unique(np.searchsorted(rows, evaluated.bounds)),
        groups=None if evaluated.groups is None else np.unique(evaluated.groups[rows], return_inverse=True)[1],
    )
    # A small subgroup hardly shapes the other folds' fits, so its intervals need no widening for that.
    is_small = 4 * len(rows) <= len(evaluated)
    return among.as_one_test_set() if is_small and evaluated.split.cross_validated else among


def _grouping(result: Result, column: str) -> tuple[list[str], np.ndarray]:
    """The subgroups' labels, and each measured row's place among them. Numbers are cut into thirds."""
    table, positions = result.evaluated.table, result.evaluated.positions
    if table.kinds[column] == "numeric" and table.frame[column].nunique() > 5:
        values = numbers(table, column)[positions]
        known = np.isfinite(values)
        thirds = np.quantile(values[known], [1 / 3, 2 / 3], method="lower") if known.any() else [0]
        digits = 3 + int(np.log10(np.abs(thirds).max() / np.ptp(thirds) + 1)) if np.ptp(thirds) else 15
        cuts = list(dict.fromkeys(format_numbers(thirds, digits)))
        labels = [label.capitalize() for label in range_labels(cuts)]
        codes = np.where(known, np.searchsorted([float(cut.replace(",", "")) for cut in cuts], values), len(labels))
        return [*labels, "Blank"], codes
    levels: pd.Categorical = table.labels(column)[positions]
    counts = result.evaluated.sampling.observations(levels.codes + 1, len(levels.categories) + 1)[1:]
    kept = listed_levels(counts, MOST_SUBGROUPS)
    places = np.full(len(counts) + 1, len(kept))
    places[kept], places[-1] = np.arange(len(kept)), len(kept) + 1
    return [*levels.categories[kept], "All other levels", "Blank"], places[levels.codes]

"""Who is in the data: the rows from read to used, their characteristics, and how a model does in each subgroup."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from engine.analysis.characteristics import Characteristic, characteristics, cohorts, row_flows, rows_by_class
from engine.analysis.disclosure import FEWEST_IN_LEVEL
from engine.analysis.result import Result
from engine.analysis.subgroups import FEWEST_ROWS, Subgroup, subgroups, usual_subgroup_columns
from engine.errors import counted, format_number, quoted
from engine.evaluation.metrics import METRICS, percent
from engine.features.design import Selection
from engine.present.data.recipe import flow_diagram, recipe_section
from engine.present.sections import Caption, Grid, Method, Notes, Section
from engine.present.wording import measured_on, metric_cell
from engine.settings import model_name
from engine.tables.ordering import in_natural_order, natural_places

MOST_COLUMNS, MOST_CLASSES = 40, 6
# By convention, two groups whose standardised difference is under this are alike.
NEGLIGIBLE = 0.1
_DIFFERENCE = "Standardised difference"
_ROWS_LOST_IN_READING = ("sample", "skipped_rows", "counts")
_WEIGHTED = "Counts are of the rows in the sample. Shares and the other figures are weighted."
_TITLE = "Performance by subgroup"


def row_flow_section(result: Result) -> Section:
    flows, groups = row_flows(result), cohorts(result)
    read, used = sum(flow.read for flow in flows), sum(flow.used for flow in flows)
    fates = ("used",) if len(flows) == 1 else ("used for development", "used for the test")
    diagrams = [flow_diagram(*pair) for pair in zip(flows, fates, strict=True)]
    fate = "all were used" if read == used else f"{read - used:,} left out and {used:,} used"
    counts = pd.DataFrame(
        {name: rows.sampling.observations(rows.truth, len(result.classes)) for name, rows in groups.items()},
        index=[f"'{label}'" for label in result.classes],
    )
    shown = counts.astype(str)
    for name, rows in groups.items():
        totals = rows.sampling.tally(rows.truth, len(result.classes))
        shown[name] = _counts_and_shares(counts[name], totals / totals.sum())
    shown.loc["All"] = [f"{n:,}" for n in counts.sum()]
    return Section(
        "From rows read to rows used",
        [
            f"{counted(read, 'row')} were read, {'and ' * (read == used)}{fate}.",
            Notes([note for note in result.notes if note.code in _ROWS_LOST_IN_READING]),
            *(diagrams if any(diagram.exits for diagram in diagrams) else ()),
            Grid(shown.rename(columns=lambda name: f"{name} rows"), values=counts),
            Caption(_WEIGHTED) if not result.evaluated.sampling.is_frequency else None,
            recipe_section(result.settings),
        ],
    )


def characteristics_section(result: Result) -> Section:
    """Each predictor by class, in the development rows."""
    title, groups = "Characteristics by class", rows_by_class(result)
    largest = sorted(groups, key=lambda label: -len(groups[label].truth))[:MOST_CLASSES]
    shown = {f"'{label}'": groups[label] for label in in_natural_order(groups) if label in largest}
    scope = "Development rows." + f" The {MOST_CLASSES} largest classes are shown." * (len(shown) < len(groups))
    return _compared(title, result, shown, "classes", scope)


def cohort_section(result: Result) -> Section:
    """Each predictor in the development rows and in the test rows."""
    title, groups = "Characteristics by cohort", cohorts(result)
    if len(groups) < 2:
        why = "There is one cohort. A test file, a split in time or a holdout gives a second to set beside it."
        return Section.not_applicable(title, why)
    return _compared(title, result, groups, "development and test rows", "")


def _compared(title: str, result: Result, groups: Mapping[str, Selection], between: str, scope: str) -> Section:
    features = result.prepared.design.features
    found = characteristics(features, list(groups.values()), MOST_COLUMNS)
    sizes = np.array([rows.observations for rows in groups.values()])
    table = pd.DataFrame(
        [row for each in found for row in _rows(each, sizes)],
        columns=[
            "Column",
            *(f"{name}\n{counted(size, 'row')}" for name, size in zip(groups, sizes, strict=True)),
            _DIFFERENCE,
        ],
    )
    differing = sorted((each for each in found if each.difference >= NEGLIGIBLE), key=lambda each: -each.difference)
    lead = f"No predictor differs by {NEGLIGIBLE} or more between the {between}."
    if differing:
        lead = f"The {between} differ most in {quoted([each.column for each in differing[:3]])}."
    caption = [
        scope,
        "Numbers are the mean (standard deviation), over the median [quartiles]. Categories are counts and shares of "
        f"the rows that are not blank. A standardised difference is the gap in standard deviations; under {NEGLIGIBLE} "
        "is usually thought negligible.",
        _WEIGHTED * (not result.evaluated.sampling.is_frequency),
        "It is the largest between any two classes." * (len(groups) > 2),
        f"Of {len(features):,} predictors these {len(found)} differ most, and some will do so by chance alone."
        * (len(found) < len(features)),
    ]
    return Section(title, [lead, Grid(table, index=False), Caption(" ".join(filter(None, caption)))])


def _rows(found: Characteristic, sizes: np.ndarray) -> list[list[str]]:
    difference = {np.inf: "no overlap"}.get(found.difference, f"{found.difference:.2f}".replace("nan", "undefined"))
    if found.statistics is not None:
        rows = [[found.column, *(_spread_text(spread, found.is_date) for spread in found.statistics), difference]]
    else:
        assert found.counts is not None
        assert found.shares is not None
        rows = [[found.column, *[""] * len(sizes), difference]]
        levels, order = (*in_natural_order(found.levels), "All other levels"), [*natural_places(found.levels), -1]
        for level, counts, shares in zip(levels, found.counts.T[order], found.shares.T[order], strict=True):
            rows += [_count_row(level, counts, shares)] if counts.any() else []
    return [*rows, _count_row("Blank", found.blanks, found.blank_shares)] if found.blanks.any() else rows


def _count_row(label: str, counts: np.ndarray, shares: np.ndarray) -> list[str]:
    return [f"\u2003{label}", *_counts_and_shares(counts, shares), ""]


def _counts_and_shares(counts: np.ndarray, shares: np.ndarray) -> list[str]:
    return ["0" if np.isnan(share) else f"{n:,} ({percent(share)})" for n, share in zip(counts, shares, strict=True)]


def _spread_text(spread: np.ndarray, is_date: bool) -> str:
    mean, deviation, *quartiles = spread
    if np.isnan(mean):
        return "all blank"
    # A year or a postcode needs more figures than three to show its spread.
    digits = 3 + int(np.log10(abs(mean) / deviation + 1)) if 0 < deviation < np.inf else 6
    centre, low, median, high = (
        str(np.datetime64(round(value), "D")) if is_date else format_number(value, digits, deviation)
        for value in (mean, *quartiles)
    )
    width = "one row" if np.isnan(deviation) else format_number(deviation) + " days" * is_date
    return f"{centre} ({width})\n{median} [{low} to {high}]"


def subgroup_section(result: Result, model: str, columns: Sequence[str] = ()) -> Section:
    """A table for each of `columns`: by default the demographic ones and the short categories."""
    columns = columns or usual_subgroup_columns(result)
    if not columns:
        return Section.not_applicable(
            _TITLE, "The table has no column of categories or numbers to make subgroups from."
        )
    rule = (
        "its threshold for new rows"
        if result.binary
        else "its predicted classes, and recall is averaged over the classes present"
    )
    caption = (
        f"Rates are {model_name(model)}'s at {rule}. Each interval is for one subgroup alone, so among many some will "
        f"stand apart by chance. A subgroup of under {FEWEST_ROWS} rows is only counted, and levels of under "
        f"{FEWEST_IN_LEVEL} rows are pooled."
    )
    small_print = Caption(f"Small figures are 95% intervals. {measured_on(result)}"), Method(caption)
    return Section(_TITLE, [*(_by_column(result, model, column) for column in columns), *small_print])


def _by_column(result: Result, model: str, column: str) -> Section:
    found = subgroups(result, model, column)
    keys = (
        ("auc", "recall", "specificity", "precision", "observed_expected")
        if result.binary
        else ("auc", "recall", "error")
    )
    table = pd.DataFrame({"Rows": [f"{each.rows:,}" for each in found]}, [each.label for each in found])
    if result.binary:
        table[f"'{result.positive}'"] = [_outcome_cell(each) for each in found]
    for key in keys:
        table[METRICS[key].name] = [each.assessment and metric_cell(each.assessment, key) for each in found]
    return Section(f"By '{column}'", [_range_text(found), Grid(table.fillna(""))])


def _outcome_cell(subgroup: Subgroup) -> str:
    if subgroup.rows < FEWEST_IN_LEVEL:
        return ""
    return f"{subgroup.positives:,}\n{percent(subgroup.share)}"


def _range_text(found: Sequence[Subgroup]) -> str | None:
    measured = [(each.assessment.metrics["auc"], each.label) for each in found if each.assessment]
    ranked = sorted((auc, label) for auc, label in measured if auc is not None)
    if len(ranked) < 2:
        return None
    (low, worst), (high, best) = ranked[0], ranked[-1]
    return f"AUC runs from {low:.3f} ('{worst}') to {high:.3f} ('{best}')."

"""Find the columns that look like counts, survey weights, strata or sampling units, and so like no predictor.

A name alone seldom settles it, since 'weight' is mostly a body's and 'frequency' a customer's. So a common name needs
the values, or the rest of the table, to agree.
"""

import re
from weakref import WeakKeyDictionary

import numpy as np

from engine.errors import Note, phrase
from engine.tables.table import Table

_WEIGHT = "(weights?|wt|wgt|wght)"
_NAMES = {
    "counts": r"n|counts?|freq|frequency|n ?(obs|people|persons|patients|subjects|cases)|빈도|도수",
    # The short names are those of NHANES, IPUMS, ACS, CPS, BRFSS, GSS, ESS and KNHANES.
    "weights": rf"(survey|svy|sampling|sample|samp|design|row|analysis|probability|p|ip) ?{_WEIGHT}|ipt?w|.*가중치"
    r"|wt[a-z]{2,4}(\dyr|prp)|(per|hh|final|llcp)wt|p?wgtp\d*|fnlwgt|wtss(all|nr|ps)?|[da]n?weight|pspwght"
    r"|wt (itvex|tot)",
    "maybe weights": rf"p?w|((final|person|household|case) )?{_WEIGHT}",
    "strata": r"(.* )?strat(um|a)( .*)?|sdmvstra|kstrata|ststr|층",
    "group": r"(.* )?psu( .*)?|sdmvpsu|(primary )?sampling unit|조사구",
    "maybe group": r"(unit|cluster)( id)?",
}
_ANY_NAME = re.compile("|".join(f"(?P<{role.replace(' ', '_')}>{pattern})" for role, pattern in _NAMES.items()))
# The code of each note, and the setting that it asks for.
HINT_CODES = {f"likely_{role}": role for role in ("counts", "weights", "strata", "group")}
_HEAVIER_THAN_PEOPLE = 700
_MOST_TABULATED = 12
_found: WeakKeyDictionary[Table, dict[str, str]] = WeakKeyDictionary()


def likely_sampling_columns(table: Table) -> dict[str, str]:
    """For each such column, the setting that it seems to be meant for."""
    if table not in _found:
        _found[table] = _search(table)
    return _found[table]


def _search(table: Table) -> dict[str, str]:
    named: dict[str, list[str]] = {role: [] for role in _ANY_NAME.groupindex}
    for name in table.kinds:
        if match := _ANY_NAME.fullmatch(re.sub(r"[\W_]+", " ", name).strip().casefold()):
            named[str(match.lastgroup)].append(name)
    has_design = bool(named["strata"] or named["group"])
    weights = [name for name in named["weights"] if len(_amounts(table, name))]
    weights = weights or [name for name in named["maybe_weights"] if _are_weights(table, name, has_design)]
    found = {name: "counts" for name in named["counts"] if _counts_the_rest(table, name)}
    found |= dict.fromkeys([*weights, *(name for name, known in table.formats.items() if known.row_weights)], "weights")
    if weights or (named["strata"] and named["group"]):
        units = named["group"] or named["maybe_group"] * bool(named["strata"])
        found |= dict.fromkeys(named["strata"], "strata") | dict.fromkeys(units, "group")
    return found


def _amounts(table: Table, name: str) -> np.ndarray:
    """A column's numbers, or none if any is negative or they only say yes or no."""
    values = table.frame[name].dropna().to_numpy() if table.frame[name].dtype.kind == "f" else np.empty(0)
    return values if len(values) and values.min() >= 0 and not np.isin(values, (0, 1)).all() else values[:0]


def _are_weights(table: Table, name: str, has_design: bool) -> bool:
    if not len(values := _amounts(table, name)):
        return False
    least, typical, most = np.quantile(values[values > 0], [0, 0.5, 1])
    if abs(values.mean() - 1) < 0.002:
        return True
    if name.casefold() in ("w", "pw"):
        return has_design or (typical > _HEAVIER_THAN_PEOPLE and most > 5 * least and bool((values % 1).any()))
    return has_design and not 10 < typical < _HEAVIER_THAN_PEOPLE


def _counts_the_rest(table: Table, name: str) -> bool:
    """Whether the other columns make a cross-tabulation: their values repeat, and each cell has as many lines."""
    values = _amounts(table, name)
    others = [other for other, kind in table.kinds.items() if other != name and kind != "identifier"]
    if not len(values) or (values % 1).any() or not 2 <= len(others) <= _MOST_TABULATED:
        return False
    levels = table.frame[others].nunique(dropna=False)
    if levels.max() > len(table) // 2 + 2 or np.log(levels).sum() > np.log(1000 * len(table)):
        return False
    lines = table.frame.groupby(others, dropna=False, observed=True).size()
    return bool(lines.min() == lines.max())


def sampling_hint(name: str, role: str, given: str | None) -> Note:
    """`given` is the column that already has this role, as when a survey has weights for each of its parts."""
    if given:
        message = "{column} looks like part of the same design as {columns}, so it is not a feature unless you name it."
        return Note.of("design_column", message, column=name, columns=[given])
    what, how = {
        "counts": (phrase("a count of the rows that each line stands for"), phrase("counts {setting:counts}")),
        "weights": (phrase("a survey's weights"), phrase("weights {setting:weights}")),
        "strata": (phrase("a survey's strata"), phrase("strata {setting:strata}")),
        "group": (phrase("a survey's sampling units"), phrase("the units to keep together {setting:group}")),
    }[role]
    return Note.of(
        f"likely_{role}",
        "{column} looks like {what}, so it is not used as a feature. If it is, the figures are wrong until you give it "
        "as {how}. If not, name it among the features {setting:features}.",
        column=name,
        what=what,
        how=how,
    )

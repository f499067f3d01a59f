"""Columns whose values follow the class more closely than anything known beforehand does."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.special import bdtr, gammaln

from engine.errors import Note, phrase
from engine.evaluation.leaks.columns import BLANK, Suspect, TrainingColumns, evenly
from engine.features.positive import positive_class

# A column gives the class away if, alone, it makes at most this share of the baseline's mistakes.
LEAK_ERRORS = 0.02
_SCREEN_ROWS = 48
# A column is one-way if it marks this share of the event's rows, or of another class's, and the rest of the rows at
# no more than a hundredth of that rate.
_EVENT_SHARE, _OTHER_SHARE, _RATE_RATIO = 0.05, 0.5, 0.01
_ALPHA = 1e-4
# An honest sign can be this many times as common in one class, so the counts must rule that out too.
_HONEST_RATIO, _HONEST_ALPHA = 10, 0.05


def giving_away(columns: TrainingColumns) -> Iterator[Suspect]:
    counts, truth = columns.all_counts, columns.all_truth
    allowed = LEAK_ERRORS * (len(truth) - counts.max())
    # With few rows some column sorts the classes by luck: K! of all the orders of the labels do.
    log_p_value = gammaln(len(counts) + 1) + gammaln(counts + 1).sum() - gammaln(len(truth) + 1)
    if len(truth) - counts.max() < 5 or log_p_value + np.log(len(columns.design.features)) > np.log(1e-3):
        return
    for names, block in columns.blocks():
        for name, sample, is_sorting in zip(names, block, _sorting(columns, block), strict=True):
            is_amount = columns.is_amount(name)
            if is_amount and not is_sorting:
                continue
            if not is_amount and _level_errors(sample, columns.truth, 0) > 0.1 * len(sample):
                continue
            values = columns.values(name, all_rows=True)
            errors = _amount_errors(values, truth) if is_amount else _level_errors(values, truth)
            if errors <= allowed:
                reason = "alone reveals the class, in {right:,} of {rows:,} rows"
                yield Suspect(name, "gives_away", phrase(reason, right=round(len(truth) - errors), rows=len(truth)))


def _sorting(columns: TrainingColumns, block: np.ndarray) -> np.ndarray:
    """A screen on a few rows of each class: the columns along which the class seldom changes."""
    runs = zip(columns.starts, columns.counts, strict=True)
    few = np.concatenate([start + evenly(np.arange(count), _SCREEN_ROWS) for start, count in runs])
    few = few[np.random.RandomState(0).permutation(len(few))]  # or tied values would look sorted
    ordered = columns.truth[few][np.argsort(block[:, few], axis=1, kind="stable")]
    return (np.diff(ordered, axis=1) != 0).sum(axis=1) <= 2 * len(columns.counts) + 0.12 * len(few)


def _level_errors(values: np.ndarray, truth: np.ndarray, unproven: int = 1) -> float:
    """Mistakes made by answering each value with its commonest class. A value seen once has predicted nothing."""
    codes, classes = np.unique(values, return_inverse=True)[1], truth.max() + 1
    counts = np.bincount(codes * classes + truth, minlength=(codes.max() + 1) * classes).reshape(-1, classes)
    sizes = counts.sum(axis=1)
    return float((sizes - counts.max(axis=1) * (sizes > unproven)).sum())


def _amount_errors(values: np.ndarray, truth: np.ndarray) -> float:
    """Mistakes made by giving a class to each stretch of the number line, to each of a few values, or to the blanks."""
    blank = values == BLANK
    known, classes = values[~blank], truth[~blank]
    errors = float(blank.sum() - np.bincount(truth[blank], minlength=1).max())
    for lower, upper in pairwise(sorted((np.sort(known[classes == k]) for k in np.unique(classes)), key=np.median)):
        above = len(lower) - np.searchsorted(lower, lower, side="right")
        errors += min(len(lower), (above + np.searchsorted(upper, lower, side="right")).min())
    return min(errors, _level_errors(values if len(np.unique(known)) <= 30 else blank, truth))


def one_way(columns: TrainingColumns) -> Iterator[Suspect]:
    """Columns that are filled, or leave their usual value, or are blank or 0, in one class only."""
    counts = columns.counts
    event = positive_class(columns.classes, columns.all_counts, columns.design.settings).place
    is_event = (np.arange(len(counts)) == event) & (len(counts) == 2)
    least_shares = np.where(is_event, _EVENT_SHARE, _OTHER_SHARE)
    log_alpha = np.log(_ALPHA / len(columns.names))
    for names, block in columns.blocks():
        # Whichever class is marked, one of the two largest is not, and then its median is the usual value.
        by_class = np.split(block, columns.starts[1:], axis=1)
        usual = [np.sort(by_class[k])[:, (counts[k] - 1) // 2] for k in np.argsort(-counts, kind="stable")[:2]]
        tests = [(False, np.full(len(names), value)) for value in (BLANK, 0.0)] + [(True, value) for value in usual]
        for differs, value in tests:
            equal = block == value[:, None]
            marked = columns.by_class(equal) if equal.any() else np.zeros((len(names), len(counts)), int)
            marked = counts - marked if differs else marked
            elsewhere = marked.sum(axis=1, keepdims=True) - marked
            shares = marked / counts
            is_one_way = (shares >= least_shares) & (elsewhere / (counts.sum() - counts) <= _RATE_RATIO * shares)
            for j, k in np.argwhere(is_one_way):
                rest = counts.sum() - counts[k]
                if bdtr(elsewhere[j, k], marked[j].sum(), rest / (rest + _HONEST_RATIO * counts[k])) > _HONEST_ALPHA:
                    continue
                if _log_chance(marked[j, k], elsewhere[j, k], counts[k], counts.sum()) < log_alpha:
                    yield Suspect(names[j], "one_way", _one_way_reason(columns, names[j], k, differs, value[j]))


def _log_chance(inside: int, outside: int, members: int, rows: int) -> float:
    """That marks dealt at random fall so. Few lie outside the class, so this term is nearly all of Fisher's tail."""

    def ways(of: int, chosen: int) -> float:
        return gammaln(of + 1) - gammaln(chosen + 1) - gammaln(of - chosen + 1)

    return ways(members, inside) + ways(rows - members, outside) - ways(rows, inside + outside)


def _one_way_reason(columns: TrainingColumns, name: str, k: int, differs: bool, value: float) -> Note:
    marked = (columns.values(name, all_rows=True) == value) != differs
    inside = int(marked[columns.all_truth == k].sum())
    if value == BLANK:
        state = phrase("filled" if differs else "blank")
    elif value == 0:
        state = phrase("other than 0" if differs else "0")
    else:
        state = phrase("other than its usual value")
    return phrase(
        "is {state} in {marked:,} of the {members:,} rows of {label}, and in {others:,} of the other {rest:,}",
        state=state,
        marked=inside,
        members=columns.all_counts[k],
        label=columns.classes[k],
        others=int(marked.sum()) - inside,
        rest=len(marked) - columns.all_counts[k],
    )

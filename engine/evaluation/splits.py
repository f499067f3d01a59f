"""Which rows each model is fitted on, and which it is measured on."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.errors import FourfoldError, Note, counted, setting
from engine.features.design import Design, Selection
from engine.settings import Settings
from engine.tables.lookup import numbers

MOST_FOLDS = 1000
# Schemes with one fit, measured on rows that it never saw.
SINGLE_SPLITS = ("holdout", "time", "test")
# Those whose measured rows stand for later use, so that even a threshold is chosen without them.
EXTERNAL_SPLITS = ("time", "test")


@dataclass(frozen=True, eq=False)
class Split:
    """A fold for each row of a design. In a single split the first fold trains and the last is measured."""

    scheme: str  # cv, loo, train, or one of SINGLE_SPLITS
    fold: np.ndarray
    measured_on: str  # such as "held-out rows (10-fold cross-validation)"
    groups: np.ndarray | None = None
    notes: tuple[Note, ...] = ()
    times: np.ndarray | None = None  # in a split in time


def split_rows(design: Design) -> Split:
    settings = design.settings
    ways = {
        "a test file": design.test is not None,
        "a fold column": settings.fold_column is not None,
        "a split in time": settings.time_column is not None or settings.split_at is not None,
        f"validation '{settings.validation}'": settings.validation != "cv",
    }
    chosen = [way for way, asked in ways.items() if asked]
    if len(chosen) > 1:
        raise FourfoldError(f"Both {chosen[0]} and {chosen[1]} say which rows to measure on. Choose one of them.")
    truth, rows = design.train.truth, len(design.train.truth)
    if design.test is not None:
        return _test_file(design.train, design.test, settings.group)
    groups = None if settings.group is None else _group_numbers(design.train.labels(settings.group))
    if settings.fold_column is not None:
        return _by_column(design.train, settings.fold_column, groups, settings.group)
    if ways["a split in time"]:
        return _in_time(design.train, settings, groups)
    if settings.validation == "train":
        return Split("train", np.zeros(rows, int), "training rows (optimistic)", groups)
    if groups is not None and groups.max() == 0:
        raise FourfoldError(f"All rows share one value of '{settings.group}', so none can be held out. Choose another.")
    grouped = "" if groups is None else f", grouped by '{settings.group}'"
    if settings.validation == "holdout":
        fold = _holdout(truth, groups, settings.holdout, settings.seed)
        return Split("holdout", fold, f"held-out rows (a random {fold.mean():.0%}{grouped})", groups)
    if settings.validation == "loo" and groups is None:
        return Split("loo", np.zeros(rows, int), "held-out rows (leave-one-out)")
    if settings.validation == "loo" and groups is not None:
        _check_fold_count(int(groups.max()) + 1, str(settings.group))
        return Split("cv", groups, f"held-out rows (leaving out one '{settings.group}' at a time)", groups)
    units, unit = (rows, "row") if groups is None else (int(groups.max()) + 1, "group")
    folds, notes = min(settings.folds, units), []
    if folds < settings.folds:
        notes.append(Note("fewer_folds", f"There are only {counted(units, unit)}, so {folds} folds were used."))
    if groups is None:
        fold = stratified_folds(truth, folds, settings.seed)
    else:
        fold = _grouped_folds(truth, groups, np.ones(folds), settings.seed)
    return Split("cv", fold, f"held-out rows ({folds}-fold cross-validation{grouped})", groups, tuple(notes))


def development_split(design: Design) -> tuple[Design, Split]:
    """The training rows of an external split, in folds that keep groups whole and, in time, are stretches of it."""
    outer, train = split_rows(design), design.train
    kept = np.flatnonzero(outer.fold == 0)
    truth, seed = train.truth[kept], design.settings.seed
    groups = None if outer.groups is None else pd.factorize(outer.groups[kept])[0]
    times = None if outer.times is None else outer.times[kept]
    folds = min(design.settings.folds, len(kept) if groups is None else int(groups.max()) + 1)
    if folds < 2:
        raise FourfoldError(
            "A threshold cannot be chosen on the training rows, because they are all one group. "
            f"Set the threshold by hand {setting('threshold')}."
        )
    if times is not None and np.ptp(times) > 0:
        fold = time_blocks(times, groups, folds, kept)
    elif groups is not None:
        fold = _grouped_folds(truth, groups, np.ones(folds), seed)
    else:
        fold = stratified_folds(truth, folds, seed)
    inner = replace(design, train=replace(train, positions=train.positions[kept], truth=truth), test=None)
    return inner, Split("cv", fold, f"development rows ({folds}-fold cross-validation)", groups, times=times)


def time_blocks(times: np.ndarray, groups: np.ndarray | None, count: int, places: np.ndarray) -> np.ndarray:
    """Each row's stretch of `count` equal ones. Equal times go by the rows' `places`, and a group by its first row."""
    ranks = np.empty(len(times), np.intp)
    ranks[np.lexsort([places, times])] = np.arange(len(times))
    if groups is not None:
        ranks = np.unique(pd.Series(ranks).groupby(groups).transform("min"), return_inverse=True)[1]
    units = int(ranks.max()) + 1
    return ranks * min(count, units) // units


def _shuffled(size: int, seed: int) -> np.ndarray:
    # RandomState's stream is frozen across NumPy versions, so a link gives the same folds next year.
    return np.random.RandomState(seed).permutation(size)


def _shuffled_by_class(truth: np.ndarray, seed: int) -> np.ndarray:
    """The rows shuffled, then gathered by class in order of first appearance, so that spelling changes nothing."""
    order = _shuffled(len(truth), seed)
    return order[np.argsort(pd.factorize(truth)[0].astype(np.int16)[order], kind="stable")]


def stratified_folds(truth: np.ndarray, folds: int, seed: int) -> np.ndarray:
    fold = np.empty(len(truth), np.int16)
    turns = np.tile(np.arange(folds, dtype=np.int16), len(truth) // folds + 1)
    fold[_shuffled_by_class(truth, seed)] = turns[: len(truth)]
    return fold


def _holdout(truth: np.ndarray, groups: np.ndarray | None, share: float, seed: int) -> np.ndarray:
    if groups is not None:
        return _grouped_folds(truth, groups, np.array([1 - share, share]), seed)
    order, fold = _shuffled_by_class(truth, seed), np.zeros(len(truth), np.int16)
    starts = np.flatnonzero(np.diff(truth[order], prepend=-1))
    for members in np.split(order, starts[1:]):
        fold[members[: min(max(round(share * len(members)), 1), len(members) - 1)]] = 1
    if not fold.any():
        raise FourfoldError("Every class has one row, so none can be held out. Add rows, or measure on training rows.")
    return fold


def _grouped_folds(truth: np.ndarray, groups: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
    """Deal whole groups, the largest first, each to the fold that is shortest of the group's commonest class."""
    classes = pd.factorize(truth)[0]
    shape = (int(groups.max()) + 1, int(classes.max()) + 1)
    counts = np.bincount(groups * shape[1] + classes, minlength=shape[0] * shape[1]).reshape(shape)
    order = _shuffled(len(counts), seed)
    order = order[np.argsort(-counts.sum(axis=1)[order], kind="stable")]
    sizes, main = counts.sum(axis=1).tolist(), (counts / counts.sum(axis=0)).argmax(axis=1).tolist()
    loads, totals, fold = np.zeros((shape[1], len(shares))), np.zeros(len(shares)), np.empty(len(counts), np.int16)
    for turn, group in enumerate(order.tolist()):
        need = (loads[main[group]] + 1e-9 * totals) / shares
        fold[group] = chosen = turn if turn < len(shares) else need.argmin()
        loads[:, chosen] += counts[group]
        totals[chosen] += sizes[group]
    return fold[groups]


def _group_numbers(labels: pd.Categorical) -> np.ndarray:
    """Numbered by first appearance. A row with a blank is a group of its own."""
    codes = labels.codes.astype(np.int64)
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def _check_fold_count(folds: int, name: str) -> None:
    if not 2 <= folds <= MOST_FOLDS:
        raise FourfoldError(
            f"'{name}' has {counted(folds, 'value')}, and to hold out each in turn it needs from 2 to {MOST_FOLDS:,}. "
            "Choose another column, or use ten folds with this one as the group."
        )


def _by_column(train: Selection, name: str, groups: np.ndarray | None, group: str | None) -> Split:
    fold = _group_numbers(train.labels(name))
    folds = int(fold.max()) + 1
    _check_fold_count(folds, name)
    if groups is not None and len(np.unique(groups * folds + fold)) > groups.max() + 1:
        raise FourfoldError(
            f"Rows that share a value of '{group}' lie in different folds of '{name}'. "
            "Drop the fold column to have grouped folds made, or drop the group."
        )
    return Split("cv", fold, f"held-out rows (the {folds} folds of '{name}')", groups)


def _in_time(train: Selection, settings: Settings, groups: np.ndarray | None) -> Split:
    if settings.time_column is None or settings.split_at is None:
        raise FourfoldError("A split in time needs both a time column and the date or year at which testing starts.")
    name, start = settings.time_column, settings.split_at.strip()
    column = train.table.frame[name]
    if column.dtype.kind not in "fM":
        raise FourfoldError(f"'{name}' holds neither dates nor numbers. Correct its type, or choose another column.")
    times = numbers(train.table, name)[train.which]
    fold = (times >= _moment(start, column.dtype.kind == "M", name)).astype(np.int16)
    if fold.all() or not fold.any():
        first, last = (
            f"{end:%Y-%m-%d}" if column.dtype.kind == "M" else f"{end:g}" for end in column.agg(["min", "max"])
        )
        raise FourfoldError(
            f"No rows lie {'before' if fold.all() else 'at or after'} {start}: '{name}' runs from {first} to {last}. "
            "Split at a time between those."
        )
    notes = []
    if groups is not None and (straddles := (fold == 1) & np.isin(groups, groups[fold == 0])).any():
        fold[(fold == 1) & ~straddles] = 2
        if not (fold == 2).any():
            raise FourfoldError(f"Every '{settings.group}' tested from {start} also occurs before it. Drop the group.")
        message = f"{counted(int(straddles.sum()), 'later row')} went untested: their '{settings.group}' occurs"
        notes.append(Note("straddling_groups", f"{message} in training too."))
    return Split("time", fold, f"held-out rows ('{name}' from {start} on)", groups, tuple(notes), times)


def _moment(text: str, is_date: bool, name: str) -> float:
    try:
        if not is_date:
            return float(text)
        if re.match(r"\d{4}(-|$)", text):
            return (pd.Timestamp(text).tz_localize(None) - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    except (ValueError, OverflowError):
        pass
    form = "a year such as 2005, or a date such as 2005-06-30" if is_date else "a number, such as 2005"
    raise FourfoldError(f"'{text}' is not a time that '{name}' can be split at. Give {form}.")


def _test_file(train: Selection, test: Selection, group: str | None) -> Split:
    fold = np.repeat(np.array([0, 1], np.int16), [len(train.truth), len(test.truth)])
    groups, notes = None, []
    if group is not None:
        labels = test.labels(group)
        groups = np.concatenate([_group_numbers(train.labels(group)), len(train.truth) + _group_numbers(labels)])
        if shared := set(labels.dropna()) & set(train.labels(group).dropna()):
            message = (
                f"Both tables hold {counted(len(shared), 'value')} of '{group}', so the results may be optimistic."
            )
            notes.append(Note("straddling_groups", message))
    return Split("test", fold, "held-out rows (the test table)", groups, tuple(notes))

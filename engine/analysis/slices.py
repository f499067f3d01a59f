"""A search for weak slices: rules of one or two conditions under which mistakes gather more than chance explains.

Every rule is tried at once. With H the sums in each pair of bins, and C the matrix of which bins meet which
condition, C H C' holds the sums under each pair of conditions, and its diagonal those under each single one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.special import entr, log_ndtr, xlogy

from engine.analysis.bins import Bins, Condition, columns_except
from engine.analysis.decisions import mistakes_of
from engine.analysis.leaks import unused_leaks
from engine.analysis.result import Result
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.held_out import Tick
from engine.evaluation.intervals import Interval
from engine.evaluation.mistakes import Mistakes
from engine.evaluation.paired import ALPHA
from engine.evaluation.rates import rates_by
from engine.expressions.labels import label_key
from engine.tables.table import Table
from engine.threads import one_blas_thread

MOST_SLICES = 8
SEARCHED_ROWS = 100_000
SEARCHED_COLUMNS = 200
PAIRED_COLUMNS = 30
LEAST_ROWS = 10
# A rate must be this many times the one that it is compared with to be worth a reader's time.
LEAST_RATIO = 1.25
_SHARES = np.array([2.5, 5, 10, 15, 20, 30, 40, 50, 60, 70, 80, 85, 90, 95, 97.5]) / 100
_MOST_LEVELS = 24
_PACKED = 2.0**18
_MOST_OVERLAP = 0.5


@dataclass(frozen=True, eq=False)
class Slice:
    """Its figures come from all measured rows."""

    conditions: tuple[Condition, ...]
    rows: int  # those at risk of the mistake
    errors: int
    rate: float
    interval: Interval
    share: float  # of all such mistakes
    excess: float  # mistakes beyond those at the overall rate
    expected: float  # by the model's own probabilities
    reading: str  # "worse" than the model expects, "hard" cases that it knows of, or "unclear"

    @property
    def rule(self) -> str:
        first, *rest = self.conditions
        more = (c.words.removeprefix("is ") if c.bins is first.bins else f"{c.bins.name} {c.words}" for c in rest)
        return " and ".join([f"{first.bins.name} {first.words}", *more])

    def met(self, evaluated: EvaluatedRows) -> np.ndarray:
        return _met(self.conditions, lambda bins: bins.codes(evaluated.positions))

    def to_dict(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "rows": self.rows,
            "errors": self.errors,
            "rate": self.rate,
            "low": self.interval[0],
            "high": self.interval[1],
            "share_of_errors": self.share,
            "excess": self.excess,
            "expected": self.expected,
            "reading": self.reading,
        }


SLICE_COLUMNS = ("rule", "rows", "errors", "rate", "low", "high", "share_of_errors", "excess", "expected", "reading")


def _met(conditions: Sequence[Condition], codes: Callable[[Bins], np.ndarray]) -> np.ndarray:
    return np.logical_and.reduce([condition.members[codes(condition.bins)] for condition in conditions])


def weak_slices(result: Result, model: str, kind: str = "errors", tick: Tick = lambda share: None) -> list[Slice]:
    """Over any column but the target and the leaks that were left out, since those would only find a class's rows."""
    leaks = set(map(label_key, unused_leaks(result)))
    names = [name for name in columns_except(result.evaluated.table, result.target) if label_key(name) not in leaks]
    return find_slices(result.evaluated, names, mistakes_of(result, model, kind), tick)


@one_blas_thread()
def find_slices(
    evaluated: EvaluatedRows, names: Sequence[str], mistakes: Mistakes, tick: Tick = lambda share: None
) -> list[Slice]:
    """The weak slices over these columns, with the most excess errors first."""
    if not 0 < mistakes.is_mistake.sum() < mistakes.at_risk.sum():
        return []
    rows = np.flatnonzero(mistakes.at_risk | (mistakes.probability > 0))
    if len(rows) > SEARCHED_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, SEARCHED_ROWS, replace=False))
    groups = None if evaluated.groups is None else evaluated.groups[rows]
    positions, sample = evaluated.positions[rows], mistakes[rows]
    columns, tried = _screen(evaluated, names, positions, sample, tick)
    if not columns:
        return []
    search = _Search(columns, tried, positions, sample, groups)
    found: list[tuple[Slice, np.ndarray]] = []
    all_codes = cache(lambda bins: bins.codes(evaluated.positions))
    # Surprises first, or one that lies inside a larger region of hard cases would be hidden by it.
    for surprising in (True, False):
        for conditions in search.rules(surprising):
            inside = _met(conditions, all_codes)
            covered = inside & mistakes.at_risk
            if all((covered & other).sum() <= _MOST_OVERLAP * (covered | other).sum() for _, other in found):
                found.append((_describe(conditions, inside, mistakes, evaluated, tried[len(conditions) - 1]), covered))
        tick(1.0)
    return sorted((weak for weak, _ in found if weak.excess > 0), key=lambda weak: -weak.excess)[:MOST_SLICES]


def _screen(
    evaluated: EvaluatedRows, offered: Sequence[str], positions: np.ndarray, sample: Mistakes, tick: Tick
) -> tuple[list[Bins], tuple[float, float]]:
    """The columns most promising on their own, and how many rules of one and of two conditions all columns allow."""
    # A slice goes into the report, so it is never one of many small levels, which may be people's names.
    every = [name for name in offered if not evaluated.table.format(name).small_levels]
    every = [name for name in every if name != evaluated.weight_column]
    ranked, singles, at_risk, made = [], 0.0, positions[sample.at_risk], sample.is_mistake[sample.at_risk]
    sampling, all_rows, all_errors = (
        sample.sampling[sample.at_risk],
        *map(sample.total, (sample.at_risk, sample.is_mistake)),
    )
    names = every if len(every) <= SEARCHED_COLUMNS else _most_related(evaluated.table, every, at_risk, made)
    for done, name in enumerate(names):
        bins = Bins.of(evaluated.table, name, at_risk, _SHARES, _MOST_LEVELS)
        codes, members = bins.codes(at_risk), np.array([condition.members for condition in bins.conditions()])
        sizes, errors = (
            members @ sampling.tally(codes, len(bins)),
            members @ sampling[made].tally(codes[made], len(bins)),
        )
        if usable := int(((sizes >= LEAST_ROWS) & (sizes < all_rows - 1e-6)).sum()):
            singles += usable * len(every) / len(names)
            ranked.append((-_rate_deviance(sizes, errors, all_rows, all_errors).max(), done, bins))
        tick(done / len(names) / 2)
    return [bins for *_, bins in sorted(ranked)[:PAIRED_COLUMNS]], (singles, max(singles * (singles - 1) / 2, 1))


def _most_related(table: Table, names: list[str], positions: np.ndarray, made: np.ndarray) -> list[str]:
    """Of very many columns: those that are no numbers, and then the numbers most correlated with the mistakes."""
    numeric = [name for name in names if table.kinds[name] == "numeric"]
    few = slice(None, None, len(positions) // 2000 + 1)
    values = table.frame[numeric].iloc[positions[few]].to_numpy(float)
    with np.errstate(all="ignore"):
        known = np.isfinite(values)
        values = np.where(known, values - np.where(known, values, 0).sum(axis=0) / known.sum(axis=0), 0)
        strength = np.nan_to_num(np.abs(made[few] @ values) / np.linalg.norm(values, axis=0))
    others = [name for name in names if table.kinds[name] != "numeric"][: SEARCHED_COLUMNS // 2 if numeric else None]
    return [*others, *(numeric[place] for place in np.argsort(-strength, kind="stable"))][:SEARCHED_COLUMNS]


def _rate_deviance(rows: np.ndarray, errors: np.ndarray, all_rows: float, all_errors: float) -> np.ndarray:
    """The likelihood ratio statistic of a higher rate inside than outside, and 0 where it is not higher."""

    def likelihood(size: Any, hits: Any) -> np.ndarray:
        return entr(np.maximum(size, 0)) - entr(np.maximum(hits, 0)) - entr(np.maximum(size - hits, 0))

    gain = (
        likelihood(rows, errors) + likelihood(all_rows - rows, all_errors - errors) - likelihood(all_rows, all_errors)
    )
    return np.where(errors * all_rows > rows * all_errors, np.maximum(2 * gain, 0), 0)


def _surprise_deviance(errors: Any, expected: Any) -> np.ndarray:
    """The same for more mistakes than expected, as Poisson counts, which vary at least as much as they really do."""
    expected = np.maximum(expected, 1e-9)
    return np.where(errors > expected, np.maximum(2 * (xlogy(errors, errors / expected) - errors + expected), 0), 0)


def _margin(deviance: Any, tried: Any) -> np.ndarray:
    """Above 0 where a one-sided test passes Bonferroni's bound. Single conditions get half of ALPHA, and pairs half."""
    return np.log(ALPHA / 2 / tried) - log_ndtr(-np.sqrt(deviance))


def _design_effect(residuals: np.ndarray, groups: np.ndarray | None, sample: Mistakes) -> float:
    """How many times the variance of a sum grows because rows in one group err together, or weigh unequally."""
    if groups is None or not residuals.any():
        return 1.0
    by_group = np.bincount(groups, sample.sampling.weighted(residuals))
    return max(float(by_group @ by_group / sample.total(np.square(residuals))), 1.0)


class _Search:
    def __init__(
        self,
        columns: list[Bins],
        tried: tuple[float, float],
        positions: np.ndarray,
        sample: Mistakes,
        groups: np.ndarray | None,
    ) -> None:
        self.tried, self.sample, self.groups = tried, sample, groups
        self.codes = {bins: bins.codes(positions) for bins in columns}
        self.starts = np.cumsum([0, *map(len, columns)])
        by_column = [bins.conditions() for bins in columns]
        self.conditions = [condition for conditions in by_column for condition in conditions]
        self.members = [np.array([condition.members for condition in conditions], float) for conditions in by_column]
        self.all_sums = self._sums(np.ones(len(positions), bool))

    def _sums(self, rows: np.ndarray) -> np.ndarray:
        """H for the rows at risk, the mistakes and the expected mistakes: shape (3, bins, bins), upper blocks only."""
        places = np.flatnonzero(rows)
        sample, starts = self.sample[places], self.starts
        codes, sums = [column.take(places) for column in self.codes.values()], np.zeros((3, starts[-1], starts[-1]))
        # Without weights one sum holds both the rows at risk and the expected mistakes, under half of _PACKED.
        is_packed, weighted = sample.sampling.weights is None, sample.sampling.weighted
        values = {2: sample.at_risk * _PACKED + sample.probability}
        if not is_packed:
            values = {0: weighted(sample.at_risk), 2: weighted(sample.probability)}
        wrong, of_wrong = [column[sample.is_mistake] for column in codes], sample.sampling[sample.is_mistake]
        for i, size in enumerate(np.diff(starts)):
            down, widest = slice(starts[i], starts[i + 1]), int(np.diff(starts).max())
            first, first_wrong = codes[i].astype(np.intp) * widest, wrong[i].astype(np.intp) * widest
            for j in range(i, len(codes)):
                across, kept = slice(starts[j], starts[j + 1]), np.s_[:, : starts[j + 1] - starts[j]]
                for k, each in values.items():
                    sums[k, down, across] = np.bincount(first + codes[j], each, size * widest).reshape(size, -1)[kept]
                sums[1, down, across] = of_wrong.tally(first_wrong + wrong[j], size * widest).reshape(size, -1)[kept]
        if is_packed:
            sums[0] = np.rint(sums[2] / _PACKED)
            sums[2] = np.maximum(sums[2] - _PACKED * sums[0], 0)
        return sums

    def _by_condition(self, sums: np.ndarray) -> np.ndarray:
        """C times the sums, a column's block at a time, because C is block diagonal."""
        blocks = np.split(sums, self.starts[1:-1], axis=1)
        return np.concatenate([members @ block for members, block in zip(self.members, blocks, strict=True)], axis=1)

    def rules(self, surprising: bool) -> list[tuple[Condition, ...]]:
        """The clearest rule, then the clearest among the rows that it leaves, and so on while any passes the test."""
        sums, left = self.all_sums.copy(), np.ones(len(self.sample.is_mistake), bool)
        found: list[tuple[Condition, ...]] = []
        while len(found) < MOST_SLICES and (conditions := self._best(sums, left, surprising)):
            found.append(conditions)
            taken = left & _met(conditions, self.codes.__getitem__)
            sums -= self._sums(taken)
            left &= ~taken
        return found

    def _best(self, sums: np.ndarray, left: np.ndarray, surprising: bool) -> tuple[Condition, ...]:
        at_risk, made = self.sample.at_risk & left, self.sample.is_mistake & left
        total = self.sample.total
        all_rows, all_errors, overall = (
            total(at_risk),
            total(made),
            total(self.sample.is_mistake) / total(self.sample.at_risk),
        )
        rows, errors, expected = self._by_condition(self._by_condition(sums).mT.copy()).mT
        weak = (rows >= LEAST_ROWS) & (errors >= min(LEAST_RATIO * overall, (1 + overall) / 2) * rows)
        first, second = np.nonzero(np.triu(weak & (errors >= LEAST_RATIO * expected) if surprising else weak))
        rows, errors, expected = rows[first, second], errors[first, second], expected[first, second]
        tried, deviance = np.where(first == second, *self.tried), _rate_deviance(rows, errors, all_rows, all_errors)
        if surprising:
            deviance = np.minimum(deviance, _surprise_deviance(errors, expected))
        margins = _margin(deviance, tried)
        if not (margins > 0).any():
            return ()
        best = int(margins.argmax())
        conditions = tuple(self.conditions[place] for place in dict.fromkeys([first[best], second[best]]))
        inside = _met(conditions, self.codes.__getitem__)
        residuals = at_risk * (inside - rows[best] / all_rows) * (made - all_errors / all_rows)
        effect = _design_effect(residuals, self.groups, self.sample)
        return conditions if _margin(deviance[best] / effect, tried[best]) > 0 else ()


def _describe(
    conditions: tuple[Condition, ...], inside: np.ndarray, mistakes: Mistakes, evaluated: EvaluatedRows, tried: float
) -> Slice:
    within = mistakes[inside]
    groups = None if evaluated.groups is None else evaluated.groups[inside]
    rows, errors, expected = map(within.total, (within.at_risk, within.is_mistake, within.probability))
    cell = np.zeros(len(inside), np.intp)
    rate = rates_by(cell, 1, mistakes.is_mistake, evaluated.groups, mistakes.sampling, inside & mistakes.at_risk)
    deviance = _surprise_deviance(errors, expected) / _design_effect(
        within.is_mistake - within.probability, groups, within
    )
    if errors < LEAST_RATIO * expected or _margin(deviance, 1) <= 0:
        reading = "hard"
    else:
        reading = "worse" if _margin(deviance, tried) > 0 else "unclear"
    total = mistakes.total(mistakes.is_mistake)
    excess = errors - rows * total / mistakes.total(mistakes.at_risk)
    interval = float(rate["low"][0]), float(rate["high"][0])
    counts = round(rows), round(errors), errors / rows
    return Slice(conditions, *counts, interval, errors / total, excess, expected, reading)

"""The runs that were tried on one table, and the difference between any two.

A run keeps figures and no rows, so it is small whatever the table's size. Its figures need no threshold.
"""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from engine.analysis.result import Result
from engine.evaluation.metrics import METRICS
from engine.evaluation.paired import ALPHA, Difference, DifferenceTest, MetricEstimate, PairedTest, usable_metric
from engine.settings import Settings

MAX_RUNS = 40
MAX_NAME_LENGTH = 60
RUN_METRICS = ("auc", "error", "log_loss", "brier")
_SKETCH_SIZE = 2048
_FIRST_SHARE = 0.8  # of the chance of a false difference, for the best models, which are the question that is asked


@dataclass(frozen=True)
class Setup:
    """What was asked, with the target and the features that it came to."""

    settings: Settings
    target: str
    features: tuple[str, ...]
    test_file: str | None = None

    @classmethod
    def of(cls, result: Result, test_file: str | None = None) -> Self:
        return cls(result.settings, result.target, tuple(it.name for it in result.prepared.design.features), test_file)


@dataclass(frozen=True, eq=False)
class RunFigures:
    estimates: Mapping[str, Mapping[str, MetricEstimate]]  # by metric and model, for the metrics that are defined
    tests: Mapping[str, DifferenceTest]
    inflation: Mapping[str, float]  # of each model's AUC's variance, by cross-validation
    row_count: int
    measured_on: str
    holds_out: bool
    too_few: bool
    rows: str  # a digest of the measured rows, with their classes and weights
    folds: str  # and one of how they were split

    @classmethod
    def of(cls, result: Result) -> Self:
        evaluated, estimates, tests = result.evaluated, {}, {}
        for metric in RUN_METRICS:
            if usable_metric(metric, result.scored.values())[0] == metric:
                test = PairedTest(evaluated, metric, positive=1)
                tests[metric] = DifferenceTest(metric, test.kind, test.units)
                estimates[metric] = {
                    model: _sketched(test.at_threshold(scores, 0.5)) for model, scores in result.scored.items()
                }
        lines, split = evaluated.table.lines[evaluated.positions], evaluated.split
        order = np.argsort(lines, kind="stable")
        weights = None if evaluated.weights is None else evaluated.weights[order]
        rows = _digest(evaluated.table.detected.sheet, lines[order], evaluated.truth[order], weights)
        folds = _digest(split.scheme, lines, evaluated.bounds, evaluated.groups, evaluated.free_units)
        facts = evaluated.observations, evaluated.measured_on, split.holds_out, evaluated.too_few
        inflation = {model: scores.variance_inflation for model, scores in result.scored.items()}
        return cls(estimates, tests, inflation, *facts, rows, folds)

    @property
    def nbytes(self) -> int:
        each = (estimate for of_metric in self.estimates.values() for estimate in of_metric.values())
        return sum(it.deviations.nbytes * (1 if it.wrong is None else 2) for it in each)

    def values(self, metric: str) -> dict[str, float]:
        return {model: estimate.value for model, estimate in self.estimates.get(metric, {}).items()}

    def best(self, metric: str) -> str:
        sign, values = 1 if METRICS[metric].higher_is_better else -1, self.values(metric)
        return max(values, key=lambda model: sign * round(values[model], 12))

    def matches(self, other: "RunFigures") -> bool:
        """Whether the same models made the same predictions, by whichever settings."""
        mine, theirs = self.values("brier"), other.values("brier")
        if (self.rows, self.folds, mine.keys()) != (other.rows, other.folds, theirs.keys()):
            return False
        return all(math.isclose(mine[model], theirs[model], rel_tol=1e-8, abs_tol=1e-15) for model in mine)


def _digest(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.astype(float).tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()


def _sketched(estimate: MetricEstimate) -> MetricEstimate:
    """Many deviations, summed with random signs into a fixed number of buckets: a count sketch.

    It is linear and the same for every run, so a difference keeps its variance, and its standard error to about 2%.
    """
    if (size := len(estimate.deviations)) <= _SKETCH_SIZE:
        return estimate
    signs = 2 * np.random.default_rng(0).integers(2, size=size, dtype=np.int8) - 1
    padded = np.pad(estimate.deviations * signs, (0, -size % _SKETCH_SIZE))
    return MetricEstimate(estimate.value, padded.reshape(-1, _SKETCH_SIZE).sum(axis=0).astype(np.float32))


@dataclass(frozen=True, eq=False)
class Run:
    number: int  # from 1, in the order in which they were first tried
    setup: Setup  # as it was last used, so with its latest threshold
    figures: RunFigures
    origin: tuple[int, Setup] | None = None  # the run that it was made from
    name: str = ""


@dataclass(frozen=True, eq=False)
class History:
    runs: tuple[Run, ...] = ()  # by number
    current: int = 0
    tried: int = 0  # including those that were dropped to keep within MAX_RUNS

    def get(self, number: int) -> Run | None:
        return next((run for run in self.runs if run.number == number), None)

    @property
    def nbytes(self) -> int:
        """A name of a feature is put at 100 bytes."""
        return sum(run.figures.nbytes + 100 * len(run.setup.features) + 10_000 for run in self.runs)

    def with_run(self, setup: Setup, figures: RunFigures) -> Self:
        """Return to the run that has these figures, or else add one. The oldest without a name makes room for it."""
        if known := next((run for run in self.runs if run.figures.matches(figures)), None):
            return replace(self._with(replace(known, setup=setup)), current=known.number)
        before, number, runs = self.get(self.current), self.tried + 1, list(self.runs)
        if len(runs) >= MAX_RUNS:
            runs.remove(min(runs, key=lambda run: (bool(run.name), run is before, run.number == 1)))
        run = Run(number, setup, figures, (before.number, before.setup) if before else None)
        return replace(self, runs=(*runs, run), current=number, tried=number)

    def with_name(self, number: int, name: str) -> Self:
        run = self.get(number)
        return self._with(replace(run, name=" ".join(name.split())[:MAX_NAME_LENGTH])) if run else self

    def _with(self, changed: Run) -> Self:
        return replace(self, runs=tuple(changed if run.number == changed.number else run for run in self.runs))


@dataclass(frozen=True)
class RunGap:
    """One model of the second run against one of the first."""

    models: tuple[str, str]
    values: tuple[float, float]
    difference: Difference | None = None  # second minus first, if the runs are paired
    outcome: str = "untested"  # or better, worse or unclear, allowing for the number of gaps


@dataclass(frozen=True)
class RunComparison:
    metric: str
    obstacle: str | None  # to a test: rows, folds, training_rows or too_few
    gaps: tuple[RunGap, ...]  # each run's best model first, and then each other model against itself


def deciding_metric(asked: str, *runs: RunFigures) -> str:
    """The one asked for if all the runs have it, and else the first that they do have."""
    return next(key for key in (asked, "auc", "log_loss", "brier") if all(key in run.estimates for run in runs))


def compare_runs(first: RunFigures, second: RunFigures, metric: str = "auc") -> RunComparison:
    metric = deciding_metric(metric, first, second)
    before, after = first.estimates[metric], second.estimates[metric]
    pairs = dict.fromkeys([(first.best(metric), second.best(metric)), *((it, it) for it in before if it in after)])
    gaps = [RunGap((one, other), (before[one].value, after[other].value)) for one, other in pairs]
    obstacles = {
        "rows": first.rows != second.rows,
        "training_rows": not (first.holds_out and second.holds_out),
        "folds": first.folds != second.folds,
        "too_few": first.too_few,
    }
    if obstacle := next((name for name, stands in obstacles.items() if stands), None):
        return RunComparison(metric, obstacle, tuple(gaps))
    others = len(gaps) - 1
    shares = [_FIRST_SHARE, *[(1 - _FIRST_SHARE) / others] * others] if others else [1.0]
    tested = (
        _tested(gap, _difference(first, second, metric, *gap.models), first.tests[metric], share * ALPHA)
        for gap, share in zip(gaps, shares, strict=True)
    )
    return RunComparison(metric, None, tuple(tested))


def _tested(gap: RunGap, difference: Difference, test: DifferenceTest, alpha: float) -> RunGap:
    """At its share of Bonferroni's bound, which unlike Holm's gives an interval that agrees with the outcome."""
    freedom, value = max(test.units - 1, 1), difference.value
    half_width = (difference.high - value) * stdtrit(freedom, alpha / 2) / stdtrit(freedom, ALPHA / 2)
    if difference.p_value < alpha and half_width < abs(value):
        outcome = "better" if (value > 0) == METRICS[test.metric].higher_is_better else "worse"
    else:  # an exact test on few rows can be in doubt where the approximate interval is not
        outcome, half_width = "unclear", max(half_width, abs(value))
    return replace(
        gap, difference=replace(difference, low=value - half_width, high=value + half_width), outcome=outcome
    )


def _difference(first: RunFigures, second: RunFigures, metric: str, one: str, other: str) -> Difference:
    """Runs with different columns learn different noise, so unlike two models' its variance does not cancel."""
    test, estimates = first.tests[metric], (second.estimates[metric][other], first.estimates[metric][one])
    if test.kind == "folds":
        scale = math.sqrt(max(first.inflation[one], second.inflation[other]))
        return test.difference(*(replace(it, deviations=scale * it.deviations) for it in estimates))
    return test.difference(*estimates)

"""How often a survey's intervals cover the population's values, and what weights and counts add to the time."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import engine
from benchmarks.measure import Figure
from benchmarks.tables import table
from engine.analysis.decisions import assessments_of
from engine.analysis.inspection.coefficients import coefficient_table
from engine.analysis.inspection.terms import RegressionTerms
from engine.analysis.marker import marker_dict
from engine.present.models.logistic import logistic_view

DESIGN: dict[str, Any] = {"weights": "w", "strata": "stratum", "group": "unit"}
RUNS = 1000
_MEASURED = ("auc", "error", "recall", "specificity", "calibration_slope", "observed_expected")


def survey(seed: int = 0, strata: int = 20, units: int = 2, people: int = 40) -> pd.DataFrame:
    """An informative design: units differ in risk, strata in age, and the old and the ill are sampled more often."""
    random, size = np.random.default_rng(seed), strata * units
    unit = np.repeat(np.arange(size), 4 * people)
    age = random.normal(50 + 16 * (unit // units / strata - 0.5) + random.normal(0, 3, size)[unit], 12)
    male = random.random(len(unit)) < 0.5
    ill = random.random(len(unit)) < expit(-1.6 + 0.05 * (age - 50) + 0.5 * male + random.normal(0, 0.5, size)[unit])
    chance = 0.12 * np.where(age > 55, 1.6, 1) * np.where(ill, np.where(male, 2, 4), 1)
    columns = {"age": age, "sex": np.where(male, "male", "female"), "y": np.where(ill, "yes", "no"), "w": 100 / chance}
    frame = pd.DataFrame(columns | {"stratum": unit // units + 1, "unit": unit % units + 1})
    return frame[random.random(len(unit)) < chance].reset_index(drop=True)


def estimates(frame: pd.DataFrame, **settings: Any) -> pd.DataFrame:
    """Logistic regression's coefficients in a survey, and the figures there of one fixed model, with intervals."""
    settings |= {"features": ["age", "sex"], "models": ["logistic"]}
    view = logistic_view(engine.compare(frame, "y", validation="train", **settings), "logistic")
    found = coefficient_table(view.fit, view.inference, RegressionTerms(view.fit), 1, 0).set_index("term")
    fixed = assessments_of(engine.compare(survey(10**6), "y", test=frame, threshold=0.25, **settings))["logistic"]
    figures = {key: (fixed.metrics[key], *fixed.intervals[key]) for key in _MEASURED}
    columns = ["estimate", "lower", "upper"]
    return pd.concat([found[columns], pd.DataFrame.from_dict(figures, orient="index", columns=columns)])


def coverage(runs: int, design: dict[str, Any] = DESIGN, **settings: Any) -> pd.DataFrame:
    """How often each interval `covers` the value in a survey of 40,000 units, and how often it `excludes` 0."""
    truth = estimates(survey(10**7, units=2000, people=10), **DESIGN, **settings)["estimate"]
    found = [estimates(survey(seed), **design, **settings) for seed in range(runs)]
    covers = sum((it["lower"] <= truth) & (truth <= it["upper"]) for it in found)
    return pd.DataFrame({"covers": covers, "excludes": sum(it["lower"] * it["upper"] > 0 for it in found)}) / runs


def marker_claims(runs: int, marker: str) -> tuple[float, float]:
    """How often a marker is found to improve predictions, and to be associated with the outcome."""
    found = []
    for seed in range(runs):
        frame = survey(seed)
        frame["noise"] = np.random.default_rng(seed + runs).normal(size=len(frame))
        asked: dict[str, Any] = {"features": ["age", "sex", "noise"], "models": ["logistic"], "marker": [marker]}
        tests = marker_dict(engine.compare(frame, "y", **asked, **DESIGN), "logistic")
        found.append(
            (tests["prediction"]["log_loss"]["interval"][1] < 0, tests["association"]["p_values"][marker] < 0.05)
        )
    improves, is_associated = np.mean(found, axis=0)
    return improves, is_associated


def _seconds(frame: pd.DataFrame, **settings: Any) -> float:
    start = time.process_time()
    engine.compare(frame, "outcome", **settings).to_dict()
    return time.process_time() - start


def timings() -> Iterator[Figure]:
    for rows, columns in ((10_000, 20), (200_000, 20)):
        frame, random = table(rows, columns), np.random.default_rng(0)
        extra = {"w": random.gamma(2, 500, rows), "stratum": np.arange(rows) % 50, "unit": np.arange(rows) // 50 % 2}
        frame, features = frame.assign(**extra), [name for name in frame if name != "outcome"]
        cases: list[dict[str, Any]] = [{}, {"weights": "w"}, DESIGN]
        plain, *others = np.min([[_seconds(frame, features=features, **it) for it in cases] for _ in range(5)], axis=0)
        for name, seconds in zip(("weights", "weights, strata and units"), others, strict=True):
            measured = f"{seconds:.2f} s of CPU, against {plain:.2f} s without: {seconds / plain - 1:+.0%}"
            yield Figure(f"{rows:,} x {columns} with {name}", measured, "at most +25%", seconds <= 1.25 * plain)
    seconds = min(_seconds(table(1000, 5).assign(n=10**5), counts="n") for _ in range(3))
    yield Figure("1,000 lines that count 100 million rows", f"{seconds:.2f} s of CPU", "under 1 s", seconds < 1)


def run(scratch: Path) -> Iterator[Figure]:
    yield from timings()
    for marker, low, high in (("noise", 0, 0.07), ("age", 0.8, 1)):
        shares = marker_claims(RUNS // 2, marker)
        measured = "improves predictions in {:.1%}, is associated in {:.1%}".format(*shares)
        yield Figure(
            f"The marker '{marker}'", measured, f"{low:.0%} to {high:.0%}", all(low <= it <= high for it in shares)
        )
    for name, where in (("the whole survey", []), ("the domain of age over 45", ["age > 45"])):
        for key, (covers, excludes) in coverage(RUNS, where=where).iterrows():
            found = f", and excludes 0 in {excludes:.1%}" * (key in ("age", "sex = male"))
            yield Figure(f"{key} in {name}", f"covers in {covers:.1%}{found}", "93% to 97%", 0.93 <= covers <= 0.97)

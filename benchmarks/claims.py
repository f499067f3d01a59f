"""How often each statistical claim is wrong, and how often it finds what is there, in seeded simulations.

The tests run the same simulations with fewer repeats.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, logit, ndtr, ndtri

import engine
from benchmarks.measure import Figure
from engine.analysis.decisions import assessments_of, cuts_of, goal_leaders, performances_of, verdict_of
from engine.analysis.optimism import bootstrap_optimism
from engine.analysis.result import Result
from engine.evaluation.calibration import calibration, smooth_calibration
from engine.evaluation.paired import paired_difference
from engine.evaluation.scored import labelled_scores
from engine.models.lda import fitting as lda
from engine.models.options import Options
from engine.models.registry import MODELS
from engine.present.validation import calibration_warnings

Random = np.random.Generator
RUNS = 500


def shares(trial: Callable[..., dict[str, Any]], runs: int, **case: Any) -> pd.Series:
    """How often each of a trial's findings holds."""
    random = np.random.default_rng(1)
    return pd.DataFrame([trial(random, **case) for _ in range(runs)], dtype=float).mean().dropna()


def gaps_for(auc: float, columns: int) -> np.ndarray:
    return np.full(columns, ndtri(auc) * np.sqrt(2 / columns))


def draw(
    random: Random,
    rows: int,
    gaps: np.ndarray,
    share: float = 0.5,
    size: int = 1,
    memory: float = 0.0,
    exact: bool = False,
) -> pd.DataFrame:
    """Unit Gaussians whose means differ by `gaps`.

    Groups of `size` rows share their class and 60% of their variance. `memory` is the autocorrelation along the rows,
    of the features and of what decides the class. The classes have their `share` on average, or if `exact` always.
    """
    units = rows // size
    noise = random.normal(size=(units, len(gaps) + 1))
    if memory:
        noise[1:] *= np.sqrt(1 - memory**2)
        noise = lfilter([1], [1, -memory], noise, axis=0)
    truth = random.permutation(units) < share * units if exact else noise[:, 0] < ndtri(share)
    truth, noise = np.repeat(truth, size), np.repeat(noise[:, 1:], size, axis=0)
    if size > 1:
        noise = np.sqrt(0.6) * noise + np.sqrt(0.4) * random.normal(size=noise.shape)
    frame = pd.DataFrame(noise + truth[:, None] * gaps).add_prefix("x")
    return frame.assign(y=np.where(truth, "yes", "no"), unit=np.arange(len(truth)) // size)


def compare(frame: pd.DataFrame, **settings: Any) -> Result:
    return engine.compare(frame, "y", **{"features": [name for name in frame if name.startswith("x")], **settings})


def true_figures(result: Result, gaps: np.ndarray, share: float) -> dict[str, float]:
    """LDA's on new rows, exactly. One split measures its one fit; cross-validation stands for the fit to all rows."""
    folds = result.prepared.folds
    training = folds.parts[0] if len(folds.parts) == 1 else folds.whole
    fitted, columns = lda.fit(training, Options()), training.layout.columns
    slopes = (fitted.weights[1] - fitted.weights[0]) / [column.scale for column in columns]
    offset = fitted.intercept[1] - fitted.intercept[0] - slopes @ [column.centre for column in columns]
    spread, shift, cut = np.linalg.norm(slopes), slopes @ gaps, cuts_of(result)["lda"]
    recall, fpr = ndtr((offset + shift - cut) / spread), ndtr((offset - cut) / spread)
    caught, alarms, auc = share * recall, (1 - share) * fpr, ndtr(shift / spread / np.sqrt(2))
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    expected = [1 - share, share] @ expit(offset + np.array([[0], [shift]]) + spread * nodes) @ weights / weights.sum()
    return {
        "auc": auc,
        "auc_within_folds": auc,
        "error": share - caught + alarms,
        "recall": recall,
        "fpr": fpr,
        "precision": caught / max(caught + alarms, 1e-300),
        "calibration_slope": shift / spread**2,
        "observed_expected": share / expected,
        "net_benefit": caught - alarms * np.exp(cut),
    }


def coverage(
    random: Random,
    rows: int,
    auc: float = 0.8,
    columns: int = 2,
    share: float = 0.35,
    size: int = 1,
    memory: float = 0.0,
    **settings: Any,
) -> dict[str, Any]:
    """Whether each interval holds the true figure."""
    gaps = gaps_for(auc, columns)
    result = compare(draw(random, rows, gaps, share, size, memory), models=["lda"], **settings)
    truth, intervals = true_figures(result, gaps, share), assessments_of(result)["lda"].intervals
    found = {key: intervals[key][0] <= value <= intervals[key][1] for key, value in truth.items() if key in intervals}
    return found | {"AUC clear of 0.5": intervals["auc"][0] > 0.5}


def baseline(random: Random, rows: int, auc: float, columns: int = 5, size: int = 1, **settings: Any) -> dict[str, Any]:
    result = compare(draw(random, rows, gaps_for(auc, columns), size=size), **settings)
    return {"beats the baseline": verdict_of(result).outcome != "no_better_than_baseline"}


def noise_in_classes(random: Random, classes: int, columns: int) -> dict[str, Any]:
    frame = pd.DataFrame(random.normal(size=(240, columns))).add_prefix("x").assign(y=np.arange(240) % classes)
    return {"beats the baseline": verdict_of(compare(frame)).outcome != "no_better_than_baseline"}


def subjects(random: Random, size: int, rows: int = 240, auc: float = 0.5, keep: bool = True) -> dict[str, Any]:
    """No group is set. Without repeats, the column that might name subjects is dealt at random."""
    frame = draw(random, rows, gaps_for(auc, 5), size=size)
    if size == 1:
        frame["unit"] = random.integers(0, rows // 8, rows)
    result = compare(frame.sample(frac=1, random_state=0) if keep else frame.drop(columns="unit"))
    notes = [note for note in result.notes if note.code == "repeated_subjects"]
    claimed = verdict_of(result).outcome != "no_better_than_baseline"
    return {"noted": bool(notes), "beats the baseline with no note": claimed and not notes}


# Correlations of opposite sign in the two classes, at which the best AUC passes the best line's 0.75 by each gap.
_TWISTS = {0.0: 0.0, 0.02: 0.212, 0.05: 0.355}


def twisted(random: Random, rows: int, gap: float) -> pd.DataFrame:
    """Only QDA can use the twist."""
    frame = draw(random, rows, np.array([ndtri(0.75) * np.sqrt(2), 0, 0]))
    twist = np.where(frame["y"] == "yes", 1, -1) * _TWISTS[gap]
    return frame.assign(x2=twist * frame["x1"] + np.sqrt(1 - twist**2) * frame["x2"])


def winner(random: Random, gap: float, rows: int = 1000, **settings: Any) -> dict[str, Any]:
    verdict = verdict_of(compare(twisted(random, rows, gap), **settings))
    return {"names QDA": verdict.winner == "qda", "names another": verdict.winner not in (None, "qda")}


def rivals(random: Random, rows: int, aucs: tuple[float, ...], share: float = 0.3, **settings: Any) -> Result:
    """LDA on each of several independent columns, standing in for as many models of known worth."""
    size = 6 if "group" in settings else 1
    frame = draw(random, rows, ndtri(aucs) * np.sqrt(2), share, size)
    results = [compare(frame, models=["lda"], features=[f"x{j}"], **settings) for j in range(len(aucs))]
    scored = {key: result.scored["lda"] for key, result in zip(MODELS, results, strict=False)}
    return replace(results[0], scored=scored, settings=results[0].settings.replace(models=list(scored)))


def contest(random: Random, aucs: tuple[float, ...], rows: int = 1000, **settings: Any) -> dict[str, Any]:
    result = rivals(random, rows, aucs, **settings)
    leaders = verdict_of(result).contenders if "metric" in settings or "goal" not in settings else goal_leaders(result)
    return {"a winner": len(leaders) == 1, "some model is called behind": len(leaders) < len(aucs)}


def seed(random: Random, gap: float | None, rows: int, **settings: Any) -> dict[str, Any]:
    """With no gap, the signal is weak and the question is whether the baseline is beaten."""
    frame = draw(random, rows, gaps_for(0.62, 5)) if gap is None else twisted(random, rows, gap)
    first, second = (verdict_of(compare(frame, seed=number, **settings)) for number in (0, 1))
    flips = (first.outcome, first.winner) != (second.outcome, second.winner)
    return {"flips": flips, "warned": first.hangs_on_seed, "flips with no warning": flips and not first.hangs_on_seed}


def recall_goal(random: Random, positives: int, **settings: Any) -> dict[str, Any]:
    gaps = gaps_for(0.85, 2)
    result = compare(
        draw(random, 10 * positives, gaps, 0.1, exact=True), models=["lda"], goal="recall", min_recall=0.9, **settings
    )
    truth, (low, high) = true_figures(result, gaps, 0.1), performances_of(result)["lda"].intervals["fpr"]
    return {"recall holds": truth["recall"] >= 0.9, "false positive rate covered": low <= truth["fpr"] <= high}


def added_marker(random: Random, rows: int, worth: float) -> dict[str, Any]:
    """The interval of what one more column adds to the AUC of the fit to all rows."""
    gaps = np.array([0.7, 0.7, worth])
    frame = draw(random, rows, gaps, 0.35)
    full, reduced = compare(frame, models=["lda"]), compare(frame.drop(columns="x2"), models=["lda"])
    gain = paired_difference(full.scored["lda"], reduced.scored["lda"])
    truth = true_figures(full, gaps, 0.35)["auc"] - true_figures(reduced, gaps[:2], 0.35)["auc"]
    return {"covered": gain.low <= truth <= gain.high, "finds a gain": gain.low > 0}


def optimism(random: Random, rows: int, columns: int) -> dict[str, Any]:
    """Mean errors, not shares: how far the apparent and the corrected AUC lie above that on new rows."""
    gaps = gaps_for(0.75, columns)
    result = compare(draw(random, rows, gaps, 0.35), models=["lda"])
    found, truth = bootstrap_optimism(result, "lda", 10), true_figures(result, gaps, 0.35)["auc"]
    return {"apparent": found.apparent["auc"] - truth, "corrected": found.corrected["auc"] - truth}


def calibration_warning(random: Random, rows: int, slope: float = 1, shift: float = 0) -> dict[str, Any]:
    """The true log-odds are `shift` + `slope` times those given."""
    result = compare(draw(random, rows, np.ones(1)), models=["lda"], validation="train")
    odds, scores = random.normal(-1, 1.5, rows), result.scored["lda"]
    truth = (random.logistic(size=rows) < shift + slope * odds).astype(int)
    posterior, evaluated = -np.logaddexp(0, [odds, -odds]), scores.evaluated
    scores = labelled_scores(evaluated.table, evaluated.positions, truth, posterior, result.classes, "rows")
    curve = smooth_calibration(scores, 1, calibration(scores, 1))
    true_rate, intercept = expit(shift + slope * logit(curve["given"])), scores.calibration(1).intercept.interval
    return {
        "warned": bool(calibration_warnings(replace(result, scored={"lda": scores}))),
        "band covers": true_rate.between(curve["low"], curve["high"]).mean(),
        "intercept covered": intercept[0] <= shift <= intercept[1] if intercept and slope == 1 else None,
    }


def _cases() -> Iterator[tuple[Any, dict[str, Any], str, tuple[float, float]]]:
    """A trial, its settings, the finding that is judged, and the range that it should lie in."""
    seldom, beats, wins = (0, 0.05), "beats the baseline", "a winner"
    in_time, recall = {"memory": 0.9, "time_column": "unit", "split_at": 1000}, {"goal": "recall", "min_recall": 0.9}
    grouped: dict[str, Any] = {"size": 8, "group": "unit"}
    yield subjects, {"size": 15}, "noted", (0.95, 1)
    yield subjects, {"size": 15, "keep": False}, "noted", (0.9, 1)
    yield subjects, {"size": 1}, "noted", (0, 0.01)
    for columns in (2, 5):
        yield baseline, {"rows": 220, "auc": 0.5, "columns": columns}, beats, seldom
        yield baseline, {"rows": 220, "auc": 0.65, "columns": columns}, beats, (0.75, 1)
    yield baseline, {"rows": 480, "auc": 0.5, **grouped}, beats, seldom
    yield noise_in_classes, {"classes": 3, "columns": 5}, beats, seldom
    for gap, aim in ((0.0, seldom), (0.02, (0.5, 1)), (0.05, (0.9, 1))):
        yield winner, {"gap": gap}, "names QDA", aim
    for goal in ({}, {"group": "unit"}, recall, {"goal": "cost", "miss_cost": 5}, {**recall, "metric": "error"}):
        yield contest, {"aucs": (0.8, 0.8), **goal}, wins, seldom
    yield contest, {"aucs": (0.8, 0.9), **recall}, wins, (0.8, 1)
    yield seed, {"gap": None, "rows": 220}, "flips with no warning", seldom
    yield seed, {"gap": 0.02, "rows": 1000}, "flips with no warning", seldom
    yield recall_goal, {"positives": 20}, "false positive rate covered", (0.9, 1)
    yield recall_goal, {"positives": 100, "recall_confidence": 0.9}, "recall holds", (0.9, 1)
    for case in (
        {"rows": 300},
        {"rows": 800, "validation": "holdout"},
        {"rows": 200, "auc": 0.6, "columns": 5},
        {"rows": 500, "columns": 5, "share": 0.03},
        {"rows": 2000, "auc": 0.9, "share": 0.02, "validation": "holdout"},
        {"rows": 240, "columns": 5, **grouped},
    ):
        yield coverage, case, "auc", (0.93, 1)
    for rows in (2000, 1300):
        yield coverage, {"rows": rows, **in_time}, "auc", (0.9, 1)
    for worth in (0, 0.6):
        yield added_marker, {"rows": 1000, "worth": worth}, "covered", (0.93, 1)
    yield optimism, {"rows": 200, "columns": 10}, "corrected", (-0.02, 0.02)
    yield calibration_warning, {"rows": 1000}, "warned", seldom
    yield calibration_warning, {"rows": 1000, "slope": 0.7}, "warned", (0.8, 1)


def run(folder: Path) -> Iterator[Figure]:
    for trial, case, judged, (low, high) in _cases():
        found = shares(trial, RUNS, **case)
        work = f"{trial.__name__}: {', '.join(f'{name} {value}' for name, value in case.items())}"
        measured = ", ".join(f"{name} {share:.1%}" for name, share in found.items())
        yield Figure(work, measured, f"{judged} from {low:.0%} to {high:.0%}", low <= found[judged] <= high)

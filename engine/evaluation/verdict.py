"""Which model is best, said only as firmly as the data allow."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from engine.errors import joined
from engine.evaluation.metrics import METRICS, Metric
from engine.evaluation.paired import MetricEstimate, PairedTest, holm
from engine.evaluation.scored import Baseline, HeldOutScores
from engine.settings import model_name

ALPHA = 0.05


@dataclass(frozen=True)
class ModelPair:
    first: str
    second: str
    difference: float  # first minus second
    p_value: float
    adjusted: float


@dataclass(frozen=True)
class Verdict:
    """`outcome` is winner, too_close, only_model, no_better_than_baseline, training_rows or undecided."""

    outcome: str
    metric: str
    headline: str
    detail: str
    leader: str | None = None
    contenders: tuple[str, ...] = ()  # the leader, and those that it does not clearly beat
    method: str | None = None
    pairs: tuple[ModelPair, ...] = ()

    @property
    def winner(self) -> str | None:
        return self.leader if self.outcome == "winner" else None

    @property
    def text(self) -> str:
        return f"{self.headline} {self.detail}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "text": self.text,
            "metric": self.metric,
            "winner": self.winner,
            "leader": self.leader,
            "contenders": list(self.contenders),
            "method": self.method,
            "pairs": [
                {"models": [p.first, p.second], "difference": p.difference, "p": p.p_value, "p_adjusted": p.adjusted}
                for p in self.pairs
            ],
        }


def decide(
    models: Mapping[str, HeldOutScores],
    baseline: Baseline,
    asked: str,
    positive: int,
    thresholds: Mapping[str, float],
    tuned: Mapping[str, np.ndarray] | None = None,
) -> Verdict:
    """`tuned` holds each model's predictions where a goal, and not one threshold, has decided the rows."""
    evaluated = baseline.evaluated
    if not models:
        return Verdict("undecided", asked, "No model could be fitted.", "The notes say why.")
    if evaluated.scheme == "train":
        detail = "The models were measured on the rows they learned from, which flatters the more flexible ones."
        return Verdict("training_rows", asked, "No winner is named on training rows.", f"{detail} Use held-out rows.")
    if np.count_nonzero(np.bincount(evaluated.truth)) < 2:
        detail = "The held-out rows hold only one class. Hold out rows of every class."
        return Verdict("undecided", asked, "The models cannot be ranked.", detail)
    key, aside = _usable_metric(asked, models)
    test = PairedTest(evaluated, key, positive)
    metric = METRICS["auc_within_folds" if key == "auc" and evaluated.scheme == "cv" else key]
    sign = 1 if metric.higher_is_better else -1
    evidence = {
        model: test.of_model(scored, thresholds[model], (tuned or {}).get(model)) for model, scored in models.items()
    }
    ranked = sorted(evidence, key=lambda model: -sign * round(evidence[model].value, 12))
    leader, floor = ranked[0], test.of_baseline(baseline)

    couples = list(combinations(evidence, 2))
    p_values = [test.p_value(evidence[first], evidence[second]) for first, second in couples]
    pairs = tuple(
        ModelPair(first, second, evidence[first].value - evidence[second].value, p_value, adjusted)
        for (first, second), p_value, adjusted in zip(couples, p_values, holm(p_values), strict=True)
    )
    level = {
        leader,
        *(m for p in pairs if leader in (p.first, p.second) and p.adjusted >= ALPHA for m in (p.first, p.second)),
    }
    contenders = tuple(model for model in models if model in level)
    useful = [
        model
        for model, own in evidence.items()
        if sign * (own.value - floor.value) > 0 and len(models) * test.p_value(own, floor) < ALPHA
    ]
    if not useful:
        outcome = "no_better_than_baseline"
    elif len(models) == 1:
        outcome = "only_model"
    else:
        outcome = "winner" if contenders == (leader,) and leader in useful else "too_close"
    commonest = evaluated.classes[baseline.commonest]
    headline, detail = _words(outcome, metric, evidence, ranked, contenders, floor.value, commonest)
    return Verdict(outcome, metric.key, headline, detail + aside, leader, contenders, test.method, pairs)


def _usable_metric(asked: str, models: Mapping[str, HeldOutScores]) -> tuple[str, str]:
    """The metric asked for, unless it cannot decide anything here."""
    any_one = next(iter(models.values()))
    scheme = any_one.evaluated.scheme
    finite = all(np.isfinite(scored.losses["log_loss"]) for scored in models.values())
    if asked == "auc" and (scheme == "loo" or (scheme == "cv" and np.isfinite(any_one.fold_auc).sum() < 2)):
        why = "Leave-one-out AUC is biased" if scheme == "loo" else "Too few folds hold two classes to measure AUC"
        key = "log_loss" if finite else "brier"
        return key, f" {why}, so {METRICS[key].label} decides."
    if asked == "log_loss" and not finite:
        return "brier", " Log loss is undefined here, so the Brier score decides."
    return asked, ""


def _words(
    outcome: str,
    metric: Metric,
    evidence: Mapping[str, MetricEstimate],
    ranked: list[str],
    contenders: tuple[str, ...],
    floor: float,
    commonest: str,
) -> tuple[str, str]:
    leader, best = model_name(ranked[0]), evidence[ranked[0]].value
    against = f"{metric.format(floor)} for always answering '{commonest}'"
    if outcome == "no_better_than_baseline":
        return (
            "No model clearly beats the baseline.",
            f"The best {metric.label} is {leader}'s {metric.format(best)}, against {against}.",
        )
    if outcome == "only_model":
        return sentence(
            f"{leader} beats the baseline."
        ), f"Its {metric.label} is {metric.format(best)}, against {against}."
    if outcome == "winner":
        second = evidence[ranked[1]].value
        own, other = metric.format(best), metric.format(second)
        if own == other:
            gap = f"The lead over {model_name(ranked[1])} is real but too small to matter ({abs(best - second):.1g})."
            return sentence(f"{leader} is the best, narrowly."), f"Its {metric.label} is {own}. {gap}"
        return (
            sentence(f"{leader} is the best of the {_count(ranked)}."),
            f"Its {metric.label} is {own}, against {other} for {model_name(ranked[1])}, more than chance explains.",
        )
    close = contenders if len(contenders) > 1 else tuple(ranked)
    low, high = (metric.format(end(evidence[model].value for model in close)) for end in (min, max))
    spread = f"is {low} for each" if low == high else f"runs from {low} to {high}"
    detail = f"Their {metric.label} {spread}, against {against}."
    if behind := [model for model in evidence if model not in close]:
        verb = "is" if len(behind) == 1 else "are"
        detail += " " + sentence(f"{joined(map(model_name, behind))} {verb} measurably behind.")
    names = f"All {_count(close)} models" if len(close) == len(ranked) > 3 else joined(map(model_name, close))
    return sentence(f"{names} are too close to call."), detail


def _count(models: Sized) -> str:
    return {2: "two", 3: "three", 4: "four", 5: "five"}.get(len(models), str(len(models)))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]

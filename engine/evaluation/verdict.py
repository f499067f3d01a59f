"""Which model is best, said only as firmly as the data allow."""

from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from engine.errors import counted, format_number, joined
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.metrics import METRICS, Metric
from engine.evaluation.paired import ALPHA, MetricEstimate, PairedTest, holm, usable_metric, z_score
from engine.evaluation.recommendation import recommend
from engine.evaluation.rules import Rule
from engine.evaluation.scored import Baseline
from engine.evaluation.scores import ModelScores
from engine.settings import model_name

# A model is at a disadvantage if it has to use this many columns, and this many times those of the leaders.
MANY_COLUMNS, _MORE_COLUMNS = 100, 2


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
    recommended: str | None = None  # None unless some model beats the baseline
    reason: str = ""  # for the recommendation, as a sentence
    hangs_on_seed: bool = False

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
            "recommended": self.recommended,
            "reason": self.reason or None,
            "hangs_on_seed": self.hangs_on_seed,
            "contenders": list(self.contenders),
            "method": self.method,
            "pairs": [
                {"models": [p.first, p.second], "difference": p.difference, "p": p.p_value, "p_adjusted": p.adjusted}
                for p in self.pairs
            ],
        }


def decide(
    models: Mapping[str, ModelScores],
    baseline: Baseline,
    asked: str,
    positive: int,
    rules: Mapping[str, Rule],
    second_test: Callable[[str, str, float], float] = lambda first, second, difference: 0.0,
) -> Verdict:
    """`second_test` gives a p-value for what the paired test takes as fixed, and a pair has to pass both."""
    evaluated = baseline.evaluated
    if not models:
        return Verdict("undecided", asked, "No model could be fitted.", "The notes say why.")
    if not evaluated.split.holds_out:
        detail = "The models were measured on the rows they learned from, which favours the more flexible ones."
        return Verdict("training_rows", asked, "No winner is named on training rows.", f"{detail} Use held-out rows.")
    if np.count_nonzero(evaluated.class_counts) < 2:
        detail = "The held-out rows hold only one class. Hold out rows of every class."
        return Verdict("undecided", asked, "The models cannot be ranked.", detail)
    if evaluated.too_few:
        remedy = "Hold out more rows, or use cross-validation." if evaluated.split.single else "Add rows."
        detail = " ".join([too_few_text(evaluated), *(note.text for note in evaluated.split.notes), remedy])
        return Verdict("undecided", asked, "Too few rows were measured to judge the models.", detail)
    key, aside = usable_metric(asked, models.values())
    test = PairedTest(evaluated, key, positive)
    metric = METRICS[test.reported_metric]
    sign = 1 if metric.higher_is_better else -1
    estimates = {model: test.of_model(scored, rules[model]) for model, scored in models.items()}
    ranked = sorted(estimates, key=lambda model: -sign * round(estimates[model].value, 12))
    leader, floor = ranked[0], test.of_baseline(baseline)
    pairs = _pairs(test, estimates, second_test)
    rivals = {p.second if p.first == leader else p.first: p for p in pairs if leader in (p.first, p.second)}
    # In standard errors beyond each bar. A winner has to beat every rival, which allows for their number.
    lead = min((z_score(pair.p_value) - z_score(ALPHA) for pair in rivals.values()), default=np.inf)
    gains = {
        model: test.over_baseline(scored, test.difference(estimates[model], floor), len(models))
        for model, scored in models.items()
    }
    if max(gains.values()) <= 0:
        outcome = "no_better_than_baseline"
    elif len(models) == 1:
        outcome = "only_model"
    else:
        outcome = "winner" if lead > 0 and gains[leader] > 0 else "too_close"
    level = [model for model, pair in rivals.items() if lead <= 0 and pair.adjusted >= ALPHA]
    contenders = tuple(model for model in models if model == leader or model in level)
    commonest = evaluated.classes[baseline.commonest]
    headline, detail = _words(outcome, metric, estimates, ranked, contenders, floor.value, commonest)
    if outcome == "no_better_than_baseline" and test.lacks_groups(estimates[leader].value - floor.value):
        headline = "Too few groups of rows were measured to show that a model beats the baseline."
        unit = evaluated.split.resampling.unit
        detail += f" But each {unit} counts once, and with only {evaluated.group_count} that may be luck."
    margins = (max(gains.values()), min(lead, gains[leader]))
    hangs = min(map(abs, margins)) < evaluated.split.seed_reach
    warning = "This is borderline: another random seed may change the verdict." if hangs else ""
    useful = [model for model in models if gains[model] > 0]
    recommended, reason = recommend(models, baseline, [m for m in contenders if m in useful] or useful, metric, outcome)
    detail = " ".join(filter(None, [detail, aside, warning]))
    return Verdict(
        outcome, metric.key, headline, detail, leader, contenders, test.method, pairs, recommended, reason, bool(hangs)
    )


def with_columns_used(verdict: Verdict, models: Iterable[str], columns_of: Callable[[str], int]) -> Verdict:
    """The same verdict, with a warning if the leaders picked a few columns and a model behind them had to use many."""
    behind = [model for model in models if model not in verdict.contenders]
    if verdict.outcome not in ("winner", "too_close") or not behind:
        return verdict
    few = max(map(columns_of, verdict.contenders))
    used = {model: columns_of(model) for model in behind}
    if not (loaded := [model for model in behind if used[model] >= max(MANY_COLUMNS, _MORE_COLUMNS * few)]):
        return verdict
    leaders, headline = joined(map(model_name, verdict.contenders)), verdict.headline
    if verdict.winner and loaded == behind:
        headline = sentence(f"{leaders} scores best, but it alone picks its columns.")
    warning = sentence(
        f"{leaders} used {'at most ' * (not verdict.winner)}{counted(few, 'column')} and "
        f"{joined(map(model_name, loaded))} up to {max(used.values()):,}, which may explain the gap. For a fair "
        "comparison, limit every model to the same number of columns."
    )
    return replace(verdict, headline=headline, detail=f"{verdict.detail} {warning}")


def too_few_text(evaluated: EvaluatedRows) -> str:
    counts = zip(evaluated.class_counts, evaluated.classes, strict=True)
    each = joined((f"{count:,.0f} '{label}'" for count, label in sorted(counts, reverse=True)), 3)
    return f"The measured rows are {each}. With under {evaluated.min_class_rows} of a class, any figure may be luck."


def _pairs(
    test: PairedTest, estimates: Mapping[str, MetricEstimate], second_test: Callable[[str, str, float], float]
) -> tuple[ModelPair, ...]:
    gaps = {pair: test.difference(estimates[pair[0]], estimates[pair[1]]) for pair in combinations(estimates, 2)}
    p_values = [max(gap.p_value, second_test(*pair, gap.value)) for pair, gap in gaps.items()]
    return tuple(
        ModelPair(*pair, gaps[pair].value, p_value, adjusted)
        for pair, p_value, adjusted in zip(gaps, p_values, holm(p_values), strict=True)
    )


def _words(
    outcome: str,
    metric: Metric,
    estimates: Mapping[str, MetricEstimate],
    ranked: list[str],
    contenders: tuple[str, ...],
    floor: float,
    commonest: str,
) -> tuple[str, str]:
    leader, best = model_name(ranked[0]), estimates[ranked[0]].value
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
        second = estimates[ranked[1]].value
        shown, other = metric.format(best), metric.format(second)
        if shown == other:
            lead = format_number(abs(best - second), 1)
            gap = f"The lead over {model_name(ranked[1])} is real but too small to matter ({lead})."
            return sentence(f"{leader} is the best, narrowly."), f"Its {metric.label} is {shown}. {gap}"
        return (
            sentence(f"{leader} is the best of the {_count(ranked)}."),
            f"Its {metric.label} is {shown}, against {other} for {model_name(ranked[1])}, more than chance explains.",
        )
    close = contenders if len(contenders) > 1 else tuple(ranked)
    low, high = (metric.format(end(estimates[model].value for model in close)) for end in (min, max))
    spread = f"is {low} for each" if low == high else f"runs from {low} to {high}"
    detail = f"Their {metric.label} {spread}, against {against}."
    if behind := [model for model in estimates if model not in close]:
        verb = "is" if len(behind) == 1 else "are"
        detail += " " + sentence(f"{joined(map(model_name, behind))} {verb} clearly behind.")
    names = f"All {_count(close)} models" if len(close) == len(ranked) > 3 else joined(map(model_name, close))
    return sentence(f"{names} are too close to call."), detail


def _count(models: Sized) -> str:
    return {2: "two", 3: "three", 4: "four", 5: "five"}.get(len(models), str(len(models)))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]

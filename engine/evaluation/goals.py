"""What a threshold is for, and the cut of the log-odds that serves it best on given rows."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtr, logit

from engine.errors import FourfoldError, quoted
from engine.evaluation.amounts import RowCosts
from engine.evaluation.ranking import Ranking
from engine.expressions.labels import number_label
from engine.models.options import Options, prior_weights
from engine.settings import Number, Settings, Stage

# 0.07 * 100 is a little over 7, and must not be rounded up to 8.
_ROUNDING = 1e-9

RECALL_CONFIDENCE = Number[float | None](
    None,
    "Confidence in the recall",
    "How sure to be that new rows reach the sensitivity (recall), such as 0.9. Without it they fall short about half "
    "the time.",
    Stage.DECIDE,
    name="recall_confidence",
    low=0.5,
    high=0.999,
    unset="none",
)
Settings.declare(RECALL_CONFIDENCE)


@dataclass(frozen=True, eq=False)
class Goal:
    """The decision settings, checked against the classes. With no `kind` the threshold is set by hand."""

    settings: Settings
    classes: tuple[str, ...]
    focus: int
    costs: np.ndarray  # [true, predicted]: the rest and then the class in focus, or with `by_matrix` every class
    has_costs: bool  # whether the user has said what mistakes cost
    shift: float  # from the models' log-odds of the class in focus to those at the base rate
    by_row: RowCosts | None = None  # if a cost is a column; `costs` are then those of an average row

    @classmethod
    def of(
        cls,
        settings: Settings,
        classes: tuple[str, ...],
        focus: int,
        shares: np.ndarray,
        by_row: RowCosts | None = None,
    ) -> "Goal":
        """`shares` are the classes' shares of the training rows."""
        miss, alarm = (by_row.miss.usual, by_row.alarm.usual) if by_row else (settings.miss_cost, settings.alarm_cost)
        costs = np.array([[0, alarm], [miss, 0]], float)
        has_costs = settings.goal == "cost" or (settings.miss_cost, settings.alarm_cost) != (1, 1)
        if settings.costs is not None and (settings.goal == "cost" or len(settings.costs) == len(classes) == 2):
            costs, has_costs, by_row = np.array(settings.costs), True, None
            if len(costs) != len(classes):
                raise FourfoldError(
                    f"The cost matrix has {len(costs)} rows, but there are {len(classes)} classes. "
                    f"Give a row and a column for each, in this order: {quoted(classes, 12)}."
                )
            costs = costs[::-1, ::-1] if len(classes) == 2 and focus == 0 else costs
        if settings.goal == "cost":
            _check_costs(costs, classes if len(costs) > 2 or settings.costs is None else classes[:: 2 * focus - 1])
        shift, rate = 0.0, settings.base_rate
        if rate is None and by_row and settings.priors != Settings.priors.default:
            rate = shares[focus]  # no threshold is tuned, which would make up for the priors
        if rate is not None and 0 < shares[focus] < 1:
            shift = float(logit(rate) - logit(_prior(settings, classes, shares)[focus]))
        return cls(settings, classes, focus, costs, has_costs, shift, by_row)

    @property
    def kind(self) -> str | None:
        return self.settings.goal

    @property
    def label(self) -> str:
        return self.classes[self.focus]

    @property
    def by_matrix(self) -> bool:
        """Whether each row gets its class of least expected cost, which needs no threshold."""
        return len(self.costs) > 2

    @property
    def decides_by_row(self) -> bool:
        """Whether each row's own costs give it a threshold."""
        return self.by_row is not None and self.kind == "cost"

    @property
    def by_expected_cost(self) -> bool:
        """Whether the rule follows from the costs and the probabilities, so that there is no one threshold."""
        return self.by_matrix or self.decides_by_row

    @property
    def has_threshold(self) -> bool:
        """Whether it chooses one."""
        return self.kind is not None and not self.by_expected_cost

    @property
    def is_learned(self) -> bool:
        """Whether true classes choose the threshold, so that it is flattered on the rows that chose it."""
        return self.has_threshold and self.kind != "count"

    @property
    def miss(self) -> float:
        """What a miss costs over and above a catch."""
        return float(self.costs[1, 0] - self.costs[1, 1])

    @property
    def alarm(self) -> float:
        return float(self.costs[0, 1] - self.costs[0, 0])

    @property
    def bayes_cut(self) -> float | None:
        """The best cut if the probabilities are true: flag when p * miss > (1 - p) * alarm."""
        if self.by_matrix or self.by_row or not self.has_costs:
            return None
        if min(self.miss, self.alarm) < 0 or self.miss + self.alarm == 0:
            return None
        return float(logit(self.alarm / (self.miss + self.alarm))) - self.shift

    def class_weights(self, counts: np.ndarray) -> np.ndarray:
        """How much a row of each class counts for the classes to be mixed as in real use. The mean weight is 1."""
        rate, place = self.settings.base_rate, self.focus if self.by_matrix else 1
        share = counts[place] / counts.sum()
        if rate is None or not 0 < share < 1:
            return np.ones(len(counts))
        return np.where(np.arange(len(counts)) == place, rate / share, (1 - rate) / (1 - share))

    def weighted_costs(self, counts: np.ndarray) -> np.ndarray:
        return self.costs * self.class_weights(counts)[:, None]

    def needed(self, positives: float) -> int:
        """How many of these positive rows the recall goal has to catch."""
        needed = int(np.ceil(self.settings.min_recall * positives - _ROUNDING))
        if (confidence := self.settings[RECALL_CONFIDENCE]) is None or needed == 0:
            return needed
        counts = range(needed, int(positives))
        return needed + bisect_left(counts, confidence, key=lambda tp: self.recall_confidence(tp, positives))

    def recall_confidence(self, tp: float, positives: float) -> float:
        """That new rows reach the recall at the score of the `tp`-th highest positive row: an order statistic."""
        return float(bdtr(tp - 1, int(positives), self.settings.min_recall))

    def is_met(self, recall: float, fpr: float) -> bool:
        """Only a least recall or a greatest false positive rate can be missed."""
        if self.kind == "recall":
            return recall >= self.settings.min_recall - _ROUNDING
        return self.kind != "fpr" or fpr <= self.settings.max_fpr + _ROUNDING

    def objective(self, tp: np.ndarray, fp: np.ndarray, positives: Any, negatives: Any) -> np.ndarray:
        """The figure that models are compared on, signed so that more is better. The counts broadcast."""
        recall, fpr, rate = tp / positives, fp / negatives, self.settings.base_rate
        share = positives / (positives + negatives) if rate is None else rate
        if self.kind == "cost":
            return self.miss * share * recall - self.alarm * (1 - share) * fpr
        if self.kind == "f1":
            return 2 * share * recall / (share * (1 + recall) + (1 - share) * fpr)
        return -fpr if self.kind == "recall" else recall - fpr if self.kind == "youden" else recall

    @property
    def text(self) -> str:
        """The goal, to follow "chosen"."""
        settings = self.settings
        if self.by_matrix:
            return "for the least expected cost under the cost matrix"
        if self.by_row and self.decides_by_row:
            return f"for the least expected cost, with {self.by_row.text}"
        miss, alarm = number_label(self.miss), number_label(self.alarm)
        confidence = settings[RECALL_CONFIDENCE]
        sure = "" if confidence is None else f", with {100 * confidence:.4g}% confidence"
        return {
            None: "by hand",
            "cost": f"for the least cost, with a miss at {miss} and a false alarm at {alarm}",
            "recall": f"to catch at least {100 * settings.min_recall:.4g}% of '{self.label}'{sure}",
            "fpr": f"to wrongly flag at most {100 * settings.max_fpr:.4g}% of the rows that are not '{self.label}'",
            "count": f"to flag {settings.review_count:,} of the measured rows for review",
            "f1": "for the best F1",
            "youden": "for the best Youden's J (the share caught minus the share wrongly flagged)",
        }[self.kind]


def _prior(settings: Settings, classes: tuple[str, ...], shares: np.ndarray) -> np.ndarray:
    """How common the models take each class to be."""
    return np.exp(Options(settings, prior_weights(settings, classes)).log_priors(shares))


def _check_costs(costs: np.ndarray, classes: tuple[str, ...]) -> None:
    extra = costs - np.diag(costs)[:, None]
    if (extra < 0).any():
        label = classes[int(extra.min(axis=1).argmin())]
        raise FourfoldError(
            f"In the cost matrix, getting '{label}' right costs more than getting it wrong. Each row is a true "
            "class and each column a prediction, so the least cost of each row belongs on the diagonal."
        )
    if not extra.any():
        raise FourfoldError(
            "No mistake costs anything, so every rule is as good as any other. Give one a cost above 0."
        )


def choose_cut(ranking: Ranking, goal: Goal) -> float:
    """Rows above the cut are flagged. It lies midway between two rows, and among equals it flags the fewest."""
    (positives, negatives), settings = ranking.sides, goal.settings
    if goal.kind == "recall":
        needed = goal.needed(positives.total)
        return _cut_below(ranking, positives.at_rank(positives.total - needed) if needed else np.inf)
    if goal.kind == "count":

        def few_enough(lowest: float) -> bool:
            return bool(sum(ranking.flagged(lowest, inclusive=True)) <= settings.review_count)

        allowed = (side.values[bisect_left(side.values, True, key=few_enough) :] for side in ranking.sides)
        return _cut_below(ranking, min((scores[0] for scores in allowed if len(scores)), default=np.inf))

    # Flagging a negative row never helps, so the lowest row to flag is a positive one, or there is none.
    starts = np.flatnonzero(positives.values > np.concatenate([[-np.inf], positives.values[:-1]]))
    lowest = np.append(positives.values[starts], np.inf)
    tp = np.append(positives.total - positives.count_before(starts), 0)
    fp = np.append(negatives.total - negatives.count_below(lowest[:-1]), 0)
    objective = goal.objective(tp, fp, positives.total, negatives.total)
    if goal.kind == "fpr":
        objective[fp > settings.max_fpr * negatives.total + _ROUNDING] = -1
    return _cut_below(ranking, lowest[np.flatnonzero(objective >= objective.max() * (1 - 1e-12))[-1]])


def _cut_below(ranking: Ranking, lowest: float) -> float:
    """The cut that flags the rows from the score `lowest` up."""
    if np.isinf(lowest):
        return float(lowest)
    sides = (side.values[: np.searchsorted(side.values, lowest)] for side in ranking.sides)
    below = max((side[-1] for side in sides if len(side)), default=-np.inf)
    middle = below / 2 + lowest / 2
    return float(middle if middle < lowest else below)

"""From probabilities to classes: the rule for new rows, and decisions on measured rows that did not choose it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from engine.errors import FourfoldError, Note, counted, setting
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.goals import RECALL_CONFIDENCE, Goal, choose_cut
from engine.evaluation.ranking import Ranking
from engine.evaluation.scored import HeldOutScores
from engine.models.classifier import likeliest, log_odds, softmax

PARTS = 10
MOST_PARTS = 20


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """The class of least expected cost if there are `costs`. Else the class in focus above `cut`, and below it the
    likeliest of the others. With neither, the likeliest class.
    """

    focus: int
    cut: float | None = None  # in log-odds, because a threshold's probability may round to 0 or 1
    costs: np.ndarray | None = None
    shift: float = 0.0  # see Goal

    def classify(self, log_posterior: np.ndarray) -> np.ndarray:
        if self.costs is not None:
            scores = log_posterior.copy()
            scores[self.focus] += self.shift
            return (self.costs.T @ softmax(scores)).argmin(axis=0)
        if self.cut is None:
            return likeliest(log_posterior)
        return _flag(log_posterior, self.focus, log_odds(log_posterior, self.focus) > self.cut)

    def adjusted(self, log_posterior: np.ndarray) -> np.ndarray:
        """Each row's probability of the class in focus at the base rate."""
        return expit(log_odds(log_posterior, self.focus) + self.shift)


@dataclass(frozen=True, eq=False)
class GoalOutcome:
    """One model's answer to a goal."""

    rule: DecisionRule  # for use on new rows
    predicted: np.ndarray  # each measured row's class under that rule
    cross_fitted: np.ndarray  # and under one that its own true class had no part in, which may be the same rule
    notes: tuple[Note, ...] = ()


def _flag(log_posterior: np.ndarray, focus: int, flagged: np.ndarray) -> np.ndarray:
    if len(log_posterior) == 2:
        return np.where(flagged, focus, 1 - focus)
    other = np.delete(log_posterior, focus, axis=0).argmax(axis=0)
    return np.where(flagged, focus, other + (other >= focus))


def tuning_parts(evaluated: EvaluatedRows) -> np.ndarray:
    """Each row's part: its fold, or without folds one of ten that keep groups whole or else classes in proportion."""
    if evaluated.split.has_folds:
        parts = evaluated.fold % MOST_PARTS
    else:  # the rows are sorted by class, so dealing them in turn stratifies
        parts = (np.arange(len(evaluated)) if evaluated.groups is None else evaluated.groups) % PARTS
    return parts.astype(np.int8)


def how_measured(goal: Goal, evaluated: EvaluatedRows) -> str:
    """Why a tuned rule's figures can be trusted."""
    if goal.by_matrix:
        return "The rule follows from the costs and the probabilities alone, so nothing was tuned on these rows."
    if goal.kind == "count":
        return "The threshold follows from the scores alone, so the true classes had no part in choosing it."
    if evaluated.split.external:
        return "The threshold was chosen by cross-validation inside the training rows, and frozen for the test rows."
    if evaluated.split.has_folds:
        how = "each fold is judged at a threshold chosen on the other folds"
    else:
        how = f"the rows are dealt into {PARTS} parts, and each is judged at a threshold chosen on the others"
    return f"The threshold shown is chosen on all the measured rows. To see what to expect on new rows, {how}."


def meet_goal(scored: HeldOutScores, goal: Goal, development: HeldOutScores | Note | None = None) -> GoalOutcome:
    """The threshold is chosen on the `development` rows if they are given, and else on the measured rows."""
    notes, cuts = [], None
    if goal.by_matrix:
        rule = DecisionRule(goal.focus, costs=goal.costs, shift=goal.shift)
    elif isinstance(development, Note):
        rule = DecisionRule(goal.focus, 0.0, shift=goal.shift)
        notes = [Note("goal", f"The threshold stays at 0.5, because the inner folds failed. {development.text}")]
    else:
        ranking = (development or scored).ranking(goal.focus)
        check_possible(ranking, goal)
        cut = choose_cut(ranking, goal)
        rule, notes = DecisionRule(goal.focus, cut, shift=goal.shift), goal_cautions(ranking, goal, cut)
        if development is None and goal.reads_classes:
            cuts, more = _cross_fitted(scored.odds(goal.focus), scored.evaluated, goal)
            notes += more
    predicted = cross_fitted = rule.classify(scored.log_posterior).astype(np.int16)
    if cuts is not None:
        cross_fitted = _flag(scored.log_posterior, goal.focus, scored.odds(goal.focus) > cuts).astype(np.int16)
    return GoalOutcome(rule, predicted, cross_fitted, tuple(notes))


def _cross_fitted(odds: np.ndarray, evaluated: EvaluatedRows, goal: Goal) -> tuple[np.ndarray, list[Note]]:
    """Each row's cut, chosen on the parts that it is not in."""
    parts, order = tuning_parts(evaluated), np.argsort(odds)
    positive = evaluated.truth[order] == goal.focus
    sides = [(odds[side], parts[side]) for side in (order[positive], order[~positive])]
    cuts, untuned = np.full(int(parts.max()) + 1, logit(0.5)), 0
    for part in range(len(cuts)):
        others = Ranking(*(scores[owners != part] for scores, owners in sides))
        if others.defined:
            cuts[part] = choose_cut(others, goal)
        else:
            untuned += 1
    message = (
        f"One part of the measured rows holds all of a class, so {counted(untuned, 'part')} had to be judged at 0.5."
    )
    return cuts[parts], [Note("goal", message)] if untuned else []


def check_possible(ranking: Ranking, goal: Goal) -> None:
    positives, rows, settings = len(ranking.positives), len(ranking.positives) + len(ranking.negatives), goal.settings
    if goal.kind == "count":
        if settings.review_count > rows:
            raise FourfoldError(
                f"The goal is to review {settings.review_count:,} rows, but only {rows:,} are measured. "
                f"Ask for {rows:,} or fewer, or choose another goal."
            )
    elif min(positives, rows - positives) < 2:
        raise FourfoldError(
            f"A threshold cannot be tuned on {counted(positives, 'row')} of '{goal.label}' and {rows - positives:,} "
            "of other classes: it needs at least 2 of each. Measure on more rows, or set the threshold by hand."
        )
    elif goal.kind == "recall" and (most := ranking.flagged(-np.inf)[0] / positives) < settings.min_recall:
        raise FourfoldError(
            f"No threshold catches {100 * settings.min_recall:.4g}% of '{goal.label}'. The most is {most:.1%}, because "
            "the rest were scored by a fit that never saw that class. Ask for less, or split the rows another way."
        )
    elif (
        goal.kind == "recall"
        and (confidence := settings[RECALL_CONFIDENCE])
        and goal.chance_of_recall(positives, positives) < confidence
    ):
        recall = settings.min_recall
        least = f"at least {np.ceil(np.log1p(-confidence) / np.log(recall)):,.0f}" if recall < 1 else "endlessly many"
        raise FourfoldError(
            f"To be {100 * confidence:.4g}% sure of catching {100 * recall:.4g}% of '{goal.label}' takes {least} such "
            f"rows, and there are {positives:,}. Ask for less recall {setting('min_recall')} or less confidence "
            f"{setting('recall_confidence')}, or add rows."
        )


def goal_cautions(ranking: Ranking, goal: Goal, cut: float) -> list[Note]:
    flagged, rows = int(sum(ranking.flagged(cut))), len(ranking.positives) + len(ranking.negatives)
    if goal.kind == "count":
        tied = f"Rows with equal scores stay together, so {flagged:,} are flagged, not {goal.settings.review_count:,}."
        return [Note("goal", tied)] if flagged != goal.settings.review_count else []
    if flagged in (0, rows):
        return [Note("goal", f"The goal is best met by flagging {'every' if flagged else 'no'} row, without a model.")]
    if goal.kind == "recall" and goal.settings[RECALL_CONFIDENCE] is None:
        message = (
            f"A threshold that just catches {100 * goal.settings.min_recall:.4g}% of these '{goal.label}' falls short "
            f"on new rows about half the time. To be surer, ask for a confidence of 0.9 {setting('recall_confidence')}."
        )
        return [Note("recall_not_assured", message)]
    return []

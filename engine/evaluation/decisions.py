"""The rule that meets a goal on new rows, and rules for the measured rows that those rows did not choose."""

from dataclasses import dataclass

import numpy as np

from engine.errors import FourfoldError, Note, counted, setting
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.goals import RECALL_CONFIDENCE, Goal, choose_cut
from engine.evaluation.ranking import Ranking, SortedScores
from engine.evaluation.rules import PARTS, CrossFittedRule, DecisionRule, Rule, tuning_parts
from engine.evaluation.scores import ModelScores, OneVsRest


@dataclass(frozen=True, eq=False)
class GoalOutcome:
    """One model's answer to a goal."""

    rule: DecisionRule  # for use on new rows
    cross_fitted: Rule  # one that a measured row's own class had no part in, which may be the same rule
    notes: tuple[Note, ...] = ()


def how_measured(goal: Goal, evaluated: EvaluatedRows) -> str:
    """Why a tuned rule's figures can be trusted."""
    if goal.by_expected_cost:
        return "The rule follows from the costs and the probabilities alone, so nothing was tuned on these rows."
    if goal.kind == "count":
        return "The threshold follows from the scores alone, so the true classes had no part in choosing it."
    if evaluated.split.external:
        return (
            "The threshold was chosen by cross-validation inside the training rows, and then fixed for the test rows."
        )
    if evaluated.split.has_folds:
        how = "each fold is judged at a threshold chosen on the other folds"
    else:
        how = f"the rows are split into {PARTS} parts, and each is judged at a threshold chosen on the others"
    return f"The threshold shown is chosen on all the measured rows. To see what to expect on new rows, {how}."


def meet_goal(scores: ModelScores, goal: Goal, development: ModelScores | Note | None = None) -> GoalOutcome:
    """The threshold is chosen on the `development` rows if they are given, and else on the measured rows."""
    if goal.by_matrix:
        rule = DecisionRule(goal.focus, costs=goal.costs, shift=goal.shift)
        return GoalOutcome(rule, rule)
    if goal.decides_by_row:
        rule = DecisionRule(goal.focus, shift=goal.shift, by_row=goal.by_row)
        return GoalOutcome(rule, rule)
    if isinstance(development, Note):
        rule = DecisionRule(goal.focus, 0.0, shift=goal.shift)
        note = Note.of(
            "goal",
            "The threshold stays at 0.5, because cross-validation inside the training rows failed. {why}",
            why=development,
        )
        return GoalOutcome(rule, rule, (note,))
    can_assure = scores.evaluated.sampling.is_frequency
    if goal.kind == "recall" and goal.settings[RECALL_CONFIDENCE] and not can_assure:
        raise FourfoldError(
            f"A confidence in the recall {setting('recall_confidence')} takes every row to count alike, and a survey's "
            "do not. Turn it off, and read the interval of the recall instead.",
            code="needs_unweighted",
        )
    ranking = (development or scores).ranking_for(goal)
    _check_possible(ranking, goal)
    cut = choose_cut(ranking, goal)
    rule, notes = DecisionRule(goal.focus, cut, shift=goal.shift), _goal_notes(ranking, goal, cut, can_assure)
    if development or not goal.is_learned:
        return GoalOutcome(rule, rule, tuple(notes))
    cross_fitted, more = _cross_fitted(scores.one_vs_rest_for(goal), goal)
    return GoalOutcome(rule, cross_fitted, (*notes, *more))


def _cross_fitted(scores: OneVsRest, goal: Goal) -> tuple[CrossFittedRule, list[Note]]:
    parts, order = tuning_parts(scores.bounds, scores.groups), np.argsort(scores.log_odds)
    positive, weights = scores.positive[order], scores.weights
    sides = [
        (SortedScores(scores.log_odds[rows], None if weights is None else weights[rows]), parts[rows])
        for rows in (order[positive], order[~positive])
    ]
    rankings = (Ranking(*(side[owners != part] for side, owners in sides)) for part in range(parts.max() + 1))
    cuts = [choose_cut(others, goal) if others.defined else None for others in rankings]
    note = Note.of(
        "goal",
        "One part of the measured rows holds all of a class, so {parts:part} had to be judged at 0.5.",
        parts=cuts.count(None),
    )
    return CrossFittedRule(goal.focus, tuple(cut or 0.0 for cut in cuts)), [note] if None in cuts else []


def _check_possible(ranking: Ranking, goal: Goal) -> None:
    positives, rows, settings = round(ranking.positives.total), round(ranking.total), goal.settings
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
    elif (
        goal.kind == "recall" and (most := ranking.flagged(-np.inf)[0] / ranking.positives.total) < settings.min_recall
    ):
        raise FourfoldError(
            f"No threshold catches {100 * settings.min_recall:.4g}% of '{goal.label}'. The most is {most:.1%}, because "
            "the rest were scored by a fit that never saw that class. Ask for less, or split the rows another way."
        )
    elif (
        goal.kind == "recall"
        and (confidence := settings[RECALL_CONFIDENCE])
        and goal.recall_confidence(positives, positives) < confidence
    ):
        recall = settings.min_recall
        least = f"at least {np.ceil(np.log1p(-confidence) / np.log(recall)):,.0f}" if recall < 1 else "infinitely many"
        raise FourfoldError(
            f"To be {100 * confidence:.4g}% sure of catching {100 * recall:.4g}% of '{goal.label}' takes {least} such "
            f"rows, and there are {positives:,}. Ask for less recall {setting('min_recall')} or less confidence "
            f"{setting('recall_confidence')}, or add rows."
        )


def _goal_notes(ranking: Ranking, goal: Goal, cut: float, can_assure: bool) -> list[Note]:
    flagged, asked = round(float(np.sum(ranking.flagged(cut)))), goal.settings.review_count
    if goal.kind == "count":
        tied = Note.of(
            "goal",
            "Rows with equal scores stay together, so {flagged:,} are flagged, not {asked:,}.",
            flagged=flagged,
            asked=asked,
        )
        return [tied] if flagged != asked else []
    if flagged == 0:
        return [Note.of("goal", "The goal is best met by flagging no row, without a model.")]
    if flagged == round(ranking.total):
        return [Note.of("goal", "The goal is best met by flagging every row, without a model.")]
    if goal.kind == "recall" and goal.settings[RECALL_CONFIDENCE] is None:
        note = Note.of(
            "recall_not_assured",
            "A threshold that just catches {percent:.4g}% of these {label} falls short on new rows about half the "
            "time. To be more certain, ask for "
            + ("a confidence of 0.9 {setting:recall_confidence}." if can_assure else "more."),
            percent=100 * goal.settings.min_recall,
            label=goal.label,
        )
        return [note]
    return []

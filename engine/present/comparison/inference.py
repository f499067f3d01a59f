"""How a result's intervals and verdict were reached, in prose for a methods section."""

from engine.analysis.decisions import goal_leaders, goal_of, is_cross_fitted, verdict_of
from engine.analysis.result import Result
from engine.evaluation.metrics import METRICS


def inference_methods(result: Result) -> str:
    return " ".join([*_intervals(result), *_tests(result)])


def _intervals(result: Result) -> list[str]:
    evaluated = result.evaluated
    if evaluated.groups is None:
        sentences = ["Rates have Wilson's 95% intervals, and the AUC has DeLong's on the logit scale."]
    elif not evaluated.sampling.is_frequency:
        sentences = [
            "The 95% intervals come from the survey's design by Taylor linearisation, with units drawn with "
            "replacement within strata: Korn and Graubard's for rates, and DeLong's on the logit scale for the AUC."
        ]
    else:
        units = evaluated.split.resampling.describe_units(result.settings.group)
        count = "" if result.sample else f"{evaluated.group_count:,} "  # a stream deals its groups into fewer units
        sentences = [
            f"The 95% intervals treat the {count}{units}, not the rows, as independent: "
            "Korn and Graubard's for rates, and DeLong's on the logit scale for the AUC."
        ]
    sentences.append("The calibration slope and intercept have Wald's intervals.")
    if evaluated.split.cross_validated:
        sentences.append("Those of the AUC and the slope are widened because the fits share their training rows.")
    if is_cross_fitted(result):
        sentences.append("Where a goal chose the threshold, a rate's interval is widened to allow for that choice.")
    return sentences


def _tests(result: Result) -> list[str]:
    verdict, sentences = verdict_of(result), []
    if verdict.method is None:
        return []
    if verdict.pairs:
        sentences.append(
            f"The models were compared on {METRICS[verdict.metric].label} by {verdict.method}. A winner has to beat "
            "each of the others at the two-sided 5% level. Without a winner, a model is called behind only after "
            "Holm's adjustment for all pairs."
        )
    if verdict.metric == "auc_within_folds":
        against = "by a Mann-Whitney test, made stricter (its variance doubled) because the folds share training rows"
    elif verdict.metric == "auc":
        against = "by a Mann-Whitney test, adjusted for the number of models"
    else:
        against = f"by {verdict.method}, allowing for the number of models"
    sentences.append(f"Each model was tested against the baseline {against}.")
    if verdict.pairs and verdict.recommended:
        sentences.append("Of the models that tie, the one with the lower log loss, then the simpler, is recommended.")
    if verdict.pairs and goal_leaders(result) and not goal_of(result).by_expected_cost:
        sentences.append(
            "For the goal, the models were compared by a paired bootstrap that chose the thresholds again."
        )
    return sentences

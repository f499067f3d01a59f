"""What tuning chose, as JSON values and in plain words, and how long it is likely to take."""

from collections.abc import Mapping
from typing import Any

from engine.analysis.compare import Progress, model_options, no_progress
from engine.analysis.fitted import fit_all_rows
from engine.analysis.result import Result
from engine.errors import counted, format_number, joined, quoted
from engine.evaluation.held_out import held_out_posteriors
from engine.evaluation.scored import HeldOutScores
from engine.features.steps import sources_of, transformed
from engine.models.boosted_trees import BOOSTED_TREES, fit_seconds
from engine.models.options import Options, prior_weights
from engine.models.pipeline import Pipeline, choice_seconds, has_fast_routes
from engine.models.registry import MODELS
from engine.models.tuning.inner import AMPLE_ROWS, MOST_REPEATS, SEARCH_ROWS

INNER_FOLDS_METHOD = (
    "Every choice is made by log loss, in a cross-validation inside the training rows: with five folds, or three from "
    f"{AMPLE_ROWS:,} rows. Groups stay together, and a split in time learns from earlier rows and tests on later ones. "
    f"The rows' content alone decides these folds, and a small table is dealt into them up to {MOST_REPEATS} times. "
    f"Past {SEARCH_ROWS:,} rows the choices are made on a sample of that size, and the model is then fitted on all."
)
_MOST_NAMED = 4


def _pipeline(result: Result, model: str) -> Pipeline | None:
    """The fit to all training rows, unless it is the textbook one, which chooses nothing."""
    options = model_options(result.prepared.design, result.settings, model)
    if model not in result.scored or (has_fast_routes(options) and not MODELS[model].own_steps):
        return None
    return Pipeline.of(fit_all_rows(result.prepared, result.settings, model))


def tuned_parameters(result: Result, model: str) -> dict[str, Any]:
    """What the model's fit to all training rows chose."""
    return dict(fitted.chosen) if (fitted := _pipeline(result, model)) else {}


def selected_columns(result: Result, model: str) -> list[str]:
    """The user's columns in the model's fit to all training rows."""
    rows, fitted = result.prepared.folds.whole.data.rows[:1], _pipeline(result, model)
    made = transformed(rows, fitted.steps if fitted else ()).layout.columns
    skips_copies = "collinearity" in MODELS[model].description.assumptions
    used = {name for column in made if not (column.aliased and skips_copies) for name in sources_of(column)}
    return [column.name for column in rows.layout.columns if column.name in used]


def tuning_phrases(chosen: Mapping[str, Any]) -> list[str]:
    """Clauses such as "'age' has a curved effect", the most telling first. They hold the user's column names."""
    phrases = []
    if curves := chosen.get("curves"):
        names = quoted(curves, _MOST_NAMED)
        phrases.append(f"{names} has a curved effect" if len(curves) == 1 else f"{names} have curved effects")
    if slight := chosen.get("slight_curves"):
        phrases.append(f"slight curves are allowed in {counted(slight, 'column')}")
    if pairs := chosen.get("pairs"):
        each = joined((f"'{first}' with '{second}'" for first, second in pairs), _MOST_NAMED)
        phrases.append(f"{quoted(pairs[0])} interact" if len(pairs) == 1 else f"there are interactions of {each}")
    terms = [term["columns"] for term in chosen.get("terms", [])]
    if triples := [columns for columns in terms if len(columns) == 3]:
        others = f", as do {counted(len(triples) - 1, 'other set')} of three columns" * (len(triples) > 1)
        phrases.append(f"{quoted(triples[0])} interact{others}")
    if stepped := [columns[0] for columns in terms if len(columns) == 1]:
        phrases.append(f"the effect of {quoted(stepped, _MOST_NAMED)} changes in sudden steps")
    if subgroups := chosen.get("subgroups"):
        phrases.append(f"the classes are made of {sum(subgroups.values())} subgroups, each with its own bell curve")
    if links := chosen.get("dependencies"):
        each = joined((f"'{link['column']}' on '{link['on']}'" for link in links), _MOST_NAMED)
        phrases.append(f"a column may depend on one other: {each}")
    if imputed := chosen.get("imputed"):
        phrases.append(f"a blank in {quoted(imputed, _MOST_NAMED)} is filled from the other columns")
    if blanks := chosen.get("telling_blanks"):
        phrases.append(f"a blank in {quoted(blanks, _MOST_NAMED)} matters")
    phrases += [
        f"the levels of '{name}' are merged into {len(sets)}" for name, sets in chosen.get("merged_levels", {}).items()
    ]
    if chosen.get("normal_scores"):
        phrases.append("numbers are used by rank, so extreme values matter less")
    if "bins" in chosen:
        phrases.append("it follows each column's real shape, not a bell curve")
    if "screened_columns" in chosen:
        phrases.append(f"it keeps the {chosen['screened_columns']:,} columns that differ most by class")
    if chosen.get("column_weights"):
        phrases.append("columns that repeat others or say little count for less")
    if "ridge" in chosen:
        phrases.append(f"coefficients are shrunk to prevent overfitting (ridge {format_number(chosen['ridge'], 2)})")
    if (pooling := chosen.get("qda_shrinkage")) == 1:
        phrases.append("separate spreads did not help, so the classes share one, as in LDA")
    elif pooling:
        phrases.append(f"the classes' spreads are {pooling:.0%} shared")
    if (diagonal := chosen.get("lda_shrinkage", chosen.get("diagonal_shrinkage", 0))) >= 0.01:
        phrases.append(f"correlations are weakened by {diagonal:.0%}")
    if "temperature" in chosen:
        phrases.append("probabilities are recalibrated")
    return phrases


def describe_tuning(result: Result, model: str) -> list[str]:
    return tuning_phrases(tuned_parameters(result, model))


def _fits(result: Result) -> int:
    return len(result.prepared.folds.parts) or len(result.evaluated)


def tuning_seconds(result: Result) -> float:
    """About how long this comparison takes with `tune` on, with the fits to all rows, on one core."""
    design, whole, tuned = result.prepared.design, result.prepared.folds.whole, result.settings.replace(tune=True)
    each = sum(choice_seconds(MODELS[model], whole, model_options(design, tuned, model)) for model in tuned.models)
    return (_fits(result) + 1) * each


def boosted_tree_seconds(result: Result) -> float:
    return _fits(result) * fit_seconds(result.prepared.folds.whole)


def boosted_tree_scores(result: Result, progress: Progress = no_progress) -> HeldOutScores:
    """The boosted trees' held-out scores. Raises FourfoldError if leave-one-out would take too long."""

    def measure() -> HeldOutScores:
        options = Options(result.settings.only([]), prior_weights(result.settings, result.classes))
        posteriors, notes = held_out_posteriors(
            result.prepared.folds, BOOSTED_TREES, options, lambda share: progress(share, "Boosting trees")
        )
        return HeldOutScores(posteriors, result.evaluated, tuple(notes))

    return result.cache.get("ceiling", result.settings.priors, measure)

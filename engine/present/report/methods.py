"""The methods in prose. Every sentence follows from the result, so that it states what was really done."""

from engine.analysis.decisions import goal_of, outcomes_of
from engine.analysis.result import Result
from engine.analysis.tuning import INNER_FOLDS_METHOD
from engine.errors import joined, quoted
from engine.evaluation.decisions import how_measured
from engine.features.imputation import IMPUTE
from engine.models.options import TUNE
from engine.models.registry import MODELS
from engine.present.comparison.inference import inference_methods
from engine.present.models import logistic_view
from engine.present.models.imputation import PREDICTION_METHOD, pooling_method
from engine.present.sections import Bullets, Section
from engine.present.wording import threshold_text
from engine.settings import MODEL_NAMES, SETTINGS, Setting, Settings, Stage, Switch, model_name

_MOST_NAMED = 40


def methods_section(result: Result, model: str) -> Section:
    return Section(
        "Methods",
        [
            Section("Outcome and predictors", [_variables(result), *_sampling(result), _preparation(result)]),
            Section("Models", [_models(result), Bullets([_model(result, each) for each in result.settings.models])]),
            Section("Validation", [_validation(result, model)]),
            Section("From probabilities to classes", [_decision(result)]),
            Section("Measures and tests", [_measures(result)]),
        ],
    )


def _sentences(*parts: object) -> str:
    return " ".join(part for part in parts if isinstance(part, str) and part)


def _variables(result: Result) -> str:
    features = result.prepared.design.features
    kinds = {kind: [each.name for each in features if each.kind == kind] for kind in ("numeric", "categorical")}
    listed = joined(f"{len(names):,} {kind} ({quoted(names, _MOST_NAMED)})" for kind, names in kinds.items() if names)
    return _sentences(
        f"The outcome was '{result.target}', with the classes {quoted(result.classes, _MOST_NAMED)}.",
        result.binary and f"'{result.positive}' counts as positive, because {result.positive_reason}.",
        "The candidate predictors were "
        f"{'every usable column' if result.settings.features is None else 'named by hand'}: {listed}.",
    )


def _sampling(result: Result) -> list[str]:
    return [note.text for note in result.notes if note.code in ("counts", "survey")]


def _preparation(result: Result) -> str:
    features, codes = result.prepared.design.features, {note.code for note in result.notes}
    logged, pooled = [each.name for each in features if each.log], [each.name for each in features if each.has_other]
    blanks = "No predictor had a blank in the rows used."
    if result.settings.complete_rows:
        blanks = "Rows with a blank in any predictor were left out (a complete-case analysis)."
    elif (imputations := result.settings[IMPUTE]) and "missing_values" in codes:
        pooled_fit = "logistic" in result.scored and logistic_view(result, "logistic").is_pooled
        blanks = _sentences(PREDICTION_METHOD, pooled_fit and pooling_method(imputations))
    elif "missing_values" in codes:
        blanks = (
            "Rows with a blank predictor were kept. A model that needs every value took the mean of its training rows, "
            "or for a category their shares (single imputation), and one that scores each column apart skipped it."
        )
    return _sentences(
        any(each.kind == "categorical" for each in features) and "A category entered as one indicator for each level.",
        bool(pooled) and f"Rare levels of {quoted(pooled)} were pooled, by their counts and without the outcome.",
        bool(logged) and f"{quoted(logged, _MOST_NAMED)} entered on a logarithmic scale.",
        blanks,
    )


def _options(settings: Settings, fields: list[Setting[object]]) -> str:
    """Those that differ from their defaults."""
    changed = [field for field in fields if settings[field] != field.default]
    return "; ".join(
        f"'{field.label}' {'on' if settings[field] else 'off'}"
        if isinstance(field, Switch)
        else f"'{field.label}' {field.describe(settings[field])}"
        for field in changed
    )


def _models(result: Result) -> str:
    shared = [
        field
        for field in SETTINGS.values()
        if field.stage == Stage.FIT and field not in (Settings.priors, TUNE, IMPUTE)
    ]
    options, priors = _options(result.settings, shared), (note.text for note in result.notes if note.code == "priors")
    return _sentences(
        len(result.settings.models) > 1 and "Every model had the same rows and the same candidate predictors.",
        options and f"These options applied to each, and were learned inside each training part: {options}.",
        result.settings[TUNE]
        and f"The models were tuned, and a column with blanks was given a flag for them. {INNER_FOLDS_METHOD}",
        "No class was resampled.",
        next(priors, "The priors were the classes' shares of the training rows."),
    )


def _model(result: Result, model: str) -> str:
    spec = MODELS[model]
    options = _options(result.settings, list(spec.options))
    notes = result.scored[model].notes if model in result.scored else [result.failures[model]]
    return _sentences(
        f"{MODEL_NAMES[model]}, in its textbook form, {spec.description.method}.",
        result.settings[TUNE] and spec.tuning and f"When tuned, it {spec.tuning.method}.",
        options and f"It was changed by these options: {options}.",
        *(note.text for note in notes),
    )


def _validation(result: Result, model: str) -> str:
    how = result.evaluated.split.describe(result.prepared.design.settings)
    if result.prepared.folds.measures_final_fit:
        return f"{how} The fit of {model_name(model)} that this report states in full is the one that was measured."
    return (
        f"{how} The fit of {model_name(model)} that this report states in full was then made in the same way on all "
        f"{result.prepared.design.train.observations:,} rows, so the figures describe the procedure that produced it."
    )


def _decision(result: Result) -> str:
    output = "Each model gives a probability for each class."
    if outcomes_of(result):
        goal = goal_of(result)
        return f"{output} Its rule was chosen {goal.text}. {how_measured(goal, result.evaluated)}"
    if not result.binary:
        return f"{output} The likeliest class is predicted."
    threshold = result.settings.threshold
    source = "is the default" if threshold == Settings.threshold.default else "was set by hand"
    return f"{output} A row is flagged as '{result.positive}' above {threshold_text(threshold)}, which {source}."


def _measures(result: Result) -> str:
    return (
        "Discrimination was measured by the AUC, Gini and KS, calibration by its slope, its intercept and observed "
        f"over expected, and usefulness by net benefit. {inference_methods(result)}"
    )

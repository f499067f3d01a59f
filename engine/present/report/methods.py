"""The methods in prose. Every sentence follows from the result, so that it states what was done and nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from engine.analysis.characteristics import row_flows
from engine.analysis.decisions import goal_of, outcomes_of, verdict_of
from engine.analysis.inspection.inference import NoInference
from engine.analysis.marker import Association, association
from engine.analysis.optimism import Optimism
from engine.analysis.result import Result
from engine.analysis.tuning import INNER_FOLDS_METHOD
from engine.errors import counted, joined, quoted
from engine.evaluation.decisions import how_measured
from engine.evaluation.metrics import METRICS, percent
from engine.features.design import RowFlow
from engine.features.imputation import IMPUTE
from engine.models.options import CHOICES, TUNE
from engine.models.registry import MODELS
from engine.present.comparison.inference import inference_methods
from engine.present.data.recipe import flow_diagram
from engine.present.models import logistic_view
from engine.present.models.imputation import PREDICTION_METHOD, pooling_method
from engine.present.report_kinds import DEFAULT_KIND, REPORT_KINDS, ReportKind
from engine.present.sections import Bullets, Caption, Section
from engine.present.wording import threshold_text
from engine.settings import MODEL_NAMES, SETTINGS, Setting, Settings, Stage, Switch, model_name
from engine.version import __version__

_MOST_NAMED = 40


@dataclass(frozen=True)
class Contents:
    """What a report holds besides what every one does."""

    kind: ReportKind = REPORT_KINDS[DEFAULT_KIND]
    odds_ratios: str | None = None  # the model whose odds ratios it prints
    markers: Sequence[str] = ()
    optimism: Optimism | None = None
    scorecard: bool = False


def methods_section(result: Result, model: str, contents: Contents) -> Section:
    advice = "Ready to copy and edit. Add where the rows came from, and what was done before the file was read."
    chose = any(result.settings[choice] for choice in CHOICES)
    return Section(
        "Methods",
        [
            Section("The methods paragraph", [methods_paragraph(result, model, contents), Caption(advice)]),
            Section(
                "The models in detail",
                [Bullets([_model(result, each) for each in result.settings.models]), INNER_FOLDS_METHOD * chose],
            ),
            Section("Intervals and tests in detail", [inference_methods(result)]),
        ],
    )


def methods_paragraph(result: Result, model: str, contents: Contents) -> str:
    return _sentences(
        *_rows(result),
        *_variables(result),
        *_design(result),
        _blanks(result),
        *_models(result),
        *_validation(result, model, contents),
        *_decision(result),
        *_odds_ratios(result, contents.odds_ratios),
        *_marker(result, model, contents.markers),
        f"The analysis was made with Fourfold {__version__}.",
    )


def _sentences(*parts: object) -> str:
    return " ".join(part for part in parts if isinstance(part, str) and part)


def _rows(result: Result) -> Iterator[str]:
    settings, flows = result.settings, row_flows(result) if not result.sample else result.prepared.design.flows
    yield from (note.text for note in result.notes if note.code in ("sample", "counts"))
    if settings.missing_codes:
        yield f"These codes were read as missing: {', '.join(settings.missing_codes)}."
    if derived := [f"'{name}' as {formula}" for name, formula in Settings.derive.split(settings.derive)]:
        yield f"We derived {'; '.join(derived)}."
    if settings.where:
        yield f"Rows were eligible if {joined(f'“{condition}”' for condition in settings.where)}."
    places = ("",) if len(flows) == 1 else (" for development", " for the test")
    yield from (_flow(flow, "line" if settings.counts else "row", it) for flow, it in zip(flows, places, strict=True))


def _flow(flow: RowFlow, noun: str, place: str) -> str:
    if flow.used == flow.read:
        return f"All {counted(flow.read, noun)}{place} were analysed."
    exits = (line.split(" left out: ", 1) for step in flow_diagram(flow).exits for line in step)
    reasons = "; ".join(f"{why}, n = {rows}" for rows, why in exits if rows != "0")
    left_out = flow.read - flow.used
    return f"Of {counted(flow.read, noun)}{place}, we left out {left_out:,} ({reasons}) and analysed {flow.used:,}."


def _variables(result: Result) -> Iterator[str]:
    features = result.prepared.design.features
    if result.binary:
        other = result.classes[1 - result.focus]
        yield f"The outcome was '{result.target}' being '{result.positive}' rather than '{other}'."
    else:
        yield f"The outcome was '{result.target}', with the classes {quoted(result.classes, _MOST_NAMED)}."
    kinds = {kind: [each.name for each in features if each.kind == kind] for kind in ("numeric", "categorical")}
    listed = joined(f"{len(names):,} {kind} ({quoted(names, _MOST_NAMED)})" for kind, names in kinds.items() if names)
    yield f"The candidate predictors were {listed}."
    if barred := [name for name in result.settings.exclude if name != result.target]:
        yield f"We excluded {quoted(barred, _MOST_NAMED)} from the predictors."
    if logged := [each.name for each in features if each.log]:
        yield f"{quoted(logged, _MOST_NAMED)} entered on a logarithmic scale."
    if pooled := [each.name for each in features if each.has_other]:
        yield f"Rare levels of {quoted(pooled, _MOST_NAMED)} were pooled, by their counts and without the outcome."


def _design(result: Result) -> Iterator[str]:
    for note in result.notes:
        if note.code == "survey":
            yield note.text.partition(" Counts of measured rows")[0].replace(" follow ", " followed ", 1)
            if any(flow.used < flow.read for flow in row_flows(result)):
                yield "The rows analysed were treated as a subpopulation of the whole design."


def _blanks(result: Result) -> str:
    codes = {note.code for note in result.notes}
    if "incomplete_rows" in codes:
        return "Rows with a blank in any predictor were left out (a complete-case analysis)."
    if "missing_values" not in codes:
        return "No predictor had a blank in the rows used."
    if result.settings[IMPUTE]:
        return PREDICTION_METHOD
    views = {MODELS[model].description.view for model in result.scored}
    others = {"densities": "naive Bayes skipped a blank", "points": "the scorecard took a blank as a value of its own"}
    ways = [way for view, way in others.items() if view in views]
    if views - others.keys():
        mean = "a blank was filled with the training rows' mean, or for a category their shares (single imputation)"
        ways.insert(0, mean)
    flagged = " A column with blanks could also be given a flag for them." * result.settings[TUNE]
    return f"For prediction, {'; '.join(ways)}.{flagged}"


def _options(settings: Settings, fields: Sequence[Setting[object]]) -> str:
    """Those that differ from their defaults."""
    changed = [field for field in fields if settings[field] != field.default]
    return "; ".join(
        f"'{field.label}' {'on' if settings[field] else 'off'}"
        if isinstance(field, Switch)
        else f"'{field.label}' {field.describe(settings[field])}"
        for field in changed
    )


def _models(result: Result) -> Iterator[str]:
    settings = result.settings
    options = {model: _options(settings, MODELS[model].options) for model in result.scored}
    names = [model_name(model) + f" (with {own})" * bool(own) for model, own in options.items()]
    yield f"We fitted {joined(names, len(names))}{' to the same rows and predictors' * (len(names) > 1)}."
    if result.failures:
        yield f"We could not fit {joined(map(model_name, result.failures))}."
    own_sentence = (Settings.priors, TUNE, IMPUTE)
    if shared := _options(
        settings, [it for it in SETTINGS.values() if it.stage == Stage.FIT and it not in own_sentence]
    ):
        yield f"These options were applied within the training rows of each fit: {shared}."
    if settings[TUNE]:
        yield (
            "The models were tuned by log loss, in a cross-validation within the training rows (nested "
            "cross-validation)."
        )
    if settings.priors != Settings.priors.default:
        given = (
            "equal" if settings.priors == "equal" else joined(f"{share:g} for '{k}'" for k, share in settings.priors)
        )
        yield f"The classes' prior probabilities were set by hand ({given})."


def _model(result: Result, model: str) -> str:
    spec = MODELS[model]
    options = _options(result.settings, spec.options)
    notes = result.scored[model].notes if model in result.scored else [result.failures[model]]
    return _sentences(
        f"{MODEL_NAMES[model]}, in its textbook form, {spec.description.method}.",
        result.settings[TUNE] and spec.tuning and f"When tuned, it {spec.tuning.method}.",
        options and f"It was changed by these options: {options}.",
        *(note.text for note in notes),
    )


def _validation(result: Result, model: str, contents: Contents) -> Iterator[str]:
    design, verdict = result.prepared.design, verdict_of(result)
    yield result.evaluated.split.describe(design.settings) if not result.sample else _streamed_folds(result)
    if verdict.method and verdict.pairs:
        yield f"The models were compared on {METRICS[verdict.metric].label} by {verdict.method}."
    if not result.prepared.folds.measures_final_fit and not result.sample:
        rows = counted(design.train.observations, "row")
        yield f"The reported model, {model_name(model)}, was then fitted in the same way to all {rows}."
    useful = ", and usefulness by net benefit" * contents.kind.clinical
    yield f"Discrimination was measured by the AUC, calibration by its slope and intercept{useful}."
    if contents.optimism:
        yield f"Optimism was estimated by repeating the procedure on {contents.optimism.asked:,} bootstrap resamples."
    if contents.scorecard and "scorecard" not in result.scored:
        yield "A points scorecard was also built from weights of evidence, and measured in the same way."


def _streamed_folds(result: Result) -> str:
    settings = result.settings
    folds = f"the folds of '{settings.fold_column}'" if settings.fold_column else f"{settings.folds} folds"
    together = f", with the rows of each '{settings.group}' kept together" * bool(settings.group)
    return f"The models were measured by cross-validation in {folds}{together}."


def _decision(result: Result) -> Iterator[str]:
    settings = result.settings
    if outcomes_of(result):
        goal = goal_of(result)
        yield f"The decision rule was chosen {goal.text}. {how_measured(goal, result.evaluated)}"
    elif not result.binary:
        yield "The likeliest class was predicted."
    else:
        source = "the default" if settings.threshold == Settings.threshold.default else "set by hand"
        above = threshold_text(settings.threshold)
        yield f"A row was classed as '{result.positive}' above a probability of {above} ({source})."
    if settings.base_rate is not None:
        yield f"Precision and costs were restated for a rate of {percent(settings.base_rate)} in real use."


def _odds_ratios(result: Result, model: str | None) -> Iterator[str]:
    if model is None:
        return
    view = logistic_view(result, model)
    found = view.inference
    if isinstance(found, NoInference):
        yield f"Logistic regression's estimates have no intervals or p-values, because {found.reason}."
        return
    if found.pooled:
        yield pooling_method(found.pooled.imputations)
    elif found.training.size < view.fit.whole.size:
        yield f"Odds ratios came from the {found.training.observations:,} rows with no blank (complete cases)."
    if found.firth:
        yield "Odds ratios are Firth's bias-reduced estimates."
    elif found.groups is not None:
        how = "cluster-robust" if found.sampling.is_frequency else "design-based, by Taylor linearisation"
        yield f"The 95% intervals of odds ratios are {how}."
    elif not found.pooled:
        yield "Odds ratios have Wald's 95% intervals."
    if levels := [f"'{level}' for '{name}'" for name, level in view.references.items()]:
        yield f"The reference level was {joined(levels, _MOST_NAMED)}."
    logged = {each.name for each in result.prepared.design.features if each.log}
    units = [
        f"{f'{it.size:g}-fold rise' if name in logged else it} in '{name}'" for name, it in view.increments.items()
    ]
    if units:
        yield f"Odds ratios are per {joined(units, _MOST_NAMED)}."


def _marker(result: Result, model: str, markers: Sequence[str]) -> Iterator[str]:
    if not markers or not result.evaluated.split.holds_out or len(markers) == len(result.prepared.design.features):
        return
    yield (
        f"To test the added value of {quoted(markers, _MOST_NAMED)}, we compared {model_name(model)} with and without "
        f"{'it' if len(markers) == 1 else 'them'} on the same held-out rows."
    )
    if isinstance(found := association(result, markers), Association):
        yield f"Association with the outcome was tested in logistic regression, by {found.method}."

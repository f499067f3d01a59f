"""What a model learned, shown in the way that its description asks for."""

import pandas as pd

from engine.analysis.diagnostics.sample import by_separation
from engine.analysis.fitted import FullFit, full_fit, stratified_sample
from engine.analysis.inspection import gaussians
from engine.analysis.inspection.discriminants import held_out_discriminants
from engine.analysis.inspection.sizes import stored_parameters
from engine.analysis.inspection.terms import RegressionTerms
from engine.analysis.result import Result
from engine.analysis.tuning import tuning_phrases
from engine.errors import ROUNDING_ERROR, FourfoldError, format_number, joined, quoted
from engine.models.options import MAX_FEATURES
from engine.models.pipeline import narrowed
from engine.models.registry import MODELS
from engine.models.scorecard.card import PointsModel
from engine.models.spec import Description
from engine.present.charts.learned import loading_chart, projection_chart
from engine.present.credit.sections import points_section
from engine.present.models.curves import curve_points_section
from engine.present.models.effects import effect_columns, effects_section, refit_stability_section
from engine.present.models.equation import equation_section
from engine.present.models.logistic import logistic_view
from engine.present.models.naive import densities_section
from engine.present.models.nomogram import nomogram_section
from engine.present.models.shared import MOST_COLUMNS, PANELS, default_pairs, number_grid
from engine.present.models.subgroups import subgroups_section
from engine.present.palette import MOST_CLASSES, class_key
from engine.present.sections import Blocks, Caption, Chart, Key, Method, Notes, Panels, Section

_MOST_PAIRS = 5
_MOST_POINTS = 1500


def description_of(model: str) -> Description:
    return MODELS[model].description


def preparation_section(fit: FullFit) -> Section:
    """What was done to the textbook model: its notes, and what tuning or selection chose."""
    phrases, kept = tuning_phrases(fit.chosen), narrowed(fit.scorer, fit.whole.layout)[0]
    if fit.options[MAX_FEATURES] and len(kept) < len(fit.inputs):
        names = quoted((fit.inputs[j].name for j in kept), 12)
        phrases.insert(0, f"it uses {len(kept):,} of the {len(fit.inputs):,} columns ({names})")
    recalibrated = None
    if (last := fit.recalibration) and description_of(fit.model).view in ("discriminants", "covariances"):
        offsets = joined((f"{last.offsets[k]:+z.3f} for '{fit.classes[k]}'" for k in fit.whole.present), 12)
        recalibrated = Caption(
            f"Each score is then multiplied by {format_number(last.temperature, 4)}, and moved by {offsets}."
        )
    return Section(
        "", [f"In this fit, {'; '.join(phrases)}." if phrases else None, recalibrated, Notes(fit.scorer.notes)]
    )


def parameters_section(result: Result, fit: FullFit, k: int | None = None) -> Section:
    """For a model without coefficients. Where each class has a covariance, `k` shows that of one alone."""
    match description_of(fit.model).view:
        case "discriminants":
            return _shared_covariance(result, fit)
        case "covariances" if "subgroups" in fit.chosen:
            return subgroups_section(fit, k)
        case "covariances":
            classes = fit.training.present[:MOST_CLASSES].tolist() if k is None else [k]
            each = [_covariance(f"The covariance of '{fit.classes[k]}'", fit, k) for k in classes]
            return Section("", [_means(fit, RegressionTerms(fit)), *each])
        case "densities":
            return densities_section(fit)
        case "points" if points := PointsModel.of(fit.scorer):
            return points_section(result, points)
    table = stored_parameters(fit)
    caption = Caption("The numbers that the model stores, for scaled columns.")
    return Section("", [*number_grid(table), caption] if len(table) else [])


def full_model_section(result: Result, model: str) -> Section:
    """Any model stated in full for the report, with no choice to make."""
    fit, pairs = full_fit(result, model), default_pairs(result)[:_MOST_PAIRS]
    blocks: Blocks = [
        Caption(f"The figures below come from one fit to all {fit.whole.observations:,} rows of the training table."),
        preparation_section(fit),
    ]
    if description_of(model).view == "coefficients":
        view = logistic_view(result, model)
        blocks += [refit_stability_section(result, model, pair) for pair in pairs if view.is_tuned]
        ratios = (view.coefficients_section(pair, for_others=True) for pair in pairs)
        blocks += [view.separation_section(), *ratios, nomogram_section(fit, pairs[0]), view.fit_section()]
    else:
        blocks.append(parameters_section(result, fit))
    if fit.steps:
        blocks.append(effects_section(fit, list(effect_columns(fit).values())[: 2 * PANELS], pairs[-1]))
    blocks += [curve_points_section(fit), equation_section(result, fit, on_paper=True)]
    return Section("The model in full", blocks)


def _projection(result: Result, fit: FullFit, found: gaussians.Projection) -> Blocks:
    loadings = loading_chart(found, fit.model)
    meaning = "A loading says how closely a column follows an axis inside the classes."
    try:
        rows = held_out_discriminants(result, fit.model)
    except FourfoldError as error:
        return [Chart(loadings), Caption(f"{meaning} The rows cannot be drawn on the axes. {error.text}")]
    drawn, size = stratified_sample(rows.truth, _MOST_POINTS), len(rows.truth)
    which = f"A sample of {len(drawn):,} (with extra rows of rare classes) of the" if len(drawn) < size else "The"
    return [
        Key(class_key(fit.classes)),
        Panels([projection_chart(rows.scores[:, drawn], rows.truth[drawn], fit.classes), loadings], 2),
        Caption(f"{which} {size:,} {rows.measured_on}."),
        Method(
            "Each row is placed along the directions that best separate the classes in the other folds. One unit is "
            f"about one standard deviation inside a class. {meaning}"
        ),
    ]


def _shared_covariance(result: Result, fit: FullFit) -> Section:
    terms = RegressionTerms(fit)
    found = gaussians.projection(fit, terms)
    ends = {"Share of separation, %": 100 * found.shares} if len(found.shares) > 1 else {}
    first_rows = pd.DataFrame(ends | {"Constant": found.constants}, found.weights.columns).T
    trace = Method("An axis's share of the variance between the training rows' classes is R's proportion of trace.")
    weights = [*number_grid(pd.concat([first_rows, found.weights])), trace if ends else None]
    functions = [
        *number_grid(gaussians.discriminant_functions(fit, terms)),
        Caption("A row goes to the class with the highest score. To calculate, use the complete equation."),
    ]
    blocks: Blocks = [
        *_projection(result, fit, found),
        Section("The weights of each axis", weights, folded=True),
        _means(fit, terms),
        _covariance("The covariance that the classes share", fit, None),
        Section("The discriminant function of each class", functions, folded=True),
    ]
    return Section("", blocks)


def _means(fit: FullFit, terms: RegressionTerms) -> Section:
    means = gaussians.class_means(fit, terms)
    means = means.mask(means.abs().lt([ROUNDING_ERROR * term.std for term in terms.terms], axis=0), 0)
    if gaussians.has_many_terms(fit):
        ranks = {j: rank for rank, j in enumerate(by_separation(fit.training))}
        means = means.iloc[sorted(range(len(means)), key=lambda place: ranks[terms.terms[place].column])]
    priors = pd.DataFrame([gaussians.priors(fit)[fit.training.present]], ["Prior"], means.columns)
    has_levels = any(term.reference is not None for term in terms.terms)
    levels = Caption("A level counts as 1 or 0, so its mean is its share of the class.") if has_levels else None
    return Section("Priors and means", [*number_grid(pd.concat([priors, means])), levels])


def _covariance(title: str, fit: FullFit, k: int | None) -> Section:
    meaning = (
        "The diagonal holds each column's variance. Elsewhere, a positive number means that two columns rise together."
    )
    columns = None
    if gaussians.has_many_terms(fit):
        columns = sorted([j for j in by_separation(fit.training) if j in fit.training.places][:MOST_COLUMNS])
        meaning += f" These are the {len(columns)} columns whose class means lie farthest apart."
    return Section(
        title, [*number_grid(gaussians.covariance(fit, RegressionTerms(fit, columns=columns), k), 4), Caption(meaning)]
    )

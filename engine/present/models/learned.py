"""What a model learned, shown in the way that its description asks for."""

from engine.analysis.compare import Memo, no_memo
from engine.analysis.fitted import FullFit, full_fit
from engine.analysis.learned.sizes import stored_parameters
from engine.analysis.result import Result
from engine.analysis.tuning import tuning_phrases
from engine.errors import joined, plain, quoted
from engine.models.options import MAX_FEATURES
from engine.models.pipeline import narrowed
from engine.models.registry import MODELS
from engine.models.spec import Description
from engine.present.models.effects import effect_columns, effects_section, stability_section
from engine.present.models.equation import equation_section
from engine.present.models.gaussians import class_covariances_section, shared_covariance_section
from engine.present.models.logistic import logistic_view
from engine.present.models.naive import densities_section
from engine.present.models.shared import PANELS, default_pairs, number_grid
from engine.present.sections import Block, Caption, Notes, Section
from engine.settings import model_name

_MOST_PAIRS = 5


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
        offsets = joined((f"{last.offsets[k]:+.3f} for '{fit.classes[k]}'" for k in fit.whole.present), 12)
        recalibrated = Caption(
            f"Each score is then multiplied by {plain(last.temperature, 4)}, and moved by {offsets}."
        )
    return Section(
        "", [f"In this fit, {'; '.join(phrases)}." if phrases else None, recalibrated, Notes(fit.scorer.notes)]
    )


def parameters_section(fit: FullFit, k: int | None = None) -> Section:
    """For a model without coefficients. Where each class has a covariance, `k` shows that of one alone."""
    match description_of(fit.model).view:
        case "discriminants":
            return shared_covariance_section(fit)
        case "covariances":
            return class_covariances_section(fit, k)
        case "densities":
            return densities_section(fit)
    table = stored_parameters(fit)
    return Section(
        "",
        [*number_grid(table), Caption("The numbers that the model stores, for scaled columns.")] if len(table) else [],
    )


def full_model_section(result: Result, model: str, memo: Memo = no_memo) -> Section:
    """Any model stated in full, with no choice to make."""
    fit, pairs = full_fit(result, model, memo), default_pairs(result)[:_MOST_PAIRS]
    blocks: list[Block] = [
        Caption(f"The figures below come from one fit to all {fit.whole.size:,} rows of the training table."),
        preparation_section(fit),
    ]
    if description_of(model).view == "coefficients":
        view = logistic_view(result, model, memo)
        blocks += [stability_section(result, model, pair, memo) for pair in pairs if view.is_tuned]
        blocks += [view.separation_section(), *map(view.coefficients_section, pairs), view.fit_section()]
    else:
        blocks.append(parameters_section(fit))
    if fit.steps:
        blocks.append(effects_section(fit, list(effect_columns(fit).values())[: 2 * PANELS], pairs[-1]))
    return Section(f"The model in full: {model_name(model)}", [*blocks, equation_section(result, fit)])

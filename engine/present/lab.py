"""The sections of the Lab."""

import pandas as pd

from engine.errors import counted, joined
from engine.lab.optimisers import GRADIENT_STEPS, OPTIMISERS, LogisticFit, OptimiserComparison, RidgePath
from engine.lab.population import Population
from engine.lab.repeats import N_REPEATS, ExcessErrorCurves, RepeatedSamples
from engine.lab.simulation import axis_names
from engine.lab.trial import BayesComparison, PopulationPerformance, SamplePlot
from engine.models.registry import DEFAULT_MODELS
from engine.present.charts.lab import (
    BAYES,
    COLOURS,
    LIKELIHOOD,
    POSTERIOR,
    all_boundaries_chart,
    boundaries_chart,
    coefficient_path_chart,
    convergence_chart,
    excess_chart,
    log_loss_chart,
    model_chart,
    refitted_boundaries_chart,
)
from engine.present.palette import NEUTRAL, KeyItem, class_key
from engine.present.sections import Answer, Caption, Chart, Grid, Key, Method, Notes, Panels, Section
from engine.present.wording import named_notes
from engine.settings import MODEL_NAMES, model_name

__all__ = [
    "bayes_comparison_section",
    "bias_variance_section",
    "headline",
    "optimisers_section",
    "prior_section",
    "sample_size_section",
]

TRUE_BOUNDARY: KeyItem = ("╍╍", NEUTRAL, "True (Bayes) boundary")
_EXTRA = "Extra error\npercentage points"
_BROKEN = {
    "normality": "not bell-shaped",
    "covariances": "shapes differ",
    "independence": "features related",
    "linearity": "log-odds not straight",
}


def percentage_points(share: float, decimals: int = 2) -> str:
    """A share in percentage points. No overlap is ever quite nothing, so a tiny one is not written as zero."""
    least = 10.0**-decimals
    return f"{100 * share:.{decimals}f}" if 100 * share >= least / 2 else f"under {least:.{decimals}f}"


def percent_text(share: float, decimals: int = 2) -> str:
    return f"{percentage_points(share, decimals)}%"


def headline(trial: BayesComparison, with_models: bool = True) -> Answer:
    """The models' figures are those of the one sample, so they stay out of a view of other samples and features."""
    excess = {model: percentage_points(share) for model, share in trial.excess.items()}
    least, most = percentage_points(min(trial.excess.values())), percentage_points(max(trial.excess.values()))

    def adding(amount: str) -> str:
        names = [model_name(model) for model in excess if excess[model] == amount]
        return f"{joined(names)} {'adds' if len(names) == 1 else 'add'}"

    if least == most:
        added = f"all four models add {least} percentage points to that"
    else:
        added = f"{adding(least)} the least error ({least} percentage points) and {adding(most)} the most ({most})"
    bayes_error = percent_text(trial.bayes.error, 1)
    sample = f"{trial.scene.rows:,} rows of {counted(trial.scene.population.dimensions, 'feature')}"
    return Answer(
        f"On these simulated classes, even the best possible rule is wrong for {bayes_error} of rows.",
        "That is the Bayes error." + f" Fitted to {sample}, {added}." * with_models,
    )


def _row(population: Population, outcome: PopulationPerformance) -> dict[str, str]:
    row = {
        f"'{label}' missed": percent_text(share, 1)
        for label, share in zip(population.classes, outcome.missed, strict=True)
    }
    if population.dimensions == 1:
        row["Boundary at"] = ", ".join(f"{cut:z,.3f}" for cut in outcome.boundary) or "nowhere"
    return row


def _table(trial: BayesComparison) -> pd.DataFrame:
    population = trial.scene.population
    rows = {BAYES: {"Error": percent_text(trial.bayes.error), _EXTRA: "", **_row(population, trial.bayes)}}
    for model, outcome in trial.models.items():
        broken = ", ".join(_BROKEN[name] for name in population.breaks(model))
        rows[MODEL_NAMES[model]] = {
            "Error": percent_text(outcome.error),
            _EXTRA: percentage_points(trial.excess[model]),
            **_row(population, outcome),
            "Assumptions hold": f"No\n{broken}" if broken else "Yes",
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def bayes_comparison_section(trial: BayesComparison) -> Section:
    scene = trial.scene
    sampled = f"{len(scene.truth):,} of " * (len(scene.truth) < scene.rows)
    shading = (
        "Darker shading means a more confident prediction."
        if scene.plane
        else "Curves are the true distributions, and each shaded area is one kind of error: the part of that class "
        "which the model gives to another."
    )
    unavoidable = Caption("The shaded areas here are the Bayes classifier's errors, which no model can avoid.")
    return Section(
        "",
        [
            Key([*class_key(scene.population.classes), TRUE_BOUNDARY]),
            Panels([model_chart(trial, model) for model in trial.models]),
            Caption(
                f"Solid lines are the models' boundaries. {shading} "
                f"Points are {sampled}the {scene.rows:,} training rows."
            ),
            Grid(_table(trial)),
            Method(
                "Errors are for the whole population, worked out from the true distributions, so no test rows "
                "are needed. Extra error is a model's error minus the Bayes error."
            ),
            Notes(named_notes({model: fit.notes for model, fit in trial.models.items()})),
            Section(
                "All boundaries together", [Chart(all_boundaries_chart(trial)), None if scene.plane else unavoidable]
            ),
        ],
    )


def bias_variance_section(found: RepeatedSamples, scene: SamplePlot) -> Section:
    steadiest, *_, wildest = sorted(found.models, key=lambda model: found.models[model].disagreement)
    decimals = 2 if found.models[wildest].disagreement > 0.002 else 5
    rows = {
        MODEL_NAMES[model]: {
            "Variance\nrows on which two fits differ": percent_text(spread.disagreement, decimals),
            "Bias\npercentage points": percentage_points(spread.consensus_excess, decimals),
            "Average extra error\npercentage points": percentage_points(spread.excess.mean(), decimals),
            "Worst extra error\npercentage points": percentage_points(spread.excess.max(), decimals),
        }
        for model, spread in found.models.items()
    }
    return Section(
        "",
        [
            f"Each thin line is a model fitted to a fresh sample of {scene.rows:,} rows. Over {N_REPEATS} samples, "
            f"predictions vary least for {model_name(steadiest)} and most for {model_name(wildest)}. A line that "
            "strays where there are no rows changes few predictions.",
            Key([TRUE_BOUNDARY]),
            Panels([refitted_boundaries_chart(scene, model, spread) for model, spread in found.models.items()]),
            Grid(pd.DataFrame.from_dict(rows, orient="index")),
            Caption(
                "Lines that spread widely show variance, which more rows cure. Lines that all miss the true boundary "
                "show bias, which more rows do not cure. Figures are for the whole population. Bias is the extra error "
                "of a majority vote of the fits."
            ),
        ],
    )


def _sample_size_text(curves: ExcessErrorCurves, features: int) -> str:
    """With fewer rows than features the models' remedies decide, so the story starts after that."""
    start = next(place for place, rows in enumerate(curves.sizes) if rows > features)
    first, last = curves.leader(start), curves.leader(-1)
    few, many, left = curves.sizes[start], curves.sizes[-1], percentage_points(curves.mean(last)[-1])
    passing = [f"{model_name(model)} at {rows:,} rows" for model, rows in curves.overtaking(first).items()]
    return (
        f"With {few:,} rows {model_name(first)} is closest to the Bayes error on average. With {many:,} it is "
        f"{'still ' * (first == last)}{model_name(last)}, {left} percentage points above it."
        + f" {MODEL_NAMES[first]} is overtaken by {joined(passing)}." * bool(passing)
        + " With fewer rows than features, the order depends on how much each model is regularised." * (start > 0)
    )


def sample_size_section(curves: ExcessErrorCurves, population: Population, extra: int) -> Section:
    suited = [model_name(model) for model in DEFAULT_MODELS if not population.breaks(model)]
    promise = f"Assumptions hold here for {joined(suited)}, so with enough rows the extra error falls to zero."
    caption = (
        f"Each point is the extra error on the whole population, averaged over {N_REPEATS} fresh samples with "
        f"{counted(population.dimensions + extra, 'feature')}; bands are 95% intervals for that average. A line that "
        "keeps falling is limited by rows. One that levels off is limited by its assumptions."
    )
    promise = promise if suited else "No model has its assumptions met here."
    text = f"{_sample_size_text(curves, population.dimensions + extra)} {promise}"
    return Section("", [text, Chart(excess_chart(curves)), Method(caption)])


def _key(scene: SamplePlot, *names: str) -> Key:
    return Key([*class_key(scene.population.classes), *(("━", COLOURS[name], name) for name in names), TRUE_BOUNDARY])


def _convergence_text(found: OptimiserComparison) -> str:
    if found.least is None:
        return (
            "Straight lines separate a class perfectly, so there is no best fit to reach: steeper coefficients always "
            "lower the loss a little more, and each method goes on until it is stopped."
        )
    newton, gradient = (found.arrival(key) for key in ("newton", "gradient"))
    first = "has not reached the best fit" if newton is None else f"reaches the best fit in {counted(newton, 'step')}"
    second = f"is still short of it after {GRADIENT_STEPS}" if gradient is None else f"takes {gradient}"
    too_long = " Its steps overshoot at this rate, so its loss sometimes rises." * found.paths["gradient"].overshoots
    return f"Newton's method {first}. Gradient descent {second}.{too_long}"


def optimisers_section(found: OptimiserComparison, scene: SamplePlot, step: int) -> Section:
    scorers = {OPTIMISERS[key]: path.at(step) for key, path in found.paths.items()}
    caption = (
        f"Both fit logistic regression to the {scene.rows:,} training rows, starting with every coefficient at zero. "
        "Gradient descent steps downhill by the learning rate times the slope. Newton's method also uses the "
        "curvature, so it needs no rate. The grey bar marks the step shown"
        + ("." if found.least is None else ", and the dotted line the least possible loss.")
    )
    charts = Panels([convergence_chart(found, step), boundaries_chart(scene, scorers)], 2)
    return Section("", [_convergence_text(found), _key(scene, *OPTIMISERS.values()), charts, Method(caption)])


def _figures(fit: LogisticFit, classes: tuple[str, ...]) -> dict[str, str]:
    names = axis_names(fit.slopes.shape[1])
    slopes = {
        f"Coefficient of {name}\n'{label}' against '{classes[0]}'": f"{slope:z,.3f}"
        for label, row in zip(classes[1:], fit.slopes, strict=True)
        for name, slope in zip(names, row, strict=True)
    }
    return {"Log loss": f"{fit.log_loss:.3g}", _EXTRA: percentage_points(fit.excess), **slopes}


def _prior_text(study: RidgePath) -> str:
    best = study.best_strength
    opening = (
        "Maximum likelihood fits logistic regression to the rows alone. MAP (maximum a posteriori) adds a prior belief "
        "that the coefficients are small."
    )
    if study.separated:
        opening += (
            " These rows are separated, so maximum likelihood has no finite answer and is shown where its search gives "
            "up. Any prior makes the answer finite."
        )
    if study.posterior[best].log_loss > 0.999 * study.likelihood.log_loss:
        return f"{opening} For this sample no prior makes the probabilities noticeably better."
    return f"{opening} For this sample a prior strength of about {best:.2g} gives the best probabilities on new rows."


def prior_section(study: RidgePath, scene: SamplePlot, strength: float) -> Section:
    classes, fits = scene.population.classes, {LIKELIHOOD: study.likelihood, POSTERIOR: study.posterior[strength]}
    rows = {name: _figures(fit, classes) for name, fit in fits.items()}
    rows[BAYES] = {"Log loss": f"{study.bayes_log_loss:.3g}"}
    return Section(
        "",
        [
            _prior_text(study),
            _key(scene, *fits),
            Chart(boundaries_chart(scene, {name: fit.scorer for name, fit in fits.items()})),
            Panels([coefficient_path_chart(study, classes, strength), log_loss_chart(study, strength)], 2),
            Caption(
                "A stronger prior pulls MAP's coefficients toward zero"
                + (" (solid for x1, dashed for x2)" if scene.plane else "")
                + ", which makes its probabilities less sure. The grey bar marks the strength chosen."
            ),
            Grid(pd.DataFrame.from_dict(rows, orient="index")),
            Caption(
                f"Fitted to the {scene.rows:,} training rows. Log loss and extra error are for the whole population."
            ),
        ],
    )

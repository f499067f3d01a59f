"""What naive Bayes learned: each column's density in each class, and its log-odds as a sum of terms."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.analysis.diagnostics.sample import by_separation
from engine.analysis.fitted import FullFit, full_fit, stratified_sample
from engine.analysis.inspection import naive
from engine.analysis.inspection.effects import partial_dependence
from engine.analysis.result import Result
from engine.errors import format_number
from engine.evaluation.metrics import probability_text
from engine.models.classifier import LinearClassifier
from engine.models.naive_bayes.classifier import NaiveBayesClassifier
from engine.models.registry import MODELS
from engine.present.charts.effects import effect_charts
from engine.present.charts.learned import density_chart, dependency_chart, sigmoid_chart, waterfall_chart
from engine.present.models.shared import PANELS, ClassPair, number_grid, odds_of, small_panels
from engine.present.palette import MOST_CLASSES, class_item, class_key, model_colour
from engine.present.sections import Blocks, Caption, Chart, Figure, Grid, Key, Method, Panels, Section, titled
from engine.settings import MODEL_NAMES

_MOST_MARKS, _MOST_LINKS = 400, 12


class DensityPanel(NamedTuple):
    place: int
    name: str
    figure: Figure
    possible: list[str]  # the densities that the user may give it


def density_columns(fit: FullFit) -> dict[str, int]:
    """By name, from the column whose class means lie farthest apart."""
    if not naive.has_densities(fit):
        return {}
    used = cast(NaiveBayesClassifier, fit.classifier).used
    return {fit.features[j].name: j for j in by_separation(fit.training) if j in used}


def density_panels(fit: FullFit, columns: Sequence[int]) -> list[DensityPanel]:
    panels, classifier = [], cast(NaiveBayesClassifier, fit.classifier)
    for j in columns:
        feature, fitted = fit.features[j], naive.fitted_density(fit, classifier, j)
        possible = [] if fitted.levels or feature not in fit.inputs else naive.possible_densities(fit, j)
        figure = density_chart(fitted, fit.classes, fit.training.present.tolist())
        panels.append(DensityPanel(j, feature.name, figure, possible))
    return panels


def density_caption(fit: FullFit) -> Section:
    """What follows the densities' charts."""
    cut = f" The first {MOST_CLASSES} classes are drawn." * (len(fit.training.present) > MOST_CLASSES)
    numbers = number_grid(naive.parameter_table(fit, cast(NaiveBayesClassifier, fit.classifier)))
    return Section(
        "",
        [
            Key(class_key(fit.classes)),
            Caption(f"Lines are the fitted densities, over the training rows.{cut}"),
            Section("Priors, and each column's distribution", numbers, folded=True),
        ],
    )


def _dependencies_section(fit: FullFit) -> Section:
    links = fit.chosen["dependencies"]
    cells = [(link["column"], link["on"], format_number(link["gain"], 2)) for link in links]
    listed = Grid(pd.DataFrame(cells, columns=["Column", "Depends on", "Lowers log loss by"]), index=False)
    most = f"These are the {_MOST_LINKS} most useful of {len(links)} links. " * (len(links) > _MOST_LINKS)
    blocks: Blocks = [
        "Some columns go together inside a class, so naive Bayes reads each of them in the light of one other.",
        Chart(dependency_chart(links[:_MOST_LINKS], fit.model)),
        Caption(f"{most}A thicker line helps the predictions more. A link does not say that one causes the other."),
        Method(
            "This is tree-augmented naive Bayes. Two columns are linked only if a chi-square test finds them dependent "
            "inside the classes, and a table of the two lowers the log loss in a cross-validation inside the training "
            "rows. Each link's fall is measured after the links that were found before it."
        ),
        Section("What each link adds", [listed], folded=True),
    ]
    return Section("Columns that depend on another", blocks)


def densities_section(fit: FullFit) -> Section:
    if not naive.has_densities(fit):
        table = number_grid(naive.term_table(fit, cast(NaiveBayesClassifier, fit.classifier)), 4)
        terms = Section("What each bin or category adds to the score of each class", table, folded=True)
        return Section("", [_dependencies_section(fit), terms]) if "dependencies" in fit.chosen else terms
    panels = density_panels(fit, list(density_columns(fit).values())[:PANELS])
    return Section("", [small_panels([panel.figure for panel in panels]), density_caption(fit)])


def additive_model(result: Result) -> str | None:
    """The fitted model whose log-odds are a sum of each column's own evidence."""
    return next((model for model in result.scored if MODELS[model].classifier is NaiveBayesClassifier), None)


def evidence_section(fit: FullFit, pair: ClassPair) -> Section:
    first, second = (fit.classes[k] for k in pair)
    blocks: Blocks = [
        f"Naive Bayes starts from the prior log-{odds_of(fit.classes, pair)}, adds one term for each column, and turns "
        "the sum into a probability. Logistic regression and LDA do the same, but their terms are fitted together.",
        "In this tuned fit some columns depend on another. What two add together is shared between their terms."
        * ("dependencies" in fit.chosen),
        Caption(
            f"Below, A is '{first}' and B is '{second}'. π is a class's prior, q its density for column j, and σ the "
            "sigmoid, 1 / (1 + exp(−z))."
        ),
    ]
    return Section("", blocks)


def example_row_section(result: Result, fit: FullFit, pair: ClassPair, rank: float) -> Section:
    """`rank` runs from 0, for the row least like the first class, to 1."""
    k, classes = pair[0], fit.classes
    sums = naive.log_odds_terms(fit, *pair)
    row, between = round(rank * (len(sums.odds) - 1)), ", if it is one of the two" * (len(classes) > 2)
    # The marks come from validation: the fit to all rows would part its own rows, even in noise.
    among = np.flatnonzero(np.isin(result.evaluated.truth, pair))
    drawn = among[stratified_sample(result.evaluated.truth[among], _MOST_MARKS)]
    posterior = result.scored[fit.model].log_posterior[:, drawn].clip(-1e300)
    marks = {each: (posterior[k] - posterior[pair[1]])[result.evaluated.truth[drawn] == each] for each in sorted(pair)}
    sigmoid = sigmoid_chart(sums, row, marks, k, classes, fit.model)
    blocks: Blocks = [
        Key([class_item(classes, place) for place in sorted(pair)]),
        Panels([waterfall_chart(sums.steps(row), *pair, fit.model), sigmoid], 2),
        Caption(
            f"This training row's class is '{classes[sums.truth[row]]}'. Its terms add up to {sums.odds[row]:z,.2f}, "
            f"a probability of {probability_text(expit(sums.odds[row]))} for '{classes[k]}'{between}. Marks along the "
            f"top and bottom are {len(drawn):,} {result.evaluated.measured_on}; far ones are drawn at the edge."
        ),
    ]
    return Section("", blocks)


@titled("Each column's term")
def terms_section(result: Result, columns: Sequence[int], pair: ClassPair) -> Blocks:
    if not columns:
        return [Caption("No column varies in the training rows.")]
    models = [model for model in result.scored if MODELS[model].classifier in (LinearClassifier, NaiveBayesClassifier)]
    fits = [full_fit(result, model) for model in models]
    key = [("━" if MODELS[model].dash == "solid" else "╍", model_colour(model), MODEL_NAMES[model]) for model in models]
    figures = effect_charts([{fit.model: partial_dependence(fit, j, *pair) for fit in fits} for j in columns])
    reading = (
        "Each term is drawn through 0 at the column's median or commonest level, over the spread of the training rows. "
        "A Gaussian term is straight when the two classes have the same spread, and curves when they do not. Naive "
        "Bayes judges each column alone, so its slope can differ from the others', even in sign, when columns are "
        "related."
    )
    return [Key(key), small_panels(figures), Caption(reading)]

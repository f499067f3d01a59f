"""What naive Bayes learned: each column's density in each class."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from engine.analysis.diagnostics.sample import by_separation
from engine.analysis.fitted import FullFit
from engine.analysis.learned import naive
from engine.models.naive_bayes.classifier import NaiveBayesClassifier
from engine.present.charts.distributions import MOST_CLASSES
from engine.present.charts.learned import density_chart
from engine.present.charts.markup import class_key
from engine.present.charts.style import Figure
from engine.present.models.shared import PANELS, number_grid, small_panels
from engine.present.sections import Caption, Key, Section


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
            Section("Priors, and the numbers behind every density", numbers, folded=True),
        ],
    )


def densities_section(fit: FullFit) -> Section:
    if not naive.has_densities(fit):
        table = number_grid(naive.term_table(fit, cast(NaiveBayesClassifier, fit.classifier)), 4)
        return Section("What each bin or level adds to the score of each class", table, folded=True)
    panels = density_panels(fit, list(density_columns(fit).values())[:PANELS])
    return Section("", [small_panels([panel.figure for panel in panels]), density_caption(fit)])

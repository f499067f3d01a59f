"""What a model with Gaussian classes learned: priors, means and covariances, and LDA's axes."""

import pandas as pd

from engine.analysis.diagnostics.sample import by_separation
from engine.analysis.fitted import FullFit
from engine.analysis.learned import gaussians
from engine.analysis.learned.terms import RegressionTerms
from engine.present.charts.learned import loading_chart, projection_chart
from engine.present.charts.markup import class_key
from engine.present.models.shared import MOST_COLUMNS, Blocks, number_grid
from engine.present.sections import Caption, Key, Panels, Section

_MOST_CLASSES = 12


def shared_covariance_section(fit: FullFit) -> Section:
    terms, rows = RegressionTerms(fit), fit.training.size
    found = gaussians.projection(fit, terms)
    drawn = f"A sample of {len(found.truth):,}, rich in rare classes, of the" if len(found.truth) < rows else "The"
    ends = pd.DataFrame(
        [100 * found.shares, found.constants], ["Share of the separation, %", "Constant"], found.weights.columns
    )
    functions = [
        *number_grid(gaussians.discriminant_functions(fit, terms)),
        Caption("A row goes to the class with the highest score. To calculate, use the complete equation."),
    ]
    blocks: Blocks = [
        Key(class_key(fit.classes)),
        Panels([projection_chart(found, fit.classes), loading_chart(found, fit.model)], 2),
        Caption(
            f"{drawn} {rows:,} training rows, along the directions that best separate the classes. One unit is one "
            "standard deviation inside a class. A loading says how closely a column follows an axis inside the classes."
        ),
        Section("The weights of each axis", number_grid(pd.concat([ends, found.weights])), folded=True),
        _means(fit, terms),
        _covariance("The covariance that the classes share", fit, None),
        Section("The discriminant function of each class", functions, folded=True),
    ]
    return Section("", blocks)


def class_covariances_section(fit: FullFit, k: int | None = None) -> Section:
    """With the covariance of class k, or of each."""
    classes = fit.training.present[:_MOST_CLASSES].tolist() if k is None else [k]
    each = [_covariance(f"The covariance of '{fit.classes[k]}'", fit, k) for k in classes]
    return Section("", [_means(fit, RegressionTerms(fit)), *each])


def _means(fit: FullFit, terms: RegressionTerms) -> Section:
    means = gaussians.class_means(fit, terms)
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

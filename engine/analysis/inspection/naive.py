"""Naive Bayes column by column: each class's density, and the term that their ratio adds to the log-odds."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from engine.analysis.fitted import FullFit, stratified_sample
from engine.analysis.inspection.terms import axis_name, figure_text
from engine.errors import ROUNDING_ERROR
from engine.features.encoding import Feature
from engine.features.matrix import DesignMatrix, encode
from engine.features.sampling import Sampling
from engine.models.naive_bayes.classifier import NaiveBayesClassifier
from engine.models.naive_bayes.densities import Gaussian, Kernel, Levels, Poisson, Values
from engine.models.naive_bayes.fitting import MOST_VALUES

_GRID = 120
_BINS = 30
_MOST_COUNTS = 60
_ROWS = 400
_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class FittedDensity:
    """One column's densities on a grid, beside what the training rows show."""

    name: str
    levels: tuple[str, ...]
    x: np.ndarray  # in the user's units; level numbers for a categorical column
    log_density: np.ndarray  # (K, len(x)), per unit of the user's where the density is continuous
    edges: np.ndarray | None  # of the histogram; None where the density is already a table of the rows
    histogram: np.ndarray | None  # (K, bins)
    discrete: bool


@dataclass(frozen=True, eq=False)
class LogOddsTerms:
    """For some rows of two classes, in rising order: log-odds = prior + the sum of the terms."""

    start: str  # what the log-odds are with no term: the prior's, or after preparation steps the average row's
    prior: float
    terms: np.ndarray  # (columns, rows)
    truth: np.ndarray
    rows: DesignMatrix
    features: tuple[Feature, ...]

    @property
    def odds(self) -> np.ndarray:
        return self.prior + self.terms.sum(axis=0)

    def steps(self, row: int, most: int = 8) -> pd.Series:
        """One row's prior and terms, with the smallest gathered into one."""
        order = np.argsort(-np.abs(self.terms[:, row]), kind="stable")
        labels = [self.start, *(self._label(j, row) for j in order[:most])]
        values = [self.prior, *self.terms[order[:most], row]]
        if len(order) > most:
            labels.append(f"{len(order) - most:,} more")
            values.append(self.terms[order[most:], row].sum())
        return pd.Series(values, labels)

    def _label(self, j: int, row: int) -> str:
        value, feature = self.rows[row : row + 1].decoded(j)[0], self.features[j]
        if levels := feature.column.levels:
            return f"{axis_name(feature)} = {levels[value] if value >= 0 else 'blank'}"
        if feature.source == "date" and not feature.log and abs(value) < 1e6:
            return f"{feature.name} = {np.datetime64(int(np.floor(value + 1e-6)), 'D')}"
        return f"{axis_name(feature)} = {figure_text(value, 4) or 'blank'}"


def _observed(fit: FullFit, j: int) -> tuple[np.ndarray, np.ndarray, Sampling]:
    """A number column's training values in the user's units, their classes, and what each stands for."""
    training = fit.training
    column, blank = training.layout.columns[j], training.data.rows.blank(j)
    kept = training.kept() if blank is None else training.kept() & ~blank
    data = training.data
    return column.centre + column.scale * data.rows.values(j)[0, kept], data.truth[kept], data.sampling[kept]


def possible_densities(fit: FullFit, j: int) -> list[str]:
    """The densities that a number column can take."""
    values = _observed(fit, j)[0]
    counts = values.min() > -1e-9 and np.allclose(values, np.rint(values), rtol=1e-9, atol=1e-9)
    few = len(np.unique(values[: 20 * MOST_VALUES])) <= MOST_VALUES and len(np.unique(values)) <= MOST_VALUES
    return ["gaussian", "kernel", *["poisson"] * bool(counts), *["categorical"] * few]


def fitted_density(fit: FullFit, classifier: NaiveBayesClassifier, j: int) -> FittedDensity:
    feature, density = fit.features[j], classifier.used[j]
    column, name = feature.column, axis_name(feature)
    if isinstance(density, Levels):
        x: np.ndarray = np.arange(column.width)
        return FittedDensity(feature.name, column.levels, x, density.log_share, None, None, True)
    if isinstance(density, Values):
        x = column.centre + column.scale * density.values
        return FittedDensity(name, (), x, density.log_share, None, None, True)
    values, truth, sampling = _observed(fit, j)
    low, high = np.quantile(values, [0.0005, 0.9995], method="nearest")
    low, high = (low, high) if low < high else (values.min(), values.max())
    edges, x = np.linspace(low, high, _BINS + 1), np.linspace(low, high, _GRID)
    if counts := isinstance(density, Poisson):
        x = np.unique(np.rint(x))
        edges = np.append(x, x[-1] + 1) - 0.5 if len(x) <= _MOST_COUNTS else edges
    inside, classes, bins = (values >= edges[0]) & (values <= edges[-1]), len(classifier.intercept), len(edges) - 1
    cells = truth[inside].astype(np.intp) * bins + np.searchsorted(edges[1:-1], values[inside], side="right")
    histogram = sampling[inside].tally(cells, classes * bins).reshape(classes, bins) / np.diff(edges)
    histogram /= np.maximum(sampling.tally(truth, classes), 1e-300)[:, None]
    encoded = (x[None] - column.centre) / column.scale
    heights = density.log_density(encoded) - (0 if counts else np.log(column.scale))
    return FittedDensity(name, (), x, heights, edges, histogram, counts)


def parameter_table(fit: FullFit, classifier: NaiveBayesClassifier) -> pd.DataFrame:
    """The priors and what defines each density, in the user's units, with a column for each class."""
    rows, present = {"Prior": np.exp(classifier.intercept)}, fit.training.present
    for j in classifier.used:
        name = axis_name(fit.features[j])
        rows |= {f"{name}: {what}": values for what, values in _parameters(fit, classifier, j).items()}
    return pd.DataFrame(np.array([*rows.values()]), list(rows), fit.classes).iloc[:, present]


def has_densities(fit: FullFit) -> bool:
    """Tuning replaces them with a weighted term for each bin."""
    return "column_weights" not in fit.chosen


def term_table(fit: FullFit, classifier: NaiveBayesClassifier) -> pd.DataFrame:
    """What each bin or level adds to each class's score, after recalibration."""
    last = fit.recalibration
    temperature, offsets = (last.temperature, last.offsets) if last else (1.0, 0.0)
    rows = {"Constant": temperature * classifier.intercept + offsets}
    for j, density in classifier.used.items():
        if isinstance(density, Levels):
            names = (f"{fit.features[j].name}: {level}" for level in fit.features[j].column.levels)
            rows |= dict(zip(names, temperature * density.log_share.T, strict=True))
        else:
            rows |= {
                f"{fit.features[j].name}: {what}": values for what, values in _parameters(fit, classifier, j).items()
            }
    for link in classifier.dependencies:
        ends = _cell_names(fit, link.column, link.column_span), _cell_names(fit, link.parent, link.parent_span)
        cells = zip(product(*ends), temperature * link.table.reshape(len(link.table), -1).T, strict=True)
        rows |= {" and ".join(names): values for names, values in cells if values.any()}
    return pd.DataFrame(np.array([*rows.values()]), list(rows), fit.classes).iloc[:, fit.whole.present]


def _cell_names(fit: FullFit, j: int, span: int) -> list[str]:
    name, levels = fit.features[j].name, fit.features[j].column.levels
    runs = (levels[start : start + span] for start in range(0, len(levels), span))
    return [f"{name}: {run[0]}" + f" … {run[-1]}" * (len(run) > 1) for run in runs]


def _parameters(fit: FullFit, classifier: NaiveBayesClassifier, j: int) -> dict[str, np.ndarray]:
    column, density = fit.features[j].column, classifier.used[j]
    if isinstance(density, Gaussian):
        spread = column.scale * np.sqrt(density.variance)
        mean = column.centre + column.scale * density.mean
        return {"mean": np.where(np.abs(mean) < ROUNDING_ERROR * spread, 0, mean), "standard deviation": spread}
    if isinstance(density, Kernel):
        return {"kernel bandwidth": column.scale * density.bandwidth}
    if isinstance(density, Poisson):
        return {"Poisson rate": density.rate}
    assert isinstance(density, Levels | Values)
    values = column.centre + column.scale * density.values if isinstance(density, Values) else []
    labels = column.levels or [f"{value:.12g}" for value in values]
    return {f"share of {label}": np.exp(logs) for label, logs in zip(labels, density.log_share.T, strict=True)}


def log_odds_terms(fit: FullFit, k: int, against: int) -> LogOddsTerms:
    whole, truth = fit.whole, fit.whole.data.truth[: fit.whole.size]
    pair = np.flatnonzero((truth == k) | (truth == against))
    drawn = pair[stratified_sample(truth[pair], int(np.clip(_CELLS // whole.layout.width, 20, _ROWS)))]
    rows = whole.data.rows[drawn]
    average, parts = (np.subtract(*scores) for scores in fit.scorer.contributions(rows, [k, against]))
    start, terms = float(average), parts
    if not fit.steps:  # a blank adds nothing, so a row of blanks is left with the prior
        columns = rows.layout.columns
        blank = encode(columns, [np.array([-1 if column.levels else np.nan]) for column in columns])
        offsets = np.subtract(*fit.scorer.contributions(blank, [k, against])[1])
        start, terms = start + float(offsets.sum()), parts - offsets
    order = np.argsort(terms.sum(axis=0), kind="stable")
    return LogOddsTerms(
        "Average row" if fit.steps else "Prior", start, terms[:, order], truth[drawn][order], rows[order], fit.inputs
    )

"""Decision boundaries along one or two axes, as numbers ready to draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from contourpy import contour_generator
from scipy.special import betainc

from engine.analysis.compare import compare_tables, model_options
from engine.analysis.decisions import require_a_fit
from engine.analysis.fitted import fit_all_rows, stratified_sample
from engine.analysis.inspection.discriminants import held_out_discriminants
from engine.analysis.inspection.subgroups import Subgroup, subgroups_of
from engine.analysis.result import PreparedData, Result
from engine.errors import FourfoldError, Note
from engine.features.encoding import Feature
from engine.features.matrix import DesignMatrix, Layout
from engine.features.sampling_columns import sampling_columns
from engine.models.classifier import FittedClassifier, log_softmax
from engine.models.naive_bayes.classifier import NaiveBayesClassifier
from engine.models.naive_bayes.densities import Gaussian, Kernel
from engine.models.options import Options
from engine.models.pipeline import Pipeline
from engine.models.registry import MODELS
from engine.models.training import Training
from engine.settings import Stage
from engine.tables.lookup import numbers
from engine.tables.table import Table

MOST_POINTS = 900
GRID = 110
MOST_SUBGROUPS = 12
_MOST_CELLS = 10**7  # a slice scores every column at each point of its grid, so a wide table gets a coarser one
_FALSE_DISCOVERY = 0.01  # the chance that any column of pure noise is put forward as an axis


@dataclass(frozen=True, eq=False)
class Picture:
    """Models seen along one or two numeric axes, in the data's units. Nothing here depends on the threshold."""

    mode: str
    axes: tuple[str, ...]
    classes: tuple[str, ...]
    rows: int  # those that have a value on every axis
    blank_rows: int  # and those that do not
    measured_on: str
    grid: tuple[np.ndarray, ...]  # the ticks along each axis
    posteriors: dict[str, np.ndarray]  # model -> log posteriors, (K, x) or (K, y, x)
    along: dict[str, Callable[[np.ndarray], np.ndarray]]  # model -> log posteriors at any points, (axes, n)
    points: np.ndarray  # (axes, n) the rows that are drawn, which may lie beyond the grid
    truth: np.ndarray
    point_posteriors: dict[str, np.ndarray]  # as validation scored them; in a slice, from all of a row's columns
    histogram: tuple[np.ndarray, np.ndarray]  # edges along the first axis, and (K, bins) shares of all rows per unit
    gaussians: dict[str, list[tuple[np.ndarray, np.ndarray]]]  # model -> each class's mean and covariance
    densities: dict[str, np.ndarray]  # with one axis: model -> prior times density, (K, x)
    notes: dict[str, tuple[Note, ...]]
    logarithmic: tuple[bool, ...]  # how each axis is spaced
    outside: int  # rows beyond the grid, which are drawn at its edge
    # model -> the largest subgroups of a mixture, each with its `outline` on these axes
    subgroups: dict[str, list[tuple[Subgroup, np.ndarray]]] = field(default_factory=dict)


def numeric_features(prepared: PreparedData) -> list[str]:
    """The numeric features: those that separate the classes, the best first, and then the rest in the table's order.

    The best of many columns of noise would look like a finding, so each has to pass an F test with Bonferroni's bound.
    """
    whole, features = prepared.folds.whole, prepared.design.features
    numeric = np.flatnonzero([feature.kind == "numeric" for feature in features])
    design_columns, observed = whole.layout.starts[numeric], whole.observed[:, numeric]
    within, total = whole.class_squares.sum(axis=0)[design_columns], (whole.total - 1) * whole.variance[design_columns]
    unexplained = np.minimum(np.divide(within, total, out=np.ones(len(total)), where=total > 0), 1)
    classes = np.count_nonzero(observed, axis=0)
    p_values = betainc((observed.sum(axis=0) - classes) / 2, (classes - 1) / 2, unexplained)
    ranks = np.where(p_values * len(numeric) < _FALSE_DISCOVERY, unexplained.round(6), 1)
    return [features[j].name for j in numeric[np.argsort(ranks, kind="stable")]]


def axis_choices(result: Result, mode: str) -> list[str]:
    """A slice runs along features. A refit can take any other measurement too."""
    design, chosen = result.prepared.design, numeric_features(result.prepared)
    if mode == "slice":
        return chosen
    table, taken = design.train.table, {design.target, design.settings.group, design.settings.fold_column}
    taken |= set(sampling_columns(design.settings).values())
    taken |= {feature.name for feature in design.features}
    others = (name for name, kind in table.kinds.items() if kind == "numeric" and name not in taken)
    return chosen + [name for name in others if table.frame[name].iloc[:5000].nunique() > 2]


def allows_log_axis(result: Result, name: str) -> bool:
    """A column with no negative value, that is not already a logarithm. Its zeros are drawn at the edge."""
    train = result.prepared.design.train
    if any(feature.log and feature.name == name for feature in result.prepared.design.features):
        return False
    values = numbers(train.table, name)[train.which]
    positive = values[np.isfinite(values) & (values > 0)]
    return not (values < 0).any() and len(positive) > 0 and bool(positive.min() < positive.max())


def picture(result: Result, mode: str, axes: Sequence[str], log: Sequence[bool] = (False, False)) -> Picture:
    """`axes` names the columns, or in a projection merely counts them. `log` asks for log axes, where they fit."""
    drawn = result
    if mode == "projection":
        drawn = _refitted_on_discriminants(result, len(axes))
        axes, log = [feature.name for feature in drawn.prepared.design.features], (False, False)
    elif mode == "refit":
        drawn = _refitted_on_columns(result, axes)
    features = {feature.name: (index, feature) for index, feature in enumerate(drawn.prepared.design.features)}
    for name in axes:
        if name not in features or features[name][1].kind != "numeric":
            raise FourfoldError(f"'{name}' has too few different values to be an axis. Choose another.")
    if drawn.classes != result.classes:
        raise FourfoldError("Some class has no training rows on these axes. Draw the models with all columns instead.")
    require_a_fit(drawn)
    log = tuple(asked and allows_log_axis(drawn, name) for name, asked in zip(axes, log, strict=False))
    return _draw(drawn, mode, dict(features[name] for name in axes), log)


def _refitted_on_columns(result: Result, columns: Sequence[str]) -> Result:
    """Cross-validated on the training table, in the comparison's own folds if it has any."""
    settings = result.settings.at(Stage.QUESTION, Stage.SPLIT, Stage.FIT, Stage.MODEL).replace(
        target=result.target, features=columns, validation="cv", time_column=None, split_at=None
    )
    return compare_tables(result.prepared.design.train.table, settings.replace(models=tuple(result.scored)))


def _refitted_on_discriminants(result: Result, count: int) -> Result:
    found = held_out_discriminants(result)
    axes = {f"Discriminant {axis}": scores for axis, scores in enumerate(found.scores[:count], 1)}
    if not all(map(np.ptp, axes.values())):
        raise FourfoldError("The classes have the same means, so LDA has no direction to draw them along.")
    classes = pd.Categorical.from_codes(found.truth, result.classes).remove_unused_categories()
    frame = pd.DataFrame({**axes, "class": classes, "fold": pd.Categorical(found.fold.astype(str))})
    kinds = dict.fromkeys(frame, "categorical") | dict.fromkeys(axes, "numeric")
    settings = result.settings.at(Stage.FIT, Stage.MODEL).with_columns(lambda name: None)
    whole = result.prepared.folds.whole
    if whole.data.weights is not None:
        frame["weight"], kinds["weight"] = whole.data.weights[: whole.size].astype(float), "numeric"
        settings = settings.replace(**{"counts" if whole.data.sampling.is_frequency else "weights": "weight"})
    settings = settings.replace(target="class", features=list(axes), fold_column="fold", models=tuple(result.scored))
    return compare_tables(Table(frame, kinds, np.arange(len(frame)) + 1), settings)


def _draw(result: Result, mode: str, axes: dict[int, Feature], log: tuple[bool, ...]) -> Picture:
    """The regions are those of the fits to all training rows, and the points are the rows that validation scored."""
    prepared, settings, whole = result.prepared, result.settings, result.prepared.folds.whole
    fits = {model: fit_all_rows(prepared, settings, model) for model in result.scored}
    rows, layout = whole.data.rows[prepared.folds.first :], whole.layout
    usable = np.ones(len(rows), bool)
    for index in axes:
        if (blank := rows.blank(index)) is not None:
            usable &= ~blank
    if not usable.any():
        raise FourfoldError("No row has a value on both of these axes. Choose others.")
    design_columns = [layout.spans[index].start for index in axes]
    centre, scale = np.array([[feature.column.centre, feature.column.scale] for feature in axes.values()]).T
    values = centre[:, None] + scale[:, None] * rows.matrix[design_columns][:, usable]
    values[np.abs(values) < 1e-14 * np.abs(centre[:, None])] = 0  # which scaling and its inverse leave a little off
    truth = result.evaluated.truth[usable]

    average_row = np.append(whole.fill, 1.0)[:, None]  # the picture keeps this, and not a refit's rows

    def rows_at(points: np.ndarray) -> DesignMatrix:
        matrix = np.tile(average_row, points.shape[1])
        matrix[design_columns] = (points - centre[:, None]) / scale[:, None]
        return DesignMatrix(Layout(layout.columns), matrix)

    def along(fit: FittedClassifier) -> Callable[[np.ndarray], np.ndarray]:
        def posteriors(points: np.ndarray) -> np.ndarray:
            parts = np.array_split(points, 1 + points.shape[1] * layout.width // 2**21, axis=1)
            return np.hstack([log_softmax(fit.scores(rows_at(part))) for part in parts])

        return posteriors

    ticks = 300 if len(axes) == 1 else int(np.clip(np.sqrt(_MOST_CELLS / layout.width), 24, GRID))
    log = tuple(asked and bool((axis > 0).any()) for asked, axis in zip(log, values, strict=True))
    grid = tuple(_framed(axis, truth, ticks, logarithmic) for axis, logarithmic in zip(values, log, strict=True))
    framed = within_grid(values, grid)
    mesh = np.meshgrid(*grid)
    functions = {model: along(fit) for model, fit in fits.items()}
    drawn = stratified_sample(truth, MOST_POINTS)
    edges = (np.geomspace if log[0] else np.linspace)(grid[0][0], grid[0][-1], 41)
    sizes = result.evaluated.sampling[usable].weighted(np.ones(len(truth)))
    counts = np.array(
        [np.histogram(framed[0], edges, weights=sizes * (truth == k))[0] for k in range(len(whole.count))]
    )
    gaussians, densities = {}, {}
    for model, fit in {} if mode == "slice" else fits.items():
        options = model_options(prepared.design, settings, model)
        if fitted := _gaussians(whole, model, fit, options):
            gaussians[model] = [(centre + scale * mean, spread * np.outer(scale, scale)) for mean, spread in fitted]
        weights = np.exp(options.log_priors(whole.count))[:, None] * (grid[0] if log[0] else 1)
        if len(axes) == 1 and isinstance(fit, NaiveBayesClassifier) and isinstance(fit.densities[0], Kernel):
            densities[model] = weights * np.exp(fit.term(rows_at(grid[0][None]), 0)) / scale[0]
        elif len(axes) == 1 and fitted:
            mean, variance = np.array([(m[0], s[0, 0]) for m, s in gaussians[model]]).T
            densities[model] = weights * np.exp(Gaussian(mean, variance).log_density(grid[0][None]))
    rows, blank_rows = result.evaluated.sampling.observations((~usable).astype(int), 2).tolist()
    return Picture(
        mode,
        tuple(f"log of {feature.name}" if feature.log else feature.name for feature in axes.values()),
        whole.data.classes,
        rows,
        blank_rows,
        "held-out rows" if mode == "projection" else result.evaluated.measured_on,
        grid,
        {m: f(np.array([axis.ravel() for axis in mesh])).reshape(-1, *mesh[0].shape) for m, f in functions.items()},
        functions,
        values[:, drawn],
        truth[drawn],
        {model: scored.log_posterior[:, np.flatnonzero(usable)[drawn]] for model, scored in result.scored.items()},
        (edges, counts / (sizes.sum() * np.diff(np.log(edges) if log[0] else edges))),
        gaussians,
        densities,
        {model: fit.notes for model, fit in fits.items()} | {model: (note,) for model, note in result.failures.items()},
        log,
        int((framed != values).any(axis=0).sum()),
        {model: found for model, fit in fits.items() if (found := _outlined_subgroups(fit, whole, list(axes), log))},
    )


def _outlined_subgroups(
    fit: FittedClassifier, whole: Training, columns: list[int], log: tuple[bool, ...]
) -> list[tuple[Subgroup, np.ndarray]]:
    largest = sorted(subgroups_of(fit, whole), key=lambda it: -it.share)[:MOST_SUBGROUPS]
    return [(it, outline) for it in largest if (outline := it.outline(columns, log)) is not None]


def within_grid(points: np.ndarray, grid: Sequence[np.ndarray]) -> np.ndarray:
    """Each point, or the nearest place on the grid's edge, so that no row is lost from a picture.

    That place is a little inside, because the browser hides a point that rounding has put past the edge.
    """
    ends = [0.9 * ticks[[0, -1]] + 0.1 * ticks[[1, -2]] for ticks in grid]
    return np.array([values.clip(*limits) for values, limits in zip(points, ends, strict=True)])


def _framed(values: np.ndarray, truth: np.ndarray, count: int, logarithmic: bool) -> np.ndarray:
    """Ticks that span the middle 95% of every class, and other values up to that width beyond it."""
    if logarithmic:
        return np.exp(_framed(np.log(values[values > 0]), truth[values > 0], count, False))
    classes = [values[truth == k] for k in np.unique(truth)]
    low = min(np.quantile(of_class, 0.025, method="higher") for of_class in classes)
    high = max(np.quantile(of_class, 0.975, method="lower") for of_class in classes)
    if high > low:
        values = values[np.abs(values - (low + high) / 2) <= 1.5 * (high - low)]
    margin = 0.06 * np.ptp(values) or 1.0
    return np.linspace(values.min() - margin, values.max() + margin, count)


def _gaussians(whole: Training, model: str, fit: FittedClassifier, options: Options) -> list[tuple[np.ndarray, ...]]:
    """Each class's fitted mean and covariance in encoded units, for a model that has them."""
    classes, covariances_of = range(len(whole.count)), MODELS[model].covariances
    if isinstance(fit, NaiveBayesClassifier):
        bells = [density for density in fit.used.values() if isinstance(density, Gaussian)]
        if len(bells) < whole.layout.width:
            return []
        return [(np.array([d.mean[k] for d in bells]), np.diag([d.variance[k] for d in bells])) for k in classes]
    if covariances_of is None or isinstance(fit, Pipeline) or whole.coordinates.shape[1] < whole.layout.width:
        return []
    covariances, back = covariances_of(whole, options), np.linalg.inv(whole.coordinates)
    return [(whole.moments.mean[k] @ back, back.T @ covariances[k] @ back) for k in classes]


def decision_scores(log_posterior: np.ndarray, positive: int, cut: float) -> np.ndarray:
    """Scores whose largest is the predicted class: the log posteriors, tilted by `cut` if there are two."""
    if len(log_posterior) > 2:
        return log_posterior
    tilted = log_posterior.copy()
    tilted[positive] -= np.clip(cut, -1e300, 1e300)
    return tilted


def boundary_lines(x: np.ndarray, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Where the largest of `scores`, shape (K, y, x), changes hands: rows of (x, y), with NaN between the pieces."""
    winner, pieces = scores.argmax(axis=0), [np.empty((0, 2))]
    winners, midpoints = np.unique(winner), [(axis[1:] + axis[:-1]) / 2 for axis in (x, y)]
    for place, k in enumerate(winners[:-1]):
        lead = scores[k] - scores[winners[winners != k]].max(axis=0)
        later = scores[winners[place + 1 :]].max(axis=0) - scores[winners[:place]].max(axis=0, initial=-1e300)
        for line in contour_generator(x, y, lead, line_type="Separate").lines(0):
            points = np.array(line)
            # A border with an earlier class has been drawn from its side.
            across, up = map(np.searchsorted, midpoints, points.T)
            fresh = later[up, across] >= 0
            points[~(fresh | np.append(fresh[1:], False) | np.append(False, fresh[:-1]))] = np.nan
            pieces += [points, np.full((1, 2), np.nan)]
    return np.concatenate(pieces)


def boundary_points(scores_at: Callable[[np.ndarray], np.ndarray], ticks: np.ndarray) -> np.ndarray:
    """Every place on one axis where the largest score changes hands, also far outside the ticks."""
    beyond = (ticks[-1] - ticks[0]) * np.geomspace(0.01, 1e4, 200)
    places = np.concatenate([ticks[0] - beyond[::-1], ticks, ticks[-1] + beyond])
    winner = scores_at(places[None]).argmax(axis=0)
    changes = np.flatnonzero(np.diff(winner))
    low, high = places[changes], places[changes + 1]
    for _ in range(50 if len(changes) else 0):
        middle = (low + high) / 2
        same = scores_at(middle[None]).argmax(axis=0) == winner[changes]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return (low + high) / 2

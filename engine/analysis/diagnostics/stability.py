"""Can the weights be estimated at all? Collinear columns and separated classes both say no."""

from typing import NamedTuple

import numpy as np

from engine.analysis.diagnostics.finding import FLAGGED, QUIET, SKIPPED, Finding
from engine.errors import quoted
from engine.features.matrix import blocks
from engine.models.algebra import UNEXPLAINED
from engine.models.logistic import fitting as logistic
from engine.models.options import Options
from engine.models.training import Training

INFLATION = 10.0
_BINS = 40


class Margins(NamedTuple):
    """How far logistic regression's score for each row's own class is ahead of the best other: a histogram."""

    edges: np.ndarray
    shares: np.ndarray  # (K, bins), each class adding up to 1


def collinearity(training: Training) -> Finding[dict[str, float]]:
    """Variance inflation factors, largest first. A category's is Fox and Monette's, to the power 1 / (levels - 1)."""
    columns = training.layout.columns
    aliased = [column.name for column in columns if column.aliased]
    if len(training.places) + len(aliased) < 2:
        return Finding(SKIPPED, "With one column there is nothing for it to repeat")
    if training.wide:
        return Finding(FLAGGED, "There are more columns than rows, so each can be worked out from the others")
    scatter = training.moments.total_scatter()
    spread = np.sqrt(np.diag(scatter))
    correlation = scatter / spread / spread[:, None]
    inverse = np.linalg.inv(correlation + (training.span is not None) * UNEXPLAINED * np.eye(len(spread)))
    factors = dict.fromkeys(aliased, np.inf)
    for j, place in training.places.items():
        logs = np.linalg.slogdet(correlation[place, place])[1] + np.linalg.slogdet(inverse[place, place])[1]
        factors[columns[j].name] = float(np.exp(logs / (place.stop - place.start)))
    factors = dict(sorted(factors.items(), key=lambda item: -item[1]))
    name, largest = next(iter(factors.items()))
    if aliased:
        return Finding(FLAGGED, f"{quoted(aliased)} can be worked out exactly from other columns", detail=factors)
    if largest >= INFLATION:
        summary = f"The other columns explain {min(1 - 1 / largest, 0.999):.1%} of '{name}'"
        return Finding(FLAGGED, summary, largest, detail=factors)
    return Finding(QUIET, "No column nearly repeats the others", largest, detail=factors)


def separation(training: Training, matters: bool) -> Finding[Margins]:
    """The flag is the solver's proof that no finite estimate exists. The effect is the share of misplaced rows."""
    if not matters:
        return Finding(SKIPPED, "None of the fitted models needs the classes to overlap")
    found, classes = logistic.estimate(training, Options()), training.data.classes
    classifier = logistic.as_classifier(training, Options(), found.parameters, found.ridge)
    truth = training.data.truth[: training.size]
    margins, rivals = np.empty(training.size), np.empty(training.size, np.int16)
    for block in blocks(training.size, len(classes)):
        scores, true_class = (
            classifier.scores(training.data.rows[block]),
            (truth[block], np.arange(block.stop - block.start)),
        )
        margins[block] = scores[true_class]
        scores[true_class] = -np.inf
        margins[block] -= scores.max(axis=0)
        rivals[block] = scores.argmax(axis=0)
    low, high = np.quantile(margins, [0, 0.995])
    edges = np.linspace(min(max(low, -2 * abs(high)), -1), max(high, 1), _BINS + 1)
    cells = truth.astype(np.intp) * _BINS + np.searchsorted(edges[1:-1], margins)
    sampling = training.data.sampling[: training.size]
    counts = sampling.tally(cells, len(classes) * _BINS).reshape(-1, _BINS)
    detail, wrong = Margins(edges, counts / np.maximum(training.count, 1e-300)[:, None]), margins <= 0
    misplaced = float(np.average(wrong, weights=sampling.weights))
    if found.separated_rows is None:
        summary = "The classes overlap, so logistic regression has a finite answer"
        return Finding(QUIET, summary, misplaced, detail=detail)
    if not wrong.any() or (len(training.present) == 2 and found.separated_rows.all()):
        return Finding(FLAGGED, "Straight boundaries can separate the classes without one mistake", 0.0, detail=detail)
    if apart := [classes[k] for k in np.setdiff1d(training.present, np.union1d(truth[wrong], rivals[wrong]))]:
        summary = f"{quoted(apart)} can be separated from the other classes without one mistake"
    else:
        summary = "Some of the rows can be separated from another class without one mistake"
    return Finding(FLAGGED, summary, misplaced, detail=detail)

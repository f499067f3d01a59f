"""How well a model does with few columns: the curve, the smallest model as good, and how stable the choice is."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.analysis.compare import Progress, model_options, no_progress, prepare, score_model
from engine.analysis.result import Result
from engine.errors import FourfoldError, Note
from engine.evaluation.metrics import METRICS
from engine.evaluation.paired import PairedTest
from engine.evaluation.scored import HeldOutScores
from engine.models.classifier import log_softmax
from engine.models.pipeline import fit_pipeline, ranked_columns
from engine.models.registry import MODELS
from engine.threads import heartbeat, one_blas_thread

SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 30, 50)


@dataclass(frozen=True, eq=False)
class SelectionCurve:
    """A size's figure is what `max_features` of that size gives: columns are chosen inside each training part."""

    metric: str
    measured_on: str
    points: pd.DataFrame  # `columns`, `value` and `standard_error`; the last row has every column
    best: int
    smallest: int  # the fewest columns whose figure is within one standard error of the best's
    ranked: list[str]  # in the order in which they enter on all training rows
    fold_rankings: list[list[str]]  # the same in each training part

    def frequencies(self, size: int | None = None) -> pd.DataFrame:
        """For each `column` that a training part chose among `size` (by default `smallest`), the `share` of the parts
        that did, and whether it is `kept` in the fit to all rows.
        """
        size = size or self.smallest
        times = Counter(dict.fromkeys(self.ranked[:size], 0))
        times.update(name for entry in self.fold_rankings for name in entry[:size])
        rows = [
            (name, count / len(self.fold_rankings), name in self.ranked[:size]) for name, count in times.most_common()
        ]
        return pd.DataFrame(rows, columns=["column", "share", "kept"])


def selection_curve(result: Result, model: str, progress: Progress = no_progress) -> SelectionCurve:
    """Leave-one-out would repeat all this for every row, so ten folds take its place."""
    settings, prepared, spec = result.settings.replace(max_features=None), result.prepared, MODELS[model]
    if not prepared.folds.parts:
        prepared = prepare(prepared.design.train.table, settings.replace(validation="cv", folds=10))
    folds, options = prepared.folds, model_options(prepared.design, settings, model)
    evaluated, total = folds.evaluated, len(folds.whole.layout.columns)
    sizes, rows = [size for size in SIZES if size < total], folds.whole.data.rows[folds.first :]
    most, done = min(total, SIZES[-1]), 0
    posteriors, fold_rankings = np.empty((len(sizes), len(evaluated.classes), len(evaluated))), []

    def report() -> None:
        progress(done / (len(folds.parts) + 1), "Fitting smaller models")

    with one_blas_thread(), heartbeat(report):
        for part, run in zip(folds.parts, evaluated.folds, strict=True):
            report()
            fold_rankings.append(ranked_columns(spec, part.rows_to_tune(settings), options, most))
            for posterior, size in zip(posteriors, sizes, strict=True):
                fitted = fit_pipeline(spec, part, options.replace(max_features=size), fold_rankings[-1])
                posterior[:, run] = log_softmax(fitted.scores(rows[run]))
            done += 1
        ranked = ranked_columns(spec, folds.whole.rows_to_tune(settings), options, most)
        known = result.scored.get(model) if prepared is result.prepared and settings == result.settings else None
        whole = known or score_model(folds, model, options, lambda share: report())
    if isinstance(whole, Note):
        raise FourfoldError(whole.text)
    test = PairedTest(evaluated, settings.metric, result.focus)
    scored = [*(HeldOutScores(posterior, evaluated) for posterior in posteriors), whole]
    estimates = [test.at_threshold(scores, settings.threshold) for scores in scored]
    values = np.array([estimate.value for estimate in estimates])
    errors = np.array([np.linalg.norm(estimate.deviations) for estimate in estimates])
    objective = np.nan_to_num(values if METRICS[settings.metric].higher_is_better else -values, nan=-np.inf)
    sizes.append(total)
    best = int(objective.argmax())
    smallest = int((objective >= objective[best] - np.nan_to_num(errors[best])).argmax())
    points = pd.DataFrame({"columns": sizes, "value": values, "standard_error": errors})
    return SelectionCurve(
        settings.metric, evaluated.measured_on, points, sizes[best], sizes[smallest], ranked, fold_rankings
    )

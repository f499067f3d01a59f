"""engine.compare beside scikit-learn's cross_val_predict, from a frame in memory to the same metrics."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import engine
from benchmarks.measure import DisagreementError, Figure, timed
from benchmarks.tables import table
from engine.analysis.export import result_dict

PEERS = {
    "logistic": [LogisticRegression(C=np.inf, solver=solver, max_iter=1000) for solver in ("newton-cholesky", "lbfgs")],
    "lda": [LinearDiscriminantAnalysis(solver="lsqr")],
    "qda": [QuadraticDiscriminantAnalysis()],
    "nb": [GaussianNB()],
}
# scikit-learn's logistic solvers stop at a looser tolerance than Fourfold's, and GaussianNB adds a little variance.
AGREEMENT = {"logistic": 2e-2, "lda": 1e-8, "qda": 1e-8, "nb": 1e-6}


def ours(frame: pd.DataFrame, **settings: Any) -> engine.Comparison:
    result = engine.compare(frame, "outcome", estimator="mle", **settings)
    result_dict(result)  # metrics, intervals and the verdict
    return result


def peer(estimator: Any, features: np.ndarray, truth: np.ndarray, splitter: Any) -> tuple[np.ndarray, dict[str, float]]:
    """The peer is handed arrays and class numbers, and computes no intervals or tests, all in its favour."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        shares = cross_val_predict(estimator, features, truth, cv=splitter, method="predict_proba")
    guess, binary = shares.argmax(axis=1), shares.shape[1] == 2
    ranked = (truth, shares[:, 1]) if binary else (truth[:, None] == np.arange(shares.shape[1]), shares)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, guess, average="binary" if binary else "macro"
    )
    confusion = metrics.confusion_matrix(truth, guess)
    return shares, {
        "error": 1 - np.trace(confusion) / len(truth),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, guess),
        "mcc": metrics.matthews_corrcoef(truth, guess),
        "auc": metrics.roc_auc_score(*ranked),
        "average_precision": metrics.average_precision_score(*ranked),
        "log_loss": metrics.log_loss(truth, shares),
        "brier": metrics.brier_score_loss(truth, shares),
    }


def race(work: str, frame: pd.DataFrame, must: int, repeats: int = 2, **settings: Any) -> Figure:
    seconds, result = timed(lambda: ours(frame, **settings), 7)
    features = np.ascontiguousarray(frame.drop(columns="outcome"))
    truth, folds = pd.factorize(frame["outcome"], sort=True)[0], np.empty(len(frame), int)
    for number, fold in enumerate(result.evaluated.folds):
        folds[result.evaluated.positions[fold]] = number
    splitter = LeaveOneOut() if settings.get("validation") == "loo" else PredefinedSplit(folds)
    predictions, theirs = result.predictions(), 0.0
    for model in result.settings.models:
        runs = [timed(partial(peer, estimator, features, truth, splitter), repeats) for estimator in PEERS[model]]
        taken, (shares, figures) = min(runs, key=lambda run: run[0])
        theirs += taken
        gap = np.abs(predictions.filter(regex=f"^{model}:").to_numpy() - shares).max()
        off = max(abs(result.metrics().loc[model, key] - value) for key, value in figures.items())
        if gap > AGREEMENT[model] or off > 1e-3:
            raise DisagreementError(f"{work}: {model} differs by {gap:.2g} in a probability and {off:.2g} in a metric")
    measured = f"{theirs / seconds:,.0f} times as fast ({seconds:.3f} s against {theirs:.2f} s)"
    return Figure(work, measured, f"{must} times", theirs / seconds >= must)


def run(folder: Path | None = None) -> Iterator[Figure]:
    yield race("Four models, 10-fold, 200,000 x 30, two classes", table(200_000, 30), 25)
    yield race("Four models, 10-fold, 50,000 x 20, five classes", table(50_000, 20, 5), 5)
    generative = {"validation": "loo", "models": ["lda", "qda", "nb"]}
    yield race("Leave-one-out for LDA, QDA and naive Bayes, 2,000 x 10", table(2000, 10), 100, 1, **generative)
    small, large = (timed(partial(ours, table(rows, 20)), 5)[0] for rows in (100_000, 1_000_000))
    measured = f"{large / small:.1f} times the time ({small:.3f} s and {large:.2f} s)"
    yield Figure("From 100,000 to 1,000,000 rows x 20", measured, "at most 12 times", large / small <= 12)

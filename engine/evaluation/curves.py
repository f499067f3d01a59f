"""Curves as tables, thinned for drawing. Every point that is kept is exact."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine.evaluation.confusion import ratio
from engine.evaluation.ranking import Ranking, SortedScores

POINTS = 150
_FARTHEST_CUT = 12
_TICKS = np.array([1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999, 0.99999, 0.999999])


def rates_at(ranking: Ranking, cuts: np.ndarray) -> pd.DataFrame:
    """What happens when rows above each cut of the log-odds are flagged."""
    tp, fp = ranking.flagged(cuts)
    positives, negatives = (np.array(side.total) for side in ranking.sides)
    return pd.DataFrame(
        {
            "threshold": expit(cuts),
            "caught": tp,
            "alarms": fp,
            "recall": ratio(tp, positives),
            "fnr": ratio(positives - tp, positives),
            "fpr": ratio(fp, negatives),
            "precision": ratio(tp, tp + fp),
            "error": (positives - tp + fp) / ranking.total,
        }
    )


def ranking_curve(ranking: Ranking, points: int = POINTS) -> pd.DataFrame:
    """The ROC and precision-recall curves, from flagging no row to flagging all.

    Cuts are spread evenly through each class, so a rare class keeps its detail, and more densely toward the ends,
    where the corners are. Both ends of each kept step are included.
    """
    positives, negatives = (_thinned(side, points) for side in ranking.sides)
    cuts = np.unique(np.concatenate([positives, negatives, np.nextafter(positives, -np.inf), [-np.inf, np.inf]]))
    return rates_at(ranking, cuts[::-1]).drop_duplicates(["caught", "alarms"], ignore_index=True)


def _thinned(side: SortedScores, points: int) -> np.ndarray:
    if side.total <= points:
        return side.values
    ends, last = np.geomspace(1, side.total / 20, points // 10) - 1, side.total - 1
    return side.at_rank(np.concatenate([np.linspace(0, last, points - 2 * len(ends)), ends, last - ends]))


def trade_off(ranking: Ranking) -> pd.DataFrame:
    """The error rates at thresholds from 0 to 1."""
    ends = np.array([0.001, 0.002, 0.005])
    return rates_at(ranking, logit(np.unique(np.concatenate([np.linspace(0, 1, 101), ends, 1 - ends]))))


def cost_axis(cuts: Iterable[float], bayes: float | None) -> tuple[np.ndarray, np.ndarray]:
    """Log-odds to draw a cost at, and ticks for them, because a dear miss puts all that matters close to 0."""
    marked = np.array([0.0, bayes or 0, *cuts])
    marked = marked[np.abs(marked) < _FARTHEST_CUT]
    grid = np.linspace(marked.min() - 3, marked.max() + 3, 121)
    return grid, logit(_TICKS[:: 1 if np.ptp(grid) < 16 else 2])


def decision_thresholds(ranking: Ranking, current: float) -> np.ndarray:
    """From 0 to where few positive rows are left, and in any case past the prevalence and the current threshold."""
    highest = expit(ranking.positives.at_rank(0.95 * ranking.positives.total))
    last = min(max(highest, 2 * ranking.prevalence, 1.1 * current), 0.99)
    step = next(step for step in (0.0001, 0.0005, 0.001, 0.002, 0.005, 0.01) if last <= 125 * step)
    return np.arange(round(last / step) + 1) * step


def decision_curve(ranking: Ranking, thresholds: np.ndarray) -> pd.DataFrame:
    """Net benefit, (TP - FP t / (1 - t)) / n, of acting on the model and of treating every row."""
    (tp, fp), odds = ranking.flagged(logit(thresholds)), thresholds / (1 - thresholds)
    gains = {"net_benefit": tp - fp * odds, "treat_all": ranking.positives.total - ranking.negatives.total * odds}
    return (pd.DataFrame(gains) / ranking.total).assign(threshold=thresholds)

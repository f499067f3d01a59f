"""Curves as tables, thinned for drawing. Every point that is kept is exact."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine.evaluation.confusion import ratio
from engine.evaluation.ranking import Ranking

POINTS = 150


def rates_at(ranking: Ranking, cuts: np.ndarray) -> pd.DataFrame:
    """What happens when rows above each cut of the log-odds are flagged."""
    caught, alarms = ranking.flagged(cuts)
    positives, negatives = np.array(len(ranking.positives)), np.array(len(ranking.negatives))
    return pd.DataFrame(
        {
            "threshold": expit(cuts),
            "caught": caught,
            "alarms": alarms,
            "recall": ratio(caught, positives),
            "fnr": ratio(positives - caught, positives),
            "fpr": ratio(alarms, negatives),
            "precision": ratio(caught, caught + alarms),
            "error": (positives - caught + alarms) / (positives + negatives),
        }
    )


def ranking_curve(ranking: Ranking, points: int = POINTS) -> pd.DataFrame:
    """The ROC and precision-recall curves, from flagging no row to flagging all.

    Cuts are spread evenly through each class, so a rare class keeps its detail, and more densely toward the ends,
    where the corners are. Both ends of each kept step are included.
    """
    values = []
    for side in (ranking.positives, ranking.negatives):
        if len(side) > points:
            ends = np.geomspace(1, len(side) / 20, points // 10) - 1
            places = np.concatenate([np.linspace(0, len(side) - 1, points - 2 * len(ends)), ends, len(side) - 1 - ends])
            side = side[places.astype(int)]
        values.append(side)
    cuts = np.unique(np.concatenate([*values, np.nextafter(values[0], -np.inf), [-np.inf, np.inf]]))
    return rates_at(ranking, cuts[::-1]).drop_duplicates(["caught", "alarms"], ignore_index=True)


def trade_off(ranking: Ranking) -> pd.DataFrame:
    """The error rates at thresholds from 0 to 1."""
    ends = np.array([0.001, 0.002, 0.005])
    return rates_at(ranking, logit(np.unique(np.concatenate([np.linspace(0, 1, 101), ends, 1 - ends]))))


def decision_thresholds(ranking: Ranking, current: float) -> np.ndarray:
    """From 0 to where few positive rows are left, and in any case past the classes' mix and the current threshold."""
    share = len(ranking.positives) / (len(ranking.positives) + len(ranking.negatives))
    highest = expit(ranking.positives[int(0.95 * len(ranking.positives))])
    last = min(max(highest, 2 * share, 1.1 * current), 0.99)
    step = next(step for step in (0.0001, 0.0005, 0.001, 0.002, 0.005, 0.01) if last <= 125 * step)
    return np.arange(round(last / step) + 1) * step


def decision_curve(ranking: Ranking, thresholds: np.ndarray) -> pd.DataFrame:
    """Net benefit, (TP - FP t / (1 - t)) / n, of acting on the model and of treating every row."""
    caught, alarms = ranking.flagged(logit(thresholds))
    positives, negatives, odds = len(ranking.positives), len(ranking.negatives), thresholds / (1 - thresholds)
    gains = {"net_benefit": caught - alarms * odds, "treat_all": positives - negatives * odds}
    return (pd.DataFrame(gains) / (positives + negatives)).assign(threshold=thresholds)

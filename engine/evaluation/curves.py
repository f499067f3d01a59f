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

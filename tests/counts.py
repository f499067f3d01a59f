"""A table of counts, and the longer table that it stands for."""

import numpy as np
import pandas as pd
from scipy.special import expit


def cross_tabulation(scale=1, classes=2, seed=0):
    """A line for each dose, site, class and score, with its count `n`. Some counts are 0, and some scores blank."""
    random, labels = np.random.default_rng(seed), ["no", "yes", "maybe"][:classes]
    levels = {"dose": [0.0, 1, 2, 4, 8], "site": ["a", "b", "c"], "score": [1.0, 3, 4, np.nan], "y": labels}
    frame = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    risk = expit(0.4 * frame["dose"] - 1.5 + (frame["site"] == "b") + 0.2 * frame["score"].fillna(0))
    return frame.assign(n=scale * random.poisson(12 * np.where(frame["y"] == "yes", risk, 1 - risk)))


def written_out(frame):
    return frame.loc[frame.index.repeat(frame["n"])].drop(columns="n").reset_index(drop=True)

"""How much the deal of the inner folds moves a tuned fit, and how often tuning finds what is not there."""

from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import expit

import engine
from benchmarks.measure import Figure
from engine.models.tuning import inner

CLASSIFIERS = {"logistic": engine.LogisticRegression, "LDA": engine.LDA, "QDA": engine.QDA, "NB": engine.NaiveBayes}
Maker = Callable[[int, np.random.Generator], pd.DataFrame]


def curved(rows: int, random: np.random.Generator) -> pd.DataFrame:
    """A line, a curve, a skewed column, an interaction and a category matter. Three columns do not."""
    x, ward = random.normal(size=(7, rows)), random.integers(4, size=rows)
    odds = x[0] + 0.6 * (x[1] ** 2 - 1) + 0.7 * x[2] + 0.6 * x[0] * x[3] + 0.5 * (ward == 0)
    frame = pd.DataFrame(x.T).add_prefix("x").assign(x2=np.exp(x[2]), ward=np.array(list("abcd"))[ward])
    return frame.assign(y=random.random(rows) < expit(odds))


def independent(rows: int, random: np.random.Generator, signal: float = 0.5) -> pd.DataFrame:
    """Inside a class the numbers are Gaussian and no column depends on another: no subgroups, and no links."""
    y = random.random(rows) < 0.3
    frame = pd.DataFrame(random.normal(signal * y, 1 + 0.4 * signal * y, (6, rows)).T).add_prefix("x")
    rare = np.array([f"level {number}" for number in random.geometric(0.3, 2 * rows)])
    return frame.assign(ward=rare[:rows], town=rare[rows:], y=y)


def noise(rows: int, random: np.random.Generator) -> pd.DataFrame:
    """Skewed columns that depend on one another, and say nothing of the class."""
    x = np.exp(random.normal(size=(6, rows)) + random.normal(size=rows))
    return pd.DataFrame(x.T).add_prefix("x").assign(y=random.random(rows) < 0.3)


def waved(rows: int, random: np.random.Generator) -> pd.DataFrame:
    """One column turns round the effect of another, and then turns it back."""
    x = random.normal(size=(6, rows))
    return pd.DataFrame(x.T).add_prefix("x").assign(y=random.random(rows) < expit(3 * np.sin(2.5 * x[0]) * x[1]))


def moves(model: str, rows: int, tables: int = 12, deals: int = 4) -> np.ndarray:
    """Between two deals, on new rows: the mean and the greatest move of a probability, and the decisions changed."""
    found = []
    for seed in range(tables):
        frame, later = (curved(size, np.random.default_rng([seed, size])) for size in (rows, 1001))
        chances = []
        for deal in range(deals):
            with patch.object(inner, "SEED", deal):
                fitted = CLASSIFIERS[model](tune=True).fit(frame.drop(columns="y"), frame.y)
            chances.append(fitted.predict_proba(later.drop(columns="y"))[:, 1])
        for first, second in combinations(chances, 2):
            gaps = np.abs(first - second)
            found.append((gaps.mean(), gaps.max(), ((first > 0.5) != (second > 0.5)).mean()))
    return np.mean(found, axis=0)


def discoveries(maker: Maker, rows: int, tables: int) -> tuple[int, int]:
    """In how many tables QDA finds subgroups, and naive Bayes a link."""
    subgroups = links = 0
    for seed in range(tables):
        frame = maker(rows, np.random.default_rng(seed))
        x, y = frame.drop(columns="y"), frame.y
        subgroups += "subgroups" in engine.QDA(tune=True).fit(x, y).chosen_
        links += "dependencies" in engine.NaiveBayes(tune=True).fit(x, y).chosen_
    return subgroups, links


def run(folder: Path | None = None) -> Iterator[Figure]:
    for rows in (100, 300, 1000, 3000):
        for model in CLASSIFIERS:
            mean, most, changed = moves(model, rows)
            measured = f"probabilities move {mean:.3f} on average and {most:.2f} at most; {changed:.1%} of decisions"
            yield Figure(
                f"Another deal of the inner folds, tuned {model}, {rows:,} rows",
                measured,
                "a mean of 0.03",
                mean <= 0.03,
            )
    for rows in (500, 3000):
        for maker in (independent, noise, waved):
            found = discoveries(maker, rows, 100)
            target, met = (
                ("at least 80 each", min(found) >= 80) if maker is waved else ("at most 5 each", max(found) <= 5)
            )
            measured = "subgroups in {}, links in {}".format(*found)
            yield Figure(f"100 tables of {rows:,} rows: {maker.__name__}", measured, target, met)

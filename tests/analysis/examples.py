"""Tables that the tests of the Models page share."""

from functools import cache

import numpy as np
import pandas as pd

import engine
from engine.analysis.fitted import fit_all_rows
from engine.tables.samples import SAMPLES

ODD = 'a "b" [c] <i>$x$ %{y}\'s'


@cache
def sample(name, **changes):
    return engine.compare(engine.load_sample(name), **{**SAMPLES[name].settings.to_dict(), **changes})


def classifier_of(result, model):
    return fit_all_rows(result.prepared, result.settings, model)


def messy(classes=2, rows=400):
    """Every kind of column, most with blanks."""
    random = np.random.default_rng(classes)
    k = random.integers(classes, size=rows)
    frame = pd.DataFrame(
        {
            "huge": 1_000_039_288 + 20_000 * (random.normal(size=rows) + k / 2),
            "tiny": 1e-9 * (random.normal(size=rows) * (1 + k) - k),
            "income": np.exp(10 + random.normal(size=rows) + k / 3),
            "visits": random.poisson(1 + k).astype(float),
            "grade": np.clip(random.integers(1, 5, rows) + k, 1, 5) / 10,
            ODD: np.array(["north", 'say "hi"', "=1+1"])[(random.integers(4, size=rows) + k) % 3],
            "smoker": (random.random(rows) < 0.3 + k / 5).astype(float),
            "member": random.random(rows) < 0.5,
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=rows) + 90 * k, "D"),
        }
    )
    for name in ("huge", "income", "visits", ODD, "smoker"):
        frame[name] = frame[name].mask(random.random(rows) < 0.05)
    return frame.assign(outcome=np.array(["low", "<b>mid</b>", "top"])[k])


def compare_messy(frame, **settings):
    return engine.compare(frame, "outcome", features=list(frame.columns[:-1]), folds=3, **settings)


def two_classes(first, second):
    """A frame from two arrays of shape (rows, columns)."""
    frame = pd.DataFrame(np.vstack([first, second])).add_prefix("x")
    return frame.assign(y=["A"] * len(first) + ["B"] * len(second))


def bent(rows=1500):
    """The log-odds are a parabola in age, plus the product of two doses. A blank income adds 1.5, and noise nothing."""
    random = np.random.default_rng(0)
    age, first, second, income, noise = random.normal(size=(5, rows))
    blank, ward = random.random(rows) < 0.15, random.integers(3, size=rows)
    odds = age**2 - 1 + 1.5 * first * second + 1.5 * blank + (ward == 2)
    columns = {"age": 50 + 10 * age, "first": first, "second": second, "income": np.where(blank, np.nan, income)}
    outcome = np.where(odds > random.logistic(size=rows), "yes", "no")
    return pd.DataFrame(columns | {"noise": noise, ODD: np.array(["north", "east", "south"])[ward], "outcome": outcome})


def one_class_ward():
    """All six rows of the ward 'burns' are 'yes', which is otherwise rare."""
    random = np.random.default_rng(0)
    age, ward = random.normal(size=300), np.array(["general", "general", "surgery"])[random.integers(3, size=300)]
    frame = pd.DataFrame({"age": 60 + 10 * age, "ward": ward})
    frame["outcome"] = np.where(age - 2 > random.logistic(size=300), "yes", "no")
    frame.loc[:5, ["ward", "outcome"]] = "burns", "yes"
    return frame

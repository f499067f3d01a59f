"""The tables and settings that the record covers. RandomState's stream is frozen, so the tables never change.

This module runs under the released code too, so it uses nothing but the names in `engine.__all__`.
"""

from contextlib import redirect_stdout
from io import StringIO
from json import loads
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import engine
from engine.cli import main


def numeric(rows=160, columns=4, classes=2, seed=0):
    random = np.random.RandomState(seed)
    truth = random.choice(classes, rows, p=np.arange(classes + 1, 1, -1) / sum(range(2, classes + 2)))
    values = random.normal(size=(rows, columns)) * (1 + 0.2 * truth[:, None]) + 0.7 * random.normal(size=(rows, 1))
    values += np.random.RandomState(99).normal(size=(classes, columns))[truth] * max(columns**-0.5, 0.25)
    frame = pd.DataFrame((values * 10.0 ** (np.arange(columns) % 4)).round(4)).add_prefix("x")
    return frame.assign(y=np.array(["no", "yes", "maybe", "never"])[truth])


def mixed(rows=240, columns=3, classes=2, seed=0):
    """Categories, a rare level, counts, a skewed amount and blanks."""
    frame, random = numeric(rows, columns, classes, seed), np.random.RandomState(seed + 50)
    yes = (frame["y"] == "yes").to_numpy()
    frame = frame.assign(
        region=np.array(["east", "north", "west", "isles"])[
            np.where(random.rand(rows) < 0.02, 3, (random.randint(3, size=rows) + yes * (random.rand(rows) < 0.4)) % 3)
        ],
        owner=np.where(random.rand(rows) < 0.4 + 0.2 * yes, "own", "rent"),
        visits=random.poisson(2 + yes).astype(float),
        amount=np.exp(random.normal(5 + 0.4 * yes)).round(2),
    )
    for name in ("x1", "region"):
        frame[name] = frame[name].mask(random.rand(rows) < 0.08)
    return frame


def with_splits(seed=0):
    frame = mixed(seed=seed)
    each = np.arange(len(frame))
    return frame.assign(person=[f"p{row // 4}" for row in each], part=each // 4 % 3, year=2001 + each // 40)


def many_levels(seed=0):
    frame = numeric(400, 2, seed=seed)
    return frame.assign(branch=[f"b{int(at)}" for at in np.random.RandomState(seed).exponential(9, len(frame))])


def collinear(seed=0):
    frame = numeric(seed=seed)
    return frame.assign(total=frame["x0"] + frame["x1"], twin=2 * frame["x2"], fixed=7.0)


def separated(seed=0):
    frame = numeric(60, 3, seed=seed)
    return frame.assign(tell=frame["x0"].abs() % 1 + 2 * (frame["y"] == "yes"))


def wide_and_awkward(seed=0):
    frame = mixed(36, 90, 3, seed)
    return frame.assign(twin=-3 * frame["x4"], flat=np.where(frame["y"] == "no", 1.0, 2.0 + (frame["y"] == "yes")))


def wide_with_repeats(seed=0):
    frame = numeric(24, 70, seed=seed)
    return pd.concat([frame, frame[:4]], ignore_index=True)


def wide_of_low_rank(seed=0):
    frame, mixing = numeric(30, 5, seed=seed), np.random.RandomState(7).randint(-3, 4, (5, 70))
    return frame.join(pd.DataFrame(frame.drop(columns="y").to_numpy() @ mixing).add_prefix("mix"))


def bent(seed=0):
    """The log-odds curve in one column, and depend on the product of two more."""
    frame, random = mixed(900, seed=seed), np.random.RandomState(seed + 9)
    a, b, c = random.normal(size=(3, len(frame))).round(3)
    yes = random.logistic(size=len(frame)) < 1.5 * a**2 - 1.5 + 2 * b * c
    return frame[["region", "amount"]].assign(a=a, b=b, c=c, y=np.where(yes, "yes", "no"))


def sized(maker, *size):
    return lambda seed=0: maker(*size, seed=seed)


SPLITS = {"features": ["x0", "x1", "region", "amount"]}
STEPS = {
    "curves": ["amount"],
    "pair": ["x0", "x1"],
    "merge_levels": ["region"],
    "blank_flags": True,
    "recalibrate": True,
}
DENSITIES = {"visits": "poisson", "amount": "kernel", "x0": "kernel"}
# name: (a maker of tables from a seed, settings). `test` gives the seed of a second table.
CASES = {
    "plain": (numeric, {}),
    "three classes": (sized(numeric, 180, 4, 3), {"folds": 5, "seed": 3}),
    "four mixed classes": (sized(mixed, 300, 3, 4), {"folds": 4, "metric": "log_loss"}),
    "mixed": (mixed, {"threshold": 0.3}),
    "complete rows": (mixed, {"complete_rows": True, "log": ["amount", "visits"], "folds": 5}),
    "options": (
        mixed,
        {"estimator": "mle", "priors": "equal", "ridge": 2, "lda_shrinkage": 0.3, "qda_shrinkage": 0.4, "folds": 5},
    ),
    "set priors": (numeric, {"priors": {"no": 0.9, "yes": 0.1}, "positive": "no", "metric": "f1", "folds": 3}),
    "densities": (mixed, {"densities": DENSITIES, "models": ["nb"], "folds": 3}),
    "pooled levels": (many_levels, {"folds": 3}),
    "collinear": (collinear, {"folds": 4}),
    "separated": (separated, {"folds": 4}),
    "leave one out": (sized(numeric, 50, 3), {"validation": "loo"}),
    "leave one out with blanks": (sized(mixed, 40, 2), {"validation": "loo", "features": ["x0", "x1", "owner"]}),
    "holdout": (mixed, {"validation": "holdout", "holdout": 0.3, "seed": 5}),
    "training rows": (numeric, {"validation": "train"}),
    "test table": (mixed, {"test": 2}),
    "fold column": (with_splits, {"fold_column": "part", **SPLITS}),
    "groups": (with_splits, {"group": "person", "folds": 5, **SPLITS}),
    "time": (with_splits, {"time_column": "year", "split_at": "2005", **SPLITS}),
    "goal of cost": (mixed, {"goal": "cost", "miss_cost": 5, "folds": 5}),
    "goal of recall": (numeric, {"goal": "recall", "min_recall": 0.9, "folds": 5}),
    "goal of false alarms": (numeric, {"goal": "fpr", "max_fpr": 0.1, "base_rate": 0.05, "folds": 5}),
    "goal on a test table": (numeric, {"goal": "recall", "test": 2}),
    "cost matrix": (
        sized(numeric, 180, 4, 3),
        {"goal": "cost", "costs": [[0, 1, 2], [4, 0, 1], [3, 2, 0]], "folds": 3},
    ),
    "nearly wide": (sized(numeric, 30, 27), {"folds": 5}),
    "wide": (sized(numeric, 40, 300), {"folds": 5}),
    "wide and small": (sized(numeric, 16, 24), {"folds": 4}),
    "wide with options": (
        sized(numeric, 30, 100),
        {"estimator": "mle", "ridge": 3, "lda_shrinkage": 0.5, "qda_shrinkage": 0.2, "folds": 3},
    ),
    "wide and awkward": (wide_and_awkward, {"folds": 4}),
    "wide with repeats": (wide_with_repeats, {"folds": 3}),
    "wide of low rank": (wide_of_low_rank, {"folds": 3}),
    "wide, leave one out": (sized(numeric, 14, 80), {"validation": "loo"}),
    "wide with a test table": (sized(mixed, 30, 80), {"test": 2}),
    "Firth": (separated, {"firth": True, "models": ["logistic"], "folds": 3}),
    "single steps": (mixed, {**STEPS, "folds": 3}),
    "chosen penalties": (mixed, {"auto_ridge": True, "auto_shrinkage": True, "folds": 3}),
    "few columns": (sized(numeric, 120, 12), {"max_features": 3, "folds": 3}),
    "ceiling": (numeric, {"ceiling": True, "models": ["lda"], "folds": 3}),
    "tuned": (mixed, {"tune": True, "folds": 3}),
    "tuned with curves and pairs": (bent, {"tune": True, "validation": "holdout"}),
    "tuned, three classes": (sized(mixed, 240, 2, 3), {"tune": True, "folds": 2}),
    "tuned in groups": (with_splits, {"tune": True, "group": "person", "folds": 2, **SPLITS}),
    "tuned in time": (with_splits, {"tune": True, "time_column": "year", "split_at": "2005", **SPLITS}),
    "tuned and wide": (sized(numeric, 40, 300), {"tune": True, "folds": 2}),
    "goal in groups": (with_splits, {"goal": "recall", "group": "person", "folds": 3, **SPLITS}),
    "goal in time": (with_splits, {"goal": "fpr", "time_column": "year", "split_at": "2005", **SPLITS}),
    "holdout in groups": (with_splits, {"validation": "holdout", "group": "person", **SPLITS}),
}
EXPLAINED = ("mixed", "three classes", "groups", "time", "holdout", "Firth", "single steps", "tuned")
# The record keeps the model files of these cases.
SAVED = ("mixed", "densities", "goal of false alarms", "cost matrix", "wide and small", "pooled levels")
SAVED += ("single steps", "few columns", "tuned", "tuned with curves and pairs", "tuned, three classes")
COMMANDS = {
    "command": "--target y --folds 4 --features x0,x1,region --threshold 0.4 --slices",
    "command with reading flags": "--target y --models lda,nb --type visits=categorical --missing NA,-1 --sample 150",
    "folder": "--target y --folds 4",
    "folder with a goal": "--target y --folds 3 --goal recall --min-recall 0.8 --models logistic,nb",
}
LINKS = {
    "compare": {},
    "errors": {"goal": "cost", "miss_cost": 10, "base_rate": 0.02, "features": ["balance", "student"]},
    "models": {"ridge": 0.5, "lda_shrinkage": 0.1, "qda_shrinkage": 1, "densities": {"income": "kernel"}},
    "data": {"types": {"student": "categorical"}, "log": ["income"], "complete_rows": True, "sample": 500},
    "boundaries": {"models": ["lda", "nb"], "validation": "holdout", "holdout": 0.4, "seed": 9, "priors": "equal"},
    "predict": {"goal": "cost", "costs": [[0, 1], [9, 0]], "estimator": "mle"},
}


def columns_of(frame):
    return {name: values.tolist() for name, values in frame.items()}


def scores(model, case):
    """What a saved model says of a few new rows. A warning is a sentence, so only its presence counts."""
    scored = model.predict(CASES[case][0](seed=1)[:6])
    return columns_of(scored.filter(regex="_predicted$|_adjusted$|:").assign(warned=scored["warnings"].notna()))


def compared(case, **more):
    maker, settings = CASES[case]
    test = {"test": maker(seed=settings["test"])} if "test" in settings else {}
    return engine.compare(maker(), "y", **settings | test | more)


def answer(case, **more):
    if case in COMMANDS:
        with TemporaryDirectory() as folder, redirect_stdout(StringIO()) as output:
            if case.startswith("folder"):
                path, frame = Path(folder), mixed(900)
                for start in range(0, len(frame), 300):
                    frame[start : start + 300].to_parquet(path / f"part-{start}.parquet", index=False)
            else:
                mixed().to_csv(path := Path(folder, "table.csv"), sep=";", decimal=",", na_rep="NA", index=False)
            assert main(["compare", str(path), "--json", *COMMANDS[case].split()]) == 0
        return {"json": loads(output.getvalue())}
    result = compared(case, **more)
    predictions, fitted = result.predictions(), result.thresholds.keys()
    return {
        "json": result.to_dict(explain=case in EXPLAINED),
        "predictions": columns_of(predictions[:: max(len(predictions) // 12, 1)]),
        "scores": {model: scores(engine.FittedModel.from_comparison(result, model), case) for model in fitted},
    }

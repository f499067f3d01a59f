"""Multiple imputation: how often its intervals hold the truth, and its time beside R's mice where that is installed."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import engine
from benchmarks.measure import DisagreementError, Figure
from engine.analysis.fitted import full_fit
from engine.analysis.inspection.coefficients import coefficient_table
from engine.analysis.inspection.inference import infer
from engine.analysis.inspection.terms import RegressionTerms

TRUTH = pd.Series({"age": 0.5, "marker": 0.6, "noise": 0.0, "smoker = yes": 0.7})
_REPEATS = 1000
_MICE = """
suppressMessages(library(mice))
rows <- read.csv(commandArgs(TRUE)[1])
seconds <- system.time({
  imputed <- mice(rows, m = 20, printFlag = FALSE, seed = 1)
  pooled <- summary(pool(with(imputed, glm(reformulate(setdiff(names(rows), "y"), "y"), binomial))))
})
cat(seconds[["user.self"]] + seconds[["sys.self"]], pooled$estimate[-1], pooled$std.error[-1])
"""


def missing_at_random(rows: int, random: np.random.Generator, blanks: bool = True) -> pd.DataFrame:
    """Three related columns are each 30% blank, with a chance that depends on age and on the outcome."""
    age = random.normal(size=rows)
    marker, noise = (0.5 * age + 0.87 * random.normal(size=rows) for _ in range(2))
    smoker = random.random(rows) < expit(0.6 * marker - 0.5)
    y = random.random(rows) < expit(TRUTH.to_numpy() @ [age, marker, noise, smoker] - 0.8)
    frame = pd.DataFrame({"age": age, "marker": marker, "noise": noise, "smoker": np.where(smoker, "yes", "no")})
    for name in ("marker", "noise", "smoker") if blanks else ():
        frame[name] = frame[name].mask(random.random(rows) < expit(-1.45 + y * (0.8 + 0.9 * age)))
    return frame.assign(y=y.astype(int))


def coefficients(frame: pd.DataFrame, **settings: Any) -> pd.DataFrame:
    fit = full_fit(engine.compare(frame, "y", models=["logistic"], validation="train", **settings), "logistic")
    return coefficient_table(fit, infer(fit), RegressionTerms(fit), 1, 0).set_index("term")[1:]


def coverage(repeats: int, rows: int = 500, **settings: Any) -> pd.DataFrame:
    """For each term, how often its 95% interval `holds` the truth, and how often it `finds` an effect."""
    random, found = np.random.default_rng(0), []
    for seed in range(repeats):
        table = coefficients(missing_at_random(rows, random), seed=seed, **settings)
        holds = (table["lower"] <= TRUTH) & (table["upper"] >= TRUTH)
        found.append(pd.DataFrame({"holds": holds, "finds": table["p_value"] < 0.05}))
    return pd.concat(found).groupby(level=0).mean()


def _beside_mice(folder: Path) -> Figure:
    random = np.random.default_rng(0)
    values = random.normal(size=(5000, 20)) + 0.7 * random.normal(size=(5000, 1))
    y = random.random(5000) < expit(values @ np.linspace(-0.4, 0.4, 20))
    frame = pd.DataFrame(values).add_prefix("x").mask(random.random(values.shape) < 0.1).assign(y=y.astype(int))
    start = time.process_time()
    ours = coefficients(frame, impute=20)
    seconds, work = time.process_time() - start, "20 imputations of 5,000 x 20, a tenth blank, with the pooled fit"
    rscript = shutil.which("Rscript")
    if not rscript or subprocess.run([rscript, "-e", "library(mice)"], capture_output=True, check=False).returncode:
        return Figure(work, f"{seconds:.1f} s of CPU; R's mice is not installed", "", True)
    frame.to_csv(path := folder / "blanks.csv", index=False)
    (script := folder / "mice.R").write_text(_MICE)
    theirs, *figures = map(float, subprocess.check_output([rscript, script, path]).split())
    estimates, errors = np.reshape(figures, (2, -1))
    if (abs(ours["estimate"] - estimates) > errors / 2).any() or not np.allclose(ours["std_error"], errors, 0.15):
        raise DisagreementError("mice: the pooled coefficients differ")
    return Figure(work, f"{seconds:.1f} s of CPU; mice {theirs:.1f} s", "no longer than mice", seconds <= theirs)


def run(folder: Path) -> Iterator[Figure]:
    yield _beside_mice(folder)
    imputed, complete = coverage(_REPEATS, impute=10), coverage(_REPEATS)
    for term, (holds, finds) in imputed.iterrows():
        beside = f"complete rows {complete['holds'][term]:.1%} and {complete['finds'][term]:.1%}"
        measured = f"holds the truth in {holds:.1%}, finds an effect in {finds:.1%}; {beside}"
        yield Figure(f"The pooled interval of '{term}'", measured, "93% to 97%", 0.93 <= holds <= 0.97)

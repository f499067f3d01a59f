"""The four tuned models beside tuned LightGBM alone, on the same folds: accuracy and CPU time, on one thread.

    python -m benchmarks.tuning FOLDER

Each CSV file in FOLDER has its class in `y`, and may have its folds in `fold`.
With no folder, the bundled samples serve.
Fourfold is timed through its command, less the time that the command takes to start.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

import engine
from benchmarks.measure import Figure, memory
from benchmarks.tables import genes, table, with_categories, write_csv
from engine.features.resampling import stratified_folds
from engine.models.registry import DEFAULT_MODELS

T = TypeVar("T")
SAMPLES = {"default": "default", "breast-cancer": "diagnosis", "wine": "cultivar", "penguins": "species"}
# The child reports its own peak: the figure that wait4 gives would include this process's, from before the exec.
_COMMAND = """
import os, sys, time
from benchmarks.measure import memory
from engine.cli import main
status = main(sys.argv[1:])
print(time.process_time(), memory(os.getpid(), "VmHWM"))
sys.exit(status)
"""


def cpu_timed(work: Callable[[], T]) -> tuple[float, T]:
    with threadpool_limits(1):
        start = time.process_time()
        result = work()
        return time.process_time() - start, result


def command(*arguments: object) -> tuple[float, float]:
    """The CPU seconds and the peak memory in MB of `fourfold`, run in a process of its own on one thread."""
    one_thread = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    line = [sys.executable, "-c", _COMMAND, *map(str, arguments)]
    seconds, peak = subprocess.run(line, capture_output=True, check=True, env=one_thread).stdout.split()[-2:]
    return float(seconds), float(peak)


@cache
def start_up_seconds() -> float:
    """Of the command on a table too small to take any time."""
    with TemporaryDirectory() as folder:
        path = write_csv(table(40, 2), Path(folder, "tiny.csv"))
        return min(command("compare", path, "--target=outcome", "--models=lda")[0] for _ in range(3))


def lightgbm(frame: pd.DataFrame, truth: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Held-out probabilities. Three inner folds choose 4 or 16 leaves, and the number of trees by early stopping."""
    import lightgbm as lgb

    classes, inner = int(truth.max()) + 1, StratifiedKFold(3, shuffle=True, random_state=0)
    frame = frame.astype({name: "category" for name in frame if frame[name].dtype.kind not in "fiub"})
    frame, found = frame.set_axis(range(frame.shape[1]), axis=1), np.empty((len(truth), classes))
    shared: dict[str, Any] = {"learning_rate": 0.05, "feature_fraction": 0.5, "min_data_in_leaf": 10, "num_threads": 1}
    shared |= {"verbose": -1} | (
        {"objective": "multiclass", "num_class": classes} if classes > 2 else {"objective": "binary"}
    )
    for held in (fold == number for number in np.unique(fold)):
        rows, splits, tried = lgb.Dataset(frame[~held], truth[~held]), list(inner.split(frame[~held], truth[~held])), []
        for leaves in (4, 16):
            stopping = [lgb.early_stopping(30, verbose=False)]
            losses = next(
                iter(lgb.cv(shared | {"num_leaves": leaves}, rows, 2000, splits, callbacks=stopping).values())
            )
            tried.append((losses[-1], leaves, len(losses)))
        _, leaves, trees = min(tried)
        shares = np.asarray(lgb.train(shared | {"num_leaves": leaves}, rows, trees).predict(frame[held], num_threads=1))
        found[held] = shares if classes > 2 else np.column_stack([1 - shares, shares])
    return found


def quality(shares: np.ndarray, truth: np.ndarray, fold: np.ndarray) -> tuple[float, float]:
    """AUC, over folds and over classes against the rest, and log loss with probabilities floored at 1e-6."""
    parts = [fold == number for number in np.unique(fold)]
    aucs = [np.mean([roc_auc_score(truth[rows] == k, shares[rows, k]) for k in set(truth[rows])]) for rows in parts]
    return float(np.mean(aucs)), float(-np.log(shares[np.arange(len(truth)), truth].clip(1e-6)).mean())


def measured(frame: pd.DataFrame) -> pd.Series:
    """Indexed by figure (auc, log_loss, seconds) and contender."""
    frame = frame.assign(y=frame["y"].astype(str))
    classes, truth = np.unique(frame["y"], return_inverse=True)
    frame = frame if "fold" in frame else frame.assign(fold=stratified_folds(truth, 5, 0))
    fold = frame["fold"].to_numpy()
    with TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "table.csv"), index=False)
        flags = "--target=y", "--fold-column=fold", "--tune", "--predictions", path.with_stem("scored")
        seconds = {"all four": command("compare", path, *flags)[0] - start_up_seconds()}
        scored = pd.read_csv(path.with_stem("scored"))
    columns = frame.drop(columns=["y", "fold"])
    shares = {model: scored[[f"{model}:{label}" for label in classes]].to_numpy() for model in DEFAULT_MODELS}
    seconds["LightGBM"], shares["LightGBM"] = cpu_timed(lambda: lightgbm(columns, truth, fold))
    seconds["ratio"] = seconds["all four"] / seconds["LightGBM"]
    figures = {name: quality(found, truth, fold) for name, found in shares.items()}
    figures["best"] = max((figures[model] for model in DEFAULT_MODELS), key=lambda pair: (round(pair[0], 3), -pair[1]))
    return pd.concat([pd.DataFrame(figures, ["auc", "log_loss"]).stack(), pd.concat({"seconds": pd.Series(seconds)})])


def against_targets(found: pd.DataFrame) -> Iterator[Figure]:
    """ "Best" is picked on the held-out rows, which flatters it a little, so logistic regression is shown too."""
    behind, seconds = found["auc"].rsub(found["auc", "LightGBM"], axis=0), found["seconds"]
    losses = found["log_loss"].mean() / found["log_loss", "LightGBM"].mean()
    for work, value, most in [
        ("Best tuned model's mean AUC behind LightGBM", behind["best"].mean(), 0.003),
        ("The same for logistic regression alone", behind["logistic"].mean(), 0.003),
        ("Best tuned model's AUC behind on the worst table", behind["best"].max(), 0.01),
        ("Best tuned model's log loss over LightGBM's", losses["best"], 1.03),
        ("Worst tuned model's log loss over LightGBM's", losses[list(DEFAULT_MODELS)].max(), 1.35),
        ("CPU time of all four over LightGBM's", seconds["all four"].sum() / seconds["LightGBM"].sum(), 0.75),
        ("The same on the worst table that takes LightGBM over 2 s", seconds.query("LightGBM > 2")["ratio"].max(), 2),
    ]:
        if not np.isnan(value):
            yield Figure(f"{work}, {len(found)} tables", f"{value:.4f}", f"at most {most}", bool(value <= most))


def compared(tables: Iterable[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    import lightgbm  # noqa: F401  # or the first table would pay for the import

    return pd.DataFrame({name: measured(frame) for name, frame in tables}).T


def samples() -> Iterator[tuple[str, pd.DataFrame]]:
    yield from ((name, engine.load_sample(name).rename(columns={target: "y"})) for name, target in SAMPLES.items())
    yield "252 x 750", table(252, 750).rename(columns={"outcome": "y"})


def memory_figure() -> Figure:
    with TemporaryDirectory() as folder:
        path = write_csv(with_categories(100_000, 20), Path(folder, "long.csv"))
        peak = command("compare", path, "--target=outcome", "--tune")[1]
    return Figure("Peak memory of the command, tuned, 100,000 x 20 mixed", f"{peak:,.0f} MB", "500 MB", peak <= 500)


def wide(columns: int) -> tuple[float, float]:
    """CPU seconds and the process's peak memory."""
    frame = genes(columns)
    seconds, result = cpu_timed(lambda: engine.compare(frame, "outcome", tune=True))
    assert not result.failures, result.failures
    return seconds, memory(os.getpid(), "VmHWM")


def wide_figures() -> Iterator[Figure]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        (small, _), (large, peak) = fresh.map(wide, (2_000, 20_000))
    times = f"{large / small:.1f} times the CPU time ({small:.1f} s and {large:.1f} s)"
    yield Figure(
        "Four tuned models, 100 rows, from 2,000 to 20,000 columns", times, "at most 12 times", large <= 12 * small
    )
    yield Figure("Peak memory of the process, tuned, 100 x 20,000", f"{peak:,.0f} MB", "690 MB", peak <= 690)


def claim_figures(tables: int = 200) -> Iterator[Figure]:
    """How often tuning names a curve or a pair, in 500 rows of 8 columns; and what it makes of pure noise."""
    for size in (0.0, 0.6):
        found = np.zeros(2)
        for random in map(np.random.default_rng, range(tables)):
            x = random.normal(size=(500, 8))
            odds = x[:, 0] - x[:, 1] + size * (x[:, 2] ** 2 - 1 + 1.5 * x[:, 3] * x[:, 4])
            chosen = engine.LogisticRegression(tune=True).fit(x, random.logistic(size=500) < odds).chosen_
            curves, pairs = chosen.get("curves", []), chosen.get("pairs", [])
            found += ["x2" in curves, ["x3", "x4"] in pairs] if size else [bool(curves), bool(pairs)]
        work, target = ("where there is one", "at least 80%") if size else ("where there is none", "at most 10%")
        for kind, share in zip(("curve", "pair"), found / tables, strict=True):
            yield Figure(
                f"A {kind} is named {work}", f"{share:.1%}", target, bool(share >= 0.8 if size else share <= 0.1)
            )
    choices: list[dict[str, Any]] = [{"tune": True}, {"max_features": 5}]
    for settings in choices:
        draws = (np.random.default_rng(seed).normal(size=(100, 400)) for seed in range(20))
        frames = (pd.DataFrame(x).add_prefix("x").assign(y=np.resize(["a", "b"], 100)) for x in draws)
        results = [engine.compare(frame, "y", folds=3, **settings).metrics() for frame in frames]
        aucs = np.mean([result.loc[list(DEFAULT_MODELS), "auc_within_folds"] for result in results], axis=0)
        work = f"The models' mean AUC on 20 tables of noise, 100 x 400, with {next(iter(settings))}"
        yield Figure(work, f"{aucs.min():.3f} to {aucs.max():.3f}", "0.46 to 0.54", np.abs(aucs - 0.5).max() <= 0.04)


def term_figures(tables: int = 100) -> Iterator[Figure]:
    """How often tuning adds the right term and how often a wrong one, in 2,500 rows of 8 columns."""
    effects: dict[str, tuple[set[str], Callable[[np.ndarray], Any]]] = {
        "no term": (set(), lambda x: 0),
        "a narrow step": ({"x2"}, lambda x: 2.5 * (np.abs(x[:, 2] - 0.5) < 0.1)),
        "an interaction of two": ({"x2", "x3"}, lambda x: 1.5 * np.sign(x[:, 2:4]).prod(axis=1)),
        "an interaction of three": ({"x2", "x3", "x4"}, lambda x: 1.5 * np.sign(x[:, 2:5]).prod(axis=1)),
    }
    for name, (true, effect) in effects.items():
        found = np.zeros(2)
        for random in map(np.random.default_rng, range(tables)):
            x = random.normal(size=(2500, 8))
            y = random.logistic(size=len(x)) < x[:, 0] - x[:, 1] + effect(x)
            chosen = engine.LogisticRegression(tune=True).fit(x, y).chosen_
            terms = [set(term["columns"]) for term in chosen.get("terms", [])]
            found += [true in terms, any(term - true for term in terms)]
        right, wrong = (found / tables).tolist()
        if true:
            yield Figure(f"The term is found where there is {name}", f"{right:.0%}", "at least 80%", right >= 0.8)
        yield Figure(f"A wrong term is added where there is {name}", f"{wrong:.0%}", "at most 10%", wrong <= 0.1)


def run(folder: Path) -> Iterator[Figure]:
    yield from against_targets(compared(samples()))
    yield memory_figure()
    yield from wide_figures()
    yield from claim_figures()
    yield from term_figures()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    given = parser.parse_args()
    files = sorted(given.folder.glob("*.csv*")) if given.folder else []
    if given.folder and not files:
        parser.error(f"{given.folder} holds no CSV files")
    found = compared(((file.name.split(".")[0], pd.read_csv(file)) for file in files) if files else samples())
    for figure in ("auc", "log_loss", "seconds"):
        print(
            figure,
            pd.concat([found[figure], found[figure].mean().to_frame("mean").T]).round(3).to_string(),
            "",
            sep="\n",
        )
    for line in against_targets(found):
        print(f"{line.work}: {line.measured} ({line.target})")

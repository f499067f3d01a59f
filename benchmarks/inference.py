"""The Models page: how often its claims are wrong, how often they find what is there, and what its tabs cost.

Each simulation draws one table and returns whether the claim was made.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import engine
from benchmarks.measure import Figure
from benchmarks.tables import genes, mixed
from engine.analysis import compare_tables
from engine.analysis.fitted import full_fit
from engine.analysis.inspection.added_value import added_value
from engine.analysis.inspection.coefficients import coefficient_table
from engine.analysis.inspection.importance import importance
from engine.analysis.inspection.inference import Inference, infer
from engine.analysis.inspection.likelihood import likelihood_ratio_tests, wald_tests
from engine.analysis.inspection.terms import RegressionTerms
from engine.models.registry import DEFAULT_MODELS
from tests.app import errors, go_to, open_page, upload

Simulation = Callable[[Generator, float], bool]


def _with_class(columns: dict[str, Any], odds: np.ndarray, random: Generator) -> pd.DataFrame:
    return pd.DataFrame(columns).assign(y=np.where(odds > random.logistic(size=len(odds)), "yes", "no"))


def _inference(frame: pd.DataFrame, **settings: Any) -> tuple[Inference, pd.DataFrame]:
    fit = full_fit(engine.compare(frame, "y", models=["logistic"], validation="train", **settings), "logistic")
    found = infer(fit)
    assert isinstance(found, Inference)
    return found, coefficient_table(fit, found, RegressionTerms(fit), 1, 0).set_index("term")


def with_blanks(random: Generator, effect: float) -> bool:
    """1,000 rows. The column tested has a correlation of 0.8 with a strong one that is 30% blank."""
    strong, noise = random.normal(size=(2, 1000))
    x = 0.8 * strong + 0.6 * noise
    frame = _with_class({"strong": strong, "x": x}, 1.5 * strong + effect * x, random)
    frame.loc[random.random(1000) < 0.3, "strong"] = np.nan
    return bool(_inference(frame)[1]["p_value"]["x"] < 0.05)


def _grouped(random: Generator, effect: float, groups: int) -> pd.DataFrame:
    """Groups of 15 to 60 rows, which differ in their odds and in their columns."""
    group = np.repeat(np.arange(groups), random.integers(15, 61, groups))
    x, other = random.normal(size=(2, groups))[:, group] + 0.5 * random.normal(size=(2, len(group)))
    columns = {
        "x": x,
        "other": other,
        "ward": np.array(list("abc"))[np.digitize(other + random.normal(size=len(x)), [-0.6, 0.6])],
    }
    odds = effect * (x + (columns["ward"] == "c")) + 0.7 * random.normal(size=groups)[group]
    return _with_class(columns, odds, random).assign(site=[f"site {number}" for number in group])


def ten_groups(random: Generator, effect: float) -> bool:
    return bool(
        _inference(_grouped(random, effect, 10), group="site", features=["x", "other"])[1]["p_value"]["x"] < 0.05
    )


def category_in_groups(random: Generator, effect: float) -> bool:
    return bool(wald_tests(_inference(_grouped(random, effect, 20), group="site")[0])["p_value"]["ward"] < 0.05)


def constant_under_priors(random: Generator, effect: float) -> bool:
    """400 rows, a fifth of them positive. With equal priors the true constant is `effect`."""
    positive = random.random(400) < 0.2
    frame = pd.DataFrame({"x": random.normal(positive - 0.5 - effect), "y": np.where(positive, "yes", "no")})
    return bool(_inference(frame, priors="equal")[1]["p_value"]["Constant"] < 0.05)


def category_dropped(random: Generator, effect: float) -> bool:
    """300 rows, and a category of four levels."""
    x, level = random.normal(size=300), random.integers(4, size=300)
    frame = _with_class({"x": x, "ward": np.array(list("abcd"))[level]}, x + effect * (level == 3), random)
    return bool(likelihood_ratio_tests(_inference(frame)[0])["p_value"]["ward"] < 0.05)


def column_matters(random: Generator, effect: float, model: str = "logistic") -> bool:
    """400 rows in five folds, and four columns. Whether the interval of the second one's importance lies above 0."""
    x = random.normal(size=(4, 400))
    frame = _with_class({f"x{j}": line for j, line in enumerate(x)}, x[0] + effect * x[1], random)
    return bool(importance(engine.compare(frame, "y", models=[model], folds=5), model).columns["lower"]["x1"] > 0)


def marker_adds(random: Generator, effect: float) -> bool:
    """500 rows in ten folds. The marker has a correlation of 0.5 with a strong column."""
    strong, other, noise = random.normal(size=(3, 500))
    marker = 0.5 * strong + np.sqrt(0.75) * noise
    frame = _with_class({"strong": strong, "other": other, "marker": marker}, strong + effect * marker, random)
    gain = added_value(engine.compare(frame, "y", models=["logistic"]), "logistic", ["marker"])[0].difference
    return gain.p_value < 0.05 and gain.value < 0


# Each claim, its simulation, and the effect at which its power is measured.
CLAIMS: dict[str, tuple[Simulation, float]] = {
    "A coefficient's p < 0.05, with 30% blanks": (with_blanks, 0.5),
    "A coefficient's p < 0.05, with ten groups": (ten_groups, 1.0),
    "A category's p < 0.05, with twenty groups": (category_in_groups, 1.0),
    "The constant's p < 0.05, under set priors": (constant_under_priors, 0.25),
    "A category's likelihood-ratio p < 0.05": (category_dropped, 1.0),
    "A column matters to logistic regression": (column_matters, 0.7),
    "A column matters to QDA": (partial(column_matters, model="qda"), 0.7),
    "A marker adds something": (marker_adds, 0.8),
}


def rate(simulation: Simulation, effect: float, repeats: int) -> float:
    random = np.random.default_rng(0)
    return float(np.mean([simulation(random, effect) for _ in range(repeats)]))


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def slowest_tab(name: str, frame: pd.DataFrame, tune: bool = False) -> Figure:
    """Each tab's first drawing, for each model, over the comparison's own CPU time."""
    app = upload(open_page("data"), "table.parquet", frame.to_parquet())
    work = app.session_state.workspace
    work.change(target="outcome", tune=tune)
    table, ratios = work.table(), {}
    comparison = _cpu_seconds(lambda: compare_tables(table, work.settings))
    go_to(app, "compare")
    for tab in ("assumptions", "learned", "columns", "evidence", "rows"):
        for model in DEFAULT_MODELS:
            work.controls = {"models.tab": tab, "model": model}
            ratios[f"{tab}, {model}"] = _cpu_seconds(lambda: go_to(app, "models")) / comparison
            assert not errors(app)
    worst = max(ratios, key=ratios.__getitem__)
    measured = f"{ratios[worst]:.2f} times ({worst})"
    return Figure(f"The slowest Models tab over the comparison, {name}", measured, "1.5 times", ratios[worst] <= 1.5)


def run(folder: Path) -> Iterator[Figure]:
    yield slowest_tab("300,000 mixed rows", mixed(300_000))
    yield slowest_tab("300,000 mixed rows, tuned", mixed(300_000), tune=True)
    yield slowest_tab("100 x 20,000", genes(20_000, awkward=True))
    for claim, (simulation, effect) in CLAIMS.items():
        error, power = rate(simulation, 0.0, 1000), rate(simulation, effect, 300)
        yield Figure(
            claim, f"{error:.1%} with no effect, {power:.0%} with {effect}", "5%, within 1.5 points", error <= 0.065
        )

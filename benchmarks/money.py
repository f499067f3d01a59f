"""How often the claims about costs by row are wrong, on simulated loan books."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import engine
from benchmarks.claims import shares
from benchmarks.measure import Figure
from engine.analysis.decisions import decision_rule, goal_of, performances_of
from engine.evaluation.goal_winner import best_for_goal

RUNS = 300
COSTS: dict[str, Any] = {"goal": "cost", "miss_cost": "amount", "alarm_cost": 1500}


def loan_book(random: np.random.Generator, rows: int, edge: float = 0.0, spread: float = 0.8) -> pd.DataFrame:
    """Two measures of risk, of which the first says `edge` more. `spread` is that of the amounts' logarithms."""
    first, second = random.normal(size=(2, rows))
    bad = random.random(rows) < expit(-2.2 + (0.9 + edge) * first + 0.9 * second)
    amount = np.round(8000 * random.lognormal(0, spread, rows), -1) + 10
    return pd.DataFrame({"first": first, "second": second, "amount": amount, "bad": np.where(bad, "yes", "no")})


def _compared(book: pd.DataFrame, features: list[str], **settings: Any) -> engine.Comparison:
    return engine.compare(book, "bad", features=features, models=["logistic"], **COSTS | settings)


def cheaper_model(
    random: np.random.Generator, rows: int, edge: float = 0.0, spread: float = 0.8, **settings: Any
) -> dict[str, bool]:
    """One model for each measure. With no `edge` they are equally good, and any winner is wrong."""
    book = loan_book(random, rows, edge, spread)
    results = {name: _compared(book, [name], **settings) for name in ("first", "second")}
    scores = {name: result.scored["logistic"] for name, result in results.items()}
    rules = {name: decision_rule(result, "logistic") for name, result in results.items()}
    best = best_for_goal(goal_of(results["first"]), scores, rules)
    return {"names a winner": len(best) == 1, "names the first": best == ("first",)}


def on_new_loans(random: np.random.Generator, rows: int, spread: float = 0.8, **settings: Any) -> dict[str, float]:
    """The saved model's cost on 50,000 new loans, against its interval and against the best single threshold."""
    book, new = loan_book(random, rows, spread=spread), loan_book(random, 50_000, spread=spread)
    result = _compared(book, ["first", "second"], **settings)
    scored = engine.FittedModel.from_comparison(result).predict(new)
    risk = expit(-2.2 + 0.9 * (new["first"] + new["second"]))
    approving, declining = (risk * new["amount"]).to_numpy(), (1 - risk).to_numpy() * COSTS["alarm_cost"]
    cost = np.where(scored["logistic_predicted"] == "yes", declining, approving).mean()
    single = (declining.sum() + (approving - declining)[np.argsort(scored["logistic:yes"])].cumsum()).min() / len(new)
    low, high = performances_of(result)["logistic"].intervals["cost"]
    return {"interval covers": low <= cost <= high, "beats one threshold": cost < single, "by": 1 - cost / single}


def run(folder: Path) -> Iterator[Figure]:
    cases: list[dict[str, Any]] = [{}, {"validation": "holdout"}, {"spread": 1.5}]
    claims: list[tuple[Any, dict[str, Any], str, float, float]]
    claims = [(cheaper_model, case, "names a winner", 0, 0.08) for case in cases]
    claims += [(cheaper_model, {"edge": 0.6}, "names the first", 0.1, 1)]
    claims += [(on_new_loans, case, "interval covers", 0.9, 1) for case in cases]
    for (trial, case, judged, low, high), rows in product(claims, (500, 3000)):
        found = shares(trial, RUNS, rows=rows, **case)
        work = ", ".join([f"{trial.__name__}: rows {rows}", *(f"{name} {value}" for name, value in case.items())])
        measured = ", ".join(f"{name} {share:.1%}" for name, share in found.items())
        yield Figure(work, measured, f"{judged} from {low:.0%} to {high:.0%}", low <= found[judged] <= high)

"""How often the claims about costs by row are wrong, on simulated loan books: python -m benchmarks.money [REPEATS]"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import engine
from benchmarks.claims import shares
from engine.analysis.decisions import decision_rule, goal_of, performances_of
from engine.evaluation.goal_winner import best_for_goal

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


def main(repeats: int) -> None:
    for trial in (cheaper_model, on_new_loans):
        cases: list[dict[str, Any]] = [{}, {"validation": "holdout"}, {"spread": 1.5}]
        cases += [{"edge": 0.6}] * (trial is cheaper_model)
        for case in ({"rows": rows, **case} for rows in (500, 3000) for case in cases):
            print(trial.__name__, case, shares(trial, repeats, **case).round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)

"""Seeded tables for tests, and ways to look into a result."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from engine.analysis.decisions import model_notes
from engine.lab import PRESETS, Simulation


def loans(rows=240, classes=2, seed=0):
    """Two measurements and a region, with classes that overlap."""
    random = np.random.default_rng(seed)
    truth = random.choice(classes, rows, p=np.arange(classes + 1, 1, -1) / np.arange(classes + 1, 1, -1).sum())
    noise = random.normal(size=(rows, 2)) @ [[1, 0.4], [0, 1]]
    return pd.DataFrame(
        {
            "income": 50_000 + 9_000 * (noise[:, 0] - 0.8 * truth),
            "ratio": 0.35 + 0.08 * (noise[:, 1] * (1 + 0.3 * truth) + 0.6 * (truth % 2)),
            "region": np.array(["east", "north", "west"])[
                (random.integers(0, 3, rows) + truth * (noise[:, 0] > 1)) % 3
            ],
            "late": np.array(["no", "yes", "very", "lost"])[truth],
        }
    )


def probabilities(result, model=None):
    return result.predictions().filter(regex=f"^{model or '[a-z]+'}:").to_numpy()


def codes(result, model=None):
    """The codes of one model's notes, or of all notes."""
    if model:
        return {note.code for note in model_notes(result, model)}
    return {note.code for note in result.notes}.union(*(codes(result, model) for model in result.settings.models))


def note_of(result, code):
    """The first with this code, of the result or of any model."""
    notes = [*result.notes, *(note for model in result.settings.models for note in model_notes(result, model))]
    return next(note for note in notes if note.code == code)


def preset_frame(name, rows=None, seed=0):
    """A sample of any size from one of the Lab's presets."""
    preset = PRESETS[name]
    return Simulation(preset.population, rows or preset.rows, seed).frame()


LOAN_RECIPE = {
    "where": ["status <> 'Current'", "amount >= 2000"],
    "derive": {
        "bad": "status IN ('Charged Off', 'Default')",
        "burden": 'amount / "yearly income"',
        "term": "CASE WHEN months > 36 THEN 'long' ELSE 'short' END",
    },
    "target": "bad",
    "exclude": ["recovered", "months"],
}


def loan_book(rows=600, seed=0):
    """A raw export: a status and no target, loans that are still running, and a column filled in afterwards."""
    random = np.random.default_rng(seed)
    amount, income = random.integers(10, 400, rows) * 100.0, random.lognormal(11, 0.5, rows).round(-2)
    bad = random.random(rows) < 1 / (1 + np.exp(2 - 3 * amount / income))
    status = np.where(bad, random.choice(["Charged Off", "Default"], rows), "Fully Paid")
    amount[5:9], income[:3], income[10:20] = np.nan, 0, np.nan
    return pd.DataFrame(
        {
            "amount": amount,
            "yearly income": income,
            "months": random.choice([12, 36, 60], rows),
            "region": random.choice(["Öst", "Hunter's Bay", "서울"], rows),
            "recovered": (bad * random.uniform(0, 500, rows)).round(2),
            "status": np.where(random.random(rows) < 0.2, "Current", status),
        }
    )


def interacting(rows=3000, classes=2, seed=0):
    """Three columns matter only together, and a fee of exactly 30 matters. `chance` is that of the row's own class."""
    random = np.random.default_rng(seed)
    dose, weight, noise = random.normal(size=(3, rows))
    drug, fee = random.choice([1, -1], rows), random.integers(1, 61, rows)
    fee[random.random(rows) < 0.05] = 30
    dose[random.random(rows) < 0.03] = np.nan
    odds = 2 * np.nan_to_num(np.sign(dose)) * np.sign(weight) * drug + 5 * (fee == 30)
    shares = softmax([0 * odds, odds, -odds][:classes], axis=0)
    truth = (random.random(rows) > shares.cumsum(axis=0)).sum(axis=0)
    columns = {"dose": dose, "weight": 70 + 10 * weight, "drug": np.where(drug > 0, "new", "old"), "fee": fee}
    columns |= {"noise": noise, "ward": random.choice(list("abcd"), rows)}
    return pd.DataFrame(columns).assign(y=np.array(list("abc"))[truth], chance=shares[truth, np.arange(rows)])


def clustered(rows=1200, classes=2, seed=0):
    """Sixteen clouds of age and dose, whose classes alternate as on a chessboard. The other columns say nothing."""
    random = np.random.default_rng(seed)
    cloud = random.integers(4, size=(2, rows))
    age, dose = cloud + random.normal(0, 0.2, (2, rows))
    noise = np.where(random.random(rows) < 0.05, np.nan, random.normal(size=rows))
    labels = np.array(["ill", "well", "ill" if classes == 2 else "gone", "well"])
    columns = {"age": 35 + 10 * age, "dose": np.exp(dose), "noise": noise, "ward": random.choice(list("abc"), rows)}
    return pd.DataFrame(columns).assign(y=labels[cloud.sum(axis=0) % 4])

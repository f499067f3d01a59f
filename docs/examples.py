"""Write the simulated tables of the manual's worked jobs into the folder `examples`: python3 run.py examples"""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import RandomState  # its numbers never change between versions, and the manual quotes the results
from scipy.special import expit


def loans(seed: int, rows: int, first_day: str, days: int, odds_ratio: float = 1.0) -> pd.DataFrame:
    """A loan book as exported: a status in place of an outcome, and recoveries that follow a default."""
    random = RandomState(seed)
    income = np.round(random.lognormal(10.9, 0.45, rows), -2)
    amount = np.round(random.lognormal(9.2, 0.5, rows), -2)
    card_use = random.beta(2, 2.5, rows)
    late = random.poisson(0.5, rows)
    years = random.randint(0, 21, rows)
    home = random.choice(["Rent", "Mortgage", "Own"], rows, p=[0.45, 0.4, 0.15])
    log_odds = -3.5 + 4 * np.minimum(amount / income, 0.6) + 7 * np.maximum(card_use - 0.5, 0) + 0.6 * late
    log_odds += 0.9 * (years < 3) + 0.4 * (home == "Rent") + np.log(odds_ratio)
    status = np.where(random.rand(rows) < expit(log_odds), "Charged off", "Fully paid")
    status[random.rand(rows) < 0.1] = "Current"
    recovered = (status == "Charged off") & (random.rand(rows) < 0.7)
    return pd.DataFrame(
        {
            "loan_id": [f"L{seed}{number:05}" for number in range(rows)],
            "issued": pd.Timestamp(first_day) + pd.to_timedelta(np.sort(random.randint(0, days, rows)), "D"),
            "amount": [f"${value:,.0f}" for value in amount],
            "income": [f"${value:,.0f}" for value in income],
            "card_use": [f"{value:.0%}" for value in card_use],
            "late_payments": late,
            "years_employed": pd.Series(years, dtype="Int64").mask(random.rand(rows) < 0.04),
            "home": home,
            "recoveries": np.round(recovered * amount * random.uniform(0.02, 0.2, rows), 2),
            "status": status,
        }
    )


def cohort(rows: int = 1200) -> pd.DataFrame:
    """Admissions with a laboratory's detection limit, a code for missing, and a few children."""
    random = RandomState(3)
    age = np.clip(random.normal(62, 13, rows), 18, 95).astype(int)
    age[random.choice(rows, 14, replace=False)] = random.randint(12, 18, 14)
    sex = random.choice(["female", "male"], rows)
    smoking = random.choice(["never", "former", "current"], rows, p=[0.5, 0.3, 0.2])
    systolic = random.normal(112 + 0.35 * age, 16).astype(int)
    bmi = random.normal(27, 4, rows).round(1)
    marker = random.lognormal(0.9 + 0.01 * age, 0.6).round(1)
    log_odds = -2.7 + 0.055 * (age - 62) + 0.3 * (sex == "male") + 0.4 * (smoking == "former")
    log_odds += 0.9 * (smoking == "current") + 0.015 * (systolic - 134) + 0.2 * (marker - 4)
    return pd.DataFrame(
        {
            "patient": [f"P{number:04}" for number in range(rows)],
            "age": age,
            "sex": sex,
            "smoking": smoking,
            "systolic": np.where(random.rand(rows) < 0.03, -999, systolic),
            "bmi": np.where(random.rand(rows) < 0.2, np.nan, bmi),
            "marker": np.where(marker < 2, "<2.0", marker.astype(str)),
            "outcome": np.where(random.rand(rows) < expit(log_odds), "Dead", "Alive"),
        }
    )


def genes(patients: int = 80, columns: int = 2000) -> pd.DataFrame:
    """Two samples from each patient. Only four of the genes differ between responders and the rest."""
    random = RandomState(4)
    responds = np.arange(patients) % 2 == 1
    levels = random.normal(8, 1, (patients, columns))
    levels[np.ix_(responds, [116, 541, 1202, 1776])] += [1.7, -1.6, 1.5, -1.4]
    samples = levels.repeat(2, axis=0) + random.normal(0, 0.4, (2 * patients, columns))
    table = pd.DataFrame(samples.round(2), columns=[f"gene_{number + 1:04}" for number in range(columns)])
    table.insert(0, "patient", [f"P{number // 2:02}" for number in range(2 * patients)])
    table.insert(1, "responded", np.where(responds, "yes", "no").repeat(2))
    return table


def write_examples(folder: Path) -> None:
    tables = {
        "loans": loans(1, 8000, "2021-01-01", 1095),
        "loans-2024": loans(2, 3000, "2024-01-01", 366, odds_ratio=1.6),
        "cohort": cohort(),
        "genes": genes(),
    }
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)


if __name__ == "__main__":
    write_examples(Path("examples"))
    print(f"The tables are in {Path('examples').resolve()}")

"""What a recipe of ten steps adds to reading a raw loan export."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import DisagreementError, Figure, timed
from benchmarks.tables import write_csv
from engine.settings import Settings
from engine.tables.derivation import with_recipe
from engine.tables.forms import Bands, Event, Merged
from engine.tables.read import read_path

ROWS = 1_000_000
_REPEATS = 7
RECIPE = Settings(
    where=["status NOT IN ('Current')", "amount >= 2000", "issued >= '2016-01-01'"],
    derive={
        "bad": Event("status", ("Charged Off", "Default"), ("Fully Paid",)).formula(),
        "burden": "amount / income",
        "spare": "income - debt",
        "size": Bands("amount", (5000, 10_000, 20_000)).formula(),
        "age": "YEARS_BETWEEN(born, issued)",
        "area": Merged("region", [(("North", "East"), "North-east")]).formula(),
        "log income": "LN(1 + income)",
    },
)


def loan_book() -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "amount": random.integers(10, 400, ROWS) * 100,
            "income": random.lognormal(11, 0.5, ROWS).round(2),
            "debt": random.lognormal(9, 1, ROWS).round(2),
            "rate": random.uniform(5, 25, ROWS).round(2),
            "months": random.choice([12, 36, 60], ROWS),
            "born": (np.datetime64("1950-01-01") + random.integers(0, 16_000, ROWS)).astype(str),
            "issued": (np.datetime64("2015-01-01") + random.integers(0, 3_000, ROWS)).astype(str),
            "region": random.choice(["North", "East", "South", "West"], ROWS),
            "purpose": random.choice(["car", "house", "wedding", "other"], ROWS),
            "status": random.choice(["Fully Paid", "Current", "Charged Off", "Default"], ROWS, p=[0.6, 0.2, 0.1, 0.1]),
        }
    )


def run(folder: Path) -> Iterator[Figure]:
    path = write_csv(book := loan_book(), folder / "table.csv")
    with_recipe(read_path(path), RECIPE)  # which loads sqlglot
    start = time.process_time()
    reading, table = timed(lambda: read_path(path), _REPEATS)
    between = time.process_time()
    applying, prepared = timed(lambda: with_recipe(table, RECIPE), _REPEATS)
    cpu = (time.process_time() - between) / (between - start)
    kept = book.eval("status != 'Current' and amount >= 2000 and issued >= '2016-01-01'")
    if (prepared.kept != kept).any() or not np.allclose(prepared.frame["burden"], book["amount"] / book["income"]):
        raise DisagreementError("The recipe's rows or values differ from pandas'")
    measured = f"{applying / reading:.0%} of reading ({applying:.3f} s against {reading:.3f} s); {cpu:.0%} by CPU time"
    yield Figure("A recipe of ten steps, 1,000,000 x 10 CSV", measured, "a third", applying <= reading / 3)

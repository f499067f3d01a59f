"""One clean table, and ways to save it again and to check that it came back the same."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def loans():
    random = np.random.default_rng(3)
    return pd.DataFrame(
        {
            "income": random.normal(45_000, 9_000, 80).round(2),
            "ratio": random.normal(0.1, 0.2, 80).round(3),
            "region": random.choice(["east", "north", "west"], 80),
            "late": random.choice(["no", "yes"], 80),
        }
    )


@pytest.fixture
def assert_loans(loans):
    """Checks that a table's usable columns are exactly the loans, and that its notes have these codes."""

    def check(table, *codes, names=None):
        usable = [name for name, kind in table.kinds.items() if kind in ("numeric", "categorical")]
        assert usable == (names or list(loans))
        assert [table.kinds[name] for name in usable] == ["numeric", "numeric", "categorical", "categorical"]
        assert table.frame[usable].to_numpy().tolist() == loans.to_numpy().tolist()
        assert {note.code for note in table.notes} == set(codes)

    return check

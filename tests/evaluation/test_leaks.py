"""Columns that are known only afterwards. The simulations are those that docs/methods.md quotes."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.evaluation.leaks import find_suspects
from engine.features.design import build_design
from engine.settings import Settings
from engine.tables.frames import table_from_frame
from tests.generate import codes, note_of

DRAWS = 40


def suspects(frame, target="y", **settings):
    design = build_design(table_from_frame(frame), Settings(target=target, **settings))
    return {suspect.column: suspect.rule for suspect in find_suspects(design)}


def honest(random, rows=400, share=0.25):
    """Predictors that are strong, sparse, often blank or suggestively named, and all known beforehand."""
    y = random.random(rows) < share
    return pd.DataFrame(
        {
            "score": random.normal(2.5 * y),
            "symptom": random.random(rows) < np.where(y, 0.5, 0.05),
            "rare sign": random.random(rows) < np.where(y, 0.06, 0.01),
            "arrears": random.exponential(500, rows) * (random.random(rows) < np.where(y, 0.4, 0.1)),
            "biopsy": np.where(random.random(rows) < np.where(y, 0.6, 0.2), random.normal(size=rows), np.nan),
            "trade": random.choice(list("abcdefghijklmnop"), rows),
            "monthly payment": random.normal(0.5 * y),
            "prior total payments": random.normal(-y.astype(float)),
            "duration": random.normal(0.5 * y),
            "total paid": random.normal(size=rows),
            "y": y,
        }
    )


LEAKS = {
    "an amount for some events": lambda y, u: y * (u < 0.3) * u,
    "filled for some events": lambda y, u: np.where(y & (u < 0.3), u, np.nan),
    "blank for every event": lambda y, u: np.where(y | (u < 0.001), np.nan, u),
    "filled for most others": lambda y, u: np.where(~y & (u < 0.7), u, np.nan),
    "rare reasons": lambda y, u: np.where(y & (u < 0.6), [f"reason {chr(97 + int(30 * it))}" for it in u], "stays"),
    "a flag with a stray": lambda y, u: (y & (u < 0.8)) | (np.arange(len(y)) == np.argmin(y)),
}


@pytest.mark.parametrize(("rows", "share"), [(60, 0.5), (150, 0.5), (400, 0.25), (3000, 0.05)])
def test_honest_columns_are_seldom_suspected(rows, share):
    assert (
        sum(bool(suspects(honest(np.random.default_rng(seed), rows, share))) for seed in range(DRAWS)) <= 0.05 * DRAWS
    )


@pytest.mark.parametrize("kind", LEAKS)
def test_one_way_columns_are_found(kind):
    def is_found(random):
        frame = honest(random)[["score", "y"]]
        return "later" in suspects(frame.assign(later=LEAKS[kind](frame.y.to_numpy(), random.random(len(frame)))))

    assert sum(is_found(np.random.default_rng(seed)) for seed in range(DRAWS)) >= DRAWS - 1


def test_a_loan_books_payments_and_recoveries():
    random = np.random.default_rng(0)
    frame = honest(random, 2000).drop(columns="total paid").assign(amount=random.lognormal(9, 0.6, 2000))
    principal = frame.amount * np.where(frame.y, random.random(2000), 1)
    after = {
        "recoveries": frame.y * (random.random(2000) < 0.6) * random.exponential(900, 2000),
        "total_rec_prncp": principal,
        "total_rec_int": frame.amount * random.random(2000) / 4,
        "total_pymnt": principal * 1.1,
        "last_pymnt_amnt": random.exponential(np.where(frame.y, 300, 3000)),
    }
    frame = frame.assign(**after)
    assert suspects(frame).keys() == after.keys()
    assert suspects(frame, derive={"share": "total_pymnt / amount"}).keys() == {*after, "share"}
    notes = engine.compare(frame, "y", models=["lda"]).notes
    assert {name for note in notes if note.code == "leak" for name in note.columns} == after.keys()
    assert "leak" not in codes(engine.compare(frame, "y", models=["lda"], exclude=list(after)))


def test_a_later_offence_its_details_and_the_dates_after_it():
    random = np.random.default_rng(0)
    frame = honest(random, 2000, 0.45).rename(columns={"y": "two_year_recid"})
    again = frame.two_year_recid | (random.random(2000) < 0.06)
    screened = pd.Timestamp("2013-01-01") + pd.to_timedelta(random.integers(0, 700, 2000), "D")
    offence = screened + pd.to_timedelta(random.integers(1, 700, 2000), "D")
    after = {
        "is_recid": again.astype(int),
        "r_charge_degree": pd.Series(random.choice(["F", "M", "CO"], 2000)).where(again),
        "r_days_from_arrest": pd.Series(random.poisson(1, 2000)).where(again & (random.random(2000) < 0.6)),
        "r_offense_date": pd.Series(offence).where(again),
        "last_seen": offence + pd.Timedelta(days=30),
        "end": np.where(frame.two_year_recid, 0, 600) + random.integers(0, 900, 2000),
    }
    frame = frame.assign(screened=screened, **after)
    assert suspects(frame, "two_year_recid").keys() == after.keys()
    assert note_of(engine.compare(frame, "two_year_recid"), "known_afterwards").columns == (
        "r_offense_date",
        "last_seen",
    )

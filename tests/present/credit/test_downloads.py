"""The SQL and the workbook give the scores that were measured."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import psycopg
import pytest
from scipy.special import expit

import engine
from engine.present.credit import (
    credit_section,
    scorecard_sql,
    scorecard_view,
    scorecard_workbook,
    stability_section,
)
from engine.present.sections import Grid, Notes
from tests.expressions.spreadsheet import filled_down, recalculated
from tests.generate import loans

TYPES = {'in"come; --': "DOUBLE PRECISION", "=지역 %s": "TEXT", "order": "INTEGER", "opened": "DATE", "Score": "TEXT"}
LABELS = ["O'Neil", '=1+"a"', "back\\slash%", "서울", "a*", "01", "'); DROP TABLE cases; --"]


@pytest.fixture(scope="module")
def cases():
    """A table, its scorecard, and each row's score."""
    random, rows = np.random.default_rng(0), 1500
    risk = random.normal(size=(5, rows))
    values = [
        (risk[0] * 3e-5).round(6),
        np.array(LABELS, object)[np.digitize(risk[1], [-1.5, -1, -0.3, 0.3, 1, 1.5])],
        (risk[2] > 0).astype(float),
        pd.Timestamp("2020-01-01") + pd.to_timedelta((risk[3] * 9).round(), "D"),
        np.array([f"shop {number}" for number in (risk[4] * 7).round().astype(int)], object),
    ]
    frame = pd.DataFrame(dict(zip(TYPES, values, strict=True))).mask(random.random((rows, 5)) < 0.05)
    late = np.where(risk.sum(axis=0) + random.logistic(size=rows) > 1, "yes", "no")
    result = engine.compare(frame.assign(late=late), "late", features=list(TYPES), validation="train", models=["lda"])
    found = scorecard_view(result)
    assert found.model.points.keys() == TYPES.keys()
    assert found.model.card.evidence["Score"].feature.has_other
    typed = frame.assign(opened=frame["opened"].dt.date).astype(object).where(frame.notna(), None)
    return (
        typed.to_numpy().tolist(),
        found.saved(),
        found.held_out_points[np.argsort(result.evaluated.positions)].tolist(),
    )


def scores_in(connection, rows, card, mark):
    columns = ", ".join('"{}" {}'.format(name.replace('"', '""'), kind) for name, kind in TYPES.items())
    connection.execute(f"CREATE TABLE cases (line INTEGER, {columns})")
    insert = f"INSERT INTO cases VALUES ({', '.join([mark] * 6)})"
    connection.cursor().executemany(insert, [[line, *row] for line, row in enumerate(rows)])
    return [score for (score,) in connection.execute(f"SELECT {scorecard_sql(card)} FROM cases ORDER BY line")]


@pytest.mark.parametrize("time", ["", " 00:00:00", " 00:00:00.000000"])
def test_sqlite(cases, time):
    rows, card, expected = cases
    rows = [[*row[:3], row[3] and f"{row[3]}{time}", row[4]] for row in rows]
    with closing(sqlite3.connect(":memory:")) as connection:
        assert scores_in(connection, rows, card, "?") == expected


def test_postgres(cases, postgres_url):
    rows, card, expected = cases
    with psycopg.connect(postgres_url) as connection:
        assert scores_in(connection, rows, card, "%s") == expected


@pytest.mark.slow
def test_the_workbook_recalculated(cases, tmp_path, soffice):
    rows, card, expected = cases
    typed = pd.DataFrame(rows[:300], columns=list(TYPES), dtype=object)[list(card.scorecard.points)]
    book = filled_down(scorecard_workbook(card), typed)
    assert not [cell for row in book["Points"] for cell in row if cell.data_type == "f"]
    found = recalculated({"card": book}, tmp_path, soffice)["card"]
    assert found.iloc[:, 5].tolist() == expected[:300]
    assert found.iloc[:, 6].tolist() == pytest.approx(
        expit(card.scorecard.card.scaling.log_odds(np.array(expected[:300])))
    )


def test_sections_say_why_they_do_not_apply():
    result = engine.compare(loans(classes=3), "late")
    assert "two classes" in credit_section(result).blocks[0].words
    assert "two cohorts" in stability_section(result, "lda").blocks[0].words


def test_stability_between_development_and_test():
    later = loans(600, seed=1)
    for shift, warned in ((0, False), (8000, True)):
        result = engine.compare(loans(1000), "late", test=later.assign(income=later["income"] + shift))
        blocks = list(stability_section(result, "qda").walk())
        readings = next(block for block in blocks if isinstance(block, Grid)).values["Reading"]
        assert isinstance(blocks[0], Notes) == warned
        assert (readings["income"], readings["ratio"]) == ("Moved much" if warned else "Stable", "Stable")

"""A value that lies far beyond the rest of its column is pointed out, and a long tail is not."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.evaluation.extremes import extremes
from engine.present.report import Report
from tests.generate import codes, note_of

TYPO = 90_123_456


def incomes(rows=400, seed=0):
    random = np.random.default_rng(seed)
    columns = {"income": random.lognormal(10.8, 0.6, rows).round(), "age": random.normal(45, 10, rows).round(1)}
    return pd.DataFrame(columns).assign(late=random.choice(["no", "yes"], rows))


def test_the_note_gives_the_column_and_the_files_line_but_never_the_value(tmp_path):
    frame = incomes()
    frame.loc[56, "income"], frame.loc[[3, 200], "age"], frame.loc[9, "late"] = TYPO, -4_500, None
    frame.to_csv(tmp_path / "loans.csv", index=False)
    result = engine.compare(tmp_path / "loans.csv", "late", models=["lda"])
    note = note_of(result, "extreme_value")
    assert (note.columns, note.figures["lines"]) == (("income", "age"), [[58], [5, 202]])
    report = Report(result).html()
    assert "line 58" in report
    assert not any(text in report + str(note.to_dict()) for text in ("90123456", "90,123,456"))


def test_a_test_table_has_its_own_lines():
    test = incomes(100, seed=1)
    test.loc[6, "income"] = TYPO
    result = engine.compare(incomes(), "late", test=test, models=["lda"])
    note = note_of(result, "extreme_value")
    assert note.figures["lines"] == [[result.evaluated.table.lines[6]]]
    assert "test table" in note.message


@pytest.mark.parametrize(
    ("value", "settings"),
    [(9_999_999, {}), (TYPO, {"log": ["income"]}), (TYPO, {"features": ["age"]}), (TYPO, {"where": ["income < 1e7"]})],
)
def test_nothing_is_said_of_a_suspected_code_or_of_a_value_that_does_no_harm(value, settings):
    frame = incomes()
    frame.loc[56, "income"] = value
    assert "extreme_value" not in codes(engine.compare(frame, "late", models=["lda"], **settings))


@pytest.mark.parametrize("rows", [50, 1000])
@pytest.mark.parametrize(("spread", "most_alarms", "least_found"), [(0.5, 0, 500), (1, 0, 450), (2, 10, 0)])
def test_long_tails_raise_few_false_alarms(rows, spread, most_alarms, least_found):
    columns = np.random.default_rng(0).lognormal(10.8, spread, (500, rows))
    columns -= np.median(columns, axis=1, keepdims=True)
    assert sum(len(extremes(column, 10)) > 0 for column in columns) <= most_alarms
    columns[:, 3] = TYPO
    assert sum(3 in extremes(column, 10) for column in columns) >= least_found

import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis.characteristics import characteristics, cohorts, rows_by_class, share_difference
from tests.generate import loans


def described(result, groups, most=40):
    found = characteristics(result.prepared.design.features, list(groups.values()), most)
    return {each.column: each for each in found}


def test_a_number_is_described_as_pandas_describes_it():
    frame = loans()
    frame.loc[::7, "income"] = np.nan
    result = engine.compare(frame, "late")
    found, by_class = described(result, rows_by_class(result))["income"], frame.groupby("late").income
    expected = by_class.describe()
    np.testing.assert_allclose(found.statistics, expected[["mean", "std", "25%", "50%", "75%"]])
    assert found.blanks.tolist() == (by_class.size() - by_class.count()).tolist()
    assert found.difference == pytest.approx(np.ptp(expected["mean"].to_numpy()) / np.sqrt(by_class.var().mean()))


def test_the_difference_of_shares():
    assert share_difference(np.array([30, 70]), np.array([50, 50])) == pytest.approx(0.2 / np.sqrt((0.21 + 0.25) / 2))
    p, q = np.array([0.3, 0.5]), np.array([0.4, 0.2])  # the usual formula, which leaves out the first level
    covariance = (np.diag(p + q) - np.outer(p, p) - np.outer(q, q)) / 2
    expected = np.sqrt((p - q) @ np.linalg.solve(covariance, p - q))
    assert share_difference(np.array([2, 3, 5, 0]), np.array([4, 4, 2, 0])) == pytest.approx(expected)
    assert share_difference(np.array([5, 0]), np.array([0, 9])) == np.inf
    assert np.isnan(share_difference(np.array([5, 1]), np.array([0, 0])))


def test_cohorts_match_levels_however_the_test_table_spells_them():
    frame, test = loans(), loans(100, seed=1)
    test["region"] = test.region.replace({"east": "south"}).str.upper()
    result = engine.compare(frame, "late", test=test)
    found = described(result, cohorts(result))["region"]
    assert found.levels == ("east", "north", "west", "SOUTH")
    assert found.counts[1].tolist() == [0, *test.region.value_counts()[["NORTH", "WEST", "SOUTH"]], 0]


def test_every_row_read_is_accounted_for():
    frame = loans().assign(year=np.repeat([2019.0, 2020], 120), person=[f"p{i % 200}" for i in range(240)])
    frame.loc[[50, 51, 52], "late"], frame.loc[[52, 53], "year"], frame.loc[[53, 54, 55], "ratio"] = None, None, None
    result = engine.compare(frame, "late", time_column="year", split_at=2020, group="person", complete_rows=True)
    flow = result.to_dict()["flow"]["table"]
    assert [flow["read"], *(step["left_out"] for step in flow["steps"]), flow["used"]] == [240, 3, 1, 2, 40, 194]
    development, test = cohorts(result).values()
    assert (len(development.truth), sorted(test.positions)) == (114, sorted(result.evaluated.positions))


def test_of_many_columns_those_that_differ_most_are_kept():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(80, 30))).add_prefix("g").assign(ill=np.resize(["no", "yes"], 80))
    frame.loc[frame.ill == "yes", ["g21", "g4"]] += [3, -2]
    result = engine.compare(frame, "ill", models=["nb"])
    assert list(described(result, rows_by_class(result), most=2)) == ["g4", "g21"]

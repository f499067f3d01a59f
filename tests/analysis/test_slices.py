"""The search for weak slices finds what was planted, and nothing else."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis.bins import Bins
from engine.analysis.slices import find_slices
from engine.analysis.subgroups import usual_subgroup_columns
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.mistakes import Mistakes
from engine.evaluation.splits import SeparateTable
from engine.tables.frames import table_from_frame
from tests.said import refused

ROWS = 5000


def measured(frame, groups=None):
    rows = len(frame)
    table, truth = table_from_frame(frame), np.zeros(rows, int)
    return EvaluatedRows(
        table, np.arange(rows), truth, np.array([0, rows]), groups, ("a", "b"), SeparateTable(np.ones(rows), "")
    )


def mistakes(chance, random, expected=0.1):
    return Mistakes(
        np.ones(len(chance), bool), random.random(len(chance)) < chance, np.broadcast_to(expected, len(chance))
    )


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    columns = {f"x{j}": random.normal(size=ROWS) for j in range(5)}
    columns["gappy"] = np.where(random.random(ROWS) < 0.05, np.nan, random.lognormal(size=ROWS))
    columns["site"] = random.choice(list("ABCDEFGHIJKLMNOPQRST"), ROWS)
    columns["region"] = random.choice(["north", "south", "east", "west"], ROWS)
    columns["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 1000, ROWS), "D")
    return pd.DataFrame(columns)


@pytest.mark.parametrize(("rows", "rate"), [(ROWS, 0.1), (ROWS, 0.01), (300, 0.2)])
def test_random_errors_give_no_finding(frame, rows, rate):
    evaluated, random = measured(frame[:rows]), np.random.default_rng(1)
    runs = [find_slices(evaluated, list(frame), mistakes(np.full(rows, rate), random, rate)) for _ in range(50)]
    assert np.mean([not found for found in runs]) >= 0.9


def test_errors_shared_within_groups_give_no_finding(frame):
    groups, random, runs = np.arange(ROWS) // 10, np.random.default_rng(2), []
    evaluated = measured(frame.iloc[groups].reset_index(drop=True), groups)
    for _ in range(20):
        runs.append(find_slices(evaluated, list(frame), mistakes(np.full(ROWS // 10, 0.1), random)[groups]))
    assert np.mean([not found for found in runs]) >= 0.9


@pytest.mark.parametrize(
    "planted",
    [
        "site == 'K'",
        "x1 > 1.645",
        "gappy.isna()",
        "region == 'east' and x2 < -0.84",
        "x0 > 0.76 and x3 > 0.76",
        "day >= '2022-08-08'",
    ],
)
def test_a_planted_slice_is_found(frame, planted):
    inside, evaluated, random, hits = frame.eval(planted).to_numpy(), measured(frame), np.random.default_rng(3), 0
    assert inside.mean() == pytest.approx(0.05, abs=0.01)
    for _ in range(10):
        top = find_slices(evaluated, list(frame), mistakes(np.where(inside, 0.3, 0.1), random))[0]
        met = top.met(evaluated)
        hits += (met & inside).sum() / (met | inside).sum() > 0.5 and top.reading == "worse"
    assert hits >= 9


def test_a_surprise_inside_a_hard_region_is_told_apart(frame):
    expected = np.where(frame["x0"] > 0.5, 0.25, 0.02)
    chance = np.where((frame["x0"] > 0.5) & (frame["region"] == "west"), 0.6, expected)
    found = find_slices(measured(frame), list(frame), mistakes(chance, np.random.default_rng(4), expected))
    assert found[0].rule.startswith("x0 is over 0.5")
    assert [own.reading for own in found if "region is 'west'" in own.rule] == ["worse"]
    assert [own.excess for own in found] == sorted((own.excess for own in found), reverse=True)


def test_on_credit_default_a_high_balance_is_merely_hard():
    credit = engine.load_sample("default")
    result = engine.compare(credit, "default", features=["balance", "student"])
    top = result.slices("lda").iloc[0]
    edge = float(top["rule"].removeprefix("balance is over ").replace(",", ""))
    wrong = result.predictions().eval("lda_predicted != truth")
    assert 1200 <= edge <= 1500
    assert (top["rows"], top["errors"]) == ((credit["balance"] > edge).sum(), wrong[credit["balance"] > edge].sum())
    assert top["share_of_errors"] > 0.75
    assert top["low"] < top["rate"] < top["high"]
    assert top["reading"] == "hard"
    assert result.slices("lda", "misses")["rule"][0].startswith("balance is at most")
    assert result.slices("lda", "alarms")["rule"][0].startswith("balance is over")
    assert not result.slices()["rule"].str.contains("default").any()


def test_a_column_that_the_model_lacks_is_searched(frame):
    flipped = (frame["site"] == "K") & (frame.index % 2 == 0)
    noisy = frame["x0"] + np.random.default_rng(5).normal(scale=0.3, size=ROWS) > 0
    found = engine.compare(frame.assign(y=noisy ^ flipped), "y", features=["x0"], models=["lda"]).slices()
    assert found.set_index("rule").loc["site is 'K'", "reading"] == "worse"


def test_the_target_is_not_searched_however_a_test_table_spells_it():
    credit = engine.load_sample("default")
    result = engine.compare(credit, "default", test=credit.rename(columns=str.upper), models=["lda"])
    assert result.slices()["rule"].str.startswith("BALANCE").all()


def test_a_model_without_mistakes_has_no_slices():
    result = engine.compare(engine.load_sample("iris")[:100], "species", models=["lda"])
    assert result.slices().empty
    assert "excess" in result.slices().columns
    with refused("qda"):
        result.slices("qda")


@pytest.mark.parametrize(
    "values",
    [
        np.arange(100) * 1e-9,
        np.arange(100) * 1e300,
        np.arange(100) % 3,
        np.full(100, np.nan),
        np.r_[np.zeros(92), 1:9, np.inf],
    ],
)
def test_any_numbers_get_bins_with_distinct_labels(values):
    positions = np.arange(len(values))
    bins = Bins.of(table_from_frame(pd.DataFrame({"x": values, "y": 1})), "x", positions, np.arange(1, 10) / 10, 12)
    assert len(set(bins.labels())) == len(bins)
    codes = bins.codes(positions)
    assert ((codes == len(bins) - 1) == ~np.isfinite(values)).all()
    assert len(set(codes)) > 1 or np.isnan(values).all()


def test_among_very_many_columns_a_weak_slice_is_still_found_and_noise_is_not():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(600, 400))).add_prefix("g")
    for noisy, rules in ((0.1, []), (np.where(frame["g399"] > 0.8, 0.5, 0.02), ["g399"])):
        frame["y"] = (frame["g0"] > 0) ^ (random.random(600) < noisy)
        frame["x"] = np.sign(frame["g0"]) * 3 + random.normal(size=600)
        found = engine.compare(frame, "y", features=["x"], models=["lda"]).slices()
        assert [rule.split()[0] for rule in found["rule"][:1]] == rules


def test_each_value_lies_in_the_bin_that_its_label_names():
    table = table_from_frame(pd.DataFrame({"years": np.arange(400) % 40, "dose": np.arange(400) / 10}))
    rows, shares = np.arange(400), np.array([0.01, 0.03, 0.25, 0.5])
    years, doses = (Bins.of(table, name, rows, shares, 24) for name in ("years", "dose"))
    assert [years.labels()[code] for code in years.codes(rows[[0, 1, 2]])] == ["up to 0", "1", "2 to 10"]
    assert doses.labels()[doses.codes(rows[[200]])[0]] == "over 10, up to 20"


def test_a_leak_that_was_left_out_is_no_weak_spot_and_another_unused_column_may_be():
    random = np.random.default_rng(0)
    x, sex = random.normal(size=2000), random.choice(["f", "m"], 2000)
    late = np.where(sex == "f", random.normal(size=2000), x) > 1
    frame = pd.DataFrame({"x": x, "status": np.where(late, "lost", "paid"), "sex": sex, "late": late})
    result = engine.compare(frame, "late", exclude=["status", "sex"], models=["lda"])
    rules = " ".join(result.slices()["rule"])
    assert ("sex" in rules, "status" in rules) == (True, False)
    assert usual_subgroup_columns(result) == ["sex"]

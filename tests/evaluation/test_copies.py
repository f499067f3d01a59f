"""Copied rows stay together. The simulations are those that docs/methods.md quotes."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.features.copies import copied_rows
from engine.features.design import build_design
from engine.settings import Settings
from engine.tables.frames import table_from_frame
from tests.generate import codes, loans, note_of

DRAWS = 25


def measured(random, rows, width=6, share=0.1, decimals=2):
    frame = pd.DataFrame(random.normal(size=(rows, width)).round(decimals)).add_prefix("m")
    return frame.assign(y=np.where(np.arange(rows) < share * rows, "yes", "no"))


def oversampled(random, frame):
    rare = frame[frame.y == "yes"]
    return pd.concat([frame, rare.sample(len(frame) - 2 * len(rare), replace=True, random_state=random)])


def graded(random, rows, width, levels):
    """Answers that all follow one trait, as the class does."""
    trait = random.normal(size=(rows, 1))
    answers = (1.5 * trait + random.normal(size=(rows, width))).round().clip(0, levels - 1)
    return pd.DataFrame(answers).add_prefix("q").assign(y=trait[:, 0] + random.normal(size=rows) / 2 > 0.8)


def passengers(random):
    frame = pd.DataFrame({"sex": random.choice(["f", "m"], 1300), "deck": random.choice(["a", "b", "c"], 1300)})
    frame["age"] = np.where(random.random(1300) < 0.2, np.nan, random.gamma(5, 6, 1300).round())
    return frame.assign(y=random.random(1300) < np.where(frame.sex == "f", 0.75, 0.2))


def regional(random):
    """Every column but the class is looked up by region."""
    return measured(random, 60).sample(1000, replace=True, random_state=random).assign(y=random.random(1000) < 0.1)


def dormant(random):
    frame = measured(random, 800, share=0.3)
    frame.iloc[random.random(800) < 0.6, :-1] = 0
    return frame


NATURAL = {
    "passengers": passengers,
    "regional": regional,
    "dormant": dormant,
    "yes or no": lambda random: graded(random, 500, 16, 2),
    "scales": lambda random: graded(random, 1500, 9, 5),
    "coarse": lambda random: measured(random, 2000, 3, decimals=1),
    "one column": lambda random: measured(random, 500, 1),
}
COPIED = {
    "oversampled": lambda random: oversampled(random, measured(random, 200)),
    "three coarse columns": lambda random: oversampled(random, measured(random, 200, 3, decimals=1)),
    "appended twice": lambda random: pd.concat([measured(random, 150)] * 2),
    "bootstrapped": lambda random: measured(random, 300).sample(300, replace=True, random_state=random),
    "a twentieth": lambda random: pd.concat([frame := measured(random, 400), frame.sample(20, random_state=random)]),
}


def times_caught(make):
    frames = (make(np.random.default_rng(seed)).reset_index(drop=True) for seed in range(DRAWS))
    return sum(copied_rows(build_design(table_from_frame(frame), Settings(target="y"))) is not None for frame in frames)


@pytest.mark.parametrize("kind", NATURAL)
def test_rows_that_repeat_by_nature_are_not_caught(kind):
    assert NATURAL[kind](np.random.default_rng(0)).duplicated().sum() >= 20
    assert times_caught(NATURAL[kind]) == 0


@pytest.mark.parametrize("kind", COPIED)
def test_copies_are_caught(kind):
    assert times_caught(COPIED[kind]) >= DRAWS - 1


def noise(seed=0):
    return COPIED["oversampled"](np.random.default_rng(seed)).reset_index(drop=True)


def test_oversampled_noise_scores_as_noise():
    def mean_auc(**settings):
        results = (engine.compare(noise(seed), "y", models=["qda"], **settings) for seed in range(DRAWS))
        return np.mean([result.scored["qda"].auc_within_folds for result in results])

    assert mean_auc(defaults_version=1) > 0.75
    assert mean_auc() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    "settings", [{}, {"validation": "holdout"}, {"validation": "loo"}, {"group": "pair"}, {"seed": 3, "folds": 4}]
)
def test_copies_share_a_fold_and_an_inner_fold(settings):
    frame = noise()
    frame["pair"] = np.where(frame.y == "no", frame.index // 2, 1000 + frame.index)
    result = engine.compare(frame, "y", features=list(frame.columns[:6]), **settings)
    assert note_of(result, "repeated_rows").figures == {"copies": 160, "rows": 360}
    folds, rows = result.prepared.folds, frame.groupby(["m0", "m1", "m2"]).ngroup().to_numpy()
    _, inner = folds.whole.data.resampling.tuning_folds(folds.whole.data.truth, 5)
    divisions = [result.evaluated.split.fold, inner.argmax(axis=0)[np.argsort(folds.order)]]
    assert [pd.Series(fold).groupby(rows).nunique().max() for fold in divisions] == [1, 1]
    if "group" in settings:
        assert pd.Series(divisions[0]).groupby(frame.pair).nunique().max() == 1


@pytest.mark.parametrize(
    "settings", [{"fold_column": "part"}, {"time_column": "part", "split_at": 3}, {"defaults_version": 1}]
)
def test_folds_that_are_fixed_stay_and_the_note_counts_the_parted_rows(settings):
    frame = noise().assign(part=np.arange(360) % 5)
    result = engine.compare(frame, "y", features=list(frame.columns[:6]), tune=True, models=["lda"], **settings)
    assert note_of(result, "repeated_rows").figures["parted"] > 100
    assert result.to_dict(explain=True)["models"]["lda"]["status"] == "ok"


def test_a_test_table_keeps_its_own_intervals():
    result = engine.compare(noise(), "y", test=measured(np.random.default_rng(1), 200))
    assert "repeated_rows" in codes(result)
    assert result.evaluated.groups is None


def test_other_tables_keep_the_folds_of_their_seed():
    for frame, target in ((loans(), "late"), (passengers(np.random.default_rng(0)), "y")):
        today, released = (engine.compare(frame, target, models=["lda"], defaults_version=it) for it in (2, 1))
        assert np.array_equal(today.evaluated.split.fold, released.evaluated.split.fold)

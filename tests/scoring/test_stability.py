import numpy as np
import pytest

from engine.features.matrix import Column, encode
from engine.scoring.stability import DevelopmentProfile, shift_notes

COLUMNS = [*map(Column, "abcdefgh"), Column("kind", ("x", "y", "rare"))]


def cohort(random, rows, shift=0.0):
    values = random.normal(size=(8, rows))
    values[0] += shift
    values[1, random.random(rows) < 0.02] = np.nan
    return encode(COLUMNS, [*values, random.choice(3, rows, p=[0.6, 0.395, 0.005])]), values[[0, 2, 3]].sum(axis=0)


def stability(seed, old, new, shift=0.0):
    random = np.random.default_rng(seed)
    profile = DevelopmentProfile.of(*cohort(random, old))
    return profile.stability(profile.count(*cohort(random, new, shift)))


def test_the_index_follows_its_formula_and_parts_add_up():
    random = np.random.default_rng(0)
    (old, old_odds), (new, new_odds) = cohort(random, 3000), cohort(random, 1000, 0.7)
    profile = DevelopmentProfile.of(old, old_odds)
    counts = profile.count(new[:400], new_odds[:400]) + profile.count(new[400:], new_odds[400:])
    edges = np.quantile(old.decoded(0), np.arange(1, 10) / 10)
    before, after = (np.bincount(np.searchsorted(edges, rows.decoded(0))) / len(rows) for rows in (old, new))
    found = profile.stability(counts)
    assert found["psi"][1] == pytest.approx((after - before) @ np.log(after / before))
    assert found["moved"].tolist() == [True, True, *[False] * 8]
    assert [note.code for note in shift_notes(found)] == ["population_shift"]


@pytest.mark.parametrize(("old", "new"), [(1000, 1), (1000, 4), (1000, 30), (60, 300), (2000, 200)])
def test_an_unmoved_population_is_seldom_warned_of(old, new):
    assert np.mean([stability(seed, old, new)["moved"].any() for seed in range(100)]) <= 0.05


def test_a_shift_of_half_a_standard_deviation_is_found():
    assert np.mean([stability(seed, 2000, 200, 0.5)["moved"][1] for seed in range(100)]) >= 0.9

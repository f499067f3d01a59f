"""Finding a model's training rows in a later file, without holding them."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from engine.scoring.overlap import RowSketch, _counters, _hashes


def table(random, rows, levels=None):
    """Three features, which with `levels` are so coarse that rows repeat by chance."""
    values = random.normal(size=(3, rows)) if levels is None else random.binomial(levels, 0.5, (3, rows))
    return values, random.integers(0, 2, rows)


def estimates(trained, common, new, levels=None, repeats=100):
    random, found = np.random.default_rng(0), []
    for _ in range(repeats):
        values, truth = table(random, trained + new, levels)
        later = slice(trained - common, None)
        found.append(RowSketch.of(values[:, :trained], truth[:trained]).rows_in_common(values[:, later], truth[later]))
    return np.array(found)


@pytest.mark.parametrize("levels", [None, 2, 60, 400])
@pytest.mark.parametrize(("trained", "new"), [(100, 100), (3000, 40), (3000, 3000)])
def test_new_rows_are_seldom_taken_for_training_rows(trained, new, levels):
    assert np.count_nonzero(estimates(trained, 0, new, levels)) <= 1


@pytest.mark.parametrize(("trained", "common", "new"), [(100, 100, 10), (3000, 300, 0), (3000, 1000, 2000)])
def test_many_training_rows_are_found_and_counted(trained, common, new):
    found = estimates(trained, common, new)
    assert np.mean(found > 0) > 0.95
    assert np.median(found) == pytest.approx(common, rel=0.1)


@pytest.mark.parametrize(("rows", "levels"), [(12, None), (3000, 2)])
def test_the_training_rows_themselves_are_always_known(rows, levels):
    values, truth = table(np.random.default_rng(0), rows, levels)
    assert RowSketch.of(values, truth).rows_in_common(values[:, ::-1] * (1 + 1e-14), truth[::-1]) == rows


def test_one_row_cannot_be_told_from_the_sketch():
    values, truth = table(np.random.default_rng(0), 2000)
    sketch = RowSketch.of(values[:, :1000], truth[:1000])
    assert len(sketch.counters) == 100
    assert not any(sketch.rows_in_common(values[:, [row]], truth[[row]]) for row in range(100))


def test_a_rows_own_counter_is_little_better_than_a_guess_at_whether_it_was_in_training():
    values, truth = table(np.random.default_rng(0), 4000)
    counters = np.array(RowSketch.of(values[:, :2000], truth[:2000]).counters)
    evidence = [counters @ _counters(row, len(counters)) for row in _hashes(values)[:, None]]
    assert roc_auc_score(np.arange(4000) < 2000, evidence) == pytest.approx(0.59, abs=0.02)


def test_the_hashes_are_those_in_saved_files():
    sketch = RowSketch.of([np.arange(80) / 7, np.where(np.arange(80) % 9, -0.0, np.nan)], np.arange(80) % 2)
    assert (sketch.digest, sketch.counters) == ("cc48838e", (1, -3, -4, -1, -2, -1, 0, 6))

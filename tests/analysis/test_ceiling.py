"""Boosted trees as a yardstick."""

import numpy as np
import pytest

import engine
from engine.analysis.tuning import boosted_tree_scores
from tests.generate import loans
from tests.models.test_tuning import awkward, noise, patients


@pytest.mark.slow
def test_the_trees_find_what_the_textbook_models_miss():
    frame, chance = patients()
    result, shares = engine.compare(frame, "y", folds=2), []
    trees = boosted_tree_scores(result, progress=lambda share, doing: shares.append(share))
    assert trees.evaluated is result.evaluated
    assert trees.auc > result.scored["logistic"].auc + 0.15
    assert trees.losses["log_loss"] < -np.log(np.where(frame.y == "ill", chance, 1 - chance)).mean() + 0.09
    assert shares[-1] == 1


@pytest.mark.slow
def test_the_classes_of_held_out_rows_change_none_of_their_scores():
    frame = awkward(80).assign(year=np.arange(80))
    changed = frame.assign(late=frame.late.where(frame.year < 60, np.roll(frame.late, 1)))
    results = [engine.compare(x, "late", time_column="year", split_at=60) for x in (frame, changed)]
    before, after = (boosted_tree_scores(own).log_posterior[:, np.argsort(own.evaluated.positions)] for own in results)
    assert before.std(axis=1).min() > 0
    np.testing.assert_allclose(after, before)


def test_few_rows_and_many_columns_get_notes_and_priors_reweight():
    frame = noise(16, 320, 0)
    observed, given = (
        boosted_tree_scores(engine.compare(frame, "y", folds=2, priors=priors))
        for priors in ("observed", {"a": 0.2, "b": 0.8})
    )
    assert {note.code for note in observed.notes} == {"screened", "too_few_to_tune"}
    np.testing.assert_allclose(given.odds(1), observed.odds(1) + np.log(4))


def test_a_long_leave_one_out_is_declined():
    with pytest.raises(engine.FourfoldError, match="Leave-one-out"):
        boosted_tree_scores(engine.compare(loans(2000), "late", validation="loo", models=["lda"]))

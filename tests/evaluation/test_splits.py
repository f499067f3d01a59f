import numpy as np
import pandas as pd
import pytest

import engine
from tests.generate import codes, loans, note_of, probabilities


def folds_of(result):
    evaluated = result.evaluated
    return [evaluated.positions[fold] for fold in evaluated.folds]


def test_folds_are_stratified_seeded_and_blind_to_spelling():
    frame = loans(503, 3)
    folds = folds_of(engine.compare(frame, "late"))
    assert sorted(np.concatenate(folds)) == list(range(503))
    counts = pd.DataFrame([frame.late[fold].value_counts() for fold in folds])
    assert len(folds) == 10
    assert (counts.max() - counts.min()).max() == 1
    renamed = folds_of(engine.compare(frame.assign(late=frame.late.str[::-1]), "late"))
    assert [set(fold) for fold in renamed] == [set(fold) for fold in folds]
    assert set(folds_of(engine.compare(frame, "late", seed=1))[0]) != set(folds[0])


def test_the_folds_of_a_seed_never_change():
    """Links and stored reviews depend on it."""
    assert sorted(folds_of(engine.compare(engine.load_sample("iris"), "species"))[0])[:6] == [14, 15, 17, 26, 33, 56]


@pytest.mark.parametrize(("validation", "folds"), [("cv", 10), ("loo", 40), ("holdout", 1)])
def test_a_group_never_straddles_a_split(validation, folds):
    frame = loans(400).assign(patient=np.random.default_rng(0).integers(0, 40, 400))
    result = engine.compare(frame, "late", group="patient", validation=validation)
    assert len(folds_of(result)) == folds
    assert "patient" not in [feature["name"] for feature in result.to_dict()["features"]]
    for fold in folds_of(result):
        assert not set(frame.patient[fold]) & set(frame.patient.drop(fold))


def test_a_holdout_is_a_stratified_share_that_training_never_sees():
    frame = loans(400)
    result = engine.compare(frame, "late", validation="holdout", holdout=0.3)
    held = np.sort(result.evaluated.positions)
    assert frame.late[held].value_counts().to_dict() == (0.3 * frame.late.value_counts()).round().to_dict()
    wanted = engine.compare(frame.drop(held), "late", test=frame.loc[held])
    np.testing.assert_allclose(probabilities(result), probabilities(wanted), atol=1e-9)


@pytest.mark.parametrize("start", ["2021", "2021-01-01"])
def test_a_split_at_a_date(start):
    frame = loans(400).assign(opened=pd.date_range("2020-03-01", periods=400))
    result = engine.compare(frame, "late", time_column="opened", split_at=start)
    assert sorted(result.evaluated.positions) == list(frame.index[frame.opened.dt.year == 2021])


def test_later_rows_of_a_subject_seen_in_training_go_untested():
    frame = loans(400).assign(year=np.arange(400) // 100 + 2000, patient=(np.arange(400) + 5) // 10)
    result = engine.compare(frame, "late", time_column="year", split_at=2003, group="patient")
    assert sorted(result.evaluated.positions) == list(range(305, 400))
    assert note_of(result, "straddling_groups").figures["rows"] == 5


def test_fewer_rows_than_folds():
    result = engine.compare(loans(8), "late")
    assert len(folds_of(result)) == 8
    assert "fewer_folds" in codes(result)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"fold_column": "region", "validation": "loo"}, "Choose one"),
        ({"time_column": "income"}, "needs both"),
        ({"time_column": "income", "split_at": 1e9}, "No rows lie at or after"),
        ({"time_column": "income", "split_at": "soon"}, "Give a number"),
        ({"time_column": "region", "split_at": 2005}, "neither dates nor numbers"),
        ({"group": "late"}, "is the target"),
        ({"group": "region", "features": ["region"]}, "cannot also be a feature"),
        ({"test": loans().drop(columns="ratio")}, "lacks 'ratio'"),
        ({"test": loans().assign(late="paid")}, "Spell the classes the same way"),
    ],
)
def test_an_impossible_split_is_explained(settings, said):
    with pytest.raises(engine.FourfoldError, match=said):
        engine.compare(loans(), "late", **settings)

"""Notes on held-out rows that are not new to the models."""

import numpy as np
import pandas as pd
import pytest

import engine
from benchmarks.claims import draw
from engine.tables.samples import SAMPLES
from tests.generate import codes, loans, note_of


def visits():
    return draw(np.random.default_rng(0), 240, np.zeros(4), size=6).sample(frac=1, random_state=0)


@pytest.mark.parametrize("name", ["unit", "Patient ID"])
@pytest.mark.parametrize("spell", [int, "p-{}".format])
def test_the_note_names_the_column_to_group_by(name, spell):
    frame = visits()
    frame[name] = frame.pop("unit").map(spell)
    (note,) = (note for note in engine.compare(frame, "y").notes if note.code == "repeated_subjects")
    assert note.column == name
    assert "repeated_subjects" not in codes(engine.compare(frame, "y", group=name))


def test_a_measurement_that_goes_with_the_features_is_no_subject():
    random = np.random.default_rng(0)
    age = random.integers(20, 80, 600)
    frame = pd.DataFrame(age[:, None] + random.normal(0, 6, (600, 4))).add_prefix("x").assign(age=age, y=age > 50)
    for rows in (frame, frame.sort_values("age")):
        assert "repeated_subjects" not in codes(engine.compare(rows, "y", models=["lda"]))


@pytest.mark.parametrize("name", SAMPLES)
def test_no_sample_is_taken_for_repeated_measures(name):
    assert "repeated_subjects" not in codes(engine.compare(engine.load_sample(name), models=["lda"]))


def test_test_rows_that_repeat_training_rows_are_counted():
    train, fresh = loans(300), loans(100, seed=1)
    result = engine.compare(train, "late", test=pd.concat([fresh, train[:40]]))
    assert note_of(result, "repeated_rows").figures == {"copies": 40, "rows": 140}
    assert "repeated_rows" not in codes(engine.compare(train, "late", test=fresh))


def test_rows_of_a_few_categories_repeat_by_nature():
    train, shared = loans(300), {"features": ["region"]}
    assert "repeated_rows" not in codes(engine.compare(train, "late", test=loans(300, seed=1), **shared))
    copied = engine.compare(train, "late", test=train[::-1], **shared)
    assert note_of(copied, "repeated_rows").figures == {"copies": 300, "rows": 300}


def test_a_test_file_without_the_group_column_is_refused_with_a_remedy():
    with pytest.raises(engine.FourfoldError, match=r"'unit'.*test table"):
        engine.compare(visits(), "y", group="unit", test=visits().drop(columns="unit"))

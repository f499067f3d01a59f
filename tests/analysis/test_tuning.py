"""What tuning chose, in words, and its expected wait."""

import engine
from engine.analysis.tuning import describe_tuning, selected_columns, tuned_parameters, tuning_phrases, tuning_seconds
from tests.generate import loans
from tests.models.test_tuning import awkward, patients


def test_the_words_name_the_curve_the_pair_and_the_blank():
    said = "; ".join(describe_tuning(engine.compare(patients()[0], "y", tune=True, folds=2), "logistic"))
    for words in ("'age'", "curved", "'dose' and 'drug' interact", "blank in 'income'", "ridge"):
        assert words in said
    assert "noise" not in said


def test_a_default_is_not_called_a_choice():
    assert (
        "ridge 1"
        in tuning_phrases(tuned_parameters(engine.compare(loans(15), "late", tune=True, folds=2), "logistic"))[0]
    )


def test_a_textbook_model_chooses_nothing_and_leaves_out_only_copies():
    result = engine.compare(awkward(), "late")
    assert (tuned_parameters(result, "lda"), describe_tuning(result, "lda")) == ({}, [])
    assert set(selected_columns(result, "nb")) - set(selected_columns(result, "lda")) == {"copy"}


def test_the_wait_grows_with_rows_and_folds():
    small, long, more_folds = (
        tuning_seconds(engine.compare(loans(rows), "late", folds=folds))
        for rows, folds in ((200, 2), (20_000, 2), (200, 20))
    )
    assert small * 3 < min(long, more_folds)

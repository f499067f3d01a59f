import pytest

from engine.analysis import assessments_of, compare_tables
from engine.present import Grid, Text
from engine.present.review import changes_section, headline_of
from engine.reviews.records import fingerprint
from engine.reviews.view import View
from engine.tables.read import read_path
from engine.tables.samples import SAMPLES
from tests.reviews.examples import FILE, HEADLINE, VIEW, snapshot


def blocks(kind, before, after):
    return [block for block in changes_section(before, after).walk() if isinstance(block, kind)]


def settings_that_differ(before, after):
    return [row for grid in blocks(Grid, before, after)[:-1] for row in grid.frame.to_numpy().tolist()]


def test_changed_settings_are_listed_in_plain_words():
    changes = {"threshold": 0.5, "features": None, "models": "lda,nb", "validation": "loo", "complete_rows": True}
    settings = VIEW.settings.replace(priors={"No": 0.9, "Yes": 0.1}, costs=[[0, 1], [5, 0]], **changes)
    assert settings_that_differ(snapshot(), snapshot(view=View("data", settings))) == [
        ["Features", "balance, 학생", "every usable column"],
        ["Keep complete rows only", "no", "yes"],
        ["Measure on", "Cross-validation", "Leave-one-out"],
        ["Priors", "As in the table", "No: 0.9, Yes: 0.1"],
        ["Models", "Logistic regression, LDA, QDA, Naive Bayes", "LDA, Naive Bayes"],
        ["Threshold", "0.2", "0.5"],
        ["Cost matrix", "none", "0, 1; 5, 0"],
    ]


def test_another_page_or_title_is_no_change():
    after = snapshot(title="Again", view=View("data", VIEW.settings))
    assert settings_that_differ(snapshot(), after) == blocks(Text, snapshot(), after) == []


def test_other_data_or_another_version_is_a_change():
    after = snapshot(version="0.2.0", files=["cards.csv", "march.csv"], fingerprints=[fingerprint(FILE * 2)])
    changed = {row[0] for row in settings_that_differ(snapshot(), after)}
    assert changed == {"Fourfold version", "Test file", "File contents"}


def test_a_simulations_controls_are_its_settings():
    before, after = (
        snapshot(view=View(controls={"table.seed": seed, "lab.seed": "3", "model": seed}, sample="lab"))
        for seed in "12"
    )
    assert settings_that_differ(before, after) == [["Simulation seed", "1", "2"]]


def test_results_line_up_and_what_is_absent_is_told_from_what_is_undefined():
    after = snapshot(headline=HEADLINE | {"models": {"lda": {"auc": 0.875, "precision": 0.5}, "logistic": {"auc": 1}}})
    assert blocks(Grid, snapshot(), after)[-1].frame.to_numpy().T.tolist() == [
        ["1.000\nwas not recorded", "not recorded"],
        ["0.875\nwas 0.750", "50.0%\nwas undefined"],
        ["not recorded\nwas 0.500", "not recorded\nwas 25.0%"],
    ]


@pytest.mark.parametrize("metric", ["auc", "log_loss"])
def test_two_validations_show_both_aucs_with_a_caution(metric):
    sample, snapshots, aucs = SAMPLES["default"], [], []
    for validation, key in [("cv", "auc_within_folds"), ("holdout", "auc")]:
        settings = sample.settings.replace(validation=validation, metric=metric, models="lda")
        result = compare_tables(read_path(sample.path, settings.reading), settings)
        snapshots.append(snapshot(view=View(settings=settings), headline=headline_of(result)))
        aucs.append(assessments_of(result)["lda"].metrics[key])
    figures = blocks(Grid, *snapshots)[-1].frame["LDA"]
    assert figures["AUC"] == f"{aucs[1]:.3f}\nwas {aucs[0]:.3f}"
    assert not figures.str.contains("undefined|not recorded").any()
    assert "not measured on the same rows" in blocks(Text, *snapshots)[0].words

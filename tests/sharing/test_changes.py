import numpy as np
import pandas as pd

from engine.sharing.changes import result_changes, settings_changes
from engine.sharing.records import fingerprint
from engine.sharing.view import View
from tests.sharing.examples import FILE, HEADLINE, VIEW, snapshot


def test_changed_settings_are_listed_in_plain_words():
    changes = {"threshold": 0.5, "features": None, "models": "lda,nb", "validation": "loo", "complete_rows": True}
    settings = VIEW.settings.replace(priors={"No": 0.9, "Yes": 0.1}, costs=[[0, 1], [5, 0]], **changes)
    assert settings_changes(snapshot(), snapshot(view=View("data", settings))).to_numpy().tolist() == [
        ["Features", "balance, 학생", "every usable column"],
        ["Keep complete rows only", "no", "yes"],
        ["Measure on", "Cross-validation", "Leave-one-out"],
        ["Priors", "As in the table", "No: 0.9, Yes: 0.1"],
        ["Models", "Logistic regression, LDA, QDA, Naive Bayes", "LDA, Naive Bayes"],
        ["Threshold", "0.2", "0.5"],
        ["Cost matrix", "none", "0, 1; 5, 0"],
    ]


def test_another_page_or_title_is_no_change():
    changes = settings_changes(snapshot(), snapshot(title="Again", view=View("data", VIEW.settings)))
    assert (list(changes), len(changes)) == (["Setting", "Before", "After"], 0)


def test_other_data_or_another_version_is_a_change():
    after = snapshot(version="0.2.0", files=["cards.csv", "march.csv"], fingerprints=[fingerprint(FILE * 2)])
    assert set(settings_changes(snapshot(), after)["Setting"]) == {"Fourfold version", "Test file", "File contents"}


def test_a_simulations_controls_are_its_settings():
    before, after = (
        snapshot(view=View(controls={"table.seed": seed, "lab.seed": "3", "model": seed}, sample="lab"))
        for seed in "12"
    )
    assert settings_changes(before, after).to_numpy().tolist() == [["Simulation seed", "1", "2"]]


def test_results_line_up_and_undefined_is_not_zero():
    after = snapshot(headline=HEADLINE | {"models": {"lda": {"auc": 0.875, "precision": 0.5}, "logistic": {"auc": 1}}})
    expected = [
        ("Logistic regression", "AUC", np.nan, 1.0, np.nan),
        ("LDA", "AUC", 0.75, 0.875, 0.125),
        ("LDA", "precision", np.nan, 0.5, np.nan),
        ("QDA", "AUC", 0.5, np.nan, np.nan),
        ("QDA", "precision", 0.25, np.nan, np.nan),
    ]
    pd.testing.assert_frame_equal(
        result_changes(snapshot(), after, {"auc": "AUC"}),
        pd.DataFrame(expected, columns=["Model", "Metric", "Before", "After", "Change"]),
    )

"""The validation sections, read as a page or a report would draw them."""

import numpy as np
import pytest

import engine
from engine.analysis import bootstrap_optimism
from engine.evaluation.assessment import assess
from engine.evaluation.scored import labelled_scores
from engine.present.comparison.inference import inference_methods
from engine.present.sections import Caption, Chart, Grid, Notes, Panels, Section, Text
from engine.present.validation import (
    calibration_section,
    decision_curve_section,
    discrimination_section,
    later_curves_sections,
    optimism_section,
)
from tests.generate import loans
from tests.said import states

FEATURES = ["income", "ratio"]


def blocks(section, kind):
    return [block for block in section.walk() if isinstance(block, kind)]


def words(section):
    return " ".join(block.words for block in blocks(section, Text | Caption))


@pytest.fixture(scope="module")
def result():
    return engine.compare(loans(600), "late", test=loans(500, seed=1), threshold=0.3)


def test_the_decision_curve_is_the_net_benefit_of_the_rows(result):
    section, rows = decision_curve_section(result), result.predictions()
    traces = {trace.name: trace for trace in blocks(section, Chart)[0].figure.data}
    late, thresholds = (rows["truth"] == "yes").to_numpy(), np.array(traces["LDA"].x)
    worth = np.where(late[:, None], 1, -thresholds / (1 - thresholds))
    assert traces["LDA"].y == pytest.approx((worth * (rows[["lda:yes"]].to_numpy() > thresholds)).mean(axis=0))
    assert traces["Treat all"].y == pytest.approx(worth.mean(axis=0))
    assert set(traces["Treat none"].y) == {0}
    assert blocks(section, Grid)[0].values.loc["Net benefit", "LDA"] == pytest.approx(
        np.interp(0.3, thresholds, traces["LDA"].y)
    )


def test_calibration_names_only_the_models_that_are_off(result):
    assert not blocks(calibration_section(result, "logistic"), Notes)
    shifted = engine.compare(loans(600), "late", priors={"no": 0.2, "yes": 0.8}, models=["lda"])
    (note,) = blocks(calibration_section(shifted), Notes)[0].notes
    assert f"{shifted.metrics().loc['lda', 'observed_expected']:.2f} times" in note.message
    assert len(blocks(calibration_section(result), Panels)[0].figures) == 4


def test_a_saved_model_gets_the_figures_of_a_test_file(result):
    evaluated = result.evaluated
    posterior = result.scored["qda"].log_posterior
    scores = labelled_scores(evaluated.table, evaluated.positions, evaluated.truth, posterior, result.classes, "rows")
    figures = {}
    for grid in blocks(Section("", later_curves_sections("qda", scores, assess(scores, 1, 0.3), 1, 0.3)), Grid):
        figures |= grid.values["QDA"].to_dict()
    wanted = result.metrics().loc["qda", ["brier", "calibration_slope", "net_benefit"]].tolist()
    assert [figures[name] for name in ("Brier score", "Calibration slope", "Net benefit")] == pytest.approx(wanted)


def test_apparent_figures_are_those_of_the_training_rows(result):
    table = blocks(optimism_section(result, "qda", bootstrap_optimism(result, "qda", 10)), Grid)[0].values
    on_training = engine.compare(loans(600), "late", validation="train").metrics()
    assert table.loc["AUC", "Apparent"] == pytest.approx(on_training.loc["qda", "auc"])
    assert table.loc["AUC", "Held out"] == result.metrics().loc["qda", "auc"]
    assert table["Corrected"].tolist() == pytest.approx((table["Apparent"] - table["Optimism"]).tolist())


@pytest.mark.parametrize(
    ("frame", "settings", "method"),
    [
        (loans(90, 3), {}, "DeLong's test within the folds"),
        (loans(60), {"validation": "loo", "threshold": 1}, "Nadeau"),
        (loans(60), {"validation": "train", "threshold": 0}, "Wilson"),
        (loans(200), {"time_column": "row", "split_at": 120, "goal": "f1"}, "10 consecutive stretches"),
        (loans(200), {"group": "row", "validation": "holdout", "goal": "recall"}, "groups of 'row'"),
        (loans(40).assign(income=lambda rows: (rows["late"] == "yes") + rows["ratio"] / 9), {}, "DeLong"),
        (loans(40), {"features": ["region"]}, "DeLong"),
    ],
    ids=["three classes", "leave-one-out", "training rows", "time", "groups", "separated", "three scores"],
)
def test_every_section_says_which_rows_it_is_about(frame, settings, method):
    result = engine.compare(frame.assign(row=np.arange(len(frame))), "late", **{"features": FEATURES} | settings)
    sections = [make(result) for make in (calibration_section, decision_curve_section, discrimination_section)]
    for section in sections:
        assert result.evaluated.measured_on in words(section)
    assert all(np.isfinite(trace.y).all() for figure in blocks(sections[0], Panels)[0].figures for trace in figure.data)
    assert states(words(optimism_section(result, "nb")), result.prepared.folds.development.size)
    assert method in inference_methods(result)


def test_rows_of_one_class_cannot_be_validated():
    result = engine.compare(loans(), "late", test=loans(seed=1).query("late == 'no'"))
    for make in (calibration_section, decision_curve_section, discrimination_section):
        assert [type(block) for block in make(result).blocks] == [Caption]
    assert result.metrics().loc["lda", "observed_expected"] == 0

import numpy as np
import pytest

from engine.lab.optimisers import compare_optimisers, ridge_path
from engine.lab.presets import PRESETS
from engine.lab.repeats import BiasVariance, ExcessErrorCurves
from engine.lab.simulation import training_of
from engine.lab.trial import compare_with_bayes
from engine.present.charts.lab import (
    BAYES,
    LIKELIHOOD,
    all_boundaries_chart,
    coefficient_path_chart,
    convergence_chart,
    excess_chart,
    log_loss_chart,
    model_chart,
    refitted_boundaries_chart,
)


def trace(figure, name):
    return next(trace for trace in figure.data if trace.name == name)


def test_the_true_boundary_is_drawn_over_the_models():
    truth = model_chart(compare_with_bayes(PRESETS["shared"].simulation), "nb").data[-1]
    assert truth.name == BAYES
    np.testing.assert_allclose(truth.x, truth.y / 2, atol=1e-5)  # S^-1 (1.6, 0) is along (1, -0.5)


def test_shaded_areas_are_the_two_kinds_of_error():
    trial = compare_with_bayes(PRESETS["line"].simulation)
    for figure, outcome in [
        (model_chart(trial, "lda"), trial.models["lda"]),
        (all_boundaries_chart(trial), trial.bayes),
    ]:
        areas = [np.trapezoid(trace.y, trace.x) for trace in figure.data if trace.fill]
        assert areas == pytest.approx([outcome.confusion[0, 1], outcome.confusion[1, 0]], abs=1e-5)


def test_every_redrawn_cut_is_drawn():
    spread = BiasVariance([np.array([0.2]), np.array([]), np.array([-1.0, 0.4])], np.zeros(3), 0, 0)
    figure = refitted_boundaries_chart(compare_with_bayes(PRESETS["line"].simulation).scene, "qda", spread)
    assert set(trace(figure, "QDA").x) == {0.2, -1.0, 0.4}


def test_excess_is_in_percentage_points_and_zero_stays_on_the_chart():
    line = trace(excess_chart(ExcessErrorCurves((10, 20), {"lda": np.array([[0.01, 0.03], [0, 0]])})), "LDA")
    assert line.y[0] == pytest.approx(2)
    assert 0 < line.y[1] < 1e-6


def test_losses_are_drawn_against_their_steps():
    found = compare_optimisers(training_of(PRESETS["shared"].simulation), 1.0)
    line = trace(convergence_chart(found, 3), "Gradient descent")
    np.testing.assert_array_equal(line.y, found.paths["gradient"].losses[line.x])


def test_maximum_likelihood_is_level_beside_map():
    study = ridge_path(PRESETS["three"].simulation)
    figure = coefficient_path_chart(study, ("A", "B", "C"), 1)
    levels = [shape.y0 for shape in figure.layout.shapes if shape.y0 == shape.y1]
    assert [line.y[0] for line in figure.data] == pytest.approx(levels, abs=0.01)
    assert set(trace(log_loss_chart(study, 1), LIKELIHOOD).y) == {study.likelihood.log_loss}

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import engine
from engine.analysis.fitted import full_fit
from engine.analysis.inspection.nomogram import nomogram
from engine.present.charts.nomogram import nomogram_chart
from engine.present.models import nomogram_section
from engine.present.sections import Chart
from engine.scoring import model_of
from tests.analysis.examples import bent, compare_messy, messy, sample


def marked_rows(found, count=30):
    """Rows whose values are all marked on the rulers, and the total points of each."""
    random = np.random.default_rng(0)
    picks = [(ruler, random.integers(len(ruler.labels), size=count)) for ruler in found.columns]
    rows = pd.DataFrame({ruler.name: np.array(ruler.labels)[places] for ruler, places in picks})
    return rows, sum(ruler.points[places] for ruler, places in picks)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"log": ["income", "visits"], "priors": "equal", "positive": "low"},
        {"impute": 2},
        {"blank_flags": True, "ridge": 1.0},
        {"max_features": 3, "recalibrate": True},
    ],
)
def test_the_points_give_the_saved_models_probabilities(settings):
    frame = messy()
    result = compare_messy(frame, models="logistic", **settings)
    found = nomogram(full_fit(result, "logistic"), result.focus, 1 - result.focus)
    rows, totals = marked_rows(found)
    scored = engine.FittedModel(model_of(result, "logistic")).predict(rows)
    expected = scored[f"logistic:{result.classes[result.focus]}"].to_numpy()
    assert expit(found.constant + found.log_odds_per_point * totals) == pytest.approx(expected, abs=1e-6)
    assert max(ruler.points.max() for ruler in found.columns) == pytest.approx(100)
    assert {ruler.points.min() for ruler in found.columns} == {0}


def test_the_drawn_rulers_read_as_the_textbooks_model():
    figure = nomogram_chart(nomogram(full_fit(sample("default"), "logistic"), 1, 0), "Yes", "logistic")
    lines = [trace.x[::3] for trace in figure.data[1::3]]
    _, balance, student, totals, chances = (
        dict(zip(words.text, marks, strict=True)) for words, marks in zip(figure.data[2::3], lines, strict=True)
    )
    written = sorted((float(total), at) for total, at in totals.items())
    at = np.interp(balance["2,000"] + student["Yes"], *zip(*written, strict=True))
    marks = sorted((place, float(label[:-1]) / 100) for label, place in chances.items())
    read = np.interp(at, *zip(*marks, strict=True))
    assert read == pytest.approx(expit(-10.7495 + 0.0057381 * 2000 - 0.714878), abs=0.01)


def test_crowded_levels_are_all_named_on_lines_of_their_own():
    frame = bent().assign(site=[f"hospital {row % 8}" for row in range(1500)])
    result = engine.compare(frame, "outcome", models="logistic", validation="train")
    figure = nomogram_chart(nomogram(full_fit(result, "logistic"), 1, 0), "yes", "logistic")
    (sites,) = (trace for trace in figure.data[2::3] if "hospital" in trace.text[0])
    assert len(set(sites.text)) == len(set(sites.y)) == 8


@pytest.mark.parametrize(
    "make",
    [
        lambda: compare_messy(bent(), models="logistic", curves=["age"]),
        lambda: sample("breast-cancer"),
        lambda: sample("iris"),
    ],
)
def test_no_nomogram_is_drawn_for_curves_many_columns_or_many_classes(make):
    section = nomogram_section(full_fit(make(), "logistic"), (1, 0))
    assert not any(isinstance(block, Chart) for block in section.walk())

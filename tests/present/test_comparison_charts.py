import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import engine
from engine.analysis.boundaries import decision_scores, picture
from engine.analysis.decisions import assessments_of, cuts_of, rankings_of
from engine.analysis.fitted import stratified_sample
from engine.analysis.profile import spread_by_class
from engine.present.charts.boundaries import cut_points, line_chart, overlay_chart, plane_chart
from engine.present.charts.curves import roc_chart, trade_off_chart
from engine.present.charts.distributions import class_histogram_chart
from engine.present.charts.failures import confusion_chart
from engine.present.charts.style import downcast, escape_plotly
from engine.present.markup import table_html
from engine.present.wording import legend_aucs
from tests.generate import loans


@pytest.fixture(scope="module")
def credit():
    frame = engine.load_sample("default")
    return engine.compare(frame, "default", features=["balance", "student"], validation="train", threshold=0.2)


def draw(result, mode, *axes):
    return picture(result, mode, axes)


def traces(figure, name):
    return [trace for trace in figure.data if trace.name == name]


def test_a_confusion_matrix_holds_its_counts(credit):
    figure = confusion_chart("lda", assessments_of(credit)["lda"].confusion, credit.classes)
    assert figure.data[1].text == ("9,432", "235", "138", "195")


def test_the_roc_point_and_the_trade_off_agree_with_the_confusion_matrix(credit):
    ranking = rankings_of(credit)["lda"]
    point = traces(roc_chart({"lda": ranking}, cuts_of(credit), legend_aucs(credit)), "Threshold")[0]
    assert (point.x[0], point.y[0]) == pytest.approx((235 / 9667, 195 / 333))
    rates = [np.interp(0.2, trace.x, trace.y) for trace in trade_off_chart("lda", ranking, 0.2).data[:3]]
    assert rates == pytest.approx([138 / 333, 235 / 9667, 0.0373], abs=1e-6)


def test_each_classs_distribution_adds_up_to_one(credit):
    figure = class_histogram_chart(spread_by_class(credit.prepared.design, "student"), credit.classes)
    assert figure.data[1].y == pytest.approx([206 / 333, 127 / 333])


def test_in_one_dimension_lda_cuts_at_the_midpoint_and_qda_twice():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": np.append(random.normal(0, 1, 400), random.normal(1, 3, 400)), "y": np.repeat([0, 1], 400)}
    )
    drawn = draw(engine.compare(frame, "y"), "refit", "x")
    assert cut_points(drawn, "lda", 1, 0) == pytest.approx([frame.x.mean()])
    points = cut_points(drawn, "qda", 1, 0)
    assert [shape.x0 for shape in line_chart(drawn, "qda", 1, 0).layout.shapes] == pytest.approx(points)
    # The prior-weighted densities cross at each boundary.
    first, second = (np.interp(points, drawn.grid[0], density) for density in drawn.densities["qda"])
    assert len(points) == 2
    assert first == pytest.approx(second, rel=5e-3)
    assert "logistic" not in drawn.densities


@pytest.mark.parametrize("mode", ["refit", "slice", "projection"])
@pytest.mark.parametrize(("classes", "threshold"), [(2, 0.2), (3, 0.5)])
def test_a_boundary_runs_where_the_prediction_changes(mode, classes, threshold):
    result = engine.compare(loans(400, classes), "late")
    drawn = draw(result, mode, "income", "ratio")
    if len(drawn.axes) == 1:
        cuts = cut_points(drawn, "lda", 1, logit(threshold))
        assert np.exp(drawn.along["lda"](cuts[None]))[1] == pytest.approx([threshold])
        return
    for model in result.scored:
        line = traces(plane_chart(drawn, model, 1, logit(threshold)), "Boundary")[0]
        points = np.array([line.x, line.y], float)[:, np.isfinite(line.x)]
        scores = np.sort(decision_scores(drawn.along[model](points), 1, logit(threshold)), axis=0)
        assert points.shape[1] > 30
        assert np.abs(scores[-1] - scores[-2]).max() < 0.05
    assert len(overlay_chart(drawn, 1, dict.fromkeys(result.scored, logit(threshold))).data) == classes + 4


def test_mistakes_and_ellipses_are_the_drawn_models_own():
    iris = engine.load_sample("iris")
    axes = ["sepal_length", "sepal_width"]
    drawn = draw(engine.compare(iris, "species"), "refit", *axes)
    figure, alone = plane_chart(drawn, "qda", 0, 0), engine.compare(iris, "species", features=axes)
    assert len(traces(figure, "Mistakes")[0].x) == round(150 * alone.metrics().loc["qda", "error"])
    ellipse, setosa = traces(figure, "Ellipse")[0], iris[axes][:50]
    gaps = np.array([ellipse.x, ellipse.y]).T - setosa.mean().to_numpy()
    assert np.einsum("ij,jk,ik->i", gaps, np.linalg.inv(setosa.cov()), gaps) == pytest.approx(5.9915, abs=1e-3)


def test_thinning_keeps_a_rare_class():
    truth = np.zeros(100_000, int)
    truth[::5000] = 1
    assert np.bincount(truth[stratified_sample(truth, 900)]).tolist() == [899, 20]


def test_text_stays_text_and_numbers_keep_what_can_be_seen():
    assert escape_plotly("<b>%{x}</b> $a$") == "&lt;b&gt;%&#123;x}&lt;/b&gt; &#36;a&#36;"
    assert "<img" not in table_html(pd.DataFrame({"<img a>": ["<img b>"]}, index=["<img c>"]))
    assert np.diff(downcast([1e9 + 1, 1e9 + 2])) == 1

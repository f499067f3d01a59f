import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import engine
from engine.analysis.breakdown import break_down
from engine.analysis.decisions import cuts_of, goal_of, rankings_of
from engine.evaluation.gains import gains_table
from engine.present.charts.curves import BAYES, cost_chart, gains_chart, roc_chart, trade_off_chart
from engine.present.charts.failures import breakdown_chart, breakdown_heatmap, confusion_chart
from engine.present.palette import class_key


@pytest.fixture(scope="module")
def result():
    frame = engine.load_sample("default").rename(columns={"student": "<b>%{x}$"})
    return engine.compare(frame, "default", models=["lda"], goal="cost", miss_cost=10)


def trace(figure, name):
    return next(own for own in figure.data if own.name == name)


def counts(result, threshold):
    rows = result.predictions()
    flagged, positive = rows["lda:Yes"] > threshold, rows["truth"] == "Yes"
    return (flagged & positive).sum(), (flagged & ~positive).sum()


def test_each_curve_marks_the_tuned_and_the_bayes_threshold(result):
    rankings, bayes = rankings_of(result), goal_of(result).bayes_cut
    roc = roc_chart(rankings, cuts_of(result), pd.Series({"lda": 0.95}), bayes)
    costs = cost_chart(rankings, cuts_of(result), goal_of(result))
    trade_off = trade_off_chart("lda", rankings["lda"], result.thresholds["lda"], bayes)
    for name, threshold in (("Threshold", result.thresholds["lda"]), (BAYES, 1 / 11)):
        caught, alarms = counts(result, threshold)
        assert trace(roc, name).x + trace(roc, name).y == pytest.approx((alarms / 9667, caught / 333))
        cost = (10 * (333 - caught) + alarms) / 10_000
        assert trace(costs, name).x + trace(costs, name).y == pytest.approx((logit(threshold), cost))
        assert trace(trade_off, name).x[0] == pytest.approx(threshold)
    assert trace(costs, "LDA").y.min() >= trace(costs, "Threshold").y[0] - 1e-6
    assert trace(costs, "LDA").customdata == pytest.approx(expit(trace(costs, "LDA").x), rel=1e-4)


def test_gains_draw_their_table(result):
    gains = gains_table(rankings_of(result)["lda"])
    assert trace(gains_chart({"lda": gains}), "LDA").y == pytest.approx([0, *gains["gain"]])


def test_ordered_classes_keep_their_order_in_a_matrix_and_a_key():
    classes = ["high", "low", "medium"]
    figure = confusion_chart("lda", np.diag([3, 1, 2]), classes)
    assert (
        list(figure.layout.yaxis.ticktext) == [label for *_, label in class_key(classes)] == ["low", "medium", "high"]
    )
    assert list(figure.data[1].text)[::4] == ["1", "2", "3"]
    assert list(confusion_chart("lda", np.diag([1, 9]), ["bad", "good"], focus=0).data[1].text) == ["9", "0", "0", "1"]


def test_long_class_names_are_whole_in_a_confusion_matrix():
    classes = ["Readmitted within 30 days", "Readmitted within 90 days"]
    axis = confusion_chart("lda", np.eye(2, dtype=int), classes).layout.yaxis
    assert [text.replace("<br>", " ") for text in axis.ticktext] == classes


def test_a_clicked_point_leads_to_its_own_cell_and_names_stay_text(result):
    found = break_down(result, ["balance", "<b>%{x}$"], "errors", ["lda"])
    figure = breakdown_heatmap(found, "lda")
    cells = trace(figure, "Cells")
    for x, y, hover in zip(cells.x, cells.y, cells.hovertext, strict=True):
        own = found.rates["lda"].loc[found.cell_at(x, y)]
        assert figure.data[0].z[y, x] == own["rate"]
        assert f"{own['hits']:,.0f} of {own['rows']:,.0f}" in hover
        assert "<b>" not in hover
    single = break_down(result, ["<b>%{x}$"], "misses", ["lda"])
    assert trace(breakdown_chart(single), "LDA").y == pytest.approx(single.rates["lda"]["rate"][:2].tolist())

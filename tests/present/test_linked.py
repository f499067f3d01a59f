"""What the browser is sent for the linked views."""

import json

import numpy as np
import pandas as pd
import pytest

import engine
from engine.present.comparison.tables import headline_metrics
from engine.present.linked import BoundaryView, boundary_panel, linked_views
from engine.present.linked.panels import Axis

CREDIT = {"target": "default", "features": ["balance", "student"]}


def views_of(result, in_depth=False):
    views = linked_views(result, "lda", in_depth)
    views["panels"].append(boundary_panel(result, BoundaryView.of(result, {})))
    return json.loads(json.dumps(views, allow_nan=False))


def test_each_stop_gives_what_that_threshold_gives():
    table = engine.load_sample("default")
    views = views_of(engine.compare(table, **CREDIT, validation="train"))
    at = views["slider"]["stops"].index(0.2)
    assert views["matrices"]["counts"]["lda"][at] == [9432, 235, 138, 195]  # James and others, table 4.5
    assert views["matrices"]["counts"]["lda"][-1] == [9644, 23, 252, 81]
    dot = next(mark for mark in views["panels"][1]["marks"] if (mark["kind"], mark.get("model")) == ("dot", "lda"))
    assert [dot["x"][at], dot["y"][at]] == Axis.of_shares("").place([235 / 9667, 195 / 333])


def test_a_picture_is_fitted_once_for_all_thresholds():
    result = engine.compare(engine.load_sample("breast-cancer"), models=["lda"])
    view = BoundaryView.of(result, {})
    assert view.draw(result) is view.draw(result.with_settings(threshold=0.2))


def test_the_field_is_the_models_log_odds_for_the_positive_class():
    table = engine.load_sample("default")
    result = engine.compare(table, "default", features=["balance", "income"], positive="No")
    drawn = BoundaryView.of(result, {}).draw(result)
    field = next(mark for mark in views_of(result)["panels"][-1]["marks"] if mark.get("model") == "lda")
    corner = pd.DataFrame(
        {name: [ticks[place]] for name, ticks, place in zip(drawn.axes, drawn.grid, (-1, 0), strict=True)}
    )
    chance = engine.FittedModel.from_comparison(result, "lda").predict(corner)["lda:No"].item()
    assert field["log_odds"][0][-1] == pytest.approx(np.log(chance / (1 - chance)), abs=0.01)


@pytest.mark.parametrize("in_depth", [False, True])
@pytest.mark.parametrize(
    ("sample", "settings"),
    [
        ("default", CREDIT | {"goal": "cost", "miss_cost": 10}),
        ("default", CREDIT | {"goal": "cost", "miss_cost": "balance"}),
        ("default", {"target": "default", "features": ["student"], "threshold": 0}),
        ("default", CREDIT | {"models": ["lda", "scorecard"], "weights": "income"}),
        ("iris", {"features": ["petal_width"]}),
        ("iris", {"goal": "cost", "costs": [[0, 1, 1], [1, 0, 1], [9, 9, 0]]}),
        ("wine", {"goal": "recall"}),
    ],
)
def test_whatever_follows_the_threshold_has_a_place_at_each_stop(sample, settings, in_depth):
    views = views_of(engine.compare(engine.load_sample(sample), **settings), in_depth)
    stops, size = len(views["slider"]["stops"]) if views["slider"] else 0, len(views["matrices"]["classes"])
    for model in views["models"]:
        assert np.shape(views["matrices"]["counts"][model["key"]]) == (stops + 1, size**2)
        assert len(model["cuts"]) == stops + 1
    dots = [mark for panel in views["panels"] for mark in panel.get("marks", ()) if mark["kind"] == "dot"]
    assert {len(dot["x"]) for dot in dots} == ({stops + 1} if stops else set())


def test_many_classes_show_the_commonest_with_shares_of_all_their_rows():
    labels = np.repeat(np.arange(12), np.arange(12) + 20)
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(labels), "y": [f"c{k}" for k in labels]})
    matrices = views_of(engine.compare(frame, "y"))["matrices"]
    assert [each["label"] for each in matrices["classes"]] == [f"c{k}" for k in range(4, 12)]
    assert matrices["totals"] == list(range(24, 32))


@pytest.mark.parametrize(
    ("axis", "ticks"),
    [
        (Axis.of_shares(""), ["0%", "25%", "50%", "75%", "100%"]),
        (Axis.between("", -0.31, 0.31), ["-0.2", "0", "0.2"]),
        (Axis.between("", 3, 20_000, logarithmic=True), ["10", "100", "1,000", "10,000"]),
    ],
)
def test_ticks_are_round(axis, ticks):
    assert [text for _, text in axis.ticks] == ticks


@pytest.mark.parametrize(
    ("sample", "settings", "telling"),
    [
        ("default", CREDIT, "average_precision"),
        ("default", CREDIT | {"goal": "recall"}, "npv"),
        ("breast-cancer", {"metric": "brier"}, "brier"),
        ("iris", {}, "f1"),
    ],
)
def test_six_metrics_suit_the_question(sample, settings, telling):
    shown = headline_metrics(engine.compare(engine.load_sample(sample), **settings))
    assert (len(shown), telling in shown) == (6, True)

import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis.boundaries import axis_choices, picture
from engine.analysis.fitted import full_fit
from engine.analysis.inspection.discriminants import held_out_discriminants
from engine.present.boundaries import picture_section
from engine.present.charts.boundaries import cut_points, mistakes
from engine.present.models import example_row_section, parameters_section
from engine.present.sections import Panels
from tests.generate import loans


def test_one_extreme_value_is_counted_and_does_not_stretch_the_frame():
    frame = loans()
    assert picture(engine.compare(frame, "late"), "refit", ["income", "ratio"]).outside == 0
    frame.loc[0, "income"] = 1e9
    drawn = picture(engine.compare(frame, "late"), "refit", ["income", "ratio"])
    assert drawn.outside == 1
    assert frame["income"][1:].max() < drawn.grid[0][-1] < 100_000


@pytest.mark.parametrize("axes", [["income"], ["income", "ratio"]])
def test_a_log_axis_changes_the_spacing_and_not_the_models(axes):
    frame = loans().assign(income=lambda it: np.exp(it["income"] / 9000))
    frame.loc[:2, "income"] = 0
    result = engine.compare(frame, "late")
    even, logarithmic = (picture(result, "refit", axes, (log, False)) for log in (False, True))
    assert np.ptp(np.diff(np.log(logarithmic.grid[0]))) < 1e-9
    assert logarithmic.outside == 3
    assert logarithmic.point_posteriors["qda"] == pytest.approx(even.point_posteriors["qda"])
    panels = next(block for block in picture_section(result, logarithmic).blocks if isinstance(block, Panels))
    assert panels.figures[0].layout.xaxis.type == "log"
    if len(axes) == 1:
        assert cut_points(logarithmic, "lda", 1, 0) == pytest.approx(cut_points(even, "lda", 1, 0))


def points_shown(result, drawn):
    """How many rows each panel has inside its axes."""
    panels = next(block for block in picture_section(result, drawn).blocks if isinstance(block, Panels))
    counts = set()
    for figure in panels.figures:
        markers = figure.select_traces({"mode": "markers"})
        x = np.concatenate([trace.x for trace in markers if trace.name != "Mistakes"])
        low, high = drawn.grid[0][[0, -1]]
        counts.add(np.count_nonzero((x >= low - 1e-4 * abs(low)) & (x <= high + 1e-4 * abs(high))))
    return counts


@pytest.mark.parametrize("mode", ["refit", "slice"])
@pytest.mark.parametrize("axes", [["change"], ["change", "ratio"], ["income"], ["income", "ratio"]])
def test_no_row_is_lost_to_a_log_axis_or_the_frame(mode, axes):
    frame = loans(450).assign(change=lambda it: it["income"] - 48_000 + 1e4 * it["ratio"] ** 2)
    frame.loc[:2, "income"], frame.loc[3, ["income", "change"]] = 0, 1e12
    frame.loc[4:10, ["income", "change"]] = np.nan
    result = engine.compare(frame, "late", folds=3, models=["lda"])
    drawn = picture(result, mode, axes, (True, False))
    assert drawn.logarithmic[0] == (axes[0] == "income")
    assert (drawn.rows, drawn.blank_rows, points_shown(result, drawn)) == (443, 7, {443})
    edges, heights = drawn.histogram
    assert (heights @ np.diff(np.log(edges) if drawn.logarithmic[0] else edges)).sum() == pytest.approx(1)


@pytest.mark.parametrize("settings", [{}, {"validation": "holdout"}, {"validation": "loo"}])
def test_a_slice_rings_the_mistakes_of_the_comparison(settings):
    result = engine.compare(loans(), "late", **settings)
    drawn = picture(result, "slice", ["income", "ratio"])
    assert len(drawn.truth) == len(result.evaluated)
    for model in result.scored:
        assert mistakes(drawn, model, 1, 0).mean() == pytest.approx(result.metrics().loc[model, "error"])


def wide_table(seed, columns, shift=0.0, classes=2):
    """80 rows of noise. Each class after the first is moved by `shift` in ten columns of its own."""
    values, truth = np.random.default_rng(seed).normal(size=(80, columns)), np.arange(80) % classes
    for k in range(1, classes):
        values[truth == k, columns - 10 * k : columns - 10 * (k - 1)] += shift
    return pd.DataFrame(values).add_prefix("g").assign(kind=np.array(list("abc"))[truth])


def separation(scores, truth):
    """The AUC of the first two classes, along the line between their means."""
    first, second = scores[:, truth == 0], scores[:, truth == 1]
    along = second.mean(axis=1) - first.mean(axis=1)
    return np.mean((along @ second)[:, None] > along @ first)


@pytest.mark.parametrize(("columns", "settings"), [(20_000, {}), (2000, {"validation": "train"})])
def test_noise_in_thousands_of_columns_looks_like_noise(columns, settings):
    result = engine.compare(wide_table(0, columns), "kind", models=["lda", "nb"], **settings)
    first_axes = axis_choices(result, "refit")[:2]
    for drawn in (picture(result, "projection", ["first"]), picture(result, "refit", first_axes)):
        assert separation(drawn.points, drawn.truth) < 0.7
        assert mistakes(drawn, "lda", 1, 0).sum() > 25
    marks = example_row_section(result, full_fit(result, "nb"), (1, 0), 0.5).blocks[1].figures[1]
    section = parameters_section(result, full_fit(result, "lda"))
    for figure in (section.blocks[1].figures[0], *([] if settings else [marks])):
        first, second = (np.array(next(figure.select_traces({"name": name})).x) for name in "ab")
        assert 0.3 < np.mean(second[:, None] > first) < 0.7


@pytest.mark.parametrize("classes", [2, 3])
def test_how_often_a_picture_separates_noise_and_finds_a_signal(classes):
    def separations(shift):
        for seed in range(15):
            result = engine.compare(wide_table(seed, 200, shift, classes), "kind", models=["lda"], folds=5)
            found, columns = held_out_discriminants(result), axis_choices(result, "slice")[:2]
            yield separation(found.scores, found.truth), columns == ["g0", "g1"]

    (noise, unmoved), (signal, missed) = (np.array(list(separations(shift))).T for shift in (0, 1.5))
    assert noise.mean() < 0.63
    assert noise.max() < 0.8
    assert unmoved.sum() >= 14
    assert signal.min() > 0.9
    assert not missed.any()


@pytest.mark.parametrize(
    "settings",
    [
        {"tune": True},
        {"max_features": 1},
        {"curves": ["ratio"], "pair": ["ratio", "region"], "merge_levels": ["region"], "blank_flags": True},
        {"densities": {"ratio": "kernel"}, "log": ["income"], "recalibrate": True},
    ],
)
def test_every_mode_draws_models_with_steps(settings):
    frame = loans()
    frame.loc[::9, "ratio"] = np.nan
    result = engine.compare(frame, "late", folds=2, **settings)
    for mode, axes in [
        ("refit", ["income"]),
        ("refit", ["income", "ratio"]),
        ("slice", ["ratio"]),
        ("projection", ["first"]),
    ]:
        drawn = picture(result, mode, axes)
        assert picture_section(result, drawn).blocks
        assert drawn.posteriors.keys() == result.scored.keys()
        assert np.exp(drawn.posteriors["qda"]).sum(axis=0) == pytest.approx(1)

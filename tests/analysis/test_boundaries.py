import numpy as np
import pytest

import engine
from engine.analysis.boundaries import picture
from engine.present.boundaries import picture_section
from engine.present.charts.boundaries import cut_points
from engine.present.sections import Caption, Panels
from tests.generate import loans


def test_one_extreme_value_is_counted_and_left_outside_the_frame():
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


def test_held_out_rows_are_not_called_training_rows():
    result = engine.compare(loans(), "late", validation="holdout")
    section = picture_section(result, picture(result, "refit", ["income", "ratio"]))
    caption = next(block.words for block in section.blocks if isinstance(block, Caption))
    assert "training rows" not in caption
    assert "240 rows" in caption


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

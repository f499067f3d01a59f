import numpy as np
import pandas as pd
import pytest

from engine.features.design import build_design
from engine.present import Panels
from engine.present.data import column_summary, distributions_section, features_by_separation
from engine.settings import Settings
from engine.tables import table_from_frame

RANDOM = np.random.default_rng(0)
NORMAL, SKEWED, RARE = RANDOM.normal(size=1000), RANDOM.lognormal(0, 2, 1000), np.arange(1000) < 15


def design_of(**columns):
    frame = pd.DataFrame({**columns, "y": np.where(RARE, "yes", "no")})
    return build_design(table_from_frame(frame, Settings()), Settings(target="y"))


def figure_of(values, **options):
    section = distributions_section(design_of(x=values), ["x"], **options)
    return next(block for block in section.blocks if isinstance(block, Panels)).figures[0]


def test_one_extreme_value_is_counted_and_does_not_squash_the_rest():
    figure = figure_of(np.append(NORMAL[:-1], 1e9))
    assert max(figure.data[0].x) == pytest.approx(NORMAL[:-1].max())
    assert figure.layout.annotations[0].text.startswith("1 row ")
    assert sum(figure.data[0].y) / 2 == pytest.approx(984 / 985)


@pytest.mark.parametrize("values", [NORMAL, np.where(RARE, 1.0, 0) + np.where(np.arange(1000) == 999, 2, 0) / 3])
def test_an_ordinary_column_is_shown_whole(values):
    assert not figure_of(values).layout.annotations


def test_a_rare_class_far_from_the_rest_stays_in_the_frame():
    assert sum(figure_of(NORMAL + 50 * RARE).data[1].y) / 2 == pytest.approx(1)


def test_a_logarithmic_axis_spreads_out_a_skewed_column():
    figure = figure_of(SKEWED, log_axes=True)
    assert figure.layout.xaxis.type == "log"
    assert max(figure.data[0].y) < 0.15 < max(figure_of(SKEWED).data[0].y)
    assert figure_of(NORMAL, log_axes=True).layout.xaxis.type is None


def test_the_features_that_differ_most_by_class_come_first():
    kind = np.where(RARE, "a", "b")
    design = design_of(noise=NORMAL, shifted=NORMAL[::-1] + 3 * RARE, coin=np.where(SKEWED > 1, "h", "t"), kind=kind)
    assert features_by_separation(design)[:2] == ["kind", "shifted"]


def test_the_summary_counts_blanks_and_writes_numbers_plainly():
    table = table_from_frame(pd.DataFrame({"a": [2.5e7, np.nan, 0.00002], "b": ["p", "q", None]}), Settings())
    assert column_summary(table)[["Blanks", "Values"]].to_numpy().tolist() == [
        [1, "0.00002 to 25,000,000"],
        [1, "'p' and 'q'"],
    ]

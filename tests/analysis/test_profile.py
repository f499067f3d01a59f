import numpy as np

from engine.analysis.profile import preview
from engine.settings import Settings
from engine.tables.read import load_table
from tests.generate import loans


def test_a_preview_cuts_long_text_short_whatever_its_column_is_called():
    frame = loans()
    frame["self"] = np.resize(["x" * 400, "y"], 240)
    shown = preview(load_table(frame, Settings().reading), np.arange(4))
    assert shown["self"].str.len().tolist() == [300, 1, 300, 1]
    assert shown["income"].dtype == float

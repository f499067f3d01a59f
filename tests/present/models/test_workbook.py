"""The equation's workbook, filled down and recalculated by LibreOffice, gives the app's probabilities."""

import numpy as np
import pytest

from engine.analysis.fitted import full_fit
from engine.features.encoding import encode_table
from engine.models.classifier import softmax
from engine.present.equation.inputs import needed_columns
from engine.present.models import equation_workbook
from engine.settings import Settings
from engine.tables.frames import table_from_frame
from tests.analysis.examples import ODD, bent, compare_messy, messy
from tests.present.spreadsheet import filled_down, recalculated

ALONE = {"blank_flags": True, "curves": ["huge"], "pair": ["tiny", ODD], "merge_levels": [ODD], "recalibrate": True}
CASES = {
    "textbook": (messy(2), {"log": ["income"], "densities": {"tiny": "kernel", "visits": "poisson"}}),
    "tuned": (bent(), {"tune": True}),
    "tuned-three-classes": (messy(3), {"tune": True, "log": ["income"], "priors": "equal"}),
    "few-columns": (messy(2), {"tune": True, "max_features": 3}),
    "each-step-alone": (messy(3), ALONE),
}


def new_rows(frame):
    """Training rows, then a blank in each column in turn, a value beyond the training range and an unknown level."""
    rows = frame.head(30).astype(dict.fromkeys(frame.select_dtypes(bool), object))
    for place, name in enumerate(frame.columns[:-1]):
        rows.loc[place, name] = None
    rows.loc[20, frame.columns[1]], rows.loc[21, ODD] = 1.5 * frame.iloc[:, 1].max(), "west"
    return rows


@pytest.mark.slow
def test_libreoffice_gives_the_probabilities_of_textbook_and_tuned_models(tmp_path, soffice):
    books, expected, steps = {}, {}, set()
    for case, (frame, settings) in CASES.items():
        result, rows = compare_messy(frame, validation="train", **settings), new_rows(frame)
        features = result.prepared.design.features
        table = table_from_frame(rows, Settings(types=tuple((one.name, one.source) for one in features)))
        for model in result.settings.models:
            fit = full_fit(result, model)
            values = rows[[features[j].name for j in needed_columns(fit)]]
            books[f"{case}-{model}"] = filled_down(equation_workbook(result, fit), values)
            shares = softmax(fit.scorer.scores(encode_table(features, table)[0]))
            shown = [result.focus] if result.binary else range(len(shares))
            expected[f"{case}-{model}"] = {f"Probability of {result.classes[k]}": shares[k] for k in shown}
            steps |= {step.key for step in fit.steps}
    assert steps >= {"curves", "surfaces", "quantile_bins", "blank_flags", "splines", "products", "kept_columns"}

    for name, sheet in recalculated(books, tmp_path, soffice).items():
        for column, shares in expected[name].items():
            np.testing.assert_allclose(sheet[column], shares, atol=5e-5, err_msg=name)

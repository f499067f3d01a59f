"""The equation's workbook, filled down and recalculated by LibreOffice, gives the app's probabilities."""

import io
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.formula.translate import Translator

from engine.analysis.fitted import full_fit
from engine.features.encoding import encode_table
from engine.models.classifier import softmax
from engine.present.equation.inputs import needed_columns
from engine.present.models import equation_workbook
from engine.settings import Settings
from engine.tables.frames import table_from_frame
from tests.analysis.examples import ODD, bent, compare_messy, messy
from tests.present.spreadsheet import as_stored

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


def filled_down(workbook, values):
    book = openpyxl.load_workbook(io.BytesIO(workbook))
    first = list(book.active[2])[values.shape[1] :]
    assert [cell.value for cell in book.active[1]][: values.shape[1]] == list(values.columns)
    for line, row in enumerate(values.itertuples(index=False), 2):
        for column, value in enumerate(map(as_stored, row), 1):
            cell = book.active.cell(line, column)
            cell.value = value
            cell.data_type = "s" if isinstance(value, str) else cell.data_type
        for cell in first:
            moved = Translator(cell.value, cell.coordinate).translate_formula(f"{cell.column_letter}{line}")
            book.active.cell(line, cell.column, moved)
    return book


@pytest.mark.slow
def test_libreoffice_gives_the_probabilities_of_textbook_and_tuned_models(tmp_path):
    expected, steps = {}, set()
    for case, (frame, settings) in CASES.items():
        result, rows = compare_messy(frame, validation="train", **settings), new_rows(frame)
        features = result.prepared.design.features
        table = table_from_frame(rows, Settings(types=tuple((one.name, one.source) for one in features)))
        for model in result.settings.models:
            fit = full_fit(result, model)
            values = rows[[features[j].name for j in needed_columns(fit)]]
            filled_down(equation_workbook(result, fit), values).save(tmp_path / f"{case}-{model}.xlsx")
            shares = softmax(fit.scorer.scores(encode_table(features, table)[0]))
            shown = [result.focus] if result.binary else range(len(shares))
            expected[f"{case}-{model}"] = {f"Probability of {result.classes[k]}": shares[k] for k in shown}
            steps |= {step.key for step in fit.steps}
    assert steps >= {"curves", "surfaces", "quantile_bins", "blank_flags", "splines", "products", "kept_columns"}

    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless", "--convert-to"]
    files = [f"{name}.xlsx" for name in expected]
    subprocess.run([*command, "xlsx", "--outdir", "done", *files], cwd=tmp_path, check=True, timeout=300)
    for name, probabilities in expected.items():
        recalculated = pd.read_excel(tmp_path / "done" / f"{name}.xlsx", engine="openpyxl")
        for column, shares in probabilities.items():
            np.testing.assert_allclose(recalculated[column], shares, atol=5e-5, err_msg=name)

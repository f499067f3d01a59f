"""The lists of Error analysis download the cells of the file that was measured."""

import io

import pandas as pd
import pytest

from tests.app import go_to, open_page, upload
from tests.tables.test_rows_as_written import WRITTEN
from tests.ui.reviewing import downloads  # noqa: F401
from ui.sources import Upload, uploaded


@pytest.mark.parametrize("with_test_file", [False, True])
def test_mistaken_rows_come_back_as_written(with_test_file, downloads):  # noqa: F811
    app, measured = upload(open_page("data"), "loans.csv", WRITTEN.to_csv(index=False).encode()), WRITTEN
    work = app.session_state.workspace
    work.change(target="late", features=["owed"], models="lda", folds=3)
    if with_test_file:
        measured = WRITTEN[::-1]
        later = Upload("later.txt", measured.to_csv(index=False, sep="|").encode())
        work.set_exactly(work.settings, uploaded(later))
    work.controls.update({"errors.tab": "rows", "errors.list": "errors"})
    go_to(app, "errors")
    rows = pd.read_csv(io.BytesIO(downloads["rows-errors.csv"]()), dtype=str, keep_default_na=False)
    assert len(rows) > 10
    assert rows[list(WRITTEN)].to_numpy().tolist() == measured.iloc[rows["line"].astype(int) - 2].to_numpy().tolist()
    assert (rows["lda_predicted"].str.lower() != rows["late"].str.lower()).all()

import docx
import numpy as np
import pytest

import engine
from benchmarks import money
from engine.present.report.reproduction import flags
from engine.settings import Settings
from tests.generate import LOAN_RECIPE, loan_book


@pytest.mark.parametrize("streamed", [False, True])
def test_a_folder_under_a_recipe_gives_the_figures_of_one_file(streamed, write, command, request, tmp_path):
    if streamed:
        request.getfixturevalue("past_memory")
    book = loan_book(4000).assign(part=lambda it: it.index % 3)
    settings = LOAN_RECIPE | {"fold_column": "part"}
    found = command(write(book), *flags(Settings(**settings)), "--json", "--report", tmp_path / "report.html")
    expected = engine.compare(book, **settings).to_dict()
    assert ("sampled" in found["rows"]) == streamed
    assert (found["flow"], found["features"]) == (expected["flow"], expected["features"])
    for model, figures in expected["models"].items():
        assert found["models"][model]["metrics"]["log_loss"] == pytest.approx(figures["metrics"]["log_loss"], 1e-6)
    assert f"{expected['rows']['used']:,} rows used" in (tmp_path / "report.html").read_text("utf-8")


def test_a_cost_by_row_takes_a_folder_that_fits_and_asks_for_a_sample_of_another(write, command, request):
    book = money.loan_book(np.random.default_rng(0), 4000)
    arguments = write(book), "--target", "bad", *flags(Settings(**money.COSTS)), "--json"
    assert command(*arguments)["goal"] == engine.compare(book, "bad", **money.COSTS).to_dict()["goal"]
    request.getfixturevalue("past_memory")
    assert "--miss-cost needs all rows" in " ".join(command(*arguments, status=2).split())


def test_a_folders_report_has_a_kind_and_methods_and_a_marker_needs_all_rows(write, command, request, tmp_path):
    book, report = loan_book(4000), tmp_path / "report.docx"
    arguments = write(book), *flags(Settings(**LOAN_RECIPE, folds=3)), "--report", report, "--report-kind", "clinical"
    expected = engine.compare(book, **LOAN_RECIPE, folds=3).to_dict()
    marker = "--marker", expected["features"][0]["name"]
    assert command(*arguments, *marker, "--json")["marker"]["columns"] == [marker[1]]
    request.getfixturevalue("past_memory")
    assert "--marker needs all rows" in " ".join(command(*arguments, *marker, status=2).split())
    command(*arguments)
    paragraphs = [each.text for each in docx.Document(report).paragraphs]
    assert ("Decision curve" in paragraphs, "Gains and lift" in paragraphs) == (True, False)
    assert any(f"analysed {expected['rows']['used']:,}." in text and "3 folds" in text for text in paragraphs)

"""Numbers, dates and names read as a person would write them."""

import io

import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis.profile import preview
from engine.errors import format_number, format_numbers, format_value
from engine.evaluation.confusion import ClassCounts, against_rest
from engine.present.charts.style import downcast
from engine.present.data import overview_section
from engine.present.models.logistic import logistic_view
from engine.present.report import Report, characteristics_section
from engine.present.sections import Grid
from engine.present.wording import predictors_text
from engine.settings import Settings
from engine.tables import read_file
from tests.generate import loans
from tests.said import facts


@pytest.mark.parametrize(
    ("number", "beside", "text"),
    [
        (1_250_000.4, 0, "1,250,000"),
        (0.000125, 0, "0.000125"),
        (-8.414e-16, 1, "0"),
        (3e-11, 1e5, "0"),
        (-8.414e-16, 1e-15, "-8.41e-16"),
        (1e99, 0, "1e+99"),
        (2.5, 1e99, "2.5"),
        (2.5, np.nan, "2.5"),
    ],
)
def test_rounding_error_reads_as_0_and_a_small_unit_does_not(number, beside, text):
    assert format_number(number, beside=beside) == text


def test_points_on_a_scale_stay_apart():
    assert format_numbers([-1.5, 3e-16, 1.5]) == ["-1.5", "0", "1.5"]
    assert format_numbers([0.5, 2, 1e15]) == ["0.5", "2", "1e+15"]
    assert [format_value(it) for it in (2024.0, 51_234.5678, 0.000015)] == ["2024", "51,235", "0.000015"]


def test_a_hover_shows_no_rounding_error_and_loses_nothing_beside_an_extreme_value():
    assert downcast(np.array([-1, -8.414e-16, 1, 2])).tolist() == [-1, 0, 1, 2]
    assert downcast(np.array([1, 2, 3, 4, 1e20]))[:4].tolist() == [1, 2, 3, 4]
    assert downcast(np.array([[1e-9, 1e9], [2e-9, 2e9]])).all()


def test_a_column_that_is_constant_in_a_class_has_no_spread_there():
    frame = loans().assign(rate=lambda it: np.where(it.late == "yes", 0.03, it.ratio))
    table = characteristics_section(engine.compare(frame, "late", models=["nb"])).blocks[1].frame
    assert "0.03 (0)\n0.03 [0.03 to 0.03]" in table.set_index("Column").loc["rate"].tolist()


def test_a_level_that_changes_nothing_has_a_coefficient_of_0_and_a_small_unit_keeps_its_own():
    one_region = loans(120)[["income", "late"]].assign(income=lambda it: it.income * 1e9)
    frame = pd.concat([one_region.assign(region=name) for name in ("east", "north", "south")], ignore_index=True)
    section = logistic_view(engine.compare(frame, "late", models=["logistic"]), "logistic").coefficients_section((1, 0))
    table = [block for block in section.walk() if isinstance(block, Grid)][-1].frame
    estimates = table.set_index("Term").iloc[:, 0].str.split().str[0]
    assert estimates.filter(like="region").tolist() == ["0", "0"]
    assert 0 < abs(float(estimates["income"])) < 1e-12


def test_no_weighted_count_rounds_to_below_0():
    random = np.random.default_rng(0)
    for classes in random.integers(2, 5, 300):
        matrix = random.random((classes, classes)) * (random.random((classes, classes)) < 0.45)
        assert min(ClassCounts.of(matrix).tn.min(), against_rest(matrix, 0).min()) >= 0


def test_a_date_has_a_time_only_if_its_column_does():
    text = b"day,moment,y\n2024-01-31,2024-01-31 08:30,a\n,2024-02-01 09:00,b\n2024-03-01,2024-03-01 10:00,a\n"
    shown = preview(read_file(io.BytesIO(text), "days.csv", Settings()), np.arange(3))
    assert shown["day"].fillna("").tolist() == ["2024-01-31", "", "2024-03-01"]
    assert shown["moment"].iloc[0] == "2024-01-31 08:30:00"


def test_the_sheet_is_named_with_its_file(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for sheet in ("North", "South"):
            loans(80).to_excel(book, sheet_name=sheet, index=False)
    result = engine.compare(tmp_path / "book.xlsx", "late", sheet="South", models=["lda"], folds=2)
    assert "South" in facts(overview_section(result.prepared.design, "book.xlsx").blocks[0].headline)
    assert "South" in facts(Report(result, ["book.xlsx"]).outline.title)


def test_a_limit_on_the_columns_is_said():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 12))).add_prefix("x").assign(y=[0, 1] * 30)
    result = engine.compare(frame, "y", max_features=3, models=["lda"], folds=2)
    assert facts(predictors_text(result)) == [3, 12]
    assert facts(predictors_text(result.with_settings(max_features=12)))[0] == "x0"


def test_a_later_file_that_follows_the_training_tables_decimal_mark_raises_no_doubt():
    training = read_file(io.BytesIO(b'amount,y\n"$20,300.50",a\n"$1,200.25",b\n'), "a.csv", Settings())
    later = b'amount,y\n"$20,300",a\n"$1,200",b\n'
    table = read_file(io.BytesIO(later), "b.csv", Settings(), training.schema)
    assert (table.frame["amount"].tolist(), table.notes) == ([20_300, 1_200], ())

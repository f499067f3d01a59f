"""Lists of rows, rates by column, and the parts of one row's log-odds."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis import breakdown, explain, row_lists
from engine.features.matrix import Column, encode
from engine.models.classifier import QuadraticClassifier
from engine.present.decisions import RowList
from engine.tables import typed_rows
from engine.tables.samples import SAMPLES
from tests.generate import loans


@pytest.fixture(scope="module")
def credit():
    return engine.compare(SAMPLES["default"].path, "default", features=["balance", "student"])


@pytest.fixture(scope="module")
def joined(credit):
    return pd.concat([engine.load_sample("default"), credit.predictions()], axis=1)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"validation": "holdout", "log": ["body_mass_g"]},
        {"validation": "loo", "models": ["lda", "qda", "nb"]},
        {"densities": {"bill_depth_mm": "kernel", "body_mass_g": "poisson", "year": "categorical"}},
    ],
)
def test_the_parts_add_up_to_the_held_out_log_odds(settings):
    features = ["bill_depth_mm", "body_mass_g", "sex", "year"]
    result = engine.compare(engine.load_sample("penguins"), "species", features=features, **settings)
    blank = result.evaluated.table.frame["sex"].isna().to_numpy()[result.evaluated.positions]
    for row in [0, len(blank) - 1, *np.flatnonzero(blank)[:3]]:
        for model, own in explain.explain_row(result, row, 0, 1).items():
            posterior = result.scored[model].log_posterior[:, row]
            assert len(own.contributions) == 4
            assert own.total == pytest.approx(posterior[0] - posterior[1], abs=1e-5 if model == "logistic" else 1e-8)


def test_a_cross_term_is_split_equally():
    # The score of class 1 is -(x + y)^2 / 2 = -x^2 / 2 - y^2 / 2 - xy, and that of class 0 is nothing.
    rule = QuadraticClassifier(np.zeros(2), np.zeros(2), np.array([[[0.0, 0]], [[1, 1]]]), np.zeros((2, 1)))
    row = encode([Column("x"), Column("y")], [np.array([2.0]), np.array([4.0])])
    assert explain.explain(rule, row, 1, 0).contributions.tolist() == [-2 - 4, -8 - 4]


def test_a_feature_at_its_average_adds_nothing():
    train = engine.load_sample("iris")[50:]
    test = train.assign(**{train.columns[0]: train.iloc[:, 0].mean()})
    for own in explain.explain_row(engine.compare(train, "species", test=test), 7, 1, 0).values():
        assert own.contributions[0] == pytest.approx(0, abs=1e-9)
        assert np.abs(own.contributions[1:]).min() > 1e-3


def test_listed_rows_are_the_files_own_lines(credit, joined):
    rows = RowList.of_kind(credit, "lda", "misses").rows()
    listed, lines = (
        row_lists.rows_frame(credit, rows, ["lda"], typed_rows),
        SAMPLES["default"].path.read_text().splitlines(),
    )
    assert sorted(listed["line"]) == joined.query("truth == 'Yes' and lda_predicted == 'No'")["line"].tolist()
    assert listed["lda:Yes"].is_monotonic_increasing
    assert [float(lines[line - 1].split(",")[3]) for line in listed["line"]] == listed["income"].tolist()


def test_rows_that_all_get_wrong_and_rows_in_dispute(credit, joined):
    wrong = joined.filter(like="_predicted").ne(joined["truth"], axis=0).all(axis=1)
    assert len(RowList.of_kind(credit, "lda", "all").rows()) == wrong.sum() > 0
    assert (
        len(RowList.disagreeing(credit, "lda", "nb").rows()) == joined.eval("lda_predicted != nb_predicted").sum() > 0
    )


def test_a_users_column_is_not_overwritten_by_an_added_one():
    result = engine.compare(engine.load_sample("iris").assign(line="A", line_in_file="B"), "species", models=["lda"])
    listed = row_lists.rows_frame(result, np.arange(3), ["lda"], typed_rows)
    assert listed.filter(like="line").iloc[0].tolist()[1:] == ["A", "B"]


@pytest.mark.parametrize(
    ("measure", "among", "hit"),
    [
        ("errors", "line > 0", "qda_predicted != truth"),
        ("misses", "truth == 'Yes'", "qda_predicted == 'No'"),
        ("alarms", "truth == 'No'", "qda_predicted == 'Yes'"),
        ("flagged", "line > 0", "qda_predicted == 'Yes'"),
        ("precision", "qda_predicted == 'Yes'", "truth == 'Yes'"),
    ],
)
def test_rates_by_group(credit, joined, measure, among, hit):
    rows, found = joined.query(among), breakdown.break_down(credit, ["student"], measure, ["qda"])
    assert found.rates["qda"]["rate"][:2].tolist() == pytest.approx(
        rows.eval(hit).groupby(rows["student"]).mean().tolist()
    )


def test_cells_of_two_columns(credit, joined):
    found = breakdown.break_down(credit, ["balance", "student"], "errors", ["lda"])
    cell, edge = found.cell_at(9, 1), found.columns[0].edges[-1]
    inside = joined.query(f"balance > {edge} and student == 'Yes'")
    assert found.cell_text(cell) == f"balance: over {edge:,.0f} and student: Yes"
    assert found.rates["lda"].loc[cell, "hits"] == inside.eval("lda_predicted != truth").sum()
    assert found.rates["lda"].loc[cell, "expected"] == pytest.approx(inside[["lda:No", "lda:Yes"]].min(axis=1).sum())


def test_a_tuned_models_parts_add_up_to_the_score_that_was_measured():
    result = engine.compare(loans(400), "late", tune=True, folds=3)
    for model, found in explain.explain_row(result, 7, 1, 0).items():
        assert found.total == pytest.approx(result.scored[model].odds(1)[7], abs=1e-6)

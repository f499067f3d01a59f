import html
import io
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import engine
from benchmarks.odds_ratios import coverage
from engine.analysis.disclosure import with_rare_labels_masked
from engine.analysis.reference import Increment
from engine.errors import FourfoldError
from engine.features import sampling
from engine.present.models.learned import full_model_section
from engine.present.report import Report
from engine.present.sections import Grid
from tests.analysis.examples import compare_messy, messy, one_class_ward

REFERENCE = Path(__file__).parent / "reference"
CRUDE = ["crude_odds_ratio", "crude_lower", "crude_upper", "crude_p_value"]


def cohort(rows=600, seed=0):
    """Smokers are younger, so age hides some of the harm."""
    random = np.random.default_rng(seed)
    smoking = random.integers(3, size=rows)
    age = np.round(60 - 5 * smoking + 10 * random.normal(size=rows))
    died = random.random(rows) < expit(0.07 * (age - 60) + 0.5 * smoking - 1)
    labels = np.array(["never", "former", "current"])[smoking]
    return pd.DataFrame({"age": age, "smoking": labels, "died": np.where(died, "yes", "no")})


def compared(frame, features=("age", "smoking"), **settings):
    return engine.compare(frame, "died", features=features, models="logistic", validation="train", **settings)


def table_of(result):
    grid = next(block for block in full_model_section(result, "logistic").walk() if isinstance(block, Grid))
    return grid.values.set_index(["column", "level"])


def test_ordered_levels_follow_the_reference_in_their_own_order():
    frame = cohort().replace({"smoking": {"never": "low", "former": "medium", "current": "high"}})
    table = table_of(compared(frame, reference={"smoking": "low"})).loc["smoking"]
    assert list(table.index) == ["low", "medium", "high"]
    assert table["adjusted_odds_ratio"][1:].is_monotonic_increasing


@pytest.mark.parametrize(
    ("case", "settings", "tolerance"),
    [
        ("plain", {}, 1e-5),
        ("counts", {"counts": "n"}, 1e-5),
        ("counts not written out", {"counts": "n"}, 1e-5),
        ("survey", {"weights": "w", "strata": "stratum", "group": "unit"}, 1e-5),
        ("groups", {"group": "unit"}, 1e-5),
        ("imputed", {"impute": 60}, 0.08),  # both sides draw at random
    ],
)
def test_the_table_equals_rs(case, settings, tolerance, monkeypatch):
    frame, answers = (pd.read_csv(REFERENCE / f"{name}.csv") for name in ("cohort", "odds_ratios"))
    if case == "counts not written out":
        monkeypatch.setattr(sampling, "MOST_WRITTEN_OUT", 0)
    if case == "imputed":
        frame = frame.assign(**{name: frame[name].mask(frame[f"blank_{name}"]) for name in ("age", "smoking")})
    result = compared(frame, per={"age": 5}, reference={"smoking": "never"}, **settings)
    table = pd.DataFrame(result.to_dict(explain=True)["models"]["logistic"]["odds_ratios"]).set_index(
        ["column", "level"]
    )
    answers = answers[answers["case"] == case.split()[0]].fillna({"level": ""})
    assert len(answers) == 6
    for row in answers.itertuples():
        *found, p_value = table.loc[(row.column, row.level), [name.replace("crude", row.kind) for name in CRUDE]]
        assert found == pytest.approx([row.odds_ratio, row.lower, row.upper], rel=tolerance)
        assert np.log(p_value) == pytest.approx(np.log(row.p_value), rel=3 * tolerance, abs=2 * tolerance)


@pytest.mark.parametrize("study", ["an informative survey", "30 groups"])
def test_crude_intervals_hold_the_populations_ratio(study):
    found = coverage(study, 40)
    assert found["holds"].min() >= 0.85
    assert found["finds"]["age"] > 0.9


def test_a_levels_crude_ratio_is_the_cross_product_with_woolfs_interval():
    frame = cohort()
    table = table_of(compared(frame, reference={"smoking": "never"})).loc["smoking"]
    cells = pd.crosstab(frame["smoking"], frame["died"])
    assert table["is_reference"].to_dict() == {"never": True, "current": False, "former": False}
    assert (table["events"].to_dict(), table["rows"].to_dict()) == (cells["yes"].to_dict(), cells.sum(axis=1).to_dict())
    (a, b), (c, d) = four = cells.loc[["current", "never"], ["yes", "no"]].to_numpy()
    expected = a * d / (b * c) * np.exp(np.array([0, -1.959964, 1.959964]) * np.sqrt((1 / four).sum()))
    assert list(table.loc["current", CRUDE[:3]]) == pytest.approx(expected, rel=1e-5)
    assert table.loc["current", "adjusted_odds_ratio"] > 1.5 * expected[0]


@pytest.mark.parametrize(
    "settings", [{}, {"firth": True}, {"group": "unit"}, {"weights": "w", "strata": "stratum", "group": "unit"}]
)
def test_a_crude_ratio_is_that_of_the_column_alone_on_the_complete_rows(settings):
    frame = cohort().assign(w=1 + np.arange(600) % 7, unit=np.arange(600) % 30, stratum=np.arange(600) % 3)
    frame.loc[::9, "smoking"] = None
    crude = table_of(compared(frame, per={"age": 5}, **settings)).loc[("age", "")]
    alone = table_of(compared(frame.dropna(), ["age"], per={"age": 5}, **settings)).loc[("age", "")]
    assert list(crude[CRUDE]) == pytest.approx([alone[name.replace("crude", "adjusted")] for name in CRUDE], rel=1e-5)
    known = frame.dropna()
    share = np.average(known["died"] == "yes", weights=known["w"] if "weights" in settings else None)
    assert (crude["rows"], crude["share"]) == (len(known), pytest.approx(share))


def test_counts_too_many_to_write_out_give_the_longer_tables_ratios():
    cells = {"smoking": ["no", "no", "yes", "yes"], "died": ["no", "yes", "no", "yes"]}
    frame = pd.DataFrame(cells).assign(n=[90_000, 10_000, 30_000, 20_000])
    row = table_of(compared(frame, ["smoking"], counts="n")).loc[("smoking", "yes")]
    upper = 6 * np.exp(1.959964 * np.sqrt((1 / frame["n"]).sum()))
    assert list(row[["events", "rows", "crude_odds_ratio", "crude_upper"]]) == pytest.approx([20_000, 50_000, 6, upper])


def test_crude_ratios_are_pooled_over_imputations_and_blanks_are_counted_apart():
    whole = cohort(2000)
    lost = (whole["died"] == "yes") & (whole["smoking"] == "never") & (np.arange(2000) % 4 > 0)
    frame, age = whole.assign(age=whole["age"].mask(lost)), ("age", "")
    truth, imputed, complete = map(table_of, (compared(whole), compared(frame, impute=5), compared(frame)))
    assert imputed.loc[("age", "(blank)"), "rows"] == lost.sum()
    assert imputed.loc[age, "crude_lower"] < truth.loc[age, "crude_odds_ratio"] < imputed.loc[age, "crude_upper"]
    assert complete.loc[age, "crude_upper"] < truth.loc[age, "crude_odds_ratio"]
    never = ("smoking", "never"), CRUDE[:3]
    assert list(imputed.loc[never]) == pytest.approx(list(truth.loc[never]), rel=1e-3)


def test_every_format_of_the_report_has_the_chosen_unit_and_reference():
    report = Report(compared(cohort(), per={"Age": "5 years"}, reference={"smoking": "never"}), model="logistic")
    per_five = table_of(compared(cohort())).loc[("age", ""), "adjusted_odds_ratio"] ** 0.5
    tables = docx.Document(io.BytesIO(report.docx())).tables
    rows = next([[cell.text for cell in row.cells] for row in it.rows] for it in tables if "Crude p" in it._tbl.xml)
    assert [row[0].strip() for row in rows[1:]] == ["age, per 5 years", "smoking", "never", "current", "former"]
    assert rows[3][2] == rows[3][4] == "1 (reference)"
    assert rows[1][4].startswith(f"{per_five:.2f} (")
    page = html.unescape(report.html())
    assert [text for text in (*rows[1], "Total points") if text not in page] == []
    sheets = pd.read_excel(io.BytesIO(report.xlsx()), None, header=2, engine="openpyxl")
    sheet = next(sheet for sheet in sheets.values() if "crude_odds_ratio" in sheet)
    assert (sheet["per"][0], sheet["adjusted_odds_ratio"][0]) == ("+5 years", pytest.approx(per_five))


@pytest.mark.parametrize(("chosen", "expected"), [({}, "current"), ({"smoking": "pipe"}, "(rare level 1)")])
def test_masking_a_rare_level_keeps_the_reference(chosen, expected):
    frame = cohort()
    frame.loc[:2, ["smoking", "died"]] = [["pipe", "yes"], ["pipe", "no"], ["pipe", "no"]]
    result = compared(frame, reference=chosen)
    shown, masked = (table_of(it).loc["smoking"] for it in (result, with_rare_labels_masked(result)))
    assert masked["is_reference"].idxmax() == expected
    assert masked["adjusted_odds_ratio"]["never"] == pytest.approx(shown["adjusted_odds_ratio"]["never"])


def test_a_report_does_not_count_the_events_of_a_rare_level():
    frame = cohort()
    frame.loc[:2, ["smoking", "died"]] = [["pipe", "yes"], ["pipe", "no"], ["pipe", "no"]]
    assert table_of(compared(frame)).loc[("smoking", "pipe"), ["events", "rows", "share"]].isna().all()


def test_a_level_of_one_class_leaves_the_other_columns_their_crude_ratios():
    table = table_of(compare_messy(one_class_ward(), models="logistic"))
    assert table.loc["ward", "crude_odds_ratio"].isna().all()
    assert table.loc["age", CRUDE].notna().all(axis=None)


@pytest.mark.parametrize("settings", [{"log": ["income"]}, {"impute": 2}, {"ridge": 1.0}, {"curves": ["tiny"]}])
def test_every_kind_of_column_has_its_rows_with_three_classes(settings):
    table = table_of(compare_messy(messy(3), models="logistic", **settings))
    assert table.loc["member", "crude_p_value"].count() == 1
    assert (table["events"].dropna() <= table["rows"].dropna()).all()


@pytest.mark.parametrize("text", ["0", "-1", "1,5", "0,500", "ten", "", "nan", "e5", "1e999", "1 000"])
def test_a_unit_that_is_no_amount_is_refused(text):
    with pytest.raises(FourfoldError, match="above 0"):
        compared(cohort(), per={"age": text})


def test_a_unit_is_read_as_typed_and_noted_where_it_does_not_apply():
    assert list(map(Increment.parse, ["1,000 euros", ".5mg", "1e-05"])) == [(1000, "euros"), (0.5, "mg"), (1e-5, "")]
    assert [note.column for note in compared(cohort(), per={"smoking": 2}).notes if note.code == "setting_unused"] == [
        "smoking"
    ]

"""The kind of report, the marker's two tests, and the methods paragraph."""

import io
import json
import shlex

import docx
import numpy as np
import pytest
from scipy.stats import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import engine
from engine.cli import main
from engine.errors import format_p_value
from engine.present import Code, Grid, Section
from engine.present.report import Report
from engine.present.report.on_screen import EXHIBITS
from engine.present.report.pictures import to_matplotlib
from engine.present.sections import Panels
from tests.generate import loans
from tests.said import facts, refused, states

FEATURES = ["income", "ratio", "region", "z"]


def study(blanks=False):
    random, place = np.random.default_rng(0), np.arange(900)
    frame = loans(900).assign(
        w=random.uniform(1, 5, 900),
        s=place % 10,
        u=place // 10 % 3,
        k=random.integers(1, 4, 900),
        amount=random.uniform(100, 900, 900),
        z=random.normal(size=900),
    )
    return frame.assign(income=frame.income.mask(place % 7 == 0)) if blanks else frame


def compared(frame=None, **settings):
    return engine.compare(study() if frame is None else frame, "late", **{"features": FEATURES, "folds": 3} | settings)


def sections(report):
    found = (block for chapter in report.outline.chapters for block in (chapter, *chapter.walk()))
    return {it.title.lstrip("0123456789. "): it for it in found if isinstance(it, Section)}


def grid(section):
    return next(block for block in section.walk() if isinstance(block, Grid))


def paragraph(report):
    return sections(report)["The methods paragraph"].blocks[0].words


@pytest.mark.parametrize(
    ("kind", "clinical", "credit"),
    [("full", True, True), ("clinical", True, False), ("credit", False, True), ("plain", False, False)],
)
def test_each_kind_has_its_own_chapters_and_its_methods_name_no_other(kind, clinical, credit):
    report = Report(compared(), kind=kind)
    titles, methods = sections(report), paragraph(report)
    assert {"Pointers to TRIPOD+AI" in titles, "Decision curve" in titles, "net benefit" in methods} == {clinical}
    assert {"The scorecard" in titles, "Gains and lift" in titles, "scorecard" in methods} == {credit}


def test_python_writes_a_kind_and_refuses_what_it_does_not_know(tmp_path):
    result, path = compared(models=["lda"]), tmp_path / "report.docx"
    result.report(path, kind="clinical")
    text = " ".join(each.text for each in docx.Document(path).paragraphs).lower()
    assert "tripod" in text
    assert not [word for word in ("scorecard", "approve", "lend") if word in text]
    with refused("medical"):
        result.report(path, kind="medical")
    with refused("errors.bye"):
        result.report(path, controls={"errors.bye": "region"})


def test_both_tests_of_a_marker_are_printed_and_the_second_is_that_of_the_model():
    frame = study()
    result = compared(frame, features=["income", "ratio", "z"], marker=["Z"])
    found, titles = result.to_dict()["marker"], sections(Report(result, model="logistic"))

    def deviance(columns):
        x = (frame[columns] - frame[columns].mean()) / frame[columns].std()
        fitted = LogisticRegression(C=1e12, tol=1e-10).fit(x, frame.late)
        return 2 * log_loss(frame.late, fitted.predict_proba(x), normalize=False)

    expected = chi2.sf(deviance(["income", "ratio"]) - deviance(["income", "ratio", "z"]), 1)
    assert found["association"]["p_values"] == {"z": pytest.approx(expected, rel=1e-4)}
    prediction, association = grid(titles["Does this marker add anything?"]).frame["p"]
    assert (
        association == grid(titles["Does each column add to the others?"]).frame["p"]["z"] == format_p_value(expected)
    )
    assert float(prediction) > 0.05 > float(association)
    assert states(repr(result), round(expected, 3))


def test_a_marker_that_cannot_be_tested_says_why():
    assert "undefined" in compared(marker=["z"], validation="train").to_dict()["marker"]["prediction"]
    for settings in ({"models": ["lda"]}, {"curves": ["z"]}, {"ridge": 1}):
        found = compared(marker=["z"], **settings).to_dict()["marker"]
        assert ("undefined" in found["association"], "log_loss" in found["prediction"]) == (True, True)
    unused = compared(marker=["amount"])
    assert [note.columns for note in unused.notes if note.code == "setting_unused"] == [("amount",)]
    assert "marker" not in unused.to_dict()
    with refused("nothing"):
        compared(marker=["nothing"])


def test_the_printed_command_writes_the_same_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    study().to_csv("study.csv", index=False)
    result = compared("study.csv", marker=["z"])
    report = Report(result, ["study.csv"], kind="clinical", controls={"errors.by": "amount"})
    command = next(it for it in sections(report)["The command that gives these figures"].blocks if isinstance(it, Code))
    assert main([*shlex.split(command.source)[1:-1], "--report=again.docx", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["marker"] == result.to_dict()["marker"]
    first, second = (
        [cell.text for table in docx.Document(file).tables for row in table.rows for cell in row.cells]
        for file in (io.BytesIO(report.docx()), "again.docx")
    )
    assert first == second


@pytest.mark.parametrize("model", ["logistic", "lda"])
def test_chosen_units_and_references_reach_the_report_on_any_model_and_a_rare_level_stays_unnamed(model):
    frame = study()
    frame.loc[[*frame.index[frame.late == "no"][:2], *frame.index[frame.late == "yes"][:2]], "region"] = "tiny"
    assert ("Odds ratios" in sections(Report(compared(frame), model=model))) == (model == "logistic")
    for level, shown in (("west", "west"), ("tiny", "(rare level 1)")):
        result = compared(frame, reference={"region": level}, per={"income": "5000 euros"})
        report = Report(result, model=model)
        table = grid(sections(report)["Odds ratios"])
        rows = table.values.set_index(table.values["level"].where(table.values["level"] != "", table.values["column"]))
        terms = result.to_dict(explain=True)["models"]["logistic"]["coefficients"]
        slope = next(term["estimate"] for term in terms if term["term"] == "income")
        assert rows["adjusted_odds_ratio"]["income"] == pytest.approx(np.exp(5000 * slope))
        assert list(rows.index[rows["is_reference"]]) == [shown]
        assert np.isnan(rows["events"]["(rare level 1)"])
        assert states(paragraph(report), shown, "region", 5000, "income")
        assert "tiny" not in paragraph(report) + table.frame.to_string()
        assert "Nomogram" in sections(report)


# Words that the paragraph holds if, and only if, the thing was done.
STEPS = {
    "stands for", "survey", "subpopulation", "Taylor", "Rubin", "single imputation", "complete cases", "complete-case",
    "derived", "eligible", "left out", "tuned by", "least expected cost", "prior", "cluster-robust", "bootstrap",
}  # fmt: skip


@pytest.mark.parametrize(
    ("blanks", "settings", "done", "figures"),
    [
        (False, {}, set(), [900]),
        (False, {"counts": "k"}, {"stands for"}, ["k", 900, study().k.sum()]),
        (False, {"weights": "w", "strata": "s", "group": "u"}, {"survey", "Taylor"}, ["w", 10, "s", 30, "u"]),
        (
            True,
            {"weights": "w", "where": ["ratio > 0.25"]},
            {"survey", "Taylor", "subpopulation", "eligible", "left out", "single imputation", "complete cases"},
            [900, (study().ratio <= 0.25).sum()],
        ),
        (True, {"impute": 5}, {"Rubin"}, [5]),
        (False, {"impute": 5, "complete_rows": True}, set(), [900]),
        (True, {"complete_rows": True}, {"complete-case", "left out"}, [129, 771]),
        (False, {"group": "s"}, {"cluster-robust"}, ["s"]),
        (False, {"goal": "cost", "miss_cost": "amount", "alarm_cost": 50}, {"least expected cost"}, ["amount", 50]),
        (False, {"derive": {"z2": "z * z"}, "tune": True, "models": ["logistic"]}, {"derived", "tuned by"}, ["z2"]),
        (True, {"models": ["scorecard"], "priors": "equal"}, {"prior"}, [900]),
    ],
)
def test_the_paragraph_says_what_was_done_and_nothing_else(blanks, settings, done, figures):
    result = compared(study(blanks), marker=["z"], **settings)
    report = Report(result, model=next(iter(result.scored)))
    text = paragraph(report)
    assert {step for step in STEPS if step in text} == done
    assert states(text, *figures), facts(text)
    assert len(grid(sections(report)["Predictions with and without"]).frame) == 3
    assert text in [each.text for each in docx.Document(io.BytesIO(report.docx())).paragraphs]
    assert report.xlsx()
    assert "Does this marker" in report.html()


def test_word_draws_every_view_that_a_control_can_add():
    frame = study()
    frame.loc[0, "z"] = 500
    chosen = {"errors.by": "z", "errors.and": "region", "errors.kind": "misses", "models.check": "independence"}
    chosen |= {"scorecard.view": "bins", "models.smaller": "True", "boundaries.y": ""}
    controls = {each.controls[0]: "" for each in EXHIBITS} | chosen
    report = Report(compared(frame, models=["logistic", "nb"]), model="logistic", rows=True, controls=controls)
    titles = sections(report)
    assert len(docx.Document(io.BytesIO(report.docx())).inline_shapes) > 25

    def words(title):
        figures = [figure for it in titles[title].blocks if isinstance(it, Panels) for figure in it.figures]
        return [text.get_text() for figure in figures for text in to_matplotlib(figure, 400, 300).axes[0].texts]

    assert any("beyond this range" in text for text in words("Features by class"))
    assert len([float(text) for text in words("Independent columns") if text]) == 6

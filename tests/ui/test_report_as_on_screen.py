"""What a control shows on its page, the report shows too."""

import ast
import html
import re

import pytest

from engine.present import Caption, Grid, Text
from engine.present.report import Report, followed
from tests.app import checked, go_to, open_page, plain, syntax_nodes, words
from ui import show

# Controls that change no figure of the analysis, or that have a download of their own.
NOT_IN_THE_REPORT = {
    "the report's own": r"model|report\.kind",
    "what is open": r"\w+\.tab|data\.(column|features_by)|models\.unit",
    "lists of rows": r"errors\.(slice|group|list|across|other|truth|predicted|line)",
    "other pages' subjects": r"(lab|predict|review)\..*",
}


def test_every_control_is_followed_by_the_report_or_is_known_to_have_no_place_in_it():
    names = {
        node.args[0].value
        for _, node in syntax_nodes()
        if isinstance(node, ast.Call)
        and re.fullmatch(r"controls\.(choice|toggle|number|tabs)|_some_columns|log_axis", ast.unparse(node.func))
        and isinstance(node.args[0], ast.Constant)
    }
    assert len(names) > 30
    rest = names - followed(dict.fromkeys(names, "")).keys()
    assert not [name for name in rest if not re.fullmatch("|".join(NOT_IN_THE_REPORT.values()), name)]


@pytest.fixture
def downloaded(monkeypatch):
    """Gives the report that the Compare page's button would write."""
    buttons = {}
    monkeypatch.setattr(show, "download", lambda label, data, *_, **__: buttons.update({label: data}))
    monkeypatch.setattr(Report, "html", lambda report: report)

    def report_of(app):
        go_to(app, "compare")
        return buttons["Report (web page)"]()

    return report_of


def said(report):
    """Each sentence and each row of a table, up to the settings."""
    for chapter in report.outline.chapters[:-1]:
        for block in chapter.walk():
            if isinstance(block, Text | Caption):
                yield " ".join(block.words.split())
            elif isinstance(block, Grid):
                yield from (" ".join(" ".join(map(str, row)).split()) for row in block.frame.fillna("").to_numpy())
            elif source := getattr(block, "source", None):
                yield source
            for figure in getattr(block, "figures", [block.figure] if hasattr(block, "figure") else []):
                yield figure.to_json()


@pytest.mark.parametrize(
    ("page", "sample", "controls"),
    [
        ("errors", "default", {"errors.tab": "columns", "errors.by": "income", "errors.measure": "misses"}),
        ("errors", "default", {"errors.tab": "columns", "errors.and": "income"}),
        ("errors", "default", {"errors.tab": "slices", "errors.kind": "alarms"}),
        ("models", "default", {"models.tab": "columns", "models.smaller": "True"}),
        ("models", "default", {"models.tab": "columns", "models.marker": "income ␞ student"}),
        ("models", "default", {"models.tab": "scorecard", "scorecard.view": "bins", "scorecard.column": "balance"}),
        ("models", "default", {"models.check": "independence", "models.inside": "No"}),
        ("models", "default", {"models.tab": "learned", "models.step.balance": "250.0"}),
        ("models", "default", {"models.tab": "learned", "models.reference.student": "Yes"}),
        ("models", "iris", {"models.tab": "rows", "models.metric": "log_loss", "models.binary": "7"}),
        ("models", "iris", {"models.tab": "learned", "models.class": "setosa", "models.against": "virginica"}),
        ("data", "default", {"data.tab": "spread", "data.log_axes": "True"}),
    ],
)
def test_what_a_control_adds_to_the_report_was_on_its_page(page, sample, controls, downloaded):
    app = open_page(page, sample, controls | {"model": "logistic"}, folds=3, models=["logistic", "nb"])
    tooltips = " ".join(plain(caption.help or "") for caption in app.caption)
    on_screen, report = html.unescape(f"{words(app)} {tooltips}"), downloaded(app)
    usual = set(said(Report(report.result, report.files, model="logistic", sample=sample)))
    elsewhere = ("{", "All 10,000 rows were analysed")  # charts, and the methods
    added = [line for line in said(report) if line not in usual and not line.startswith(elsewhere)]
    assert added
    assert not [line for line in added if line not in on_screen]


def test_the_kind_and_the_marker_travel_from_their_controls_to_the_link_and_the_report(downloaded):
    app = open_page("models", "default", {"models.tab": "columns", "model": "lda"}, folds=3)
    on_screen = words(checked(app.multiselect("models.marker").set_value(["student"]).run()))
    assert app.session_state.workspace.view().settings.marker == ("student",)
    go_to(app, "compare").button_group("report.kind").set_value("clinical").run()
    report = downloaded(app)
    chapter = next(it for it in report.outline.chapters if "marker" in it.title)
    questions = next(block.frame for block in chapter.blocks if isinstance(block, Grid))
    assert (report.kind, len(questions)) == ("clinical", 2)
    assert all(" ".join(" ".join(row).split()) in on_screen for row in questions.to_numpy())


@pytest.mark.parametrize(
    "controls",
    [
        {"boundaries.mode": "slice", "boundaries.y": "", "boundaries.log_x": "True"},
        {"boundaries.mode": "projection", "models.row": "10", "models.check": "normality"},
        {"models.form": "cells", "models.effects": "income", "models.columns": "income"},
    ],
)
def test_charts_follow_their_controls_and_single_rows_wait_to_be_asked_for(controls, downloaded):
    report = downloaded(open_page("compare", "default", controls, folds=3, models=["lda", "nb"]))
    without, usual, with_rows = report, *(Report(report.result, rows=True, controls=it) for it in ({}, controls))
    assert {line for line in said(with_rows) if line[:1] == "{"} - set(said(usual))
    assert any("--report-rows" in line for line in said(without)) == ("boundaries.mode" in controls)
    assert with_rows.docx()

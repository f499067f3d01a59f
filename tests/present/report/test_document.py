import base64
import re
from html import unescape

import numpy as np
import pytest
from plotly.offline import get_plotlyjs

import engine
from engine.analysis import bootstrap_optimism
from engine.analysis.decisions import verdict_of
from engine.present import Answer, Bullets, Code, decisions
from engine.present.models.learned import full_model_section
from engine.present.report import Report
from engine.present.review import headline_of
from engine.reviews.records import Decision, Review, SignOff, Snapshot
from engine.reviews.view import View
from tests.generate import loans
from tests.said import states

CHAPTERS = [
    "Data and exclusions",
    "Methods",
    "The model in full",
    "Discrimination",
    "Calibration",
    "The threshold and what it costs",
    "Performance by subgroup",
    "Weak slices",
    "Stability",
    "The scorecard",
    "The models compared",
    "Limits",
    "Pointers to TRIPOD+AI",
    "Settings and reproduction",
]


def own_part(result, **options):
    html = Report(result, ["loans.csv"], **options).html()
    assert get_plotlyjs() in html
    return html.replace(get_plotlyjs(), "")


def drawn_numbers(html):
    arrays = (base64.b64decode(text.replace("\\u002f", "/")) for text in re.findall(r'"f4","bdata":"([^"]*)"', html))
    return np.concatenate([np.frombuffer(array, np.float32) for array in arrays])


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (3, {"validation": "loo"}),
        (2, {"validation": "train", "models": ["nb"], "features": ["region"]}),
        (2, {"goal": "cost", "miss_cost": 5, "validation": "holdout", "features": ["ratio"]}),
        (3, {"goal": "cost", "costs": [[0, 1, 1], [4, 0, 1], [2, 2, 0]], "folds": 3}),
    ],
)
def test_it_holds_every_chapter_in_order_and_loads_nothing(classes, settings):
    result = engine.compare(loans(120, classes), "late", **settings)
    html = own_part(result)
    assert verdict_of(result).headline in unescape(html)
    assert re.findall(r"<h2>\d+\. (.*?)</h2>", html) == CHAPTERS
    assert not re.search(r'src=|href="[^#]|url\(|@import', html)
    assert """http-equiv="Content-Security-Policy" content="default-src 'none';""" in html
    assert "\ufdd0" not in html


def test_it_holds_no_rows_unless_asked():
    frame = loans().assign(account=[f"AC-{7000 + i}" for i in range(240)])
    result, incomes = engine.compare(frame, "late"), frame.income.astype(np.float32)
    without, with_rows = own_part(result), own_part(result, rows=True)
    assert "AC-7" not in without
    assert not incomes.isin(drawn_numbers(without)).any()
    assert "AC-7" in with_rows
    assert incomes.isin(drawn_numbers(with_rows)).all()


def test_an_equation_that_is_too_long_to_read_is_left_to_its_spreadsheet():
    for settings, shown in (({}, True), ({"curves": ["income", "ratio"]}, False)):
        result = engine.compare(loans(), "late", models=["logistic"], folds=3, **settings)
        equation = full_model_section(result, "logistic").blocks[-1].blocks[0]
        assert isinstance(equation, Code) if shown else "live formulas" in equation.words


def test_names_stay_text():
    name = "</script><img onerror=alert(1)>"
    frame = loans().rename(columns={"income": name}).replace({"late": {"yes": name}})
    assert "<img" not in own_part(engine.compare(frame, "late"), rows=True)


def opening(report):
    """The first page's answer, and its sentence on what the model catches."""
    blocks = list(report.outline.first_page.walk())
    answer, bullets = (next(block for block in blocks if isinstance(block, kind)) for kind in (Answer, Bullets))
    return f"{answer.headline} {answer.detail}", bullets.lines[1]


def reviewed(result, *sign_offs):
    snapshot = Snapshot(title="Loans", view=View("compare", result.settings), headline=headline_of(result))
    decision = Decision(name="the analyst", model="qda", threshold=0.3, reason="It bends.", sign_offs=sign_offs)
    return Review(snapshot, "sample", None, None, (), (decision,), 0)


def test_it_is_about_the_decision_else_the_users_choice_else_the_recommended_model():
    result = engine.compare(loans(), "late", folds=3)
    assert states(opening(Report(result))[1], 0.5, verdict_of(result).recommended)
    assert states(opening(Report(result, model="nb"))[1], 0.5, "nb")

    answer, catches = opening(
        Report(result, review=reviewed(result, SignOff(name="the lead", approved=True)), model="nb")
    )
    assert catches.startswith(decisions.confusion_text(result.with_settings(threshold=0.3), "qda"))
    assert re.search(r"approved.*the analyst.* UTC.*Approved.*the lead.* UTC", answer)

    answer, catches = opening(
        Report(
            result, review=reviewed(result, SignOff(name="the lead", approved=False, note="Too few rows.")), model="nb"
        )
    )
    assert states(catches, 0.5, "nb")
    assert "Sent back by the lead" in answer


def test_a_moved_population_and_bad_probabilities_reach_the_first_page_and_the_bootstrap_its_chapter():
    later = loans(900, seed=1)
    result = engine.compare(loans(900), "late", test=later.assign(income=later.income + 9_000), models=["lda"])
    report = Report(result, optimism=bootstrap_optimism(result, "lda", 5))
    limits = " ".join(list(report.outline.first_page.walk())[-1].lines)
    assert all(text in limits for text in ("face value", "'income'"))
    assert "5 bootstrap resamples" in report.html()

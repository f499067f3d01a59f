import base64
import re
from html import unescape

import numpy as np
import pytest
from plotly.offline import get_plotlyjs

import engine
from engine.analysis.decisions import verdict_of
from engine.present.report import Report
from tests.generate import loans

CHAPTERS = [
    "Data and exclusions",
    "Methods",
    "The model in full",
    "The models compared",
    "Discrimination",
    "Calibration",
    "The threshold and what it costs",
    "Performance by subgroup",
    "Weak slices",
    "Stability",
    "The scorecard",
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


def test_names_stay_text():
    name = "</script><img onerror=alert(1)>"
    frame = loans().rename(columns={"income": name}).replace({"late": {"yes": name}})
    assert "<img" not in own_part(engine.compare(frame, "late"), rows=True)

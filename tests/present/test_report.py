import base64
import re

import numpy as np
import pytest
from plotly.offline import get_plotlyjs

import engine
from engine.analysis.decisions import verdict_of
from engine.present.report.document import report_html
from tests.generate import loans


def own_part(result, **options):
    html = report_html(result, "loans.csv", **options)
    assert get_plotlyjs() in html
    return html.replace(get_plotlyjs(), "")


def drawn_numbers(html):
    arrays = (base64.b64decode(text.replace("\\u002f", "/")) for text in re.findall(r'"f4","bdata":"([^"]*)"', html))
    return np.concatenate([np.frombuffer(array, np.float32) for array in arrays])


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {}),
        (3, {"validation": "loo"}),
        (2, {"validation": "train", "models": ["nb"], "features": ["region"]}),
        (2, {"goal": "cost", "miss_cost": 5, "validation": "holdout", "features": ["ratio"]}),
        (3, {"goal": "cost", "costs": [[0, 1, 1], [4, 0, 1], [2, 2, 0]]}),
    ],
)
def test_it_holds_every_part_and_loads_nothing(classes, settings):
    result = engine.compare(loans(120, classes), "late", **settings)
    html = own_part(result)
    assert verdict_of(result).headline in html
    assert {"Right and wrong", "The figures", "The data", "Methods", "Settings"} <= set(
        re.findall("<h2>(.*?)</h2>", html)
    )
    assert not re.search(r"(src|href)=|url\(|@import", html)
    assert html == own_part(result)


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

"""The pages ask about counts and survey designs, take the answer in one click, and then show whole rows."""

import re

import pytest

from benchmarks.surveys import DESIGN, survey
from tests.app import checked, errors, go_to, open_page, upload, words
from tests.counts import cross_tabulation

pytestmark = pytest.mark.slow


def opened(frame):
    return upload(open_page("data"), "study.csv", frame.to_csv(index=False).encode())


def press(app, label):
    return checked(next(button for button in app.button if button.label == label).click().run())


@pytest.mark.parametrize(
    ("frame", "answer", "wanted"),
    [
        (survey(people=15), "Yes, use the survey design", DESIGN),
        (cross_tabulation(1000), "Yes, use the counts", {"counts": "n"}),
    ],
)
def test_one_click_accepts_the_design_and_every_page_follows_it(frame, answer, wanted):
    app = press(opened(frame), answer)
    settings = app.session_state.workspace.settings
    assert {name: getattr(settings, name) for name in wanted} == wanted
    assert answer not in [button.label for button in app.button]
    for page in ("compare", "errors", "models", "boundaries", "predict"):
        go_to(app, page)
        assert not errors(app), page
        assert not re.findall(r".{0,30}\d\.\d{9,} .{0,30}", words(app)), page


def test_the_question_is_also_asked_beside_the_results_and_no_makes_them_features():
    app = go_to(opened(survey(people=15)), "compare")
    press(app, "No, they are features")
    assert {"w", "stratum", "unit"} <= {feature.name for feature in app.session_state.workspace.design().features}
    assert "Yes, use the survey design" not in [button.label for button in app.button]

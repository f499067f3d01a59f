"""A credit analyst goes from the cost of a miss to scores for new applicants."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import engine
from engine.reviews.links import link_url
from engine.reviews.view import View
from engine.tables.samples import SAMPLES
from tests.browser import go_to, select, settle
from tests.reviews.steps import download


def figures(page, heading):
    row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=heading, exact=True))
    return [float(cell.split()[0]) for cell in row.get_by_role("cell").all_inner_texts()]


def cells(page, model):
    return page.locator(".matrices table").filter(has_text=model).locator(".count")


def marker_places(page):
    """Of the dots on the curves, in pixels."""
    places = "dots => dots.flatMap(dot => [dot.getCTM().e, dot.getCTM().f])"
    return page.locator(".dot").evaluate_all(places)


@pytest.mark.parametrize("look", [{}, {"width": 390, "has_touch": True, "color_scheme": "dark"}], ids=["desk", "phone"])
def test_the_slider_redraws_while_held_and_the_server_confirms(server, visitor, look):
    page = visitor(f"{server.url}/errors", **look)
    credit = engine.load_sample("default")
    result = engine.compare(credit, "default", features=["balance", "student"], threshold=0.2).to_dict()["models"]
    counts = [f"{count:,}" for row in result["lda"]["confusion"] for count in row]
    slider, before, address = page.get_by_role("slider", name="Flag a row"), marker_places(page), page.url
    slider.hover()
    box = slider.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 8 + 0.2 * (box["width"] - 16), box["y"] + box["height"] / 2, steps=5)
    expect(cells(page, "LDA")).to_have_text(counts)
    caught = result["logistic"]["confusion"][1][1]
    expect(page.locator(".ff-answer")).to_contain_text(f"At 0.20, logistic regression catches {caught} of 333")
    held = marker_places(page)
    assert page.url == address
    assert held != pytest.approx(before, abs=5)

    page.mouse.up()
    expect(page).to_have_url(re.compile("threshold=0.2"))
    settle(page)
    expect(cells(page, "LDA")).to_have_text(counts)
    assert marker_places(page) == pytest.approx(held, abs=1.5)

    for _ in range(3):
        slider.press("ArrowRight")
    expect(page).to_have_url(re.compile("threshold=0.23"))
    page.get_by_role("spinbutton", name="Exact threshold").fill("0.5")
    page.keyboard.press("Enter")
    expect(slider).to_have_value("0.5")
    expect(page.locator(".ff-answer")).to_contain_text("At 0.50")


def test_every_figure_at_a_goals_threshold_is_what_that_threshold_gives(server, visitor):
    settings = {"goal": "cost", "miss_cost": 10, "models": ["lda"]}
    chosen = engine.compare(engine.load_sample("breast-cancer"), **settings)
    rows = chosen.predictions()
    flagged = rows[f"lda:{chosen.positive}"] > chosen.thresholds["lda"]
    counts = pd.crosstab(rows["truth"] == chosen.positive, flagged).to_numpy()
    assert counts.tolist() != chosen.to_dict()["models"]["lda"]["confusion"]
    view = View("errors", SAMPLES["breast-cancer"].settings.replace(**settings), (), "breast-cancer")
    page = visitor(link_url(server.url, view))
    expect(cells(page, "LDA")).to_have_text([str(count) for count in counts.ravel()])
    expect(page.locator(".ff-answer")).to_contain_text(f"wrongly flags {counts[0, 1]} of")
    expect(page.locator(".ff-answer")).to_contain_text("On new rows")
    cells(page, "LDA").nth(1).click()
    expect(page.get_by_test_id("stMain")).to_contain_text(f"{counts[0, 1]} rows that LDA wrongly flags")


def touch(page, x, y):
    """A press with the tremor of a real hand."""
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 1, y)
    page.mouse.up()
    settle(page)


def test_a_goals_threshold_survives_the_sliders_and_the_switch_to_by_hand(server, visitor, tmp_path):
    settings = {"goal": "recall", "min_recall": 0.98, "models": ["lda"]}
    chosen = engine.compare(engine.load_sample("default"), "default", features=["balance", "student"], **settings)
    threshold = chosen.thresholds["lda"]
    assert abs(threshold - round(threshold, 3)) > 1e-5
    page = visitor(link_url(server.url, View("errors", SAMPLES["default"].settings.replace(**settings), (), "default")))
    counts, slider = cells(page, "LDA").all_inner_texts(), page.get_by_role("slider", name="Flag a row")
    box = slider.bounding_box()
    touch(page, box["x"] + 8 + threshold * (box["width"] - 16), box["y"] + box["height"] / 2)
    expect(cells(page, "LDA")).to_have_text(counts)
    assert "goal=recall" in page.url
    select(page, "Choose the threshold", "By hand, with the slider")
    assert "goal=recall" not in page.url
    expect(cells(page, "LDA")).to_have_text(counts)

    go_to(page, "Predict")
    page.get_by_role("slider", name="Flag a row").focus()
    box = page.get_by_test_id("stMain").get_by_test_id("stSliderThumbValue").bounding_box()
    touch(page, box["x"] + box["width"] / 2, box["y"] + box["height"] + 6)
    saved = engine.FittedModel.load(download(page, "Download the model", tmp_path))
    assert saved.contents.threshold == pytest.approx(threshold, rel=1e-9)
    page.get_by_role("slider", name="Flag a row").press("ArrowRight")
    expect(page).to_have_url(re.compile(rf"threshold={int(1000 * threshold + 1) / 1000}(&|$)"))


def test_from_costs_to_scored_applicants(server, visitor, tmp_path):
    credit = engine.load_sample("default")
    expected = engine.compare(credit, "default", features=["balance", "student"], goal="cost", miss_cost=10)
    page = visitor(f"{server.url}/errors")
    main = page.get_by_test_id("stMain")
    select(page, "Choose the threshold", "Least cost")
    page.get_by_role("spinbutton", name="Cost of a miss").fill("10")
    page.keyboard.press("Enter")
    expect(main).to_contain_text("with a miss at 10 and a false alarm at 1")
    settle(page)
    assert figures(page, "Threshold") == pytest.approx(list(expected.thresholds.values()), abs=1e-3)
    assert figures(page, "Cost per row to expect on new rows") == pytest.approx(
        expected.metrics()["cost"].tolist()[:4], abs=1e-3
    )

    missed = expected.predictions().query("truth == 'Yes' and lda_predicted == 'No'")
    cells(page, "LDA").nth(2).click()
    expect(main).to_contain_text(f"{len(missed)} rows of 'Yes' that LDA misses")
    settle(page)
    listed = pd.read_csv(download(page, "Download these rows", tmp_path))
    assert sorted(listed["line"]) == (missed["line"] + 1).tolist()  # the file has a header, and the frame does not
    assert listed["income"].tolist() == pytest.approx(credit["income"][listed["line"] - 2].tolist())

    page.get_by_role("tab", name="Threshold").click()
    expect(main).to_contain_text("Cost by threshold")
    settle(page)
    cells(page, "LDA").nth(2).click()
    expect(main).to_contain_text("that LDA misses")

    go_to(page, "Predict")
    applicants = pd.DataFrame({"name": list("ABCD"), "student": "No", "balance": [300, 1700, 2300, 23_000]})
    applicants.to_csv(tmp_path / "applicants.csv", index=False)
    main.locator("input[type=file]").set_input_files(tmp_path / "applicants.csv")
    expect(main).to_contain_text("LDA flags 3 of the 4 rows")
    expect(main).to_contain_text("'balance' is far outside its training range")
    scored = pd.read_csv(download(page, "Download the scored rows", tmp_path))
    assert scored["lda_predicted"].tolist() == ["No", "Yes", "Yes", "Yes"]
    assert expected.thresholds["lda"] < scored["lda:Yes"][1] < 0.5
    saved = engine.FittedModel.load(download(page, "Download the model", tmp_path))
    assert saved.contents.threshold == pytest.approx(expected.thresholds["lda"])
    assert saved.predict(applicants)["lda:Yes"].tolist() == pytest.approx(scored["lda:Yes"].tolist())

"""A credit analyst goes from the cost of a miss to scores for new applicants."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import engine
from tests.browser import go_to, select, settle


def download(page, label, path):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    started.value.save_as(path)
    return path


def figures(page, heading):
    row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=heading, exact=True))
    return [float(cell.split()[0]) for cell in row.get_by_role("cell").all_inner_texts()]


def click_missed_cell_of_lda(page):
    cell = page.locator(".js-plotly-plot").nth(1).locator(".textpoint").nth(2).bounding_box()
    page.mouse.move(cell["x"], cell["y"])
    expect(page.locator(".hovertext")).to_contain_text("'Yes' predicted as 'No'")
    page.mouse.click(cell["x"], cell["y"])


def test_from_costs_to_scored_applicants(server, visitor, tmp_path):
    credit = engine.load_sample("default")
    expected = engine.compare(credit, "default", features=["balance", "student"], goal="cost", miss_cost=10)
    page = visitor(server.url)
    main = page.get_by_test_id("stMain")
    go_to(page, "Error analysis")
    select(page, "Choose the threshold", "Least cost")
    page.get_by_label("Cost of a miss").fill("10")
    page.keyboard.press("Enter")
    expect(main).to_contain_text("with a miss at 10 and a false alarm at 1")
    settle(page)
    assert figures(page, "Threshold") == pytest.approx(list(expected.thresholds.values()), abs=1e-3)
    assert figures(page, "Cost per row") == pytest.approx(expected.metrics()["cost"].tolist()[:4], abs=1e-3)

    missed = expected.predictions().query("truth == 'Yes' and lda_predicted == 'No'")
    click_missed_cell_of_lda(page)
    expect(main).to_contain_text(f"{len(missed)} rows of 'Yes' that LDA misses")
    settle(page)
    listed = pd.read_csv(download(page, "Download these rows", tmp_path / "missed.csv"))
    assert sorted(listed["line"]) == (missed["line"] + 1).tolist()  # the file has a header, and the frame does not
    assert listed["income"].tolist() == pytest.approx(credit["income"][listed["line"] - 2].tolist())

    page.get_by_role("tab", name="Threshold").click()
    expect(main).to_contain_text("Click a cell")
    settle(page)
    click_missed_cell_of_lda(page)
    expect(main).to_contain_text("that LDA misses")

    go_to(page, "Predict")
    applicants = pd.DataFrame({"name": list("ABCD"), "student": "No", "balance": [300, 1700, 2300, 23_000]})
    applicants.to_csv(tmp_path / "applicants.csv", index=False)
    main.locator("input[type=file]").set_input_files(tmp_path / "applicants.csv")
    expect(main).to_contain_text("LDA flags 3 of the 4 rows")
    expect(main).to_contain_text("'balance' is far outside its training range")
    scored = pd.read_csv(download(page, "Download the scored rows", tmp_path / "scored.csv"))
    assert scored["lda_predicted"].tolist() == ["No", "Yes", "Yes", "Yes"]
    assert expected.thresholds["lda"] < scored["lda:Yes"][1] < 0.5
    saved = engine.FittedModel.load(download(page, "Download the model", tmp_path / "lda.json"))
    assert saved.contents.threshold == pytest.approx(expected.thresholds["lda"])
    assert saved.predict(applicants)["lda:Yes"].tolist() == pytest.approx(scored["lda:Yes"].tolist())

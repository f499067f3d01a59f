"""What the Boundaries tab draws is true of new rows, and holds every row."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score

from tests.browser import go_to, select, settle, upload
from tests.reviews.steps import open_tab


def opened(server, visitor, frame, path):
    frame.to_csv(path, index=False)
    page = visitor(f"{server.url}/data")
    upload(page, path)
    go_to(page, "Compare")
    open_tab(page, "Boundaries")
    return page


def markers(page):
    """The markers in the first model's chart: their trace's name, their place in pixels, and whether it is in frame."""
    read = """chart => {
        const frame = chart.getBoundingClientRect();
        return [...chart.querySelectorAll(".point")].map(point => {
            const {x, y} = point.getBoundingClientRect(), name = point.closest(".trace").__data__[0].trace.name;
            return {name, x, y, visible: x > frame.left && x < frame.right && y > frame.top && y < frame.bottom};
        });
    }"""
    chart = page.locator(".js-plotly-plot").first
    expect(chart.locator(".point").first).to_be_attached()
    return pd.DataFrame(chart.evaluate(read))


def test_noise_looks_like_noise(server, visitor, tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 1000)).round(3)).add_prefix("gene")
    page = opened(server, visitor, noise.assign(outcome=["ill", "well"] * 40), tmp_path / "noise.csv")
    for mode in ("These columns only", "All columns, others at average", "Best view of all"):
        page.get_by_text(mode, exact=True).click()
        settle(page)
        drawn = markers(page)
        rows = drawn[drawn["name"] != "Mistakes"]
        assert len(rows) == 80
        assert 0.3 < roc_auc_score(rows["name"], rows["x"]) < 0.7
        assert 25 < len(drawn) - len(rows) < 55


def test_a_log_axis_is_off_for_a_column_with_negatives_and_no_row_vanishes(server, visitor, tmp_path):
    random, late = np.random.default_rng(0), np.arange(450) % 2
    columns = {"income": random.lognormal(10 + late), "age": random.normal(40 + 3 * late, 5)}
    frame = pd.DataFrame(columns | {"change": random.normal(0.3 * late - 0.3), "late": np.where(late, "yes", "no")})
    page = opened(server, visitor, frame, tmp_path / "loans.csv")
    select(page, "Across", "income")
    page.get_by_text("Log axis across").click()
    settle(page)
    for column, axis in (("change", "linear"), ("income", "log")):
        select(page, "Across", column)
        assert page.locator(".js-plotly-plot").first.evaluate("chart => chart._fullLayout.xaxis.type") == axis
        assert markers(page).query("name != 'Mistakes'")["visible"].sum() == 450
        expect(page.locator(".ff-answer")).to_contain_text("of the 450 rows")

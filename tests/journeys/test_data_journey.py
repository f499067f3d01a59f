"""The Data page's remedies and pictures, and a test file's sheet."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser import go_to, select, upload


def visits(seed):
    """Six near-identical rows for each patient, with a code for missing and one absurd amount."""
    random = np.random.default_rng(seed)
    people = pd.DataFrame(random.normal(50, 5, (40, 4)), columns=["weight", "pulse", "glucose", "cost"])
    people = people.assign(patient=[f"P{seed}-{n}" for n in range(40)], outcome=random.choice(["ill", "well"], 40))
    frame = people.loc[people.index.repeat(6)].reset_index(drop=True)
    frame.iloc[:, :4] += random.normal(0, 0.2, (240, 4))
    frame.loc[:17, "glucose"], frame.loc[100, "cost"] = -999, 4.2e7
    return frame


def test_from_a_clinics_workbook_to_an_honest_measure(server, visitor, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "clinic.xlsx") as book:
        visits(0).to_excel(book, sheet_name="development", index=False)
        visits(1).iloc[:90].to_excel(book, sheet_name="external", index=False)
    page = visitor(f"{server.url}/data")
    main = page.get_by_test_id("stMain")
    upload(page, path)
    page.get_by_role("button", name="in 'glucose' as missing").click()
    expect(main).not_to_contain_text("-999")
    page.get_by_role("tab", name="By class").click()
    expect(page.locator(".js-plotly-plot", has_text="cost")).to_contain_text("1 row beyond this range")

    go_to(page, "Compare")
    page.get_by_role("button", name="Keep each 'patient' together").click()
    expect(main).to_contain_text("grouped by 'patient'")

    select(page, "Measure on", "A separate test file")
    page.get_by_test_id("stSidebar").locator("input[type=file]").set_input_files(path)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("sheet 'development'")
    select(page, "Sheet", "external")
    expect(main).to_contain_text("Measured on 90 held-out rows")

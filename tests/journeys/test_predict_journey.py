"""An analyst opens a saved model, scores one sheet of a workbook, and validates the model on it."""

import csv

import pandas as pd
from playwright.sync_api import expect

import engine
from tests.browser import reload, select, settle


def test_a_saved_model_scores_a_chosen_sheet_and_is_validated_on_it(server, visitor, tmp_path):
    credit = engine.load_sample("default")
    result = engine.compare(credit[:3000], "default", models=["lda"], threshold=0.2)
    engine.FittedModel.from_comparison(result).save(tmp_path / "lda.json")
    (tmp_path / "bad.json").write_text("{}")
    later = credit[3000:3400].assign(
        balance=credit["balance"] + 500, opened="03/04/2024", account="1234567890123456789"
    )
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        credit[:400].drop(columns="balance").to_excel(book, sheet_name="Draft", index=False)
        later.to_excel(book, sheet_name="Later", index=False)

    page = visitor(f"{server.url}/predict")
    main = page.get_by_test_id("stMain")

    def give(place, name, expected):
        main.locator("input[type=file]").nth(place).set_input_files(tmp_path / name)
        expect(main).to_contain_text(expected)
        settle(page)

    main.get_by_text("A saved model", exact=True).click()
    settle(page)
    give(0, "bad.json", "not a saved Fourfold model")
    expect(main).not_to_contain_text("Opened bad.json")
    give(0, "lda.json", "Opened lda.json")
    give(1, "book.xlsx", "lacks 'balance'")
    select(page, "Sheet", "Later")
    expect(main).to_contain_text("of the 400 rows in book.xlsx")
    expect(main).to_contain_text("have shifted")

    main.get_by_text("Add the main reasons").click()
    settle(page)
    with page.expect_download() as started:
        page.get_by_role("button", name="Download the scored rows").click()
    rows = list(csv.DictReader(started.value.path().read_text("utf-8-sig").splitlines()))
    assert {(row["opened"], row["account"]) for row in rows} == {("03/04/2024", "1234567890123456789")}
    assert {row["reason_1"] for row in rows if row["lda_predicted"] == "Yes"} == {"balance is high"}

    page.get_by_role("tab", name="Validate on later rows").click()
    page.get_by_role("button", name="Use book.xlsx").click()
    caught = sum(row["lda_predicted"] == row["default"] == "Yes" for row in rows)
    expect(main.locator(".ff-answer")).to_contain_text(f"catches {caught} of {(later['default'] == 'Yes').sum()} 'Yes'")

    later.drop(columns="default").to_csv(tmp_path / "unknown.csv", index=False)
    give(1, "unknown.csv", "lacks 'default'")
    page.get_by_role("tab", name="A file").click()
    expect(main).to_contain_text("of the 400 rows in book.xlsx")
    page.get_by_role("tab", name="Validate on later rows").click()
    settle(page)

    riskier = pd.concat([credit[3000:], credit[3000:].query("default == 'Yes'")], ignore_index=True)
    riskier.assign(opened=[f"2025-{k % 6 + 1:02}-15" for k in riskier.index]).to_csv(tmp_path / "2025.csv", index=False)
    give(1, "2025.csv", "Recalibrate it")
    reload(page)
    expect(main).to_contain_text("Recalibrate it", timeout=60_000)
    expect(main).to_contain_text("By month")
    settle(page)
    with page.expect_download() as started:
        page.get_by_role("button", name="Download the new version").click()
    assert (
        engine.FittedModel.load(started.value.path()).parent
        == engine.FittedModel.load(tmp_path / "lda.json").fingerprint
    )
    stranger = visitor(page.url).get_by_test_id("stMain")
    expect(stranger).to_contain_text("Open a saved model to score")

    credit[2000:3500].to_csv(tmp_path / "overlap.csv", index=False)
    give(1, "overlap.csv", "of these 1,500 rows")
    expect(page.locator(".ff-answer")).to_contain_text("learned from about")
    expect(page.locator(".ff-answer")).not_to_contain_text("AUC")

"""A raw loan export becomes the modelling table by clicks alone, and stays so through a reload and for a colleague."""

import re

from playwright.sync_api import expect

from tests.browser import go_to, reload, settle, upload
from tests.generate import loan_book


def press(page, name, within=None):
    (within or page).get_by_text(name, exact=True).first.click()
    settle(page)


def test_from_a_raw_export_to_a_shared_analysis(server, visitor, tmp_path):
    (book := loan_book(1500)).to_csv(path := tmp_path / "book.csv", index=False)
    ended = book[book["status"] != "Current"]
    page = visitor(f"{server.url}/data")
    main, flow = page.get_by_test_id("stMain"), page.locator(".ff-flow")
    upload(page, path)

    press(page, "Outcome")
    for label, role in [("Charged Off", "Event"), ("Default", "Event"), ("Current", "Leave out")]:
        press(page, role, page.get_by_role("radiogroup", name=label))
    expect(main.locator(".ff-table")).to_contain_text(str((ended["status"] != "Fully Paid").sum()))
    press(page, "Predict this outcome")
    expect(flow).to_contain_text(f"{len(ended):,} rows used")

    press(page, "Rows (1)")
    page.get_by_role("spinbutton", name="Value").fill("2000")
    page.keyboard.press("Enter")
    kept = int((ended["amount"] >= 2000).sum())
    expect(main).to_contain_text(f"Keeps {kept:,} of {len(ended):,} rows")
    page.get_by_text("Add this condition").dblclick()
    expect(flow).to_contain_text(f"{kept:,} rows used")

    press(page, "New columns (1)")
    press(page, "Add this column")
    expect(main).to_contain_text('amount per yearly income = amount / "yearly income"')
    main.get_by_test_id("stCheckbox").filter(has_text="recovered").locator("label").click()
    answer = f"{kept:,} rows to predict 'outcome' from 5 features"
    expect(page.locator(".ff-answer")).to_contain_text(answer)

    reload(page)
    expect(page.locator(".ff-answer")).to_contain_text(answer)
    expect(main).to_contain_text("Rows (2)")

    page.get_by_role("button", name="Share").first.click()
    page.get_by_role("button", name="Create the link").click()
    link = page.get_by_role("dialog").locator("code", has_text="review=").first.inner_text()
    colleague = visitor(link)
    expect(colleague.locator(".ff-answer").first).to_contain_text(answer)

    later = loan_book(1500, seed=1).assign(fees=lambda it: it.index % 89 / 7)
    later.to_csv(path := tmp_path / "next.csv", index=False)
    page.keyboard.press("Escape")
    upload(page, path)
    kept = int(((later["status"] != "Current") & (later["amount"] >= 2000)).sum())
    expect(page.locator(".ff-answer")).to_contain_text(f"{kept:,} rows to predict 'outcome' from 5 features")
    reload(page)
    go_to(page, "Compare")
    expect(main).to_contain_text(re.compile(r"0\.\d{3} → 0\.\d{3}"))

"""Reloads, dropped connections, other tabs and other browsers, and changes of mind."""

import pandas as pd
from playwright.sync_api import expect

from tests.browser import Server, go_to, reload, select, settle, upload
from tests.generate import loans


def main(page):
    return page.get_by_test_id("stMain")


def sidebar(page):
    return page.get_by_test_id("stSidebar")


def at_work(visitor, url, folder):
    """A visitor with their own table, one feature fewer and a holdout, on Compare."""
    loans().to_csv(folder / "loans.csv", index=False)
    page = visitor(f"{url}/data")
    upload(page, folder / "loans.csv")
    page.get_by_role("button", name="Remove ratio").click()
    settle(page)
    select(page, "Measure on", "A random holdout")
    go_to(page, "Compare")
    expect(main(page)).to_contain_text("a random 25%")
    return page, page.locator(".ff-answer").first.text_content()


def test_an_upload_returns_to_its_own_browser_alone_until_it_is_forgotten(server, visitor, tmp_path):
    page, answer = at_work(visitor, server.url, tmp_path)
    reload(page)
    expect(page.locator(".ff-answer").first).to_have_text(answer)
    expect(sidebar(page)).to_contain_text("loans.csv")

    stranger = visitor(page.url)
    expect(main(stranger)).to_contain_text("An address gives no access to a table")
    assert "loans" not in stranger.locator("body").inner_text()
    stranger.close()

    second = page.context.new_page()
    second.goto(page.url)
    expect(second.locator(".ff-answer").first).to_have_text(answer)
    select(second, "Measure on", "Leave-one-out")
    reload(page)
    expect(main(page)).to_contain_text("a random 25%")
    second.close()

    go_to(page, "Data")
    select(page, "Or try a sample", "Iris")
    page.get_by_role("button", name="Keep my table").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(main(page)).to_contain_text("until 60 minutes after")
    expect(sidebar(page)).to_contain_text("loans.csv")
    settle(page)
    address = page.url
    page.get_by_role("button", name="Forget my uploads").click()
    expect(sidebar(page)).to_contain_text("Credit default")
    reload(page, address)
    expect(main(page)).to_contain_text("this browser does not have")


def test_a_dropped_connection_restores_the_table_and_a_restart_asks_for_the_file(browser, visitor, tmp_path):
    with Server(tmp_path, STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL="0") as server:
        page, answer = at_work(visitor, server.url, tmp_path)
        page.add_init_script(
            "window.WebSocket = class extends WebSocket { constructor(...it) { super(...it); window.socket = this } }"
        )
        reload(page)
        expect(page.locator(".ff-answer").first).to_have_text(answer)
        address = page.url
        page.evaluate("window.lost = socket; socket.close()")
        page.wait_for_function("socket !== lost && socket.readyState === 1")
        settle(page)
        select(page, "Measure on", "Leave-one-out")
        expect(main(page)).to_contain_text("(leave-one-out)")
        select(page, "Measure on", "A random holdout")
        go_to(page, "Data")
        expect(main(page)).to_contain_text("loans.csv: 240 rows to predict 'late' from 2 features")
        go_to(page, "Compare")
        assert page.url != address  # a new session names the tab anew

        server.stop()
        server.start()
        page.reload()
        expect(main(page)).to_contain_text("The server no longer has loans.csv")
        main(page).locator("input[type=file]").set_input_files(tmp_path / "loans.csv")
        expect(page.locator(".ff-answer").first).to_have_text(answer)
        page.close()


def test_setting_a_control_back_restores_the_result(server, visitor):
    page = visitor(server.url)
    answer = page.locator(".ff-answer").first.text_content()
    select(page, "Measure on", "Later rows (split in time)")
    expect(sidebar(page)).to_contain_text("Until one is chosen")
    select(page, "Time column", "balance")
    expect(page.locator(".ff-answer").first).not_to_have_text(answer)
    select(page, "Measure on", "Cross-validation")
    expect(page.locator(".ff-answer").first).to_have_text(answer)


def test_another_sheet_keeps_the_choices_and_an_identifier_leaves_edited_features(server, visitor, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"branch": [1, 2, 3] * 80}).join(loans()).to_excel(book, sheet_name="first", index=False)
        loans(90).replace({"yes": "bad", "no": "good"}).to_excel(book, sheet_name="second", index=False)
    page = visitor(f"{server.url}/data")
    upload(page, tmp_path / "book.xlsx")
    select(page, "Positive class", "no")
    select(page, "Measure on", "A random holdout")
    page.get_by_role("button", name="Remove ratio").click()
    expect(main(page)).to_contain_text("from 3 features")
    page.get_by_role("tab", name="Columns").click()
    select(page, "Column to correct", "branch")
    page.locator(".st-key-data-type").get_by_role("combobox").click()
    page.get_by_role("option", name="Identifier").click()
    expect(main(page)).to_contain_text("240 rows to predict 'late' from 2 features")
    page.get_by_role("tab", name="How the file was read").click()
    select(page, "Sheet", "second")
    expect(main(page)).to_contain_text("90 rows to predict 'late' from 2 features")
    expect(main(page)).to_contain_text("This table has no 'branch'")
    go_to(page, "Compare")
    expect(main(page)).to_contain_text("held-out rows (a random 2")
    go_to(page, "Data")
    select(page, "Sheet", "first")
    expect(main(page)).to_contain_text("240 rows to predict 'late' from 2 features")
    go_to(page, "Compare")
    expect(main(page)).to_contain_text("whether 'late' is 'no'")

"""Walk the manual's jobs in a browser, click by click, and take their pictures: python3 run.py screenshots"""

import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator, Page, sync_playwright

from docs.examples import write_examples
from tests.browser import Server, go_to, launch, select, settle, upload

PICTURES = Path(__file__).parent / "pictures"
WIDTH, HEIGHT, SIDEBAR = 1280, 800, 280
TALL = 3000  # holds all that a picture needs, with no scrolling


def click(page: Page, target: Locator) -> None:
    target.first.click()
    settle(page)


def press(page: Page, name: str, role: str = "button") -> None:
    click(page, page.get_by_role(role, name=name))


def choose(page: Page, text: str) -> None:
    click(page, page.get_by_text(text, exact=True))


def enter(page: Page, label: str, value: str, role: str = "textbox") -> None:
    box = page.get_by_role(role, name=label).first
    box.fill(value)
    box.press("Enter")
    settle(page)


def picture(page: Page, name: str, start: str | None = None, height: int = HEIGHT) -> None:
    """The top of the window, or the main column from the text `start` down."""
    page.mouse.move(0, 0)
    page.evaluate("document.activeElement.blur(); document.querySelector('[data-testid=stMain]').scrollTo(0, 0)")
    settle(page)
    left, top = 0, 0
    if start:
        left, top = SIDEBAR, page.get_by_text(start).locator("visible=true").first.bounding_box()["y"] - 16
    taken = page.screenshot(clip={"x": left, "y": top, "width": WIDTH - left, "height": height})
    image = Image.open(io.BytesIO(taken)).convert("RGB").quantize(256, kmeans=2)
    image.save(PICTURES / f"{name}.png", optimize=True)


def lender(page: Page, tables: Path) -> None:
    go_to(page, "Data")
    upload(page, tables / "loans.csv")
    choose(page, "Outcome")
    choose(page, "Event")
    click(page, page.get_by_text("Leave out", exact=True).nth(1))
    enter(page, "Name", "bad")
    press(page, "Predict this outcome")
    picture(page, "lender-outcome", "Prepare the table", 335)
    click(page, page.get_by_text("is other than 0"))
    click(page, page.get_by_text("New columns"))
    select(page, "Divide", "amount")
    select(page, "By", "income")
    enter(page, "Name", "burden")
    press(page, "Add this column")
    select(page, "Measure on", "Later rows (split in time)")
    enter(page, "Test from", "2023-01-01")
    go_to(page, "Models")
    press(page, "Scorecard", "tab")
    picture(page, "lender-scorecard", "add the points of one bin", 535)
    press(page, "Add the scorecard to the comparison")
    go_to(page, "Error analysis")
    select(page, "Choose the threshold", "Least cost")
    enter(page, "Cost of a miss", "5", "spinbutton")
    picture(page, "lender-cost", "Choose the threshold", 605)
    go_to(page, "Predict")
    press(page, "Validate on later rows", "tab")
    page.get_by_test_id("stMain").locator("input[type=file]").last.set_input_files(tables / "loans-2024.csv")
    page.get_by_text("Recalibrate as a new version").wait_for()
    picture(page, "lender-later", "By month", 425)


def clinical_study(page: Page, tables: Path) -> None:
    go_to(page, "Data")
    upload(page, tables / "cohort.csv")
    picture(page, "clinic-data", height=775)
    press(page, "-999")
    choose(page, "Rows")
    select(page, "Keep the rows where", "age")
    enter(page, "Value", "18", "spinbutton")
    press(page, "Add this condition")
    press(page, "Columns", "tab")
    choose(page, "Blanks")
    press(page, "Use multiple imputation")
    go_to(page, "Models")
    press(page, "What each learned", "tab")
    choose(page, "Change a unit or a reference level")
    select(page, "Column", "smoking")
    select(page, "Reference level", "never")
    picture(page, "clinic-odds", "multiplies the odds", 578)
    go_to(page, "Error analysis")
    press(page, "Probabilities", "tab")
    picture(page, "clinic-calibration", "no clear gap", 535)


def wide_table(page: Page, tables: Path) -> None:
    go_to(page, "Data")
    upload(page, tables / "genes.csv")
    go_to(page, "Compare")
    picture(page, "wide-warning", "Which model predicts", 905)
    press(page, "together")
    press(page, "Find a smaller model")
    picture(page, "wide-smaller", "With 2 columns", 660)
    press(page, "Use at most 2 columns")
    go_to(page, "Compare")
    press(page, "History", "tab")
    picture(page, "wide-history", "runs were tried", 540)


def lesson(page: Page, tables: Path) -> None:
    page.set_viewport_size({"width": WIDTH, "height": HEIGHT})  # the first screen fits itself to the window
    picture(page, "compare")
    page.set_viewport_size({"width": WIDTH, "height": TALL})
    go_to(page, "Error analysis")
    enter(page, "Exact threshold", "0.2", "spinbutton")
    go_to(page, "Compare")
    picture(page, "lesson-threshold", "Threshold for", 610)
    go_to(page, "Data")
    select(page, "Or try a sample", "Penguins")
    go_to(page, "Compare")
    press(page, "Boundaries", "tab")
    picture(page, "lesson-boundaries", "A mistake", 875)
    go_to(page, "Lab")
    select(page, "Start from", "Unequal covariance")
    picture(page, "lesson-lab", "True (Bayes) boundary", 385)
    select(page, "Start from", "A mixture that none can fit")
    press(page, "Send to the other pages")
    go_to(page, "Compare")
    press(page, "Overview", "tab")
    choose(page, "Tuned")
    picture(page, "lesson-tuned", "Threshold for", 610)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Server(scratch) as server, sync_playwright() as playwright:
        write_examples(tables := Path(scratch) / "examples")
        browser = launch(playwright)
        for job in (lender, clinical_study, wide_table, lesson):
            page = browser.new_page(viewport={"width": WIDTH, "height": TALL})
            page.goto(server.url)
            settle(page)
            job(page, tables)
            page.close()


if __name__ == "__main__":
    main()

"""Take the manual's pictures again: python3 run.py screenshots"""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from engine.reviews import View, link_url
from engine.settings import Settings
from engine.tables import SAMPLES
from engine.tables.forms import Event
from tests.browser import Server, launch, settle

FOLDER = Path(__file__).parent / "pictures"
CREDIT = SAMPLES["default"].settings.replace(features=None)
# Each picture's view of a sample, and its height in pixels.
ONE_SPECIES = Settings(
    target="outcome",
    derive={"outcome": Event("species", ("Chinstrap",), ("Adelie",)).formula()},
    where=["species NOT IN ('Gentoo')", "sex IS NOT NULL"],
)
PICTURES = {
    "compare": (View("compare", CREDIT, (), "default"), 900),
    "data": (View("data", SAMPLES["penguins"].settings, (), "penguins"), 760),
    "recipe": (View("data", ONE_SPECIES, (("data.recipe", "outcome"),), "penguins"), 1150),
    "threshold": (View("errors", CREDIT.replace(goal="cost", miss_cost=10), (), "default"), 760),
    "boundaries": (View("boundaries", SAMPLES["penguins"].settings, (), "penguins"), 1000),
    "model": (View("models", CREDIT, (("models.tab", "learned"),), "default"), 900),
    "scorecard": (View("models", CREDIT, (("models.tab", "scorecard"),), "default"), 1150),
}

with tempfile.TemporaryDirectory() as scratch, Server(scratch) as server, sync_playwright() as playwright:
    browser = launch(playwright)
    for name, (view, height) in PICTURES.items():
        page = browser.new_page(viewport={"width": 1280, "height": height})
        page.goto(link_url(server.url, view))
        settle(page)
        page.screenshot(path=FOLDER / f"{name}.png")
        page.close()

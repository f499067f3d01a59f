"""WCAG 2.1 AA, as far as axe can tell, on every page and in both themes."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from engine.reviews.view import PAGE_TITLES
from tests.browser import go_to, settle
from ui.navigation import MENU

RULES = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], "resultTypes": ["violations"]}


def violations(page):
    found = Axe().run(page, options=RULES).response["violations"]
    return [(rule["id"], node["html"][:220], node["failureSummary"][:220]) for rule in found for node in rule["nodes"]]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_page_and_tab_meets_the_guidelines(server, visitor, theme):
    page, found = visitor(server.url, color_scheme=theme), {}
    for name in MENU:
        go_to(page, PAGE_TITLES[name])
        tabs = page.get_by_role("tab").count()
        assert tabs <= 4, name
        for place in range(tabs or 1):
            if place:
                page.get_by_role("tab").nth(place).click()
                settle(page)
            page.mouse.move(0, 0)
            found[name, place] = violations(page)
    assert not any(found.values()), "\n".join(f"{where}: {rule}" for where, rules in found.items() for rule in rules)

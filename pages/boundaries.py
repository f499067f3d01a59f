"""The address of Compare's Boundaries tab, which links and reviews hold."""

from ui.compare import compare_tabs
from ui.page import page

with page("boundaries") as work:
    compare_tabs(work, "boundaries")

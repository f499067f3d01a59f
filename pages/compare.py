"""Compare: which model, and by how much."""

from ui.compare import compare_tabs
from ui.page import page

with page("compare") as work:
    compare_tabs(work, "overview")

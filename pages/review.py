from ui.page import page

with page("review"):
    pass

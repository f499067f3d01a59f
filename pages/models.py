from ui.page import page

with page("models"):
    pass

from ui.page import page

with page("lab"):
    pass

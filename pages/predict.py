from ui.page import page

with page("predict"):
    pass

"""What an author and their colleagues do, without a browser."""

from urllib.parse import parse_qsl

import pytest

from engine.reviews import link_query
from tests.app import checked, go_to, new_app, upload
from tests.generate import loans
from tests.reviews.examples import account
from ui import show

DATA = loans().assign(account=[f"AC-{7000 + i}" for i in range(240)]).to_csv(index=False).encode()
NOT_SIGNED_IN = {"is_logged_in": False}


def person(role, *domain, **claims):
    return account(role, *domain, **claims) | {"is_logged_in": True}


def visit(page, link=None, user=None, browser=None, records=None):
    """A new tab. `link` is a stored link or an address's query, and `user` is what st.user holds."""
    app = new_app(link or {} if link is None or isinstance(link, dict) else link_query(link))
    app.user = user or {}
    if browser:
        app.session_state["browser_id"] = browser
    if records:
        app.session_state["browser_records"] = dict(records)
    return go_to(app, page)


def reload(app, page, user=None):
    """A new session, with only what the browser keeps."""
    kept = app.session_state["browser_id"], app.session_state["browser_records"]
    return visit(page, dict(app.query_params), user or app.user, *kept)


def analyst(user=None):
    """Someone who has uploaded a table and set a threshold."""
    return set_threshold(go_to(upload(visit("data", user=user), "loans.csv", DATA), "errors"), 0.3)


def set_threshold(app, threshold):
    return checked(app.number_input("setting.threshold").set_value(threshold).run())


def opened(app):
    return app.session_state.reviews.opened


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def press(app, label):
    return checked(labelled(app.button, label).click().run())


def choose(app, label, option):
    return checked(labelled(app.radio, label).set_value(option).run())


def finish_sharing(app):
    labels = {button.label for button in app.button}
    press(app, "Add this version" if "Add this version" in labels else "Create the link")
    app.session_state.reviews.sharing = False
    return app.session_state.reviews.made


def share(app, **choices):
    press(app, "Share")
    for label, option in choices.items():
        choose(app, label.replace("_", " "), option)
    return finish_sharing(app)


def tab(app, name):
    app.session_state.workspace.controls["review.tab"] = name
    return go_to(app, "review")


def fill(app, form, text, button, name):
    tab(app, "comments" if form == "comment" else "decision").text_area(key=f"{form}.text").set_value(text)
    if not app.user.get("is_logged_in"):
        app.text_input(key=f"{form}.name").set_value(name)
    return press(app, button)


def comment(app, text, name="Analyst"):
    return fill(app, "comment", text, "Post the comment", name)


def decide(app, reason, name="Manager"):
    return fill(app, "decision", reason, "Record the decision", name)


def open_view_of_comment(app, place=0):
    link = [each.proto for each in tab(app, "comments").get("page_link") if each.value == "Open this view"][place]
    app.query_params.clear()
    app.query_params.update(parse_qsl(link.query_string))
    return go_to(app, link.page or "compare")


def noticed(app):
    """Without waiting for the next poll."""
    opened(app).stored.next_poll = 0
    return checked(app.run())


@pytest.fixture
def downloads(monkeypatch):
    """By file name, what the button that was last drawn will give when it is pressed."""
    makers, draw = {}, show.st.download_button

    def recorded(label, **options):
        makers[options["file_name"]] = options["data"]
        return draw(label, **options)

    monkeypatch.setattr(show.st, "download_button", recorded)
    return makers

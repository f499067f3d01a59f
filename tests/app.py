"""Drive the dashboard without a browser, through its entry script."""

import ast
import html
import json
import re
from pathlib import Path

from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from engine.reviews.links import link_query
from engine.reviews.view import View
from engine.tables.samples import SAMPLES

ROOT = Path(__file__).resolve().parents[1]
# Given none, each AppTest searches every installed package for components, which takes longer than drawing a page.
_COMPONENTS = BidiComponentManager()


def syntax_nodes():
    """Every node of the dashboard's source, with its file."""
    for path in [ROOT / "streamlit_app.py", *(ROOT / "pages").glob("*.py"), *(ROOT / "ui").rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield path.relative_to(ROOT).as_posix(), node


def new_app(query=()):
    app = AppTest.from_file(ROOT / "streamlit_app.py", default_timeout=180)
    app._bidi_component_manager = _COMPONENTS
    app.query_params.update(query)
    return app


def open_page(page, sample="default", controls=(), **settings):
    """A page as a link opens it: a sample with its preset choices, and any changes to them."""
    view = View(page, SAMPLES[sample].settings.replace(**settings), controls, sample)
    return open_address(page, link_query(view))


def open_address(page, query):
    return go_to(new_app(query), page)


def go_to(app, page):
    return checked(app.switch_page(f"pages/{page}.py").run())


def open_advanced(app):
    """The sidebar draws those controls only while they are in sight."""
    app.session_state["advanced"] = True
    return checked(app.run())


def upload(app, name, data):
    if app.session_state.workspace.page != "data":
        go_to(app, "data")
    return checked(app.main.file_uploader[0].set_value((name, data, "application/octet-stream")).run())


def checked(app):
    assert not app.exception, app.exception
    assert not [error for error in errors(app) if "its own fault" in error]
    return app


def plain(markdown):
    return re.sub(r"\\(.)", r"\1", markdown).replace("\u2060", "")


def errors(app):
    return [plain(error.value) for error in app.error]


def words(app):
    """All that a reader sees outside charts and widgets, with the methods in their tooltips."""
    bodies = [element.proto.body for element in app.get("html") if "<style>" not in element.proto.body]
    parts = [html.unescape(re.sub(r"<[^>]+>", " ", body)) for body in bodies]
    parts += [plain(caption.help) for caption in app.caption]
    kinds = (
        app.title,
        app.header,
        app.subheader,
        app.markdown,
        app.caption,
        app.warning,
        app.info,
        app.success,
        app.error,
    )
    return " ".join(" ".join([*parts, *(plain(element.value) for kind in kinds for element in kind)]).split())


def answer(app):
    """The sentences that the page opens with."""
    body = next(element.proto.body for element in app.get("html") if 'class="ff-answer"' in element.proto.body)
    return html.unescape(re.sub(r"<[^>]+>", " ", body))


def charts(app):
    return [json.loads(element.proto.spec) for element in app.get("plotly_chart")]


def linked(app):
    """What the linked views are drawn from, if the page has them."""
    found = (it.proto for it in app.get("bidi_component") if it.proto.component_name == "linked_views")
    return next((json.loads(views.json) for views in found), None)


def draws(app):
    return [*charts(app), *filter(None, [linked(app)])]

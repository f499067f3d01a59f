"""The app catches its own faults, wherever they happen, since Community Cloud would show their tracebacks."""

import ast

import pytest

from engine.errors import FourfoldError
from tests.app import draws, errors, open_page, syntax_nodes
from tests.ui.reviewing import analyst, downloads, labelled, opened, press, share, tab  # noqa: F401
from ui import address
from ui.review import share as sharing
from ui.workspace import Workspace

PRIVATE = "a value from the table"


def fail(*arguments, **keywords):
    raise KeyError(PRIVATE)


@pytest.fixture(autouse=True)
def as_hosted(own_data_folder, monkeypatch):
    monkeypatch.delenv("FOURFOLD_DEBUG")


def assert_caught(app, caplog):
    assert not app.exception
    assert [PRIVATE in error for error in errors(app) if "its own fault" in error] == [False]
    assert PRIVATE in caplog.text


@pytest.mark.parametrize(("owner", "name"), [(address, "open_link"), (Workspace, "view"), (Workspace, "comparison")])
def test_before_and_inside_a_page(monkeypatch, caplog, owner, name):
    app = open_page("models", "iris")
    monkeypatch.setattr(owner, name, fail)
    app.run()
    assert not app.exception
    assert any("its own fault" in error for error in errors(app))
    assert PRIVATE in caplog.text


def test_in_a_callback_and_the_page_is_still_drawn(monkeypatch, caplog):
    app = open_page("errors")
    monkeypatch.setattr(Workspace, "change", fail)
    assert_caught(app.number_input("setting.threshold").set_value(0.3).run(), caplog)
    assert draws(app)
    assert not errors(app.run())


def test_in_a_dialog(monkeypatch, caplog):
    app = analyst()
    monkeypatch.setattr(sharing, "_form", fail)
    assert_caught(labelled(app.button, "Share").click().run(), caplog)


def test_in_a_download_whose_reason_is_on_the_next_page(downloads, monkeypatch, caplog):  # noqa: F811
    app = analyst()
    share(app)
    monkeypatch.setattr(type(opened(app).stored.store), "bundle_file", fail)
    tab(app, "away")
    with pytest.raises(FourfoldError):
        downloads["analysis.fourfold"]()
    assert_caught(app.run(), caplog)


def called(node):
    """The last part of the name that a node calls."""
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else None


def test_every_callback_is_guarded():
    def is_guarded(value):
        if isinstance(value, ast.IfExp):
            return is_guarded(value.body) and is_guarded(value.orelse)
        return isinstance(value, ast.Constant) or called(value) in ("callback", "releasable")

    handlers = []
    for path, node in syntax_nodes():
        if isinstance(node, ast.keyword):
            handlers.append((path, node.arg, node.value))
        elif isinstance(node, ast.Dict):
            handlers += [
                (path, getattr(key, "value", None), it) for key, it in zip(node.keys, node.values, strict=True)
            ]
    handlers = [(path, value) for path, name, value in handlers if str(name).startswith("on_")]
    assert len(handlers) > 20
    assert not [f"{path}:{value.lineno}" for path, value in handlers if not is_guarded(value)]


def test_every_fragment_dialog_and_download_is_guarded():
    uses, guarded = set(), set()
    for path, node in syntax_nodes():
        if isinstance(node, ast.Attribute) and node.attr in ("fragment", "dialog", "download_button"):
            uses.add((path, node.lineno))
        elif isinstance(node, ast.FunctionDef) and [called(each) for each in node.decorator_list[1:]] == ["guarded"]:
            guarded.add((path, node.decorator_list[0].lineno))
        elif called(node) == "download_button" and called(node.keywords[-1].value) == "releasable_download":
            guarded.add((path, node.lineno))
    assert len(uses) > 3
    assert uses <= guarded

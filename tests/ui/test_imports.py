"""`lint-imports` holds ui/ to the packages, but cannot see pages/, which is no package, or names outside `__all__`."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib import import_module

import streamlit

from tests.app import ROOT, syntax_nodes

OPEN_MODULES = ("engine.errors", "engine.limits", "engine.version", "engine.reviews.store")
PUBLIC = re.compile(r"streamlit($|\.(components\.v2|errors|typing)\.[A-Za-z]\w*$)")


def test_the_dashboard_imports_only_what_the_engines_packages_list():
    imports = [
        node for _, node in syntax_nodes() if isinstance(node, ast.ImportFrom) and node.module.startswith("engine")
    ]
    unlisted = {
        f"{node.module}.{alias.name}"
        for node in imports
        for alias in node.names
        if node.module not in OPEN_MODULES
        and alias.name not in getattr(import_module(node.module), "__all__", ())
        and not (node.module == "engine.present" and (ROOT / "engine" / "present" / alias.name).is_dir())
    }
    assert len(imports) > 50
    assert not unlisted


def private_streamlit_names(node):
    match node:
        case ast.Import(names):
            found = [alias.name for alias in names]
        case ast.ImportFrom(module, names):
            found = [f"{module}.{alias.name}" for alias in names]
        case ast.Attribute(ast.Name("st"), name):
            is_module = isinstance(value := getattr(streamlit, name), type(ast)) and hasattr(value, "__file__")
            return [name] if name[0] == "_" or (is_module and name not in ("components", "column_config")) else []
        case _:
            found = []
    return [name for name in found if name.startswith("streamlit") and not PUBLIC.match(name)]


def test_streamlits_private_names_stay_in_one_module_under_a_pin():
    assert {path for path, node in syntax_nodes() if private_streamlit_names(node)} == {"ui/streamlit_internals.py"}
    major, minor = map(int, streamlit.__version__.split(".")[:2])
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert next(each for each in required if each.startswith("streamlit")).endswith(f"<{major}.{minor + 1}")


def test_the_first_screen_loads_no_library_that_only_later_work_needs():
    """Each would add to the first visitor's wait, so it is imported by the function that uses it."""
    script = "import sys, tests.app; assert tests.app.answer(tests.app.new_app().run()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    slow = "sklearn scipy.stats scipy.optimize scipy.interpolate sqlglot sqlalchemy matplotlib docx openpyxl chardet"
    assert not {*slow.split(), "plotly.express"} & set(loaded.split())

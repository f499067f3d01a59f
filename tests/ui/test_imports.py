"""`lint-imports` holds ui/ to the packages, but cannot see pages/, which is no package, or names outside `__all__`."""

import ast
from importlib import import_module

from tests.app import ROOT

OPEN_MODULES = ("engine.errors", "engine.limits", "engine.version", "engine.reviews.store")


def test_the_dashboard_imports_only_what_the_engines_packages_list():
    sources = [*(ROOT / "pages").glob("*.py"), *(ROOT / "ui").rglob("*.py")]
    statements = [node for path in sources for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    imports = [node for node in statements if isinstance(node, ast.ImportFrom) and node.module.startswith("engine")]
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

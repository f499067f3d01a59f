import gc
import os

import pytest
from hypothesis import HealthCheck, settings

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

pytest_plugins = ["tests.skipping", "tests.databases", "tests.browser"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_data_folder(tmp_path, monkeypatch):
    """No test reads or writes the reviews of whoever runs it."""
    monkeypatch.setenv("FOURFOLD_DATA_DIR", str(tmp_path / "reviews"))
    monkeypatch.delenv("FOURFOLD_DATABASE_URL", raising=False)
    monkeypatch.setenv("FOURFOLD_DEBUG", "1")  # so that a fault fails the test with its traceback


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        uses_server = {"browser", "postgres_server", "soffice"} & set(item.fixturenames) or "postgres" in item.name
        if uses_server or item.path.parent.name in ("ui", "journeys", "hosting"):
            item.add_marker("slow")
    # The long journeys start at once, and the other workers take the rest from the end.
    items.sort(key=lambda item: item.path.parent.name != "journeys")
    gc.freeze()  # Streamlit collects garbage after each run of a page, and need not search the imported modules

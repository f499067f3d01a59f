"""Streamlit's command line, for `fourfold app`, with two changes that it has no option for."""

import gc
import runpy
import sys
from pathlib import Path

import engine.present.comparison
import engine.present.linked
import engine.present.models
import engine.present.report
import engine.present.review  # noqa: F401

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # a wheel installs no top-level `ui`
    from ui.streamlit_internals import forbid_address_lookups

    forbid_address_lookups()
    # Streamlit collects garbage after every click, while all visitors wait. Searching the imported modules for it takes
    # longer than drawing a page, so they are set aside, before any visitor's data can be among them.
    gc.freeze()
    runpy.run_module("streamlit", run_name="__main__")

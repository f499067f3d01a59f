"""What every page has around its own content: the link that opened it, the sidebar, and a calm end to any error."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from engine.charts.markup import CSS
from engine.errors import FourfoldError
from engine.run.comparison import Comparison
from ui import address, show
from ui.navigation import TITLES, ensure_navigation
from ui.sidebar import sidebar
from ui.workspace import Workspace, workspace

_CSS = """
[data-testid="stMainBlockContainer"] { padding: 4.2rem clamp(1rem, 3vw, 2.5rem) 4rem; max-width: 1500px; }
.ff-answer { border-left: 4px solid #4F87D6; background: rgba(79, 135, 214, .1); border-radius: .4rem;
  padding: .7rem 1rem; overflow-wrap: anywhere; }
.ff-answer p { margin: .15rem 0; }
.ff-answer strong { font-size: 1.15rem; font-weight: 600; }
.ff-text { white-space: pre-wrap; overflow-wrap: anywhere; margin: 0; }
.ff-notes { font-size: .88rem; margin: 0; padding-left: 1.2rem; overflow-wrap: anywhere; }
[class*="st-key-panels-"] [data-testid="stColumn"] { min-width: 200px; }
[class*="st-key-panels-"] [data-testid="stColumn"]:not(:has(.stPlotlyChart)) { height: 0; }
"""


@contextmanager
def guarded() -> Iterator[None]:
    """No traceback reaches a user."""
    try:
        yield
    except FourfoldError as error:
        show.error(str(error))
    except MemoryError:
        show.error("The server ran out of memory. On the Data page, use a sample of the rows or fewer columns.")
    except Exception:
        if os.environ.get("FOURFOLD_DEBUG"):
            raise
        logging.getLogger("fourfold").exception("A page failed")
        show.error("Fourfold could not draw this part, which is its own fault. Your table and settings are safe.")


@contextmanager
def page(name: str, settings: bool = True) -> Iterator[Workspace]:
    """`settings` is false for a page that does not use the current table."""
    ensure_navigation()
    title = f"{TITLES[name]} · Fourfold"
    st.set_page_config(title, ":material/grid_view:", layout="wide", initial_sidebar_state=270)
    st.html(f"<style>{CSS}{_CSS}</style>")
    work = workspace()
    work.page = name
    address.arrive(work)
    with st.container():
        while work.messages:
            show.error(work.messages.pop(0))
    with st.sidebar:
        st.title("Fourfold", anchor=False)
        if settings:
            show.text(work.source.name)
            with guarded():
                sidebar(work)
    address.keep_current(work)
    with guarded():
        yield work


def fitted(work: Workspace) -> Comparison:
    """The comparison, for a page that has nothing to show without a model."""
    result = work.comparison()
    if not result.scored:
        raise FourfoldError(" ".join(dict.fromkeys(note.message for note in result.failures.values())))
    return result

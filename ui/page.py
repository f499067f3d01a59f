"""What every page has around its own content: the link that opened it, the sidebar, and a calm end to any error."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from engine.analysis.decisions import require_a_fit
from engine.analysis.result import Result
from engine.present.charts.markup import CSS
from engine.sharing.view import PAGE_TITLES
from ui import address, show
from ui.guard import guarded
from ui.navigation import ensure_navigation
from ui.review import banner, share
from ui.sidebar import sidebar
from ui.workspace import Workspace, workspace

_CSS = """
[data-testid="stMainBlockContainer"] { padding: 4.2rem clamp(1rem, 3vw, 2.5rem) 4rem; max-width: 1500px; }
.ff-answer { border-left: 4px solid #4F87D6; background: rgba(79, 135, 214, .1); border-radius: .4rem;
  padding: .7rem 1rem; overflow-wrap: anywhere; }
.ff-answer p { margin: .15rem 0; }
.ff-answer strong { font-size: 1.15rem; font-weight: 600; }
.st-key-banner { background: rgba(133, 139, 150, .13); border-radius: .4rem; padding: .3rem .8rem; font-size: .9rem; }
.ff-text { white-space: pre-wrap; overflow-wrap: anywhere; margin: 0; }
.ff-notes { font-size: .88rem; margin: 0; padding-left: 1.2rem; overflow-wrap: anywhere; }
[class*="st-key-panels-"] [data-testid="stColumn"] { min-width: 200px; }
[class*="st-key-panels-"] [data-testid="stColumn"]:not(:has(.stPlotlyChart)) { height: 0; }
"""


@contextmanager
def page(name: str, settings: bool = True) -> Iterator[Workspace]:
    """`settings` is false for a page that does not use the current table."""
    ensure_navigation()
    title = f"{PAGE_TITLES[name]} · Fourfold"
    st.set_page_config(title, ":material/grid_view:", layout="wide", initial_sidebar_state=270)
    st.html(f"<style>{CSS}{_CSS}</style>")
    work = workspace()
    work.page = name
    address.arrive(work)
    work.last_page = work.last_page if name == "review" else name
    opened = work.opened
    lacks_data = opened is not None and not opened.has_data
    with st.container():
        while work.messages:
            show.error(work.messages.pop(0))
        if opened and opened.has_data:
            banner.banner(work, opened)
    with st.sidebar:
        st.title("Fourfold", anchor=False)
        if settings and not lacks_data:
            show.text(work.source.name)
            with guarded():
                sidebar(work)
        if not lacks_data:
            share.share_button("share")
    address.keep_current(work)
    if opened and lacks_data and name != "review":
        banner.without_data(work, opened)
        st.stop()
    with guarded():
        yield work
    share.share_dialog_if_open()


def fitted(work: Workspace) -> Result:
    """The comparison, for a page that has nothing to show without a model."""
    result = work.comparison()
    require_a_fit(result)
    return result

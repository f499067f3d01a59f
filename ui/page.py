"""What every page has around its own content: the link that opened it, the sidebar, and a calm end to any error."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import streamlit as st

from engine.analysis import Result, require_a_fit
from engine.errors import FourfoldError
from engine.present import CSS
from engine.reviews import PAGE_TITLES
from ui import address, recovery, remedies, replacing, runs, show, withholding
from ui.faults import errors_kept, kept_errors
from ui.navigation import ensure_navigation
from ui.remedies import guarded
from ui.review import account, banner, share
from ui.review.state import open_review_of, session
from ui.sampling import offer_sampling
from ui.sidebar import sidebar
from ui.streamlit_internals import ELEMENT_CSS
from ui.workspace import Workspace, workspace

_CSS = """
.ff-answer { border-left: 4px solid #4F87D6; background: rgba(79, 135, 214, .1); border-radius: .4rem;
  padding: .7rem 1rem; overflow-wrap: anywhere; }
.ff-answer p { margin: .15rem 0; }
.ff-answer strong { font-size: 1.15rem; font-weight: 600; }
.st-key-banner { background: rgba(133, 139, 150, .13); border-radius: .4rem; padding: .3rem .8rem; font-size: .9rem; }
.ff-text { white-space: pre-wrap; overflow-wrap: anywhere; margin: 0; }
.ff-notes { font-size: .88rem; margin: 0; padding-left: 1.2rem; overflow-wrap: anywhere; }
[class*="st-key-browser-"] { display: none; }
"""
# A named icon would be fetched from an outside font host.
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">'
    '<path fill="#2B5FA8" d="M1 1h6v6H1zM9 1h6v6H9zM1 9h6v6H1zM9 9h6v6H9z"/></svg>'
)


@contextmanager
def page(name: str, settings: bool = True) -> Iterator[Workspace]:
    """`settings` is false for a page that does not use the current table."""
    ensure_navigation()
    st.set_page_config(f"{PAGE_TITLES[name]} · Fourfold", _ICON, layout="wide", initial_sidebar_state=270)
    st.html(f"<style>{CSS}{_CSS}{ELEMENT_CSS}</style>")
    work = workspace()
    if work.page != name:
        work.callbacks = {}
    work.page, work.less_offered = name, False
    with guarded():
        recovery.greet_browser(work)
        address.open_link(work)
        work.last_page = work.last_page if name == "review" else name
        lacking_data = opened if (opened := open_review_of(work)) and opened.source is None else None
        settings = settings and not lacking_data
        with (top := st.container()):
            with errors_kept():
                work.catch_up()
            while kept_errors():
                show.error(kept_errors().pop(0))
            recovery.restore_or_keep(work)
            share.resume_form(work)
            banner.above_page(work)
            for note in work.applied.notes if settings else ():
                show.info(note.message)
            if settings:
                with suppress(FourfoldError):  # the page says why, and this is only to wait where it can be seen
                    work.table()
        with st.sidebar:
            st.title("Fourfold", anchor=False)
            if settings:
                with guarded():
                    sidebar(work)
            if not lacking_data:
                share.share_button("share")
            if settings:
                withholding.in_sidebar(work)
            account.in_sidebar()
        with top:
            withholding.above_page(work, settings)
        address.update_address(work)
        if lacking_data and name != "review":
            banner.without_data(work, lacking_data)
            st.stop()
        with guarded():
            yield work
        work.late_calls.clear()  # their widgets are gone
        if not replacing.ask_if_pending() and session().sharing:
            share.share_dialog()
        return
    st.stop()  # the guard has said what failed


def fitted(work: Workspace) -> Result:
    """The comparison, for a page that has nothing to show without a model."""
    result = work.comparison()
    require_a_fit(result)
    runs.record(work, result)
    offer_sampling(work, result.notes)
    remedies.offer_grouping(result.notes)
    return result

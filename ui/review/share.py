"""Share: a link to what is on the screen. Nothing is stored until the last button is pressed."""

from contextlib import suppress
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import streamlit as st

from engine.analysis import Result
from engine.errors import FourfoldError, counted, quoted
from engine.present.review import headline_of
from engine.sharing import StoredLink, View, link_url
from engine.sharing.columns import needed_columns
from engine.sharing.records import MAX_NAME_LENGTH, MAX_SUMMARY_LENGTH, MAX_TITLE_LENGTH, Snapshot, now
from ui import show
from ui.guard import guarded
from ui.review.store import database_url, store
from ui.workspace import Opened, Workspace, workspace

KEPT_FOR = {0: "Until I delete it", 1: "1 day", 7: "7 days", 30: "30 days", 90: "90 days", 365: "1 year"}
_OPEN, _MADE = "sharing", "link_made"


def url(link: View | StoredLink, page: str | None = None) -> str:
    return link_url(st.context.url or "http://localhost:8501", link, page)


def expiry(days: int) -> datetime | None:
    return now() + timedelta(days=days) if days else None


def snapshot_of(work: Workspace, title: str, summary: str = "", author: str = "") -> Snapshot:
    result, view = work.comparison(), work.view()
    files = [source for source in (work.source, work.test) if source and view.sample is None]
    digests = [source.digest for source in files if source.is_file]
    if work.opened and not digests and work.test is work.opened.test:  # the files behind a shared table
        digests = list(work.opened.review.snapshot.fingerprints)
    fingerprints = tuple(digests) if len(digests) == len(files) else ()
    view = view.replace(settings=view.settings.replace(target=result.target))
    return Snapshot(
        title=title,
        view=view,
        headline=headline_of(result),
        summary=summary,
        author=author,
        files=tuple(source.name for source in files),
        fingerprints=fingerprints,
    )


def usual_title(work: Workspace) -> str:
    return f"Predicting '{work.comparison().target}' in {work.source.name}"[:MAX_TITLE_LENGTH]


def share_button(key: str, label: str = "Share") -> None:
    def begin() -> None:
        st.session_state[_OPEN], st.session_state[_MADE] = True, None

    st.button(label, key=key, on_click=begin, type="primary", icon=":material/share:")


def share_dialog_if_open() -> None:
    if st.session_state.get(_OPEN):
        _dialog()


@st.dialog("Share this analysis", width="medium", on_dismiss=lambda: st.session_state.pop(_OPEN, None))
def _dialog() -> None:
    work = workspace()
    with guarded():
        if made := st.session_state.get(_MADE):
            show_links(made, work.last_page)
            return
        view = work.view()
        if view.sample is not None:
            with suppress(FourfoldError):  # settings too long for an address
                st.code(url(view), language=None, wrap_lines=True)
                show.caption("This address holds the page and every setting. Nothing is stored, and it never expires.")
            st.subheader("Or start a review, to gather comments", anchor=False)
        _form(work, work.comparison())


def show_links(link: StoredLink, page: str) -> None:
    show.text("Send this link. Whoever has it can see the analysis, comment and record a decision.")
    with st.container(key="public-link"):
        st.code(url(link.public, page), language=None, wrap_lines=True)
    if urlsplit(url(link.public)).hostname in ("localhost", "127.0.0.1", "::1"):
        show.caption("This address works only on your own computer. Send others a bundle or a report, from Review.")
    show.text("Keep this one to yourself. It can delete the review and its data, and it cannot be recovered if lost.")
    with st.container(key="author-link"):
        st.code(url(link, "review"), language=None, wrap_lines=True)


def _form(work: Workspace, result: Result) -> None:
    title = st.text_input("Title", usual_title(work), max_chars=MAX_TITLE_LENGTH)
    summary = st.text_area("Your summary", max_chars=MAX_SUMMARY_LENGTH, placeholder="Optional", height=68)
    left, right = st.columns(2)
    author = left.text_input("Your name", st.session_state.get("my_name", ""), max_chars=MAX_NAME_LENGTH)
    days = right.selectbox("Keep it", list(KEPT_FOR), format_func=KEPT_FOR.__getitem__)
    columns = _columns_to_store(work, result) if work.view().sample is None else None
    data = "" if columns is None else f"every row of {counted(len(columns), 'column')} ({quoted(columns)}), "
    until = f"for {KEPT_FOR[days]}, unless you delete it sooner" if days else "until you delete it"
    st.info(
        show.md(
            f"This server will store {data}the settings (which name columns and classes), the headline figures, your "
            f"words and any comments, {until}. Anyone with the link can see and download them, and so can whoever "
            "runs this server. Nobody else can find them."
        )
    )
    warn_if_storage_does_not_last()
    if st.button("Create the link", type="primary"):
        snapshot = snapshot_of(work, title, summary, author)
        if columns is None and snapshot.view.sample is None and not snapshot.fingerprints:
            raise FourfoldError("This table did not come from a file that a colleague could upload. Share the data.")
        tables = () if columns is None else (work.table(), work.test_table())
        parent = work.opened.link.token if work.opened and work.opened.link else None
        with st.spinner("Storing"):
            link = store().create(snapshot, *tables, columns=columns, expires=expiry(days), parent=parent)
        adopt(work, link)
        st.session_state[_MADE], st.session_state.my_name = link, author
        st.rerun()


def warn_if_storage_does_not_last() -> None:
    from engine.sharing.database import storage_lasts  # with SQLAlchemy, which most visits never need

    if not storage_lasts(database_url()):
        st.warning(
            "This server has no database and its disk does not last: the link may stop working at any restart. "
            "To keep the analysis, download a bundle from the Review page.",
            icon=":material/warning:",
        )


def adopt(work: Workspace, link: StoredLink) -> None:
    """Open the review that this visitor has just made, keeping their own copy of the table."""
    work.opened = Opened(store().open(link.token), link, work.settings, work.test)
    work.visited[link.token] = work.opened.review.snapshot


def _columns_to_store(work: Workspace, result: Result) -> list[str] | None:
    ways = ["With the data", "Settings only"]
    why = ["Your colleague sees it at once.", "Your colleague uploads the same file, and no row is stored."]
    if st.radio("Share", ways, captions=why, horizontal=True, label_visibility="collapsed") != ways[0]:
        return None
    table, features = work.table(), (feature.name for feature in result.prepared.design.features)
    needed = {result.target, *features, *needed_columns(work.settings)}
    others = [name for name in table.kinds if name not in needed]
    usual = [name for name in others if table.kinds[name] not in ("identifier", "text")]
    why_not = "The columns that the models use are always included. Identifiers and free text are left out at first."
    chosen = (
        st.multiselect("Other columns to include", others, usual, help=why_not, placeholder="None") if others else []
    )
    return [name for name in table.kinds if name in needed or name in chosen]

"""What can be done with an analysis besides discussing it: compare it, take it away, and delete it."""

import streamlit as st

from engine.errors import FourfoldError
from engine.present.report.document import report_html
from engine.present.review import changes_section, when
from engine.sharing.bundle import SUFFIX, Bundle, write_bundle
from engine.sharing.links import StoredLink, parse_link
from engine.sharing.snippet import python_snippet
from ui import controls, show
from ui.review import share
from ui.review.opening import close, open_bundle, refresh
from ui.review.store import store
from ui.uploads import forget_upload, kept_upload
from ui.workspace import Opened, Workspace

_SCREEN = "screen"


def side_by_side(work: Workspace, opened: Opened) -> None:
    own = opened.link and opened.link.token
    others = {token: f"{each.title} ({when(each.created)})" for token, each in work.visited.items() if token != own}
    choices = {**({_SCREEN: "What I have on screen now"} if opened.has_data else {}), **others}
    left, right = st.columns(2)
    chosen = left.selectbox("Set this snapshot beside", list(choices), format_func=choices.__getitem__)
    if pasted := right.text_input("Or paste another review's link").strip():
        link = parse_link(pasted)
        if not isinstance(link, StoredLink):
            raise FourfoldError("That is not the link of a stored review. Paste one that holds '?review='.")
        other = store().open(link.token).snapshot
    elif chosen is None:
        return
    else:
        other = share.snapshot_of(work, choices[_SCREEN]) if chosen == _SCREEN else work.visited[chosen]
    before, after = sorted([opened.review.snapshot, other], key=lambda each: each.created)
    for column, word, each in zip(st.columns(2, border=True), ("Before", "After"), (before, after), strict=True):
        with column:
            show.caption(f"{word}: {each.title}")
            show.text(each.headline["verdict"])
    show.section(changes_section(before, after), "changes", level=3)


def take_away(work: Workspace) -> None:
    result, opened = work.comparison(), work.opened
    review = opened.review if opened else None
    snapshot = share.snapshot_of(work, share.usual_title(work))
    if review and work.on_snapshot:
        snapshot = review.snapshot.replace(view=snapshot.view.replace(page=review.snapshot.view.page))
    left, right = st.columns(2, border=True)
    with left:
        st.subheader("Report", anchor=False)
        show.caption("One page with the verdict, charts, methods, settings and review. It works offline and prints.")
        rows = st.toggle("Include rows of the table", help="The surest mistakes, and the points on the boundaries.")
        name, left_it = work.source.name, review is not None and not work.on_snapshot
        show.download(
            "Download the report", lambda: report_html(result, name, review, rows, left_it), "report.html", "text/html"
        )
    with right:
        st.subheader("Bundle", anchor=False)
        show.caption("The whole table, the settings and any comments, in one file that any Fourfold can open.")
        comments, decisions = (review.comments, review.decisions) if review else ((), ())
        bundle = Bundle(snapshot, work.table(), work.test_table(), comments, decisions)
        show.download("Download the bundle", lambda: write_bundle(bundle), f"analysis{SUFFIX}", "application/zip")
    st.subheader("Python", anchor=False)
    st.code(
        python_snippet(snapshot.view, [source.name for source in (work.source, work.test) if source]), wrap_lines=True
    )


def bundle_opener(work: Workspace) -> None:
    if file := kept_upload("bundle", f"Open a {SUFFIX} bundle"):
        forget_upload("bundle")
        open_bundle(work, file.data())
        st.rerun()


def store_bundle(work: Workspace, opened: Opened) -> None:
    """A bundle is read-only until it is stored here."""
    show.caption(
        "This review comes from a bundle. To go on with it, store it on this server: its table, settings and comments "
        "are then kept until you delete them, and anyone with the link can see them."
    )
    share.warn_if_storage_does_not_last()
    if st.button("Store it and make a link"):
        review = opened.review
        table, test = (work.table(), work.test_table()) if review.data == "stored" else (None, None)
        link = store().create_from_bundle(Bundle(review.snapshot, table, test, review.comments, review.decisions))
        opened.link, opened.review = link, store().open(link.token)
        work.controls["review.tab"] = "author"
        st.rerun()


def as_author(work: Workspace, opened: Opened, link: StoredLink) -> None:
    def keep_for(days: int) -> None:
        store().set_expiry(link.token, str(link.secret), share.expiry(days))
        refresh(work, now=True)

    share.show_links(link, opened.review.snapshot.view.page)
    expires = opened.review.expires
    now_set = {"placeholder": f"Until {when(expires)}" if expires else share.KEPT_FOR[0], "index": None, "width": 320}
    controls.bound(
        st.selectbox,
        "expiry",
        None,
        keep_for,
        "Keep it",
        list(share.KEPT_FOR),
        format_func=share.KEPT_FOR.get,
        **now_set,
    )
    with st.popover("Delete this review", icon=":material/delete:"):
        show.text("Its data, comments and decisions go for good. Snapshots reshared from it lose the data too.")
        if st.button("Yes, delete it", type="primary"):
            store().delete(link.token, str(link.secret))
            close(work)
            st.session_state.deleted = True
            st.rerun()

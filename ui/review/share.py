"""Share: a link to what is on the screen. Nothing is stored until the last button is pressed."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

from engine.errors import FourfoldError, counted, quoted
from engine.present.review import readers as who_can_open
from engine.reviews import LAB, MAX_LENGTHS, Audience, StoredLink, needed_columns
from ui import show
from ui.remedies import guarded
from ui.review import account, hosting, readers
from ui.review.opening import open_stored, snapshot_of, subject_of, turn_to_stored, usual_title
from ui.review.state import OpenReview, StoredReview, open_review_of, session
from ui.workspace import Workspace, workspace


def share_button(key: str, label: str = "Share") -> None:
    def begin() -> None:
        session().sharing, session().made = True, None

    st.button(label, key=key, on_click=begin, type="primary", icon=":material/share:")


@st.dialog("Share this analysis", width="medium", on_dismiss=lambda: setattr(session(), "sharing", False))
def share_dialog() -> None:
    work = workspace()
    with guarded():
        if made := session().made:
            _show_what_was_made(work, made)
            return
        subject = subject_of(work)
        if subject.view().sample is not None:
            with suppress(FourfoldError):  # settings too long for an address
                st.code(readers.url(subject.view()), language=None, wrap_lines=True)
                show.caption("This address holds the page and every setting. Nothing is stored, and it never expires.")
            st.subheader("Or store it as a review, to gather comments", anchor=False)
        _form(work, subject)


def _show_what_was_made(work: Workspace, link: StoredLink) -> None:
    review = account.store().open(link.token, link.version)
    if link.version > 1:
        show.text(f"This is now version {link.version}. Those who have an earlier link are told that it exists.")
    readers.show_links(link, work.last_page, review.audience)
    opened = open_review_of(work)
    if not (opened and opened.stored and opened.stored.link.public == link.public) and st.button("Open the review"):
        session().sharing = False
        turn_to_stored(work, link, "the simulation's review")
        st.rerun()


def _review_to_join(work: Workspace, subject: Workspace) -> OpenReview | None:
    """The review that this is to be a new version of, if any."""
    opened = open_review_of(work)
    earlier = opened or session().left
    if earlier is None or earlier.stored is None:
        return None
    if subject is not work and earlier.review.snapshot.view.sample != LAB:
        return None
    if subject.test is not earlier.test and not subject.source.is_file and not earlier.review.authorship:
        return None  # a test file is new data, which only an author can add
    ways = [f"A new version of '{show.md(earlier.review.snapshot.title)}'", "A separate review"]
    return earlier if st.radio("Share it as", ways, 0 if opened else 1) == ways[0] else None


def _form(work: Workspace, subject: Workspace) -> None:
    opened, joined = open_review_of(work) if subject is work else None, _review_to_join(work, subject)
    first_title = joined.review.snapshot.title if joined else usual_title(subject)
    title = st.text_input("Title", first_title, max_chars=MAX_LENGTHS["title"])
    label = "What has changed" if joined else "Your summary"
    summary = st.text_area(label, max_chars=MAX_LENGTHS["summary"], placeholder="Optional", height=68)
    name, days = session().typed_name, 0
    with st.container(horizontal=True):
        if account.account() is None:
            name = st.text_input("Your name", name, max_chars=MAX_LENGTHS["name"])
        if not joined:
            days = st.selectbox("Keep it", list(readers.KEPT_FOR), format_func=readers.KEPT_FOR.__getitem__)
    same_data = bool(joined and joined.borrowed and work.test is joined.test)
    columns = None
    if subject.view().sample is None and not same_data:
        if joined is None or joined.review.authorship:
            columns = _columns_to_store(subject, joined or opened)
        else:
            show.caption("Only the author can add data to this review, so your version holds the settings only.")
    # Last of the controls: an address that is refused hides whatever follows it, and would reset that.
    audience = opened.review.audience if opened else Audience()
    audience = joined.review.audience if joined else readers.choose_audience("share", audience)
    _say_what_is_stored(columns, audience, days, joined)
    if not st.button("Add this version" if joined else "Create the link", type="primary"):
        return

    snapshot = snapshot_of(subject, title, summary, name)
    if columns is None and not same_data and snapshot.view.sample is None and not snapshot.fingerprints:
        raise FourfoldError("This table did not come from a file that a colleague could upload. Share the data.")
    tables = [] if columns is None else [subject.table(), subject.test_table()]
    with st.spinner("Storing"):
        if joined and joined.stored:
            link, data_from = joined.stored.link, joined.review.number if same_data else None
            number = account.store().add_version(
                link.token, snapshot, *tables, columns=columns, data_from=data_from, secret=link.secret
            )
            link = replace(link.public, version=number, secret=link.secret)
        else:
            parent = opened.stored.link.token if opened and opened.stored and opened.borrowed else None
            link = account.store().create(
                snapshot, *tables, columns=columns, expires=readers.expiry(days), parent=parent, audience=audience
            )
    session().made, session().typed_name, session().notice = link, name, None
    if subject is work:
        _adopt(work, link, columns)
    elif work.source.sample == LAB and not work.has_upload:
        open_stored(work, link)
    st.rerun()


def _say_what_is_stored(columns: list[str] | None, audience: Audience, days: int, joined: OpenReview | None) -> None:
    data = "" if columns is None else f"every row of {counted(len(columns), 'column')} ({quoted(columns)}), "
    until = f"for {readers.KEPT_FOR[days]}, unless you delete it sooner" if days else "until you delete it"
    can_open = "Those who can open the review" if joined else who_can_open(audience)
    st.info(
        show.md(
            f"This server will store {data}the settings (which name columns and classes), the headline figures, your "
            f"words and any comments, {'for as long as the review' if joined else until}. {can_open} can see and "
            "download them, and so can whoever runs this server."
        )
    )
    hosting.warn_if_storage_does_not_last()


def _adopt(work: Workspace, link: StoredLink, columns: list[str] | None) -> None:
    """Open what this visitor has just stored. A table of their own stays as it is, with every column."""
    stored = StoredReview(link, account.store())
    review = stored.read()
    if work.source.check and review.data == "stored":
        open_stored(work, link)
        return
    tables = [table for table in (work.table(), work.test_table()) if table is not None]
    withheld = frozenset(name for table in tables for name in table.kinds if columns and name not in columns)
    session().opened = OpenReview(review, stored, work.settings, work.source, work.test, withheld)


def _columns_to_store(work: Workspace, earlier: OpenReview | None) -> list[str] | None:
    """At first as in the version before, so that nothing which was withheld then is shared by oversight."""
    ways = ["With the data", "Settings only"]
    why = ["Your colleague sees it at once.", "Your colleague uploads the same file, and no row is stored."]
    first = int(earlier is not None and earlier.review.data == "file")
    if st.radio("What to share", ways, first, captions=why, horizontal=True) != ways[0]:
        return None
    result, table = work.comparison(), work.table()
    needed = {result.target, *(each.name for each in result.prepared.design.features), *needed_columns(work.settings)}
    others = [name for name in table.kinds if name not in needed]
    withheld = earlier.withheld if earlier else frozenset()
    usual = [name for name in others if table.kinds[name] not in ("identifier", "text") and name not in withheld]
    why_not = "The columns that the models use are always included. Identifiers and free text are left out at first."
    chosen = (
        st.multiselect("Other columns to include", others, usual, help=why_not, placeholder="None") if others else []
    )
    return [name for name in table.kinds if name in needed or name in chosen]

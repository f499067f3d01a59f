"""Share: a link to what is on the screen. Nothing is stored until the last button is pressed."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

from engine.analysis import question
from engine.errors import FourfoldError, counted, quoted
from engine.present.review import who_can_open
from engine.reviews import LAB, MAX_LENGTHS, PAGE_TITLES, Audience, StoredLink, view_without, withheld_columns
from ui import show, withholding
from ui.browser import browser_id
from ui.faults import callback
from ui.kept import KEPT
from ui.remedies import guarded
from ui.review import account, hosting, readers
from ui.review.opening import default_title, open_stored, snapshot_of, switch_to_review, workspace_to_share
from ui.review.share_form import ShareForm, drop_waiting_form, waiting_form
from ui.review.state import OpenReview, StoredReview, open_review_of, session
from ui.workspace import Workspace, workspace


def share_button(key: str, label: str = "Share") -> None:
    def begin() -> None:
        session().sharing, session().made = True, None

    st.button(label, key=key, on_click=callback(begin), type="primary", icon=":material/share:")


def resume_form(work: Workspace) -> None:
    """After signing in, open the dialog as it was left, over the same table."""
    state = session()
    if state.form_resumed or (form := waiting_form()) is None:
        return
    state.form, state.form_resumed, state.sharing = form, True, True
    if (kept := KEPT.of_browser(browser_id()).get(form.tab)) and kept.source is not work.source:
        kept.reopen_in(work)  # the address was that of its review
    work.last_page = form.page if form.page in PAGE_TITLES else work.last_page
    if account.account():
        drop_waiting_form()
    st.rerun()


def _dismiss() -> None:
    """Columns that were unticked stay so."""
    state = session()
    state.sharing, state.form = False, ShareForm(ticks={name: False for name, on in state.form.ticks.items() if not on})
    drop_waiting_form()


@st.dialog("Share this analysis", width="medium", on_dismiss=callback(_dismiss))
@guarded()
def share_dialog() -> None:
    work = workspace()
    if made := session().made:
        _show_created_link(work, made)
        return
    subject = workspace_to_share(work)
    if subject.view().sample is not None:
        with suppress(FourfoldError):  # settings too long for an address
            st.code(readers.url(subject.view()), language=None, wrap_lines=True)
            show.caption("This address holds the page and every setting. Nothing is stored, and it never expires.")
        st.subheader("Or store it as a review, to gather comments", anchor=False)
    _form(work, subject)


def _show_created_link(work: Workspace, link: StoredLink) -> None:
    review = account.store().open(link.token, link.version)
    if link.version > 1:
        show.text(f"This is now version {link.version}. Those who have an earlier link are told that it exists.")
    readers.show_links(link, work.last_page, review)
    opened = open_review_of(work)
    if not (opened and opened.stored and opened.stored.link.public == link.public) and st.button("Open the review"):
        session().sharing = False
        switch_to_review(work, link, "the simulation's review")
        st.rerun()


def _review_to_extend(work: Workspace, subject: Workspace) -> OpenReview | None:
    """The review that this is to be a new version of, if any."""
    opened = open_review_of(work)
    earlier = opened or session().previous
    if earlier is None or earlier.stored is None:
        return None
    if subject is not work and earlier.review.snapshot.view.sample != LAB:
        return None
    if subject.test is not earlier.test and not subject.source.is_file and not earlier.review.authorship:
        return None  # a test file is new data, which only an author can add
    ways = [f"A new version of '{show.md(earlier.review.snapshot.title)}'", "A separate review"]
    if st.radio("Share it as", ways, 0 if opened and not session().form.separate else 1) != ways[0]:
        return None
    earlier.refresh()
    return earlier


def _form(work: Workspace, subject: Workspace) -> None:
    opened, joined = open_review_of(work) if subject is work else None, _review_to_extend(work, subject)
    state, form = session(), session().form
    first_title = joined.review.snapshot.title if joined else form.title or default_title(subject)
    title = st.text_input("Title", first_title, max_chars=MAX_LENGTHS["title"])
    label = "What has changed" if joined else "Your summary"
    summary = st.text_area(label, form.summary, max_chars=MAX_LENGTHS["summary"], placeholder="Optional", height=68)
    name, days = state.typed_name, 0
    with st.container(horizontal=True):
        if account.account() is None:
            name = st.text_input("Your name", form.name or name, max_chars=MAX_LENGTHS["name"])
        if not joined:
            spans = list(readers.KEPT_FOR)
            days = st.selectbox("How long to keep it", spans, spans.index(form.days), readers.KEPT_FOR.__getitem__)
    columns, same_data = _choose_data(subject, joined, opened)
    withheld = withholding.withheld(subject)
    if columns is not None:
        withheld = withheld_columns(columns, subject.table(), subject.test_table())
    lacking = [name for name in withholding.used_columns(subject) if name in withheld] if withheld else []
    if lacking:
        remedy = "Stop withholding" if columns is None else "Add"
        show.warning(f"{withholding.in_use(lacking)} {remedy} {quoted(lacking)} to share this analysis as it is.")
        withholding.leave_out_button(subject, lacking, "share.leave_out")

    def keep_form() -> None:
        state.form_resumed, tab = True, work.tab if work.has_upload else ""
        ShareForm(title, summary, name, days, columns is not None, True, form.ticks, tab, work.last_page).put_away()

    # Last of the controls: an address that is refused hides whatever follows it, and would reset that.
    audience = opened.review.audience if opened else Audience()
    audience = joined.review.audience if joined else readers.choose_audience("share", audience, keep_form)
    data = "stored" if columns is not None or same_data else "sample" if subject.view().sample else "file"
    _say_what_is_stored(columns, days, joined, _access(audience, data, joined, opened))
    pressed = st.button("Add this version" if joined else "Create the link", type="primary", disabled=bool(lacking))
    if lacking or not pressed:
        return

    snapshot = snapshot_of(subject, title, summary, name)
    if columns is None and withheld:
        features = [feature.name for feature in subject.design().features]
        snapshot = snapshot.replace(view=view_without(snapshot.view, withheld, features))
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
            parent = opened.stored.link.token if opened and opened.stored and opened.has_shared_table else None
            link = account.store().create(
                snapshot, *tables, columns=columns, expires=readers.expiry(days), parent=parent, audience=audience
            )
    state.made, state.typed_name, state.notice, state.form = link, name, None, ShareForm()
    drop_waiting_form()
    if columns is not None:
        withholding.record_choice(subject, columns, list(withheld))
    if subject is work:
        _adopt(work, link, withheld)
    elif work.source.sample == LAB and not work.has_upload:
        open_stored(work, link)
    st.rerun()


def _access(audience: Audience, data: str, joined: OpenReview | None, opened: OpenReview | None) -> str:
    """Data that is shared again stays under the readers of every review that it came through, except one's own."""
    private_source = bool(joined and joined.review.private_source)
    if not joined and opened and opened.has_shared_table:
        source = opened.review
        private_source = source.private_source or (source.audience.kind != "link" and not source.authorship)
    is_author = not joined or joined.review.authorship is not None
    return who_can_open(audience, hosting.app_audience(), is_author=is_author, data=data, private_source=private_source)


def _say_what_is_stored(columns: list[str] | None, days: int, joined: OpenReview | None, access: str) -> None:
    data = "" if columns is None else f"every row of {counted(len(columns), 'column')} ({quoted(columns)}), "
    until = f"for {readers.KEPT_FOR[days]}, unless you delete it sooner" if days else "until you delete it"
    st.info(
        show.md(
            f"This server will store {data}the settings (which name columns and classes), the headline figures, your "
            f"words and any comments, {'for as long as the review' if joined else until}. {access} "
            "Its readers can download all this, and so can whoever runs this server."
        )
    )
    hosting.warn_if_storage_does_not_last()


def _adopt(work: Workspace, link: StoredLink, withheld: frozenset[str]) -> None:
    """Open what this visitor has just stored. A table of their own stays as it is, with every column."""
    stored = StoredReview(link, account.store())
    review = stored.read()
    if work.source.check and review.data == "stored":
        open_stored(work, link)
        return
    session().opened = OpenReview(review, stored, work.settings, work.source, work.test, withheld)


def _choose_data(
    work: Workspace, joined: OpenReview | None, opened: OpenReview | None
) -> tuple[list[str] | None, bool]:
    """The columns to store, if any, and whether the version has the tables of the one that it was made from instead."""
    same_data = bool(joined and joined.has_shared_table and work.test is joined.test)
    allowed = joined.review.shared_columns if joined else None
    if work.view().sample is not None or (
        same_data and (allowed is None or allowed >= work.table().schema.kinds.keys())
    ):
        return None, same_data
    if joined and not joined.review.authorship:
        show.caption("Only the author can add data to this review, so your version holds the settings only.")
        return None, False
    earlier, with_data = joined or opened, session().form.with_data
    first = (earlier is not None and earlier.review.data == "file") if with_data is None else not with_data
    ways = ["With the data", "Settings only"]
    why = ["Your colleague sees it at once.", "Your colleague uploads the same file, and no row is stored."]
    if st.radio("What to share", ways, int(first), captions=why, horizontal=True) != ways[0]:
        return None, False
    limits = [each for each in (allowed, withholding.shared_before(work)) if each is not None]
    return _choose_columns(work, frozenset.intersection(*limits) if limits else None), False


def _choose_columns(work: Workspace, allowed: frozenset[str] | None) -> list[str]:
    """Once any of the table has been shared, only the `allowed` columns are ticked unasked."""
    table, ticks, used = work.table(), session().form.ticks, set(withholding.used_columns(work))
    if allowed is None:
        allowed = frozenset(
            name
            for name, kind in table.kinds.items()
            if name in used or kind == "date" or not question.why_set_aside(table, name)
        )
    fixed = {name for name in used & allowed if ticks.get(name, True)}
    read = table.schema.kinds  # a derived column goes or stays with its sources
    options = [name for name in read if name not in fixed]
    ticked = [name for name in options if ticks.get(name, name in allowed)]
    if options:
        why = "The columns that the models use are included. Identifiers and free text are left out at first."
        key = f"share.columns.{hash((*options, allowed))}"
        chosen = st.multiselect("Other columns to include", options, ticked, key=key, help=why, placeholder="None")
        ticks |= {name: name in chosen for name in set(ticked).symmetric_difference(chosen)}
        ticked = chosen
    if withheld := withheld_columns(fixed.union(ticked), table):
        names = quoted(name for name in table.kinds if name in withheld)
        show.caption(f"Withheld, from later versions and from your downloads too: {names}.")
    return [name for name in read if name not in withheld]

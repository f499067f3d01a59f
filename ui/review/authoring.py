"""The author's controls: links, readers, expiry and deletion. And storing a bundle, which makes one its author."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from engine.errors import counted
from engine.present.review import when
from engine.reviews import Audience
from ui import controls, show
from ui.faults import callback, errors_kept
from ui.remedies import guarded
from ui.review import account, hosting, readers
from ui.review.opening import close, open_stored
from ui.review.state import OpenReview, StoredReview, session
from ui.workspace import Workspace


def authors_tab(work: Workspace, opened: OpenReview, stored: StoredReview) -> None:
    opened.refresh(now=True)  # a reshare of its data does not count as a change to it
    review, store, token, secret = opened.review, stored.store, stored.link.token, stored.link.secret

    def change(action: Callable[..., None], *arguments: object) -> None:
        with errors_kept():
            action(token, *arguments)
        opened.refresh(now=True)

    def keep_for(days: int) -> None:
        change(store.set_expiry, secret, readers.expiry(days))

    def forget_browser() -> None:
        stored.link = replace(stored.link, secret=None)
        change(store.forget_browser)

    readers.show_links(replace(stored.link.public, secret=secret), review.snapshot.view.page, review)
    with st.container(), guarded():
        audience = readers.choose_audience(f"author-{token[-6:]}", review.audience)
        # Not a callback, which would get the addresses as they were before the last ones were typed.
        if account.account() and st.button("Save who can open it"):
            store.set_audience(token, secret, audience)
            st.rerun()
        if account.account() and audience != review.audience:
            show.caption("This change is not saved yet.")
    until = f"Until {when(review.expires)}" if review.expires else readers.KEPT_FOR[0]
    controls.select(
        "expiry", None, keep_for, "How long to keep it", readers.KEPT_FOR, placeholder=until, index=None, width=320
    )
    with st.container(horizontal=True):
        if len(review.history) > 1:
            with st.popover("Delete a version", icon=":material/delete:"):
                _confirm_deletion_of_version(work, opened, stored)
        with st.popover("Delete this review", icon=":material/delete:"):
            _confirm_deletion(work, opened, stored)
        if review.authorship == "browser":
            if account.account():
                st.button("Add it to My reviews", on_click=callback(change), args=(store.remember_author, secret))
            why = "For a shared computer. You will then need the author's link to delete the review."
            st.button("Remove my author access from this browser", help=why, on_click=callback(forget_browser))


def _confirm_deletion_of_version(work: Workspace, opened: OpenReview, stored: StoredReview) -> None:
    history = opened.review.history
    names = {number: f"Version {number}: {each.title}, {when(each.created)}" for number, each in history.items()}
    # A new list is a new control, so that a deletion leaves nothing chosen for a second click to delete.
    number = st.selectbox(
        "Which version", list(names), None, names.__getitem__, f"author.version.{max(history)}.{len(history)}"
    )
    show.text("Its comments and decisions are deleted for good. The other versions keep their data.")
    label = f"Yes, delete version {number}" if number else "Delete it"
    if st.button(label, disabled=number is None) and number:
        stored.store.delete_version(stored.link.token, stored.link.secret, number)
        if number == opened.review.number:
            close(work)
            open_stored(
                work, replace(stored.link.public, secret=stored.link.secret, version=max(history.keys() - {number}))
            )
        else:
            opened.refresh(now=True)
        session().notice = f"Version {number} was deleted."
        st.rerun()


def _confirm_deletion(work: Workspace, opened: OpenReview, stored: StoredReview) -> None:
    versions, reshares, take_back = len(opened.review.history), opened.review.reshares, True
    whose = "Its" if versions == 1 else f"All {versions} versions are deleted. Their"
    show.text(f"{whose} data, comments and decisions are deleted for good.")
    if reshares:
        label = f"Its data was shared again in {counted(reshares, 'other review')}"
        choices = {True: "Delete the data there too", False: "Leave the data there, for whoever can open it"}
        take_back = st.radio(label, list(choices), format_func=choices.__getitem__, key="author.take_back")
    if st.button("Yes, delete it", type="primary"):
        stored.store.delete(stored.link.token, stored.link.secret, take_back=take_back)
        close(work)
        session().notice = "The review and its stored data were deleted."
        st.rerun()


def store_bundle(work: Workspace, opened: OpenReview) -> None:
    """A bundle is read-only until it is stored here."""
    assert opened.bundle
    show.caption(
        "This review comes from a bundle. To continue it, store it on this server: its table, settings and comments "
        "are then kept until you delete them, and whoever can open its link can see them."
    )
    hosting.warn_if_storage_does_not_last()
    audience = readers.choose_audience("bundle", Audience())
    if st.button("Store it and make a link"):
        open_stored(work, account.store().create_from_bundle(opened.bundle, audience=audience))
        work.controls["review.tab"] = "author"
        st.rerun()

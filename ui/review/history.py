"""A review's versions, two snapshots side by side, and the list of a person's reviews."""

from functools import partial

import streamlit as st

from engine.errors import FourfoldError
from engine.present.review import changes_section, decision_headline, earlier_decision, when
from engine.reviews import Snapshot, StoredLink, parse_link
from ui import show
from ui.faults import callback
from ui.review import account
from ui.review.discussion import signed_line
from ui.review.opening import snapshot_of, switch_to_review
from ui.review.state import OpenReview, session
from ui.workspace import Workspace

_BESIDE, _SCREEN = "review.beside", "screen"
_ROLES = {"author": "yours", "invited": "you are invited", "contributor": "you took part"}
_LISTED_AT_FIRST = 30


def _compare_with(work: Workspace, other: str) -> None:
    work.controls |= {"review.tab": "beside", _BESIDE: other}
    st.session_state["review.pasted"] = ""
    session().to_review_page = True


def version_buttons(work: Workspace, opened: OpenReview, number: int, place: str) -> None:
    assert opened.stored
    link = StoredLink(opened.stored.link.token, opened.stored.link.secret, number)
    name = f"version {number}"
    st.button(f"Open {name}", f"{place}.open.{number}", on_click=callback(switch_to_review), args=(work, link, name))
    st.button(
        f"Compare with {name}", f"{place}.compare.{number}", on_click=callback(_compare_with), args=(work, str(number))
    )


def point_to_earlier_decision(work: Workspace, opened: OpenReview) -> None:
    if (words := earlier_decision(opened.review)) and (number := opened.review.last_decided_version):
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            show.text(words)
            version_buttons(work, opened, number, "decided")


def versions_tab(work: Workspace, opened: OpenReview) -> None:
    review = opened.review
    for number, each in reversed(list(review.history.items())) if len(review.history) > 1 else ():
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            with st.container(gap="xxsmall"):
                show.text(f"Version {number}: {each.title}" + " (this one)" * (number == review.number))
                signed_line(each.author, each.signature, each.created)
                if number in review.decided:
                    show.caption(decision_headline(review.decided[number]))
            if number != review.number:
                version_buttons(work, opened, number, "versions")
    if len(review.history) == 1:
        show.caption("This is the only version. To add one, change a setting and press Share.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not opened.is_on_screen(work):
            st.button("Compare with what I have on screen", on_click=callback(_compare_with), args=(work, _SCREEN))
        pasted = st.text_input("Compare with another review, by its link", key="review.pasted").strip()
    if other := _other(work, opened, pasted):
        _side_by_side((f"version {review.number}", review.snapshot), other)


def _other(work: Workspace, opened: OpenReview, pasted: str) -> tuple[str, Snapshot] | None:
    """What was chosen, else the changes on screen, else the nearest version."""
    if pasted:
        link = parse_link(pasted)
        if not isinstance(link, StoredLink):
            raise FourfoldError("That is not the link of a stored review. Paste one that holds 'review='.")
        return "the other review", account.store().open(link.token, link.version).snapshot
    review = opened.review
    others = sorted(review.history.keys() - {review.number}, key=lambda number: abs(number - review.number + 0.1))
    choices = [*[_SCREEN] * (not opened.is_on_screen(work)), *map(str, others)]
    chosen = next((choice for choice in [work.controls.get(_BESIDE), *choices] if choice in choices), None)
    if chosen == _SCREEN:
        return "on your screen", snapshot_of(work, review.snapshot.title)
    return None if chosen is None else (f"version {chosen}", review.history[int(chosen)])


def _side_by_side(*pair: tuple[str, Snapshot]) -> None:
    in_order = sorted(pair, key=lambda each: (each[1].created, each[0] == "on your screen", each[0]))
    for column, word, (name, snapshot) in zip(st.columns(2, border=True), ("Before", "After"), in_order, strict=True):
        with column:
            show.caption(f"{word}, {name}: {snapshot.title}")
            show.text(snapshot.headline["verdict"])
    show.section(changes_section(in_order[0][1], in_order[1][1]), "changes", level=3)


def my_reviews(work: Workspace) -> None:
    listed = account.store().my_reviews()
    if not listed:
        show.caption("The reviews that you share, write in or are invited to will be listed here.")
    if len(listed) > _LISTED_AT_FIRST and not st.toggle(f"Show all {len(listed):,} reviews"):
        listed = listed[:_LISTED_AT_FIRST]
    for place, each in enumerate(listed):
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            with st.container(gap="xxsmall"):
                show.text(each.snapshot.title)
                show.caption(f"Version {each.link.version} · {when(each.snapshot.created)} · {_ROLES[each.role]}")
            turn = partial(switch_to_review, work, each.link, "that review")
            st.button("Open this review", f"mine.{place}", on_click=callback(turn))

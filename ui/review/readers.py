"""Who can open a review and for how long, and the links to give them."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import streamlit as st

from engine.present.review import who_can_open
from engine.reviews import Audience, Review, StoredLink, View, link_url
from ui import show
from ui.review import account, hosting
from ui.streamlit_internals import app_root

KEPT_FOR = {0: "Until I delete it", 1: "1 day", 7: "7 days", 30: "30 days", 90: "90 days", 365: "1 year"}
_KINDS = {"link": "Anyone with the link", "signed_in": "Anyone signed in", "invited": "Only people I name"}


def expiry(days: int) -> datetime | None:
    return datetime.now(UTC) + timedelta(days=days) if days else None


def url(link: View | StoredLink, page: str | None = None) -> str:
    return link_url(app_root() or "http://localhost:8501", link, page)


def choose_audience(place: str, current: Audience, before_sign_in: Callable[[], None] | None = None) -> Audience:
    """Raises FourfoldError for an address that cannot be read."""
    if account.account() is None:
        if account.sign_in_offered():
            with st.container(horizontal=True, vertical_alignment="center"):
                show.caption("To limit who can open it, sign in first.")
                account.sign_in_buttons(place, before=before_sign_in)
        return Audience()
    label, first = "Who can open it", list(_KINDS).index(current.kind)
    kind = st.radio(label, list(_KINDS), first, _KINDS.__getitem__, f"{place}.audience", horizontal=True)
    if kind != "invited":
        return Audience.from_dict({"kind": kind})
    written = st.text_area(
        "Email addresses and domains",
        ", ".join(current.invited),
        key=f"{place}.invited",
        height=68,
        placeholder="name@example.org, @example.org",
        help="@example.org admits everyone verified at that domain. Fourfold sends no mail: send them the link.",
    )
    return Audience.inviting(written)


def show_links(link: StoredLink, page: str, review: Review) -> None:
    access = who_can_open(
        review.audience,
        hosting.app_audience(),
        is_author=review.authorship is not None,
        data=review.data,
        private_source=review.private_source,
    )
    show.text(f"Send this link. {access} Its readers can comment and record a decision.")
    with st.container(key="public-link"):
        st.code(url(link.public, page), language=None, wrap_lines=True)
    if urlsplit(url(link.public)).hostname in ("localhost", "127.0.0.1", "::1"):
        show.caption("This address works only on your own computer. Send others a bundle or a report, from Review.")
    if link.secret:
        show.text(
            "Keep this one to yourself. It can delete the review and its data. This browser will know you as the "
            "author, but for any other you need this link, and it cannot be recovered."
        )
        with st.container(key="author-link"):
            st.code(url(link, "review"), language=None, wrap_lines=True)

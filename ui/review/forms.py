"""What the forms of a review share. What was typed stays in its box until the store has taken it."""

import secrets
from collections.abc import Callable, Mapping
from datetime import datetime

import streamlit as st

from engine.errors import FourfoldError
from engine.present.review import standing, when
from engine.sharing import MAX_LENGTHS, Signature
from ui import show
from ui.review.account import account
from ui.review.state import OpenReview, session

# Given the typed name, the typed words and the submission's key.
Send = Callable[[str, str, str], None]


def signed_line(name: str, signature: Signature | None, created: datetime, *more: str) -> None:
    """The coloured mark is markup, which no typed name can imitate."""
    colour, icon = ("green", ":material/verified_user: ") if signature and not signature.copied else ("gray", "")
    mark = f":{colour}-background[{icon}{show.md(standing(signature))}]"
    person = [f"**{show.md(name)}** {mark}"] if name.strip() else []
    st.caption(" · ".join([*person, when(created), *map(show.md, more)]))


def text_box(form: str, label: str) -> None:
    st.text_area(label, key=f"{form}.text", max_chars=MAX_LENGTHS["comment"], persist_state="session")


def finish(opened: OpenReview, form: str, buttons: Mapping[str, Send]) -> None:
    """The name, unless the visitor has signed in, and the buttons."""
    state = st.session_state
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if account() is None:
            state[f"{form}.name"] = state.get(f"{form}.name") or session().typed_name
            st.text_input("Your name", key=f"{form}.name", max_chars=MAX_LENGTHS["name"], width=240)
        for place, (label, send) in enumerate(buttons.items()):
            st.form_submit_button(
                label, on_click=_submit, args=(opened, form, send), type="secondary" if place else "primary"
            )
    if refusal := state.pop(f"{form}.refusal", None):
        show.error(refusal)


def _submit(opened: OpenReview, form: str, send: Send) -> None:
    state = st.session_state
    name = session().typed_name = state.get(f"{form}.name", "")
    try:
        send(name, state[f"{form}.text"], state.setdefault(f"{form}.submission", secrets.token_hex(16)))
    except FourfoldError as error:
        state[f"{form}.refusal"] = f"{error.text} What you typed is still here."
        opened.refresh()
        return
    del state[f"{form}.submission"]
    state[f"{form}.text"] = ""
    opened.refresh(now=True)

"""Comments and decisions. What was typed stays in its box until the store has taken it."""

import secrets
from collections.abc import Callable

import streamlit as st

from engine.analysis import chosen_model, thresholds_of
from engine.errors import FourfoldError
from engine.present.review import about, decision_text, when
from engine.settings import MODEL_NAMES
from engine.sharing.records import MAX_COMMENT_LENGTH, MAX_NAME_LENGTH
from ui import show
from ui.guard import guarded
from ui.review.opening import POLL_SECONDS, refresh, restore
from ui.review.store import store
from ui.workspace import Opened, Workspace, workspace

_LATEST = 50


@st.fragment(run_every=POLL_SECONDS)
def decision_in_force() -> None:
    """Reruns by itself, as `comments` does, and notices a deletion for the whole page."""
    work = workspace()
    before = work.opened
    refresh(work)
    if work.opened is not before:
        st.rerun()
    if before and (decision := before.review.decision):
        st.success(
            show.md(f"{decision_text(decision)} ({decision.name}, {when(decision.created)})"), icon=":material/gavel:"
        )


@st.fragment(run_every=POLL_SECONDS)
def comments() -> None:
    work = workspace()
    if work.opened is None:
        return
    found = list(enumerate(work.opened.review.comments))
    if not found:
        show.caption("No comments yet.")
    if len(found) > _LATEST and not st.toggle(f"Show all {len(found):,} comments"):
        found = found[-_LATEST:]
    for place, comment in found:
        with st.container(border=True, gap="xsmall"), guarded():
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(
                    f"**{show.md(comment.name.strip())}** · {when(comment.created)} · {show.md(about(comment.view))}"
                )
                if work.opened.has_data and st.button(
                    "Open this view", key=f"restore.{place}", icon=":material/visibility:"
                ):
                    restore(work, comment.view)
            show.text(comment.text)


def _submit(form: str, box: str, send: Callable[[str, str], None]) -> None:
    state = st.session_state
    state.my_name = state[f"{form}.name"]
    try:
        send(state[box], state.setdefault(f"{form}.submission", secrets.token_hex(16)))
    except FourfoldError as error:
        state[f"{form}.refusal"] = f"{error.text} What you typed is still here."
        return
    del state[f"{form}.submission"]
    state[box] = ""
    refresh(workspace(), now=True)


def _finish_form(form: str, box: str, label: str, send: Callable[[str, str], None]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not st.session_state.get(f"{form}.name"):
            st.session_state[f"{form}.name"] = st.session_state.get("my_name", "")
        st.text_input("Your name", key=f"{form}.name", max_chars=MAX_NAME_LENGTH, width=240)
        st.form_submit_button(label, on_click=_submit, args=(form, box, send), type="primary")
    if refusal := st.session_state.pop(f"{form}.refusal", None):
        show.error(refusal)


def comment_form(work: Workspace, opened: Opened, token: str) -> None:
    view = work.view() if opened.has_data else opened.review.snapshot.view

    def send(text: str, submission: str) -> None:
        store().comment(token, st.session_state.my_name, text, view, submission=submission)

    with st.form("comment", enter_to_submit=False):
        st.text_area("Your comment", key="comment.text", max_chars=MAX_COMMENT_LENGTH, persist_state="session")
        show.caption(f"It will point to the view that you last had open: {about(view)}.")
        _finish_form("comment", "comment.text", "Post the comment", send)


def decision_form(work: Workspace, opened: Opened, token: str) -> None:
    """The threshold on offer is the one that the chosen model has in the view last open."""
    figures = opened.review.snapshot.headline["models"]
    thresholds, first = {model: own.get("threshold") for model, own in figures.items()}, next(iter(figures), None)
    if opened.has_data and (result := work.comparison()).scored:
        thresholds = {model: value if result.binary else None for model, value in thresholds_of(result).items()}
        first = work.controls["model"] if work.controls.get("model") in thresholds else chosen_model(result)
    if first is None:
        return
    model = st.selectbox("Model", list(thresholds), list(thresholds).index(first), format_func=MODEL_NAMES.__getitem__)
    box = f"decision.threshold.{model}.{thresholds[model]}"

    def send(reason: str, submission: str) -> None:
        threshold = st.session_state.get(box)
        store().decide(token, st.session_state.my_name, model, threshold, reason, submission=submission)

    with st.form("decision", enter_to_submit=False):
        if thresholds[model] is not None:
            st.number_input("Threshold", 0.0, 1.0, float(thresholds[model]), 0.01, "%.4g", key=box)
        st.text_area("Reason", key="decision.reason", max_chars=MAX_COMMENT_LENGTH, persist_state="session")
        _finish_form("decision", "decision.reason", "Record the decision", send)


def decision_history(opened: Opened) -> None:
    for place, decision in enumerate(reversed(opened.review.decisions)):
        with st.container(border=True, gap="xsmall"):
            show.caption(f"{decision.name} · {when(decision.created)} · {'replaced' if place else 'in force'}")
            show.text(decision_text(decision))

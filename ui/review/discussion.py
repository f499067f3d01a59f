"""Comments, decisions and the answers to them. What was typed stays in its box until the store has taken it."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial

import streamlit as st

from engine.analysis import at_threshold, chosen_model, compare_tables, single_threshold
from engine.errors import FourfoldError
from engine.present.review import (
    about,
    comment_context,
    decision_headline,
    decision_record,
    decision_text,
    standing,
    when,
)
from engine.reviews import MAX_LENGTHS, Decision, Signature, link_query
from engine.scoring import fingerprint, model_of
from engine.settings import MODEL_NAMES, Stage
from engine.tables import load_test_table
from ui import show
from ui.faults import callback
from ui.navigation import page_file
from ui.review.account import account
from ui.review.state import OpenReview, StoredReview, session
from ui.workspace import Workspace

COMMENT_KEY = "comment"  # in an address: the comment whose view to open
_LATEST = 50
_LOOKS = {
    "open": (st.info, ":material/gavel:"),
    "approved": (st.success, ":material/verified:"),
    "sent back": (st.warning, ":material/undo:"),
}
Send = Callable[[str, str], None]  # given the typed name and words


def comments(opened: OpenReview) -> None:
    found = list(enumerate(opened.review.comments))
    if not found:
        show.caption("No comments yet.")
    if len(found) > _LATEST and not st.toggle("Show the earlier comments too"):
        found = found[-_LATEST:]
    query = link_query(opened.stored.link.public) if opened.stored else {}
    for place, comment in found:
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                signed_line(comment.name, comment.signature, comment.created, comment_context(comment))
                if comment.withdrawn_by:
                    continue
                if opened.source:
                    # A link, since a change of page by the server can cross a poll on its way and draw nothing.
                    st.page_link(
                        page_file(comment.view.page),
                        label="Open this view",
                        icon=":material/visibility:",
                        query_params=query | {COMMENT_KEY: str(place + 1)},
                    )
                if opened.stored:
                    _offer_withdrawal(opened, opened.stored, place)
            show.text(comment.text)


def _offer_withdrawal(opened: OpenReview, stored: StoredReview, place: int) -> None:
    def withdraw() -> None:
        stored.store.withdraw_comment(stored.link.token, stored.link.secret, place, version=stored.link.version)
        opened.refresh(now=True)

    is_own = place in opened.review.own_comments
    if is_own or opened.review.authorship or stored.link.secret:
        verb = "Withdraw" if is_own else "Remove"
        with st.popover(verb, type="tertiary", icon=":material/delete:", key=f"withdraw.{place}"):
            show.text("Its text is deleted for good. The name and the time stay.")
            st.button(f"Yes, {verb.lower()} it", f"withdrawn.{place}", on_click=callback(withdraw))


def comment_form(work: Workspace, opened: OpenReview, stored: StoredReview) -> None:
    view = opened.for_others(work.view()) if opened.source else opened.review.snapshot.view

    def send(name: str, text: str) -> None:
        stored.store.comment(stored.link.token, name, text, view, version=stored.link.version)

    with st.form("comment", enter_to_submit=False):
        _text_box("comment", "Your comment")
        show.caption(f"It will point to the view that you last had open: {about(view)}.")
        _finish(opened, "comment", {"Post the comment": send})


def latest_decision(opened: OpenReview) -> None:
    if decision := opened.review.decision:
        box, icon = _LOOKS[decision.status]
        lines = [f"**{show.md(decision_headline(decision))}**", *map(show.md, decision_record(decision))]
        box("  \n".join(lines), icon=icon)


def decisions_tab(work: Workspace, opened: OpenReview) -> None:
    decision, stored = opened.review.decision, opened.stored
    with st.container():
        if decision and stored:
            _sign_off_form(opened, stored, decision)
    with st.container():
        if stored:
            _decision_form(work, opened, stored)
        elif decision is None:
            show.caption("No decision was recorded.")
    for place, each in enumerate(reversed(opened.review.decisions)):
        with st.container(border=True, gap="xsmall"):
            status = "replaced" if place else "not yet approved" if each.status == "open" else each.status
            signed_line(each.name, each.signature, each.created, status)
            show.text(decision_text(each))
            for sign_off in each.sign_offs:
                word = "approved it" if sign_off.approved else "sent it back"
                signed_line(sign_off.name, sign_off.signature, sign_off.created, word)
                if sign_off.note:
                    show.text(sign_off.note)


def _sign_off_form(opened: OpenReview, stored: StoredReview, decision: Decision) -> None:
    def send(approved: bool, name: str, note: str) -> None:
        link = stored.link
        stored.store.sign_off(link.token, name, decision, approved, note, version=link.version)

    visitor, signature = account(), decision.signature
    if signature and visitor and signature.account == visitor.key:
        show.caption("This decision is yours. A colleague can approve it here, or send it back.")
    elif signature and not signature.copied and visitor is None:
        show.caption("Sign in to approve this decision or send it back.")
    else:
        with st.form("sign_off", enter_to_submit=False):
            show.text(f"Do you agree? {decision_text(decision)}")
            _text_box("sign_off", "Your note (needed if you send it back)")
            _finish(opened, "sign_off", {"Approve": partial(send, True), "Send back": partial(send, False)})


def _decision_form(work: Workspace, opened: OpenReview, stored: StoredReview) -> None:
    """The thresholds on offer are those of the view last open, as long as its models are the snapshot's."""
    figures = opened.review.snapshot.headline["models"]
    thresholds, first = {model: each.get("threshold") for model, each in figures.items()}, next(iter(figures), None)
    fits = [(settings.reading, settings.through(Stage.VERDICT)) for settings in (work.settings, opened.settings)]
    has_other_fits = fits[0] != fits[1] or work.test is not opened.test
    if opened.source and has_other_fits:
        show.caption(
            "A decision here is about the models as shared, not the ones that you have changed. To decide on those, "
            "first share them as a new version."
        )
    elif opened.source and (result := work.comparison()).scored:
        thresholds = {model: single_threshold(result, model) if result.binary else None for model in result.scored}
        first = work.controls["model"] if work.controls.get("model") in thresholds else chosen_model(result)
    if first is None:
        return
    label = "Or record another decision: the model" if opened.review.decision else "Model"
    models = list(thresholds)
    model = st.selectbox(label, models, models.index(first), format_func=MODEL_NAMES.__getitem__, key="decision.model")
    box = f"decision.threshold.{model}.{thresholds[model]}"

    def send(name: str, reason: str) -> None:
        link, threshold = stored.link, st.session_state.get(box)
        named = _fingerprint(work, opened, model, threshold, has_other_fits)
        stored.store.decide(link.token, name, model, threshold, reason, fingerprint=named, version=link.version)

    with st.form("decision", enter_to_submit=False):
        if (threshold := thresholds[model]) is not None:
            st.number_input("Threshold", 0.0, 1.0, float(threshold), 0.01, "%.4g", key=box)
        _text_box("decision", "Reason")
        _finish(opened, "decision", {"Record the decision": send})


def _fingerprint(work: Workspace, opened: OpenReview, model: str, threshold: float | None, refit: bool) -> str | None:
    """Of the model as it would be downloaded. `refit` is for when the fits on the screen are not the snapshot's."""
    if opened.source is None:
        return None
    if refit:
        table, settings = work.read(opened.source, opened.settings), opened.settings.replace(models=[model])
        result = compare_tables(
            table, settings, load_test_table(table, settings, opened.test.read) if opened.test else None
        )
    else:
        result = work.comparison()
    return fingerprint(model_of(at_threshold(result, chosen_model(result, model), threshold), model))


def signed_line(name: str, signature: Signature | None, created: datetime, *more: str) -> None:
    """The coloured mark is markup, which no typed name can imitate."""
    colour, icon = ("green", ":material/verified_user: ") if signature and not signature.copied else ("gray", "")
    mark = f":{colour}-background[{icon}{show.md(standing(signature))}]"
    person = [f"**{show.md(name)}** {mark}"] if name.strip() else []
    st.caption(" · ".join([*person, when(created), *map(show.md, more)]))


def _text_box(form: str, label: str) -> None:
    st.text_area(label, key=f"{form}.text", max_chars=MAX_LENGTHS["comment"], persist_state="session")


def _finish(opened: OpenReview, form: str, buttons: Mapping[str, Send]) -> None:
    """The name, unless the visitor has signed in, and the buttons."""
    state = st.session_state
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if account() is None:
            state[f"{form}.name"] = state.get(f"{form}.name") or session().typed_name
            st.text_input("Your name", key=f"{form}.name", max_chars=MAX_LENGTHS["name"], width=240)
        for place, (label, send) in enumerate(buttons.items()):
            st.form_submit_button(
                label, on_click=callback(_submit), args=(opened, form, send), type="secondary" if place else "primary"
            )
    if refusal := state.pop(f"{form}.refusal", None):
        show.error(refusal)


def _submit(opened: OpenReview, form: str, send: Send) -> None:
    state = st.session_state
    name = session().typed_name = state.get(f"{form}.name", "")
    try:
        send(name, state[f"{form}.text"])
    except FourfoldError as error:
        state[f"{form}.refusal"] = f"{error.text} What you typed is still here."
        opened.refresh()
        return
    state[f"{form}.text"] = ""
    opened.refresh(now=True)

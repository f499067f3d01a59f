"""Decisions, and a colleague's approval or sending back."""

from functools import partial

import streamlit as st

from engine.analysis import chosen_model, thresholds_of
from engine.present.review import decision_headline, decision_record, decision_text
from engine.settings import MODEL_NAMES, Stage
from engine.sharing import Decision
from ui import show
from ui.review import account, forms
from ui.review.state import OpenReview, StoredReview
from ui.workspace import Workspace

_LOOKS = {
    "open": (st.info, ":material/gavel:"),
    "approved": (st.success, ":material/verified:"),
    "sent back": (st.warning, ":material/undo:"),
}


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
            forms.signed_line(each.name, each.signature, each.created, status)
            show.text(decision_text(each))
            for sign_off in each.sign_offs:
                word = "approved it" if sign_off.approved else "sent it back"
                forms.signed_line(sign_off.name, sign_off.signature, sign_off.created, word)
                if sign_off.note:
                    show.text(sign_off.note)


def _sign_off_form(opened: OpenReview, stored: StoredReview, decision: Decision) -> None:
    def send(approved: bool, name: str, note: str, submission: str) -> None:
        link = stored.link
        stored.store.sign_off(link.token, name, decision, approved, note, version=link.version, submission=submission)

    visitor, signature = account.account(), decision.signature
    if signature and visitor and signature.account == visitor.key:
        show.caption("This decision is yours. A colleague can approve it here, or send it back.")
    elif signature and not signature.copied and visitor is None:
        show.caption("Sign in to approve this decision or send it back.")
    else:
        with st.form("sign_off", enter_to_submit=False):
            show.text(f"Do you agree? {decision_text(decision)}")
            forms.text_box("sign_off", "Your note (needed if you send it back)")
            forms.finish(opened, "sign_off", {"Approve": partial(send, True), "Send back": partial(send, False)})


def _decision_form(work: Workspace, opened: OpenReview, stored: StoredReview) -> None:
    """The thresholds on offer are those of the view last open, as long as its models are the snapshot's."""
    figures = opened.review.snapshot.headline["models"]
    thresholds, first = {model: each.get("threshold") for model, each in figures.items()}, next(iter(figures), None)
    fits = [(settings.reading, settings.through(Stage.VERDICT)) for settings in (work.settings, opened.settings)]
    if opened.source and (fits[0] != fits[1] or work.test is not opened.test):
        show.caption(
            "A decision here is about the snapshot's models, and not those that you have changed. To decide on those, "
            "first share them as a new version."
        )
    elif opened.source and (result := work.comparison()).scored:
        thresholds = {model: value if result.binary else None for model, value in thresholds_of(result).items()}
        first = work.controls["model"] if work.controls.get("model") in thresholds else chosen_model(result)
    if first is None:
        return
    label = "Or record another decision: the model" if opened.review.decision else "Model"
    models = list(thresholds)
    model = st.selectbox(label, models, models.index(first), format_func=MODEL_NAMES.__getitem__, key="decision.model")
    box = f"decision.threshold.{model}.{thresholds[model]}"

    def send(name: str, reason: str, submission: str) -> None:
        link, threshold = stored.link, st.session_state.get(box)
        stored.store.decide(link.token, name, model, threshold, reason, version=link.version, submission=submission)

    with st.form("decision", enter_to_submit=False):
        if (threshold := thresholds[model]) is not None:
            st.number_input("Threshold", 0.0, 1.0, float(threshold), 0.01, "%.4g", key=box)
        forms.text_box("decision", "Reason")
        forms.finish(opened, "decision", {"Record the decision": send})

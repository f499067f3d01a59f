"""Who shared, said and decided what, and when."""

from collections.abc import Iterator
from datetime import datetime

from engine.errors import counted, joined
from engine.present.sections import Answer, Block, Caption, Notes, Section
from engine.present.wording import threshold_text
from engine.settings import MODEL_NAMES, Settings, model_name
from engine.sharing.access import Audience, Signature
from engine.sharing.records import Decision, Review, SignOff
from engine.sharing.view import PAGE_TITLES, View


def when(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def standing(signature: Signature | None) -> str:
    """How far a name can be trusted."""
    if signature is None:
        return "typed name"
    signed = f"signed in as {signature.address}" if signature.address else "signed in, with no verified address"
    return f"a bundle says: {signed}" if signature.copied else signed


def who(name: str, signature: Signature | None) -> str:
    """Every name ends in its standing, so that a typed one cannot pass for one that was signed."""
    return f"{name.strip()} ({standing(signature)})"


def byline(review: Review) -> str:
    snapshot = review.snapshot
    shared = f"Version {review.number}, shared" if review.newest > 1 else "Shared"
    author = f" by {who(snapshot.author, snapshot.signature)}" if snapshot.author.strip() else ""
    expires = f" It expires on {when(review.expires)}." if review.expires else ""
    rows = counted(snapshot.headline["rows"], "row")
    return f"{shared}{author} on {when(snapshot.created)}: {rows}, with Fourfold {snapshot.version}.{expires}"


def readers(audience: Audience) -> str:
    """Who can open a review, as the subject of a sentence."""
    if audience.kind != "invited":
        return "Anyone with the link" if audience.kind == "link" else "Anyone who has the link and signs in"
    names = [f"people at {each[1:]}" if each.startswith("@") else each for each in audience.invited]
    return f"Only {joined([*names, 'you'])}"


def newer_version(review: Review) -> str | None:
    if review.newest == review.number:
        return None
    shared = when(review.history[review.newest].created)
    return f"This is version {review.number}. There is a newer one: version {review.newest}, shared on {shared}."


def about(view: View) -> str:
    """'Error analysis, LDA, threshold 0.20'"""
    model, settings = MODEL_NAMES.get(dict(view.controls).get("model", "")), view.settings
    rule = (
        f"threshold by goal: {Settings.goal.describe(settings.goal)}"
        if settings.goal
        else f"threshold {threshold_text(settings.threshold)}"
    )
    telling = view.page == "errors" or settings.goal or settings.threshold != Settings.threshold.default
    return ", ".join(filter(None, [PAGE_TITLES[view.page], model, rule if telling else None]))


def decision_text(decision: Decision) -> str:
    threshold = "" if decision.threshold is None else f" at threshold {threshold_text(decision.threshold)}"
    return f"Use {model_name(decision.model)}{threshold}. {decision.reason}"


def sign_off_text(sign_off: SignOff) -> str:
    signer = f"{who(sign_off.name, sign_off.signature)} on {when(sign_off.created)}"
    note = f": “{sign_off.note.strip()}”" if sign_off.note.strip() else "."
    return f"{'Approved' if sign_off.approved else 'Sent back'} by {signer}{note}"


def decision_record(decision: Decision) -> list[str]:
    """Who made it, and who approved it or sent it back."""
    decided = f"Decided by {who(decision.name, decision.signature)} on {when(decision.created)}."
    return [decided, *map(sign_off_text, decision.sign_offs)]


def decision_headline(decision: Decision) -> str:
    return {"open": "", "approved": "Approved: ", "sent back": "Sent back: "}[decision.status] + decision_text(decision)


def decision_summary(decision: Decision) -> str:
    return f"{decision_headline(decision)} ({' '.join(decision_record(decision))})"


def review_section(review: Review, changed: bool = False) -> Section:
    """All that was said. `changed` is for a report whose settings have left the snapshot's."""
    verdict = review.snapshot.headline["verdict"]
    differs = f"This report's settings differ from the reviewed ones, which gave: {verdict}" if changed else None
    notes = Notes(review.notes) if review.notes else None
    opening = [Caption(byline(review)), newer_version(review), differs, notes, review.snapshot.summary]
    return Section("The review", [*opening, *_said(review)])


def _said(review: Review) -> Iterator[Block | str]:
    for place, decision in enumerate(reversed(review.decisions)):
        if place:
            yield f"Earlier decision: {decision_summary(decision)}"
        else:
            yield Answer(decision_headline(decision), " ".join(decision_record(decision)))
    for comment in review.comments:
        yield Caption(f"{who(comment.name, comment.signature)}, {when(comment.created)}, on {about(comment.view)}")
        yield comment.text

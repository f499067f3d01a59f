"""Who shared, said and decided what, and when."""

from collections.abc import Iterator
from datetime import datetime

from engine.errors import counted
from engine.present.sections import Answer, Block, Caption, Section
from engine.present.wording import threshold_text
from engine.settings import MODEL_NAMES, Settings, model_name
from engine.sharing.records import Decision, Review
from engine.sharing.view import PAGE_TITLES, View


def when(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def byline(review: Review) -> str:
    snapshot = review.snapshot
    author = f" by {snapshot.author}" if snapshot.author.strip() else ""
    expires = f" It expires on {when(review.expires)}." if review.expires else ""
    rows = counted(snapshot.headline["rows"], "row")
    return f"Shared{author} on {when(snapshot.created)}: {rows}, with Fourfold {snapshot.version}.{expires}"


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


def decision_summary(decision: Decision) -> str:
    return f"{decision_text(decision)} (Decided by {decision.name} on {when(decision.created)}.)"


def review_section(review: Review, changed: bool = False) -> Section:
    """All that was said. `changed` is for a report whose settings have left the snapshot's."""
    verdict = review.snapshot.headline["verdict"]
    differs = f"This report's settings differ from the reviewed ones, which gave: {verdict}" if changed else None
    return Section("The review", [Caption(byline(review)), differs, review.snapshot.summary, *_said(review)])


def _said(review: Review) -> Iterator[Block | str]:
    for place, decision in enumerate(reversed(review.decisions)):
        yield Caption(f"{'Earlier decision' if place else 'Decision'}: {decision.name}, {when(decision.created)}")
        yield decision_text(decision) if place else Answer(decision_text(decision))
    for comment in review.comments:
        yield Caption(f"{comment.name}, {when(comment.created)}, on {about(comment.view)}")
        yield comment.text

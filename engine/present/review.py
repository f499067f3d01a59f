"""A review for its page and the report: who shared, said and decided what, and a snapshot's figures."""

from collections.abc import Iterator, Mapping
from datetime import datetime

import pandas as pd

from engine.analysis.decisions import assessments_of, single_threshold, verdict_of
from engine.analysis.result import Result
from engine.errors import counted, joined
from engine.evaluation.metrics import METRICS
from engine.present.comparison.tables import headline_metrics
from engine.present.sections import Answer, Block, Caption, Grid, Notes, Section
from engine.present.wording import threshold_text
from engine.reviews.access import Audience, Signature
from engine.reviews.records import Comment, Decision, Headline, Review, SignOff, Snapshot
from engine.reviews.view import LAB, PAGE_TITLES, View
from engine.settings import MODEL_NAMES, SETTINGS, Settings, Stage, model_name

__all__ = [
    "about",
    "byline",
    "changes_section",
    "comment_context",
    "decision_headline",
    "decision_record",
    "decision_text",
    "earlier_decision",
    "headline_of",
    "headline_section",
    "newer_version",
    "standing",
    "when",
    "who",
    "who_can_open",
]

_THRESHOLD = "threshold"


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


def who_can_open(
    audience: Audience, app_audience: Audience, *, is_author: bool, data: str, private_source: bool
) -> str:
    """All that stands between a link and the analysis. `data` and `private_source` are as in Review."""
    if audience.kind == "invited":
        names = [f"people at {each[1:]}" if each.startswith("@") else each for each in audience.invited]
        readers = f"Only {joined([*names, 'you'])}" if is_author else "Only its author and those whom they invited"
    elif audience.kind == app_audience.kind == "link":
        readers = "Anyone with the link"
    else:
        readers = "Anyone who has the link and signs in"
    sentences = [f"{readers} can open the review."]
    if app_audience.kind == "invited":
        sentences.append("This app admits only those whom its host has named.")
    if data == "file":
        sentences.append("To see the analysis, they need their own copy of the file.")
    elif data in ("stored", "restricted") and private_source:
        sentences.append("It holds data from a private review, so only the readers of that one see the analysis.")
    return " ".join(sentences)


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


def comment_context(comment: Comment) -> str:
    """The view that it was made on, or what became of it."""
    withdrawn = {"writer": "withdrawn", "author": "removed by the review's author"}
    return withdrawn[comment.withdrawn_by] if comment.withdrawn_by else f"on {about(comment.view)}"


def decision_text(decision: Decision) -> str:
    threshold = "" if decision.threshold is None else f" at threshold {threshold_text(decision.threshold)}"
    named = f" (fingerprint {decision.fingerprint})" if decision.fingerprint else ""
    return f"Use {model_name(decision.model)}{threshold}{named}. {decision.reason}"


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


def earlier_decision(review: Review) -> str | None:
    """For a version that has no decision of its own yet."""
    if review.decision or (number := review.last_decided_version) is None:
        return None
    return f"This version has no decision yet. On version {number}: {decision_summary(review.decided[number])}"


def review_section(review: Review, changed: bool = False) -> Section:
    """All that was said. `changed` is for a report whose settings have left the snapshot's."""
    verdict = review.snapshot.headline["verdict"]
    differs = f"This report's settings differ from the reviewed ones, which gave: {verdict}" if changed else None
    notes = Notes(review.notes) if review.notes else None
    opening = [Caption(byline(review)), newer_version(review), differs, notes, review.snapshot.summary]
    return Section("The review", [*opening, earlier_decision(review), *_said(review)])


def _said(review: Review) -> Iterator[Block | str]:
    for place, decision in enumerate(reversed(review.decisions)):
        if place:
            yield f"Earlier decision: {decision_summary(decision)}"
        else:
            yield Answer(decision_headline(decision), " ".join(decision_record(decision)))
    for comment in review.comments:
        yield Caption(f"{who(comment.name, comment.signature)}, {when(comment.created)}, {comment_context(comment)}")
        yield comment.text


def headline_of(result: Result) -> Headline:
    models: dict[str, dict[str, float | None]] = {}
    for model, assessment in assessments_of(result).items():
        models[model] = {_THRESHOLD: single_threshold(result, model)} if result.binary else {}
        models[model] |= {key: assessment.metrics[key] for key in headline_metrics(result)}
    rows = result.prepared.design.train.observations
    return {"verdict": verdict_of(result).text, "rows": rows, "target": result.target, "models": models}


def headline_section(snapshot: Snapshot, folded: bool = False) -> Section:
    cells = {
        MODEL_NAMES[model]: {_name(key): _formatted(key, figures) for key in figures}
        for model, figures in snapshot.headline["models"].items()
    }
    return Section("The figures as shared", [Grid(pd.DataFrame(cells))], folded)


def changes_section(before: Snapshot, after: Snapshot) -> Section:
    """What differs between two snapshots, in their settings and in their results."""
    settings = _changed_settings(before, after)
    differences = Grid(settings, index=False, words=True) if len(settings) else Caption("None.")
    results = [_caution(before, after), Grid(_changed_results(before, after))]
    return Section(
        "", [Section("Settings that differ", [differences]), Section("Results, with what they were before", results)]
    )


def _name(key: str) -> str:
    return METRICS[key].name if key in METRICS else key.capitalize()


def _formatted(key: str, figures: Mapping[str, float | None]) -> str:
    if key not in figures:
        return "not recorded"
    if (value := figures[key]) is None:
        return "undefined"
    return METRICS[key].format(value) if key in METRICS else threshold_text(value)


def _changed_results(before: Snapshot, after: Snapshot) -> pd.DataFrame:
    """The later figures, each with the earlier one under it where they differ."""
    pairs = {
        name: [snapshot.headline["models"].get(model, {}) for snapshot in (before, after)]
        for model, name in MODEL_NAMES.items()
    }
    # Cross-validation records AUC within folds, and the other validations plain AUC.
    if len({_has_folds(snapshot) for snapshot in (before, after)}) > 1:
        pairs = {name: [_with_one_auc(figures) for figures in pair] for name, pair in pairs.items()}
    keys = dict.fromkeys(key for old, new in pairs.values() for key in new | old)
    cells: dict[str, dict[str, str]] = {}
    for name, pair in pairs.items():
        for key in keys if any(pair) else ():
            was, now = (_formatted(key, figures) for figures in pair)
            cells.setdefault(name, {})[_name(key)] = now if was == now else f"{now}\nwas {was}"
    return pd.DataFrame(cells)


def _has_folds(snapshot: Snapshot) -> bool:
    return any("auc_within_folds" in figures for figures in snapshot.headline["models"].values())


def _with_one_auc(figures: Mapping[str, float | None]) -> dict[str, float | None]:
    merged = {"auc" if key == "auc_within_folds" else key: value for key, value in figures.items()}
    return merged | ({"auc": figures["auc_within_folds"]} if "auc_within_folds" in figures else {})


def _caution(before: Snapshot, after: Snapshot) -> str | None:
    if before.headline["target"] != after.headline["target"]:
        return "Caution: the two predict different columns, so their figures answer different questions."
    measured_on = [
        (each.view.settings.at(Stage.SPLIT), each.headline["rows"], each.files, each.view.sample)
        for each in (before, after)
    ]
    if measured_on[0] == measured_on[1]:
        return None
    folds = " Under cross-validation, AUC is the mean within folds." if _has_folds(before) != _has_folds(after) else ""
    return (
        "Caution: the two were not measured on the same rows in the same way, so part of any difference comes from "
        f"the validation or the data, and not from the models.{folds}"
    )


def _changed_settings(before: Snapshot, after: Snapshot) -> pd.DataFrame:
    """Each difference that can move a result: a setting, the data, a simulation's controls or Fourfold's version."""
    old, new = _inputs(before), _inputs(after)
    rows = [(label, old.get(label, "none"), new.get(label, "none")) for label in old | new]
    rows = [row for row in rows if row[1] != row[2]]
    if before.fingerprints and after.fingerprints and before.fingerprints != after.fingerprints:
        rows.append(("File contents", _fingerprints(before), _fingerprints(after)))
    for field in SETTINGS.values():
        was, now = before.view.settings[field], after.view.settings[field]
        if was != now:
            rows.append((field.label, field.describe(was), field.describe(now)))
    return pd.DataFrame(rows, columns=["Setting", "Before", "After"], dtype="str")


def _inputs(snapshot: Snapshot) -> dict[str, str]:
    sample = snapshot.view.sample
    source = "a Lab simulation" if sample == LAB else f"the sample '{sample}'" if sample else "an upload"
    inputs = {"Data": source if sample or not snapshot.files else snapshot.files[0]}
    if len(snapshot.files) > 1:
        inputs["Test file"] = snapshot.files[1]
    inputs |= {"Rows used": f"{snapshot.headline['rows']:,}", "Fourfold version": snapshot.version}
    for control, value in snapshot.view.controls if sample == LAB else ():
        if control.startswith("table."):
            inputs[f"Simulation {control.removeprefix('table.').replace('_', ' ')}"] = value
    return inputs


def _fingerprints(snapshot: Snapshot) -> str:
    return "fingerprint " + ", ".join(fingerprint[:8] for fingerprint in snapshot.fingerprints)

"""One case typed into a form: the form's fields, and why the case got its score."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from engine.analysis import explain
from engine.features.encoding import encode_table
from engine.present.decisions import explanation_section
from engine.present.saved_model import probability_text
from engine.present.sections import Grid, Section
from engine.sharing.saved import SavedModel, Scores
from engine.sharing.saved.scoring import one_case, range_text, score

_MOST_CLASSES = 10


@dataclass(frozen=True)
class CaseField:
    name: str
    typical: str | float | date
    levels: tuple[str, ...] = ()
    help: str | None = None
    step: float = 1.0


def case_fields(saved: SavedModel) -> list[CaseField]:
    """They start at a typical training row: each number's median, and each category's commonest level."""
    fills = np.split(saved.classifier.fill, np.cumsum([feature.column.width for feature in saved.features])[:-1])
    fields = []
    for feature, known, fill in zip(saved.features, saved.ranges, fills, strict=True):
        name, levels = feature.name, feature.column.levels
        if known is None:
            fields.append(CaseField(name, levels[int(fill.argmax())], levels))
            continue
        about = f"The training rows run from {range_text(feature, known)}."
        if name in saved.formats and saved.formats[name].percent:
            about += " Give a percentage as a fraction: 0.25 for 25%."
        if feature.source == "date":
            days = min(max(math.floor(known.typical), -700_000), 2_900_000)
            fields.append(CaseField(name, date(1970, 1, 1) + timedelta(days=days), help=about))
            continue
        power = math.floor(math.log10(max(known.high / 20 - known.low / 20, 1e-300)))
        typical = known.typical if known.typical.is_integer() else round(known.typical, 2 - power)
        fields.append(CaseField(name, typical, help=about, step=10.0**power))
    return fields


def score_case(saved: SavedModel, typed: Mapping[str, object]) -> Scores:
    return score(saved, one_case(saved, typed))


def case_section(scores: Scores) -> Section:
    saved, posterior = scores.saved, scores.log_posterior[:, 0]
    likeliest = np.argsort(-posterior, kind="stable")[:_MOST_CLASSES]
    chances = {saved.classes[k]: probability_text(float(np.exp(posterior[k]))) for k in likeliest}
    first, second = explain.contrast(posterior, saved.policy.focus)
    found = explain.explain(saved.classifier, encode_table(saved.features, scores.table)[0], first, second)
    labels = explain.feature_labels(scores.table, [feature.name for feature in saved.features], 0)
    why = explanation_section({saved.model: found}, labels, saved.classes[first], saved.classes[second])
    return Section("", [Grid(pd.DataFrame(chances, index=["Probability"])), why])

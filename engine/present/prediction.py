"""What the Predict page says of one case, of a file, and of a model's validation on later rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from engine.analysis import explain
from engine.errors import counted, joined, quoted
from engine.evaluation.metrics import probability_text
from engine.features.encoding import encode_table
from engine.models.classifier import log_odds
from engine.present.credit.sections import STABILITY, shift_section
from engine.present.decisions.rows import explanation_section
from engine.present.saved_model import decision_rule_text, model_text
from engine.present.sections import Caption, Grid, Notes, Section
from engine.scoring import SavedModel, Scores
from engine.scoring.scoring import case_kinds, file_notes, one_case, range_text, score, stability
from engine.settings import MODEL_NAMES, model_name
from engine.tables.outline import ColumnOutline

__all__ = [
    "CaseField",
    "case_fields",
    "case_section",
    "case_text",
    "decision_rule_text",
    "file_notes",
    "model_text",
    "score_case",
    "stability_of_file",
    "table_text",
]

_MOST_CLASSES = 10
_FRACTION = " Give a percentage as a fraction: 0.25 for 25%."


@dataclass(frozen=True)
class CaseField:
    name: str
    kind: str
    typical: str | float | date | None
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
            fields.append(CaseField(name, "categorical", levels[int(fill.argmax())], levels))
            continue
        about = f"The training rows run from {range_text(feature, known)}.{_FRACTION * _is_percent(saved, name)}"
        if feature.source == "date":
            days = min(max(math.floor(known.typical), -700_000), 2_900_000)
            fields.append(CaseField(name, "date", date(1970, 1, 1) + timedelta(days=days), help=about))
            continue
        power = math.floor(math.log10(max(known.high / 20 - known.low / 20, 1e-300)))
        typical = known.typical if known.typical.is_integer() else round(known.typical, 2 - power)
        fields.append(CaseField(name, "numeric", typical, help=about, step=10.0**power))
    about = "The cost that sets this case's threshold."
    costs = (CaseField(name, "numeric", it.usual, help=about) for name, it in saved.cost_columns.items())
    by_name = {field.name: field for field in (*costs, *fields)}
    return [by_name.get(name) or _source_field(saved, name, kind) for name, kind in case_kinds(saved).items()]


def _source_field(saved: SavedModel, name: str, kind: str) -> CaseField:
    """A column that only formulas read."""
    known, recipe = saved.columns.get(name, ColumnOutline(kind)), saved.scoring_recipe
    about = f"It is used for {quoted(each for each in recipe.derived if name in recipe.sources(each))}."
    typical = known.scale.median if known.scale else next(iter(known.levels), None)
    return CaseField(name, kind, typical, known.levels, about + _FRACTION * _is_percent(saved, name))


def _is_percent(saved: SavedModel, name: str) -> bool:
    return name in saved.formats and saved.formats[name].percent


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


def table_text(scores: Scores, name: str) -> str:
    saved = scores.saved
    counts, model = np.bincount(scores.predicted, minlength=len(saved.classes)), MODEL_NAMES[saved.model]
    rows = f"{counted(len(scores.table), 'row')} in {name}"
    if saved.threshold is not None or saved.policy.by_row:
        focus = saved.policy.focus
        return f"{model} flags {counts[focus]:,} of the {rows} as '{saved.classes[focus]}'."
    parts = [f"{counts[k]:,} '{saved.classes[k]}'" for k in np.argsort(-counts, kind="stable") if counts[k]]
    return f"Of the {rows}, {model_name(saved.model)} calls {joined(parts, 5)}{' classes' * (len(parts) > 5)}."


def case_text(scores: Scores) -> str:
    saved, predicted = scores.saved, int(scores.predicted[0])
    k = predicted if saved.threshold is None and not saved.policy.by_row else saved.policy.focus
    chance = probability_text(float(np.exp(scores.log_posterior[k, 0])))
    text = f"{MODEL_NAMES[saved.model]} calls this case '{saved.classes[predicted]}'."
    text += f" Its probability of '{saved.classes[k]}' is {chance}."
    if saved.policy.by_row:
        text += f" Its costs put its threshold at {probability_text(scores.frame()[f'{saved.model}_threshold'][0])}."
    if points := saved.scorecard:
        total = points.card.scaling.totals(log_odds(scores.log_posterior, points.card.bad_class))[0]
        text += f" It has {total:,} points."
    if saved.base_rate is not None:
        adjusted = probability_text(float(saved.policy.adjusted(scores.log_posterior)[0]))
        focus = saved.classes[saved.policy.focus]
        text += f" Where {100 * saved.base_rate:.4g}% are '{focus}', the chance of '{focus}' is {adjusted}."
    return text


def stability_of_file(scores: Scores) -> Section:
    """It leaves its warning to `file_notes`."""
    if (shifts := stability(scores.saved, scores.band_counts)) is None:
        why = "This model was saved without the spread of its training rows. Save it again to compare files with them."
        return Section.not_applicable(STABILITY, why)
    blocks = [block for block in shift_section(shifts).blocks if not isinstance(block, Notes)]
    rough = (
        "This model's scores depend much on which rows it learned from, so they count as shifted only if a column has."
    )
    return Section(STABILITY, [*blocks, Caption(rough) if scores.saved.rough_score_bands else None])

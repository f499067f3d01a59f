"""Score an uploaded file, or one case typed into a form. Each returns the page's answer."""

import math
from datetime import date, timedelta
from typing import Any

import numpy as np
import streamlit as st

from engine.analysis import explain
from engine.analysis.row_lists import for_screen
from engine.errors import Note
from engine.features.encoding import Feature, encode_table
from engine.present import predictions as summary
from engine.present.charts.failures import parts_chart
from engine.settings import Settings
from engine.sharing.saved.contents import SavedModel, TrainingRange
from engine.sharing.saved.scoring import Scores, one_case, range_text, read_for, score
from ui import controls, show
from ui.errors.listing import SHOWN
from ui.predict.choose import Chosen
from ui.uploads import kept_upload
from ui.workspace import Workspace

_MOST_FIELDS = 60
_MOST_WARNINGS = 3
_EPOCH = date(1970, 1, 1)


def _notes(notes: tuple[Note, ...]) -> None:
    urgent = [note for note in notes if note.code in ("far_outside", "stray_values")][:_MOST_WARNINGS]
    for note in urgent:
        st.warning(show.md(note.message), icon=":material/warning:")
    show.notes(note for note in notes if note not in urgent)


def score_file(work: Workspace, chosen: Chosen) -> str:
    why = "It needs the model's columns, in any order. Other columns are carried along, and every row is kept."
    file = kept_upload("predict.rows", "Upload the rows to score", why)
    if file is None:
        return ""

    def compute() -> Scores:
        with st.spinner("Scoring the rows"):
            table = read_for(chosen.contents, file.read, Settings())
            return score(chosen.contents, table)

    scores = work.hold("scores", (chosen.key, file.digest), compute).under(chosen.contents)
    _notes(scores.notes)
    show.download_rows("Download the scored rows", scores.frame, "scored.csv")
    st.dataframe(for_screen(scores.frame(slice(SHOWN), to_read=True)), hide_index=True, placeholder="")
    more = f" The first {SHOWN} rows are shown; the download has them all." * (len(scores.table) > SHOWN)
    show.caption(
        f"A column such as '{scores.contents.model}:{scores.contents.classes[-1]}' is that class's probability.{more}"
    )
    return summary.table_text(scores, file.name)


def score_case(contents: SavedModel) -> str:
    features = contents.features
    if len(features) > _MOST_FIELDS:
        show.text(f"The model has {len(features):,} features, which is too many for a form. Score a file instead.")
        return ""
    fills = np.split(contents.rule.fill, np.cumsum([feature.column.width for feature in features]))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = {
            own.name: _field(own, seen, fill) for own, seen, fill in zip(features, contents.seen, fills, strict=False)
        }
    show.caption("The form starts at a typical training row. Clear a box if its value is unknown.")
    table = one_case(contents, typed)
    scores = score(contents, table)
    _notes(scores.notes)
    show.table(summary.case_table(scores))
    pair = explain.contrast(scores.log_posterior[:, 0], contents.policy.focus)
    found = {contents.model: explain.explain(contents.rule, encode_table(features, table)[0], *pair)}
    parts = explain.parts_table(found, explain.feature_labels(table, list(typed), 0))
    show.chart(parts_chart(parts, *(contents.classes[k] for k in pair)), "parts")
    show.caption("What each feature adds to the log-odds, relative to the average training row.")
    return summary.case_text(scores)


def _field(feature: Feature, seen: TrainingRange | None, fill: np.ndarray) -> Any:
    name, label = f"predict.case.{feature.name}"[:200], show.md(feature.name)
    if seen is None:
        levels = feature.column.levels
        options = {"options": levels, "index": None, "placeholder": "Unknown", "width": 210}
        known = lambda text: levels[levels.index(text)]  # noqa: E731
        return controls.entry(st.selectbox, name, label, levels[int(fill.argmax())], known, **options)
    options = {"value": None, "help": f"The training rows run from {range_text(feature, seen)}.", "width": 210}
    if feature.source == "date":
        day = _EPOCH + timedelta(days=min(max(math.floor(seen.typical), -700_000), 2_900_000))
        limits = {"min_value": date.min, "max_value": date.max}
        return controls.entry(st.date_input, name, label, day, date.fromisoformat, **limits, **options)
    step = 10.0 ** math.floor(math.log10(max(seen.high / 20 - seen.low / 20, 1e-300)))
    typical = seen.typical if seen.typical.is_integer() else round(seen.typical, 2 - round(math.log10(step)))
    more = {"step": step, "format": "%g", "placeholder": "Unknown"}
    return controls.entry(st.number_input, name, label, typical, _finite, **more, **options)


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value

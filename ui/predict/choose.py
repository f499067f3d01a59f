"""Which model scores the new rows: one from the current analysis, or a saved one."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import streamlit as st

from engine.present.validation import calibration_warnings
from engine.settings import Stage
from engine.sharing.saved import SavedModel, from_json, saved_model, to_json, with_decision
from ui import controls, show
from ui.navigation import page_file
from ui.page import fitted
from ui.uploads import kept_upload
from ui.workspace import Workspace


@dataclass(frozen=True, eq=False)
class ChosenModel:
    key: Hashable  # identifies the fit, whatever its threshold
    saved: SavedModel
    trained_on: str | None = None  # the digest of the training file, where it is known


def from_analysis(work: Workspace) -> ChosenModel:
    result = fitted(work)
    model = controls.model_choice(result)
    if result.binary:
        controls.threshold_slider(result, model)

    def save() -> SavedModel:
        return saved_model(result, model, work.classifier(model))

    saved = with_decision(work.derived("model to save", (model, result.focus), save, "Fitting on all rows"), result)
    with st.container(horizontal=True, vertical_alignment="center"):
        show.download("Download the model", partial(to_json, saved), f"{model}-model.json", "application/json")
        st.page_link(page_file("errors"), label="Choose the threshold by a goal", icon=":material/tune:")
    alone = replace(result, scored={model: result.scored[model]})
    show.notes(work.derived("calibration warning", (model, result.focus), lambda: calibration_warnings(alone)))
    key = (work.tables_key(), work.settings.through(Stage.COMPARE), model, result.focus)
    return ChosenModel(key, saved, work.source.digest)


def from_file(work: Workspace) -> ChosenModel | None:
    why = "A JSON file from this page, or from fourfold compare --save-model."
    file = kept_upload("predict.saved", "Open a saved model", why)
    if file is None:
        return None
    saved = work.hold("saved model", (file.digest,), lambda: from_json(file.data()))
    show.caption(f"Opened {file.name}.")
    return ChosenModel(file.digest, saved)

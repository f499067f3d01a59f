"""Which model scores the new rows: one from the current analysis, or a saved one."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

import streamlit as st

from engine.settings import Stage
from engine.sharing.saved.contents import SavedModel, saved_model, training_values
from engine.sharing.saved.format import from_json, to_json
from ui import controls, show
from ui.errors.probabilities import calibrations, warn_of
from ui.navigation import page_file
from ui.page import fitted
from ui.uploads import kept_upload
from ui.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Chosen:
    key: Hashable  # identifies the fit, whatever its threshold
    contents: SavedModel


def from_analysis(work: Workspace) -> Chosen:
    result = fitted(work)
    model = controls.model_choice(result)
    if result.binary:
        controls.threshold_slider(result, model)
    seen = work.derived("seen", (), lambda: training_values(result.prepared.design))
    with st.spinner("Fitting on all rows"):
        contents = saved_model(result, model, work.rule(model), seen)
    with st.container(horizontal=True, vertical_alignment="center"):
        show.download("Download the model", partial(to_json, contents), f"{model}-model.json", "application/json")
        st.page_link(page_file("errors"), label="Choose the threshold by a goal", icon=":material/tune:")
    warn_of(result, {model: calibrations(work, result)[model]})
    return Chosen((work.tables_key(), work.settings.through(Stage.COMPARE), model), contents)


def from_file(work: Workspace) -> Chosen | None:
    why = "A JSON file from this page, or from fourfold compare --save-model."
    file = kept_upload("predict.saved", "Open a saved model", why)
    if file is None:
        return None
    show.caption(f"Opened {file.name}.")
    return Chosen(file.digest, work.hold("saved model", (file.digest,), lambda: from_json(file.data())))

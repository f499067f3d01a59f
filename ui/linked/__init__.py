"""The linked views: one threshold and one model in front, shared by every chart and matrix."""

from pathlib import Path

import streamlit as st

from engine.analysis import Result
from engine.present.decisions import CONFUSION_CELLS
from engine.present.linked import Panel, linked_views
from ui import controls
from ui.callbacks import releasable
from ui.navigation import page_file
from ui.workspace import Workspace

_KEY, _RECEIVED = "linked_views", "threshold_received"
_CSS, *_SCRIPTS = (Path(__file__).with_name(name).read_text("utf-8") for name in ("views.css", "panels.js", "views.js"))
_HTML = """<div class="ff-overview"><div class="slider"><label for="slider"></label><output></output>
<input id="slider" type="range" min="0" max="1" step="any"></div>
<div class="panels"></div>
<div class="heading"><strong>Confusion matrices</strong><small class="reading"></small>
<small class="measured"></small></div><div class="matrices"></div></div>"""


def show_linked_views(work: Workspace, result: Result, boundary: Panel | None = None) -> None:
    """Without a boundary there is room to go deeper into the threshold."""
    model, bring_forward = controls.model_in_focus(result)
    data = work.of_comparison(linked_views, model, boundary is None)

    def released() -> None:
        threshold = st.session_state[_RECEIVED] = st.session_state[_KEY]["threshold"]
        work.change(threshold=threshold, goal=None)

    def clicked() -> None:
        cell = st.session_state[_KEY]["cell"]
        truth, predicted = int(cell["truth"]), int(cell["predicted"])
        bring_forward(str(cell["model"]))
        if data["slider"]:
            work.controls["errors.list"] = CONFUSION_CELLS[truth][predicted]
        else:
            classes = {"errors.truth": result.classes[truth], "errors.predicted": result.classes[predicted]}
            work.controls |= {"errors.list": "cell", **classes}
        work.controls["errors.tab"] = "rows"

    panels = [boundary, *data["panels"]] if boundary else data["panels"]
    views = st.components.v2.component(_KEY, html=_HTML, css=_CSS, js="\n".join(_SCRIPTS))
    answer = views(
        key=_KEY,
        data=data | {"panels": panels, "received": st.session_state.get(_RECEIVED)},
        on_threshold_change=releasable("released", released),
        on_cell_change=releasable("cell", clicked),
        on_model_change=releasable("forward", lambda: bring_forward(str(st.session_state[_KEY]["model"]))),
    )
    if answer.get("cell") and work.page != "errors":
        st.switch_page(page_file("errors"))

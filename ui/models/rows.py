"""The tab on how many rows each model needs."""

import streamlit as st

from engine.analysis import METRICS, Result
from engine.present.models import CURVE_METRICS, independence_section, learning_section, sizes_section
from ui import controls, show
from ui.progress import progress_bar
from ui.workspace import Workspace


def tab(work: Workspace, result: Result) -> None:
    names = {key: METRICS[key].name for key in CURVE_METRICS}
    default = work.settings.metric if work.settings.metric in names else "error"
    metric = controls.choice("models.metric", "Measure", names, default, buttons=True)
    with progress_bar() as progress:
        curves = learning_section(result, metric, work.memo, progress)
    show.section(curves, titled=False)
    show.section(work.derived("sizes", (), lambda: sizes_section(result, work.memo)), level=3)
    above = st.container()
    columns = controls.number("models.binary", "Suppose this many yes-or-no columns", 1, 40, 20, 1)
    with above:
        show.section(independence_section(result, columns), level=3)

"""The report's downloads."""

from functools import partial

import streamlit as st

from engine.analysis import Result, predictions_frame
from ui import controls, show
from ui.errors.probabilities import bootstrap_button, optimism_if_asked
from ui.review.exports import report_buttons
from ui.workspace import Workspace


def downloads(work: Workspace, result: Result) -> None:
    st.header("Take it away", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = controls.model_choice(result, "Report on")
        if optimism_if_asked(work, result, model) is None:
            bootstrap_button(work, result, model)
    with st.container(horizontal=True):
        report_buttons(work, model)
        show.download_rows("Download the predictions", partial(predictions_frame, result), "predictions.csv")
    show.caption(
        "The report opens with one page for a manager, then states the data, the methods, the model and its "
        "validation. It holds no rows of the table."
    )

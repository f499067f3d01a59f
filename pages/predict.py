"""Predict: score new rows with the chosen model and threshold."""

import streamlit as st

from engine.present.predictions import how_it_decides, what_it_is
from ui import controls, show
from ui.guard import guarded
from ui.page import page
from ui.predict.choose import from_analysis, from_file
from ui.predict.score import score_case, score_file

with page("predict") as work:
    st.title("What about new rows?", anchor=False)
    top = st.container()
    sources = {"analysis": "This analysis", "saved": "A saved model"}
    saved = controls.choice("predict.source", "Use a model from", sources, buttons=True) == "saved"
    chosen = from_file(work) if saved else from_analysis(work)
    if chosen is None:
        with top:
            show.answer("Open a saved model to score new rows with it.", "It brings its own threshold.")
    else:
        model, contents, answers = chosen, chosen.contents, []
        tabs = {
            "file": ("A file", lambda: answers.append(score_file(work, model))),
            "case": ("One case", lambda: answers.append(score_case(contents))),
        }
        with guarded():
            controls.tabs("predict.tab", tabs)
        with top:
            headline = "".join(answers) or "Upload a file to score, or type in one case."
            show.answer(headline, f"{what_it_is(contents)} {how_it_decides(contents)}")

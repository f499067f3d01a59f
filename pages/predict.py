"""Predict: score new rows with the chosen model and threshold."""

import streamlit as st

from engine.present import Answer
from engine.present.prediction import decision_rule_text, model_text
from ui import controls, show
from ui.page import page
from ui.predict import case_tab, file_tab, from_analysis, from_file
from ui.remedies import guarded
from ui.validation import validation_tab

with page("predict") as work:
    st.title("What about new rows?", anchor=False)
    top = st.container()
    sources = {"analysis": "This analysis", "saved": "A saved model"}
    is_saved = controls.choice("predict.source", "Use a model from", sources, buttons=True) == "saved"
    chosen = from_file(work) if is_saved else from_analysis(work)
    if chosen is None:
        with top:
            show.answer("Open a saved model to score new rows with it.", "It brings its own threshold.")
    else:
        model, answers = chosen, list[Answer]()
        tabs = {
            "file": ("A file", lambda: answers.append(Answer(file_tab(work, model)))),
            "case": ("One case", lambda: answers.append(Answer(case_tab(model.saved)))),
            "validate": ("Validate on later rows", lambda: answers.append(validation_tab(work, model))),
        }
        with guarded():
            controls.tabs("predict.tab", tabs)
        with top:
            answer = answers[0] if answers else Answer("This file cannot be used. The reason is given below.")
            about = f"{model_text(model.saved)} {decision_rule_text(model.saved)}"
            show.answer(answer.headline or "Upload a file to score, or type in one case.", answer.detail or about)
            if answer.detail:
                show.caption(about)

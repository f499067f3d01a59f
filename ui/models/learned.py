"""The tab of what each model learned: its formula, its numbers, and its complete equation."""

from functools import partial

import streamlit as st

from engine.analysis.fitted import FullFit
from engine.analysis.learned.sizes import stored_parameters
from engine.analysis.result import Result
from engine.errors import FourfoldError
from engine.models.registry import MODELS
from engine.present.equation.formulas import equation
from engine.present.equation.inputs import example_row
from ui import controls, show
from ui.models import gaussians, logistic, naive
from ui.models.shared import figures
from ui.workspace import Workspace

LONGEST_SHOWN = 6000
_CROWDED = 300
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_SECTIONS = {
    "coefficients": logistic.section,
    "discriminants": gaussians.lda_section,
    "covariances": gaussians.qda_section,
    "densities": naive.section,
}


def tab(work: Workspace, result: Result) -> None:
    model = controls.model_choice(result)
    fit, about = work.fit(model), MODELS[model].description
    show.text(about.summary)
    st.markdown(
        rf"$\text{{score}}_k = {about.formula}$", text_alignment="center"
    )  # inline, so that it wraps on a phone
    show.caption(
        f"For class k, {about.symbols}. Its probability is its share of the sum of exp(score). "
        f"The figures below come from one fit to all {fit.training.size:,} rows of the training table."
    )
    show.notes(fit.classifier.notes)
    if about.view in _SECTIONS:
        _SECTIONS[about.view](work, result)
    else:
        figures(stored_parameters(fit), "parameters.csv")
    st.subheader("The complete equation", anchor=False)
    try:
        _equation(work, result, model, fit)
    except FourfoldError as error:
        show.text(error.text)


def _equation(work: Workspace, result: Result, model: str, fit: FullFit) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        forms = {"names": "With column names", "cells": "With spreadsheet cells"}
        by_name = controls.choice("models.form", "Form", forms, buttons=True, label_visibility="collapsed") == "names"
        why = "Without this, only the columns that have blanks in your table allow for them."
        blanks = controls.toggle("models.blanks", "Allow for blanks and new levels in every column", help=why)
    written = partial(equation, fit, result.focus)
    text = work.derived("equation", (model, result.focus, by_name, blanks), lambda: written(by_name, blanks).text())
    if len(text) <= LONGEST_SHOWN:
        st.code(text.replace("\n", "\n\n") if len(text) > _CROWDED else text, None, wrap_lines=True)
    else:
        show.text(f"This equation has {len(text):,} characters, too many to read here. Both downloads hold all of it.")
    scores = " The scores are the discriminant functions, less a part that all classes share." * (
        model in ("lda", "qda") and "Score of" in text
    )
    features = result.prepared.design.features
    pooled = " Any level that is not listed counts as '(other)'." * any(feature.pooled for feature in features)
    show.caption(
        'Evaluated as shown, it gives the model\'s probabilities to four decimals. A test such as (A2="Yes") counts as '
        f"1 when true and 0 when false.{scores}{pooled}"
    )
    example = example_row(result.prepared.folds.whole, features)
    with st.container(horizontal=True):
        show.download(
            "Download as a working spreadsheet", lambda: written(False, True).workbook(example), f"{model}.xlsx", _XLSX
        )
        show.download("Download as text", lambda: text, f"{model}-equation.txt", "text/plain")

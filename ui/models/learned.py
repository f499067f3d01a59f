"""The tab of what each model learned: its numbers, each column's effect, and its complete equation."""

from functools import partial

import streamlit as st

from engine.analysis import Result
from engine.present import models as sections
from ui import controls, show
from ui.models import logistic, naive
from ui.models.shared import class_choice, class_pair, some_columns, with_downloads
from ui.workspace import Workspace


def tab(work: Workspace, result: Result) -> None:
    model = controls.model_choice(result)
    with st.spinner("Fitting on all rows"):
        fit, about = sections.full_fit(result, model, work.memo), sections.description_of(model)
    show.text(about.summary)
    # Inline, so that it wraps on a phone.
    st.markdown(rf"$\text{{score}}_k = {about.formula}$", text_alignment="center")
    prepared = ", for the columns after their preparation" * bool(fit.steps)
    show.caption(
        f"For class k, {about.symbols}{prepared}. Its probability is its share of the sum of exp(score). "
        f"The figures below come from one fit to all {fit.whole.size:,} rows of the training table."
    )
    show.section(sections.preparation_section(fit), "preparation")
    pair = None
    if about.view == "coefficients":
        logistic.coefficients(work, result, model, pair := class_pair(result))
    elif about.view == "densities" and (ranked := sections.density_columns(fit)):
        naive.densities(work, fit, ranked)
    else:
        _parameters(work, result, fit, about.view == "covariances")
    _effects(work, result, fit, pair)
    _equation(work, result, fit)


def _parameters(work: Workspace, result: Result, fit: sections.FullFit, by_class: bool) -> None:
    k = None
    if by_class:
        with st.container(width=300):
            k = class_choice(result, "models.covariance", "Show the covariance of", fit.whole.present.tolist())
    with_downloads(
        work.derived("parameters", (fit.model, k), lambda: sections.parameters_section(fit, k)), "parameters"
    )


def _effects(work: Workspace, result: Result, fit: sections.FullFit, pair: tuple[int, int] | None) -> None:
    st.subheader("Each column's effect", anchor=False)
    classes = pair or class_pair(result)
    shown = some_columns("models.effects", work.derived("ranked", fit.model, lambda: sections.effect_columns(fit)))
    effects = work.derived(
        "effects", (fit.model, shown, classes), lambda: sections.effects_section(fit, shown, classes)
    )
    show.section(effects, level=3, titled=False)


def _equation(work: Workspace, result: Result, fit: sections.FullFit) -> None:
    st.subheader("The complete equation", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        forms = {"names": "With column names", "cells": "With spreadsheet cells"}
        by_name = controls.choice("models.form", "Form", forms, buttons=True, label_visibility="collapsed") == "names"
        why = "Without this, only the columns that have blanks in your table allow for them."
        blanks = controls.toggle("models.blanks", "Allow for blanks and new levels in every column", help=why)
    key, form = (fit.model, result.focus, by_name, blanks), (result, fit, by_name, blanks)
    equation = work.derived("equation", key, lambda: sections.equation_section(*form))
    show.section(equation, titled=False)
    if len(equation.blocks) > 1:
        with st.container(horizontal=True):
            workbook, text = partial(sections.equation_workbook, result, fit), partial(sections.equation_text, *form)
            show.download("Download as a working spreadsheet", workbook, f"{fit.model}.xlsx", show.XLSX)
            show.download("Download as text", text, f"{fit.model}-equation.txt", "text/plain")

"""The tab of what each model learned: its formula, its numbers, and its complete equation."""

from functools import partial

import streamlit as st

from engine.errors import FourfoldError
from engine.models.rule import Rule
from engine.run.comparison import Comparison
from engine.run.learned.equations import equation
from engine.run.learned.inputs import example_row
from ui import controls, show
from ui.models import gaussians, logistic, naive
from ui.workspace import Workspace

LONGEST_SHOWN = 6000
_CROWDED = 300
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_SECTIONS = {
    "logistic": logistic.section,
    "lda": gaussians.lda_section,
    "qda": gaussians.qda_section,
    "nb": naive.section,
}
_HOW = {
    "logistic": (
        "Logistic regression is discriminative: it learns the chance of each class directly, with one weight a column, "
        "and never describes the classes themselves.",
        r"b_k + w_k^\top x",
    ),
    "lda": (
        "LDA is generative: it describes each class as a bell curve with its own mean, gives all of them one shared "
        "covariance, and asks which would most likely have produced a row.",
        r"\log\pi_k + x^\top\Sigma^{-1}\mu_k - \tfrac12\mu_k^\top\Sigma^{-1}\mu_k",
    ),
    "qda": (
        "QDA is generative: it describes each class as a bell curve with its own mean and its own covariance, and asks "
        "which would most likely have produced a row.",
        r"\log\pi_k - \tfrac12\log\det\Sigma_k - \tfrac12(x-\mu_k)^\top\Sigma_k^{-1}(x-\mu_k)",
    ),
    "nb": (
        "Naive Bayes is generative: it describes each column of each class separately, and multiplies their evidence "
        "as if the columns were unrelated.",
        r"\log\pi_k + \textstyle\sum_j \log q_{kj}(x_j)",
    ),
}
_SYMBOLS = {
    "logistic": "b is the constant and w the coefficients",
    "lda": "π is its prior, μ its mean and Σ the shared covariance",
    "qda": "π is its prior, μ its mean and Σ its covariance",
    "nb": "π is its prior and q its density for column j",
}


def tab(work: Workspace, result: Comparison) -> None:
    model = controls.model_choice(result)
    rule, (how, score) = work.rule(model), _HOW[model]
    show.text(how)
    st.markdown(rf"$\text{{score}}_k = {score}$", text_alignment="center")  # inline, so that it wraps on a phone
    show.caption(
        f"For class k, {_SYMBOLS[model]}. Its probability is its share of the sum of exp(score). "
        f"The figures below come from one fit to all {result.prepared.folds.whole.size:,} rows of the training table."
    )
    show.notes(rule.notes)
    _SECTIONS[model](work, result)
    st.subheader("The complete equation", anchor=False)
    try:
        _equation(work, result, model, rule)
    except FourfoldError as error:
        show.text(str(error))


def _equation(work: Workspace, result: Comparison, model: str, rule: Rule) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        forms = {"names": "With column names", "cells": "With spreadsheet cells"}
        by_name = controls.choice("models.form", "Form", forms, buttons=True, label_visibility="collapsed") == "names"
        why = "Without this, only the columns that have blanks in your table allow for them."
        blanks = controls.toggle("models.blanks", "Allow for blanks and new levels in every column", help=why)
    written = partial(equation, result, rule)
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

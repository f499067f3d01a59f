"""What LDA and QDA learned."""

import pandas as pd
import streamlit as st

from engine.analysis.fitted import FullFit
from engine.analysis.learned import gaussians
from engine.analysis.learned.terms import Terms
from engine.analysis.result import Result
from engine.present.charts.learned import loading_chart, projection_chart
from engine.present.charts.markup import class_key
from ui import show
from ui.models.shared import class_choice, figures
from ui.workspace import Workspace


def lda_section(work: Workspace, result: Result) -> None:
    fit = work.fit("lda")
    terms, rows = Terms(fit), fit.training.size
    found = work.derived("projection", (), lambda: gaussians.projection(fit, terms))
    show.key(class_key(result.classes))
    show.panels([projection_chart(found, result.classes), loading_chart(found)], "projection", 2)
    drawn = f"A sample of {len(found.truth):,}, rich in rare classes, of the" if len(found.truth) < rows else "The"
    show.caption(
        f"{drawn} {rows:,} training rows, along the directions that best separate the classes. One unit is one "
        "standard deviation inside a class. A loading says how closely a column follows an axis inside the classes."
    )
    with st.expander("The weights of each axis"):
        ends = pd.DataFrame(
            [found.constants, 100 * found.shares], ["Constant", "Share of the separation, %"], found.weights.columns
        )
        figures(pd.concat([ends.iloc[::-1], found.weights]), "axes.csv")
    _means(fit, terms)
    st.subheader("The covariance that the classes share", anchor=False)
    _covariance(work, fit, terms, None)
    with st.expander("The discriminant function of each class"):
        functions = work.derived("discriminants", (), lambda: gaussians.discriminant_functions(fit, terms))
        figures(functions, "discriminants.csv")
        show.caption("A row goes to the class with the highest score. To calculate, use the equation below.")


def qda_section(work: Workspace, result: Result) -> None:
    fit = work.fit("qda")
    terms = Terms(fit)
    _means(fit, terms)
    st.subheader("Each class's covariance", anchor=False)
    with st.container(width=300):
        k = class_choice(result, "models.covariance", "Class", fit.training.present.tolist())
    _covariance(work, fit, terms, k)


def _means(fit: FullFit, terms: Terms) -> None:
    st.subheader("Priors and means", anchor=False)
    means = gaussians.class_means(fit, terms)
    priors = pd.DataFrame([gaussians.priors(fit)[fit.training.present]], ["Prior"], means.columns)
    figures(pd.concat([priors, means]), "means.csv")
    if any(term.reference is not None for term in terms.terms):
        show.caption("A level counts as 1 or 0, so its mean is its share of the class.")


def _covariance(work: Workspace, fit: FullFit, terms: Terms, k: int | None) -> None:
    figures(work.derived("covariance", k, lambda: gaussians.covariance(fit, terms, k)), "covariance.csv", 4)
    show.caption(
        "The diagonal holds each column's variance. Elsewhere, a positive number means that two columns rise together."
    )

"""What LDA and QDA learned."""

import pandas as pd
import streamlit as st

from engine.charts.learned import loading_chart, projection_chart
from engine.charts.markup import class_key
from engine.run.comparison import Comparison
from engine.run.learned import gaussians
from engine.run.learned.terms import Terms
from ui import show
from ui.models.shared import class_choice, figures
from ui.workspace import Workspace


def lda_section(work: Workspace, result: Comparison) -> None:
    terms, rows = Terms(result.prepared), result.prepared.folds.whole.size
    found = work.derived("projection", (), lambda: gaussians.projection(result, terms))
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
    _means(result, terms)
    st.subheader("The covariance that the classes share", anchor=False)
    _covariance(work, result, terms, None)
    with st.expander("The discriminant function of each class"):
        functions = work.derived("discriminants", (), lambda: gaussians.discriminant_functions(result, terms))
        figures(functions, "discriminants.csv")
        show.caption("A row goes to the class with the highest score. To calculate, use the equation below.")


def qda_section(work: Workspace, result: Comparison) -> None:
    terms = Terms(result.prepared)
    _means(result, terms)
    st.subheader("Each class's covariance", anchor=False)
    with st.container(width=300):
        k = class_choice(result, "models.covariance", "Class", result.prepared.folds.whole.present.tolist())
    _covariance(work, result, terms, k)


def _means(result: Comparison, terms: Terms) -> None:
    st.subheader("Priors and means", anchor=False)
    means = gaussians.class_means(result, terms)
    priors = pd.DataFrame([gaussians.priors(result)[result.prepared.folds.whole.present]], ["Prior"], means.columns)
    figures(pd.concat([priors, means]), "means.csv")
    if any(term.reference is not None for term in terms.terms):
        show.caption("A level counts as 1 or 0, so its mean is its share of the class.")


def _covariance(work: Workspace, result: Comparison, terms: Terms, k: int | None) -> None:
    figures(work.derived("covariance", k, lambda: gaussians.covariance(result, terms, k)), "covariance.csv", 4)
    show.caption(
        "The diagonal holds each column's variance. Elsewhere, a positive number means that two columns rise together."
    )

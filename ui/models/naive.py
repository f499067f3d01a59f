"""Naive Bayes's densities, which the visitor may change, and the tab on its sum of log-odds."""

from functools import partial

import streamlit as st

from engine.analysis import Result
from engine.present import models as sections
from engine.settings import SETTINGS, Pairs
from ui import controls, show
from ui.models.shared import class_pair, some_columns, with_downloads
from ui.workspace import Workspace

DENSITIES = SETTINGS["densities"]


def densities(work: Workspace, fit: sections.FullFit, ranked: dict[str, int]) -> None:
    shown = some_columns("models.columns", ranked)
    panels = work.derived("densities", shown, lambda: sections.density_panels(fit, shown))
    with st.container(key="panels-densities"):
        per_row = 3 if len(panels) > 4 or len(panels) == 3 else 2
        places = [place for _ in range(0, len(panels), per_row) for place in st.columns(per_row)]
        for place, (j, name, figure, possible) in zip(places, panels, strict=False):
            with place:
                show.chart(figure, f"density.{j}")
                if possible:
                    _density_choice(work, j, name, possible)
    with_downloads(work.derived("density table", (), lambda: sections.density_caption(fit)), "densities")
    if work.settings[DENSITIES]:
        reset(work)


def _density_choice(work: Workspace, place: int, name: str, possible: list[str]) -> None:
    current = dict(work.settings[DENSITIES]).get(name, "gaussian")
    assert isinstance(DENSITIES, Pairs)
    options, label = list(dict.fromkeys([*possible, current])), show.md(f"Density for '{name}'")
    choose, why = partial(_choose, work, name), "A change applies on every page."
    controls.bound(
        st.selectbox, f"density.{place}", current, choose, label, options, format_func=DENSITIES.choices.get, help=why
    )


def _choose(work: Workspace, name: str, kind: str) -> None:
    chosen = dict(work.settings[DENSITIES]) | {name: kind}
    work.change(densities={column: density for column, density in chosen.items() if density != "gaussian"})


def reset(work: Workspace) -> None:
    st.button("Give every number column a bell curve again", on_click=lambda: work.change(densities=()))


def evidence_tab(work: Workspace, result: Result) -> None:
    model = sections.summed_model(result)
    if model is None:
        show.text("This tab takes naive Bayes apart, and naive Bayes was not fitted. See Model options in the sidebar.")
        return
    fit, pair = sections.full_fit(result, model, work.memo), class_pair(result)
    show.section(sections.evidence_section(fit, pair))
    st.latex(r"P(A \mid x) = \sigma\Big(\log\frac{\pi_A}{\pi_B} + \sum_j \log\frac{q_{Aj}(x_j)}{q_{Bj}(x_j)}\Big)")
    label = show.md(f"An example row, from the least like '{result.classes[pair[0]]}' to the most")
    rank = controls.number("models.row", label, 0, 100, 90, 1) / 100
    show.section(
        work.derived("example row", (pair, rank), lambda: sections.example_row_section(fit, pair, rank)), "sum"
    )
    st.subheader("Each column's term", anchor=False)
    shown = some_columns("models.columns", work.derived("ranked", model, lambda: sections.effect_columns(fit)))
    terms = work.derived("terms", (shown, pair), lambda: sections.terms_section(result, shown, pair, work.memo))
    show.section(terms, titled=False)

"""The tabs on what each model learned: its numbers, each column's effect, its equation, and naive Bayes's sum."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import streamlit as st

from engine.analysis import Result
from engine.errors import FourfoldError, counted, format_number
from engine.present import Grid, Section
from engine.present import models as sections
from engine.present.models import LogisticView
from engine.scoring import equation_text, stem_in
from engine.settings import SETTINGS, Pairs
from ui import controls, show
from ui.navigation import page_file
from ui.progress import with_progress
from ui.workspace import Workspace

_DOWNLOADS = {"crude_odds_ratio": "odds ratios", "estimate": "coefficients"}  # by a column that tells which it is
DENSITIES = SETTINGS["densities"]
_PANELS = 6


def learned_tab(work: Workspace, result: Result) -> None:
    model = controls.model_choice(result)
    with st.spinner("Fitting on all rows"):
        fit, about = sections.full_fit(result, model), sections.description_of(model)
    show.text(about.summary)
    # Inline, so that it wraps on a phone.
    st.markdown(rf"$\text{{score}}_k = {about.formula}$", text_alignment="center")
    prepared = ", for the columns after their preparation" * bool(fit.steps)
    show.caption(
        f"For class k, {about.symbols}{prepared}. Its probability is its share of the sum of exp(score). "
        f"The figures below come from one fit to all {fit.whole.observations:,} rows of the training table."
    )
    show.section(sections.preparation_section(fit), "preparation")
    pair = None
    if about.view == "coefficients":
        _coefficients(work, result, model, pair := _class_pair(result))
    elif about.view == "densities" and (ranked := sections.density_columns(fit)):
        _densities(work, fit, ranked)
    else:
        _parameters(work, result, fit, about.view == "covariances")
    _effects(work, result, fit, pair)
    _equation(work, result, fit)


def _parameters(work: Workspace, result: Result, fit: sections.FullFit, by_class: bool) -> None:
    k = None
    if by_class:
        with st.container(width=300):
            label = "Show the subgroups of" if "subgroups" in fit.chosen else "Show the covariance of"
            k = _class_choice(result, "models.covariance", label, fit.whole.present.tolist())
    section = work.derived("parameters", (fit.model, k), lambda: sections.parameters_section(result, fit, k))
    with_downloads(section, "parameters")


def _effects(work: Workspace, result: Result, fit: sections.FullFit, pair: tuple[int, int] | None) -> None:
    st.subheader("Each column's effect", anchor=False)
    classes = pair or _class_pair(result)
    shown = _some_columns("models.effects", work.derived("ranked", fit.model, lambda: sections.effect_columns(fit)))
    build = partial(sections.column_effects_section, fit, shown, classes)
    show.section(work.derived("effects", (fit.model, shown, classes), build), level=3, titled=False)
    _terms(work, fit, classes)
    show.section(work.derived("curve points", fit.model, lambda: sections.curve_points_section(fit)), level=3)


def _terms(work: Workspace, fit: sections.FullFit, classes: tuple[int, int]) -> None:
    show.section(sections.added_terms_section(fit), "added-terms", 3)
    if most := sections.fewer_terms(fit):
        controls.change_button(f"Use at most {counted(most, 'term')}", {"max_terms": most})
    elif fit.options[SETTINGS["max_terms"]] is not None:
        controls.change_button("Use all the terms again", {"max_terms": None})
    if ranked := sections.interaction_names(fit):
        st.subheader("Interactions", anchor=False)
        shown = _some_columns("models.interactions", ranked, sections.DRAWN_INTERACTIONS, "interactions")
        build = partial(sections.interactions_section, fit, classes, shown)
        show.section(work.derived("interactions", (fit.model, shown, classes), build), "interactions", titled=False)


def _equation(work: Workspace, result: Result, fit: sections.FullFit) -> None:
    st.subheader("The complete equation", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        forms = {"names": "With column names", "cells": "With spreadsheet cells"}
        by_name = (
            controls.choice("models.form", "Write it", forms, buttons=True, label_visibility="collapsed") == "names"
        )
        why = "Without this, only the columns that have blanks in your table allow for them."
        blanks = controls.toggle("models.blanks", "Allow for blanks and new levels in every column", help=why)
    key, form = (fit.model, result.focus, by_name, blanks), (result, fit, by_name, blanks)
    equation = work.derived("equation", key, lambda: sections.equation_section(*form))
    show.section(equation, titled=False)
    if len(equation.blocks) > 1:
        with st.container(horizontal=True, vertical_alignment="center"):
            show.download(
                "Download as text",
                partial(equation_text, *form),
                f"equation-of-{work.of_comparison(stem_in, fit.model)}.txt",
                "text/plain",
            )
            label = "Download as a spreadsheet, SQL or Python"
            st.page_link(page_file("predict"), label=label, icon=":material/arrow_forward:")


def _coefficients(work: Workspace, result: Result, model: str, pair: tuple[int, int]) -> None:
    with st.spinner("Working out the standard errors"):
        view = sections.logistic_view(result, model)
        section = view.coefficients_section(pair, _references(work, view), _steps(work, view))
    if view.is_tuned:
        measure = partial(with_progress, partial(sections.refit_stability_section, result, model, pair))
        show.section(work.derived("stability", pair, measure), level=3)
    show.section(view.separation_section(), "separation")
    _remedies(work, view)
    show.section(section, "coefficients", 3)
    if not view.has_curves:
        _unit_controls(work, view)
    with st.container(horizontal=True):
        tables = (block.values for block in section.walk() if isinstance(block, Grid) and block.values is not None)
        for table in tables:
            if name := next((name for column, name in _DOWNLOADS.items() if column in table), None):
                file_name = f"{name.replace(' ', '-')}-of-{work.of_comparison(stem_in, model)}.csv"
                show.download_rows(f"Download the {name}", table.copy, file_name)
    show.section(work.derived("nomogram", (model, pair), partial(sections.nomogram_section, view.fit, pair)), level=3)
    above = st.container()
    refit = view.refits_are_slow and controls.toggle("models.refit", "Run likelihood-ratio tests (slow)")
    with above:
        show.section(with_progress(partial(view.fit_section, refit)), "fit", 3)
    show.section(view.convergence_section(), "convergence")


def _remedies(work: Workspace, view: LogisticView) -> None:
    merged, firth = (work.settings[SETTINGS[name]] for name in ("merge_separating", "firth"))
    columns = [name for name in dict.fromkeys(level.column for level in view.separating_levels) if name not in merged]
    with st.container(horizontal=True):
        if columns:
            label = "Merge that level" if len(view.separating_levels) == 1 else "Merge those levels"
            controls.change_button(label, {"merge_separating": (*merged, *columns)})
        if view.firth_would_help:
            controls.change_button("Use Firth's estimates", {"firth": True})
        if merged:
            controls.change_button("Undo the merge", {"merge_separating": ()})
        if firth:
            controls.change_button("Turn off Firth's estimates", {"firth": False})


def _unit_key(view: LogisticView, name: str) -> str:
    return f"models.{'step' if view.columns[name].reference is None else 'reference'}.{name[:150]}"


def _references(work: Workspace, view: LogisticView) -> dict[str, str]:
    """A stored link may hold a reference level or a unit among the page's own choices."""
    stored = {name: work.controls.get(_unit_key(view, name), "") for name in view.columns}
    return {name: it for name, it in stored.items() if it in view.columns[name].feature.column.levels} | view.references


def _steps(work: Workspace, view: LogisticView) -> dict[str, sections.Increment]:
    stored = {}
    for name, term in view.columns.items():
        with suppress(LookupError, FourfoldError):
            if term.reference is None:
                stored[name] = sections.Increment.parse(work.controls[_unit_key(view, name)])
    return stored | view.increments


def _unit_controls(work: Workspace, view: LogisticView) -> None:
    names = [
        name
        for name, term in view.columns.items()
        if term.reference is None or view.reference_setting(name, term.reference_level)
    ]
    if not names:
        return
    with st.expander("Change a unit or a reference level", key="models-units"):
        left, right = st.columns(2)
        with left:
            name = controls.choice("models.unit", "Column", names)
        with right:
            (_increment_control if view.columns[name].reference is None else _reference_control)(work, view, name)


def _reference_control(work: Workspace, view: LogisticView, name: str) -> None:
    def choose(level: str) -> None:
        work.controls.pop(control, None)
        if found := view.reference_setting(name, level):
            chosen = view.references | dict([found])
            work.change(reference={column: label for column, label in chosen.items() if label is not None})

    term, control = view.columns[name], _unit_key(view, name)
    current = _references(work, view).get(name, term.reference_level)
    controls.select(control, current, choose, "Reference level", term.feature.column.levels)


def _increment_control(work: Workspace, view: LogisticView, name: str) -> None:
    def choose(size: float, unit: str) -> None:
        others = {column: str(step) for column, step in view.increments.items() if column != name}
        chosen = sections.Increment(size, unit.strip())
        work.change(per=others | ({name: str(chosen)} if chosen != usual else {}))
        work.controls.pop(control, None)

    term, control = view.columns[name], _unit_key(view, name)
    usual = sections.Increment(term.default_increment)
    size, unit = _steps(work, view).get(name, usual)
    label = "Odds ratio per multiple of" if term.feature.log else "Odds ratio per"
    why = None if term.feature.log else f"Its standard deviation is {format_number(term.std, 4)}."
    look = {"step": term.default_increment, "format": "%g", "help": why}
    limits = sections.LEAST_INCREMENT, sections.MOST_INCREMENT
    controls.bound(st.number_input, control, size, lambda new: choose(new, unit), label, *limits, **look)
    if not term.feature.log:
        look = {"max_chars": 40, "placeholder": "such as years or mmHg"}
        controls.bound(st.text_input, f"{control}.name", unit, partial(choose, size), "Name of the unit", **look)


def _densities(work: Workspace, fit: sections.FullFit, ranked: dict[str, int]) -> None:
    shown = _some_columns("models.columns", ranked)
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
        reset_densities()


def _density_choice(work: Workspace, place: int, name: str, possible: list[str]) -> None:
    def choose(kind: str) -> None:
        chosen = dict(work.settings[DENSITIES]) | {name: kind}
        work.change(densities={column: density for column, density in chosen.items() if density != "gaussian"})

    assert isinstance(DENSITIES, Pairs)
    current, label = dict(work.settings[DENSITIES]).get(name, "gaussian"), show.md(f"Distribution of '{name}'")
    options = {kind: DENSITIES.choices[kind] for kind in (*possible, current)}
    controls.select(f"density.{place}", current, choose, label, options, help="A change applies on every page.")


def reset_densities() -> None:
    controls.change_button("Reset to bell curves", {"densities": ()})


def evidence_tab(work: Workspace, result: Result) -> None:
    model = sections.additive_model(result)
    if model is None:
        show.text("Naive Bayes was not fitted. See Model options in the sidebar.")
        return
    fit, pair = sections.full_fit(result, model), _class_pair(result)
    show.section(sections.evidence_section(fit, pair))
    st.latex(r"P(A \mid x) = \sigma\Big(\log\frac{\pi_A}{\pi_B} + \sum_j \log\frac{q_{Aj}(x_j)}{q_{Bj}(x_j)}\Big)")
    label = show.md(f"An example row, from the least like '{result.classes[pair[0]]}' to the most")
    rank = controls.number("models.row", label, (0, 100), 90) / 100
    example = work.derived("example row", (pair, rank), partial(sections.example_row_section, result, fit, pair, rank))
    show.section(example, "sum")
    st.subheader("Each column's term", anchor=False)
    shown = _some_columns("models.columns", work.derived("ranked", model, lambda: sections.effect_columns(fit)))
    terms = work.derived("terms", (shown, pair), lambda: sections.terms_section(result, shown, pair))
    show.section(terms, titled=False)


def _class_choice(result: Result, name: str, label: str, among: Sequence[int], default: int | None = None) -> int:
    labels = [result.classes[k] for k in among]
    first = None if default is None else result.classes[default]
    return result.classes.index(controls.choice(name, label, labels, first))


def _class_pair(result: Result) -> tuple[int, int]:
    """The class whose log-odds are shown, and the one that they are against."""
    if result.binary:
        return result.focus, 1 - result.focus
    present, (left, right) = result.prepared.folds.whole.present.tolist(), st.columns(2)
    with left:
        k = _class_choice(result, "models.class", "Odds of", present, present[-1])
    with right:
        return k, _class_choice(result, "models.against", "Against", [other for other in present if other != k])


def _some_columns(name: str, ranked: Mapping[str, int], most: int = _PANELS, noun: str = "columns") -> tuple[int, ...]:
    """A screenful of the columns, from the one that the visitor picks or searches for."""
    names, first = list(ranked), 0
    if len(names) > most:
        label = f"Show {most} of {len(names):,} {noun}, the strongest first, starting from"
        first = names.index(controls.choice(name, label, names, width=420))
    return tuple(ranked[column] for column in names[first : first + most])


def with_downloads(section: Section, name: str, titled: bool = True) -> None:
    """A section, and then the whole of each table that it had to cut short."""
    show.section(section, name, 3, titled)
    tables = [
        block.values
        for block in section.walk()
        if isinstance(block, Grid)
        and block.values is not None
        and (len(block.values) > len(block.frame) or block.values.shape[1] > 12)
    ]
    for number, table in enumerate(tables, 1):
        label = f"Download the table of {len(table):,} by {table.shape[1]:,}"
        whole = lambda table=table: table.reset_index(names="", allow_duplicates=True)  # noqa: E731
        show.download_rows(label, whole, f"{name}-{number}.csv")

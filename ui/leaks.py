"""The list of columns that are known only afterwards: suspects first, with their reasons. It writes `exclude`."""

from collections.abc import Collection, Sequence
from functools import partial

import streamlit as st

from engine.analysis import Suspect, auc_without, find_suspects, question
from engine.errors import counted
from engine.settings import Stage
from engine.tables import Table
from ui import controls, show
from ui.choices import merge_selection
from ui.workspace import Workspace

_MOST_TICK_BOXES = 30


def known_afterwards(work: Workspace, table: Table) -> None:
    # Ticking a column must not change the list, so the suspects are sought with nothing left out.
    settings = work.settings.replace(target=work.target(), exclude=())
    design = work.design_of(work.source, settings)
    suspects = work.about_table("suspects", lambda _: find_suspects(design), settings.through(Stage.SPLIT))
    features = {feature.name for feature in design.features}
    suspects = sorted(suspects, key=lambda suspect: suspect.column not in features)
    names = [suspect.column for suspect in suspects]
    taken = {*question.outcome_columns(table, design.target), *question.splitting_columns(settings)}
    others = [name for name in table.kinds if name not in taken and name not in names[:_MOST_TICK_BOXES]]
    if not suspects:
        controls.column_pickers("Known only after the outcome", partial(_without_suspects, work, others))
        return
    with st.expander(
        f"Known only after the outcome: {counted(len(names), 'suspect')}", expanded=not features.isdisjoint(names)
    ):
        effect = st.container()
        _tick_boxes(work, suspects, features)
        _pick_others(work, others)
        with effect:
            _effect(work, names, features)


def _without_suspects(work: Workspace, columns: list[str]) -> None:
    show.caption("No column looks as if it was filled in after the outcome. If you know of one, leave it out here.")
    _pick_others(work, columns)
    _effect(work, [], {feature.name for feature in work.design().features} | set(work.settings.exclude))


def _tick_boxes(work: Workspace, suspects: Sequence[Suspect], features: Collection[str]) -> None:
    def tick(name: str, ticked: bool) -> None:
        work.change(exclude=merge_selection(work.choices.settings.exclude, [name], [name] * ticked))

    excluded = work.settings.exclude
    show.caption("Tick each column that would not be known when the prediction is made. The models then never use it.")
    with st.container(gap="xsmall"):
        for suspect in suspects[:_MOST_TICK_BOXES]:
            name = suspect.column
            unused = " It is not used at present." * (name not in features)
            label = f"**{show.md(name)}** {show.md(f'{suspect.reason.text}.{unused}')}"
            controls.bound(st.checkbox, f"afterwards.{name}", name in excluded, partial(tick, name), label)
    left = [suspect.column for suspect in suspects if suspect.column not in excluded]
    if len(suspects) > 1:
        changes = {"exclude": [*work.choices.settings.exclude, *left]}
        controls.change_button(f"Leave out all {len(suspects):,}", changes, key="afterwards", disabled=not left)


def _pick_others(work: Workspace, columns: list[str]) -> None:
    def exclude(picked: list[str]) -> None:
        work.change(exclude=merge_selection(work.choices.settings.exclude, shown, picked))

    shown = [name for name in work.settings.exclude if name in columns]
    options = {"options": columns, "placeholder": "Choose any other column"}
    controls.bound(st.multiselect, "never features", shown, exclude, "Other columns to leave out", **options)


def _effect(work: Workspace, suspects: list[str], features: Collection[str]) -> None:
    def auc(excluded: Collection[str]) -> str:
        key = work.tables_key(), settings.through(Stage.SPLIT), frozenset(excluded)
        measure = st.spinner("Measuring their effect")(auc_without)
        found = work.hold(
            ("AUC without", len(excluded)), key, lambda: measure(work.table(), settings, work.test_table(), excluded)
        )
        return "not defined" if found is None else f"{found:.3f}"

    settings = work.settings.replace(target=work.target(), exclude=())
    ticked = [name for name in work.settings.exclude if name in features]
    if listed := [name for name in dict.fromkeys([*suspects, *ticked]) if name in features]:
        these = "the feature" if len(listed) == 1 else f"the {len(listed):,} features"
        partly = f" With your choice it is {auc(ticked)}." if 0 < len(ticked) < len(listed) else ""
        show.text(
            f"With {these} listed here, logistic regression's AUC is {auc(())}. Without, it is {auc(listed)}.{partly}"
        )

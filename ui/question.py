"""The question to ask of a table: the target, the positive class and the features."""

from contextlib import suppress
from functools import partial

import numpy as np
import streamlit as st

from engine.analysis import positive_class, question
from engine.errors import FourfoldError
from engine.settings import Settings
from engine.tables import Table
from ui import controls, show
from ui.choices import merge_selection
from ui.controls import bound, select, setter, setting
from ui.leaks import known_afterwards
from ui.recipe.outcome import ask_for_cut
from ui.workspace import Workspace

# A longer list of features is easier to manage by naming the few that are left out.
_MOST_LISTED = 40


def question_controls(work: Workspace, table: Table) -> None:
    def retarget(name: str) -> None:
        if name not in class_columns and question.needs_cut(table, name):
            return ask_for_cut(work, name)
        work.choose(work.choices.with_target(target, name))
        # A control that chose one of the old classes would carry it into links, where its column may be withheld.
        old = question.read_classes(table, target)[0]
        work.controls = {control: value for control, value in work.controls.items() if value not in old}
        return None

    target, reserved = work.target(), question.splitting_columns(work.settings)
    class_columns = work.about_table("class columns", question.class_columns)
    amounts = [name for name, kind in table.kinds.items() if kind == "numeric"][: controls.MANY_COLUMNS]
    targets = [name for name in (*class_columns, *amounts) if name not in reserved]
    _earlier_defaults(work)
    left, right = st.columns(2)
    with left:
        why = "A column with a few values that repeat, or a number to cut. If yours is not listed, correct its type."
        select("target", target, retarget, "Predict", list(dict.fromkeys([*targets, target])), help=why)
    classes, truth = question.read_classes(table, target)
    if len(classes) == 2:
        counts = np.bincount(truth[truth >= 0], minlength=2)
        with suppress(FourfoldError):  # the models go by the rows that they use, and by their weights
            if (design := work.design()).classes == classes:
                counts = design.train.sampling.tally(design.train.truth, 2)
        place, reason = positive_class(classes, counts, work.settings)
        positive = classes[place]
        with right:
            select("positive", positive, setter("positive"), "Positive class", classes, help=Settings.positive.help)
            show.caption(f"'{positive}' is the positive class, because {reason.text}.")
    taken = {target, *reserved, *question.target_sources(table, target), *work.settings.exclude}
    columns = [name for name in table.kinds if name not in taken]
    _features(work, table, columns)
    known_afterwards(work, table)
    numeric = [name for name in columns if table.kinds[name] == "numeric"]
    controls.column_pickers("Skewed columns and blanks", partial(_skew_and_blanks, work, numeric))


def _skew_and_blanks(work: Workspace, numeric: list[str]) -> None:
    def take_logs(picked: list[str]) -> None:
        work.change(log=merge_selection(work.choices.settings.log, shown, picked))

    shown = list(work.settings.log)
    setting("log", take_logs, options=numeric)
    setting("complete_rows")


def _features(work: Workspace, table: Table, columns: list[str]) -> None:
    def use(names: list[str]) -> None:
        if not names:
            raise FourfoldError("At least one feature is needed. Add another before removing this one.")
        work.choose(work.choices.with_features(table, chosen, names))

    def all_but(names: list[str]) -> list[str]:
        unwanted = set(names)
        return [name for name in columns if name not in unwanted]

    chosen = question.ask(table, work.settings).predictors
    few = len(chosen) <= _MOST_LISTED
    way = "only"
    if len(columns) > _MOST_LISTED:
        ways = {"except": "All columns except some", "only": "Only some columns"}
        way = controls.choice("data.features_by", "Features", ways, "only" if few else "except", buttons=True)
    if way == "except" and len(columns) - len(chosen) <= max(len(chosen), controls.MANY_COLUMNS):
        apply, label = lambda out: use(all_but(out)), "Columns to leave out"
        bound(st.multiselect, "left_out", all_but(chosen), apply, label, options=columns, placeholder="Type to search")
    elif way == "except":
        controls.change_button(f"Start from all {len(columns):,} columns", {"features": None})
    else:
        listed = chosen if len(chosen) <= controls.MANY_COLUMNS else []
        hint = "Type to search." + f" Until you pick one, all {len(chosen):,} are used." * bool(chosen)
        bound(st.multiselect, "features", listed, use, "Columns to use", options=columns, placeholder=hint)


def _earlier_defaults(work: Workspace) -> None:
    if work.settings.defaults_version == Settings.defaults_version.default:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        show.caption(
            "This analysis was stored by an earlier release. It keeps that release's way of reading cells and of "
            "choosing the positive class, the features and the folds."
        )
        controls.change_button("Use today's defaults", {"defaults_version": Settings.defaults_version.default})

"""The question to ask of a table: the target, the positive class and the features."""

import numpy as np
import streamlit as st

from engine.errors import FourfoldError
from engine.features import question
from engine.features.question import class_columns, likely_target, positive_class, read_classes, splitting_columns
from engine.tables.table import Table
from ui.controls import bound, setting
from ui.workspace import Workspace

# A longer list of features is easier to manage by naming the few that are left out.
_MOST_LISTED = 40


def ask(work: Workspace, table: Table) -> None:
    def retarget(name: str) -> None:
        features = [feature for feature in settings.features or () if feature != name] or None
        work.change(target=name, features=features, positive=None, priors="observed", costs=None, base_rate=None)

    settings = work.settings
    reserved = splitting_columns(settings)
    candidates = work.hold("class columns", (work.tables_key(),), lambda: class_columns(table))
    targets = [name for name in candidates if name not in reserved]
    target = settings.target or likely_target(table, reserved)
    left, right = st.columns(2)
    with left:
        why = "A column with a few values that repeat. If yours is not listed, correct its type to Category below."
        bound(st.selectbox, "target", target, retarget, "Predict", list(dict.fromkeys([*targets, target])), help=why)
    classes, truth = read_classes(table, target)
    if len(classes) == 2:
        with right:
            counts = [(truth == k).sum() for k in range(2)]
            positive = classes[positive_class(classes, np.array(counts), settings.positive)]
            why = "The class that you want to catch. Recall, precision and the threshold refer to it."
            bound(
                st.selectbox,
                "positive",
                positive,
                lambda new: work.change(positive=new),
                "Positive class",
                classes,
                help=why,
            )
    _features(work, table, target, [name for name in table.kinds if name != target and name not in reserved])


def _features(work: Workspace, table: Table, target: str, columns: list[str]) -> None:
    def use(names: list[str]) -> None:
        if not names:
            raise FourfoldError("At least one feature is needed. Add another before taking this one away.")
        work.change(features=names)

    chosen = question.ask(table, work.settings).predictors
    if len(chosen) <= _MOST_LISTED:
        bound(st.multiselect, "features", chosen, use, "From these features", columns)
    else:
        left_out = sorted(set(columns) - set(chosen), key=columns.index)
        label, empty = "From all columns except", "None left out"
        bound(
            st.multiselect,
            "left_out",
            left_out,
            lambda out: use([c for c in columns if c not in out]),
            label,
            columns,
            placeholder=empty,
        )
    with st.expander("Skewed columns and blanks"):
        numeric = [name for name in table.kinds if table.kinds[name] == "numeric" and name != target]
        setting("log", options=numeric, placeholder="No column")
        setting("complete_rows")

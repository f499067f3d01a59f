"""The settings that every page shares: validation, the verdict's metric, and the models' options."""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from engine.analysis import METRICS, question
from engine.errors import counted
from engine.present.data import PREPARATION, SHARED, option_groups
from engine.settings import Matrix, Pairs, Setting, Settings
from engine.tables import Table
from ui import show
from ui.controls import bound, column_pickers, setting
from ui.question import current_target
from ui.validation import validation_controls
from ui.workspace import Workspace

_ELSEWHERE = ("models", "tune", "ceiling")


def sidebar(work: Workspace) -> None:
    table = work.table()
    show.caption(f"{counted(len(table), 'row')}, {counted(len(table.kinds), 'column')}")
    target = current_target(work)
    validation_controls(work, table, target)
    setting("metric", help=METRICS[work.settings.metric].meaning)
    groups = option_groups(work.settings.models)
    preparation = groups.pop(PREPARATION, [])
    with st.expander("Model options"):
        setting("models")
        _priors(work, table, target)
        for title, fields in groups.items():
            _options(fields, None if title == SHARED else title)
    if preparation:
        column_pickers(PREPARATION, partial(_options, preparation))


def _options(fields: list[Setting[Any]], title: str | None = None) -> None:
    """A value for each column or class needs a page's room, and has its control there."""
    fields = [field for field in fields if field.name not in _ELSEWHERE and not isinstance(field, Pairs | Matrix)]
    if title and fields:
        st.markdown(f"**{show.md(title)}**")
    for field in fields:
        setting(field.name)


def _priors(work: Workspace, table: Table, target: str) -> None:
    def choose(kind: str) -> None:
        if kind != "given":
            return work.change(priors=kind)
        classes, truth = question.read_classes(table, target)
        shares = np.bincount(truth[truth >= 0], minlength=len(classes)) / (truth >= 0).sum()
        return work.change(priors=dict(zip(classes, shares.clip(1e-6).tolist(), strict=True)))

    def set_share(label: str, percentage: float) -> None:
        """The other classes share the rest in their present proportions, so the priors always add up to one."""
        others = sum(share for name, share in given.items() if name != label)
        scaled = {name: max(share * (1 - percentage / 100) / others, 1e-9) for name, share in given.items()}
        work.change(priors=scaled | {label: percentage / 100})

    priors: Any = work.settings.priors
    given = {} if isinstance(priors, str) else dict(priors)
    kinds = {**Settings.priors.choices, "given": "Set by hand"}
    options = {"format_func": kinds.get, "help": Settings.priors.help}
    bound(st.selectbox, "priors", "given" if given else priors, choose, "Priors", list(kinds), **options)
    for place, (label, share) in enumerate(given.items()):
        limits = {"min_value": 0.0001, "max_value": 99.9999, "step": 1.0, "format": "%.4g"}
        value = min(max(100 * share, 0.0001), 99.9999)
        apply = partial(set_share, label)
        bound(st.number_input, f"prior.{place}", value, apply, show.md(f"'{label}', %"), **limits)

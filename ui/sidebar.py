"""The settings that every page shares: validation, the verdict's metric, and the models' options."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from engine.errors import FourfoldError, counted
from engine.evaluation.metrics import METRICS
from engine.features.design import build_design
from engine.features.question import class_columns, likely_target, read_classes, splitting_columns
from engine.present.data import PREPARATION, SHARED, option_groups
from engine.settings import Matrix, Pairs, Setting
from engine.tables.matching import load_like
from engine.tables.table import Table, number_label
from ui import controls, show, sources
from ui.controls import bound, setting
from ui.uploads import forget_upload, kept_upload
from ui.workspace import Workspace

SCHEMES = {
    "cv": "Cross-validation",
    "holdout": "A random holdout",
    "loo": "Leave-one-out",
    "column": "Folds from a column",
    "time": "Later rows (split in time)",
    "test": "A separate test file",
    "train": "Training rows (optimistic)",
}
_WAITING = "waiting_for_test_file"


def sidebar(work: Workspace) -> None:
    table = work.table()
    show.caption(f"{counted(len(table), 'row')}, {counted(len(table.kinds), 'column')}")
    target = work.hold(
        "target",
        (work.tables_key(), work.settings.only(_NAMING)),
        lambda: work.settings.target or likely_target(table, splitting_columns(work.settings)),
    )
    others = [name for name in table.kinds if name != target]
    _validation(work, table, others)
    setting("metric", help=METRICS[work.settings.metric].meaning)
    groups = option_groups(work.settings.models)
    preparation = groups.pop(PREPARATION, [])
    with st.expander("Model options"):
        setting("models")
        _priors(work, table, target)
        for title, fields in groups.items():
            _options(fields, None if title == SHARED else title)
    if preparation:
        with st.expander(PREPARATION):
            _options(preparation)


def _options(fields: list[Setting[Any]], title: str | None = None) -> None:
    """A value for each column or class needs a page's room, and has its control there."""
    fields = [field for field in fields if field.name not in _ELSEWHERE and not isinstance(field, Pairs | Matrix)]
    if title and fields:
        st.markdown(f"**{show.md(title)}**")
    for field in fields:
        setting(field.name)


_ELSEWHERE = ("models", "tune", "ceiling")
_NAMING = ("target", "fold_column", "group", "time_column")


def _scheme(work: Workspace) -> str:
    if work.test or st.session_state.get(_WAITING) == work.source.digest:
        return "test"
    return "column" if work.settings.fold_column else "time" if work.settings.time_column else work.settings.validation


def _reserve(work: Workspace, **changes: Any) -> None:
    """A column that splits the rows stops being a feature."""
    taken = {changes.get(name) for name in ("fold_column", "group", "time_column")}
    features = work.settings.features
    work.change(**changes, features=None if features is None else [name for name in features if name not in taken])


def _time_split(table: Table, name: str) -> dict[str, str]:
    """Start testing about three quarters of the way through."""
    values = table.frame[name].dropna().sort_values()
    later = values[values > values.min()]
    if later.empty:
        raise FourfoldError(f"'{name}' never changes, so it cannot split the rows in time. Choose another column.")
    start = max(values.iloc[len(values) * 3 // 4], later.iloc[0])
    return {
        "time_column": name,
        "split_at": f"{start:%Y-%m-%d}" if isinstance(start, pd.Timestamp) else number_label(start),
    }


def _validation(work: Workspace, table: Table, others: list[str]) -> None:
    times = [name for name in others if table.frame[name].dtype.kind in "fM"]

    def choose(scheme: str) -> None:
        changes: dict[str, Any] = {"validation": "cv", "fold_column": None, "time_column": None, "split_at": None}
        if scheme == "column":
            usable = [name for name in class_columns(table) if name in others]
            if not usable:
                raise FourfoldError("No column has a few repeated values that could name folds. Add one to the file.")
            changes["fold_column"] = max(usable, key=lambda name: "fold" in name.casefold())
        elif scheme == "time":
            if not times:
                raise FourfoldError("No column holds dates or years, so the rows cannot be split in time.")
            likeliest = max(times, key=lambda name: (table.kinds[name] == "date", "year" in name.casefold()))
            changes |= _time_split(table, likeliest)
        elif scheme != "test":
            changes["validation"] = scheme
        _reserve(work, **changes)
        work.test, st.session_state[_WAITING] = None, work.source.digest if scheme == "test" else None

    scheme, settings = _scheme(work), work.settings
    why = "Models are measured on rows that they did not learn from, so that the figures hold for new rows."
    bound(st.selectbox, "scheme", scheme, choose, "Measure on", list(SCHEMES), format_func=SCHEMES.get, help=why)
    if scheme == "column":
        current = settings.fold_column if settings.fold_column in others else None
        bound(st.selectbox, "fold_column", current, lambda new: _reserve(work, fold_column=new), "Fold column", others)
    elif scheme == "time":
        current = settings.time_column if settings.time_column in times else None
        bound(
            st.selectbox,
            "time_column",
            current,
            lambda new: _reserve(work, **_time_split(table, new)),
            "Time column",
            times,
        )
        setting("split_at")
    elif scheme == "test":
        _test_file(work, table)
    with st.expander("Validation options"):
        if scheme == "cv":
            setting("folds")
        if scheme == "holdout":
            setting("holdout")
        if scheme in ("cv", "holdout"):
            setting("seed")
        why = "For repeated measures: rows with the same value, such as a patient's number, stay on one side."
        group = settings.group if settings.group in others else None
        options = {"index": None, "placeholder": "No grouping", "help": why}
        bound(
            st.selectbox, "group", group, lambda new: _reserve(work, group=new), "Keep together by", others, **options
        )


def _test_file(work: Workspace, table: Table) -> None:
    if file := kept_upload("test_file", "Test file"):
        with controls.refusals_kept():
            build_design(table, work.settings, load_like(table, work.settings, file.read))
            work.test = sources.uploaded(file)
        forget_upload("test_file")
        st.rerun()
    show.caption(f"Testing on {work.test.name}." if work.test else "Until one is chosen, cross-validation is used.")


def _priors(work: Workspace, table: Table, target: str) -> None:
    def choose(kind: str) -> None:
        if kind != "given":
            return work.change(priors=kind)
        classes, truth = read_classes(table, target)
        shares = np.bincount(truth[truth >= 0], minlength=len(classes)) / (truth >= 0).sum()
        return work.change(priors=dict(zip(classes, shares.clip(1e-6).tolist(), strict=True)))

    def set_share(label: str, percentage: float) -> None:
        """The other classes share the rest in their present proportions, so the priors always add up to one."""
        others = sum(share for name, share in given.items() if name != label)
        scaled = {name: max(share * (1 - percentage / 100) / others, 1e-9) for name, share in given.items()}
        work.change(priors=scaled | {label: percentage / 100})

    priors: Any = work.settings.priors
    given = {} if isinstance(priors, str) else dict(priors)
    kinds = {"observed": "As in the table", "equal": "Equal", "given": "Set by hand"}
    why = "How common each class is taken to be before a row's features are seen."
    bound(
        st.selectbox,
        "priors",
        "given" if given else priors,
        choose,
        "Priors",
        list(kinds),
        format_func=kinds.get,
        help=why,
    )
    for place, (label, share) in enumerate(given.items()):
        limits = {"min_value": 0.0001, "max_value": 99.9999, "step": 1.0, "format": "%.4g"}
        value = min(max(100 * share, 0.0001), 99.9999)
        apply = partial(set_share, label)
        bound(st.number_input, f"prior.{place}", value, apply, show.md(f"'{label}', %"), **limits)

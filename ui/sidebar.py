"""The settings that every page shares: which rows to measure on, the verdict's metric, and the models' options."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from engine.analysis import METRICS, SPLITS, question
from engine.errors import FourfoldError, counted
from engine.present.data import PREPARATION, SHARED, option_groups
from engine.settings import SETTINGS, Matrix, Pairs, Setting, Settings
from engine.tables import Table, read_options_for_test, unit_changes
from ui import show, sources
from ui.choices import TEST_READING, UserChoices
from ui.controls import MANY_COLUMNS, bound, column_pickers, select, setting
from ui.reading import reading_controls
from ui.sources import forget_upload, kept_upload
from ui.workspace import Workspace

_ELSEWHERE = ("models", "tune", "max_features", "ceiling", "monotone", "base_score", "base_odds", "points_to_double")


def sidebar(work: Workspace) -> None:
    with (name := st.empty()):  # it is there even if the table cannot be read
        show.text(work.source.name)
    table = work.table()
    with name:
        show.text(work.source.label(table))
    show.caption(f"{counted(len(table), 'row')}, {counted(len(table.kinds), 'column')}")
    target = work.target()
    # These are drawn before any fit, so that setting one back abandons a long one.
    why = "Lets each model fit curves and interactions, and correct its probabilities. It stays readable."
    setting("tune", help=why)
    most = work.settings[SETTINGS["max_features"]]
    setting("max_features", label=f"Use at most {counted(most, 'column') if most else 'N columns'}")
    others = _splitting_columns(work, target)
    _validation(work, table, others)
    with (advanced := st.expander("Advanced", key="advanced", on_change="rerun")):
        if not advanced.open:  # its twenty controls would be half the cost of every change of page
            return
        groups = option_groups(work.settings.models)
        preparation = groups.pop(PREPARATION, [])
        setting("metric", help=METRICS[work.settings.metric].meaning)
        with st.expander("Validation options"):
            for option in SPLITS[work.choices.scheme].options:
                setting(option)
            setting("group", options=others, placeholder="No grouping")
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
    select("priors", "given" if given else priors, choose, "Priors", kinds, help=Settings.priors.help)
    for place, (label, share) in enumerate(given.items()):
        limits = {"min_value": 0.0001, "max_value": 99.9999, "step": 1.0, "format": "%.4g"}
        value = min(max(100 * share, 0.0001), 99.9999)
        apply = partial(set_share, label)
        bound(st.number_input, f"prior.{place}", value, apply, show.md(f"'{label}', %"), **limits)


def _splitting_columns(work: Workspace, target: str) -> list[str]:
    offered = [name for name in work.about_table("splitting columns", _could_split) if name != target]
    return list(dict.fromkeys([*offered, *question.splitting_columns(work.settings)]))


def _validation(work: Workspace, table: Table, others: list[str]) -> None:
    def choose(scheme: str) -> None:
        choices, needs = replace(work.choices, scheme=scheme), SPLITS[scheme].needs
        if needs == "fold_column" and choices.settings.fold_column is None:
            choices = choices.changed(fold_column=question.likely_fold_column(others))
        elif needs == "time_column" and choices.settings.time_column is None:
            with suppress(FourfoldError):
                choices = _timed(choices, table, question.likely_time_column(table, times))
        work.choose(choices)

    def choose_time(name: str | None) -> None:
        work.choose(_timed(work.choices, table, name))

    split, settings = SPLITS[work.choices.scheme], work.settings
    times = [name for name in others if table.kinds[name] in ("numeric", "date") or name == settings.time_column]
    labels = {key: each.label for key, each in SPLITS.items()}
    select("scheme", split.key, choose, "Measure on", labels, help=Settings.validation.help)
    if split.needs == "test":
        _test_file(work)
    elif split.needs == "time_column":
        setting("time_column", choose_time, options=times, placeholder="Choose a column")
        if settings.time_column:
            setting("split_at", placeholder="A date or a number")
    elif split.needs:
        setting(split.needs, options=others, placeholder="Choose a column")
    if split.needs and not (work.test or getattr(settings, split.needs, None)):
        show.caption("Until one is chosen, cross-validation is used.")


def _could_split(table: Table) -> list[str]:
    """Among thousands of measurements, only the columns that could name a subject, a fold or a year are offered."""
    if len(table.kinds) <= MANY_COLUMNS:
        return list(table.kinds)
    whole = question.whole_number_columns(table)
    return [name for name, kind in table.kinds.items() if kind != "numeric" or name in whole]


def _timed(choices: UserChoices, table: Table, name: str | None) -> UserChoices:
    start = name and question.usual_split_time(table, name)
    return choices.switched("time_column", choices.settings.time_column, name, ["split_at"], split_at=start)


def _test_file(work: Workspace) -> None:
    """A file that cannot be used yet stays, since another of its sheets or another way to read it may do."""
    if file := kept_upload("test_file", "Test file"):
        forget_upload("test_file")
        work.choose(replace(work.choices.without_test_reading(), test=sources.uploaded(file)))
        st.rerun()
    if work.test is None:
        return
    test, usable, units = None, False, []
    try:
        test = work.test_table()
        usable = bool(work.design())
    except FourfoldError as error:  # the page says why
        units = unit_changes(error)
    show.caption(f"Testing on {work.test.name if test is None else work.test.label(test)}.")
    if work.test.is_file:

        def change(**changes: Any) -> None:
            work.change(**{TEST_READING[name]: value for name, value in changes.items()})

        options = read_options_for_test(work.settings)
        with st.expander("How the test file is read", not usable or len(test.detected.sheets if test else ()) > 1):
            reading_controls("test", options, None if test is None else test.detected, change, TEST_READING, units)

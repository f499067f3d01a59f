"""The sidebar's choice of which rows to measure on."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from engine.analysis import question
from engine.errors import FourfoldError
from engine.settings import SETTINGS, Settings
from engine.tables import Table, reading_of_test
from ui import show, sources
from ui.choices import TEST_READING, UserChoices
from ui.controls import MANY_COLUMNS, bound, field_control, setting
from ui.reading import reading_controls
from ui.uploads import forget_upload, kept_upload
from ui.workspace import Workspace

SCHEMES = {
    **{key: words for key, words in Settings.validation.choices.items() if key != "train"},
    "column": "Folds from a column",
    "time": "Later rows (split in time)",
    "test": "A separate test file",
    "train": Settings.validation.choices["train"],
}
_MEANWHILE = "Until one is chosen, cross-validation is used."


def validation_controls(work: Workspace, table: Table, target: str) -> None:
    def choose(scheme: str) -> None:
        choices = replace(work.choices, scheme=scheme)
        if scheme == "column" and choices.settings.fold_column is None:
            choices = choices.changed(fold_column=question.likely_fold_column(others))
        elif scheme == "time" and choices.settings.time_column is None:
            with suppress(FourfoldError):
                choices = _timed(choices, table, question.likely_time_column(table, times))
        work.choose(choices)

    scheme, settings = work.choices.scheme, work.settings
    others = [name for name in work.about_table("splitting columns", _could_split) if name != target]
    others = list(dict.fromkeys([*others, *question.splitting_columns(settings)]))
    times = [name for name in others if table.kinds[name] in ("numeric", "date") or name == settings.time_column]
    options = {"format_func": SCHEMES.get, "help": Settings.validation.help}
    bound(st.selectbox, "scheme", scheme, choose, "Measure on", list(SCHEMES), **options)
    if scheme == "column":
        setting("fold_column", options=others, placeholder="Choose a column")
    elif scheme == "time":
        apply = lambda name: work.choose(_timed(work.choices, table, name))  # noqa: E731
        options = {"options": times, "placeholder": "Choose a column"}
        field_control(SETTINGS["time_column"], "setting.time_column", settings.time_column, apply, **options)
        if settings.time_column:
            setting("split_at", placeholder="A date or a number")
    elif scheme == "test":
        _test_file(work)
    if not {"column": settings.fold_column, "time": settings.time_column, "test": work.test}.get(scheme, True):
        show.caption(_MEANWHILE)
    with st.expander("Validation options"):
        for name in {"cv": ("folds", "seed"), "holdout": ("holdout", "seed")}.get(scheme, ()):
            setting(name)
        setting("group", options=others, placeholder="No grouping")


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
    test, usable = None, False
    with suppress(FourfoldError):  # the page says why
        test = work.test_table()
        usable = bool(work.design())
    sheet = f", sheet '{test.detected.sheet}'" if test is not None and test.detected.sheet else ""
    show.caption(f"Testing on {work.test.name}{sheet}.")
    if work.test.is_file:

        def change(**changes: Any) -> None:
            work.change(**{TEST_READING[name]: value for name, value in changes.items()})

        own = reading_of_test(work.settings)
        with st.expander("How the test file is read", not usable or len(test.detected.sheets if test else ()) > 1):
            reading_controls("test", own, None if test is None else test.detected, change, TEST_READING)

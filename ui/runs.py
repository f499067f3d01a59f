"""The History tab: the runs that this browser has tried on the table. None of it enters a link or a review."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine.analysis import MAX_NAME_LENGTH, History, Result, Run, RunFigures, Setup
from engine.present.runs import change_text, figures_text, run_label, tried_text, two_runs_section
from ui import controls, show
from ui.browser import browser_id
from ui.choices import AppliedChoices, UserChoices
from ui.faults import callback
from ui.kept import KEPT
from ui.workspace import TableHistory, Workspace

_PAIR = "runs_compared"
_ROWS_IN_SIGHT = 12


def _table_history(work: Workspace) -> TableHistory:
    """The server's copy is shared by the browser's tabs. The session's own outlasts it."""
    digest = work.source.digest
    copies = [it for it in (KEPT.history(browser_id(), digest), work.history) if it and it.digest == digest]
    return max(copies, key=lambda it: it.runs.tried, default=TableHistory(digest))


def _keep(work: Workspace, history: TableHistory) -> None:
    work.history = history
    KEPT.keep_history(browser_id(), history)


def record(work: Workspace, result: Result) -> None:
    """Make the comparison on the screen the current run."""
    source, applied = work.source, work.applied
    figures = work.derived("run figures", (), lambda: RunFigures.of(work.comparison()))
    # After a reconnection, a later run of the page may have changed the workspace while this one was fitting.
    if work.source is source and work.applied is applied and applied.settings == result.settings:
        held = _table_history(work)
        runs = held.runs.with_run(Setup.of(result, applied.test.name if applied.test else None), figures)
        tests = {**held.tests, runs.current: applied.test}
        _keep(work, replace(held, runs=runs, tests={number: it for number, it in tests.items() if runs.get(number)}))


def tried(work: Workspace) -> int:
    return _table_history(work).runs.tried


def _restore(work: Workspace, digest: str, number: int) -> None:
    """A test file that the run did not use stays at hand."""
    held = _table_history(work)
    if held.digest == digest and (run := held.runs.get(number)):
        settings, test = run.setup.settings, held.tests[number]
        scheme = UserChoices.of(settings, test).scheme
        choices = replace(work.choices, settings=settings, scheme=scheme, set_aside=frozenset())
        work.resume(work.source, replace(choices, test=test or choices.test), AppliedChoices(settings, test))


def _rename(work: Workspace, digest: str, number: int, name: str) -> None:
    if (held := _table_history(work)).digest == digest:
        _keep(work, replace(held, runs=held.runs.with_name(number, name)))


def history_tab(work: Workspace, result: Result) -> None:
    history, metric = _table_history(work).runs, result.settings.metric
    show.text(tried_text(history.tried) or "Change the columns, the rows or the models, and each try is kept here.")
    _list(work, history, history.current)
    if len(history.runs) > 1:
        st.subheader("Compare two runs", anchor=False)
        show.section(two_runs_section(history, *_pair(work, history), metric))


def way_back(work: Workspace) -> None:
    """In place of the tabs, while the settings give no model."""
    if (history := _table_history(work).runs).runs:
        st.subheader("Go back to an earlier run", anchor=False)
        _list(work, history, None)


def _list(work: Workspace, history: History, current: int | None) -> None:
    with st.container(height=640 if len(history.runs) > _ROWS_IN_SIGHT else "content", border=True, key="runs"):
        for run in reversed(history.runs):
            _row(work, run, work.settings.metric, run.number == current)
    if dropped := history.tried - len(history.runs):
        show.caption(f"The list leaves out {dropped:,} of the oldest. Name a run to keep it.")


def _row(work: Workspace, run: Run, metric: str, is_current: bool) -> None:
    which = work, work.source.digest, run.number
    name, change, figures, action = st.columns([3, 5, 3, 2], vertical_alignment="center")
    with name, st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"**Run&nbsp;{run.number}**", width="content")
        look = {"placeholder": "Name this run", "max_chars": MAX_NAME_LENGTH, "label_visibility": "collapsed"}
        key, label = f"run.name.{run.number}", f"Name of run {run.number}"
        controls.bound(st.text_input, key, run.name, partial(_rename, *which), label, **look)
    with change:
        show.text(change_text(run))
    best, whose = map(show.md, figures_text(run, metric))
    figures.markdown(f"**{best}**  \n:small[{whose}]")
    label, key = "Current run" if is_current else f"Restore run {run.number}", f"run.restore.{run.number}"
    action.button(label, key, on_click=callback(_restore), args=which, disabled=is_current, width="stretch")


def _pair(work: Workspace, history: History) -> tuple[Run, Run]:
    """The run on the screen against the one that it came from, until the visitor picks others or turns to another."""
    runs = {run.number: run for run in history.runs}
    scope, origin = (work.source.digest, history.current), runs[history.current].origin
    known, pair = st.session_state.get(_PAIR, (None, ()))
    if known != scope or not runs.keys() >= set(pair):
        other = origin[0] if origin and origin[0] in runs else max(runs.keys() - {history.current})
        pair = other, history.current

    def pick(place: int, number: int) -> None:
        """Picking the run that is on the other side swaps the two."""
        picked = (number, pair[1]) if place == 0 else (pair[0], number)
        st.session_state[_PAIR] = scope, pair[::-1] if number == pair[1 - place] else picked

    labels = {number: run_label(run) for number, run in runs.items()}
    for place, (column, label) in enumerate(zip(st.columns(2), ("From", "To"), strict=True)):
        with column:
            controls.select(f"run.pair.{place}", pair[place], partial(pick, place), label, labels)
    return runs[pair[0]], runs[pair[1]]

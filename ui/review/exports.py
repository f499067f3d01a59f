"""Take an analysis away as a report, a bundle or Python, and bring a bundle in."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from engine.analysis import compare_tables
from engine.limits import check_memory
from engine.present.report import DEFAULT_KIND, KINDS_HELP, REPORT_KINDS, Report, followed
from engine.reviews import SUFFIX, Bundle, python_snippet, table_without, view_without, write_bundle
from engine.tables import Table
from ui import controls, runs, show, withholding
from ui.errors.probabilities import optimism_if_asked
from ui.review.opening import default_title, snapshot_of, switch_to_bundle
from ui.review.state import OpenReview, open_review_of
from ui.sources import forget_upload, kept_upload
from ui.workspace import Workspace

_REPORT_BYTES = 150 * 2**20  # for its charts and libraries, besides the rows
_KIND = "report.kind"
_KIND_LABELS = {key: kind.label for key, kind in REPORT_KINDS.items()}
# These ask more of the fits that were reviewed, and change none.
_ONLY_SHOWN = {"marker", "reference", "per"}


def kind_choice() -> None:
    controls.choice(_KIND, "Kind of report", _KIND_LABELS, DEFAULT_KIND, buttons=True, help=KINDS_HELP)


def _has_left(opened: OpenReview, work: Workspace) -> bool:
    now, reviewed = (it.only(it.to_dict().keys() - _ONLY_SHOWN) for it in (work.settings, opened.settings))
    return not opened.is_on_screen(work) and (now != reviewed or work.test is not opened.test)


def report_buttons(work: Workspace, model: str | None = None, rows: bool = False) -> None:
    """The report in each of its forms. It holds any open review, as that stands when a button is pressed."""
    result, opened = work.comparison(), open_review_of(work)
    model = model if model in result.scored else None
    withheld, tables = withholding.withheld(work), _tables_to_share(work)
    view, kind = view_without(work.view(), withheld), work.controls.get(_KIND, "")
    report = Report(
        replace(result, earlier=work.choices.earlier_analysis),
        [source.name for source in work.sources],
        model=model,
        kind=kind if kind in REPORT_KINDS else DEFAULT_KIND,
        controls=followed(dict(view.controls)),
        rows=rows,
        changed=opened is not None and _has_left(opened, work),
        fingerprints=[source.digest for source in work.sources]
        if all(source.is_file for source in work.sources)
        else (),
        sample=work.source.sample,
        tried=runs.tried(work),
        optimism=optimism_if_asked(work, result, model) if model else None,
    )
    needed = _REPORT_BYTES + 2 * int(work.table().frame.memory_usage().sum())
    settings = view.settings.replace(target=result.target)

    def written(render: Callable[[Report], Any]) -> bytes | str:
        check_memory(needed, "Writing the report", "Use a sample of the rows.")
        final = report
        if withheld:  # its subgroups, notes and rows draw on every column, so it is made as a colleague's would be
            final = replace(final, result=compare_tables(tables[0], settings, tables[1]), fingerprints=())
        if opened:
            final = replace(final, review=opened.stored.read() if opened.stored else opened.review)
        return render(final)

    for label, render, name, mime in [
        ("Report (web page)", Report.html, "report.html", "text/html"),
        ("Report (Word)", Report.docx, "report.docx", show.DOCX),
        ("Tables (Excel)", Report.xlsx, "report.xlsx", show.XLSX),
    ]:
        show.download(label, partial(written, render), name, mime)
    withholding.say_left_out(withheld)


def _tables_to_share(work: Workspace) -> tuple[Table, Table | None]:
    withheld, test = withholding.withheld(work), work.test_table()
    return table_without(work.table(), withheld), None if test is None else table_without(test, withheld)


def downloads_tab(work: Workspace) -> None:
    opened = open_review_of(work)
    left, right = st.columns(2, border=True)
    with right:
        _bundle(work, opened)
    with left:
        st.subheader("Report", anchor=False)
        if opened and opened.source is None:
            show.caption("A report needs the data.")
            return
        show.caption("The verdict, charts, methods and settings, with any decisions, approvals and comments.")
        kind_choice()
        rows = st.toggle(
            "Include rows of the table", help="The most confident mistakes, and the points on the boundaries."
        )
        with st.container(horizontal=True):
            report_buttons(work, work.controls.get("model"), rows)
    st.subheader("Python", anchor=False)
    view = work.view().replace(settings=work.settings.replace(target=work.comparison().target))
    st.code(python_snippet(view, [source.name for source in work.sources]), wrap_lines=True)


def _bundle(work: Workspace, opened: OpenReview | None) -> None:
    """That of a stored review comes from the store, so it is current and holds only what was shared."""
    st.subheader("Bundle", anchor=False)
    if opened:
        show.caption(
            "This version as it was shared, with its comments and decisions, in one file that any Fourfold opens."
        )
        if not opened.is_on_screen(work):
            show.caption("Your changes since are not in it. To keep them, share them as a new version.")
    else:
        show.caption("The table and the settings, in one file that any Fourfold opens.")
    if opened and (stored := opened.stored):
        written = partial(stored.store.bundle_file, stored.link.token, stored.link.version)
    elif opened and opened.bundle:
        written = partial(write_bundle, opened.bundle)
    else:
        snapshot, withheld = snapshot_of(work, default_title(work)), withholding.withheld(work)
        snapshot = snapshot.replace(view=view_without(snapshot.view, withheld))
        written = partial(write_bundle, Bundle(snapshot, *_tables_to_share(work)))
        withholding.say_left_out(withheld)
    show.download("Download the bundle", written, f"analysis{SUFFIX}", "application/zip")


def bundle_opener(work: Workspace) -> None:
    if file := kept_upload("bundle", f"Open a {SUFFIX} bundle"):
        forget_upload("bundle")
        switch_to_bundle(work, file)
        st.rerun()

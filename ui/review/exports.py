"""Take an analysis away as a report, a bundle or Python, and bring a bundle in."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from engine.limits import reserved
from engine.present.report import Report
from engine.sharing import SUFFIX, Bundle, python_snippet, write_bundle
from ui import show
from ui.controls import refusals_kept
from ui.replacing import replace_table
from ui.review.opening import open_bundle
from ui.review.snapshots import snapshot_of, usual_title
from ui.review.state import OpenReview, open_review_of
from ui.uploads import forget_upload, kept_upload
from ui.workspace import Workspace

_OFFICE = "application/vnd.openxmlformats-officedocument"


def with_review(work: Workspace, report: Report, render: Callable[[Report], bytes | str]) -> Callable[[], bytes | str]:
    """For a download: the report with any open review, as that stands when the button is pressed."""
    opened = open_review_of(work)
    if opened is None:
        return partial(render, report)
    changed, stored = not opened.is_on_screen(work), opened.stored
    return lambda: render(replace(report, review=stored.read() if stored else opened.review, changed=changed))


def take_away(work: Workspace) -> None:
    opened = open_review_of(work)
    left, right = st.columns(2, border=True)
    with right:
        _bundle(work, opened)
    with left:
        st.subheader("Report", anchor=False)
        if opened and opened.source is None:
            show.caption("A report needs the data.")
            return
        _report(work)
    st.subheader("Python", anchor=False)
    view = work.view().replace(settings=work.settings.replace(target=work.comparison().target))
    st.code(python_snippet(view, [source.name for source in (work.source, work.test) if source]), wrap_lines=True)


def _report(work: Workspace) -> None:
    show.caption("The verdict, charts, methods and settings, with any decisions, approvals and comments.")
    rows = st.toggle("Include rows of the table", help="The surest mistakes, and the points on the boundaries.")
    files = [source for source in (work.source, work.test) if source]
    report = Report(
        work.comparison(),
        [source.name for source in files],
        model=work.controls["model"] if work.controls.get("model") in work.comparison().scored else None,
        rows=rows,
        fingerprints=[source.digest for source in files] if all(source.is_file for source in files) else (),
        sample=work.source.sample,
    )
    with st.container(horizontal=True):
        for label, render, name, kind in [
            ("Download the report", Report.html, "report.html", "text/html"),
            ("For Word", Report.docx, "report.docx", f"{_OFFICE}.wordprocessingml.document"),
            ("Its tables, for Excel", Report.xlsx, "report.xlsx", f"{_OFFICE}.spreadsheetml.sheet"),
        ]:
            show.download(label, with_review(work, report, render), name, kind)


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
        show.caption("The whole table and the settings, in one file that any Fourfold opens.")
    stored, held = (opened.stored, opened.bundle) if opened else (None, None)
    if opened is None:
        held = Bundle(snapshot_of(work, usual_title(work)), work.table(), work.test_table())

    def written() -> bytes:
        with reserved(0, "Making the bundle", ""):  # each step inside reserves what it needs
            bundle = stored.store.bundle(stored.link.token, stored.link.version) if stored else held
            assert bundle
            return write_bundle(bundle)

    show.download("Download the bundle", written, f"analysis{SUFFIX}", "application/zip")


def bundle_opener(work: Workspace) -> None:
    if file := kept_upload("bundle", f"Open a {SUFFIX} bundle"):
        forget_upload("bundle")
        with refusals_kept():
            replace_table(work, f"the review in {file.name}", lambda: open_bundle(work, file.data()))
        st.rerun()

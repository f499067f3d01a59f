"""The report's downloads."""

from functools import partial

import streamlit as st

from engine.analysis import Result, predictions_frame
from engine.present.report import Report
from ui import controls, show
from ui.errors.probabilities import bootstrap_button, optimism_if_asked
from ui.review.exports import with_review
from ui.workspace import Workspace

_OFFICE = "application/vnd.openxmlformats-officedocument"


def downloads(work: Workspace, result: Result) -> None:
    st.header("Take it away", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = controls.model_choice(result, "Report on")
        if (optimism := optimism_if_asked(work, result, model)) is None:
            bootstrap_button(work, result, model)
    sources = [source for source in (work.source, work.test) if source]
    report = Report(
        result,
        [source.name for source in sources],
        model=model,
        fingerprints=[source.digest for source in sources] if all(source.is_file for source in sources) else (),
        sample=work.source.sample,
        optimism=optimism,
    )
    with st.container(horizontal=True):
        show.download("Report (web page)", with_review(work, report, Report.html), "report.html", "text/html")
        show.download(
            "Report (Word)",
            with_review(work, report, Report.docx),
            "report.docx",
            f"{_OFFICE}.wordprocessingml.document",
        )
        show.download(
            "Its tables (Excel)",
            with_review(work, report, Report.xlsx),
            "report.xlsx",
            f"{_OFFICE}.spreadsheetml.sheet",
        )
        show.download_rows("Download the predictions", partial(predictions_frame, result), "predictions.csv")
    show.caption(
        "The report opens with one page for a manager, then states the data, the methods, the model and its "
        "validation. It holds no rows of the table."
    )

"""Compare: which model, and by how much."""

import streamlit as st

from engine.analysis import recommended_model
from engine.present import comparison
from engine.present.models import checks_of, verdict_reason
from ui import controls, show
from ui.compare.downloads import downloads
from ui.navigation import page_file
from ui.page import fitted, page

with page("compare") as work:
    title, beside = st.columns([3, 1], vertical_alignment="bottom")
    title.title("Which model?", anchor=False)
    with beside.container(horizontal_alignment="right"):
        label = "Use your own table" if work.source.sample else "Change the data"
        st.page_link(page_file("data"), label=label, icon=":material/upload:")
    result = fitted(work)
    show.section(comparison.verdict_section(result))
    why = st.container()
    show.section(comparison.practice_section(result, recommended_model(result)))
    show.notes(comparison.all_notes(result))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header("Right and wrong", anchor=False)
        cells = {"counts": "Counts", "rates": "Share of each true class"}
        rates = controls.choice("compare.cells", "Show", cells, buttons=True, label_visibility="collapsed") == "rates"
    show.section(comparison.confusion_section(result, rates), titled=False)
    show.section(comparison.figures_section(result))

    st.header("At every threshold", anchor=False)
    controls.focus_choice(result)
    show.section(comparison.curves_section(result), titled=False)
    show.section(comparison.more_figures_section(result))
    show.section(comparison.evidence_section(result))
    downloads(work, result)

    # Last, so that the checks behind the reason hold up nothing else.
    if reason := verdict_reason(result, checks_of(result, work.memo)):
        with why.container(horizontal=True, vertical_alignment="center"):
            show.text(reason)
            st.page_link(page_file("models"), label="See the evidence", icon=":material/search:")

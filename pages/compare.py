"""Compare: which model, and by how much."""

import streamlit as st

from engine.analysis import recommended_model
from engine.present import comparison
from engine.present.models import checks_of, verdict_reason
from ui import controls, show
from ui.compare import tuning
from ui.compare.downloads import downloads
from ui.navigation import page_file
from ui.page import fitted, page

with page("compare") as work:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title("Which model?", anchor=False)
        tuning.switch(work)
        label = "Use your own table" if work.source.sample else "Change the data"
        st.page_link(page_file("data"), label=label, icon=":material/upload:")
    result = fitted(work)
    show.section(comparison.verdict_section(result))
    why, gain = st.container(), st.container()
    show.section(comparison.practice_section(result, recommended_model(result)))
    show.notes(comparison.all_notes(result))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header("Right and wrong", anchor=False)
        cells = {"counts": "Counts", "rates": "Share of each true class"}
        rates = controls.choice("compare.cells", "Show", cells, buttons=True, label_visibility="collapsed") == "rates"
    show.section(comparison.confusion_section(result, rates), titled=False)
    show.section(comparison.figures_section(result))
    before_and_after = st.container()

    st.header("At every threshold", anchor=False)
    controls.focus_choice(result)
    show.section(comparison.curves_section(result), titled=False)
    show.section(comparison.more_figures_section(result))
    show.section(comparison.evidence_section(result))
    tuning.ceiling(work, result)
    downloads(work, result)

    # The slow parts come last, and are drawn in the places kept for them.
    if reason := verdict_reason(result, checks_of(result, work.memo)):
        with why.container(horizontal=True, vertical_alignment="center"):
            show.text(reason)
            st.page_link(page_file("models"), label="See the evidence", icon=":material/search:")
    with gain:
        if result.settings[comparison.TUNE]:
            outcome = tuning.outcome(work, result)
            show.text(outcome.sentence)
            with before_and_after:
                show.section(outcome.section)
        else:
            tuning.offer(work, result)

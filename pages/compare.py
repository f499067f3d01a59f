"""Compare: which model, and by how much."""

import streamlit as st

from engine.analysis import predictions_frame, recommended_model
from engine.present import comparison
from engine.present.models import checks_of, verdict_reason
from engine.scoring import with_model_names
from ui import controls, remedies, reuse, show, tuning
from ui.errors.probabilities import bootstrap_button, optimism_if_asked
from ui.navigation import page_file
from ui.page import fitted, page
from ui.review.exports import kind_choice, report_buttons

with page("compare") as work:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title("Which model?", anchor=False)
        tuning.switch(work)
        label = "Use your own table" if work.source.sample else "Change the data"
        st.page_link(page_file("data"), label=label, icon=":material/upload:")
    result = fitted(work)
    show.section(comparison.verdict_section(result))
    reuse.before_and_now(work, result)
    why, gain = st.container(), st.container()
    show.section(comparison.error_summary_section(result, recommended_model(result)))
    show.notes(note for note in comparison.all_notes(result) if not remedies.is_offered_above(note))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header("Right and wrong", anchor=False)
        cells = {"counts": "Counts", "rates": "Share of each true class"}
        rates = controls.choice("compare.cells", "Show", cells, buttons=True, label_visibility="collapsed") == "rates"
    show.section(work.of_comparison(comparison.confusion_section, rates), titled=False)
    show.section(comparison.metrics_section(result))
    before_and_after = st.container()

    st.header("At every threshold", anchor=False)
    controls.focus_choice(result)
    show.section(work.of_comparison(comparison.roc_section), titled=False)
    show.section(comparison.more_metrics_section(result))
    show.section(comparison.per_class_and_tests_section(result))
    tuning.ceiling(work, result)

    st.header("Download", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = controls.model_choice(result, "Report on")
        kind_choice()
        if optimism_if_asked(work, result, model) is None:
            bootstrap_button(work, result, model)
    with st.container(horizontal=True):
        report_buttons(work, model)
        show.download_rows(
            "Download the predictions", lambda: with_model_names(predictions_frame(result), result), "predictions.csv"
        )
    show.caption(
        "The report opens with one page for a manager, then states the data, the methods, the model and its "
        "validation. It follows what you chose on the other pages, and holds no rows of the table."
    )

    # The slow parts come last, and are drawn in the places kept for them.
    if reason := verdict_reason(result, checks_of(result)):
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
            tuning.offer_tuning(work, result)

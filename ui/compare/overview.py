"""The first screen, with the reasons and six metrics beneath it, and the tab that holds every other figure."""

from functools import partial

import streamlit as st

from engine.analysis import Result, predictions_frame
from engine.errors import counted
from engine.present import comparison
from engine.present.linked import boundary_panel
from engine.present.models import checks_of, verdict_reason
from engine.present.runs import tried_text
from engine.scoring import with_model_names
from engine.settings import SETTINGS
from ui import controls, remedies, reuse, runs, show, tuning
from ui.compare.boundaries import chosen_view
from ui.errors.probabilities import bootstrap_button, optimism_if_asked
from ui.linked import show_linked_views
from ui.navigation import page_file
from ui.review.exports import kind_choice, report_buttons
from ui.workspace import Workspace

_WIDE = 50  # columns, past which nobody can read a model


def overview_tab(work: Workspace, result: Result) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        show.answer(comparison.verdict_sentence(result))
        _offer_smaller_model(work, result)
    notes = [note for note in comparison.all_notes(result) if not remedies.is_offered_above(note)]
    urgent = [note for note in notes if show.is_prominent(note) and (note in result.notes or note.code == "failed")]
    show.notes(remedies.offer_leaving_out(work, urgent))
    reuse.before_and_now(work, result)
    view = chosen_view(work, result)
    boundary = work.derived("boundary", (view, result.focus), partial(boundary_panel, result, view), "Drawing")
    show_linked_views(work, result, boundary)
    with st.container(width=300):
        controls.focus_choice(result)

    model, _ = controls.model_in_focus(result)
    show.section(work.of_comparison(comparison.reasons_section, model))
    if tried := tried_text(runs.tried(work)):
        show.text(tried)
    why, gain = st.container(), st.container()
    show.notes(note for note in notes if note not in urgent)
    show.section(work.of_comparison(comparison.metrics_section))
    before_and_after = st.container()
    tuning.ceiling(work, result)
    _downloads(work, result)

    # The slow parts come last, and are drawn in the places kept for them.
    if reason := verdict_reason(result, checks_of(result)):
        with why.container(horizontal=True, vertical_alignment="center"):
            show.text(reason)
            st.page_link(page_file("models"), label="See the assumption checks", icon=":material/search:")
    with gain:
        if result.settings[comparison.TUNE]:
            outcome = tuning.outcome(work, result)
            show.text(outcome.sentence)
            with before_and_after:
                show.section(outcome.section)
        else:
            tuning.mention(result)


def _offer_smaller_model(work: Workspace, result: Result) -> None:
    columns = len(result.prepared.design.features)
    if columns <= _WIDE or result.settings[SETTINGS["max_features"]]:
        return
    why = f"A few of the {counted(columns, 'column')} may do as well, and be easier to use. This changes nothing yet."
    if st.button("Find a smaller model", help=why):
        work.controls |= {"models.tab": "columns", "models.smaller": "True"}
        st.switch_page(page_file("models"))


def _downloads(work: Workspace, result: Result) -> None:
    why = (
        "The report opens with one page for a manager, then states the data, the methods, the model and its "
        "validation. It follows what you chose on the other pages, and holds no rows of the table."
    )
    st.header("Download", anchor=False, help=why)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = controls.model_choice(result, "Model to report on")
        kind_choice()
        if optimism_if_asked(work, result, model) is None:
            bootstrap_button(work, result, model)
    with st.container(horizontal=True):
        report_buttons(work, model)
        show.download_rows(
            "Download the predictions", lambda: with_model_names(predictions_frame(result), result), "predictions.csv"
        )


def figures_tab(work: Workspace, result: Result) -> None:
    show.section(work.of_comparison(comparison.all_metrics_section), titled=False)
    show.section(work.of_comparison(comparison.per_class_and_tests_section))
    if not result.binary:
        show.section(work.of_comparison(comparison.confusion_section))
        with st.container(width=300):
            controls.focus_choice(result)
    show.section(work.of_comparison(comparison.roc_section))

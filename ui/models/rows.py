"""The tab on how many rows each model needs: learning curves, and the numbers that it has to estimate."""

import pandas as pd
import streamlit as st

from engine.analysis.learned import sizes
from engine.analysis.learned.terms import figure_text
from engine.analysis.learning_curves import CURVE_METRICS, LearningCurves, learning_curves
from engine.analysis.result import Result
from engine.errors import FourfoldError, counted
from engine.evaluation.metrics import METRICS
from engine.models.covariance import gaussian_parameters
from engine.models.registry import MODELS
from engine.present import leads
from engine.present.charts.learning_curves import learning_chart
from engine.settings import MODEL_NAMES
from ui import controls, show
from ui.progress import progress_bar
from ui.workspace import Workspace


def tab(work: Workspace, result: Result) -> None:
    try:
        _curves(work, result)
    except FourfoldError as error:
        show.text(error.text)
    _parameters(work, result)


def _curves(work: Workspace, result: Result) -> None:
    def compute() -> LearningCurves:
        with progress_bar() as progress:
            return learning_curves(result, progress)

    top, curves = st.container(), work.derived("learning", (), compute, "Drawing learning curves")
    names = {key: METRICS[key].name for key in CURVE_METRICS}
    default = work.settings.metric if work.settings.metric in names else "error"
    metric = controls.choice("models.metric", "Measure", names, default, buttons=True)
    with top:
        show.text(f"{leads.lead_story(curves, metric)} {leads.more_rows(curves, metric)}")
    show.chart(learning_chart(curves, metric), "learning")
    likeliest = " Error is that of choosing the likeliest class, whatever the threshold." * (metric == "error")
    show.caption(
        f"Each model is refitted on random draws of the training rows, and measured on {curves.measured_on}. Bands are "
        f"95% intervals of the mean. Models meet the same rows, so a lead can be clear where bands overlap.{likeliest}"
    )
    with st.expander("Who leads at each size"):
        show.table(leads.curve_table(curves, metric), index=False)


def _parameters(work: Workspace, result: Result) -> None:
    whole = result.prepared.folds.whole
    st.subheader("Numbers to estimate", anchor=False)
    counts = sizes.parameter_counts(map(work.fit, result.scored))
    rows = {
        MODEL_NAMES[model]: {
            "Numbers": f"{counts.parameters[model]:,}",
            "Rows for each": figure_text(counts.rows_each[model], 3),
            "What they are": MODELS[model].description.parameters,
        }
        for model in result.scored
    }
    show.table(pd.DataFrame.from_dict(rows, orient="index"), words=True)
    k = min(whole.present, key=lambda k: whole.count[k])
    show.caption(
        f"There are {counted(whole.size, 'training row')}, and more numbers need more rows. The smallest class is the "
        f"real limit: '{result.classes[k]}' has {counted(int(whole.count[k]), 'row')}, from which QDA estimates "
        f"{gaussian_parameters(whole):,} numbers."
    )
    st.subheader("Why assume independence?", anchor=False)
    columns, classes = (
        controls.number("models.binary", "Suppose this many yes-or-no columns", 1, 40, 20, 1),
        len(whole.present),
    )
    full, naive = sizes.binary_table_sizes(columns, classes)
    show.text(
        f"A full description of {classes} classes needs a probability for every combination of answers: "
        f"(2^{columns} − 1) × {classes} = {full:,} numbers. If the columns are independent inside a class, as naive "
        f"Bayes assumes, {columns} × {classes} = {naive:,} will do."
    )

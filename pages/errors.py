"""Error analysis: which threshold, and where the model fails."""

import streamlit as st
from scipy.special import logit

from engine.charts.confusion import confusion_chart
from engine.charts.curves import TRADE_OFF_KEY, roc_chart, trade_off_chart
from engine.run import summary
from ui import controls, show
from ui.page import fitted, page

with page("errors") as work:
    st.title("At what threshold, and where does it fail?", anchor=False)
    result = fitted(work)
    top = st.container()
    model = controls.model_choice(result)
    controls.focus_choice(result)
    controls.threshold_slider(result)
    with top:
        show.answer(summary.catches(result, model), summary.measured_on(result))
    rankings, thresholds = result.rankings(), result.thresholds
    if result.binary:
        figures = [confusion_chart(m, own.confusion, result.classes) for m, own in result.assessments.items()]
    else:
        labels = ["Others", result.classes[result.focus]]
        figures = [confusion_chart(m, own.confusion(logit(thresholds[m])), labels) for m, own in rankings.items()]
    show.panels(figures, "confusion")
    show.key(TRADE_OFF_KEY)
    show.panels([trade_off_chart(m, own, thresholds[m]) for m, own in rankings.items()], "trade-off")
    aucs = {m: scored.class_auc[result.focus] for m, scored in result.scored.items()}
    show.chart(roc_chart(rankings, thresholds, aucs), "roc")

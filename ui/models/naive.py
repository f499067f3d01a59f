"""What naive Bayes learned, the choice of its densities, and its sum of log-odds."""

from functools import partial
from typing import cast

import streamlit as st
from scipy.special import expit

from engine.analysis.diagnostics.sample import by_separation
from engine.analysis.learned import naive
from engine.analysis.result import Result
from engine.evaluation.metrics import percent
from engine.models.classifier import LinearClassifier
from engine.models.naive_bayes.classifier import NaiveBayesClassifier
from engine.models.naive_bayes.fitting import DENSITIES
from engine.models.registry import MODELS
from engine.present.charts.bridge import sigmoid_chart, steps_chart, term_chart
from engine.present.charts.distributions import MOST_CLASSES
from engine.present.charts.learned import density_chart
from engine.present.charts.markup import class_key
from engine.present.charts.style import model_colour
from engine.settings import MODEL_NAMES
from ui import controls, show
from ui.models.shared import class_pair, figures, some_columns
from ui.workspace import Workspace


def _fitted(work: Workspace, result: Result) -> tuple[NaiveBayesClassifier, dict[int, naive.FittedDensity]]:
    rule = cast(NaiveBayesClassifier, work.fit("nb").classifier)
    ranked = [j for j in by_separation(work.fit("nb").training) if j in rule.used]
    shown = tuple(some_columns("models.columns", ranked, "the most telling first"))
    return rule, work.derived(
        "densities", shown, lambda: {j: naive.fitted_density(work.fit("nb"), rule, j) for j in shown}
    )


def section(work: Workspace, result: Result) -> None:
    fit, (rule, fitted) = work.fit("nb"), _fitted(work, result)
    numeric = tuple(j for j in fitted if not fitted[j].levels)
    possible = work.derived("possible", numeric, lambda: {j: naive.possible_densities(fit, j) for j in numeric})
    present, chosen = fit.training.present.tolist(), dict(work.settings[DENSITIES])
    show.key(class_key(result.classes))
    with st.container(key="panels-densities"):
        per_row = 3 if len(fitted) > 4 or len(fitted) == 3 else 2
        places = [place for _ in range(0, len(fitted), per_row) for place in st.columns(per_row)]
        for place, (j, own) in zip(places, fitted.items(), strict=False):
            with place:
                show.chart(density_chart(own, result.classes, present), f"density.{j}")
                if j in possible:
                    name = fit.features[j].name
                    current = chosen.get(name, "gaussian")
                    options, label = list(dict.fromkeys([*possible[j], current])), show.md(f"Density for '{name}'")
                    choose = partial(_choose, work, name)
                    controls.bound(
                        st.selectbox, f"density.{j}", current, choose, label, options, format_func=DENSITIES.choices.get
                    )
    cut = f" The first {MOST_CLASSES} classes are drawn." * (len(present) > MOST_CLASSES)
    show.caption(f"Lines are the fitted densities, over the training rows. A change here applies on every page.{cut}")
    if chosen:
        reset(work)
    with st.expander("Priors, and the numbers behind every density"):
        figures(work.derived("naive table", (), lambda: naive.parameter_table(fit, rule)), "densities.csv")


def _choose(work: Workspace, name: str, kind: str) -> None:
    chosen = dict(work.settings[DENSITIES]) | {name: kind}
    work.change(densities={column: density for column, density in chosen.items() if density != "gaussian"})


def reset(work: Workspace) -> None:
    st.button("Give every number column a bell curve again", on_click=lambda: work.change(densities=()))


def bridge_tab(work: Workspace, result: Result) -> None:
    if "nb" not in result.scored:
        show.text("This tab takes naive Bayes apart, and naive Bayes was not fitted. See Model options in the sidebar.")
        return
    k, against = class_pair(result)
    show.text(
        f"Naive Bayes starts from the prior log-odds of '{result.classes[k]}' against '{result.classes[against]}', "
        "adds one term for each column, and turns the sum into a probability. Logistic regression and LDA do the "
        "same, but their terms are straight lines, fitted together."
    )
    st.latex(r"P(A \mid x) = \sigma\Big(\log\frac{\pi_A}{\pi_B} + \sum_j \log\frac{q_{Aj}(x_j)}{q_{Bj}(x_j)}\Big)")
    show.caption(
        f"A is '{result.classes[k]}' and B is '{result.classes[against]}'. π is a class's prior, q its density for "
        "column j, and σ the sigmoid, 1 / (1 + exp(−z))."
    )
    fit = work.fit("nb")
    sums = work.derived(
        "sums", (k, against), lambda: naive.sums(fit, cast(NaiveBayesClassifier, work.fit("nb").classifier), k, against)
    )
    label = show.md(f"An example row, from the least like '{result.classes[k]}' to the most")
    row = round(controls.number("models.row", label, 0, 100, 90, 1) / 100 * (len(sums.odds) - 1))
    show.key([class_key(result.classes, len(result.classes))[own] for own in sorted((k, against))])
    show.panels([steps_chart(sums.steps(row), k, against), sigmoid_chart(sums, row, k, result.classes)], "sum", 2)
    between = "" if result.binary else ", if it is one of the two"
    show.caption(
        f"This training row is a '{result.classes[sums.truth[row]]}'. Its terms add up to {sums.odds[row]:,.2f}, a "
        f"probability of {percent(expit(sums.odds[row]))} for '{result.classes[k]}'{between}. Marks along the top and "
        f"bottom are {len(sums.odds):,} training rows; far ones are drawn at the edge."
    )

    st.subheader("Each column's term", anchor=False)
    straight = {
        model: rule
        for model in result.scored
        if isinstance(rule := work.rule(model), LinearClassifier) and len(rule.fill) == len(fit.training.fill)
    }
    _, fitted = _fitted(work, result)
    show.key(
        [
            ("━" if MODELS[model].dash == "solid" else "╍", model_colour(model), MODEL_NAMES[model])
            for model in [*straight, "nb"]
        ]
    )
    charts = [term_chart(own, naive.term_curves(fit, own, j, straight, k, against)) for j, own in fitted.items()]
    show.panels(charts, "terms", 3 if len(charts) > 4 or len(charts) == 3 else 2)
    show.caption(
        "A Gaussian term is straight when the two classes have the same spread, and curves when they do not. Naive "
        "Bayes judges each column alone, so its slope can differ from theirs, even in sign, when columns are "
        "related. The straight lines are drawn through 0 midway between the two class means."
    )

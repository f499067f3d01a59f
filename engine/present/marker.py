"""Does this marker add anything? Two tests answer two questions, so they are always shown together."""

from collections.abc import Mapping, Sequence

import pandas as pd

from engine.analysis.compare import Progress, no_progress
from engine.analysis.inspection.added_value import AddedValue, added_value
from engine.analysis.inspection.inference import NoInference
from engine.analysis.marker import Association, association, markers_of
from engine.analysis.result import Result
from engine.errors import format_p_value, quoted
from engine.evaluation.metrics import METRICS
from engine.evaluation.paired import ALPHA
from engine.evaluation.verdict import sentence
from engine.present.sections import Blocks, Caption, Grid, Method, Section, Text, titled
from engine.present.terminal import wrapped
from engine.present.wording import with_interval
from engine.settings import model_name

# Links and reviews of the first releases hold the question among the page's own choices.
MARKER_CONTROL, _BETWEEN = "models.marker", " ␞ "


def markers_asked(result: Result, controls: Mapping[str, str]) -> list[str]:
    stored = controls.get(MARKER_CONTROL, "").split(_BETWEEN)
    return markers_of(result) or [each.name for each in result.prepared.design.features if each.name in stored]


@titled("Does this marker add anything?")
def marker_section(result: Result, model: str, columns: Sequence[str], progress: Progress = no_progress) -> Blocks:
    gains, associated = added_value(result, model, columns, progress), association(result, columns)
    measures = {
        METRICS[gain.difference.metric].name: {
            "With": f"{gain.with_marker:.4f}",
            "Without": f"{gain.without:.4f}",
            "Difference": with_interval(
                gain.difference.value, (gain.difference.low, gain.difference.high), "{:+z.4f}".format
            ),
            "p": format_p_value(gain.difference.p_value),
        }
        for gain in gains
    }
    method = (
        f"The model is refitted without {quoted(columns)} and measured on the same {result.evaluated.measured_on}, "
        f"with 95% intervals of the paired difference. {sentence(METRICS[gains[0].difference.metric].label)} decides, "
        "since AUC is slow to notice a new marker."
    )
    return [
        _answer(gains[0], model, columns),
        Grid(_questions(result, model, columns, gains[0], associated), index=False, words=True),
        _reading(gains[0], associated),
        Section(
            "Predictions with and without",
            [Grid(pd.DataFrame.from_dict(measures, orient="index")), Method(method)],
        ),
    ]


def marker_paragraphs(result: Result, model: str, columns: Sequence[str]) -> list[str]:
    """For a terminal, which has no room for a table of sentences."""
    section = marker_section(result, model, columns)
    said = [section.title]
    for block in section.blocks:
        if isinstance(block, Text | Caption):
            said.append(wrapped(block.words))
        elif isinstance(block, Grid):
            said.append(
                "\n".join(
                    wrapped(f"{asks} {test}: p {'= ' * p[0].isdigit()}{p}", "- ")
                    for asks, test, p in block.frame.to_numpy()
                )
            )
    return said


def _answer(gain: AddedValue, model: str, columns: Sequence[str]) -> str:
    first, names, name = gain.difference, quoted(columns), model_name(model)
    label, s = METRICS[first.metric].label, "s" * (len(columns) == 1)
    if not first.p_value < ALPHA:
        return (
            f"Not clearly. With {names}, any change in {name}'s predictions could be chance, though its {label} may be "
            f"better by up to {max(-first.low, 0):.4f}."
        )
    if first.value < 0:
        return f"Yes. {names} improve{s} {name}'s predictions: its {label} is better by {-first.value:.4f}."
    return f"No. {names} worsen{s} {name}'s predictions: its {label} is worse by {first.value:.4f}."


def _questions(
    result: Result, model: str, columns: Sequence[str], gain: AddedValue, associated: Association | NoInference
) -> pd.DataFrame:
    lines = [
        (
            f"Prediction: does {model_name(model)} predict new rows better with {quoted(columns)}?",
            f"Paired difference in {METRICS[gain.difference.metric].label}, on {result.evaluated.measured_on}",
            format_p_value(gain.difference.p_value),
        )
    ]
    if isinstance(associated, Association):
        lines += [
            (
                f"Association: is '{term}' related to '{result.target}', with the other columns held constant?",
                f"{sentence(associated.method)}, in logistic regression on {associated.rows:,} training rows",
                "undefined" if pd.isna(p_value) else format_p_value(p_value),
            )
            for term, p_value in associated.tests["p_value"].items()
        ]
    table = pd.DataFrame(lines, columns=["Question", "Test", "p"])
    return table.assign(p=table["p"].str.replace(" ", "\u00a0"))


def _reading(gain: AddedValue, associated: Association | NoInference) -> str:
    if isinstance(associated, NoInference):
        return f"There is no test of its association with the outcome, because {associated.reason}."
    helps = gain.difference.p_value < ALPHA and gain.difference.value < 0
    related = (associated.tests["p_value"] < ALPHA).any()
    if related and not helps:
        return (
            "The tests do not contradict each other. An association can be real and still too small to improve "
            "predictions, and better prediction takes more rows to show. Report both."
        )
    if helps and not related:
        return (
            "The tests do not contradict each other. The test of association looks at one column at a time, in the "
            "form that logistic regression gives it, and can miss what helps together or in another form. Report both."
        )
    return "The two tests ask different questions, and here they agree."

"""The sections of the Boundaries page: where each model draws the line."""

from collections.abc import Sequence

import numpy as np

from engine.analysis.boundaries import (
    MOST_SUBGROUPS,
    Picture,
    allows_log_axis,
    axis_choices,
    decision_scores,
    numeric_features,
    picture,
)
from engine.analysis.decisions import cuts_of, goal_of
from engine.analysis.result import Result
from engine.errors import counted, format_number, joined, quoted
from engine.models.options import TUNE
from engine.present.charts.boundaries import cut_points, line_chart, overlay_chart, plane_chart
from engine.present.models.subgroups import MEANING, subgroup_grid
from engine.present.palette import NEUTRAL, class_key
from engine.present.sections import Answer, Blocks, Caption, Chart, Key, Method, Notes, Panels, Section, titled
from engine.present.wording import named_notes
from engine.settings import model_name

__all__ = ["allows_log_axis", "axis_choices", "headline", "picture", "picture_section"]
TITLE = "Decision boundaries"


def _method_text(result: Result, drawn: Picture) -> str:
    axes = quoted(drawn.axes)
    if drawn.mode == "projection":
        return (
            "The models are refitted on LDA's projection. Each row is placed along the directions that best separate "
            "the classes in the other folds."
        )
    if sorted(drawn.axes) == sorted(feature.name for feature in result.prepared.design.features):
        return f"These are the models themselves, which use only {axes}."
    if drawn.mode == "slice":
        return f"The compared models, along {axes}, with every other column held at its average."
    return f"The models are refitted on {axes} alone, so they differ from the compared models."


def _cut_points_text(drawn: Picture, positive: int, cuts: dict[str, float]) -> str:
    said = []
    for model in drawn.posteriors:
        points = cut_points(drawn, model, positive, cuts[model])
        places = [
            format_number(x, 4, np.ptp(drawn.grid[0]))
            + " (off the chart)" * (not drawn.grid[0][0] <= x <= drawn.grid[0][-1])
            for x in points
        ]
        said.append(f"{model_name(model)} at {joined(places)}" if places else f"{model_name(model)} never")
    return f"The predicted class changes for {'; '.join(said)}."


def headline(result: Result, drawn: Picture) -> Answer:
    shown, cuts = _method_text(result, drawn), cuts_of(result)
    shown += " Each row has its own threshold: the lines are those of average costs." * goal_of(result).decides_by_row
    if len(drawn.axes) == 1:
        return Answer(_cut_points_text(drawn, result.focus, cuts), shown)
    if len(drawn.posteriors) < 2:
        return Answer(shown)
    predicted = [
        decision_scores(it, result.focus, cuts[model]).argmax(axis=0) for model, it in drawn.point_posteriors.items()
    ]
    agreed = np.count_nonzero(np.ptp(predicted, axis=0) == 0)
    shapes = "Textbook logistic regression and LDA cut with straight lines; QDA and naive Bayes can bend."
    shapes = "Tuning lets any of the lines bend." if result.settings[TUNE] else shapes
    return Answer(
        f"The models agree on {agreed:,} of the {len(drawn.truth):,} rows that are drawn.", f"{shown} {shapes}"
    )


def _captions(drawn: Picture, reading: str) -> Blocks:
    sampled = f"a sample of {len(drawn.truth):,} (with extra rows of rare classes) of " * (
        len(drawn.truth) < drawn.rows
    )
    parts = [reading, f"Points are {sampled}the {drawn.rows:,} {drawn.measured_on}."]
    if drawn.outside:
        parts.append(f"The chart's edge holds {counted(drawn.outside, 'row')} from beyond it.")
    if drawn.blank_rows:
        parts.append(f"A blank on an axis leaves out {counted(drawn.blank_rows, 'more row')}.")
    whose = "the full model in validation" if drawn.mode == "slice" else "the fit that did not see that row"
    blocks: Blocks = [
        Caption(" ".join([*parts, "Rings mark mistakes."])),
        Method(f"A ring is a mistake of {whose}, so it can lie on the right side of the line."),
    ]
    for model, outlined in drawn.subgroups.items():
        marked = "A number marks a subgroup's centre" + ", and a dotted line holds about half of its rows" * (
            len(drawn.axes) - 1
        )
        largest = f" These are the {MOST_SUBGROUPS} largest." * (len(outlined) == MOST_SUBGROUPS)
        listed: Blocks = [
            subgroup_grid([it for it, _ in outlined], drawn.classes),
            Caption(f"{marked}.{largest} {MEANING}"),
        ]
        blocks.append(Section(f"The numbered subgroups of {model_name(model)}", listed, folded=True))
    return blocks


def picture_section(result: Result, drawn: Picture) -> Section:
    focus, cuts, notes = result.focus, cuts_of(result), Notes(named_notes(drawn.notes))
    marks = [("○", NEUTRAL, "A mistake"), *[("①", NEUTRAL, "A subgroup of a class")] * bool(drawn.subgroups)]
    if len(drawn.axes) == 1:
        fits = ", with the densities of the models that fit one" * bool(drawn.densities)
        whose = f"'{result.positive}'" if result.binary else "each class"
        caption = f"Above: the classes{fits}. Below: the probability of {whose}. Vertical lines are the boundaries."
        lines = Panels([line_chart(drawn, model, focus, cuts[model]) for model in drawn.posteriors], 2)
        return Section("", [notes, Key([*class_key(drawn.classes), *marks]), lines, *_captions(drawn, caption)])
    marks += [("◌", NEUTRAL, "Holds 95% of a class")] * bool(drawn.gaussians)
    blocks: Blocks = [
        notes,
        Key([*class_key(drawn.classes), *marks]),
        Panels([plane_chart(drawn, model, focus, cuts[model]) for model in drawn.posteriors], 2),
        *_captions(drawn, "Darker shading means a more confident prediction."),
        Section("All boundaries together", [Chart(overlay_chart(drawn, focus, cuts))]),
    ]
    return Section("", blocks)


@titled(TITLE)
def boundaries_section(
    result: Result, mode: str = "refit", axes: Sequence[str] = (), log: Sequence[bool] = (False, False)
) -> Blocks:
    """By default the models refitted on the two best numeric features. It draws rows of the table."""
    if not (axes := axes or numeric_features(result.prepared)[:2]):
        return [Caption("No feature is a number, so there is no axis to draw along.")]
    drawn = picture(result, mode, axes, log)
    return [_method_text(result, drawn), picture_section(result, drawn)]

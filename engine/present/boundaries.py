"""The sections of the Boundaries page: where each model draws the line."""

import numpy as np

from engine.analysis.boundaries import Picture, axis_choices, leads, numeric_features, picture
from engine.analysis.decisions import cuts_of
from engine.analysis.result import Result
from engine.errors import counted, joined, plain, quoted
from engine.models.options import TUNE
from engine.present.charts.boundaries import cut_points, line_chart, overlay_chart, plane_chart
from engine.present.palette import NEUTRAL, class_key
from engine.present.sections import Answer, Blocks, Caption, Chart, Key, Notes, Panels, Section, titled
from engine.present.wording import named_notes
from engine.settings import model_name

__all__ = ["axis_choices", "headline", "picture", "picture_section"]


def _what_is_shown(result: Result, drawn: Picture) -> str:
    axes = quoted(drawn.axes)
    if drawn.mode == "projection":
        return "The models are refitted on LDA's projection: the directions that best separate the classes."
    if sorted(drawn.axes) == sorted(feature.name for feature in result.prepared.design.features):
        return f"These are the models themselves, which use only {axes}."
    if drawn.mode == "slice":
        return f"This is a slice through the full models along {axes}, with the other features at their averages."
    return f"The models are refitted on {axes} alone, so they differ from those on the Compare page."


def _where_they_cut(drawn: Picture, positive: int, cuts: dict[str, float]) -> str:
    said = []
    for model in drawn.posteriors:
        points = cut_points(drawn, model, positive, cuts[model])
        places = [plain(x, 4) + " (off the chart)" * (not drawn.grid[0][0] <= x <= drawn.grid[0][-1]) for x in points]
        said.append(f"{model_name(model)} at {joined(places)}" if places else f"{model_name(model)} never")
    return f"The predicted class changes for {'; '.join(said)}."


def headline(result: Result, drawn: Picture) -> Answer:
    shown, cuts = _what_is_shown(result, drawn), cuts_of(result)
    if len(drawn.axes) == 1:
        return Answer(_where_they_cut(drawn, result.focus, cuts), shown)
    if len(drawn.posteriors) < 2:
        return Answer(shown)
    predicted = [leads(it, result.focus, cuts[model]).argmax(axis=0) for model, it in drawn.point_posteriors.items()]
    agreed = np.count_nonzero(np.ptp(predicted, axis=0) == 0)
    shapes = "Textbook logistic regression and LDA cut with straight lines; QDA and naive Bayes can bend."
    shapes = "Tuning lets any of the lines bend." if result.settings[TUNE] else shapes
    return Answer(
        f"The models agree on {agreed:,} of the {len(drawn.truth):,} rows that are drawn.", f"{shown} {shapes}"
    )


def picture_section(result: Result, drawn: Picture) -> Section:
    focus, cuts, rows = result.focus, cuts_of(result), f"{drawn.rows:,} rows of the table"
    held_out = " These fits learned from them all, including those that the other pages hold out."
    held_out *= not result.prepared.folds.measures_final_fit
    notes = Notes(named_notes(drawn.notes))
    outside = f" The frame shows the bulk, and leaves out {counted(drawn.outside, 'row')}." * bool(drawn.outside)
    outside += " A log axis cannot show 0 or less." * bool(outside and any(drawn.logarithmic))
    if len(drawn.axes) == 1:
        fits = ", with the densities of the models that fit one" * bool(drawn.densities)
        whose = f"'{result.positive}'" if result.binary else "each class"
        caption = f"Above: the {rows}{fits}.{outside} "
        caption += f"Below: the probability of {whose}. Upright lines are the boundaries.{held_out}"
        lines = [line_chart(drawn, model, focus, cuts[model]) for model in drawn.posteriors]
        return Section("", [notes, Key(class_key(drawn.classes)), Panels(lines, 2), Caption(caption)])
    marks = [("○", NEUTRAL, "A mistake")]
    marks += [("◌", NEUTRAL, "95% of a fitted Gaussian")] * bool(drawn.gaussians)
    sampled = f"a sample of {len(drawn.truth):,}, rich in rare classes, of " * (len(drawn.truth) < drawn.rows)
    sliced = " Mistakes are the full model's, so some lie on their own side of the slice." * (drawn.mode == "slice")
    points = f" Points are {sampled}the {rows}.{outside}{held_out}{sliced}"
    blocks: Blocks = [
        notes,
        Key([*class_key(drawn.classes), *marks]),
        Panels([plane_chart(drawn, model, focus, cuts[model]) for model in drawn.posteriors], 2),
        Caption(f"Deeper shading is a surer model.{points}"),
        Section("All boundaries together", [Chart(overlay_chart(drawn, focus, cuts))]),
    ]
    return Section("", blocks)


@titled("Where the models draw the line")
def boundaries_section(result: Result) -> Blocks:
    """The models refitted on the two best numeric features, over rows of the table."""
    if not (axes := numeric_features(result.prepared)[:2]):
        return [Caption("No feature is a number, so there is no axis to draw along.")]
    drawn = picture(result, "refit", axes)
    return [_what_is_shown(result, drawn), picture_section(result, drawn)]

"""One metric: against the number of rows, against the number of columns, and for the models side by side."""

from collections.abc import Mapping

import numpy as np

from engine.analysis.learning_curves import LearningCurves, mean_and_margin
from engine.analysis.selection import SelectionCurve
from engine.evaluation.intervals import Interval
from engine.evaluation.metrics import METRICS, Metric
from engine.present.charts.style import DASHED, Plot, error_bars, model_line, new_figure, solid
from engine.present.palette import model_colour
from engine.settings import MODEL_NAMES


def _axis_title(metric: Metric) -> str:
    return f"{metric.name} ({'higher' if metric.higher_is_better else 'lower'} is better)"


def learning_curve_chart(curves: LearningCurves, key: str) -> Plot:
    metric = METRICS[key]
    alt = f"Each model's {metric.label} against the number of training rows"
    figure = new_figure(alt, "Training rows", _axis_title(metric), 420, legend=True)
    hover = f"%{{y:{'.1%' if metric.is_share else '.3f'}}} with %{{x:,}} rows"
    for model, values in curves.values[key].items():
        mean, margin = mean_and_margin(values)
        sizes, mean, margin = (line[np.isfinite(mean)] for line in (curves.sizes, mean, margin))
        # A log axis cannot show a band that reaches zero.
        low = np.maximum(mean - margin, mean / 4 if key == "log_loss" else 0)
        figure.band(sizes, low, np.minimum(mean + margin, 1 if key in ("auc", "error") else np.inf), model)
        figure.line(sizes, mean, model_line(model), MODEL_NAMES[model], hover, mode="lines+markers", legendgroup=model)
    figure.update_xaxes(type="log", tickvals=curves.sizes.tolist(), tickformat=",")
    if key == "log_loss":
        return figure.update_yaxes(type="log", tickformat=".2~r", minorloglabels="complete")
    return figure.update_yaxes(tickformat=".1~%" if metric.is_share else ".3~f")


def feature_count_chart(curve: SelectionCurve, model: str) -> Plot:
    """The dashed line is one standard error from the best, and the ring marks the smallest model that reaches it."""
    metric, points, colour = METRICS[curve.metric], curve.points.set_index("columns"), model_colour(model)
    sizes, values, errors = points.index.tolist(), points["value"], points["standard_error"]
    figure = new_figure(f"The {metric.label} against the number of columns", "Columns used", _axis_title(metric))
    bar = values[curve.best] + errors[curve.best] * (-1 if metric.higher_is_better else 1)
    figure.line([sizes[0], sizes[-1]], [bar, bar], DASHED)
    hover, bars = "%{y:.3f} with %{x:,} columns<extra></extra>", error_bars(errors, errors, colour)
    figure.line(sizes, values, model_line(model), hover=hover, mode="lines+markers", error_y=bars)
    figure.markers([curve.smallest], [values[curve.smallest]], _ring(colour, 20))
    round_sizes = [size for size in sizes if size in (1, 2, 3, 5, 10, 20, 50) and size < 0.75 * sizes[-1]]
    ticks = sizes if len(sizes) <= 8 else [*round_sizes, sizes[-1]]
    return figure.update_xaxes(type="log", tickvals=ticks, tickformat=",")


def metric_dot_plot(
    metric: str,
    values: Mapping[str, float],
    intervals: Mapping[str, Interval | None],
    before: Mapping[str, float],
    references: Mapping[str, float],
) -> Plot:
    """A dot for each model, joined to a ring at its value `before`, and an upright line for each of `references`."""
    figure = new_figure(f"{metric} of each model", metric, height=110 + 34 * len(values), legend=bool(references))
    for (name, value), dash in zip(references.items(), ("dash", "dot"), strict=False):
        figure.across_rows(value, len(values), DASHED | {"dash": dash}, f"{name}, {value:.3f}")
    for place, (model, value) in enumerate(values.items()):
        colour, ends = model_colour(model), intervals.get(model)
        if model in before:
            figure.line([before[model], value], [place] * 2, solid(colour, 2), showlegend=False)
            figure.markers([before[model]], [place], _ring(colour, 11), "Textbook", "%{x:.3f}", showlegend=False)
        dot, bars = {"color": colour, "size": 11}, ends and error_bars([value - ends[0]], [ends[1] - value], colour)
        figure.markers([value], [place], dot, MODEL_NAMES[model], "%{x:.3f}", showlegend=False, error_x=bars)
    return figure.rows([MODEL_NAMES[model] for model in values], 24)


def _ring(colour: str, size: int) -> dict[str, object]:
    return {"symbol": "circle-open", "size": size, "color": colour, "line_width": 2}

"""How many rows each model needs: learning curves, and the numbers that it has to estimate."""

import pandas as pd

from engine.analysis.compare import Progress, no_progress
from engine.analysis.fitted import full_fit
from engine.analysis.inspection.sizes import binary_table_sizes, parameter_count
from engine.analysis.learning_curves import learning_curves
from engine.analysis.result import Result
from engine.errors import counted, format_number
from engine.models.covariance import gaussian_parameters
from engine.models.registry import MODELS, fits_key
from engine.present.charts.learning_curves import learning_curve_chart
from engine.present.models import leads
from engine.present.models.reasons import is_textbook
from engine.present.sections import Blocks, Caption, Chart, Grid, Method, Section, titled
from engine.settings import MODEL_NAMES


@titled("Learning curves")
def learning_curves_section(result: Result, metric: str, progress: Progress = no_progress) -> Blocks:
    key = fits_key(result.settings)
    curves = result.cache.get("learning curves", key, lambda: learning_curves(result, progress))
    likeliest = " Error is that of choosing the likeliest class, whatever the threshold." * (metric == "error")
    method = (
        "Each model is refitted on random samples of the training rows. Bands are 95% intervals of the mean. All "
        f"models get the same rows, so a lead can be clear where bands overlap.{likeliest}"
    )
    table = Section("Who leads at each size", [Grid(leads.curve_table(curves, metric), index=False)], folded=True)
    rows = f"Measured on {curves.measured_on}."
    story = f"{leads.leaders_text(curves, metric)} {leads.more_rows_text(curves, metric)}"
    return [story, Chart(learning_curve_chart(curves, metric)), Caption(rows), Method(method), table]


def parameter_counts_section(result: Result) -> Section:
    whole = result.prepared.folds.whole
    counts = {model: parameter_count(full_fit(result, model)) for model in result.scored}
    rows = {
        MODEL_NAMES[model]: {
            "Parameters": f"{count:,}",
            "Rows per parameter": format_number(whole.observations / max(count, 1)),
            "What they are": MODELS[model].description.parameters,
        }
        for model, count in counts.items()
    }
    k = min(whole.present, key=whole.class_observations.__getitem__)
    limit = (
        f"More parameters need more rows. Of the {counted(whole.observations, 'training row')}, '{result.classes[k]}' "
        f"has only {int(whole.class_observations[k]):,}, and QDA estimates {gaussian_parameters(whole):,} parameters "
        "from them."
    )
    limit += " The counts are those of the textbook models." * (not is_textbook(result))
    return Section(
        "How much each model has to estimate",
        [Grid(pd.DataFrame.from_dict(rows, orient="index"), words=True), Caption(limit)],
    )


def independence_section(result: Result, columns: int) -> Section:
    classes = len(result.prepared.folds.whole.present)
    full, naive = binary_table_sizes(columns, classes)
    saving = (
        f"A full description of {classes} classes needs a probability for every combination of answers: "
        f"(2^{columns} − 1) × {classes} = {full:,} numbers. If the columns are independent inside a class, as naive "
        f"Bayes assumes, {columns} × {classes} = {naive:,} will do."
    )
    return Section("Why assume independence?", [saving])

"""What comes of drawing the sample many times."""

import pandas as pd

from engine.errors import counted, joined
from engine.lab.population import Population
from engine.lab.repeats import REDRAWS, ExcessCurves, Redraws
from engine.lab.scene import Scene
from engine.models.registry import MODELS
from engine.present.charts.lab import excess_chart, spread_chart
from engine.present.lab.wording import TRUE_BOUNDARY, points, rate
from engine.present.sections import Caption, Chart, Grid, Key, Panels, Section
from engine.settings import MODEL_NAMES, model_name


def redraws_section(found: Redraws, scene: Scene) -> Section:
    steadiest, *_, wildest = sorted(found.models, key=lambda model: found.models[model].disagreement)
    decimals = 2 if found.models[wildest].disagreement > 0.002 else 5
    rows = {
        MODEL_NAMES[model]: {
            "Variance\nrows on which two fits differ": rate(spread.disagreement, decimals),
            "Bias\npoints": points(spread.consensus_excess, decimals),
            "Average excess\npoints": points(spread.excess.mean(), decimals),
            "Worst excess\npoints": points(spread.excess.max(), decimals),
        }
        for model, spread in found.models.items()
    }
    return Section(
        "",
        [
            f"Each thin line is a model fitted to a fresh sample of {scene.rows:,} rows. Over {REDRAWS} samples, "
            f"predictions vary least for {model_name(steadiest)} and most for {model_name(wildest)}. A line that "
            "strays where there are no rows changes few predictions.",
            Key([TRUE_BOUNDARY]),
            Panels([spread_chart(scene, model, spread) for model, spread in found.models.items()], 2),
            Grid(pd.DataFrame.from_dict(rows, orient="index")),
            Caption(
                "A wide fan is variance, which more rows cure. A fan that misses the true boundary is bias, which they "
                "do not. Figures are for the whole population; bias is the excess error, in points, of a majority vote "
                "of the fits."
            ),
        ],
    )


def _who_leads(curves: ExcessCurves, features: int) -> str:
    """With fewer rows than features the models' remedies decide, so the story starts after that."""
    start = next(place for place, rows in enumerate(curves.sizes) if rows > features)
    first, last = curves.leader(start), curves.leader(-1)
    few, many, left = curves.sizes[start], curves.sizes[-1], points(curves.mean(last)[-1])
    passing = [f"{model_name(model)} at {rows:,} rows" for model, rows in curves.overtaking(first).items()]
    return (
        f"With {few:,} rows {model_name(first)} is closest to the Bayes error on average. With {many:,} it is "
        f"{'still ' * (first == last)}{model_name(last)}, {left} points above it."
        + f" {MODEL_NAMES[first]} is overtaken by {joined(passing)}."
        * bool(passing)
    )


def sizes_section(curves: ExcessCurves, population: Population, extra: int) -> Section:
    suited = [model_name(model) for model in MODELS if not population.breaks(model)]
    promise = f"Assumptions hold here for {joined(suited)}, so enough rows take that excess to zero."
    caption = (
        f"Each point is the excess error on the whole population, averaged over {REDRAWS} fresh samples with "
        f"{counted(population.dimensions + extra, 'feature')}; bands are 95% intervals for that average. A line that "
        "keeps falling is limited by rows. One that levels off is limited by its assumptions."
    )
    promise = promise if suited else "No model has its assumptions met here."
    text = f"{_who_leads(curves, population.dimensions + extra)} {promise}"
    return Section("", [text, Chart(excess_chart(curves)), Caption(caption)])

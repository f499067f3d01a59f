"""The tabs that draw the sample many times."""

import pandas as pd

from engine.errors import counted, joined
from engine.lab.repeats import MOST_EXTRA, REDRAWS, ExcessCurves, Redraws, excess_curves, redraw
from engine.lab.scene import Scene
from engine.lab.simulation import Simulation
from engine.models.registry import MODELS
from engine.present.charts.lab import excess_chart, spread_chart
from engine.settings import MODEL_NAMES, model_name
from ui import controls, show
from ui.lab.words import TRUE_BOUNDARY, points, rate
from ui.progress import progress_bar
from ui.workspace import Workspace


def redraw_tab(work: Workspace, simulation: Simulation, scene: Scene) -> None:
    def redrawn(penalise: bool) -> Redraws:
        def compute() -> Redraws:
            with progress_bar() as progress:
                return redraw(simulation, penalise, progress)

        return work.hold(("lab redraws", penalise), (simulation,), compute)

    found = redrawn(False)
    if found.separated:
        show.text(
            f"In {found.separated} of the {REDRAWS} samples straight lines separate a class perfectly. Plain logistic "
            "regression then has no best answer, and its line hangs on the few rows nearest the gap. "
            "LDA draws on every row."
        )
        if controls.toggle("lab.penalise", "Steady it with the light penalty that the other pages use"):
            found = redrawn(True)
    steadiest, *_, wildest = sorted(found.models, key=lambda model: found.models[model].disagreement)
    show.text(
        f"Each thin line is a model fitted to a fresh sample of {simulation.rows:,} rows. Over {REDRAWS} samples, "
        f"predictions vary least for {model_name(steadiest)} and most for {model_name(wildest)}. A line that strays "
        "where there are no rows changes few predictions."
    )
    show.key([TRUE_BOUNDARY])
    show.panels([spread_chart(scene, model, spread) for model, spread in found.models.items()], "lab-redraws", 2)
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
    show.table(pd.DataFrame.from_dict(rows, orient="index"))
    show.caption(
        "A wide fan is variance, which more rows cure. A fan that misses the true boundary is bias, which they do not. "
        "Figures are for the whole population; bias is the excess error, in points, of a majority vote of the fits."
    )


def _who_leads(curves: ExcessCurves) -> str:
    first, last = curves.leader(0), curves.leader(-1)
    few, many, left = curves.sizes[0], curves.sizes[-1], points(curves.mean(last)[-1])
    return (
        f"With {few:,} rows {model_name(first)} is closest to the Bayes error on average. With {many:,} it is "
        f"{'still ' * (first == last)}{model_name(last)}, {left} points above it."
    )


def sizes_tab(work: Workspace, simulation: Simulation) -> None:
    why = "They say nothing about the class, so the Bayes error stays as it is, but the models must estimate them too."
    extra = controls.number("lab.extra", "Extra features of pure noise", 0, MOST_EXTRA, 0, 1, help=why)
    population = simulation.population

    def compute() -> ExcessCurves:
        with progress_bar() as progress:
            return excess_curves(population, simulation.seed, extra, progress)

    curves = work.hold("lab curves", (population, simulation.seed, extra), compute)
    suited = [model_name(model) for model in MODELS if not population.breaks(model)]
    promise = f"Assumptions hold here for {joined(suited)}, so enough rows take that excess to zero."
    show.text(f"{_who_leads(curves)} {promise if suited else 'None of the four has its assumptions met here.'}")
    show.chart(excess_chart(curves), "lab-sizes")
    show.caption(
        f"Each point is the excess error on the whole population, averaged over {REDRAWS} fresh samples with "
        f"{counted(population.dimensions + extra, 'feature')}; bands are 95% intervals for that average. A line that "
        "keeps falling is limited by rows. One that levels off is limited by its assumptions."
    )

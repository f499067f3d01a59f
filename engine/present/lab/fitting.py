"""How logistic regression is fitted."""

import pandas as pd

from engine.errors import counted
from engine.lab.optimisers import GRADIENT_STEPS, OPTIMISERS, Race
from engine.lab.prior import Fit, PriorStudy
from engine.lab.scene import Scene
from engine.lab.simulation import axis_names
from engine.present.charts.lab import BAYES
from engine.present.charts.lab_fitting import (
    COLOURS,
    LIKELIHOOD,
    POSTERIOR,
    boundaries_chart,
    log_loss_chart,
    loss_chart,
    slopes_chart,
)
from engine.present.charts.markup import class_key
from engine.present.lab.wording import TRUE_BOUNDARY, points
from engine.present.sections import Caption, Chart, Grid, Key, Panels, Section


def _key(scene: Scene, *names: str) -> Key:
    return Key([*class_key(scene.population.classes), *(("━", COLOURS[name], name) for name in names), TRUE_BOUNDARY])


def _who_arrives(found: Race) -> str:
    if found.least is None:
        return (
            "Straight lines separate a class perfectly, so there is no best fit to reach: steeper coefficients always "
            "lower the loss a little more, and each method goes on until it is stopped."
        )
    newton, gradient = (found.arrival(key) for key in ("newton", "gradient"))
    first = "has not reached the best fit" if newton is None else f"reaches the best fit in {counted(newton, 'step')}"
    second = f"is still short of it after {GRADIENT_STEPS}" if gradient is None else f"takes {gradient}"
    too_long = " Its steps overshoot at this rate, so its loss sometimes rises." * found.paths["gradient"].overshoots
    return f"Newton's method {first}. Gradient descent {second}.{too_long}"


def race_section(found: Race, scene: Scene, step: int) -> Section:
    scorers = {OPTIMISERS[key]: path.at(step) for key, path in found.paths.items()}
    caption = (
        f"Both fit logistic regression to the {scene.rows:,} training rows, starting with every coefficient at zero. "
        "Gradient descent steps downhill by the learning rate times the slope. Newton's method also uses the "
        "curvature, so it needs no rate. The grey bar marks the step shown"
        + ("." if found.least is None else ", and the dotted line the least possible loss.")
    )
    charts = Panels([loss_chart(found, step), boundaries_chart(scene, scorers)], 2)
    return Section("", [_who_arrives(found), _key(scene, *OPTIMISERS.values()), charts, Caption(caption)])


def _figures(fit: Fit, classes: tuple[str, ...]) -> dict[str, str]:
    names = axis_names(fit.slopes.shape[1])
    slopes = {
        f"Coefficient of {name}\n'{label}' against '{classes[0]}'": f"{slope:,.3f}"
        for label, row in zip(classes[1:], fit.slopes, strict=True)
        for name, slope in zip(names, row, strict=True)
    }
    return {"Log loss": f"{fit.log_loss:.3g}", "Excess error\npoints": points(fit.excess), **slopes}


def _what_the_prior_does(study: PriorStudy) -> str:
    best = study.best_strength
    opening = (
        "Maximum likelihood fits logistic regression to the rows alone. MAP (maximum a posteriori) adds a prior belief "
        "that the coefficients are small."
    )
    if study.separated:
        opening += (
            " These rows are separated, so maximum likelihood has no finite answer and is shown where its search gives "
            "up. Any prior makes the answer finite."
        )
    if study.posterior[best].log_loss > 0.999 * study.likelihood.log_loss:
        return f"{opening} For this sample no strength makes the probabilities noticeably better."
    return f"{opening} For this sample a strength of about {best:.2g} gives the best probabilities on new rows."


def prior_section(study: PriorStudy, scene: Scene, strength: float) -> Section:
    classes, fits = scene.population.classes, {LIKELIHOOD: study.likelihood, POSTERIOR: study.posterior[strength]}
    rows = {name: _figures(fit, classes) for name, fit in fits.items()}
    rows[BAYES] = {"Log loss": f"{study.bayes_log_loss:.3g}"}
    return Section(
        "",
        [
            _what_the_prior_does(study),
            _key(scene, *fits),
            Chart(boundaries_chart(scene, {name: fit.scorer for name, fit in fits.items()})),
            Panels([slopes_chart(study, classes, strength), log_loss_chart(study, strength)], 2),
            Caption(
                "A stronger prior pulls MAP's coefficients toward zero"
                + (" (solid for x1, dashed for x2)" if scene.plane else "")
                + ", which makes its probabilities less sure. The grey bar marks the strength chosen."
            ),
            Grid(pd.DataFrame.from_dict(rows, orient="index")),
            Caption(
                f"Fitted to the {scene.rows:,} training rows. Log loss and excess error are for the whole population."
            ),
        ],
    )

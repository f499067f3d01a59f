"""One sample's fits against the Bayes classifier."""

import pandas as pd

from engine.errors import joined
from engine.lab.population import Population
from engine.lab.trial import Outcome, Trial
from engine.present.charts.lab import BAYES, model_chart, overlay_chart
from engine.present.charts.markup import class_key
from engine.present.lab.wording import TRUE_BOUNDARY, points, rate
from engine.present.sections import Answer, Caption, Chart, Grid, Key, Notes, Panels, Section
from engine.settings import MODEL_NAMES, model_name

_BROKEN = {
    "normality": "not bell-shaped",
    "covariances": "shapes differ",
    "independence": "features related",
    "linearity": "log-odds not straight",
}


def headline(trial: Trial) -> Answer:
    excess = {model: points(share) for model, share in trial.excess.items()}
    least, most = points(min(trial.excess.values())), points(max(trial.excess.values()))

    def adding(amount: str) -> str:
        names = [model_name(model) for model in excess if excess[model] == amount]
        return f"{joined(names)} {'adds' if len(names) == 1 else 'add'}"

    if least == most:
        added = f"all four models add {least} percentage points to that"
    else:
        added = f"{adding(least)} the least to that, {least} percentage points; {adding(most)} the most, {most}"
    return Answer(
        f"On these simulated classes, even the best possible rule is wrong for {rate(trial.bayes.error, 3)} of rows.",
        f"That is the Bayes error. Fitted to {trial.scene.rows:,} rows, {added}.",
    )


def _row(population: Population, outcome: Outcome) -> dict[str, str]:
    row = {f"'{label}' missed": rate(share, 1) for label, share in zip(population.classes, outcome.missed, strict=True)}
    if population.dimensions == 1:
        row["Cuts at"] = ", ".join(f"{round(cut, 3) + 0:,.3f}" for cut in outcome.boundary) or "nowhere"
    return row


def _table(trial: Trial) -> pd.DataFrame:
    population = trial.scene.population
    rows = {BAYES: {"Error": rate(trial.bayes.error), "Excess (points)": "", **_row(population, trial.bayes)}}
    for model, outcome in trial.models.items():
        broken = ", ".join(_BROKEN[name] for name in population.breaks(model))
        rows[MODEL_NAMES[model]] = {
            "Error": rate(outcome.error),
            "Excess (points)": points(trial.excess[model]),
            **_row(population, outcome),
            "Assumptions hold": f"No\n{broken}" if broken else "Yes",
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def truth_section(trial: Trial) -> Section:
    scene = trial.scene
    sampled = f"{len(scene.truth):,} of " * (len(scene.truth) < scene.rows)
    shading = (
        "Deeper shading is a surer model."
        if scene.plane
        else "Curves are the true densities, and each shaded area is one kind of error: the part of that class which "
        "the model gives to another."
    )
    method = "by numerical integration" if scene.plane else "exactly"
    unavoidable = Caption("The shaded areas here are the Bayes classifier's errors, which no model can avoid.")
    return Section(
        "",
        [
            Key([*class_key(scene.population.classes), TRUE_BOUNDARY]),
            Panels([model_chart(trial, model) for model in trial.models], 2),
            Caption(
                f"Solid lines are the models' boundaries. {shading} "
                f"Points are {sampled}the {scene.rows:,} training rows."
            ),
            Grid(_table(trial)),
            Caption(
                f"Errors are for the whole population, worked out {method} from the true densities, so no test rows "
                "are needed. Excess is a model's error less the Bayes error."
            ),
            Notes([note.about(MODEL_NAMES[model]) for model, fit in trial.models.items() for note in fit.notes]),
            Section("All boundaries together", [Chart(overlay_chart(trial)), None if scene.plane else unavoidable]),
        ],
    )

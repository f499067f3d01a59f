"""Whether the population has moved."""

import pandas as pd

from engine.analysis.compare import development_scores
from engine.analysis.credit.stability import MOST_COLUMNS, MUCH, SOME, DevelopmentProfile, shift_notes
from engine.analysis.result import Result
from engine.errors import Note
from engine.evaluation.splits import EXTERNAL_SPLITS
from engine.present.charts.credit import stability_chart
from engine.present.sections import Caption, Chart, Grid, Notes, Section

_TITLE = "Population stability"
_MOST_SHOWN = 15


def stability_section(result: Result, model: str) -> Section:
    """The test rows against the development rows."""
    if result.evaluated.scheme not in EXTERNAL_SPLITS:
        why = "Stability compares two cohorts. Measure on a separate test file or on later rows to see it."
        return Section.not_applicable(_TITLE, why)
    development, folds = development_scores(result)[model], result.prepared.folds
    if isinstance(development, Note):
        return Section.not_applicable(_TITLE, f"The development rows could not be scored. {development.message}")
    rows = folds.whole.data.rows
    profile = DevelopmentProfile.of(rows[: folds.first], development.odds(result.focus))
    found = profile.stability(profile.count(rows[folds.first :], result.scored[model].odds(result.focus)))
    return shift_section(found, "test rows")


def shift_section(stability: pd.DataFrame, rows: str = "new rows") -> Section:
    """The frame is DevelopmentProfile.stability."""
    ordered = pd.concat([stability[:1], stability[1:].sort_values("psi", ascending=False)])
    names = ["The model's score", *ordered["column"][1:]]
    values = pd.DataFrame(
        {
            "PSI": ordered["psi"],
            "Reading": [_reading(*own) for own in zip(ordered["psi"], ordered["moved"], strict=True)],
        }
    ).set_axis(names)
    shown, notes = slice(_MOST_SHOWN + 1), shift_notes(stability)
    followed = f" Only the first {MOST_COLUMNS} columns are followed." * (len(stability) > MOST_COLUMNS)
    table = Grid(values[shown].assign(PSI=values["PSI"][shown].map("{:.3f}".format)), values=values)
    return Section(
        _TITLE,
        [
            Notes(notes) if notes else f"Neither the scores nor any column of the {rows} has clearly moved.",
            Chart(stability_chart(names[shown], ordered[shown])),
            Caption(
                f"PSI sets the {rows} against the development rows, over ten bands of a number or the levels of a "
                f"category, with blanks apart. From {SOME} it shows some movement, and from {MUCH} much. A few rows "
                f"can give as much by chance, so a test must agree.{followed}"
            ),
            Section("The same as a table", [table], folded=True),
        ],
    )


def _reading(psi: float, moved: bool) -> str:
    if moved:
        return "Moved much" if psi >= MUCH else "Moved somewhat"
    return "Stable" if psi < SOME else "Could be chance"

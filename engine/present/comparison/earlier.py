"""An analysis on a new table, beside its figures on the earlier one."""

from collections.abc import Mapping, Sequence

import pandas as pd

from engine.analysis.decisions import assessments_of, recommended_model
from engine.analysis.result import Result
from engine.errors import Note, counted, quoted, spelled
from engine.evaluation.metrics import METRICS
from engine.features.earlier import EarlierAnalysis
from engine.present.comparison.tables import headline_metrics
from engine.present.sections import Bullets, Caption, Grid, Section, as_label
from engine.settings import MODEL_NAMES, SETTINGS, Settings, Stage, model_name

_TITLE = "Before and now"


def carried_over_section(earlier: EarlierAnalysis, changes: Sequence[Note]) -> Section:
    lead = f"This table has the analysis of {earlier.name}"
    if not changes:
        return Section("", [f"{lead}."])
    return Section("", [f"{lead}. These things differ:", Bullets([spelled(it.text, as_label) for it in changes])])


def before_and_now_section(result: Result, earlier: EarlierAnalysis) -> Section:
    now = {model: assessment.metrics for model, assessment in assessments_of(result).items()}
    before = {model: _by_folds(earlier.metrics[model]) for model in now if model in earlier.metrics}
    keys = [key for key in headline_metrics(result) if any(it.get(key) is not None for it in before.values())]
    if not keys or result.target.casefold() != (earlier.settings.target or "").casefold():
        return Section(_TITLE, [Caption(f"{earlier.name} has no figures to set beside these.")])

    def pair(model: str, key: str) -> str:
        values = before[model].get(key), now[model][key]
        return " → ".join("undefined" if value is None else METRICS[key].format(value) for value in values)

    cells = {MODEL_NAMES[model]: {METRICS[key].name: pair(model, key) for key in keys} for model in before}
    model = best if (best := recommended_model(result)) in before else next(iter(before))
    sizes = f" ({counted(earlier.rows, 'row')})" if earlier.rows else ""
    return Section(
        _TITLE,
        [
            f"For {model_name(model)}, {METRICS[keys[0]].name} went from {pair(model, keys[0]).replace('→', 'to')}.",
            _other_settings(result.settings, earlier.settings),
            Grid(pd.DataFrame(cells)),
            Caption(
                f"Each cell gives {earlier.name}{sizes}, then this table. The models were fitted again. To see "
                "whether the earlier model itself still holds, validate it on the new rows."
            ),
        ],
    )


def _other_settings(now: Settings, before: Settings) -> str | None:
    """Those that name columns or models are left to the notes and the table."""
    differing = (
        field.label
        for name, field in SETTINGS.items()
        if field.stage > Stage.READ and not field.columns and name != "models" and now[field] != before[field]
    )
    labels = quoted(differing)
    return f"The settings differ too, in {labels}, so not all of the change comes from the table." if labels else None


def _by_folds(metrics: Mapping[str, float | None]) -> dict[str, float | None]:
    """A snapshot and a saved model keep one AUC: within folds if there were folds."""
    auc = metrics.get("auc_within_folds") or metrics.get("auc")
    return {"auc": auc, **metrics, "auc_within_folds": auc}

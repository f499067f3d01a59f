"""The options of the models and of the preparation steps, arranged for people."""

from collections.abc import Collection
from typing import Any

from engine.features.steps import STEPS
from engine.models.registry import MODELS
from engine.settings import SETTINGS, Setting, Stage

PREPARATION, SHARED = "Preparing the columns", "All models"


def option_groups(models: Collection[str]) -> dict[str, list[Setting[Any]]]:
    """Each option that a fit of these models reads, under its one model's name, or PREPARATION, or SHARED."""
    groups: dict[str, list[Setting[Any]]] = {PREPARATION: [], SHARED: []} | {MODELS[key].name: [] for key in models}
    of_steps = [option for step in STEPS.values() for option in step.options]
    for field in SETTINGS.values():
        readers = [spec for spec in MODELS.values() if field in spec.options]
        if field.stage not in (Stage.FIT, Stage.MODEL, Stage.COMPARE):
            continue
        if readers and not any(spec.key in models for spec in readers):
            continue
        groups[readers[0].name if len(readers) == 1 else PREPARATION if field in of_steps else SHARED].append(field)
    return {title: fields for title, fields in groups.items() if fields}

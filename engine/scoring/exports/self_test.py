"""Made-up rows, and what `predict` gives for them. No export's formulas have a part in the expected values."""

from collections.abc import Mapping
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from engine.expressions.printing import SelfTest
from engine.expressions.quoting import values_in
from engine.expressions.tree import Expression, columns_of
from engine.expressions.workbook import Value
from engine.features.encoding import Feature
from engine.scoring.files import scored_frame
from engine.scoring.model import SavedModel, TrainingRange
from engine.tables.recipe import Recipe
from engine.tables.table import DEFAULT_FORMAT
from engine.tables.units import SAME_UNIT

_ROWS = 12
_ROWS_WITH_BLANKS = 4


def self_test(saved: SavedModel, outputs: Mapping[str, Expression]) -> SelfTest:
    """The first row is typical, the next go through the levels and across the ranges, and the last have blanks."""
    random, columns = np.random.default_rng(0), dict[str, list[Value]]()
    for place, name in enumerate(input_names(saved, outputs)):
        columns[name] = _cells(saved, name, random)
        columns[name][-1 - place % _ROWS_WITH_BLANKS] = None
    rows = [{name: cells[row] for name, cells in columns.items()} for row in range(_ROWS)]
    rows = [row for row in rows if any(cell is not None for cell in row.values())]
    reasons = sum(name.startswith("reason_") for name in outputs)
    parts = {part for name in columns for part in saved.formats.get(name, DEFAULT_FORMAT).made_from(name)}
    made_up = {name: SAME_UNIT for name in saved.schema.scales if name in columns or name in parts}
    scored = scored_frame(saved, pd.DataFrame(rows), reasons, units=made_up)
    scored = scored[[name for name in outputs if name != "warnings"]]
    scored = scored.astype(dict.fromkeys(scored.select_dtypes("number"), float)).astype(object)
    return SelfTest(rows, scored.where(scored.notna(), None).to_dict("records"))


def input_names(saved: SavedModel, outputs: Mapping[str, Expression]) -> list[str]:
    """The raw columns that the outputs read, with the features in their own order first."""
    read = dict.fromkeys(column.data for column in columns_of(outputs.values()))
    return list({feature.name: None for feature in saved.features if feature.name in read} | read)


def _cells(saved: SavedModel, name: str, random: np.random.Generator) -> list[Value]:
    known = saved.formats.get(name, DEFAULT_FORMAT)
    if known.tick_box:
        return ["x" if ticked else None for ticked in random.permutation(_ROWS) % 2]
    if known.answers:
        return [known.separator.join(it for it in known.answers if random.random() < 0.4) or None for _ in range(_ROWS)]
    if known.parts:
        ends = [saved.scales.get(part, (1, 1, 9))[::2] for part in known.made_from(name)]
        return ["/".join(f"{random.uniform(min(it), max(it)):.0f}" for it in ends) for _ in range(_ROWS)]
    if name not in (features := [feature.name for feature in saved.features]):
        if name in saved.cost_columns:
            return [
                round(saved.cost_columns[name].usual * 2.0**power, 6)
                for power in random.integers(-3, 4, _ROWS).tolist()
            ]
        return _source_cells(saved.scoring_recipe, name, random)
    place = features.index(name)
    feature = saved.features[place]
    values = _feature_values(feature, saved.ranges[place], saved.decimal, random)
    return [_iso(float(value or 0)) for value in values] if feature.source == "date" else values


def _source_cells(recipe: Recipe, name: str, random: np.random.Generator) -> list[Value]:
    """A model keeps no range of a column that only its recipe reads, so these lie around the values that that names."""
    named = [value for it in recipe.derived.values() if name in it.sources for value in values_in(it.text)]
    values: list[Value] = [*(it for it in named if isinstance(it, str) and it.strip()), "other"]
    if recipe.kinds[name] == "numeric":
        values = [it + step for it in [*(it for it in named if isinstance(it, float)), 10.0] for step in (-1, 0, 1)]
    elif recipe.kinds[name] == "date":
        values = [_iso(float(days)) for days in random.integers(15_000, 20_000, _ROWS)]
    return [values[k] for k in np.resize(random.permutation(len(values)), _ROWS)]


def _feature_values(
    feature: Feature, known: TrainingRange | None, decimal: str | None, random: np.random.Generator
) -> list[Value]:
    if known is None:
        levels = feature.level_values(decimal)[: feature.column.width - feature.has_other]
        return [levels[k] for k in np.resize(random.permutation(len(levels)), _ROWS)]
    # Most lie near the middle, as real rows do.
    shares = np.append(0, random.permutation(np.linspace(-0.9, 0.9, _ROWS - 1) ** 3))
    values = known.typical + np.abs(shares) * (np.where(shares < 0, known.low, known.high) - known.typical)
    digits = 3 - int(np.floor(np.log10((known.high / 2 - known.low / 2) or 1)))
    whole = feature.source == "date" or (known.typical.is_integer() and known.high - known.low > 2)
    return [round(value, min(digits, 0) if whole else digits) for value in values.tolist()]


def _iso(days: float) -> str:
    return (datetime(1970, 1, 1) + timedelta(days)).isoformat(" ").removesuffix(" 00:00:00")

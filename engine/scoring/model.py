"""All that a saved model holds."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from engine.analysis.compare import development_scores
from engine.analysis.decisions import assessments_of, decision_rule, goal_of, single_threshold
from engine.analysis.fitted import fit_all_rows
from engine.analysis.result import Result
from engine.errors import Note
from engine.evaluation.amounts import Amount
from engine.evaluation.decisions import DecisionRule
from engine.evaluation.goals import Goal
from engine.expressions.labels import label_key
from engine.features.encoding import Feature
from engine.features.matrix import encode
from engine.features.question import splitting_columns
from engine.features.sampling import UNWEIGHTED
from engine.features.sampling_columns import sampling_columns
from engine.models.classifier import FittedClassifier, log_odds, log_softmax
from engine.models.pipeline import Pipeline, narrowed
from engine.models.scorecard.card import PointsModel
from engine.scoring.development import Figures, Parent
from engine.scoring.overlap import RowSketch
from engine.scoring.stability import SOME, DevelopmentProfile
from engine.settings import Settings
from engine.tables.lookup import column_named, numbers
from engine.tables.outline import ColumnOutline, outline
from engine.tables.recipe import NO_RECIPE, Recipe
from engine.tables.table import DEFAULT_FORMAT, ColumnFormat, Scale, Table, TableSchema

# A value is far outside the training range once it is this share of the range's width beyond either end.
FAR = 0.25
PROFILED_ROWS = 50_000
# With this many rows for each number that it learned, a fit scores its own rows much as it scores new ones.
_ROWS_A_NUMBER = 20


def rounded_outward(low: float, high: float) -> tuple[float, float]:
    """To a round step of about a tenth of the range. A positive `low` stays positive, and so keeps its logarithm."""
    if not (tenth := Decimal(high / 10 - low / 10)):
        return low, high
    power = Decimal(1).scaleb(tenth.adjusted())
    step = max(size * power for size in (1, 2, 5) if size * power <= tenth)
    least, greatest = Decimal(repr(low)), Decimal(repr(high))
    below = math.floor(least / step) * step
    if below == 0 < least:
        below = Decimal(1).scaleb(least.adjusted())
    above = math.ceil(greatest / step) * step
    return max(float(below), -sys.float_info.max), min(float(above), sys.float_info.max)


@dataclass(frozen=True)
class TrainingRange:
    """A numeric feature's training values in the user's units, with dates as days since 1970.

    The ends are rounded outward, since the least and the greatest value each belong to one person.
    """

    low: float
    typical: float
    high: float

    @classmethod
    def of(cls, table: Table, name: str, which: slice | np.ndarray) -> "TrainingRange":
        values = numbers(table, name)[which]
        values = values[np.isfinite(values)]
        middle = (len(values) - 1) // 2
        values.partition(middle)
        low, high = rounded_outward(float(values[: middle + 1].min()), float(values[middle:].max()))
        return cls(low, float(values[middle]), high)

    def limits(self, log: str | None) -> tuple[float, float]:
        """A value beyond these, after any logarithm, lies far outside."""
        ends = np.array([self.low, self.high])
        low, high = (np.log(ends) if log == "log" else np.log1p(ends) if log else ends).tolist()
        return low - FAR * (high - low), high + FAR * (high - low)

    def far(self, values: np.ndarray, log: str | None) -> np.ndarray:
        low, high = self.limits(log)
        return np.isfinite(values) & ((values < low) | (values > high))


@dataclass(frozen=True, eq=False)
class SavedModel:
    model: str
    target: str
    classes: tuple[str, ...]
    rows: int  # in the training table
    features: tuple[Feature, ...]
    ranges: tuple[TrainingRange | None, ...]  # for each feature; None for a categorical one
    missing: tuple[str, ...] | None  # the marks that meant "missing" in the training table, if they were set
    classifier: FittedClassifier
    policy: DecisionRule
    threshold: float | None  # the policy's cut as a probability
    chosen: str  # how the policy was chosen, such as "by hand"
    base_rate: float | None
    # How the training table wrote the features, the target, and the lists of answers that features come from.
    formats: Mapping[str, ColumnFormat] = field(default_factory=dict)
    decimal: str | None = None
    profile: DevelopmentProfile | None = None  # absent from the files of the first release
    rough_score_bands: bool = False  # then moved scores prove nothing unless a column has moved too
    sketch: RowSketch | None = None  # of the training rows; absent before format 3
    scales: Mapping[str, Scale] = field(default_factory=dict)  # of the raw columns that it reads
    encoding: str | None = None  # of the training file
    defaults_version: int = 1  # under which that was read, as every later file is
    recipe: Recipe = NO_RECIPE  # the conditions, and the steps that they, the features and the target need
    development: Figures | None = None  # absent before format 3
    parent: Parent | None = None
    # The columns of counts or of a survey's design, by their settings. Validation needs them, and scoring does not.
    sampling_columns: Mapping[str, str] = field(default_factory=dict)
    # To repeat the analysis on a new table. Both are absent before format 3.
    settings: Settings | None = None
    columns: Mapping[str, ColumnOutline] = field(default_factory=dict)

    @property
    def scorecard(self) -> PointsModel | None:
        return PointsModel.of(self.classifier)

    @property
    def cut_off(self) -> int | None:
        """A scorecard's rule in points: a row is of the positive class if it has fewer than these."""
        points = None if self.policy.by_row else self.scorecard
        return None if points is None else points.card.scaling.cut_off(self.policy.classify, points.card.bad_class)

    @property
    def cost_columns(self) -> Mapping[str, Amount]:
        """Those that the decision reads, which need not be features."""
        return self.policy.by_row.by_column if self.policy.by_row else {}

    @property
    def schema(self) -> TableSchema:
        """Its kinds are those of the raw columns that a table to score must have."""
        return self._schema(self.scoring_recipe, {})

    @property
    def labelled_schema(self) -> TableSchema:
        """The same for a table to validate on, which also has what the target and the conditions need."""
        roles = self.sampling_columns.items()
        kinds = {name: "numeric" if role in ("counts", "weights") else "categorical" for role, name in roles}
        return self._schema(self.recipe, kinds | {self.target: "categorical"})

    @cached_property
    def scoring_recipe(self) -> Recipe:
        """The steps that make the features and the costs. It has no conditions, since every row is scored."""
        return self.recipe.narrowed([*(feature.name for feature in self.features), *self.cost_columns])

    @property
    def recipe_levels(self) -> dict[str, ColumnOutline]:
        """The columns of labels that only formulas read. A mistyped label would quietly take a formula's ELSE."""
        names = self.scoring_recipe.kinds.keys() - {feature.name for feature in self.features}
        ticks = {name for name, known in self.formats.items() if known.tick_box}
        ticks |= {made for name, known in self.formats.items() for made in known.made_from(name)}
        return {name: it for name, it in self.columns.items() if it.levels and name in names - ticks}

    def _schema(self, recipe: Recipe, more: Mapping[str, str]) -> TableSchema:
        kinds = {feature.name: feature.source for feature in self.features} | dict(more) | dict(recipe.kinds)
        kinds |= {name: "numeric" for name in self.cost_columns if name not in kinds}
        lists = {made: name for name, known in self.formats.items() for made in known.made_from(name)}
        raw = {name: kind for name, kind in kinds.items() if name not in lists and name not in recipe.derived}
        raw = {lists[name]: "text" for name in kinds if name in lists} | raw
        return TableSchema(raw, self.formats, self.decimal, self.scales or self._rough_scales(), self.encoding, True)

    def _rough_scales(self) -> dict[str, Scale]:
        """Formats 1 and 2 kept none. Format 2 has deciles in its profile, and without those no unit is checked."""
        scales = {it.name: Scale(1, 1, 1) for it in self.features if it.column.levels == ("0", "1")}
        edges = {bands.column: bands.edges or () for bands in (self.profile.bands if self.profile else ())}
        for feature, known in zip(self.features, self.ranges, strict=True):
            deciles = np.array(edges.get(feature.name, ()))
            if len(deciles) == 9 and not self.formats.get(feature.name, DEFAULT_FORMAT).percent:
                deciles = np.exp(deciles) if feature.log == "log" else np.expm1(deciles) if feature.log else deciles
                scales[feature.name] = Scale(*deciles[::4].tolist())
            elif known is not None:
                scales[feature.name] = Scale(known.high, known.typical or known.high / 4, known.high)
        return scales


def saved_model(result: Result, model: str, classifier: FittedClassifier) -> SavedModel:
    """`classifier` is the model's fit to all rows. The saved model has only the columns that it uses."""
    design = result.prepared.design
    needed, classifier = narrowed(classifier, result.prepared.folds.whole.data.rows.layout)
    train, features = design.train, tuple(design.features[j] for j in needed)
    ranges = (None if it.column.levels else TrainingRange.of(train.table, it.name, train.which) for it in features)
    profile, rough = _profile(result, model, features, classifier)
    return SavedModel(
        model,
        result.target,
        result.classes,
        train.observations,
        features,
        tuple(ranges),
        result.settings.missing,
        classifier,
        **_decision(result, model),
        **_reading(result, model, features),
        encoding=train.table.detected.encoding,
        defaults_version=result.settings.defaults_version,
        decimal=train.table.decimal,
        profile=profile,
        rough_score_bands=rough,
        sketch=RowSketch.of((it.transform(train.table, it.name, train.which)[0] for it in features), train.truth),
    )


def with_decision(saved: SavedModel, result: Result) -> SavedModel:
    """The same fit under the threshold or the goal of this result, which must have the same class in focus."""
    decided = replace(saved, **_decision(result, saved.model))
    if decided.cost_columns.keys() == saved.cost_columns.keys():
        return decided
    return replace(decided, **_reading(result, saved.model, saved.features))


def model_of(result: Result, model: str) -> SavedModel:
    """One of a comparison's models, fitted on all rows."""
    return saved_model(result, model, fit_all_rows(result.prepared, result.settings, model))


def _reading(result: Result, model: str, features: tuple[Feature, ...]) -> dict[str, Any]:
    table, by_row = result.prepared.design.train.table, decision_rule(result, model).by_row
    used = [result.target, *(feature.name for feature in features), *(by_row.by_column if by_row else ())]
    sampling = sampling_columns(result.settings)
    if sampling and result.settings.group and "counts" not in sampling:
        sampling["group"] = result.settings.group
    recipe = table.recipe.narrowed([*used, *sampling.values()], conditions=True)
    scales = table.scales(name for name in [*used[1:], *recipe.kinds] if name not in recipe.derived)
    return {
        "recipe": recipe,
        "formats": _formats(table, {*used, *recipe.kinds}),
        "scales": scales,
        "sampling_columns": sampling,
        "columns": outline(table, (name for name in [*used, *recipe.kinds] if name not in recipe.derived)),
    }


def _decision(result: Result, model: str) -> dict[str, Any]:
    policy, counts = decision_rule(result, model), result.prepared.folds.whole.count
    # The saved fit's priors come from all rows, and not from the training part of a single split.
    shift = Goal.of(result.settings, result.classes, result.focus, counts / counts.sum(), goal_of(result).by_row).shift
    threshold = single_threshold(result, model)
    return {
        "development": Figures.of(assessments_of(result)[model], result.evaluated, threshold),
        "policy": replace(policy, shift=shift),
        "threshold": threshold,
        "chosen": goal_of(result).text,
        "base_rate": result.settings.base_rate,
        "settings": _own_settings(result, model),
    }


def _own_settings(result: Result, model: str) -> Settings:
    """With every feature named. They name no column that the analysis does without, since that may be withheld."""
    design, settings = result.prepared.design, result.settings
    features = [feature.name for feature in design.features]
    roles = [result.target, *features, *splitting_columns(design.settings)]
    roles += [column_named(design.train.table, name) for name in settings.cost_columns]
    recipe = design.train.table.recipe.narrowed(roles, conditions=True)
    used = {label_key(name) for name in (*roles, *recipe.kinds, *recipe.derived)}
    settings = settings.with_columns(lambda name: name if label_key(name) in used else None)
    positive = result.positive or settings.positive
    named = {"target": result.target, "positive": positive, "features": features, "models": [model], "exclude": ()}
    return settings.replace(**named, derive=recipe.settings.derive)


def _formats(table: Table, used: set[str]) -> dict[str, ColumnFormat]:
    formats = {}
    for name, known in table.formats.items():
        split = not used.isdisjoint(known.made_from(name))
        if (name in used or split) and (
            kept := replace(known, suspected_codes=(), small_levels=False)
        ) != DEFAULT_FORMAT:
            formats[name] = kept
    return formats


def _profile(
    result: Result, model: str, features: tuple[Feature, ...], classifier: FittedClassifier
) -> tuple[DevelopmentProfile, bool]:
    """Also whether the scores' bands are rough: the fit scores its own rows unlike the folds' fits scored them."""
    train = result.prepared.design.train
    which = np.arange(len(train.table))[train.which]
    counted = train.sampling if train.sampling.is_frequency else UNWEIGHTED
    which = np.sort(which[counted.draw(len(which), PROFILED_ROWS, np.random.default_rng(0))])
    values = [feature.transform(train.table, feature.name, which)[0] for feature in features]
    rows = encode([feature.column for feature in features], values)
    apparent = log_odds(log_softmax(classifier.scores(rows)), result.focus)
    learned = Pipeline.of(classifier).final.stored_numbers
    if len(train.truth) >= _ROWS_A_NUMBER * learned:
        return DevelopmentProfile.of(rows, apparent), False
    held_out = development_scores(result)[model] if result.evaluated.split.external else result.scored[model]
    if isinstance(held_out, Note) or not result.evaluated.split.holds_out:
        return DevelopmentProfile.of(rows, apparent), True
    odds = held_out.odds(result.focus)
    score_alone = DevelopmentProfile.of(rows, odds, [])
    gap = score_alone.stability(score_alone.count(rows, apparent))["psi"][0]
    return DevelopmentProfile.of(rows, odds), bool(gap > SOME / 3)

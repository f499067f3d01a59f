"""A saved model as JSON. Reading checks every part, and builds nothing but numbers and text."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic_core
from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, ValidationError, model_validator
from scipy.special import expit, logit

from engine.errors import FourfoldError, quoted
from engine.evaluation.amounts import RowCosts
from engine.evaluation.decisions import DecisionRule
from engine.features.arrays import Array, from_json_values, to_json_values
from engine.features.encoding import Feature
from engine.features.matrix import Column, DesignMatrix, Layout
from engine.features.steps import STEPS
from engine.models.classifier import FittedClassifier, LowRankQuadraticClassifier
from engine.models.pipeline import Pipeline
from engine.models.qda.classifier import MixtureClassifier
from engine.models.registry import MODELS
from engine.models.scorecard.card import PointsModel
from engine.scoring.development import Figures, Parent
from engine.scoring.model import SavedModel, TrainingRange
from engine.scoring.overlap import RowSketch
from engine.scoring.stability import DevelopmentProfile
from engine.settings import Settings
from engine.tables.outline import ColumnOutline
from engine.tables.recipe import Recipe
from engine.tables.table import DEFAULT_FORMAT, ColumnFormat, Scale
from engine.version import __version__

KIND = "fourfold model"
# Format 2 added preparation steps, the low-rank classifier and ways of reading. Format 3 lists no pooled labels,
# and added the recipe.
FORMAT = 3
_MOST_INDENTED = 20_000  # numbers, beyond which no person reads the file


def _different(labels: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(labels)) < len(labels):
        raise ValueError("should be a list of different labels")
    return labels


_Labels = Annotated[tuple[str, ...], AfterValidator(_different)]
_FILL: Any = Annotated[np.ndarray, Array(("width",))]
_Share = Annotated[float, Field(ge=0, le=1)]


class _StoredColumn(BaseModel):
    name: str
    source: Literal["numeric", "categorical", "date", "text", "identifier"]


class _StoredCategory(_StoredColumn):
    levels: Annotated[_Labels, Field(min_length=2)]
    has_other: bool = False
    pooled: _Labels = ()

    def restored(self) -> tuple[Feature, TrainingRange | None]:
        return Feature(Column(self.name, self.levels), self.source, None, self.has_other, self.pooled), None


class _StoredNumber(_StoredColumn):
    log: Literal["log", "log1p"] | None
    centre: FiniteFloat
    scale: Annotated[FiniteFloat, Field(gt=0)]
    training_values: Annotated[np.ndarray, Array((3,), ascending=True)]

    @model_validator(mode="after")
    def _has_logarithms(self) -> Self:
        if self.log and self.training_values[0] <= (0 if self.log == "log" else -1):
            raise ValueError("should have 'training_values' high enough for logarithms")
        return self

    def restored(self) -> tuple[Feature, TrainingRange | None]:
        column = Column(self.name, centre=self.centre, scale=self.scale)
        return Feature(column, self.source, self.log), TrainingRange(*self.training_values.tolist())


class _StoredDecision(BaseModel):
    label: str = Field(alias="class")
    threshold: _Share | None
    log_odds: FiniteFloat | None
    costs: Annotated[np.ndarray, Array(("K", "K"))] | None
    chosen: str
    base_rate: _Share | None
    shift: FiniteFloat
    by_row: RowCosts | None = None

    def restored(self, classes: tuple[str, ...]) -> DecisionRule:
        if self.label not in classes:
            raise ValueError(f"should have one of {quoted(classes, 12)} as its 'class'")
        cut = None if self.threshold is None else float(logit(self.threshold))
        if self.log_odds is not None:
            cut = self.log_odds
            if self.threshold is None or not np.isclose(expit(cut), self.threshold, rtol=1e-9, atol=1e-300):
                raise ValueError("should have the log-odds of its threshold, or null, as its 'log_odds'")
        if self.by_row and (cut is not None or self.costs is not None or not self.by_row.by_column):
            raise ValueError("should name a column in 'by_row', and then have no 'threshold' or 'costs'")
        return DecisionRule(classes.index(self.label), cut, self.costs, self.shift, self.by_row)


class _StoredRecipe(BaseModel):
    derive: list[str] = []
    where: list[str] = []
    kinds: dict[str, Literal["numeric", "categorical", "date", "text", "identifier"]] = {}

    def restored(self) -> Recipe:
        try:
            return Recipe.parse(Settings(derive=self.derive, where=self.where), self.kinds)
        except FourfoldError as error:
            raise damaged(f"its recipe cannot be used. {error.text.removesuffix('.')}") from None


class _StoredModel(BaseModel):
    """The parts whose shapes depend on other parts are checked afterwards."""

    format: Annotated[int, Field(ge=1)]
    model: str
    target: str
    classes: Annotated[_Labels, Field(min_length=2)]
    rows: int
    decision: dict[str, Any]
    missing: _Labels | None
    features: Annotated[list[dict[str, Any]], Field(min_length=1)]
    steps: list[dict[str, Any]] = []
    fill: list[Any] | None = None
    rule: dict[str, Any]
    decimal: Literal[".", ","] | None = None
    formats: dict[str, ColumnFormat] = {}
    profile: DevelopmentProfile | None = None
    rough_score_bands: bool = False
    sketch: RowSketch | None = None
    scales: dict[str, tuple[FiniteFloat, FiniteFloat, FiniteFloat]] = {}
    encoding: str | None = None
    defaults_version: Annotated[int, Field(ge=1, le=Settings.defaults_version.default)] = 1
    recipe: _StoredRecipe = _StoredRecipe()
    development: Figures | None = None
    parent: Parent | None = None
    sampling_columns: dict[Literal["counts", "weights", "strata", "group"], str] = {}
    settings: dict[str, Any] | None = None
    columns: dict[str, ColumnOutline] = {}


def to_json(saved: SavedModel) -> str:
    policy, fitted = saved.policy, saved.classifier
    final = Pipeline.of(fitted).final
    document = {
        "kind": KIND,
        "format": FORMAT,
        "fourfold": __version__,
        "model": saved.model,
        "target": saved.target,
        "classes": saved.classes,
        "rows": saved.rows,
        "decision": {
            "class": saved.classes[policy.focus],
            "threshold": saved.threshold,
            "log_odds": policy.cut if policy.cut is not None and np.isfinite(policy.cut) else None,
            "costs": None if policy.costs is None else policy.costs.tolist(),
            "chosen": saved.chosen,
            "base_rate": saved.base_rate,
            "shift": policy.shift,
            **({"by_row": asdict(policy.by_row)} if policy.by_row else {}),
        },
        "missing": saved.missing,
        "rough_score_bands": saved.rough_score_bands,
        "decimal": saved.decimal,
        "encoding": saved.encoding,
        "defaults_version": saved.defaults_version,
        "scales": dict(saved.scales),
        "formats": {name: _format_values(known) for name, known in saved.formats.items()},
        "features": [_feature_values(*pair) for pair in zip(saved.features, saved.ranges, strict=True)],
    }
    if saved.sampling_columns:
        document["sampling_columns"] = dict(saved.sampling_columns)
    if saved.recipe:
        document["recipe"] = saved.recipe.settings.to_dict() | {"kinds": saved.recipe.kinds}
    if isinstance(fitted, Pipeline):
        document |= {
            "fill": fitted.fill.tolist(),
            "steps": [{"step": step.key, **to_json_values(step)} for step in fitted.steps],
        }
    document |= {"rule": to_json_values(final), "profile": saved.profile and to_json_values(saved.profile)}
    document |= {"sketch": saved.sketch and to_json_values(saved.sketch)}
    document |= {key: to_json_values(it) for key in ("development", "parent") if (it := getattr(saved, key))}
    if saved.settings:
        outlines = {name: to_json_values(column) for name, column in saved.columns.items()}
        document |= {"settings": saved.settings.to_stored(), "columns": outlines}
    indent = 1 if final.stored_numbers + len(saved.features) <= _MOST_INDENTED else None
    return pydantic_core.to_json(document, indent=indent).decode() + "\n"


def _format_values(known: ColumnFormat) -> dict[str, Any]:
    return {key: value for key, value in vars(known).items() if value != getattr(DEFAULT_FORMAT, key)}


def _feature_values(feature: Feature, known: TrainingRange | None) -> dict[str, Any]:
    column, shared = feature.column, {"name": feature.name, "source": feature.source}
    if known is None:
        other = {"pooled": feature.pooled} if feature.pooled else {"has_other": feature.has_other}
        return {**shared, "levels": column.levels, **other}
    scaling = {"log": feature.log, "centre": column.centre, "scale": column.scale}
    return {**shared, **scaling, "training_values": [known.low, known.typical, known.high]}


def damaged(problem: str) -> FourfoldError:
    return FourfoldError(f"The model file is damaged: {problem}. Save the model again, or use an unchanged copy.")


@contextmanager
def _part(*path: str | int) -> Iterator[None]:
    """Name the place in the file at which a check fails."""
    try:
        yield
    except FourfoldError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        problem = (
            "is missing" if first["type"] == "missing" else re.sub(r"^(Value error,|\w+(?= should)) ", "", first["msg"])
        )
        raise damaged(f"'{'.'.join(map(str, (*path, *first['loc'])))}' {problem}") from None
    except ValueError as error:
        raise damaged(f"'{'.'.join(map(str, path))}' {error}") from None


def _parsed(data: bytes | str) -> dict[str, Any]:
    text = data if isinstance(data, str) else data.decode(json.detect_encoding(data), "replace")
    try:
        values = pydantic_core.from_json(text)
    except ValueError as error:
        if KIND in text[:200]:
            raise damaged(f"its JSON breaks off or goes wrong ({error})") from None
        values = None
    if not isinstance(values, dict) or values.get("kind") != KIND:
        raise FourfoldError("This is not a saved Fourfold model. Choose a file that Fourfold saved as a model.")
    if isinstance(version := values.get("format"), int | float) and version > FORMAT:
        raise FourfoldError(
            f"The model file has format {version}, and this Fourfold reads up to {FORMAT}. Upgrade Fourfold."
        )
    return values


def from_json(data: bytes | str) -> SavedModel:
    with _part():
        stored = _StoredModel.model_validate(_parsed(data))
    if stored.model not in MODELS:
        raise damaged(f"'model' should be one of {', '.join(MODELS)}")
    columns = []
    for place, values in enumerate(stored.features):
        with _part("features", place):
            columns.append((_StoredCategory if "levels" in values else _StoredNumber).model_validate(values).restored())
    features, ranges = zip(*columns, strict=True)
    with _part("features"):
        _different(tuple(feature.name for feature in features))
    with _part("decision"):
        decision = from_json_values(_StoredDecision, stored.decision, K=len(stored.classes))
        policy = decision.restored(stored.classes)
    with _part("formats"):
        if any(bool(known.answers) != bool(known.separator) for known in stored.formats.values()):
            raise ValueError("should have a 'separator' wherever it has 'answers'")
        if any(len(set(known.parts)) != 2 or known.parts[2:] for known in stored.formats.values() if known.parts):
            raise ValueError("should have two 'parts' or none")
        if any(not 1000 <= known.last_year <= 3000 for known in stored.formats.values() if known.last_year):
            raise ValueError("should have a year as a 'last_year'")
    with _part("profile"):
        _check_profile(stored.profile, features)
    with _part("development"):
        size, rows = len(stored.classes), stored.development.confusion if stored.development else None
        if rows is not None and list(map(len, rows)) != [size] * size:
            raise ValueError("should have a row and a column of 'confusion' for each class")
    fitted = _classifier(stored, Layout(tuple(feature.column for feature in features)))
    return SavedModel(
        stored.model,
        stored.target,
        stored.classes,
        stored.rows,
        features,
        ranges,
        stored.missing,
        fitted,
        policy,
        decision.threshold,
        decision.chosen,
        decision.base_rate,
        stored.formats,
        stored.decimal,
        stored.profile,
        stored.rough_score_bands,
        stored.sketch,
        {name: Scale(*scale) for name, scale in stored.scales.items()},
        stored.encoding,
        stored.defaults_version,
        stored.recipe.restored(),
        development=stored.development,
        parent=stored.parent,
        sampling_columns={str(role): name for role, name in stored.sampling_columns.items()},
        settings=_settings(stored.settings),
        columns=stored.columns,
    )


def _settings(stored: dict[str, Any] | None) -> Settings | None:
    try:
        return None if stored is None else Settings.from_stored(stored)
    except FourfoldError as error:
        raise damaged(f"its settings cannot be used. {error.text.removesuffix('.')}") from None


def _check_profile(profile: DevelopmentProfile | None, features: tuple[Feature, ...]) -> None:
    levels = {None: 0} | {feature.name: len(feature.column.levels) for feature in features}
    if profile and not (profile.bands and profile.bands[0].column is None):
        raise ValueError("should start with the bands of the score")
    for bands in profile.bands if profile else ():
        if bands.column not in levels or (bands.edges is None) != bool(levels[bands.column]):
            raise ValueError("should have bands of the model's features")
        if len(bands.counts) != (levels[bands.column] or len(bands.edges or ()) + 1) + 1 or max(bands.counts) > 1e15:
            raise ValueError("should have a count for each band, and one for blanks")


def _classifier(stored: _StoredModel, layout: Layout) -> FittedClassifier:
    """Each step is tried on a made-up row, which also shows what columns the classifier must take."""
    rows, steps = DesignMatrix(layout, np.ones((layout.height, 1))), []
    for place, values in enumerate(stored.steps):
        with _part("steps", place):
            if (kind := STEPS.get(str(values.get("step")))) is None:
                raise ValueError(f"should be one of the steps {', '.join(STEPS)}")
            steps.append(from_json_values(kind, values, K=len(stored.classes)))
            try:
                rows = steps[-1].transform(rows)
            except (LookupError, ValueError):
                raise ValueError("should suit the features") from None
    with _part("rule"):
        others = (
            form for form in (LowRankQuadraticClassifier, MixtureClassifier) if form.kind == stored.rule.get("kind")
        )
        form = next(others, MODELS[stored.model].classifier)
        fitted = from_json_values(form, stored.rule, K=len(stored.classes), width=rows.layout.width)
        fitted.check(rows.layout)
        PointsModel.of(Pipeline(fitted.fill, fitted.intercept, tuple(steps), fitted))
    if not steps:
        return fitted
    with _part("fill"):
        fill = from_json_values(_FILL, stored.fill, width=layout.width)
    return Pipeline(fill, fitted.intercept, tuple(steps), fitted)

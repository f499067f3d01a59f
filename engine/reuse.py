"""The analysis that a result, a result's JSON, a saved model or a bundle holds, to be used on a new table."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from engine.analysis.decisions import assessments_of
from engine.analysis.export import FORMAT
from engine.analysis.result import Result
from engine.errors import FourfoldError
from engine.features.design import build_design
from engine.features.earlier import ABOUT_CLASSES, EarlierAnalysis, readable, used_outline
from engine.limits import MAX_FILE_BYTES
from engine.reviews import Bundle, Snapshot, is_bundle, read_bundle
from engine.scoring.format import KIND, from_json
from engine.scoring.model import SavedModel
from engine.settings import MODEL_NAMES, Settings
from engine.tables.outline import ColumnOutline

__all__ = [
    "ABOUT_CLASSES",
    "EarlierAnalysis",
    "analysis_of_result",
    "analysis_of_snapshot",
    "bundle_at",
    "load_analysis",
    "readable",
]


class _StoredFeature(BaseModel):
    name: str


class _StoredFigures(BaseModel):
    metrics: dict[str, float | None]


class _StoredResult(BaseModel):
    format: int
    target: str
    positive: str | None
    settings: dict[str, Any]
    features: list[_StoredFeature]
    columns: dict[str, ColumnOutline] = {}
    rows: dict[str, float]
    models: dict[str, _StoredFigures]


def analysis_of_result(result: Result, name: str) -> EarlierAnalysis:
    design = result.prepared.design
    return EarlierAnalysis(
        name,
        result.settings.replace(target=result.target, positive=result.positive or result.settings.positive),
        tuple(feature.name for feature in design.features),
        used_outline(design),
        len(design.train.truth),
        {model: dict(assessment.metrics) for model, assessment in assessments_of(result).items()},
    )


def analysis_of_snapshot(snapshot: Snapshot, name: str) -> EarlierAnalysis:
    settings = snapshot.view.settings.replace(target=snapshot.headline["target"])
    figures = {model: dict(metrics) for model, metrics in snapshot.headline["models"].items()}
    return EarlierAnalysis(name, settings, settings.features or (), {}, snapshot.headline["rows"], figures)


def analysis_of_bundle(bundle: Bundle, name: str) -> EarlierAnalysis:
    analysis = analysis_of_snapshot(bundle.snapshot, name)
    if bundle.table is None:
        return analysis
    design = build_design(bundle.table, analysis.settings, bundle.test)
    return replace(analysis, features=tuple(it.name for it in design.features), columns=used_outline(design))


def analysis_of_model(saved: SavedModel, name: str) -> EarlierAnalysis:
    """Formats 1 and 2 hold no settings, but their columns and their threshold show some."""
    features = tuple(feature.name for feature in saved.features)
    settings = saved.settings or Settings(
        defaults_version=1,
        target=saved.target,
        features=features,
        log=[feature.name for feature in saved.features if feature.log],
        positive=saved.classes[saved.policy.focus],
        missing=saved.missing,
        models=[saved.model],
        base_rate=saved.base_rate,
        **{} if saved.threshold is None else {"threshold": saved.threshold},
    )
    columns = saved.columns or {it.name: ColumnOutline(it.source, it.column.levels, True) for it in saved.features}
    figures = {saved.model: dict(saved.development.metrics)} if saved.development else {}
    return EarlierAnalysis(name, settings, settings.features or features, columns, saved.rows, figures)


def read_analysis(name: str, data: bytes) -> EarlierAnalysis:
    if is_bundle(name, data):
        return analysis_of_bundle(read_bundle(data), name)
    try:
        values = json.loads(data)
        if isinstance(values, dict) and values.get("kind") == KIND:
            return analysis_of_model(from_json(data), name)
        stored = _StoredResult.model_validate(values)
    except FourfoldError:
        raise
    except (ValidationError, ValueError, RecursionError):
        raise FourfoldError(
            f"'{name}' holds no analysis. Give what 'fourfold compare --json' printed, a saved model or a bundle.",
            code="no_analysis",
        ) from None
    if stored.format > FORMAT:
        raise FourfoldError(f"'{name}' was written by a newer version of Fourfold. Upgrade Fourfold.")
    settings = Settings.from_stored(stored.settings)
    return EarlierAnalysis(
        name,
        settings.replace(target=stored.target, positive=stored.positive or settings.positive),
        tuple(feature.name for feature in stored.features),
        stored.columns,
        round(stored.rows.get("used", 0)) or None,
        {model: figures.metrics for model, figures in stored.models.items() if model in MODEL_NAMES},
    )


def load_analysis(path: str | os.PathLike[str]) -> EarlierAnalysis:
    return read_analysis(Path(path).name, _contents(Path(path)))


def bundle_at(path: Path) -> Bundle | None:
    """None for any other file, and for what cannot be opened, of which the table's reader has more to say."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return None
    with path.open("rb") as file:
        return read_bundle(_contents(path)) if is_bundle(path.name, file.read(512)) else None


def _contents(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise FourfoldError(f"'{path.name}' is over the limit of {MAX_FILE_BYTES // 2**20:,} MB.")
        return path.read_bytes()
    except OSError as error:
        raise FourfoldError(f"'{path}' cannot be read: {error.strerror}.") from error

"""The result of comparing the models."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import Note
from engine.evaluation.assessment import Assessment, Baseline, assess
from engine.evaluation.folds import Evaluated, Folds
from engine.evaluation.ranking import Ranking
from engine.evaluation.scored import Scored
from engine.evaluation.verdict import Verdict, decide
from engine.settings import Settings
from engine.tables.design import Design

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Prepared:
    """All that the models share: the design, the folds' moments and the notes on the data."""

    design: Design
    folds: Folds
    baseline: Baseline
    notes: tuple[Note, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The models side by side. `print` it, or use `to_dict()`, `metrics()` and `predictions()`.

    Those are the public surface, with `target`, `classes`, `positive` and `notes`. The other attributes are the
    dashboard's, and may change.
    """

    settings: Settings
    prepared: Prepared
    scored: dict[str, Scored]  # the models that were fitted
    failures: dict[str, Note]  # and those that were not
    focus: int  # the positive class; with more than two, the class that curves set against the rest
    notes: tuple[Note, ...]

    @property
    def target(self) -> str:
        return self.prepared.design.target

    @property
    def classes(self) -> tuple[str, ...]:
        return self.prepared.design.classes

    @property
    def binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def positive(self) -> str | None:
        return self.classes[self.focus] if self.binary else None

    @property
    def evaluated(self) -> Evaluated:
        return self.prepared.folds.evaluated

    @cached_property
    def thresholds(self) -> dict[str, float]:
        return dict.fromkeys(self.scored, self.settings.threshold)

    @cached_property
    def assessments(self) -> dict[str, Assessment]:
        return {model: assess(scored, self.focus, self.thresholds[model]) for model, scored in self.scored.items()}

    @cached_property
    def baseline(self) -> Assessment:
        return self.prepared.baseline.assess(self.focus)

    @cached_property
    def verdict(self) -> Verdict:
        return decide(self.scored, self.prepared.baseline, self.settings.metric, self.focus, self.thresholds)

    def predicted(self, model: str) -> np.ndarray:
        """Each evaluated row's predicted class number."""
        return self.scored[model].predicted(self.focus, self.thresholds[model])

    def rankings(self) -> dict[str, Ranking]:
        """Each model's ranking of the class in focus, or nothing if the rows lack that class or any other."""
        rankings = {model: scored.ranking(self.focus) for model, scored in self.scored.items()}
        return {model: ranking for model, ranking in rankings.items() if ranking.defined}

    def with_settings(self, **changes: Any) -> "Comparison":
        """The same fits under another threshold, goal or metric."""
        return replace(self, settings=self.settings.replace(**changes))

    def model_notes(self, model: str) -> tuple[Note, ...]:
        return (self.failures[model],) if model in self.failures else self.scored[model].notes

    def metrics(self) -> pd.DataFrame:
        """A row for each model and the baseline, and a column for each metric. Undefined values are NaN."""
        rows = {model: assessment.metrics for model, assessment in self.assessments.items()}
        return pd.DataFrame({**rows, "baseline": self.baseline.metrics}, dtype=float).T

    def predictions(self) -> pd.DataFrame:
        """Each evaluated row in the table's order: its line, its class, and a MODEL:CLASS probability for each pair."""
        evaluated, order = self.evaluated, np.argsort(self.evaluated.positions)
        columns = {
            "line": evaluated.table.lines[evaluated.positions[order]],
            "truth": pd.Categorical.from_codes(evaluated.truth[order], self.classes),
        }
        for model in self.scored:
            columns[f"{model}_predicted"] = pd.Categorical.from_codes(self.predicted(model)[order], self.classes)
        for model, scored in self.scored.items():
            for label, line in zip(self.classes, scored.log_posterior, strict=True):
                columns[f"{model}:{label}"] = np.exp(line[order])
        return pd.DataFrame(columns, copy=False)

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values, as `fourfold compare --json` prints it."""
        design = self.prepared.design
        return {
            "format": FORMAT,
            "target": self.target,
            "classes": list(self.classes),
            "positive": self.positive,
            "rows": {
                "read": len(design.train.table),
                "used": len(design.train.truth),
                "evaluated": len(self.evaluated),
            },
            "features": [{"name": feature.name, "kind": feature.kind} for feature in design.features],
            "settings": self.settings.to_dict(),
            "validation": {"scheme": self.evaluated.scheme, "measured_on": self.evaluated.measured_on},
            "notes": [note.to_dict() for note in self.notes],
            "verdict": self.verdict.to_dict(),
            "baseline": {"predicts": self.classes[self.prepared.baseline.commonest], **self.baseline.to_dict()},
            "models": {model: self._model_dict(model) for model in self.settings.models},
        }

    def _model_dict(self, model: str) -> dict[str, Any]:
        notes = [note.to_dict() for note in self.model_notes(model)]
        if model in self.failures:
            return {
                "status": "failed",
                "notes": notes,
                "confusion": None,
                "metrics": dict.fromkeys(self.baseline.metrics),
            }
        threshold = self.thresholds[model] if self.binary else None
        return {"status": "ok", "notes": notes, "threshold": threshold, **self.assessments[model].to_dict()}

    def __repr__(self) -> str:
        from engine.run.summary import as_text  # which reads a Comparison

        return as_text(self)

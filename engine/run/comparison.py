"""The result of comparing the models."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine.errors import FourfoldError, Note, unknown
from engine.evaluation import performance
from engine.evaluation.assessment import Assessment, Baseline, assess
from engine.evaluation.decisions import Decision, Policy, how_measured, meet_goal
from engine.evaluation.folds import Evaluated, Folds
from engine.evaluation.goals import DECISION, Goal
from engine.evaluation.metrics import plain
from engine.evaluation.mistakes import Mistakes
from engine.evaluation.performance import Performance
from engine.evaluation.ranking import Ranking
from engine.evaluation.scored import Scored
from engine.evaluation.slices import SLICE_COLUMNS, find_slices
from engine.evaluation.verdict import Verdict, decide
from engine.settings import Settings, model_name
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
    """The models side by side. `print` it, or use `to_dict()`, `metrics()`, `predictions()` and `slices()`.

    Those are the public surface, with `target`, `classes`, `positive`, `thresholds` and `notes`. The other
    attributes are the dashboard's, and may change.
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
    def goal(self) -> Goal:
        return Goal.of(self.settings, self.classes, self.focus, self.prepared.baseline.shares)

    @property
    def decision_key(self) -> tuple[int, Settings]:
        """What the predicted classes depend on, besides the fits."""
        return self.focus, self.settings.only(DECISION)

    @cached_property
    def decisions(self) -> dict[str, Decision]:
        """Each model's answer to the goal, or nothing if the threshold is set by hand."""
        if self.settings.goal is None:
            return {}
        return {model: meet_goal(scored, self.goal) for model, scored in self.scored.items()}

    @property
    def _tuned(self) -> dict[str, np.ndarray]:
        return {model: decision.predicted for model, decision in self.decisions.items()}

    def policy(self, model: str) -> Policy:
        """How this model classifies new rows."""
        if self.decisions:
            return self.decisions[model].policy
        cut = float(logit(self.settings.threshold)) if self.binary else None
        return Policy(self.focus, cut, shift=self.goal.shift)

    @cached_property
    def thresholds(self) -> dict[str, float]:
        """Each model's threshold for new rows. Under a goal the reported figures come from cross-fitted ones."""
        tuned = {model: float(expit(cut)) for model, cut in self._tuned_cuts.items()}
        return dict.fromkeys(self.scored, self.settings.threshold) | tuned

    @cached_property
    def cuts(self) -> dict[str, float]:
        """The thresholds as log-odds, which stay exact where a probability rounds to 0 or 1."""
        return dict.fromkeys(self.scored, float(logit(self.settings.threshold))) | self._tuned_cuts

    @property
    def _tuned_cuts(self) -> dict[str, float]:
        return {model: own.policy.cut for model, own in self.decisions.items() if own.policy.cut is not None}

    @cached_property
    def assessments(self) -> dict[str, Assessment]:
        return {
            model: assess(scored, self.focus, self.thresholds[model], self._tuned.get(model))
            for model, scored in self.scored.items()
        }

    @cached_property
    def performances(self) -> dict[str, Performance]:
        """What each model's threshold achieves for the class in focus against the rest."""
        return {model: self._performance(model) for model in self.scored}

    def _performance(self, model: str) -> Performance:
        scored, cut = self.scored[model], self.cuts[model]
        if self.decisions:
            return performance.of_predictions(self.goal, self.evaluated, self.decisions[model].predicted)
        if self.evaluated.groups is None:
            return performance.of_confusion(self.goal, scored.ranking(self.focus).confusion(cut))
        predicted = Policy(self.focus, cut).classify(scored.log_posterior)
        return performance.of_predictions(self.goal, self.evaluated, predicted)

    @cached_property
    def baseline_performance(self) -> Performance:
        if self.evaluated.groups is None and self.binary:
            return performance.of_confusion(
                self.goal, self.baseline.confusion[:: 2 * self.focus - 1, :: 2 * self.focus - 1]
            )
        always = np.full(len(self.evaluated), self.prepared.baseline.commonest)
        return performance.of_predictions(self.goal, self.evaluated, always)

    @property
    def priced(self) -> bool:
        """Whether the predicted classes have a cost to report."""
        return self.goal.priced and (self.binary or self.settings.goal is not None)

    @cached_property
    def best_for_goal(self) -> tuple[str, ...]:
        """The model that serves the goal best, and then those that it does not clearly beat."""
        if not self.decisions or self.evaluated.scheme == "train":
            return ()
        return performance.best_for_goal(self.goal, self.evaluated, self._tuned)

    @cached_property
    def baseline(self) -> Assessment:
        return self.prepared.baseline.assess(self.focus)

    @cached_property
    def verdict(self) -> Verdict:
        return decide(
            self.scored, self.prepared.baseline, self.settings.metric, self.focus, self.thresholds, self._tuned
        )

    def predicted(self, model: str) -> np.ndarray:
        """Each evaluated row's predicted class number."""
        if self.decisions:
            return self.decisions[model].predicted
        return self.scored[model].predicted(self.focus, self.thresholds[model])

    def require_a_fit(self) -> None:
        """Refuse, with the models' reasons, if none of them could be fitted."""
        if not self.scored:
            raise FourfoldError(" ".join(dict.fromkeys(note.message for note in self.failures.values())))

    def fitted_model(self, model: str | None) -> str:
        """The key of a model that was fitted: the one named, or else the best."""
        if model is None:
            model = next(iter(self.best_for_goal), None) or self.verdict.leader or [*self.scored, *self.failures][0]
        if model in self.failures:
            raise FourfoldError(f"There is no fit of {model_name(model)}. {self.failures[model].message}")
        if model not in self.scored:
            raise unknown("fitted model", model, self.scored)
        return model

    def mistakes(self, model: str, kind: str = "errors") -> Mistakes:
        return Mistakes.of(self.scored[model], self.predicted(model), self.focus, kind)

    def slices(self, model: str | None = None, kind: str = "errors") -> pd.DataFrame:
        """Rules under which a model (by default the best) errs more than chance explains, the most excess errors first.

        `kind` is "errors", "misses" or "alarms". `expected` counts the mistakes that the model's own probabilities
        expect, and `reading` says whether those explain the slice ("hard"), do not ("worse"), or might ("unclear").
        """
        found = find_slices(self.evaluated, self.target, self.mistakes(self.fitted_model(model), kind))
        return pd.DataFrame([own.to_dict() for own in found], columns=SLICE_COLUMNS)

    def rankings(self) -> dict[str, Ranking]:
        """Each model's ranking of the class in focus, or nothing if the rows lack that class or any other."""
        rankings = {model: scored.ranking(self.focus) for model, scored in self.scored.items()}
        return {model: ranking for model, ranking in rankings.items() if ranking.defined}

    def with_settings(self, **changes: Any) -> "Comparison":
        """The same fits under another threshold, goal or metric."""
        return replace(self, settings=self.settings.replace(**changes))

    def model_notes(self, model: str) -> tuple[Note, ...]:
        if model in self.failures:
            return (self.failures[model],)
        return self.scored[model].notes + (self.decisions[model].notes if self.decisions else ())

    def metrics(self) -> pd.DataFrame:
        """A row for each model and the baseline, and a column for each metric. Undefined values are NaN."""
        rows = {model: assessment.metrics for model, assessment in self.assessments.items()}
        frame = pd.DataFrame({**rows, "baseline": self.baseline.metrics}, dtype=float).T
        if self.priced:
            frame["cost"] = [own.values["cost"] for own in (*self.performances.values(), self.baseline_performance)]
        return frame

    def predictions(self) -> pd.DataFrame:
        """Each evaluated row in the table's order: its line, its class, and a MODEL:CLASS probability for each pair."""
        evaluated, order = self.evaluated, np.argsort(self.evaluated.positions)
        columns = {
            "line": evaluated.table.lines[evaluated.positions[order]],
            "truth": pd.Categorical.from_codes(evaluated.truth[order], self.classes),
        }
        for model in self.scored:
            columns[f"{model}_predicted"] = pd.Categorical.from_codes(self.predicted(model)[order], self.classes)
            if self.settings.base_rate is not None:
                columns[f"{model}_adjusted"] = self.policy(model).adjusted(self.scored[model].log_posterior)[order]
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
            **({"goal": self._goal_dict()} if self._has_goal else {}),
            "baseline": {"predicts": self.classes[self.prepared.baseline.commonest], **self.baseline.to_dict()},
            "models": {model: self._model_dict(model) for model in self.settings.models},
        }

    @property
    def _has_goal(self) -> bool:
        return self.settings.goal is not None or self.settings.base_rate is not None or self.goal.priced

    def _goal_dict(self) -> dict[str, Any]:
        goal, bayes = self.goal, self.goal.bayes_cut
        return {
            "kind": goal.kind,
            "class": goal.label,
            "text": f"Chosen {goal.text}.",
            "method": how_measured(goal, self.evaluated) if goal.kind else None,
            "base_rate": self.settings.base_rate,
            "bayes_threshold": None if bayes is None else float(expit(bayes)),
            "baseline_cost": self.baseline_performance.values.get("cost"),
            "best": list(self.best_for_goal),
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
        threshold = self.thresholds[model] if self.binary or model in self._tuned_cuts else None
        found = {"status": "ok", "notes": notes, "threshold": threshold, **self.assessments[model].to_dict()}
        if self._has_goal:
            cut = None if self.goal.by_matrix else plain(self.cuts[model])
            found["decision"] = {"log_odds": cut, **self.performances[model].to_dict()}
        return found

    def __repr__(self) -> str:
        from engine.run.summary import as_text  # which reads a Comparison

        return as_text(self)

"""The public face of a saved model."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from engine.errors import FourfoldError, counted, quoted
from engine.evaluation.goals import Goal
from engine.models.rule import Rule
from engine.run.compare import Data, load
from engine.run.comparison import Comparison
from engine.run.fitted import fit_all_rows
from engine.run.goal_summary import threshold_text
from engine.run.saved.contents import Contents, Seen
from engine.run.saved.format import from_json, to_json
from engine.run.saved.scoring import Scores, read_for, score
from engine.settings import MODEL_NAMES, Settings
from engine.tables.design import Design


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """One model fitted on every row of a training table, with its preparation steps and its threshold.

    >>> FittedModel.from_comparison(result, "lda").save("lda.json")
    >>> FittedModel.load("lda.json").predict(new_rows)
    """

    contents: Contents

    @classmethod
    def from_comparison(cls, result: Comparison, model: str | None = None) -> "FittedModel":
        """Fit one of a comparison's models, by default the best, on all rows."""
        model = result.fitted_model(model)
        rule = fit_all_rows(result.prepared, result.settings, model)
        return cls(gather(result, model, rule, training_values(result.prepared.design)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "FittedModel":
        """Read what `save` wrote. A file that is damaged, or is no model, raises FourfoldError."""
        try:
            return cls(from_json(Path(path).read_bytes()))
        except OSError as error:
            raise FourfoldError(f"The model file '{os.fspath(path)}' cannot be read: {error.strerror}.") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON."""
        try:
            Path(path).write_bytes(to_json(self.contents).encode())
        except OSError as error:
            raise FourfoldError(f"'{os.fspath(path)}' cannot be written: {error.strerror}.") from error

    def predict(self, frame: Data, **reading: Any) -> pd.DataFrame:
        """Every row of a frame or a file, with its predicted class, any warnings, and MODEL:CLASS probabilities.

        The keywords correct how a file is read, such as separator=";". A frame's index is kept.
        """
        scored = scores_of(self.contents, frame, reading).frame()
        return scored.set_axis(frame.index) if isinstance(frame, pd.DataFrame) and len(frame) == len(scored) else scored

    def __repr__(self) -> str:
        return f"{what_it_is(self.contents)} {how_it_decides(self.contents)}"


def scores_of(contents: Contents, data: Data, reading: dict[str, Any]) -> Scores:
    return score(contents, read_for(contents, partial(load, data), Settings.from_dict(reading).reading))


def training_values(design: Design) -> tuple[Seen | None, ...]:
    train = design.train
    return tuple(None if own.column.levels else Seen.of(train.table, own.name, train.which) for own in design.features)


def gather(result: Comparison, model: str, rule: Rule, seen: tuple[Seen | None, ...]) -> Contents:
    """`rule` is the model's fit to all rows."""
    design, policy = result.prepared.design, result.policy(model)
    train, counts = design.train, result.prepared.folds.whole.count
    # This fit's priors come from all rows, and not from the training part of a single split.
    policy = replace(policy, shift=Goal.of(result.settings, result.classes, result.focus, counts / counts.sum()).shift)
    return Contents(
        model,
        result.target,
        result.classes,
        len(train.truth),
        design.features,
        seen,
        result.settings.missing,
        rule,
        policy,
        None if policy.cut is None else result.thresholds[model],
        result.goal.text,
        result.settings.base_rate,
    )


def what_it_is(contents: Contents) -> str:
    features = quoted((feature.name for feature in contents.features), 5)
    fitted = f"fitted on {counted(contents.rows, 'row')}"
    return f"{MODEL_NAMES[contents.model]}, {fitted}, predicts '{contents.target}' from {features}."


def how_it_decides(contents: Contents) -> str:
    policy = contents.policy
    if policy.costs is not None:
        return "Each row gets the class of least expected cost."
    if contents.threshold is None:
        return "Each row gets its likeliest class."
    threshold = threshold_text(contents.threshold, policy.cut)
    return f"A row is '{contents.classes[policy.focus]}' above {threshold}, a threshold chosen {contents.chosen}."

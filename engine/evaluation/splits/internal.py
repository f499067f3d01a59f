"""Internal validation, in which the measured rows are like the training rows, and the lack of any."""

from typing import ClassVar

import numpy as np

from engine.errors import FourfoldError, Note, counted
from engine.evaluation.splits.split import SingleSplit, Split, declared_groups, group_numbers
from engine.features.design import Design
from engine.features.resampling import Resampling
from engine.models.moments import Moments, complements
from engine.models.training import Training
from engine.settings import Settings

MOST_FOLDS = 1000


class CrossValidation(Split):
    key = scheme = "cv"
    label = "Cross-validation"
    options: ClassVar[tuple[str, ...]] = ("folds", "seed")
    cross_validated = has_folds = True
    seed_reach = 0.5

    @classmethod
    def asked_by(cls, design: Design) -> str | None:
        """It is what remains when no other split is asked for."""
        return None if cls is CrossValidation else super().asked_by(design)

    @classmethod
    def of(cls, design: Design) -> Split:
        settings, resampling = design.settings, Resampling(_groups_to_hold_out(design))
        fold, notes = resampling.folds(design.train.truth, settings.folds, settings.seed), []
        if (count := int(fold.max()) + 1) < settings.folds:
            message = "There are only " + ("{folds:group}" if settings.group else "{folds:row}")
            notes.append(Note.of("fewer_folds", message + ", so {folds} folds were used.", folds=count))
        return cls(fold, cls.rows_measured(settings, count), resampling, tuple(notes))

    @classmethod
    def rows_measured(cls, settings: Settings, folds: int) -> str:
        return f"held-out rows ({folds}-fold cross-validation{_grouped_by(settings)})"

    def parts(self, whole: Training, moments: list[Moments], folds: list[slice]) -> list[Training]:
        return [Training(whole.data, rest, fold) for rest, fold in zip(complements(moments), folds, strict=True)]

    def describe(self, settings: Settings) -> str:
        return (
            f"The {counted(self.rows, 'row')} were {self._divided(settings, int(self.fold.max()) + 1)}. "
            "Each fold was scored by models fitted on the others (cross-validation)."
        )

    def _divided(self, settings: Settings, folds: int) -> str:
        return f"split {_at_random(settings, self.resampling)} into {folds} folds"


class PredefinedFolds(CrossValidation):
    """Each value of a column is one fold."""

    key = "column"
    label = "Folds from a column"
    needs = "fold_column"
    options = ()
    seed_reach = 0.0

    @classmethod
    def asked_by(cls, design: Design) -> str | None:
        return None if design.settings.fold_column is None else "a fold column"

    @classmethod
    def of(cls, design: Design) -> Split:
        settings, groups = design.settings, declared_groups(design)
        name = str(settings.fold_column or settings.group)
        fold = group_numbers(design.train.labels(name)) if settings.fold_column or groups is None else groups
        if not 2 <= (count := int(fold.max()) + 1) <= MOST_FOLDS:
            raise FourfoldError(
                f"'{name}' has {counted(count, 'value')}, and to hold out each in turn it needs from 2 to "
                f"{MOST_FOLDS:,}. Choose another column, or use ten folds with this one as the group."
            )
        check_groups_are_whole(fold, groups, settings)
        return cls(fold, cls.rows_measured(settings, count), Resampling(groups))

    @classmethod
    def rows_measured(cls, settings: Settings, folds: int) -> str:
        if settings.fold_column is None:
            return f"held-out rows (leaving out one '{settings.group}' at a time)"
        return f"held-out rows (the {folds} folds of '{settings.fold_column}')"

    def _divided(self, settings: Settings, folds: int) -> str:
        return f"divided into {folds} folds by '{settings.fold_column or settings.group}'"


class LeaveOneOut(Split):
    key = scheme = "loo"
    label = "Leave-one-out"
    cross_validated = True
    auc_bias = "Leave-one-out AUC is biased"
    cautions = (
        Note.of(
            "loo_auc", "Leave-one-out biases AUC downward, badly so for weak models. It is shown, but decides nothing."
        ),
    )

    @classmethod
    def of(cls, design: Design) -> Split:
        if _groups_to_hold_out(design) is not None:
            return PredefinedFolds.of(design)
        return cls(np.zeros(len(design.train.truth), np.int16), "held-out rows (leave-one-out)")

    def parts(self, whole: Training, moments: list[Moments], folds: list[slice]) -> list[Training]:
        """None are kept, as there is one for each row. `Folds.without` makes those that are needed."""
        return []

    def describe(self, settings: Settings) -> str:
        rows = counted(self.rows, "row")
        return f"Each of the {rows} was scored by models fitted on all the others (leave-one-out)."


class Holdout(SingleSplit):
    key = scheme = "holdout"
    label = "A random holdout"
    options = ("holdout", "seed")
    seed_reach = 1.5

    @classmethod
    def of(cls, design: Design) -> Split:
        settings, resampling = design.settings, Resampling(_groups_to_hold_out(design))
        fold = resampling.holdout(design.train.truth, settings.holdout, settings.seed)
        if not fold.any():
            raise FourfoldError(
                "Every class has one row, so none can be held out. Add rows, or measure on training rows."
            )
        return cls(fold, cls.rows_measured(settings, fold), resampling)

    @classmethod
    def rows_measured(cls, settings: Settings, fold: np.ndarray) -> str:
        return f"held-out rows (a random {fold.mean():.0%}{_grouped_by(settings)})"

    def describe(self, settings: Settings) -> str:
        train, test = (counted(size, "row") for size in self.sizes)
        how = _at_random(settings, self.resampling)
        return f"The rows were split once {how}: {train} to fit the models and {test} to measure them."


class TrainingRows(Split):
    key = scheme = "train"
    label = "Training rows (optimistic)"
    holds_out = False
    cautions = (Note.of("optimistic", "These figures come from the training rows. New rows will do worse."),)
    limitation = (
        "Every figure was measured on the rows that the models learned from, so it is optimistic. Validate before use."
    )

    @classmethod
    def of(cls, design: Design) -> Split:
        fold = np.zeros(len(design.train.truth), np.int16)
        return cls(fold, "training rows (optimistic)", Resampling(declared_groups(design)))

    def parts(self, whole: Training, moments: list[Moments], folds: list[slice]) -> list[Training]:
        return [whole]

    def describe(self, settings: Settings) -> str:
        rows = counted(self.rows, "row")
        return f"The models were measured on the {rows} that they were fitted on, so nothing was validated."


def check_groups_are_whole(fold: np.ndarray, groups: np.ndarray | None, settings: Settings) -> None:
    if groups is not None and len(np.unique(groups * (int(fold.max()) + 1) + fold)) > groups.max() + 1:
        raise FourfoldError(
            f"Rows that share a value of '{settings.group}' lie in different folds of '{settings.fold_column}'. "
            "Drop the fold column to have grouped folds made, or drop the group."
        )


def _groups_to_hold_out(design: Design) -> np.ndarray | None:
    if (groups := declared_groups(design)) is not None and groups.max() == 0:
        raise FourfoldError(
            f"All rows share one value of '{design.settings.group}', so none can be held out. Choose another."
        )
    return groups


def _grouped_by(settings: Settings) -> str:
    return f", grouped by '{settings.group}'" if settings.group else ""


def _at_random(settings: Settings, resampling: Resampling) -> str:
    how = (
        f"keeping the rows of each '{settings.group}' together" if settings.group else "with the classes in proportion"
    )
    how += ", and each row with its copies" * resampling.of_copies
    return f"at random ({how}; seed {settings.seed})"

"""compare(): prepare the rows once, fit each model on every training part, and gather the results."""

import logging
import os
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from functools import partial
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from engine.errors import FourfoldError, Note, quoted
from engine.evaluation.assessment import Baseline
from engine.evaluation.cautions import cautions
from engine.evaluation.folds import gather_folds
from engine.evaluation.held_out import Tick, held_out_posteriors
from engine.evaluation.metrics import METRICS
from engine.evaluation.scored import Scored
from engine.evaluation.splits import SINGLE_SPLITS, split_rows
from engine.models.training import Options
from engine.run.comparison import Comparison, Prepared
from engine.settings import ReadOptions, Settings, model_name
from engine.tables.design import Design, build_design
from engine.tables.frames import table_from_frame
from engine.tables.matching import load_like
from engine.tables.read import read_path
from engine.tables.table import Table
from engine.tables.target import column_named, places_of, positive_class
from engine.threads import one_blas_thread

_LOG = logging.getLogger("fourfold")
T = TypeVar("T")
Data: TypeAlias = pd.DataFrame | str | os.PathLike[str]
Progress = Callable[[float, str], None]

# From this many columns the work is in large factorisations, which BLAS's own threads do best.
_WIDE = 500

# The settings that each stage reads. They key its result, so a change redoes only the stages that it touches.
PREPARATION = (
    *("target", "features", "log", "complete_rows"),
    *("validation", "folds", "seed", "holdout", "fold_column", "group", "time_column", "split_at"),
)
MODEL_OPTIONS = {
    "logistic": ("priors", "ridge"),
    "lda": ("priors", "estimator", "lda_shrinkage"),
    "qda": ("priors", "estimator", "qda_shrinkage"),
    "nb": ("priors", "estimator", "densities"),
}


class Memo(Protocol):
    """A caller's cache of results for one pair of tables. The engine keeps none itself."""

    def __call__(self, key: Hashable, compute: Callable[[], T], /) -> T: ...


def no_memo(key: Hashable, compute: Callable[[], T], /) -> T:
    return compute()


def no_progress(share: float, doing: str) -> None:
    pass


def compare(frame: Data, target: str | None = None, *, test: Data | None = None, **settings: Any) -> Comparison:
    """Fit logistic regression, LDA, QDA and naive Bayes to a table, and measure them on held-out rows.

    Parameters
    ----------
    frame : a pandas frame, or the path of a file
    target : the column that holds the class; by default, the likeliest one
    test : a second table to measure on, in place of cross-validation
    **settings : the command line's flags as keywords, such as features=["balance"], folds=5 or threshold=0.2

    Raises
    ------
    FourfoldError : if the table or a setting cannot be used; the message says why
    """
    chosen = Settings.from_dict({"target": target, **settings})
    table = load(frame, chosen.reading)
    result = compare_tables(
        table, chosen, None if test is None else load_like(table, chosen, lambda how: load(test, how))
    )
    _ = result.decisions  # a goal that these data cannot meet is refused here, not on first use
    return result


def load(data: Data, options: ReadOptions) -> Table:
    if isinstance(data, pd.DataFrame):
        return table_from_frame(data, options)
    if isinstance(data, str | os.PathLike):
        return read_path(data, options)
    raise FourfoldError(f"The table must be a pandas DataFrame or a file's path, not a {type(data).__name__}.")


def prepare(table: Table, settings: Settings, test: Table | None = None) -> Prepared:
    design = build_design(table, settings, test)
    split = split_rows(design, settings)
    folds = gather_folds(design, split)
    counts = (folds.parts[0] if split.scheme in SINGLE_SPLITS else folds.whole).count
    notes = [*cautions(folds, settings.folds), *design.notes, *split.notes, *folds.notes]
    notes.sort(key=lambda note: note.code != "leak")
    return Prepared(design, folds, Baseline(counts / counts.sum(), folds.evaluated), tuple(notes))


def compare_tables(
    table: Table, settings: Settings, test: Table | None = None, memo: Memo = no_memo, progress: Progress = no_progress
) -> Comparison:
    with one_blas_thread() if len(settings.features or table.kinds) < _WIDE else nullcontext():
        return _compare(table, settings, test, memo, progress)


def _compare(table: Table, settings: Settings, test: Table | None, memo: Memo, progress: Progress) -> Comparison:
    def prepare_rows() -> Prepared:
        progress(0.0, "Preparing the rows")
        return prepare(table, settings, test)

    prepared = memo(("prepared", settings.only(PREPARATION)), prepare_rows)
    design = prepared.design
    focus = positive_class(design.classes, prepared.folds.whole.count, settings.positive)
    outcomes = {}
    for place, model in enumerate(settings.models):
        options = model_options(design, settings, model)

        def tick(share: float, place: int = place, model: str = model) -> None:
            progress((place + 1 + share) / (len(settings.models) + 1), f"Fitting {model_name(model)}")

        key = ("scored", model, settings.only(PREPARATION + MODEL_OPTIONS[model]))
        outcomes[model] = memo(key, partial(_score, prepared, model, options, tick))
    return Comparison(
        settings,
        prepared,
        {model: outcome for model, outcome in outcomes.items() if isinstance(outcome, Scored)},
        {model: outcome for model, outcome in outcomes.items() if isinstance(outcome, Note)},
        focus,
        (*prepared.notes, *_setting_notes(design, settings)),
    )


def model_options(design: Design, settings: Settings, model: str) -> Options:
    priors = None
    if settings.priors == "equal":
        priors = np.ones(len(design.classes))
    elif not isinstance(settings.priors, str):
        labels, shares = zip(*settings.priors, strict=True)
        places = places_of(labels, design.classes)[:-1]
        if sorted(places) != list(range(len(design.classes))):
            raise FourfoldError(
                f"Priors were given for {quoted(labels)}, but the classes are {quoted(design.classes)}. "
                "Give one for each."
            )
        priors = np.array(shares)[np.argsort(places)]
    densities = {column_named(design.train.table, name): kind for name, kind in settings.densities if model == "nb"}
    shrinkage = {"lda": settings.lda_shrinkage, "qda": settings.qda_shrinkage}.get(model, 0.0)
    return Options(settings.estimator, priors, settings.ridge, shrinkage, densities)


def _score(prepared: Prepared, model: str, options: Options, tick: Tick) -> Scored | Note:
    """One model's failure is a note, and never takes down the others."""
    tick(0)
    _LOG.debug("Fitting %s on %d rows", model, prepared.folds.whole.size)
    try:
        posteriors, notes = held_out_posteriors(prepared.folds, model, options, tick)
        scored = Scored(posteriors, prepared.folds.evaluated, tuple(notes))
    except FourfoldError as error:
        return Note("failed", str(error))
    except MemoryError:
        return Note("failed", "The machine ran out of memory. Use a sample of the rows, or fewer columns.")
    except (ArithmeticError, np.linalg.LinAlgError) as error:
        _LOG.debug("%s failed", model, exc_info=error)
        return Note("failed", "The arithmetic broke down. Look for extreme values, such as 1e99 for 'unknown'.")
    if not np.isfinite(scored.losses["log_loss"]):
        scored.notes += (Note("undefined_metric", f"Log loss is undefined: {METRICS['log_loss'].undefined}."),)
    return scored


def _setting_notes(design: Design, settings: Settings) -> list[Note]:
    categorical = {feature.name for feature in design.features if feature.kind == "categorical"}
    moot = [name for name, kind in settings.densities if name in categorical and kind != "categorical"]
    moot += [name for name in settings.log if name in categorical]
    notes = []
    if moot:
        message = f"A logarithm or a density for numbers does not apply to {quoted(moot)}, which counts as categorical."
        notes.append(Note("setting_unused", message))
    if len(design.classes) > 2 and settings.threshold != Settings.threshold:
        message = "With more than two classes the likeliest class is predicted, so the threshold changes no metric."
        notes.append(Note("setting_unused", message))
    return notes

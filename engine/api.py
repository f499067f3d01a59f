"""The public face of the engine: compare(), its result, and a saved model."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from engine.analysis.compare import compare_tables
from engine.analysis.decisions import chosen_model, outcomes_of, thresholds_of
from engine.analysis.export import metrics_frame, predictions_frame, result_dict
from engine.analysis.result import Result
from engine.analysis.slices import SLICE_COLUMNS, weak_slices
from engine.errors import FourfoldError
from engine.features.question import require_classes
from engine.outputs import EXPORT_SUFFIXES, MODEL_SUFFIXES, OutputFile
from engine.present.report_kinds import DEFAULT_KIND
from engine.present.saved_model import decision_rule_text, model_text
from engine.reuse import EarlierAnalysis, analysis_of_result, analysis_of_snapshot, bundle_at, load_analysis, readable
from engine.reviews import Bundle
from engine.scoring import (
    DEFAULT_TABLE,
    LaterValidation,
    SavedModel,
    export_python,
    export_sql,
    export_workbook,
    fingerprint,
    from_json,
    model_of,
    recalibrated,
    score_labelled,
    scored_frame,
    to_json,
    validated,
)
from engine.settings import Settings
from engine.tables.derivation import with_recipe
from engine.tables.frames import with_types
from engine.tables.new_data import load_test_table
from engine.tables.read import Data, load_table
from engine.tables.samples import SAMPLES
from engine.tables.table import Table


class Comparison(Result):
    """The models side by side. `print` it, or use `to_dict()`, `metrics()`, `predictions()` and `slices()`.

    Those are the public surface, with `report()`, `target`, `classes`, `positive`, `thresholds` and `notes`.
    """

    @property
    def thresholds(self) -> dict[str, float]:
        """Each model's threshold for new rows. Where a cost is a column, that of a row with the average costs."""
        return thresholds_of(self)

    def to_dict(self, explain: bool = False) -> dict[str, Any]:
        """The result as JSON values, as `fourfold compare --json` prints it. `explain` is its `--explain`."""
        return result_dict(self, explain)

    def metrics(self) -> pd.DataFrame:
        """A row for each model and the baseline, and a column for each metric. Undefined values are NaN."""
        return metrics_frame(self)

    def predictions(self) -> pd.DataFrame:
        """Each evaluated row in the table's order: its line, its class, and a MODEL:CLASS probability for each pair."""
        return predictions_frame(self)

    def slices(self, model: str | None = None, kind: str = "errors") -> pd.DataFrame:
        """Rules under which a model (by default the best) errs more than chance explains, the most excess errors first.

        `kind` is "errors", "misses" or "alarms". `expected` counts the mistakes that the model's own probabilities
        expect, and `reading` says whether those explain the slice ("hard"), do not ("worse"), or might ("unclear").
        """
        found = weak_slices(self, chosen_model(self, model), kind)
        return pd.DataFrame([weak.to_dict() for weak in found], columns=SLICE_COLUMNS)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        kind: str = DEFAULT_KIND,
        model: str | None = None,
        rows: bool = False,
        controls: Mapping[str, object] | None = None,
    ) -> None:
        """Write the report on one model, by default the recommended one, as .html, .docx or .xlsx.

        `kind` is "clinical", "credit", "plain" or "full". `rows` lets it hold rows of the table. `controls` are the
        pages' own choices, such as {"errors.by": "region"}.
        """
        from engine.present.report import Report

        shown = {name: str(value) for name, value in (controls or {}).items()}
        Report(self, model=model, kind=kind, rows=rows, controls=shown).save(path)

    def __repr__(self) -> str:
        from engine.present.comparison import comparison_text  # with the charts, which scoring rows never needs

        return comparison_text(self)


def compare(
    frame: Data,
    target: str | None = None,
    *,
    test: Data | None = None,
    settings: str | os.PathLike[str] | Comparison | EarlierAnalysis | None = None,
    **keywords: Any,
) -> Comparison:
    """Fit logistic regression, LDA, QDA and naive Bayes to a table, and measure them on held-out rows.

    Parameters
    ----------
    frame : a pandas frame, or the path of a file. A bundle brings its tables and its settings.
    target : the column that holds the class; by default, the likeliest one
    test : a second table to measure on, in place of cross-validation
    settings : an earlier analysis to repeat: a Comparison, or the path of a result's JSON, a saved model or a bundle
    **keywords : the command line's flags as keywords, such as features=["balance"], folds=5 or threshold=0.2

    Raises
    ------
    FourfoldError : if the table or a setting cannot be used; the message says why
    """
    flags = keywords if target is None else {"target": target, **keywords}
    earlier = _earlier_analysis(settings)
    read: Callable[..., Table] = partial(load_table, frame)
    read_test: Callable[..., Table] | None = None if test is None else partial(load_table, test)
    if isinstance(frame, str | os.PathLike) and (bundle := bundle_at(path := Path(frame))):
        read, read_test = _reader(bundle, path.name), read_test or _typed_reader(bundle.test)
        own = EarlierAnalysis(path.name, analysis_of_snapshot(bundle.snapshot, path.name).settings)
        flags = flags if earlier else own.overridden(flags).to_dict()
    if earlier:
        read = lru_cache(1)(read)
        reading, unread = readable(read, earlier.overridden(flags).reading)
        chosen, notes = earlier.applied_to(table := read(reading), flags, unread)
    else:
        chosen, notes = Settings.from_dict(flags), []
        table = read(chosen.reading)
    table = with_recipe(table, chosen)
    require_classes(table, chosen)
    found = compare_tables(table, chosen, load_test_table(table, chosen, read_test) if read_test else None)
    parts = found.settings, found.prepared, found.scored, found.failures, found.focus
    result = Comparison(*parts, (*notes, *found.notes), earlier=earlier)
    outcomes_of(result)  # a goal that these data cannot meet is refused here, not on first use
    return result


def _earlier_analysis(given: object) -> EarlierAnalysis | None:
    match given:
        case None | EarlierAnalysis():
            return given
        case Result():
            return analysis_of_result(given, "the earlier table")
        case str() | os.PathLike():
            return load_analysis(given)
    raise FourfoldError("'settings' takes a Comparison or a file's path. Give single settings as keywords.")


def _typed_reader(table: Table | None) -> Callable[..., Table] | None:
    """A bundle's tables were read before they were shared, so only their types can change."""
    return None if table is None else lambda options, *schema: with_types(table, options.types, *schema)


def _reader(bundle: Bundle, name: str) -> Callable[..., Table]:
    if reader := _typed_reader(bundle.table):
        return reader
    if sample := SAMPLES.get(bundle.snapshot.view.sample or ""):
        return partial(load_table, sample.path)
    raise FourfoldError(
        f"'{name}' holds an analysis but no table. Give your copy of the table, with the bundle as the settings: "
        f"fourfold compare TABLE --settings {name}",
        code="no_table",
    )


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """One model fitted on every row of a training table, with its preparation steps and its threshold.

    >>> FittedModel.from_comparison(result, "lda").save("lda.json")
    >>> FittedModel.load("lda.json").predict(new_rows)
    """

    contents: SavedModel

    @classmethod
    def from_comparison(cls, result: Comparison, model: str | None = None) -> "FittedModel":
        """Fit one of a comparison's models, by default the best, on all rows."""
        return cls(model_of(result, chosen_model(result, model)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "FittedModel":
        """Read what `save` wrote. A file that is damaged, or is no model, raises FourfoldError."""
        try:
            return cls(from_json(Path(path).read_bytes()))
        except OSError as error:
            raise FourfoldError(f"The model file '{os.fspath(path)}' cannot be read: {error.strerror}.") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. The name must end in .json. An earlier file is replaced whole, or not at all."""
        OutputFile(MODEL_SUFFIXES, path).write([to_json(self.contents).encode()])

    def export(self, path: str | os.PathLike[str], *, dialect: str | None = None, table: str | None = None) -> None:
        """Write the model for another system, by the name's ending: .sql, .py or .xlsx.

        SQL is in the `dialect` "sqlite" (the default), "postgres" or "duckdb", and scores `table` ("new_rows").
        """
        (file := OutputFile(EXPORT_SUFFIXES, path)).check()
        if file.suffix not in (".py", ".xlsx"):
            file.write([export_sql(self.contents, dialect or "sqlite", DEFAULT_TABLE if table is None else table)])
        elif dialect or table:
            raise FourfoldError(f"A dialect and a table are for SQL. Leave them out, or end '{file}' in .sql.")
        else:
            file.write([(export_python if file.suffix == ".py" else export_workbook)(self.contents)])

    @property
    def fingerprint(self) -> str:
        """Eight characters that change with any weight or the threshold. Every export names them."""
        return fingerprint(self.contents)

    def predict(self, frame: Data, reasons: int = 0, **reading: Any) -> pd.DataFrame:
        """Every row of a frame or a file, with its predicted class, any warnings, and MODEL:CLASS probabilities.

        `reasons` adds that many columns of each row's main reasons. The other keywords correct how a file is read,
        such as separator=";". A frame's index is kept.
        """
        return scored_frame(self.contents, frame, reasons, **reading)

    @property
    def parent(self) -> str | None:
        """The fingerprint of the model that this one recalibrates."""
        return self.contents.parent.fingerprint if self.contents.parent else None

    def validate(
        self, frame: Data, *, date: str | None = None, report: str | os.PathLike[str] | None = None, **reading: Any
    ) -> dict[str, Any]:
        """Measure the model on a frame or a file whose classes are known, as `fourfold validate --json` prints it.

        `["standing"]["status"]` says whether it still holds. `date` names the column that gives the months, and
        `report` a file to write (.html, .docx or .xlsx).
        `["rows"]["trained_on"]` is about how many of the rows the model learned from. Any make the figures too good.
        """
        found = self._validated(frame, date, reading)
        if report is not None:
            from engine.present.report import ValidationReport  # with the charts, which scoring rows never needs

            ValidationReport(found).save(report)
        return found.to_dict()

    def recalibrate(self, frame: Data, **reading: Any) -> "FittedModel":
        """A new version, whose intercept and slope are fitted to later rows with known classes."""
        return FittedModel(recalibrated(self._validated(frame, None, reading)))

    def _validated(self, frame: Data, date: str | None, reading: dict[str, Any]) -> LaterValidation:
        name = Path(frame).name if isinstance(frame, str | os.PathLike) else "the frame"
        return validated(score_labelled(self.contents, frame, Settings.from_dict(reading).reading, date), name, date)

    def __repr__(self) -> str:
        return f"{model_text(self.contents)} {decision_rule_text(self.contents)}"

"""The table that a journal prints: events at each level, and each column's odds ratios alone and beside the others."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.analysis.disclosure import FEWEST_IN_LEVEL
from engine.analysis.fitted import FullFit
from engine.analysis.inspection.coefficients import coefficient_table, with_odds_ratios
from engine.analysis.inspection.inference import Inference, NoInference, Pool, imputed_features, inference_on
from engine.analysis.inspection.terms import RegressionTerms
from engine.analysis.reference import Increment
from engine.features.matrix import LabelledRows
from engine.models.training import Training
from engine.tables.ordering import natural_places
from engine.threads import checkpoint, one_blas_thread

_FIGURES = {"odds_ratio": "odds_ratio", "lower": "odds_ratio_lower", "upper": "odds_ratio_upper", "p_value": "p_value"}
MOST_TERMS = 60  # since each column takes a fit of its own
_COUNTS = ["events", "rows", "share"]


class CrudeFit(NamedTuple):
    """Logistic regression on one column."""

    fit: FullFit
    inference: Inference


def _alone(training: Training, name: str) -> LabelledRows:
    """The training rows, with no other column."""
    data, layout = training.data[: training.size], training.layout
    return replace(data, rows=data.rows.with_columns([], [], set(range(len(layout.columns))) - {layout.places[name]}))


def _by_class(data: LabelledRows) -> Training:
    return Training.of(data[np.argsort(data.truth, kind="stable")])


def _as_observed(fit: FullFit, inference: Inference | NoInference, name: str) -> LabelledRows:
    """A column in the rows behind the adjusted ratios, with its blanks still blank."""
    if isinstance(inference, Inference) and not inference.pooled:
        return _alone(inference.training, name)
    return _alone(fit.whole if name in fit.whole.layout.places else fit.training, name)


@one_blas_thread()
def crude_fits(fit: FullFit, inference: Inference | NoInference, columns: Sequence[int]) -> dict[int, CrudeFit]:
    """On the same rows or imputed tables as the adjusted fit, so that adjustment is all that parts the two.

    Where that fit has no inference, each column uses the rows in which it is known. A column has no crude fit if it
    separates the classes, is one piece of a curve, or was chosen by looking at the classes.
    """
    if isinstance(inference, NoInference) and inference.tuned:
        return {}
    made = {j for j in columns if fit.features[j].column.sources and not fit.features[j].column.levels}
    names, options = {j: fit.features[j].name for j in columns if j not in made}, fit.options.replace(ridge=0.0)
    found: dict[int, Inference | NoInference] = {}
    if isinstance(inference, Inference) and inference.pooled:
        pools = {j: Pool(options) for j in names}
        for training in imputed_features(fit):
            for j, name in names.items():
                pools[j].add(_by_class(_alone(training, name)))
        found = {j: pool.inference() for j, pool in pools.items()}
    else:
        for j, name in names.items():
            checkpoint()
            data = _as_observed(fit, inference, name)
            known = _by_class(data if (blank := data.rows.blank(0)) is None else data[~blank])
            if known.places and not known.wide and len(known.present) == len(fit.training.present):
                found[j] = inference_on(known, options)
    return {
        j: CrudeFit(replace(fit, whole=it.training, inputs=(fit.features[j],), scorer=it.classifier), it)
        for j, it in found.items()
        if isinstance(it, Inference)
    }


def _counts(data: LabelledRows, pair: tuple[int, int]) -> Iterator[dict[str, float]]:
    """For each level, or once for a number, and last for the blanks. Only the share follows a survey's weights."""
    column, blank = data.rows.layout.columns[0], data.rows.blank(0)
    codes = data.rows.values(0).argmax(axis=0)
    codes = codes if blank is None else np.where(blank, column.width, codes)
    cells, size = codes * len(data.classes) + data.truth, (column.width + 1) * len(data.classes)
    rows, weights = (
        count(cells, size).reshape(column.width + 1, -1)[:, list(pair)]
        for count in (data.sampling.observations, data.sampling.tally)
    )
    for observed, weighted in zip(rows, weights, strict=True):
        share = weighted[0] / weighted.sum() if weighted.any() else np.nan
        yield {"events": observed[0], "rows": observed.sum(), "share": share}


def odds_ratio_table(
    fit: FullFit,
    inference: Inference | NoInference,
    adjusted: pd.DataFrame,
    references: Mapping[str, str],
    steps: Mapping[str, Increment],
    pair: tuple[int, int],
    listed: Collection[int],
) -> pd.DataFrame:
    """A row for each number column and each level, with a category's reference first, and one for any blanks.

    `adjusted` is the table of coefficients with odds ratios, and the index is a term's place in it, or else 0. Only
    the `listed` terms have rows. `events` are rows of the pair's first class, among `rows` of either.
    """
    by_column: dict[int, dict[int, int]] = {}
    for place, term in enumerate(RegressionTerms(fit, references).terms, 1):
        by_column.setdefault(term.column, {})[term.design_column - fit.training.layout.spans[term.column].start] = place
    by_column = {j: places for j, places in by_column.items() if any(place in listed for place in places.values())}
    key = fit.options.settings, tuple(by_column)
    crude = fit.cache.get(("crude", fit.model), key, lambda: crude_fits(fit, inference, list(by_column)))
    records: list[dict[str, Any]] = []
    for j, places in by_column.items():
        feature, alone = fit.features[j], None
        *counts, blanks = _counts(_as_observed(fit, inference, feature.name), pair)
        if j in crude:
            terms = RegressionTerms(crude[j].fit, references)
            alone = with_odds_ratios(coefficient_table(*crude[j], terms, *pair), terms, steps)[1:]
            alone = alone.set_axis(terms.design_columns).where(lambda it: it["std_error"].notna(), axis=0)
        for level in sorted(natural_places(feature.column.levels) or [0], key=places.__contains__):
            record: dict[str, Any] = {
                "column": feature.name,
                "level": (feature.column.levels or [""])[level],
                "per": "",
            }
            record |= {"place": places.get(level, 0), "is_reference": level not in places, **counts[level]}
            if level in places:
                row = adjusted.loc[places[level]]
                record["per"] = "" if feature.column.levels else row["per"]
                record |= {f"adjusted_{name}": row[source] for name, source in _FIGURES.items()}
                if alone is not None:
                    record |= {f"crude_{name}": alone.loc[level, source] for name, source in _FIGURES.items()}
            records.append(record)
        if blanks["rows"]:
            records.append({"column": feature.name, "level": "(blank)", "per": "", "is_reference": False, **blanks})
    figures = [f"{kind}_{name}" for kind in ("crude", "adjusted") for name in _FIGURES]
    table = pd.DataFrame(records, [record.get("place", 0) for record in records])
    return with_terms(table, listed).reindex(columns=["column", "level", "per", "is_reference", *_COUNTS, *figures])


def with_terms(table: pd.DataFrame, places: Collection[int]) -> pd.DataFrame:
    """These terms alone, with the references and blanks of their columns."""
    listed = table.index.isin(places)
    return table[listed | ((table.index == 0) & table["column"].isin(table["column"][listed]))]


def without_small_counts(table: pd.DataFrame) -> pd.DataFrame:
    few = table["rows"].between(1, FEWEST_IN_LEVEL - 1).to_numpy()
    return table.assign(**{name: np.where(few, np.nan, table[name]) for name in _COUNTS})

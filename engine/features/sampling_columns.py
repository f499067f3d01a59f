"""Read what a table's rows stand for from its columns of counts, or of survey weights, strata and sampling units."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from engine.errors import FourfoldError, Note, counted, joined, phrase, quoted, setting
from engine.expressions.labels import number_label
from engine.features.sampling import MOST_COUNTED, Sampling, Survey, can_write_out, counted_rows
from engine.settings import Settings
from engine.tables.lookup import numbers
from engine.tables.table import Table

_NOUNS = {"counts": "count", "weights": "weight", "strata": "stratum"}


def sampling_columns(settings: Settings) -> dict[str, str]:
    """By the setting that names each."""
    return {role: name for role in _NOUNS if (name := getattr(settings, role)) is not None}


def read_sampling(
    table: Table, settings: Settings, usable: np.ndarray, names: Mapping[str, str] | None = None
) -> tuple[np.ndarray, Sampling]:
    """The places of the rows that the `usable` lines make, and what each stands for. None of those lines weighs 0.

    `names` are what this table calls the settings' columns.
    """
    positions = np.flatnonzero(usable)
    if not sampling_columns(settings):
        return positions, Sampling()
    settings = settings.with_columns(lambda name: (names or {}).get(name, name))
    if settings.counts is None:
        return positions, _survey(table, settings, usable)
    if settings.weights or settings.strata:
        raise FourfoldError(
            f"Rows have either counts {setting('counts')} or a survey design {setting('weights')}, not both. If the "
            "numbers say how many people gave the same answers, they are counts.",
            code="counts_and_weights",
        )
    counts = _checked(table, settings.counts, "counts", usable)[positions]
    if (parts := counts != np.rint(counts)).any():
        raise FourfoldError(
            f"Counts are whole numbers, and '{settings.counts}' holds {number_label(counts[parts][0])} "
            f"{_on_lines(table, positions[parts][:1])}. If these are a survey's weights, give them as such "
            f"{setting('weights')}.",
            code="fractional_counts",
        )
    if counts.sum() > MOST_COUNTED:
        raise FourfoldError(
            f"The counts in '{settings.counts}' add up to {counts.sum():,.0f}, and the limit is {MOST_COUNTED:,}. "
            f"If they are estimates for a population, give them as weights {setting('weights')}.",
            code="too_many_counted",
        )
    places, sampling = counted_rows(counts.astype(np.int64), can_write_out(counts))
    return positions[places], sampling


def weighs_nothing(table: Table, name: str, role: str, usable: np.ndarray) -> np.ndarray:
    """The `usable` lines whose count or weight is 0."""
    zero = usable & (_checked(table, name, role, usable) == 0)
    if zero.any() and (zero == usable).all():
        raise FourfoldError(
            f"Every {_NOUNS[role]} in '{name}' is 0, so no row would count. Choose another column {setting(role)}.",
            code="zero_weights",
        )
    return zero


def _checked(table: Table, name: str, role: str, usable: np.ndarray) -> np.ndarray:
    noun = _NOUNS[role]
    if table.frame[name].dtype.kind not in "fiu":
        raise FourfoldError(
            f"'{name}' does not hold numbers, so it cannot give each row a {noun}. Correct its type "
            f"{setting('types')}, or choose another column {setting(role)}.",
            code="weights_not_numbers",
        )
    values = numbers(table, name)
    _refuse_blanks(table, name, noun, usable & ~np.isfinite(values))
    if (negative := usable & (values < 0)).any():
        raise FourfoldError(
            f"A {noun} cannot be negative, and '{name}' holds {number_label(values[negative][0])} "
            f"{_on_lines(table, np.flatnonzero(negative)[:1])}. Correct it, or keep only the rows where "
            f'"{name}" >= 0 {setting("where")}.',
            code="negative_weights",
        )
    return values


def _refuse_blanks(table: Table, name: str, noun: str, blank: np.ndarray) -> None:
    if blank.any():
        raise FourfoldError(
            f"Every row needs a {noun}, and '{name}' is blank {_on_lines(table, np.flatnonzero(blank))}. Fill it in, "
            f'or keep only the rows where "{name}" IS NOT NULL {setting("where")}.',
            code="blank_weights",
        )


def _on_lines(table: Table, positions: np.ndarray) -> str:
    return f"on line{'s' * (len(positions) > 1)} {joined(map(str, table.lines[positions].tolist()))}"


def _survey(table: Table, settings: Settings, usable: np.ndarray) -> Survey:
    """The design has every row of the table, and those in use are a domain of it. Units are nested in strata."""
    weights = np.ones(len(table)) if settings.weights is None else _checked(table, settings.weights, "weights", usable)
    in_design, strata = np.isfinite(weights), np.zeros(len(table), np.intp)
    if settings.strata is not None:
        strata = table.labels(settings.strata).codes.astype(np.intp)
        _refuse_blanks(table, settings.strata, "stratum", usable & (strata < 0))
        in_design &= strata >= 0
    if settings.group is None:
        units, of_unit = np.arange(in_design.sum()), strata[in_design]
    else:
        codes = table.labels(settings.group).codes
        _refuse_blanks(table, settings.group, "sampling unit", usable & (codes < 0))
        in_design &= codes >= 0
        units, distinct = pd.factorize((strata * len(table) + codes)[in_design])
        of_unit = distinct // len(table)
    survey = Survey.of(weights[usable], units[usable[in_design]], pd.factorize(of_unit)[0])
    lonely = np.bincount(of_unit) == 1
    if len(alone := np.unique(strata[usable & lonely.take(strata, mode="clip")])):
        raise _lonely_unit_error(table, settings, alone)
    return survey


def _lonely_unit_error(table: Table, settings: Settings, strata: np.ndarray) -> FourfoldError:
    unit = "row" if settings.group is None else f"sampling unit ('{settings.group}')"
    if settings.strata is None:
        return FourfoldError(
            f"The survey has only one {unit}, so no standard error can be found. Choose another {setting('group')}.",
            code="lonely_unit",
        )
    labels = table.labels(settings.strata).categories[strata]
    return FourfoldError(
        f"In '{settings.strata}', {counted(len(labels), 'stratum has', 'strata have')} only one {unit}: "
        f"{quoted(labels)}. A standard error needs two in each. Merge such a stratum with a similar one in a new "
        f"column {setting('derive')}, or do without strata {setting('strata')}. If this file is part of a survey, "
        f"use the whole of it and keep that part by a condition {setting('where')}.",
        code="lonely_unit",
    )


def sampling_notes(settings: Settings, positions: np.ndarray, sampling: Sampling) -> list[Note]:
    """What the rows stand for, in words that also serve a methods section."""
    if settings.counts is not None:
        return [
            Note.of(
                "counts",
                "Each line stands for as many rows as {columns} says: {lines:line} for {rows:row}.",
                columns=[settings.counts],
                lines=len(np.unique(positions)),
                rows=sampling.weighted(np.ones_like(positions)).sum(),
            )
        ]
    if not isinstance(sampling, Survey):
        return []
    units = int(sampling.independent_units().max()) + 1
    design = [phrase("the weights in {column}", column=settings.weights)] * bool(settings.weights)
    if settings.strata:
        message = "{strata:,} {strata:stratum|strata} in {column}"
        design.append(phrase(message, strata=sampling.stratum_count, column=settings.strata))
    if settings.group:
        design.append(phrase("{units:sampling unit} in {column}", units=units, column=settings.group))
    return [
        Note.of(
            "survey",
            "Fits, figures and standard errors follow the survey's design: {design}. The {rows:,} rows have an "
            "effective sample size of {effective_rows:,.0f} (Kish's). Counts of measured rows are weighted, scaled to "
            "the sample's size and rounded.",
            design=design,
            rows=len(positions),
            effective_rows=sampling.effective_size,
        )
    ]

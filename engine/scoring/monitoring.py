"""A later file taken apart: by calendar period, and by the bins of each column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.intervals import wilson
from engine.evaluation.scored import labelled_scores
from engine.features.cut_points import bin_codes, edge_texts, range_labels
from engine.features.matrix import encode
from engine.models.classifier import log_odds
from engine.scoring.scoring import Scores, stability
from engine.scoring.stability import Bands
from engine.tables.table import Table

_MOST_PERIODS = 36
_PERIODS = {"month": 1, "quarter": 3, "year": 12}  # in months
_MOSTLY = 0.75


def months_of(table: Table, column: str) -> np.ndarray:
    return table.frame[column].dt.tz_localize(None).to_numpy().astype("datetime64[M]")


def likeliest_date(table: Table, columns: list[str]) -> str | None:
    """The filled one of the shortest span: the date of an application, and not that of birth, default or export.

    None if that lies within one month.
    """
    days = {name: table.frame[name].dropna().dt.tz_localize(None).dt.normalize() for name in columns}
    spans = {name: it.max() - it.min() for name, it in days.items() if len(it) >= _MOSTLY * len(table)}
    best = min((name for name in spans if spans[name].days), key=spans.__getitem__, default=None)
    return best if best and days[best].dt.to_period("M").nunique() > 1 else None


@dataclass(frozen=True, eq=False)
class Monitor:
    """Stability is measured on every row, and performance on those whose class is known."""

    scores: Scores
    truth: np.ndarray  # -1 where it is unknown
    date: str | None
    weights: np.ndarray  # what each row stands for: 1, its count, or its survey weight
    evaluated: EvaluatedRows

    @cached_property
    def _observations(self) -> np.ndarray:
        """Stability follows those who were observed, so it takes counts and leaves a survey's weights."""
        return self.weights if self.evaluated.sampling.is_frequency else np.ones(len(self.weights))

    @cached_property
    def _odds(self) -> np.ndarray:
        return log_odds(self.scores.log_posterior, self.scores.saved.policy.focus)

    @cached_property
    def _calendar(self) -> tuple[str, list[str], np.ndarray]:
        """The kind of period, the labels of those that have rows, and each row's place among them or -1."""
        if self.date is None:
            return "month", [], np.full(len(self.truth), -1)
        dates = months_of(self.scores.table, self.date)
        months = dates[(dated := ~np.isnat(dates))].astype(int)
        fitting = (it for it, size in _PERIODS.items() if len(pd.unique(months // size)) <= _MOST_PERIODS)
        period, places = next(fitting, "year"), np.full(len(dates), -1)
        starts, places[dated] = np.unique(months - months % _PERIODS[period], return_inverse=True)
        form = {"month": "{0}-{1:02}", "quarter": "{0} Q{2}", "year": "{0}"}[period]
        return period, [form.format(1970 + it // 12, it % 12 + 1, it % 12 // 3 + 1) for it in starts], places

    @property
    def period(self) -> str:
        return self._calendar[0]

    @property
    def undated(self) -> int:
        return int((self._calendar[2] < 0).sum())

    @cached_property
    def periods(self) -> pd.DataFrame:
        """A row for each period. The AUC is undefined where so few rows could give any figure by luck."""
        _, labels, places = self._calendar
        found, saved = self._rates(places, len(labels)), self.scores.saved
        aucs = np.full((len(labels), 3), np.nan)
        for k in range(len(labels)):
            chosen = np.flatnonzero(places[self.evaluated.positions] == k)
            rows, sampling = self.evaluated.positions[chosen], self.evaluated.sampling[chosen]
            if len(np.unique(self.truth[rows])) > 1:
                posterior = self.scores.log_posterior[:, rows]
                measured = labelled_scores(
                    self.scores.table, rows, self.truth[rows], posterior, saved.classes, "", sampling
                )
                if not measured.evaluated.too_few and (ends := measured.auc_interval):
                    aucs[k] = measured.auc, *ends
        found[["auc", "auc_low", "auc_high"]] = aucs
        return found.set_axis(pd.Index(labels, name="period"))

    @cached_property
    def period_stability(self) -> pd.DataFrame | None:
        """`DevelopmentProfile.stability` for each `period`, end to end."""
        (_, labels, places), saved = self._calendar, self.scores.saved
        if saved.profile is None or not labels:
            return None
        counts = self.band_counts(places, len(labels))
        tables = {
            label: found
            for label, it in zip(labels, counts, strict=True)
            if (found := stability(saved, it, len(labels))) is not None
        }
        return pd.concat(tables, names=["period"]).reset_index("period").reset_index(drop=True)

    def band_counts(self, places: np.ndarray, periods: int) -> np.ndarray:
        """`DevelopmentProfile.count` for the rows of each period."""
        return np.hstack([self._counts(bands, places, periods) for bands in self._bands.values()])

    def bins(self, column: str | None) -> pd.DataFrame:
        """A row for each bin of a column that the profile follows, or with None of the score."""
        bands = self._bands[column]
        found, before = self._rates(self._codes(bands), len(bands.counts)), np.array(bands.counts)
        found.insert(1, "share", found["rows"] / found["rows"].sum())
        found.insert(1, "development_share", before / before.sum())
        return found.set_axis(pd.Index(self._labels(bands), name="bin"))[(before + found["rows"].to_numpy()) > 0]

    def bins_by_period(self, column: str | None) -> pd.DataFrame:
        """Each bin's share of each period's rows."""
        (_, labels, places), bands = self._calendar, self._bands[column]
        counts = self._counts(bands, places, len(labels))
        shares = pd.DataFrame(counts.T / counts.sum(axis=1).clip(min=1), self._labels(bands), labels)
        return shares[(counts.sum(axis=0) + bands.counts) > 0]

    @property
    def columns(self) -> list[str | None]:
        """The score, and then the followed columns, with those that have moved most in front."""
        found = stability(self.scores.saved, self.scores.band_counts)
        return [] if found is None else [None, *found[1:].sort_values("psi", ascending=False, kind="stable")["column"]]

    @cached_property
    def _bands(self) -> dict[str | None, Bands]:
        profile = self.scores.saved.profile
        return {bands.column: bands for bands in profile.bands} if profile else {}

    @cached_property
    def _places(self) -> dict[str, int]:
        return {feature.name: j for j, feature in enumerate(self.scores.saved.features)}

    def _codes(self, bands: Bands) -> np.ndarray:
        values, blank = self._odds, len(bands.counts) - 1
        if bands.column is not None:  # by way of the design matrix, as the profile's own values came
            j = self._places[bands.column]
            values = encode([self.scores.saved.features[j].column], [self.scores.values[j]]).decoded(0)
        if bands.edges is None:
            return np.where(values < 0, blank, values)
        return np.where(np.isnan(values), blank, bin_codes(np.nan_to_num(values), np.array(bands.edges))).astype(int)

    def _counts(self, bands: Bands, places: np.ndarray, periods: int) -> np.ndarray:
        size = len(bands.counts)
        cells = (places * size + self._codes(bands))[places >= 0]
        return np.bincount(cells, self._observations[places >= 0], periods * size).reshape(periods, size)

    def _labels(self, bands: Bands) -> list[str]:
        feature = None if bands.column is None else self.scores.saved.features[self._places[bands.column]]
        if feature and bands.edges is None:
            return [*feature.column.levels, "(blank or new)"]
        edges = np.array(bands.edges)
        if feature is None:
            texts = [
                f"{it:.2%}" if 1e-4 < it < 1 - 1e-4 else f"log-odds {odds:.3g}"
                for odds, it in zip(edges, expit(edges), strict=True)
            ]
        elif feature.source == "date":
            texts = edge_texts(np.floor(edges), dates=True)
        else:
            edges = np.exp(edges) if feature.log == "log" else np.expm1(edges) if feature.log else edges
            texts = edge_texts(_shortened(edges), dates=False)
        return [*(range_labels(texts) if texts else ["any value"]), "(blank)"]

    def _rates(self, codes: np.ndarray, size: int) -> pd.DataFrame:
        """For each set of rows: the share that is flagged, and how often the class in focus was expected and seen."""
        focus = self.scores.saved.policy.focus
        known, positive, flagged = self.truth >= 0, self.truth == focus, self.scores.predicted == focus

        def total(values: np.ndarray | bool, weights: np.ndarray = self.weights) -> pd.Series:
            return pd.Series(np.bincount(codes + 1, values * weights, size + 1)[1:])

        rows, labelled, positives = total(True), total(known), total(positive)
        is_counted = self.evaluated.sampling.is_frequency
        effective = labelled if is_counted else labelled**2 / total(known * self.weights)  # Kish's
        low, high = wilson((observed := positives / labelled).to_numpy(), effective.clip(lower=1).to_numpy())
        return pd.DataFrame(
            {
                "rows": total(True, self._observations).astype(int),
                "known": total(known, self._observations).astype(int),
                "positives": total(positive, self._observations).astype(int),
                "expected": total(known * expit(self._odds)) / labelled,
                "observed": observed,
                "observed_low": low,
                "observed_high": high,
                "flagged": total(flagged) / rows,
                "recall": total(flagged & positive) / positives,
            }
        )


def _shortened(edges: np.ndarray) -> np.ndarray:
    """To four figures, or as many as keep them apart."""
    for digits in range(4, 13):
        short = np.array([float(f"{edge:.{digits}g}") for edge in np.round(edges, 12)])
        if (np.diff(short) > 0).all():
            return short
    return edges

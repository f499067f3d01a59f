"""Whether probabilities can be taken at face value: of the rows given 30%, are 30% positive?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc, expit, logit

from engine.evaluation.metrics import percent
from engine.evaluation.rates import rates_by
from engine.evaluation.scored import HeldOutScores
from engine.evaluation.verdict import ALPHA

# Finer toward the ends, where a rare class lives and where overconfidence shows.
_EDGES = np.array([0.01, 0.03, *np.arange(1, 10) / 10, 0.97, 0.99])
_LEAST_ROWS, _HANDFUL = 20, 5
# A gap matters from 5 points, or from 1 point if the odds are also out by a factor of two.
_WIDE_GAP, _NARROW_GAP, _ODDS_FACTOR = 0.05, 0.01, 2


@dataclass(frozen=True, eq=False)
class Calibration:
    bands: pd.DataFrame  # the columns of rates_by, and the mean probability `said`
    gap: float  # the expected calibration error: the mean distance of a row's band from the diagonal
    worst: int | None  # the band most clearly off, if any is off by more than chance and by enough to matter

    def evidence(self, label: str) -> str:
        if self.worst is None:
            return ""
        band = self.bands.iloc[self.worst]
        said = "under 0.01%" if band.said < 1e-4 else "over 99.99%" if band.said > 1 - 1e-4 else percent(band.said)
        return f"Of {band.rows:,.0f} rows given {said} on average, {percent(band.rate)} are '{label}'."


def calibration(scored: HeldOutScores, focus: int) -> Calibration:
    said, evaluated = expit(scored.odds(focus)), scored.evaluated
    fine = np.searchsorted(_EDGES, said)
    codes = _merged(np.bincount(fine, minlength=len(_EDGES) + 1))[fine]
    bands = rates_by(codes, int(codes.max()) + 1, evaluated.truth == focus, evaluated.groups)
    bands["said"] = np.bincount(codes, said) / bands["rows"]
    rate, worth = bands["rate"].to_numpy(), bands["worth"].to_numpy()
    mean = bands["said"].to_numpy().clip(1e-15, 1 - 1e-15)
    # The binomial tail on the side where each band lies, two-sided and allowing for the number of bands.
    share, chance = np.where(rate > mean, [rate, mean], [1 - rate, 1 - mean])
    tails = betainc(share * worth, (1 - share) * worth + 1, chance)
    gaps = np.abs(rate - mean)
    far = (gaps >= _WIDE_GAP) | ((gaps >= _NARROW_GAP) & (np.abs(logit(rate) - logit(mean)) >= np.log(_ODDS_FACTOR)))
    off = np.flatnonzero(far & (2 * len(bands) * tails < ALPHA))
    worst = int(off[tails[off].argmin()]) if len(off) else None
    return Calibration(bands, float(gaps @ bands["rows"] / len(said)), worst)


def _merged(counts: np.ndarray) -> np.ndarray:
    """A band for each fine one, joining neighbours until each has enough rows."""
    bands, band, held = np.zeros(len(counts), np.intp), 0, 0
    for place, count in enumerate(counts):
        # A band that is large by itself takes in only a handful, so that confident rows are judged on their own.
        enough = _HANDFUL if count >= _LEAST_ROWS else _LEAST_ROWS
        if held >= enough and counts[place:].sum() >= _LEAST_ROWS:
            band, held = band + 1, 0
        bands[place], held = band, held + count
    return bands

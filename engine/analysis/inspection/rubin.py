"""Rubin's rules: one estimate, its variance and its tests, from the fits to several imputed tables."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import fdtrc


@dataclass(frozen=True, eq=False)
class Pooled:
    estimate: np.ndarray
    within: np.ndarray  # the mean of the fits' covariances
    between: np.ndarray  # the covariance of their estimates, times 1 + 1 / imputations
    imputations: int
    complete_degrees: float  # of freedom, had there been no blanks

    @classmethod
    def of(cls, estimates: np.ndarray, within: np.ndarray, complete_degrees: float) -> Self:
        """`estimates` has a row for each imputation."""
        count = len(estimates)
        between = (1 + 1 / count) * np.atleast_2d(np.cov(estimates, rowvar=False))
        return cls(estimates.mean(axis=0), within, between, count, complete_degrees)

    @property
    def covariance(self) -> np.ndarray:
        return self.within + self.between

    def _degrees(self, share: np.ndarray, between_degrees: float) -> np.ndarray:
        """Barnard and Rubin's (1999), given the share of a variance that is due to the blanks."""
        complete = self.complete_degrees
        observed = (1 - 2 / (complete + 3)) * complete * (1 - share)
        return 1 / (share**2 / between_degrees + 1 / observed)

    @np.errstate(divide="ignore", invalid="ignore")
    def degrees_and_missing_information(self, contrasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each combination of the estimates, its t distribution's degrees, and the fraction that blanks cost."""
        between, total = (((contrasts @ it) * contrasts).sum(axis=1) for it in (self.between, self.covariance))
        degrees = self._degrees(share := between / total, self.imputations - 1)
        return degrees, share + (1 - share) * 2 / (degrees + 3)

    def wald_test(self, contrasts: np.ndarray) -> tuple[float, float]:
        """That all these combinations are 0: chi-squared and p, by D1 of Li, Raghunathan and Rubin (1991)."""
        df, values = len(contrasts), contrasts @ self.estimate
        precision = np.linalg.pinv(contrasts @ self.within @ contrasts.T, hermitian=True)
        increase = np.trace(contrasts @ self.between @ contrasts.T @ precision) / df
        statistic = float(values @ precision @ values / (1 + increase))
        degrees = float(self._degrees(increase / (1 + increase), df * (self.imputations - 1)))
        if degrees <= df - 1:
            return statistic, np.nan
        # Hotelling's F, as for groups. With one combination this is the t test of its coefficient.
        return statistic, float(fdtrc(df, degrees - df + 1, statistic * (degrees - df + 1) / (df * degrees)))

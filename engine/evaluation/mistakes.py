"""One model's mistakes, row by row, beside those that its own probabilities expect."""

from dataclasses import dataclass

import numpy as np

from engine.errors import unknown
from engine.evaluation.scored import HeldOutScores
from engine.features.sampling import UNWEIGHTED, Sampling

MISTAKE_KINDS = ("errors", "misses", "alarms")


@dataclass(frozen=True, eq=False)
class Mistakes:
    at_risk: np.ndarray  # the rows that a rate is out of: all, the positive ones for misses, the others for alarms
    is_mistake: np.ndarray
    probability: np.ndarray  # the model's own probability of this mistake on each row, before its class is known
    sampling: Sampling = UNWEIGHTED

    @classmethod
    def of(cls, scored: HeldOutScores, predicted: np.ndarray, focus: int, kind: str = "errors") -> "Mistakes":
        if kind not in MISTAKE_KINDS:
            raise unknown("kind of mistake", kind, MISTAKE_KINDS)
        truth, sampling = scored.evaluated.truth, scored.evaluated.sampling
        if kind == "errors":
            of_predicted = scored.log_posterior[predicted, np.arange(len(truth))]
            return cls(np.ones(len(truth), bool), predicted != truth, -np.expm1(of_predicted), sampling)
        positive, flagged, of_focus = truth == focus, predicted == focus, scored.log_posterior[focus]
        if kind == "misses":
            return cls(positive, positive & ~flagged, np.exp(of_focus) * ~flagged, sampling)
        return cls(~positive, ~positive & flagged, -np.expm1(of_focus) * flagged, sampling)

    def __getitem__(self, rows: np.ndarray) -> "Mistakes":
        return Mistakes(self.at_risk[rows], self.is_mistake[rows], self.probability[rows], self.sampling[rows])

    def total(self, values: np.ndarray) -> float:
        """Of a value for each row, such as whether it is at risk."""
        return self.sampling.weighted(values).sum().item()

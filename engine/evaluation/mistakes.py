"""One model's mistakes, row by row, beside those that its own probabilities expect."""

from dataclasses import dataclass

import numpy as np

from engine.errors import unknown
from engine.evaluation.scored import HeldOutScores

MISTAKE_KINDS = ("errors", "misses", "alarms")


@dataclass(frozen=True, eq=False)
class Mistakes:
    at_risk: np.ndarray  # the rows that a rate is out of: all, the positive ones for misses, the others for alarms
    made: np.ndarray
    chance: np.ndarray  # the model's own probability of this mistake on each row, before its class is known

    @classmethod
    def of(cls, scored: HeldOutScores, predicted: np.ndarray, focus: int, kind: str = "errors") -> "Mistakes":
        if kind not in MISTAKE_KINDS:
            raise unknown("kind of mistake", kind, MISTAKE_KINDS)
        truth = scored.evaluated.truth
        if kind == "errors":
            of_predicted = scored.log_posterior[predicted, np.arange(len(truth))]
            return cls(np.ones(len(truth), bool), predicted != truth, -np.expm1(of_predicted))
        positive, flagged, of_focus = truth == focus, predicted == focus, scored.log_posterior[focus]
        if kind == "misses":
            return cls(positive, positive & ~flagged, np.exp(of_focus) * ~flagged)
        return cls(~positive, ~positive & flagged, -np.expm1(of_focus) * flagged)

    def __getitem__(self, rows: np.ndarray) -> "Mistakes":
        return Mistakes(self.at_risk[rows], self.made[rows], self.chance[rows])

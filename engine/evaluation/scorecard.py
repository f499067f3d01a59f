"""Former names of gains.py."""

from engine.evaluation.gains import GainsTable as Scorecard
from engine.evaluation.gains import gains_table as scorecard

__all__ = ["Scorecard", "scorecard"]

"""Scores for the development rows of a test file or a split in time, from which a threshold is chosen."""

from engine.analysis.compare import development_scores

__all__ = ["development_scores"]

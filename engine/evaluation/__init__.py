"""Splits, metrics, curves, thresholds, uncertainty, slices and diagnostics."""

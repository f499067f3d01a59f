"""Credit scoring: bins with weight of evidence, a points scorecard, and population stability."""

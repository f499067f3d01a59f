"""Simulated classes, for which the Bayes classifier is known, and experiments that measure the models against it."""

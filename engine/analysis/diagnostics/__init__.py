"""Checks of what the four models assume, each with a test, an effect size and the numbers behind its picture."""

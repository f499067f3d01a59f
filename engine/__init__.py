"""Fourfold without a browser."""

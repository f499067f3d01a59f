"""Sharing, and the team review."""

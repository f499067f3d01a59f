"""Bytes to a typed table, and a typed table to a design matrix."""

"""The fourfold command."""

from engine.cli.main import main

__all__ = ["main"]

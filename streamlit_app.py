"""Fourfold: navigation only."""

from ui.navigation import navigation
from ui.remedies import guarded

with guarded():
    navigation().run()

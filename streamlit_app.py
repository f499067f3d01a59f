"""Fourfold: navigation only."""

from ui.navigation import navigation

navigation().run()

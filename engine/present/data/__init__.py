"""The Data page's sections, and the arrangement of the sidebar's options."""

from engine.present.data.options import PREPARATION, SHARED, option_groups

__all__ = ["PREPARATION", "SHARED", "option_groups"]

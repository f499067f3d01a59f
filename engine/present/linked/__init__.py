"""The linked views, which the browser draws and moves by itself: boundaries, errors, ROC curves and matrices."""

from engine.present.linked.boundary import NO_AXIS, BoundaryView, boundary_panel
from engine.present.linked.panels import Panel, empty_panel
from engine.present.linked.views import linked_views, threshold_stops

__all__ = ["NO_AXIS", "BoundaryView", "Panel", "boundary_panel", "empty_panel", "linked_views", "threshold_stops"]

"""Make the cells of a heat map answer to a click."""

from collections.abc import Sequence

import numpy as np

from engine.present.charts.style import Figure


def add_click_targets(figure: Figure, x: np.ndarray, y: np.ndarray, hover: Sequence[str]) -> None:
    """Unseen points, of which the nearest takes any hover or click."""
    figure.add_scatter(
        x=x.tolist(),
        y=y.tolist(),
        mode="markers",
        name="Cells",
        marker={"color": "rgba(0,0,0,0)", "size": 8},
        hovertext=list(hover),
        hovertemplate="%{hovertext}<extra></extra>",
        hoverlabel={"bgcolor": "#31333F", "font": {"color": "white"}},
        showlegend=False,
    )
    figure.update_layout(hovermode="closest", hoverdistance=-1)

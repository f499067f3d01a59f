"""Round cut points for a number, the bins that they make, and their labels."""

from itertools import pairwise

import numpy as np

from engine.errors import format_numbers

BLANK = "(blank)"


def range_labels(edges: list[str]) -> list[str]:
    """The stretches that some edges cut the numbers into."""
    return [f"up to {edges[0]}", *(f"over {low}, up to {high}" for low, high in pairwise(edges)), f"over {edges[-1]}"]


def bin_codes(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many edges lie below each value, and a last code for blanks. With few edges this beats a binary search."""
    codes: np.ndarray = np.zeros(len(values), np.uint8 if len(edges) < 255 else np.uint16)
    for edge in edges:
        codes += (values > edge).view(np.uint8)
    codes[~np.isfinite(values)] = len(edges) + 1
    return codes


def edge_texts(edges: np.ndarray, dates: bool) -> list[str]:
    if dates:
        moments = np.datetime64("1970-01-01") + np.rint(edges * 86_400).astype("timedelta64[s]")
        return [str(moment).removesuffix("T00:00:00") for moment in moments]
    years = len(edges) and edges[0] >= 1800 and edges[-1] <= 2200
    return [text.replace(",", "" if years else ",") for text in format_numbers(edges, 12)]


def round_edges(quantiles: np.ndarray, whole: bool) -> np.ndarray:
    """Each quantile but the greatest, rounded to a power of ten that is no more than twice the gap to a neighbour."""
    distinct = np.unique(quantiles)
    gaps = np.diff(distinct / 2)
    room = np.minimum(gaps, np.concatenate([gaps[:1], gaps[:-1]]))
    digits = -np.floor(np.log10(np.maximum(room, 1e-300)) + np.log10(4)).astype(int)
    inner = set(quantiles[1:-1].tolist())
    rounded = [
        round(float(value), min(int(places), 0) if whole else int(places))
        for value, places in zip(distinct[:-1], digits, strict=True)
        if value in inner or len(distinct) == 2
    ]
    return np.unique(rounded)

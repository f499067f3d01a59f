"""Results that differ from the release's on purpose, each with its reason. One that excuses nothing fails its test."""

from typing import NamedTuple


class Correction(NamedTuple):
    cases: tuple[str, ...]  # named one by one
    paths: str  # a regular expression for the start of a path in their answers, such as json.models.lda.intervals
    reason: str


CORRECTIONS: list[Correction] = [
    Correction(
        ("time",),
        r"json\.models\.\w+\.importance\.\d+\.(lower|upper|p_value)",
        "Importance put rows of equal time into stretches by class. It now uses the stretches of every other interval.",
    ),
    Correction(
        ("goal of recall", "goal in groups"),
        r"json\.goal\.best",
        "A model that misses the goal could be listed ahead of one that ties with it and meets the goal.",
    ),
    Correction(
        ("wide with a test table",),
        r"json\.verdict\.(outcome|leader|contenders|method|pairs)",
        "A verdict was given on fewer than ten test rows of a class.",
    ),
]

# A change that moves every figure of a case a little is undone for the comparison, so that it excuses nothing else.
UNDONE = {
    # A tuned curve's first and last knots were the least and the greatest value of its column.
    "engine.features.curves.ends_moved_outward": lambda knots, ordered: knots,
    # A saved model held each column's exact range, so a row just outside it was warned of.
    "engine.scoring.model.rounded_outward": lambda low, high: (low, high),
}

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
]

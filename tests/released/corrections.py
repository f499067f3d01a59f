"""Results that differ from the release's on purpose, each with its reason."""

from typing import NamedTuple


class Correction(NamedTuple):
    cases: str  # a regular expression for the whole name of a case
    paths: str  # and one for the start of a path in its answer, such as json.models.lda.intervals
    reason: str


CORRECTIONS: list[Correction] = []

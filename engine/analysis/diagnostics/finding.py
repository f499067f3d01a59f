"""What a check concludes."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Detail = TypeVar("Detail")

# A flag needs a p-value this small and an effect that matters, so neither luck nor a huge sample raises one alone.
LEVEL = 0.01
FLAGGED, QUIET, SKIPPED = "flagged", "quiet", "not_applicable"


@dataclass(frozen=True, eq=False)
class Finding(Generic[Detail]):
    """Quiet means that no departure was shown, which few rows also bring about. Skipped is not passed."""

    status: str
    summary: str  # a sentence without its full stop, in the user's names
    effect: float | None = None
    p_value: float | None = None
    detail: Detail | None = None

    @property
    def flagged(self) -> bool:
        return self.status == FLAGGED

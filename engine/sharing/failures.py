"""The failures of the review store that a caller can tell apart."""

from engine.errors import FourfoldError


class ReviewGoneError(FourfoldError):
    """A whole link that leads nowhere. `reason` is "deleted", "expired" or "unknown"."""

    def __init__(self, message: str, reason: str = "unknown") -> None:
        super().__init__(message)
        self.reason = reason


class DatabaseUnavailableError(FourfoldError):
    """The database is down, full or misconfigured. The user did nothing wrong, and can try the same thing again."""

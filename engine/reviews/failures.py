"""The failures of the review store that a caller can tell apart."""

from engine.errors import FourfoldError


class ReviewGoneError(FourfoldError):
    """A whole link that leads nowhere: its review was deleted, has expired or was never here."""


class VersionGoneError(FourfoldError):
    """The review is there, but not this version of it. `newest` is the number of its latest."""

    def __init__(self, message: str, newest: int) -> None:
        super().__init__(message)
        self.newest = newest


class AccessRefusedError(FourfoldError):
    """The visitor is not among those who may open this. Signing in, or with another account, may help."""


class DatabaseUnavailableError(FourfoldError):
    """The database is down, full or misconfigured. The user did nothing wrong, and can try the same thing again.

    `diagnosis` is for whoever runs the app. Like the message, it holds no host, user or password.
    """

    def __init__(self, message: str, diagnosis: str = "") -> None:
        super().__init__(message)
        self.diagnosis = diagnosis or message

"""What a review is made of."""

import hashlib
import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, Field
from typing_extensions import TypedDict  # pydantic cannot read the standard one before Python 3.12

from engine.errors import FourfoldError
from engine.models.registry import MODELS
from engine.settings import Settings
from engine.sharing.checks import Record, one_of, text
from engine.sharing.view import View
from engine.version import __version__

MAX_TITLE_LENGTH = 200
MAX_SUMMARY_LENGTH = 5_000
MAX_NAME_LENGTH = 80
MAX_COMMENT_LENGTH = 4_000

_DATA_GONE = {
    "deleted": "The data is gone: this snapshot was reshared from a review that its author has deleted.",
    "expired": "The data is gone: this snapshot was reshared from a review that has expired.",
    "absent": "There is no data: this review was made from a bundle that held none.",
}

_Model = Annotated[str, one_of("model", MODELS)]
_Figure = Annotated[float, AfterValidator(lambda value: value if math.isfinite(value) else None)]
_Time = Annotated[AwareDatetime, AfterValidator(lambda time: time.astimezone(UTC))]


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def fingerprint(data: bytes) -> str:
    """What identifies an uploaded file: the SHA-256 of its bytes, in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


class Headline(TypedDict):
    """The figures as they were when shared. `models` maps each model to its metrics, which are None if undefined."""

    verdict: str
    rows: int
    target: str
    models: dict[_Model, dict[str, _Figure | None]]


class Snapshot(Record):
    """A fixed analysis, without its tables.

    `files` names the uploaded file and then the test file, if any. `fingerprints` holds their `fingerprint`s in the
    same order: a settings-only link needs them, and a link with data may carry them for those reshared from it.
    """

    title: Annotated[str, text("title", MAX_TITLE_LENGTH)]
    view: View
    headline: Headline
    summary: Annotated[str, text("summary", MAX_SUMMARY_LENGTH, needed=False)] = ""
    author: Annotated[str, text("name", MAX_NAME_LENGTH, needed=False)] = ""
    files: tuple[Annotated[str, text("file name", 500, needed=False)], ...] = Field(default=(), max_length=2)
    fingerprints: tuple[Annotated[str, Field(pattern="^[0-9a-f]{64}$")], ...] = Field(default=(), max_length=2)
    version: Annotated[str, text("version", MAX_NAME_LENGTH)] = __version__  # Fourfold's
    created: _Time = Field(default_factory=now)

    def check_file(self, digest: str, *, test: bool = False) -> None:
        """Raise FourfoldError unless this is the fingerprint of the author's file, or with `test` their test file."""
        place = int(test)
        if self.fingerprints[place : place + 1] != (digest,):
            name = "".join(f", '{name}'" for name in self.files[place : place + 1] if name)
            raise FourfoldError(
                f"This is not the file that the review was made from{name}. Any change counts, even saving it again. "
                "Ask the author for the exact file."
            )


class Entry(Record):
    """Something that a person adds to a review."""

    name: Annotated[str, text("name", MAX_NAME_LENGTH)]
    created: _Time = Field(default_factory=now)


class Comment(Entry):
    """A remark, with the view that it was made on."""

    text: Annotated[str, text("comment", MAX_COMMENT_LENGTH)]
    view: View


class Decision(Entry):
    """The model that a team chose, and why. `threshold` is None when there are more than two classes."""

    model: _Model
    threshold: Annotated[float, AfterValidator(Settings.threshold.check)] | None = None
    reason: Annotated[str, text("reason", MAX_COMMENT_LENGTH)]


@dataclass(frozen=True)
class Review:
    """A stored snapshot and what has been said about it, oldest first.

    `data` says where the table comes from:
        "stored"    Store.tables gives it, and `digest` is a key to cache it under
        "sample"    the snapshot's view names it
        "file"      the recipient uploads it, and Snapshot.check_file checks it
        "deleted", "expired" or "absent"    nowhere, and `data_gone` says why
    """

    snapshot: Snapshot
    data: str
    digest: str | None
    expires: datetime | None
    comments: tuple[Comment, ...]
    decisions: tuple[Decision, ...]
    revision: int  # what Store.poll gave when this was read

    @property
    def decision(self) -> Decision | None:
        """The decision in force: the latest."""
        return self.decisions[-1] if self.decisions else None

    @property
    def data_gone(self) -> str | None:
        return _DATA_GONE.get(self.data)

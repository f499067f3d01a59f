"""What a review is made of."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AwareDatetime, Field, model_validator
from typing_extensions import TypedDict  # pydantic cannot read the standard one before Python 3.12

from engine.errors import FourfoldError, Note
from engine.models.registry import MODELS
from engine.reviews.access import MAX_NAME_LENGTH, Audience, Signature
from engine.reviews.checks import Record, one_of, text
from engine.reviews.links import StoredLink
from engine.reviews.view import View
from engine.settings import Settings
from engine.version import __version__

MAX_LENGTHS = {"title": 200, "summary": 5_000, "name": MAX_NAME_LENGTH, "comment": 4_000}

_DATA_GONE = {
    "deleted": "The data is gone: this version was reshared from a review that its author has deleted.",
    "expired": "The data is gone: this version was reshared from a review that has expired.",
    "restricted": "The data is not open to you: this version was reshared from a review that you cannot open.",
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

    title: Annotated[str, text("title", MAX_LENGTHS["title"])]
    view: View
    headline: Headline
    summary: Annotated[str, text("summary", MAX_LENGTHS["summary"], needed=False)] = ""
    author: Annotated[str, text("name", MAX_NAME_LENGTH, needed=False)] = ""
    files: tuple[Annotated[str, text("file name", 500, needed=False)], ...] = Field(default=(), max_length=2)
    fingerprints: tuple[Annotated[str, Field(pattern="^[0-9a-f]{64}$")], ...] = Field(default=(), max_length=2)
    version: Annotated[str, text("version", MAX_NAME_LENGTH)] = __version__  # Fourfold's
    created: _Time = Field(default_factory=now)
    signature: Signature | None = None

    @property
    def is_from_this_release(self) -> bool:
        return self.version == __version__

    def check_file(self, digest: str, *, test: bool = False) -> None:
        """Raise FourfoldError unless this is the fingerprint of the author's file, or with `test` their test file."""
        place = int(test)
        if self.fingerprints[place : place + 1] != (digest,):
            name = "".join(f", '{name}'" for name in self.files[place : place + 1] if name)
            raise FourfoldError(
                f"This is not the file that the review was made from{name}. Any change counts, even saving it again. "
                "Ask the author for the exact file.",
                code="wrong_file",
            )


class Entry(Record):
    """Something that a person adds to a review."""

    name: Annotated[str, text("name", MAX_NAME_LENGTH)]
    created: _Time = Field(default_factory=now)
    signature: Signature | None = None

    @property
    def person(self) -> tuple[str, str]:
        """Equal for the entries of one person, as far as can be told."""
        return ("account", self.signature.account) if self.signature else ("name", self.name.strip().casefold())

    def repeats(self, other: "Entry") -> bool:
        """Whether the two differ in nothing but their time."""
        return self.replace(created=other.created) == other


class Comment(Entry):
    """A remark, with the view that it was made on. A withdrawn one keeps its place, its name and its time only."""

    text: Annotated[str, text("comment", MAX_LENGTHS["comment"], needed=False)]
    view: View
    withdrawn_by: Literal["writer", "author"] | None = None  # "author" is the review's

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if not self.withdrawn_by and not self.text.strip():
            raise FourfoldError("The comment is empty. Write one and try again.")
        return self


class SignOff(Entry):
    """A colleague's approval of a decision, or its sending back."""

    approved: bool
    note: Annotated[str, text("note", MAX_LENGTHS["comment"], needed=False)] = ""

    @model_validator(mode="after")
    def _has_a_reason(self) -> Self:
        if not self.approved and not self.note.strip():
            raise FourfoldError("Say why you send the decision back, so that it can be put right.")
        return self


class Decision(Entry):
    """The model that a team chose, and why. `threshold` is None when there are more than two classes, or each row
    has its own. `fingerprint` is the saved model's: None before format 3, and where its maker had no data to fit it.
    """

    model: _Model
    fingerprint: Annotated[str, Field(pattern="^[0-9a-f]{8}$")] | None = None
    threshold: Annotated[float, AfterValidator(Settings.threshold.check)] | None = None
    reason: Annotated[str, text("reason", MAX_LENGTHS["comment"])]
    sign_offs: tuple[SignOff, ...] = ()

    @property
    def status(self) -> str:
        """One of "open", "approved" and "sent back". Each person's last word counts, and one objection is enough."""
        last_words = {sign_off.person: sign_off.approved for sign_off in self.sign_offs}
        return "open" if not last_words else "approved" if all(last_words.values()) else "sent back"

    def check_sign_off(self, sign_off: SignOff) -> None:
        if self.signature and not self.signature.copied and not sign_off.signature:
            raise FourfoldError("This decision was made by someone who signed in. Sign in to answer it.")
        same_name = self.name.strip().casefold() == sign_off.name.strip().casefold()
        if sign_off.person == self.person or (same_name and not (self.signature and sign_off.signature)):
            raise FourfoldError("A decision is approved or sent back by a colleague, and not by whoever made it.")


@dataclass(frozen=True)
class Review:
    """One version of a review, and what has been said about that version, oldest first.

    `data` says where the table comes from:
        "stored"    Store.tables gives it, and `digest` is a key to cache it under
        "sample"    the snapshot's view names it
        "file"      the recipient uploads it, and Snapshot.check_file checks it
        any other   nowhere, and `data_gone` says why
    """

    snapshot: Snapshot
    data: str
    digest: str | None = None
    expires: datetime | None = None
    comments: tuple[Comment, ...] = ()
    decisions: tuple[Decision, ...] = ()
    revision: int = 0  # what Store.poll gave when this was read
    number: int = 1  # of this version
    history: Mapping[int, Snapshot] = field(default_factory=dict)  # every version by its number, oldest first
    notes: tuple[Note, ...] = ()  # on what could not be read
    audience: Audience = field(default_factory=Audience)  # only an author is told who is invited
    authorship: str | None = None  # "account" or "browser", if by that the visitor is known as an author
    reshares: int = 0  # for an author: how many other reviews hold this one's data
    own_comments: frozenset[int] = frozenset()  # the places, in `comments`, of those that the visitor wrote
    decided: Mapping[int, Decision] = field(default_factory=dict)  # the latest decision of each version that has one
    # For an author: those that they last chose to share, if they have shared any data. All others are withheld.
    shared_columns: frozenset[str] | None = None
    private_source: bool = False  # whether it was reshared from a review that is not open to everyone with the link

    @property
    def decision(self) -> Decision | None:
        """The latest, which replaces any before it. Its `status` says whether it was approved or sent back."""
        return self.decisions[-1] if self.decisions else None

    @property
    def last_decided_version(self) -> int | None:
        """The nearest earlier version that has a decision."""
        return max((number for number in self.decided if number < self.number), default=None)

    @property
    def newest(self) -> int:
        return max(self.history, default=self.number)

    @property
    def data_gone(self) -> str | None:
        return _DATA_GONE.get(self.data)


@dataclass(frozen=True)
class ListedReview:
    """A line of "My reviews". `role` is "author", "invited" or "contributor"."""

    link: StoredLink  # to the newest version
    snapshot: Snapshot
    role: str

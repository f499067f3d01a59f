"""What a review is made of. Each record checks itself, since it may have come from a stranger's bundle."""

import hashlib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from numbers import Integral, Real
from typing import Any, ClassVar, Self

from engine.errors import FourfoldError, unknown
from engine.models.registry import MODELS
from engine.settings import Settings
from engine.sharing.view import View
from engine.version import __version__

MAX_TITLE_LENGTH = 200
MAX_SUMMARY_LENGTH = 5_000
MAX_NAME_LENGTH = 80
MAX_COMMENT_LENGTH = 4_000
MAX_FILE_NAME_LENGTH = 500

_DATA_GONE = {
    "deleted": "The data is gone: this snapshot was reshared from a review that its author has deleted.",
    "expired": "The data is gone: this snapshot was reshared from a review that has expired.",
    "absent": "There is no data: this review was made from a bundle that held none.",
}


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def fingerprint(data: bytes) -> str:
    """What identifies an uploaded file: the SHA-256 of its bytes, in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


class _Record:
    """A dataclass whose fields are JSON values, but for `view` and `created`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        values["created"] = values["created"].isoformat()
        return values | ({"view": values["view"].to_dict()} if "view" in values else {})

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        known = {item.name: values[item.name] for item in fields(cls) if item.name in values}
        known["created"] = datetime.fromisoformat(values["created"]).astimezone(UTC)
        if "view" in known:
            known["view"] = View.from_dict(known["view"])
        return cls(**known)


@dataclass(frozen=True)
class Snapshot(_Record):
    """A fixed analysis, without its tables.

    `headline` is {"verdict": str, "rows": int, "target": str, "models": {model: {metric: number or None}}}.
    `files` names the uploaded file and then the test file, if any. `fingerprints` holds their `fingerprint`s in the
    same order: a settings-only link needs them, and a link with data may carry them for those reshared from it.
    """

    title: str
    view: View
    headline: Mapping[str, Any]
    summary: str = ""
    author: str = ""
    files: tuple[str, ...] = ()
    fingerprints: tuple[str, ...] = ()
    version: str = __version__
    created: datetime = field(default_factory=now)

    def __post_init__(self) -> None:
        _check_text("title", self.title, MAX_TITLE_LENGTH)
        _check_text("summary", self.summary, MAX_SUMMARY_LENGTH, needed=False)
        _check_text("name", self.author, MAX_NAME_LENGTH, needed=False)
        _check_text("version", self.version, MAX_NAME_LENGTH)
        for name in ("files", "fingerprints"):
            values = getattr(self, name)
            if not isinstance(values, tuple | list) or len(values) > 2:
                raise FourfoldError(f"A snapshot's {name} must be a list of at most two: the table and its test table.")
            object.__setattr__(self, name, tuple(values))
        for name in self.files:
            _check_text("file name", name, MAX_FILE_NAME_LENGTH, needed=False)
        if not all(isinstance(value, str) and re.fullmatch("[0-9a-f]{64}", value) for value in self.fingerprints):
            raise FourfoldError("A file's fingerprint must be its SHA-256 in hexadecimal.")
        object.__setattr__(self, "headline", _checked_headline(self.headline))

    def check_file(self, digest: str, *, test: bool = False) -> None:
        """Raise FourfoldError unless this is the fingerprint of the author's file, or with `test` their test file."""
        place = int(test)
        if self.fingerprints[place : place + 1] != (digest,):
            name = "".join(f", '{name}'" for name in self.files[place : place + 1] if name)
            raise FourfoldError(
                f"This is not the file that the review was made from{name}. Any change counts, even saving it again. "
                "Ask the author for the exact file."
            )


@dataclass(frozen=True)
class Comment(_Record):
    """A remark, with the view that it was made on."""

    name: str
    text: str
    view: View
    created: datetime = field(default_factory=now)

    def __post_init__(self) -> None:
        _check_text("name", self.name, MAX_NAME_LENGTH)
        _check_text("comment", self.text, MAX_COMMENT_LENGTH)


@dataclass(frozen=True)
class Decision(_Record):
    """The model that a team chose, and why. `threshold` is None when there are more than two classes."""

    name: str
    model: str
    threshold: float | None
    reason: str
    created: datetime = field(default_factory=now)

    def __post_init__(self) -> None:
        _check_text("name", self.name, MAX_NAME_LENGTH)
        _check_text("reason", self.reason, MAX_COMMENT_LENGTH)
        if self.model not in MODELS:
            raise unknown("model", self.model, MODELS)
        if self.threshold is not None:
            object.__setattr__(self, "threshold", Settings(threshold=self.threshold).threshold)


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


def _check_text(what: str, value: object, most: int, *, needed: bool = True) -> None:
    if not isinstance(value, str):
        raise FourfoldError(f"The {what} must be text.")
    if needed and not value.strip():
        raise FourfoldError(f"The {what} is empty. Write one and try again.")
    if len(value) > most:
        raise FourfoldError(f"The {what} has {len(value):,} characters and the limit is {most:,}. Shorten it.")


def _checked_headline(headline: Any) -> dict[str, Any]:
    """A copy that holds plain JSON values only."""
    match headline:
        case {
            "verdict": str(verdict),
            "rows": Integral() as rows,
            "target": str(target),
            "models": Mapping() as models,
        }:
            if all(key in MODELS and isinstance(metrics, Mapping) for key, metrics in models.items()):
                plain = {key: {str(name): _metric(value) for name, value in models[key].items()} for key in models}
                return {"verdict": verdict, "rows": int(rows), "target": target, "models": plain}
    raise FourfoldError("A snapshot's headline must hold its verdict, rows, target and each model's metrics.")


def _metric(value: Any) -> float | None:
    if value is not None and not isinstance(value, Real):
        raise FourfoldError("Each metric in a snapshot's headline must be a number, or None if it is undefined.")
    return float(value) if value is not None and math.isfinite(value) else None

"""Unguessable tokens, and the check values that tell a damaged link from a whole one."""

import base64
import hashlib
import re
import secrets

from engine.errors import FourfoldError
from engine.version import __version__

LINK_FORMAT = 1
_CHECK_LENGTH = 6


def damaged_link() -> FourfoldError:
    return FourfoldError(
        "This link is incomplete or has been edited, so it would not show what its sender saw. "
        "Copy the whole link again, or ask for a new one.",
        code="damaged_link",
    )


def newer_link() -> FourfoldError:
    return FourfoldError(
        f"This link was made by a newer version of Fourfold than this one ({__version__}). "
        "Open it where it was made, or update Fourfold."
    )


def checksum(text: str) -> str:
    """Thirty bits that change when `text` does. They catch accidents, and are no signature."""
    return _base32(hashlib.sha256(text.encode()).digest())[:_CHECK_LENGTH]


def without_format(text: str) -> str:
    """What follows the format number in "1.k3f9ab", if this version reads that format."""
    parts = re.fullmatch(r"([1-9][0-9]{0,3})\.(.*)", text)
    if not parts:
        raise damaged_link()
    if int(parts[1]) > LINK_FORMAT:
        raise newer_link()
    return parts[2]


def new_token() -> str:
    """The format, 160 random bits and their check value."""
    body = _base32(secrets.token_bytes(20))
    return f"{LINK_FORMAT}.{body}{checksum(body)}"


def check_token(token: str) -> None:
    """Refuse a token that was cut short or mistyped, without asking any database."""
    parts = re.fullmatch(r"([a-z2-7]{32})(.*)", without_format(token))
    if not parts or parts[2] != checksum(parts[1]):
        raise damaged_link()


def token_hash(token: str) -> str:
    """What the database keeps in a token's place. A token is too random to need a salt or a slow hash."""
    check_token(token)
    return hashlib.sha256(token.encode()).hexdigest()


def _base32(data: bytes) -> str:
    # Base 32 has no punctuation for a mail or chat program to trim, or to read as emphasis.
    return base64.b32encode(data).decode().lower()

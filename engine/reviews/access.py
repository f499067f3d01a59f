"""Who a visitor is, and who may open a review."""

import hashlib
import json
import logging
import re
import string
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from engine.errors import FourfoldError
from engine.reviews.checks import Record
from engine.reviews.failures import AccessRefusedError

SIGN_IN_VARIABLE = "FOURFOLD_REQUIRE_SIGN_IN"
MAX_NAME_LENGTH = 80
MAX_INVITED = 500

# The second is Microsoft Entra ID's, which does not send the standard one, and sends true or "1".
_VERIFIED_CLAIMS = ("email_verified", "xms_edov")
# What a mail program puts before <address>: a name in quotes, "Surname, Name" or "Name".
_DISPLAY_NAME = re.compile(r'(?<![^\s,;])(?:"[^"]{0,200}" *|(?:[^.@,;<>\n]{1,100},)?[^@,;<>\n]{0,100})<')
_ADDRESS_OR_DOMAIN = re.compile(r"[^@\s<>,;]{0,64}@[\w-]{1,63}(\.[\w-]{1,63}){1,8}")
# str.lower would turn some other letters, such as the Kelvin sign, into those of someone else's address.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def member_key(*parts: str) -> str:
    """What the database keeps in place of an account, a browser or an invited address."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Signature(Record):
    """The mark of a name that came from a sign-in provider, and was not typed."""

    account: Annotated[str, Field(max_length=64)]
    address: Annotated[str, Field(max_length=700)] | None = None  # only if it was verified
    copied: bool = False  # it came in a bundle, which anyone can edit


async def complete_claims(
    claims: Mapping[str, Any], ask_userinfo: Callable[[], Awaitable[Mapping[str, Any]]]
) -> Mapping[str, Any]:
    """An ID token's claims. If they are silent on whether the address is verified, as Okta's are, UserInfo is asked.

    Its answer counts only for the same subject (OpenID Connect Core, 5.3.2), and for the address that it gives itself.
    """
    if any(claim in claims for claim in _VERIFIED_CLAIMS):
        return claims
    try:
        userinfo = await ask_userinfo()
    except Exception as error:  # the visitor is signed in all the same, without a verified address
        logging.getLogger("fourfold").warning("The provider's UserInfo endpoint failed: %s.", type(error).__name__)
        return claims
    if userinfo.get("sub") != claims["sub"] or not userinfo.keys() >= {"email", "email_verified"}:
        return claims
    return {**claims, **{name: userinfo[name] for name in ("email", "email_verified", "name") if name in userinfo}}


@dataclass(frozen=True)
class Account:
    """Someone who has signed in. `address` is None unless the provider has verified it."""

    key: str
    name: str
    address: str | None

    @classmethod
    def from_claims(cls, claims: Mapping[str, Any]) -> "Account":
        """An account is its issuer and subject (OpenID Connect Core, 5.7): names and addresses can change hands."""
        verified = any(str(claims.get(claim)).lower() in ("true", "1") for claim in _VERIFIED_CLAIMS)
        address = str(claims.get("email") or "").translate(_ASCII_LOWER)
        trusted = address if verified and address[:1] != "@" and _ADDRESS_OR_DOMAIN.fullmatch(address) else None
        name = str(claims.get("name") or "").strip() or trusted or "Unnamed account"
        return cls(member_key("account", str(claims["iss"]), str(claims["sub"])), name[:MAX_NAME_LENGTH], trusted)

    @property
    def signature(self) -> Signature:
        return Signature(account=self.key, address=self.address)

    @property
    def invitable_as(self) -> tuple[str, ...]:
        """The address, and its domain as '@domain'."""
        return (self.address, self.address[self.address.index("@") :]) if self.address else ()


@dataclass(frozen=True)
class Visitor:
    """Whoever is using the store. `browser` is a secret that their browser keeps, by which an author is known again."""

    account: Account | None = None
    browser: str | None = field(default=None, repr=False)

    @property
    def browser_key(self) -> str | None:
        return member_key("browser", self.browser) if self.browser else None

    @property
    def keys(self) -> list[str]:
        """Those under which they can be an author, the account first."""
        return [key for key in (self.account.key if self.account else None, self.browser_key) if key]


def _invitees(written: tuple[str, ...]) -> tuple[str, ...]:
    if len(written) > MAX_INVITED:
        raise FourfoldError(f"At most {MAX_INVITED} addresses can be invited, not {len(written):,}. Invite a domain.")
    invitees = [each.translate(_ASCII_LOWER) for each in written]
    for given, invitee in zip(written, invitees, strict=True):
        if not _ADDRESS_OR_DOMAIN.fullmatch(invitee):
            raise FourfoldError(
                f"'{given}' is not an email address. Write name@example.org for one person, "
                "or @example.org for everyone with an address there."
            )
    return tuple(dict.fromkeys(invitees))


def _items(written: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,;<>]+", _DISPLAY_NAME.sub(" ", written).replace("mailto:", "")))


class Audience(Record):
    """Anyone with the link, anyone signed in, or the `invited` addresses and domains (written '@domain')."""

    kind: Literal["link", "signed_in", "invited"] = "link"
    invited: Annotated[tuple[str, ...], AfterValidator(_invitees)] = ()

    @classmethod
    def inviting(cls, written: str) -> "Audience":
        """From a list as people type it, or as a mail program copies it: 'Name <address>; Name <address>'.

        A domain needs its @, since nothing else tells it from a name such as bob.lee.
        """
        return cls(kind="invited", invited=_items(written))

    @classmethod
    def required_by_host(cls, configured: object) -> "Audience":
        """Who may use the app at all, given FOURFOLD_REQUIRE_SIGN_IN: no, yes, or addresses and domains."""
        written = ",".join(map(str, configured)) if isinstance(configured, list) else str(configured or "").strip()
        if written.lower() in ("", "no", "false", "0"):
            return cls()
        if written.lower() in ("yes", "true", "1"):
            return cls(kind="signed_in")
        try:
            return cls(kind="invited", invited=tuple(each if "@" in each else f"@{each}" for each in _items(written)))
        except FourfoldError as error:
            raise FourfoldError(f"{SIGN_IN_VARIABLE} must be yes, no, or addresses and domains. {error.text}") from None

    def admits(self, account: Account | None) -> bool:
        if self.kind == "link" or account is None:
            return self.kind == "link"
        return self.kind == "signed_in" or any(each in self.invited for each in account.invitable_as)

    def require(self, account: Account | None, what: str = "link") -> None:
        """The refusal speaks of the visitor alone, so it tells them nothing of what they were refused."""
        if self.admits(account):
            return
        if account is None:
            raise AccessRefusedError(f"Sign in to open this {what}.")
        if account.address is None:
            raise AccessRefusedError(
                f"This {what} is not open to your account, whose email address has not been verified. "
                "Verify it with your sign-in provider, then sign in again."
            )
        raise AccessRefusedError(
            f"This {what} is not open to {account.address}. Ask to be invited, or sign in with another account."
        )

"""Check what a host has configured, without changing anything or repeating a secret."""

import json
import tomllib
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import urlopen

from engine.errors import FourfoldError, counted, joined
from engine.reviews.access import SIGN_IN_VARIABLE, Audience

_PROVIDER_KEYS = ("client_id", "client_secret", "server_metadata_url")
_SHORTEST_COOKIE_SECRET = 32
_PROVIDER_SECONDS = 10


def read_utf8(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except OSError as error:
        raise FourfoldError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FourfoldError(f"{path} is not UTF-8 text (at line {line}). Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    """As strictly as Streamlit does. The error gives the line, and never its value."""
    text = read_utf8(path)
    if text.startswith("\ufeff"):
        raise FourfoldError(f"{path} begins with a byte-order mark (at line 1). Save it as UTF-8 without one.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise FourfoldError(f"{path} is not valid TOML: {error}. Text needs quotes around it.") from None


def describe_sign_in(auth: Mapping[str, Any] | None, required: object) -> str:
    """`auth` is that section of the secrets, and `required` is FOURFOLD_REQUIRE_SIGN_IN. A fault is raised."""
    app_audience = Audience.required_by_host(required)
    if not auth:
        if app_audience.kind != "link":
            raise FourfoldError(
                f"{SIGN_IN_VARIABLE} is set, but the secrets have no [auth] section. Nobody can get in."
            )
        return "Not configured. Anyone with a review's link can open it."
    _require(auth, ("redirect_uri", "cookie_secret"), "[auth]")
    if SIGN_IN_VARIABLE in auth:
        raise FourfoldError(f"{SIGN_IN_VARIABLE} stands under [auth], where it does nothing. Move it above that line.")
    if not str(auth["redirect_uri"]).endswith("/oauth2callback"):
        raise FourfoldError("redirect_uri in [auth] must be the app's address followed by /oauth2callback.")
    if len(str(auth["cookie_secret"])) < _SHORTEST_COOKIE_SECRET:
        raise FourfoldError(
            f"cookie_secret in [auth] is short, and whoever guesses it can sign in as anyone. Use at least "
            f"{_SHORTEST_COOKIE_SECRET} random characters."
        )
    named = {name: section for name, section in auth.items() if isinstance(section, Mapping) and "client_id" in section}
    if underscored := [f"[auth.{name}]" for name in named if "_" in name]:
        raise FourfoldError(f"Streamlit takes no underscore in a provider's name. Rename {joined(underscored)}.")
    providers = {f"[auth.{name}]": section for name, section in named.items()}
    providers |= {"[auth]": auth} if "client_id" in auth or not named else {}
    for place, section in providers.items():
        _require(section, _PROVIDER_KEYS, place)
        _reach(str(section["server_metadata_url"]), place)
    who = {
        "link": "It is optional",
        "signed_in": "It is required",
        "invited": f"Only {joined(app_audience.invited)} get in",
    }
    return f"{counted(len(providers), 'provider')} answered. {who[app_audience.kind]}."


def _require(section: Mapping[str, Any], keys: tuple[str, ...], place: str) -> None:
    if lacking := [key for key in keys if not section.get(key)]:
        raise FourfoldError(f"{place} in the secrets lacks {joined(lacking)}.")


def _reach(url: str, place: str) -> None:
    try:
        if urlsplit(url).scheme not in ("http", "https"):
            raise ValueError(url)
        with urlopen(url, timeout=_PROVIDER_SECONDS) as answer:
            json.load(answer)["authorization_endpoint"]
    except (OSError, HTTPException) as error:
        reason = getattr(error, "reason", error)
        raise FourfoldError(f"server_metadata_url in {place} cannot be read ({reason}). Check the address.") from None
    except (ValueError, LookupError, TypeError):
        raise FourfoldError(
            f"server_metadata_url in {place} is not an OpenID configuration. Such an address ends in "
            "/.well-known/openid-configuration."
        ) from None

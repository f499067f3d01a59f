"""Links: a whole view in the address for samples and simulations, or the token of a stored review.

?v=1.k3f9ab&sample=default&defaults_version=2&features=balance,student&threshold=0.2
?review=TOKEN
?review=TOKEN&author=SECRET
?version=2&review=TOKEN
?v=1.k3f9ab&version=2&review=TOKEN&view.model=lda
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit, urlunsplit

from engine.errors import FourfoldError, unknown
from engine.reviews.tokens import LINK_FORMAT, check_token, checksum, damaged_link, newer_link, without_format
from engine.reviews.view import PAGES, View
from engine.settings import SETTINGS, Choices, Formulas, Matrix, Names, NumberOrColumn, Pairs, Priors, Setting, Settings

# Mail programs and proxies commonly cut or refuse an address near 8,000 characters.
MAX_QUERY_LENGTH = 7_000

# Added on the way by mail and chat programs, or read by Streamlit itself.
_IGNORED = re.compile(
    r"(utm|mc|mtm|pk|hsa)_\w*|_\w*|fbclid|gclid|gclsrc|gad_source|dclid|gbraid|wbraid|msclkid|twclid|ttclid|yclid"
    r"|igshid|igsh|mkt_tok|li_fat_id|trk|ref|ref_src|usp|embed|embed_options|embedded",
    re.IGNORECASE,
)
_CONTROL_PREFIX = "view."
# In a link "sample" names the table, so the setting of that name goes by another.
_SAMPLE_ROWS = "sample_rows"
# In a review's link: its settings take the place of the snapshot's. Without it no setting may be given.
_OWN_SETTINGS = "own_settings"


@dataclass(frozen=True)
class StoredLink:
    """The way to a version of a stored review. With `secret` it is the author's link, which can delete the review.

    `controls` and `settings`, where given, take the place of the snapshot's own.
    """

    token: str
    secret: str | None = field(default=None, repr=False)
    version: int = 1
    controls: tuple[tuple[str, str], ...] | None = None
    settings: Settings | None = None

    @property
    def public(self) -> "StoredLink":
        """The link to send to others."""
        return StoredLink(self.token, version=self.version)


def link_query(link: View | StoredLink) -> dict[str, str]:
    """The query parameters of a link. A view's page is not among them: it travels in the path.

    Raises FourfoldError for a view of an upload, or one too long for an address. Both need a stored link.
    """
    if isinstance(link, StoredLink):
        # The version comes first, so that a link which is cut short never leads to another.
        query = {"version": str(link.version)} if link.version > 1 else {}
        query |= {"review": link.token} | ({"author": link.secret} if link.secret else {})
        if link.controls is None and link.settings is None:
            return query
        query |= {} if link.settings is None else {_OWN_SETTINGS: "true"}
    elif link.sample is None:
        raise FourfoldError("An address cannot hold an uploaded table. Use Share to make a stored link.")
    else:
        query = {"sample": link.sample}
    for name in link.settings.to_stored() if link.settings else ():
        value = getattr(link.settings, name)
        value = NumberOrColumn.quoted(value) if isinstance(SETTINGS[name], NumberOrColumn) else value
        query[_SAMPLE_ROWS if name == "sample" else name] = _written(value)
    query |= {_control_parameter(name): value for name, value in link.controls or ()}
    if len(_query_string(query)) > MAX_QUERY_LENGTH:
        raise FourfoldError("These settings are too long for an address. Use Share to make a stored link.")
    # The check comes first, so that it is the last thing a truncated link loses.
    return {"v": f"{LINK_FORMAT}.{_check(query)}"} | query


def link_url(root: str, link: View | StoredLink, page: str | None = None) -> str:
    """The full address of a link, given that of the app's root, whose path may well end in a page's name.

    `page` defaults to a view's own page, and for a stored link to Compare, which is the app's root.
    """
    page = page or (link.page if isinstance(link, View) else PAGES[0])
    if page not in PAGES:
        raise unknown("page", page, PAGES)
    parts = urlsplit(root)
    path = f"{parts.path.rstrip('/')}/{'' if page == PAGES[0] else page}"
    # Chat programs take closing punctuation for the end of the sentence, and leave it out of the link.
    query = re.sub(r"[.,:~_-]$", lambda mark: f"%{ord(mark[0]):02X}", _query_string(link_query(link)))
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, query, ""))


def parse_link(address: Mapping[str, str] | str, page: str = "compare") -> View | StoredLink | None:
    """What a link leads to: a View, a StoredLink, or None if the address is no link.

    `address` is the query parameters of a visit to `page`, or a whole pasted URL, which names its own page.
    Raises FourfoldError if the link is truncated, edited, out of range or from a newer version.
    """
    if isinstance(address, str):
        try:
            parts = urlsplit(address.strip())
        except ValueError:
            raise damaged_link() from None
        address, last = dict(parse_qsl(parts.query, keep_blank_values=True)), parts.path.rpartition("/")[2]
        page = last if last in PAGES else PAGES[0]
    query = {name: value for name, value in address.items() if not _IGNORED.fullmatch(name)}
    described = any(name in ("v", _SAMPLE_ROWS) or name in SETTINGS or "." in name for name in query)
    if described and without_format(query.pop("v", "")) != _check(query):
        raise damaged_link()
    if query.keys() & {"review", "author", "version"}:
        return _stored_link(query, described)
    if described and "sample" not in query:
        raise damaged_link()
    return _view(query, page, query.pop("sample")) if described else None


def _stored_link(query: dict[str, str], described: bool) -> StoredLink:
    token, secret, version = query.pop("review", ""), query.pop("author", None), query.pop("version", "1")
    for each in (token, *([] if secret is None else [secret])):
        check_token(each)
    if not re.fullmatch("[1-9][0-9]{0,5}", version):
        raise damaged_link()
    if not described:
        return StoredLink(token, secret, int(version))
    has_settings = query.pop(_OWN_SETTINGS, None) is not None
    view = _view(query, PAGES[0], None)
    if view.settings != Settings.from_stored({}) and not has_settings:
        raise damaged_link()
    return StoredLink(token, secret, int(version), view.controls, view.settings if has_settings else None)


def _view(query: dict[str, str], page: str, sample: str | None) -> View:
    controls = {name.removeprefix(_CONTROL_PREFIX): query.pop(name) for name in list(query) if "." in name}
    if _SAMPLE_ROWS in query:
        query["sample"] = query.pop(_SAMPLE_ROWS)
    if not query.keys() <= SETTINGS.keys():
        raise newer_link()  # the check held, so its maker knew a setting that this version lacks
    try:
        values = {
            name: SETTINGS[name].check(_parsed(SETTINGS[name], text), strict=False) for name, text in query.items()
        }
        return View(page, Settings.from_stored(values), tuple(controls.items()), sample)
    except FourfoldError as error:
        raise FourfoldError(f"This link cannot be opened. {error.text}") from error


def _check(query: Mapping[str, str]) -> str:
    return checksum(json.dumps(sorted(query.items())))


def _query_string(query: Mapping[str, str]) -> str:
    return urlencode(query, safe=",:", quote_via=quote, errors="replace")


def _control_parameter(name: str) -> str:
    """A control's parameter always holds a dot, and a setting's never does."""
    return name if "." in name and not name.startswith(_CONTROL_PREFIX) else _CONTROL_PREFIX + name


def _written(value: Any, separators: str = ",:") -> str:
    """A setting as text. Commas part a list's items, and colons the items of a pair or a row inside it."""
    if isinstance(value, tuple):
        items = (_escaped(item) if isinstance(item, str) else _written(item, separators[1:]) for item in value)
        return separators[0].join(items)
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value + 0.0).removesuffix(".0") if isinstance(value, float) else str(value)


def _escaped(name: str) -> str:
    # A tilde needs no percent-encoding. Alone it is the empty name, since no text at all is the empty list.
    return name.replace("~", "~0").replace(",", "~1").replace(":", "~2") or "~"


def _unescaped(text: str) -> str:
    return "" if text == "~" else text.replace("~2", ":").replace("~1", ",").replace("~0", "~")


def _parsed(field: Setting[Any], text: str) -> Any:
    """The lists that `_written` joined, with every item still as text."""
    items = text.split(",") if text else []
    if isinstance(field, Names | Choices | Formulas):
        return [_unescaped(item) for item in items]
    if isinstance(field, Pairs | Matrix) and (":" in text or not isinstance(field, Priors)):
        return [[_unescaped(part) for part in item.split(":")] for item in items]
    return text

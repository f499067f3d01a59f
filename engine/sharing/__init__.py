"""Links, bundles, saved models and the review store.

The store itself is `engine.sharing.store.Store`. It is not listed here because it loads SQLAlchemy, which most visits
never need.
"""

from engine.sharing.bundle import SUFFIX, Bundle, is_bundle, read_bundle, write_bundle
from engine.sharing.failures import ReviewGoneError
from engine.sharing.links import StoredLink, link_query, link_url, parse_link
from engine.sharing.records import Review, Snapshot, fingerprint
from engine.sharing.view import LAB, PAGE_TITLES, View

__all__ = [
    "LAB",
    "PAGE_TITLES",
    "SUFFIX",
    "Bundle",
    "Review",
    "ReviewGoneError",
    "Snapshot",
    "StoredLink",
    "View",
    "fingerprint",
    "is_bundle",
    "link_query",
    "link_url",
    "parse_link",
    "read_bundle",
    "write_bundle",
]

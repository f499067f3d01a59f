"""Links, bundles and the review store.

The store itself is `engine.reviews.store.Store`. It is not listed here because it loads SQLAlchemy, which most visits
never need.

Every format leaves out the settings that are at their defaults, and says which version of the defaults that was
(`Settings.to_stored`). So neither a new setting nor a changed default needs a new format. Every later version must
open the files in tests/reviews/format_*: never regenerate them.
"""

from engine.reviews.access import SIGN_IN_VARIABLE, Account, Audience, Signature, Visitor, complete_claims
from engine.reviews.bundle import SUFFIX, Bundle, is_bundle, read_bundle, write_bundle
from engine.reviews.columns import needed_columns, needs_any, table_without, view_without, withheld_columns
from engine.reviews.configuration import read_toml
from engine.reviews.failures import AccessRefusedError, ReviewGoneError, VersionGoneError
from engine.reviews.lineage import Lineage
from engine.reviews.links import StoredLink, link_query, link_url, parse_link
from engine.reviews.location import FOLDER_VARIABLE, URL_VARIABLE, storage_lasts
from engine.reviews.records import MAX_LENGTHS, Decision, Review, Snapshot, fingerprint
from engine.reviews.snippet import python_snippet
from engine.reviews.view import LAB, PAGE_TITLES, View

__all__ = [
    "FOLDER_VARIABLE",
    "LAB",
    "MAX_LENGTHS",
    "PAGE_TITLES",
    "SIGN_IN_VARIABLE",
    "SUFFIX",
    "URL_VARIABLE",
    "AccessRefusedError",
    "Account",
    "Audience",
    "Bundle",
    "Decision",
    "Lineage",
    "Review",
    "ReviewGoneError",
    "Signature",
    "Snapshot",
    "StoredLink",
    "VersionGoneError",
    "View",
    "Visitor",
    "complete_claims",
    "fingerprint",
    "is_bundle",
    "link_query",
    "link_url",
    "needed_columns",
    "needs_any",
    "parse_link",
    "python_snippet",
    "read_bundle",
    "read_toml",
    "storage_lasts",
    "table_without",
    "view_without",
    "withheld_columns",
    "write_bundle",
]

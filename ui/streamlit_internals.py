"""All that Fourfold uses of Streamlit beyond its public interface, each piece with what that interface lacks.

pyproject.toml pins Streamlit to the versions that this was tested with. Run the browser tests before raising the pin.
"""

import inspect
import math
import threading
import time
from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urljoin

from streamlit import config, net_util, runtime
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.typing import UploadedFile
from streamlit.web.server.starlette import starlette_auth_routes

from engine.reviews import complete_claims

_REDRAW_SECONDS = 5
_replaced_at: dict[str, float] = {}
_sweeps_due: set[MediaFileManager] = set()

# What neither the theme nor an argument sets.
ELEMENT_CSS = """
[data-testid="stMainBlockContainer"] { padding: 4.2rem clamp(1rem, 3vw, 2.5rem) 4rem; max-width: 1500px; }
/* For a contrast of 4.5 to 1. No one colour gives that both on a dark page and under white letters. */
[data-testid="stCaptionContainer"] { opacity: .8; }
:is(button[kind^="primary"]:enabled, [data-tag]) * { color: light-dark(#FFFFFF, #12161E); }
[data-testid="stCode"] .token { color: inherit !important; }
[data-testid="stTopNavLink"][href$="/lab"] { margin-left: 2rem; } /* it is no step of the job */
[class*="st-key-panels-"] [data-testid="stColumn"] { min-width: 200px; }
[class*="st-key-panels-"] [data-testid="stColumn"]:not(:has(.stPlotlyChart)) { height: 0; }
@media (max-width: 560px) {
  .js-plotly-plot .modebar { display: none; } /* it would cover the legend */
  button[data-variant="segmented_control"] { padding-inline: .6rem; } /* the four models fit on one line */
}
/* With nothing to hover with, a table's toolbar is always there, and a link's copy button never would be. */
@media (hover: none) {
  [data-testid="stDataFrame"] { margin-top: 1.7rem; }
  [data-testid="stCode"] pre { padding-right: 2.6rem; }
  [data-testid="stCode"] pre + div { opacity: 1; visibility: visible; pointer-events: auto; }
}
/* The toolbar's own CSV leaves formulas unescaped. */
[data-testid="stElementToolbarButton"]:has([aria-label^="Download as CSV"]) { display: none; }
"""
# A component is told neither of a reconnection nor of a download that failed, so this reads both off the page.
WATCH_SCRIPT = """
function onReconnectionOrFailedDownload(act) {
    const app = document.querySelector(".stApp"), failure = '[data-testid="stDownloadButtonError"]';
    const counts = (change) => change.type === "attributes"
        ? app.dataset.testConnectionState === "CONNECTED"
        : [...change.addedNodes].some((node) => node.matches?.(failure));
    const watched = { attributeFilter: ["data-test-connection-state"], childList: true, subtree: true };
    if (app) new MutationObserver((changes) => changes.some(counts) && act()).observe(app, watched);
}
"""


def app_root() -> str | None:
    """The root's address in the visitor's browser, where a page is the last part of the path.

    st.context.url cuts a page's name off the root too, so that '/model-review/' becomes '/model-'.
    """
    context = get_script_run_ctx()
    address = context and context.context_info and context.context_info.url
    return urljoin(address, ".") if address else None


def default_upload_limit(megabytes: int) -> None:
    """Unless the host has set one. st.set_option refuses the server's options, and a widget's limit binds no server."""
    if not config.is_manually_set("server.maxUploadSize"):
        config.set_option("server.maxUploadSize", megabytes)


def release_upload(file: UploadedFile) -> None:
    """Streamlit keeps every upload until its session ends."""
    file.close()
    if (context := get_script_run_ctx()) and (remove := getattr(context.uploaded_file_mgr, "remove_file", None)):
        remove(context.session_id, file.file_id)


def release_downloads() -> None:
    """For a server that is short of memory: finished downloads go after a short pause, and not the usual wait."""
    if runtime.exists():
        manager = runtime.get_instance().media_file_mgr
        with manager._lock:
            _replaced_at.update(dict.fromkeys(manager._get_inactive_file_ids(), -math.inf))
        manager.remove_orphaned_files()
        time.sleep(0.5)
        manager.remove_orphaned_files()


def forbid_address_lookups() -> None:
    """Streamlit asks an outside service for this machine's public address whenever a page of another origin connects.

    The host's own names belong in server.corsAllowedOrigins.
    """
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


def _wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` gets the original and then its arguments. Reloading this module replaces it, and adds no second."""
    original = inspect.unwrap(getattr(owner, name))
    setattr(owner, name, wraps(original)(lambda *arguments: wrapper(original, *arguments)))


def _drop_download_when_old(drop: Callable[..., None], manager: MediaFileManager, file_id: str) -> None:
    """Each run gives a download a new id. Streamlit would drop the old one at once, and fail a click on its way.

    It would also drop a finished file after any two runs, by any visitors, even before the browser has fetched it.
    Every sweep calls this for each id that is no longer on a page.
    """

    def sweep() -> None:
        _sweeps_due.discard(manager)
        manager.remove_orphaned_files()

    now = time.monotonic()
    if now - _replaced_at.setdefault(file_id, now) >= _REDRAW_SECONDS:
        del _replaced_at[file_id]
        drop(manager, file_id)
    elif manager not in _sweeps_due:  # an idle server never sweeps, and would keep a forgotten table
        _sweeps_due.add(manager)
        timer = threading.Timer(_REDRAW_SECONDS, sweep)
        timer.daemon = True
        timer.start()


def _client_that_asks_userinfo(create: Callable[[str], tuple[Any, str]], provider: str) -> tuple[Any, str]:
    """st.user holds the ID token's claims alone. st.user.tokens will not do: they expire long before the sign-in."""
    client, redirect_uri = create(provider)
    authorize = client.authorize_access_token

    async def authorize_and_complete(request: Any) -> Any:
        token = await authorize(request)
        if token.get("userinfo"):
            token["userinfo"] = await complete_claims(token["userinfo"], lambda: client.userinfo(token=token))
        return token

    client.authorize_access_token = authorize_and_complete
    return client, redirect_uri


_wrap(MediaFileManager, "_drop_deferred_id", _drop_download_when_old)
_wrap(MediaFileManager, "_delete_file", _drop_download_when_old)
_wrap(starlette_auth_routes, "_create_oauth_client", _client_that_asks_userinfo)

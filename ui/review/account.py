"""Signing in, where the host has configured it, and the store as this visitor may use it."""

import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit.components.v2 import component
from streamlit.errors import StreamlitAuthError

from engine.errors import FourfoldError
from engine.present.review import who
from engine.reviews import SIGN_IN_VARIABLE, AccessRefusedError, Account, Visitor
from ui import show
from ui.browser import browser_id
from ui.faults import LOG, callback
from ui.review import hosting

if TYPE_CHECKING:
    from engine.reviews.store import Store

_SIGNING_IN = "signing_in"  # the provider whose button was pressed
_STAYING = "not_returning"
_JUST_NOW_SECONDS = 300
# st.login comes back to the app's root with no query, and with no word if the provider refused. So the tab first notes
# its address and its login. From a load of the bare root within a quarter of an hour, it returns to that address, where
# a login that has not changed means that signing in failed.
_RETURN_SCRIPT = """
export default function ({ data, setStateValue, setTriggerValue }) {
    const note = (values) => sessionStorage.setItem("fourfold.return", JSON.stringify({ ...values, time: Date.now() }));
    try {
        const left = JSON.parse(sessionStorage.getItem("fourfold.return"));
        const loaded = new URL(performance.getEntriesByType("navigation")[0].name);
        if (data.leaving) {
            note({ address: location.href, login: data.login });
        } else if (left && left.time < performance.timeOrigin) {
            sessionStorage.removeItem("fourfold.return");
            const recent = Date.now() - left.time < 900e3;
            window.fourfoldReturning = recent && !loaded.search && !left.returned;
            if (window.fourfoldReturning) {
                note({ ...left, returned: true });
                history.pushState = history.replaceState = () => {};  // either would cancel the return
                location.replace(left.address);
            } else if (recent && left.login === data.login) {
                setStateValue("declined", true);
            }
        }
    } catch {}  // storage is blocked
    if (data.leaving || (data.waiting && !window.fourfoldReturning)) setTriggerValue("ready", true);
}
"""


def sign_in_offered() -> bool:
    """Streamlit adds this key only where the secrets have an [auth] section."""
    return "is_logged_in" in st.user


def account() -> Account | None:
    return Account.from_claims(st.user.to_dict()) if st.user.get("is_logged_in") else None


def store() -> "Store":
    """It touches nothing of Streamlit's, so it can be handed to a download's thread."""
    return hosting.servers_store().used_by(Visitor(account(), browser_id()), hosting.app_audience())


def admit() -> None:
    """First on every page. Stops it for a visitor whom the host has not let in."""
    try:
        app_audience = hosting.app_audience()
        hosting.limit_uploads()
        if sign_in_offered():
            _sign_in_and_return()
        app_audience.require(account(), "app")
    except FourfoldError as error:
        st.title("Fourfold", anchor=False)
        if isinstance(error, AccessRefusedError) and sign_in_offered():
            ask_to_sign_in(error.text)
        elif isinstance(error, AccessRefusedError):
            show.error(
                f"{SIGN_IN_VARIABLE} is set, but the secrets have no [auth] section. Tell whoever runs this app."
            )
        else:
            show.error(error.text)
        st.stop()


def ask_to_sign_in(refusal: str) -> None:
    show.answer(refusal, "You will come back to this page afterwards.")
    sign_in_buttons("refused", "Sign in with another account" if account() else "Sign in", primary=True)


def sign_in_buttons(
    place: str, label: str = "Sign in", primary: bool = False, before: Callable[[], None] | None = None
) -> None:
    """One for each provider. Signing in ends the session, so `before` is the last chance to keep anything."""
    section = hosting.configured("auth") or {}
    providers = [name for name, value in section.items() if isinstance(value, Mapping) and "client_id" in value]
    for provider in [None] * ("client_id" in section or not providers) + providers:
        words = label if provider is None else f"{label} ({show.md(provider.capitalize())})"
        key = f"sign-in.{place}.{provider}"
        if st.button(words, key, type="primary" if primary else "secondary", icon=":material/login:"):
            if before:
                before()
            st.session_state[_SIGNING_IN] = provider
            st.rerun()


def _sign_in_and_return() -> None:
    state = st.session_state
    claims: dict[str, Any] = st.user.to_dict()
    # Just after signing in, draw nothing until the tab says that it stays.
    just_signed_in = time.time() - claims.get("iat", 0) < _JUST_NOW_SECONDS
    data = {
        "leaving": _SIGNING_IN in state,
        "waiting": just_signed_in and not (st.query_params or _STAYING in state),
        "login": f"{claims.get('sub')} {claims.get('iat')}",
    }
    script = component("fourfold_return", js=_RETURN_SCRIPT)
    tab = script(
        key="browser-return",
        data=data,
        on_ready_change=callback(lambda: None),
        on_declined_change=callback(lambda: None),
    )
    if data["waiting"] and not tab.get("ready"):
        st.stop()
    state[_STAYING] = True
    if tab.get("declined"):
        show.warning(
            "Signing in was not completed: it was cancelled, or the provider refused it. Try again, or ask whoever "
            "runs this app to give your account access."
        )
    if data["leaving"] and tab.get("ready"):
        try:
            st.login(state.pop(_SIGNING_IN))
        except StreamlitAuthError as error:
            LOG.warning("Sign-in is not set up correctly. %s", error)
            show.error("Sign-in is not set up correctly. Tell whoever runs this app: 'fourfold check' names the cause.")


def in_sidebar() -> None:
    if signed_in := account():
        show.caption(who(signed_in.name, signed_in.signature))
        st.button("Sign out", on_click=callback(st.logout), type="tertiary", icon=":material/logout:")
    elif sign_in_offered():
        sign_in_buttons("sidebar")

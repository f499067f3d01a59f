"""What the visitor's browser keeps for the app: a secret that tells it from others, and a note for each tab.

They are in its own storage and not in cookies, which some hosts' proxies drop and which every port of a host shares.
"""

import re
import secrets

import streamlit as st
from streamlit.components.v2 import component

_ID, _NOTE, _SESSION = "browser_id", "browser_note", "browser_session"
_SCRIPT = """
export default function ({ data, setTriggerValue }) {
    // After a dropped connection, a click on another page starts a new session with no query. Load the lost address.
    const last = window.fourfoldAddress;
    if (last?.query && last.session !== data.session && data.bare) location.replace(location.pathname + last.query);
    if (!last) addEventListener("click", () => location.search && (fourfoldAddress.query = location.search), true);
    window.fourfoldAddress = { ...last, session: data.session };

    // A new session cannot take in a change to a control that it has not drawn. So run the page on reconnecting.
    window.fourfoldRerun = () => setTriggerValue("answer", {});
    const app = document.querySelector(".stApp");
    const reconnected = () => app.dataset.testConnectionState === "CONNECTED" && fourfoldRerun();
    const watched = { attributeFilter: ["data-test-connection-state"] };
    if (app && !last) new MutationObserver(reconnected).observe(app, watched);

    let id = data.id, note = "";
    try {
        id = localStorage.getItem("fourfold.browser");
        if (!/^[0-9a-f]{64}$/.test(id)) localStorage.setItem("fourfold.browser", (id = data.id));
        if (data.note !== null) sessionStorage.setItem("fourfold.tab", data.note);
        note = sessionStorage.getItem("fourfold.tab") ?? "";
    } catch {
        id ??= data.id;  // storage is blocked or full
    }
    if (id !== data.id || data.ask) setTriggerValue("answer", { id, note: data.ask ? note : null });
}
"""


def browser_id() -> str:
    """The same in every tab and after a reload. In a session's first run it is provisional, so read it on each run."""
    return st.session_state.setdefault(_ID, secrets.token_hex(32))


def tab_note() -> str | None:
    """What this tab was last given to keep, or None until it has been asked and has answered."""
    return st.session_state.get(_NOTE)


def exchange(note: str | None, ask: bool) -> None:
    """Once a run. Leaves `note` with the tab, and reruns the page if the browser has something to say."""
    # A new key for each session, so that the script also runs when a dropped connection returns to a new one.
    key, bare = st.session_state.setdefault(_SESSION, (f"browser-{secrets.token_hex(4)}", not st.query_params))

    def take() -> None:
        answer = st.session_state[key].get("answer")
        if isinstance(answer, dict) and re.fullmatch("[0-9a-f]{64}", str(answer.get("id"))):
            st.session_state[_ID] = answer["id"]
            if isinstance(answer.get("note"), str):
                st.session_state[_NOTE] = answer["note"]

    data = {"id": browser_id(), "session": key, "bare": bare, "note": note, "ask": ask and tab_note() is None}
    component("fourfold_browser", js=_SCRIPT)(key=key, data=data, on_answer_change=take)

"""What the visitor's browser keeps for the app: a secret that tells it from others, a note for each tab, and records.

They are in its own storage and not in cookies, which some hosts' proxies drop and which every port of a host shares.
"""

import re
import secrets
import time
from contextlib import suppress
from typing import NamedTuple

import streamlit as st
from pydantic import TypeAdapter
from streamlit.components.v2 import component

from ui.faults import callback
from ui.streamlit_internals import WATCH_SCRIPT

_ID, _NOTE, _RECORDS, _SESSION = "browser_id", "browser_note", "browser_records", "browser_session"
_SCRIPT = """
export default function ({ data, setTriggerValue }) {
    // After a dropped connection, a click on another page starts a new session with no query. Load the lost address.
    const last = window.fourfoldAddress;
    if (last?.query && last.session !== data.session && data.bare) location.replace(location.pathname + last.query);
    if (!last) addEventListener("click", () => location.search && (fourfoldAddress.query = location.search), true);
    window.fourfoldAddress = { ...last, session: data.session };

    // A new session cannot take in a change to a control that it has not drawn. So run the page on reconnecting.
    // Run it after a failed download too, for the reason.
    window.fourfoldRerun = () => setTriggerValue("answer", {});
    if (!last) onReconnectionOrFailedDownload(() => fourfoldRerun());

    let id = data.id, note = "";
    try {
        id = localStorage.getItem("fourfold.browser");
        if (!/^[0-9a-f]{64}$/.test(id)) localStorage.setItem("fourfold.browser", (id = data.id));
        if (data.note !== null) sessionStorage.setItem("fourfold.tab", data.note);
        note = sessionStorage.getItem("fourfold.tab") ?? "";
    } catch {
        id ??= data.id;  // storage is blocked or full
    }

    // Of the two copies of a record, the later one counts. Another tab may write one at any time.
    const prefix = "fourfold.record.";
    const laterHere = () => {
        const later = {};
        try {
            for (const storage of [localStorage, sessionStorage]) {
                for (const key of Object.keys(storage).filter((key) => key.startsWith(prefix))) {
                    const name = key.slice(prefix.length), record = JSON.parse(storage[key]);
                    if (record[0] > (data.records[name]?.[0] ?? -1)) later[name] = record;
                }
            }
            for (const [name, record] of Object.entries(data.records)) {
                if (!later[name]) (record[1] ? localStorage : sessionStorage)[prefix + name] = JSON.stringify(record);
            }
        } catch {}  // storage is blocked or full
        return later;
    };
    window.fourfoldAnswer = () => {
        const records = laterHere();
        if (data.ask || id !== data.id || Object.keys(records).length) {
            setTriggerValue("answer", { id, note: data.ask ? note : null, records });
        }
    };
    if (!last) addEventListener("storage", (event) => event.key?.startsWith(prefix) && fourfoldAnswer());
    fourfoldAnswer();
}
"""


class _Record(NamedTuple):
    time: float
    lasting: bool  # kept for every tab and for good, or else for as long as this tab
    text: str


def browser_id() -> str:
    """The same in every tab and after a reload. In a session's first run it is provisional, so read it on each run."""
    return st.session_state.setdefault(_ID, secrets.token_hex(32))


def tab_note() -> str | None:
    """What this tab was last given to keep, or None until it has been asked and has answered."""
    return st.session_state.get(_NOTE)


def remember(name: str, text: str, *, lasting: bool, unless_known: bool = False) -> None:
    """The browser has it from the next run on. With `unless_known`, any copy that the browser has comes first."""
    _merge({name: _Record(0 if unless_known else time.time(), lasting, text)})


def recalled(prefix: str) -> dict[str, str]:
    """The records whose names begin so. Those of earlier sessions arrive together with the browser's own name."""
    return {name: record.text for name, record in _records().items() if name.startswith(prefix)}


def _records() -> dict[str, _Record]:
    return st.session_state.setdefault(_RECORDS, {})


def _merge(records: dict[str, _Record]) -> None:
    known = _records()
    known |= {
        name: it for name, it in records.items() if name not in known or (it.time and it.time >= known[name].time)
    }


def exchange(note: str | None, ask: bool) -> None:
    """Once a run. Leaves `note` with the tab, and reruns the page if the browser has something to say."""
    # A new key for each session, so that the script also runs when a dropped connection returns to a new one.
    key, bare = st.session_state.setdefault(_SESSION, (f"browser-{secrets.token_hex(4)}", not st.query_params))

    def take() -> None:
        answer = st.session_state.get(key, {}).get("answer")  # none if the run that drew it was cut short
        if isinstance(answer, dict) and re.fullmatch("[0-9a-f]{64}", str(answer.get("id"))):
            st.session_state[_ID] = answer["id"]
            with suppress(ValueError):
                _merge(TypeAdapter(dict[str, _Record]).validate_python(answer.get("records")))
            if isinstance(answer.get("note"), str):
                st.session_state[_NOTE] = answer["note"]

    data = {"id": browser_id(), "session": key, "bare": bare, "note": note, "ask": ask and tab_note() is None}
    component("fourfold_browser", js=WATCH_SCRIPT + _SCRIPT)(
        key=key, data=data | {"records": _records()}, on_answer_change=callback(take)
    )

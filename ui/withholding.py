"""Columns that were left out of a review stay out of all that leaves the app, until their author lets them in again.

The author still sees their whole table. Their browser keeps what they have shared, so it outlasts the server's memory.
"""

import json
from contextlib import suppress
from functools import lru_cache

import streamlit as st

from engine.errors import FourfoldError, counted, quoted
from engine.reviews import Lineage, needed_columns, withheld_columns
from engine.settings import Stage
from ui import browser, controls, show
from ui.faults import callback
from ui.workspace import Workspace

_LINEAGE = "lineage."


def shared_before(work: Workspace) -> frozenset[str] | None:
    """The columns that may leave the table on the screen. None if nothing of its lineage has been shared."""
    lineages = _lineages_of(work).values()
    return frozenset.intersection(*(each.shared for each in lineages)) if lineages else None


def withheld(work: Workspace) -> frozenset[str]:
    """Of the visitor's own files. A table that came from a review has been shared as it is."""
    shared = shared_before(work) if any(source.is_file for source in work.sources) else None
    return frozenset() if shared is None else withheld_columns(shared, work.table(), work.test_table())


def used_columns(work: Workspace) -> list[str]:
    """Those that the analysis cannot be repeated without."""
    design = work.design()
    used = [
        design.target,
        *(it.name for it in design.features),
        *needed_columns(design.settings.through(Stage.SPLIT).replace(where=(), derive=())),
        *work.settings.cost_columns,  # the design outlasts a change in these
    ]
    return list(dict.fromkeys([*used, *design.train.table.recipe.narrowed(used, conditions=True).kinds]))


def record_choice(work: Workspace, shared: list[str], left_out: list[str]) -> None:
    first = Lineage(shared=frozenset(shared), files=(_file(work),))
    for name, lineage in (_lineages_of(work) or {_LINEAGE + first.key: first}).items():
        _remember(name, lineage.after_choice(shared, left_out))


def learn_from_review(shared: frozenset[str]) -> None:
    """Its author may have chosen these columns in another browser."""
    lineage = Lineage(shared=shared)
    _remember(_LINEAGE + lineage.key, lineage, unless_known=True)


def _lineages_of(work: Workspace) -> dict[str, Lineage]:
    found = {}
    for name, text in browser.recalled(_LINEAGE).items():
        if (lineage := _parsed(text)) and lineage.includes(file := _file(work), work.table().schema.kinds):
            found[name] = lineage.with_file(file)
            if found[name] is not lineage:
                _remember(name, found[name])
    return found


def _file(work: Workspace) -> str:
    return f"{work.source.digest} {work.table().detected.sheet or ''}"


def _remember(name: str, lineage: Lineage, *, unless_known: bool = False) -> None:
    browser.remember(name, json.dumps(lineage.to_dict()), lasting=True, unless_known=unless_known)


@lru_cache(256)
def _parsed(text: str) -> Lineage | None:
    with suppress(ValueError):
        return Lineage.from_dict(json.loads(text))
    return None


def above_page(work: Workspace, uses_table: bool) -> None:
    """Before any download is drawn. An analysis that uses a withheld column has none, since each would give it away."""
    st.session_state[show.DOWNLOADS_OFF] = None
    try:
        names = withheld(work) if uses_table else frozenset()
        used = [name for name in used_columns(work) if name in names] if names else []
    except FourfoldError as error:  # the page says why
        st.session_state[show.DOWNLOADS_OFF] = error.text
        return
    if used:
        st.session_state[show.DOWNLOADS_OFF] = why = f"{in_use(used)} Nothing can be downloaded meanwhile."
        with st.container(horizontal=True, vertical_alignment="center", key="withheld"):
            show.warning(why)
            leave_out_button(work, used, "withheld.leave_out")
            label = "Stop withholding " + ("it" if len(used) == 1 else "them")
            st.button(label, "withheld.stop", on_click=callback(record_choice), args=(work, used, []))


def in_use(names: list[str]) -> str:
    return f"The analysis uses {quoted(names)}, which {'is' if len(names) == 1 else 'are'} withheld from sharing."


def leave_out_button(work: Workspace, names: list[str], key: str) -> None:
    features = [feature.name for feature in work.design().features]
    if set(names) < set(features):
        label = f"Leave {'it' if len(names) == 1 else 'them'} out of the models"
        controls.change_button(label, {"features": [name for name in features if name not in names]}, key=key)


def in_sidebar(work: Workspace) -> None:
    with suppress(FourfoldError):  # the page says why
        if names := sorted(withheld(work)):
            with st.popover(f"{counted(len(names), 'column')} withheld", icon=":material/visibility_off:"):
                show.text(f"Only you see {quoted(names)}. Reviews, reports and downloads hold the other columns.")
                chosen = st.multiselect("Stop withholding", names, placeholder="Choose columns")
                st.button(
                    "Allow them in downloads",
                    on_click=callback(record_choice),
                    args=(work, chosen, []),
                    disabled=not chosen,
                )


def say_left_out(names: frozenset[str]) -> None:
    """Beside a download."""
    if names:
        show.caption(f"Withheld, and so left out: {quoted(sorted(names))}. The sidebar can let a column in again.")

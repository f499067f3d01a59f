"""A step that is being filled in. It changes no analysis, and travels in no link, until it is added."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import streamlit as st

from engine.errors import FourfoldError, quoted
from engine.present import data
from engine.settings import Settings
from engine.tables import Table, forms, with_recipe
from ui import controls, show
from ui.callbacks import releasable
from ui.faults import callback
from ui.workspace import Workspace, workspace

PANEL = "data.recipe"  # the page's choice of which part is open
_DRAFT = "recipe_draft"


@dataclass
class Draft:
    scope: tuple[str, str | None]  # the table, and the open part
    editing: str | None = None  # the condition or the new column's name, if it replaces a step
    values: dict[str, Any] = field(default_factory=dict)
    follows_step: bool = False  # the draft before it has just joined the recipe
    number: int = field(default_factory=count().__next__)  # keys its button, so that a double click adds one step

    def ask(self, widget: Callable[..., Any], name: str, default: Any, label: str, **kwargs: Any) -> Any:
        """A widget whose value is the draft's. One that is no longer among the options gives way to the default."""
        value, options = self.values.get(name, default), kwargs.get("options")
        if options is not None and widget == st.multiselect:
            value = [it for it in value if it in options]
        elif options is not None and value not in options:
            value = default if default in options else next(iter(options), None)
        controls.bound(widget, f"recipe.{name}", value, lambda new: self.values.update({name: new}), label, **kwargs)
        return value


def current(work: Workspace) -> Draft:
    draft = st.session_state.get(_DRAFT)
    return draft if draft and draft.scope == (work.source.digest, work.controls.get(PANEL)) else start()


def start(editing: str | None = None, **values: Any) -> Draft:
    work = workspace()
    st.session_state[_DRAFT] = draft = Draft((work.source.digest, work.controls.get(PANEL)), editing, values)
    return draft


def button(label: str, key: str, action: Callable[[], object], **kwargs: Any) -> None:
    st.button(label, f"recipe.{key}", on_click=callback(releasable(f"recipe.{key}", action)), **kwargs)


def step_row(key: str, words: str, edit: Callable[[], object], remove: Callable[[], object]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        show.text(words)
        button("Edit", f"edit.{key}", edit, type="tertiary", icon=":material/edit:")
        button("Remove", f"remove.{key}", remove, type="tertiary", icon=":material/delete:")


def finish(draft: Draft, label: str, action: Callable[[], object] | None) -> None:
    """The button that takes the draft into the recipe. It waits for an `action`."""

    def done() -> None:
        if action and st.session_state.get(_DRAFT) is draft:
            action()
            start().follows_step = True

    with st.container(horizontal=True):
        button(
            "Save the change" if draft.editing else label,
            f"add.{draft.number}",
            done,
            type="primary",
            disabled=action is None,
        )
        if draft.editing:
            button("Cancel", "cancel", start)


def tried(work: Workspace, **steps: Any) -> Table | None:
    """The table as it would be with these `where` and `derive`. If that cannot be, this says why."""
    try:
        settings = work.settings.recipe.replace(**steps)
        return work.about_table("recipe draft", lambda table: with_recipe(table, settings), settings)
    except FourfoldError as error:
        show.error(error.text)
        return None


def replaced(steps: Sequence[str], old: str | None, new: str | None) -> list[str]:
    """With `new` in the place of `old`, or else at the end."""
    changed = [new if step == old else step for step in steps] if old in steps else [*steps, new]
    return [step for step in changed if step]


def derived(settings: Settings) -> dict[str, str]:
    return dict(Settings.derive.split(settings.derive))


def with_column(settings: Settings, old: str | None, name: str | None, formula: str = "") -> list[str]:
    """The entries of `derive`, with the column `old` replaced, or removed if there is no `name`."""
    entry, formulas = Settings.derive.entry, derived(settings)
    before = entry(old, formulas[old]) if old is not None and old in formulas else None
    return replaced(settings.derive, before, None if name is None else entry(name, formula))


def require_unused(work: Workspace, name: str) -> None:
    """Before a new column is removed or renamed."""
    recipe = work.table().recipe
    users = [other for other, formula in recipe.derived.items() if name in formula.sources]
    users += [forms.in_words(formula.text) for formula in recipe.conditions if name in formula.sources]
    if users:
        raise FourfoldError(f"'{name}' is used by {quoted(users)}. Change or remove that first.")


def free_name(table: Table, wanted: str, own: str | None) -> str:
    taken = {name.casefold() for name in table.kinds if name != own}
    return next(
        it for it in (wanted, *(f"{wanted} {n}" for n in range(2, len(taken) + 3))) if it.casefold() not in taken
    )


def columns_of(table: Table, kinds: Iterable[str]) -> list[str]:
    wanted = set(kinds)
    return [name for name, kind in table.kinds.items() if kind in wanted]


def labels_of(work: Workspace, name: str) -> Mapping[Any, str]:
    """A column's values as a formula holds them, each with its wording and its count in the whole table."""

    def listed(table: Table) -> dict[Any, str]:
        counts, values = data.label_counts(table, name), table.frame[name]
        numbers = dict(zip(table.labels(name), values, strict=True)) if name in table.floats else {}
        return {numbers.get(label, label): f"{label} ({count:,})" for label, count in counts.items()}

    return work.about_table("recipe labels", listed, name)


def typed_formula(draft: Draft, example: str) -> str:
    formula = draft.ask(st.text_area, "formula", "", "Formula", placeholder=example, height=80)
    with st.popover("What a formula can hold", icon=":material/function:"):
        show.section(data.formula_help(), "formula help")
    return str(formula).strip()

"""Widgets whose value lives in the workspace, so that it survives a change of page and travels in a link.

A `setting` is part of the analysis. The others are a page's own choices, kept as text under a name such as
"boundaries.mode". A stored value that no longer applies gives way to the default.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from engine.analysis import Result, goal_of, recommended_model, thresholds_of
from engine.present.linked import threshold_stops
from engine.settings import (
    MODEL_NAMES,
    SETTINGS,
    Choice,
    Choices,
    Names,
    Number,
    NumberOrColumn,
    Setting,
    Switch,
    model_name,
)
from ui.callbacks import releasable
from ui.faults import callback
from ui.show import caption, md
from ui.workspace import workspace

Numeric = TypeVar("Numeric", int, float)
Widget = Callable[..., Any]
Apply = Callable[[Any], None]  # takes a widget's new value
MANY_COLUMNS = 200
_JUST_CHANGED = "just_changed"
_ONE_NUMBER = ""  # which names no column


def bound(widget: Widget, key: str, value: Any, apply: Apply, /, *args: Any, **kwargs: Any) -> Any:
    """Show `value` in a widget, and hand any change to `apply`. `options` may map each option to its wording."""
    if "options" in kwargs:
        options = kwargs["options"]
        kwargs |= {"options": list(options)} | ({"format_func": options.get} if isinstance(options, Mapping) else {})
        # Among thousands of names a loose search finds too many, and picking them all would freeze the browser.
        if len(options) > MANY_COLUMNS and widget in (st.selectbox, st.multiselect):
            kwargs |= {"filter_mode": "contains"} | ({"select_all": False} if widget == st.multiselect else {})
    on_change = partial(_changed, key, releasable(key, apply))
    # Sending a widget its own last value would undo whatever the visitor has done to it since.
    own_change = st.session_state.get(_JUST_CHANGED) == (workspace().page, key)
    if own_change:
        del st.session_state[_JUST_CHANGED]
    if not own_change or key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return widget(*args, key=key, on_change=callback(on_change), **kwargs)


def _changed(key: str, apply: Apply) -> None:
    st.session_state[_JUST_CHANGED] = workspace().page, key
    apply(st.session_state[key])


def select(key: str, value: Any, apply: Apply, label: str, options: Collection[Any], **kwargs: Any) -> None:
    bound(st.selectbox, key, value, apply, label, options=options, **kwargs)


def setter(name: str, **also: Any) -> Apply:
    """The `apply` that changes one setting to the widget's value, and any others to those given."""
    work = workspace()
    return lambda new: work.change(**{name: new}, **also)


def change_button(label: str, changes: Mapping[str, Any], **kwargs: Any) -> None:
    st.button(label, on_click=callback(workspace().change), kwargs=dict(changes), **kwargs)


def column_pickers(label: str, draw: Callable[[], None]) -> None:
    """An expander. Each list of a wide table's columns is slow to send, so there it is drawn only while it is open."""
    wide = len(workspace().table().kinds) > MANY_COLUMNS
    with (expander := st.expander(label, key=f"pickers.{label}", on_change="rerun" if wide else "ignore")):
        if expander.open or not wide:
            draw()


def field_control(field: Setting[Any], key: str, value: Any, apply: Apply, **kwargs: Any) -> None:
    """The widget that suits a setting's kind, with its label, help and range. `kwargs` go to the widget."""
    widget: Widget
    optional, blank = field.default is None, field.unset.capitalize()
    options: dict[str, Any] = {"label": md(field.label), "help": md(field.help)}
    match field:
        case Switch():
            widget = st.toggle
        case Number():
            options |= {"min_value": field.low, "max_value": field.high, "step": field.step}
            widget = st.slider if field.high <= 1 and field.step and not optional else st.number_input
            if widget is st.number_input and not field.whole:
                options |= {"step": field.step or min(1.0, field.high / 100), "format": "%g"}
            if optional:
                options |= {"value": None, "placeholder": blank}
        case Choices():
            widget, value = st.pills, list(value)
            options |= {"options": list(field.choices), "format_func": field.describe}
            options |= {"selection_mode": "multi", "wrap": True}
        case Choice():
            widget = st.selectbox
            options |= {"options": list(field.choices), "format_func": field.describe}
            options |= {"index": None, "placeholder": blank} if optional else {}
        case Names() if field.columns or "options" in kwargs:
            widget, value = st.multiselect, list(value or ())
            options |= {"placeholder": blank}
        case _ if field.columns or "options" in kwargs:
            widget = st.selectbox
            options |= {"index": None, "placeholder": blank}
        case _:
            widget, value = st.text_input, ", ".join(value) if isinstance(value, tuple) else value or ""
            options |= {"placeholder": blank}
    if field.columns and "options" not in kwargs:
        options["options"] = [name for name in workspace().table().kinds if name != workspace().settings.target]
    options |= kwargs
    if widget in (st.multiselect, st.selectbox):  # a link may hold a value that the list would not offer
        held = value if isinstance(value, list) else [value] * (value is not None)
        options["options"] = list(dict.fromkeys([*options["options"], *held]))

    def changed(new: Any) -> None:
        if isinstance(field, Names) and isinstance(new, str):
            new = [part.strip() for part in new.split(",")] if new.strip() else []
        apply(None if optional and new in ("", []) else new)

    bound(widget, key, value, changed, **options)


def setting(name: str, apply: Apply | None = None, **kwargs: Any) -> None:
    """The control of one field of Settings, under the key "setting.NAME"."""
    field = SETTINGS[name]
    control = _number_or_column if isinstance(field, NumberOrColumn) else field_control
    control(field, f"setting.{name}", workspace().settings[field], apply or setter(name), **kwargs)


def _number_or_column(field: Any, key: str, value: float | str, apply: Apply, **kwargs: Any) -> None:
    """The number is remembered while a column takes its place."""
    work, last = workspace(), f"{key}.last_number"
    names = [name for name in work.table().floats if name != work.settings.target]
    column = value if isinstance(value, str) else _ONE_NUMBER
    options = {_ONE_NUMBER: "One number"} | {name: name for name in (*names, column) if name != _ONE_NUMBER}

    def choose(new: str) -> None:
        apply(st.session_state.get(last, field.default) if new == _ONE_NUMBER else new)

    select(f"{key}.column", column, choose, md(field.label), options, help=md(field.help), **kwargs)
    if column == _ONE_NUMBER:
        st.session_state[last] = value
        look = {"step": 1.0, "format": "%g", "label_visibility": "collapsed", "width": 130}
        bound(st.number_input, key, value, apply, md(f"{field.label}, as a number"), field.low, field.high, **look)


def percentage(field: Number[Any], label: str, **kwargs: Any) -> None:
    """A setting that is a share, asked for in percent."""
    work = workspace()

    def apply(new: float | None) -> None:
        work.change(**{field.name: None if new is None else min(max(round(new / 100, 12), field.low), field.high)})

    shares = work.settings[field], field.low, field.high
    value, low, high = (None if share is None else round(100 * share, 10) for share in shares)
    bound(st.number_input, f"setting.{field.name}", value, apply, label, low, high, step=1.0, format="%g", **kwargs)


def _stored(name: str, default: Any, parse: Callable[[str], Any]) -> tuple[Any, Apply]:
    """A page's own choice, and the `apply` that keeps a new one. `parse` raises if the text no longer applies."""

    def keep(new: Any) -> None:
        if new == default:
            workspace().controls.pop(name, None)
        else:
            workspace().controls[name] = "" if new is None else str(new)

    with suppress(LookupError, ValueError):
        return parse(workspace().controls[name]), keep
    return default, keep


def one_of(options: Iterable[str]) -> Callable[[str], str]:
    """The `parse` that takes these options alone."""
    return {option: option for option in options}.__getitem__


def choice(
    name: str, label: str, options: Collection[str], default: str | None = None, buttons: bool = False, **kwargs: Any
) -> str:
    """One of `options`, which may map each to its wording: from a list, or from a row of buttons."""
    value, keep = _stored(name, default if default in options else next(iter(options)), one_of(options))
    if buttons:
        words = {option: md(options[option] if isinstance(options, Mapping) else option) for option in options}
        bound(st.segmented_control, name, value, keep, label, options=words, required=True, wrap=True, **kwargs)
    else:
        select(name, value, keep, label, options, **kwargs)
    return value


def number(
    name: str, label: str, limits: Sequence[Numeric], default: Numeric, widget: Widget = st.slider, **kwargs: Any
) -> Numeric:
    (low, high), (value, keep) = limits, _stored(name, default, type(default))
    value = value if low <= value <= high else default
    bound(widget, name, value, keep, label, low, high, **kwargs)
    return value


def toggle(name: str, label: str, default: bool = False, applies: bool = True, **kwargs: Any) -> bool:
    """A switch that does not apply for the moment is off and cannot be moved. It keeps its state for when it does."""
    value, keep = _stored(name, default, lambda text: text == "True")
    bound(st.toggle, name, value and applies, keep, label, disabled=not applies, **kwargs)
    return value and applies


def entry(widget: Widget, name: str, label: str, default: Any, parse: Callable[[str], Any], **kwargs: Any) -> Any:
    """A value that may be left blank, which gives None. `parse` reads it back from its text."""
    value, keep = _stored(name, default, lambda text: parse(text) if text else None)
    bound(widget, name, value, keep, label, **kwargs)
    return value


def tabs(name: str, views: Mapping[str, tuple[str, Callable[..., None]]], *arguments: Any, first: str = "") -> None:
    """Views given as key -> (label, draw). Only the open one is drawn, from `arguments`, so the others cost nothing.

    Views labelled "Tab > View" share that tab, where a row of buttons chooses among them.
    """
    grouped: dict[str, dict[str, str]] = {}
    for key, (label, _) in views.items():
        tab, _, view = label.partition(" > ")
        grouped.setdefault(tab, {})[key] = view
    current, keep = _stored(name, first or next(iter(views)), one_of(views))
    place, tab = next((place, tab) for place, tab in enumerate(grouped) if current in grouped[tab])
    with bound(st.tabs, name, tab, lambda new: keep(next(iter(grouped[new]))), list(grouped))[place]:
        if len(grouped[tab]) > 1:
            look = {"options": grouped[tab], "required": True, "wrap": True, "label_visibility": "collapsed"}
            bound(st.pills, f"{name}.{place}", current, keep, tab, **look)
        views[current][1](*arguments)


def model_in_focus(result: Result) -> tuple[str, Apply]:
    """It is the same on every page, and starts as the recommended one. The `apply` chooses another."""
    # Judged at the default threshold, so that the focus does not jump about while the slider moves.
    work = workspace()
    key = (work.settings.metric, result.focus)
    leader = work.derived("leader", key, lambda: recommended_model(result.with_settings(threshold=0.5, goal=None)))
    return _stored("model", leader, one_of(result.scored))


def model_choice(result: Result, label: str = "Model") -> str:
    model, keep = model_in_focus(result)
    names = {key: MODEL_NAMES[key] for key in result.scored}
    bound(st.segmented_control, "model", model, keep, label, options=names, required=True, wrap=True)
    return model


def focus_choice(result: Result) -> None:
    """With more than two classes, which one the curves set against the rest."""
    if not result.binary:
        label = "Class of interest"
        select("focus", result.classes[result.focus], setter("positive"), label, result.classes)


def threshold_slider(result: Result, model: str | None = None) -> None:
    """Under a goal it stands at the threshold of the model in focus, and moving it clears the goal."""
    value, why = result.settings.threshold, None
    if goal_of(result).decides_by_row:
        caption(f"Each row has its own threshold, chosen {goal_of(result).text}. Error analysis can change that.")
        return
    if result.settings.goal:
        model = model or workspace().controls.get("model")
        model = model if model in result.scored else next(iter(result.scored))
        value = thresholds_of(result)[model]
        why = f"A goal set this for {model_name(model)}. Moving it gives all models one threshold, set by hand."
    label = md(f"Flag a row as '{result.classes[result.focus]}' when its probability is above")
    apply, stops = setter("threshold", goal=None), threshold_stops(value)
    bound(st.select_slider, "threshold", value, apply, label, options=stops, help=why)

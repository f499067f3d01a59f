"""Widgets whose value lives in the workspace, so that it survives a change of page and travels in a link.

A `setting` is part of the analysis. The others are a page's own choices, kept as text under a name such as
"boundaries.mode". A stored value that no longer applies gives way to the default.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from engine.analysis import Result, recommended_model, thresholds_of
from engine.errors import FourfoldError
from engine.settings import MODEL_NAMES, SETTINGS, Choice, Choices, Names, Number, Setting, Switch, model_name
from ui.callbacks import releasable
from ui.show import md
from ui.workspace import workspace

Numeric = TypeVar("Numeric", int, float)
MANY_COLUMNS = 200
_JUST_CHANGED = "just_changed"


@contextmanager
def refusals_kept() -> Iterator[None]:
    """For callbacks, which run before the page is drawn."""
    try:
        yield
    except FourfoldError as error:
        workspace().messages.append(error.text)


def bound(
    widget: Callable[..., Any], key: str, value: Any, apply: Callable[[Any], None], /, *args: Any, **kwargs: Any
) -> Any:
    """Show `value` in a widget, and hand any change to `apply`."""
    if widget in (st.selectbox, st.multiselect):
        kwargs = _searchable(widget, kwargs.get("options", args[-1] if len(args) > 1 else ())) | kwargs
    on_change = partial(_changed, key, releasable(key, refusals_kept()(apply)))
    # Sending a widget its own last value would undo whatever the visitor has done to it since.
    own_change = st.session_state.get(_JUST_CHANGED) == (workspace().page, key)
    if own_change:
        del st.session_state[_JUST_CHANGED]
    if not own_change or key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return widget(*args, key=key, on_change=on_change, **kwargs)


def _searchable(widget: Callable[..., Any], options: Sequence[Any]) -> dict[str, Any]:
    """Among thousands of names a loose search finds too many, and picking them all would freeze the browser."""
    if len(options) <= MANY_COLUMNS:
        return {}
    return {"filter_mode": "contains", **({"select_all": False} if widget == st.multiselect else {})}


def column_pickers(label: str, draw: Callable[[], None]) -> None:
    """An expander. Each list of a wide table's columns is slow to send, so there it is drawn only while it is open."""
    wide = len(workspace().table().kinds) > MANY_COLUMNS
    with (expander := st.expander(label, key=f"pickers.{label}", on_change="rerun" if wide else "ignore")):
        if expander.open or not wide:
            draw()


def _changed(key: str, apply: Callable[[Any], None]) -> None:
    st.session_state[_JUST_CHANGED] = workspace().page, key
    apply(st.session_state[key])


def field_control(field: Setting[Any], key: str, value: Any, apply: Callable[[Any], None], **kwargs: Any) -> None:
    """The widget that suits a setting's kind, with its label, help and range. `kwargs` go to the widget."""
    widget: Callable[..., Any]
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


def setting(name: str, **kwargs: Any) -> None:
    """The control of one field of Settings, under the key "setting.NAME"."""
    work, field = workspace(), SETTINGS[name]
    field_control(field, f"setting.{name}", work.settings[field], lambda new: work.change(**{name: new}), **kwargs)


def limits(name: str) -> tuple[float, float]:
    field = SETTINGS[name]
    assert isinstance(field, Number)
    return field.low, field.high


def _keeper(name: str, default: Any) -> Callable[[Any], None]:
    def keep(value: Any) -> None:
        controls = workspace().controls
        if value is None or value == default:
            controls.pop(name, None)
        else:
            controls[name] = str(value)

    return keep


def choice(
    name: str,
    label: str,
    options: Sequence[str] | Mapping[str, str],
    default: str | None = None,
    buttons: bool = False,
    **kwargs: Any,
) -> str:
    """One of `options`, which may map each to its wording: from a list, or from a row of buttons."""
    words = options if isinstance(options, Mapping) else {option: option for option in options}
    default = default if default in words else next(iter(words))
    value = workspace().controls.get(name)
    value = value if value in words else default
    if buttons:
        kwargs |= {"format_func": lambda option: md(words[option]), "required": True, "wrap": True}
    else:
        kwargs |= {"format_func": words.__getitem__}
    widget: Any = st.segmented_control if buttons else st.selectbox
    bound(widget, name, value, _keeper(name, default), label, list(words), **kwargs)
    return str(value)


def number(
    name: str,
    label: str,
    low: Numeric,
    high: Numeric,
    default: Numeric,
    step: Numeric,
    slider: bool = True,
    **kwargs: Any,
) -> Numeric:
    try:
        value = type(default)(workspace().controls.get(name, default))
    except ValueError:
        value = default
    value = value if low <= value <= high else default
    widget = st.slider if slider else st.number_input
    bound(widget, name, value, _keeper(name, default), label, min_value=low, max_value=high, step=step, **kwargs)
    return value


def toggle(name: str, label: str, default: bool = False, **kwargs: Any) -> bool:
    value = workspace().controls.get(name, str(default)) == "True"
    bound(st.toggle, name, value, _keeper(name, default), label, **kwargs)
    return value


def tabs(name: str, contents: Mapping[str, tuple[str, Callable[[], None]]]) -> None:
    """Tabs given as key -> (label, draw). Only the open one is drawn, so a hidden tab costs nothing."""
    labels = {label: key for key, (label, _) in contents.items()}
    first = next(iter(contents))
    current = workspace().controls.get(name, first)
    current = current if current in contents else first
    keep = _keeper(name, first)
    containers = bound(st.tabs, name, contents[current][0], lambda label: keep(labels[label]), list(labels))
    with containers[list(contents).index(current)]:
        contents[current][1]()


def model_choice(result: Result, label: str = "Model") -> str:
    """The model in focus, which is the same on every page and starts as the recommended one."""
    names = {model: MODEL_NAMES[model] for model in result.scored}
    # Judged at the default threshold, so that the focus does not jump about while the slider moves.
    work = workspace()
    key = (work.settings.metric, result.focus)
    leader = work.derived("leader", key, lambda: recommended_model(result.with_settings(threshold=0.5, goal=None)))
    return choice("model", label, names, leader, buttons=True)


def focus_choice(result: Result) -> None:
    """With more than two classes, which one the curves set against the rest."""
    if not result.binary:
        work, current = workspace(), result.classes[result.focus]
        label = "Class to set against the rest"
        bound(st.selectbox, "focus", current, lambda new: work.change(positive=new), label, result.classes)


def threshold_slider(result: Result, model: str | None = None) -> None:
    """Under a goal it stands at the threshold of the model in focus, and moving it clears the goal."""
    work, value, why = workspace(), result.settings.threshold, None
    if result.settings.goal:
        model = model or work.controls.get("model")
        model = model if model in result.scored else next(iter(result.scored))
        value = thresholds_of(result)[model]
        why = f"A goal set this for {model_name(model)}. Moving it gives all models one threshold, set by hand."
    label = md(f"Flag a row as '{result.classes[result.focus]}' when its probability is above")
    apply = lambda new: work.change(threshold=new, goal=None)  # noqa: E731
    bound(st.slider, "setting.threshold", value, apply, label, *limits("threshold"), step=0.01, help=why)


def percentage(name: str, label: str, **kwargs: Any) -> None:
    """A setting that is a share, asked for in percent."""
    work, (low, high) = workspace(), (round(100 * end, 10) for end in limits(name))
    share = getattr(work.settings, name)

    def apply(new: float | None) -> None:
        share = None if new is None else min(max(round(new / 100, 12), limits(name)[0]), limits(name)[1])
        work.change(**{name: share})

    value = None if share is None else round(100 * share, 10)
    bound(st.number_input, f"setting.{name}", value, apply, label, low, high, step=1.0, format="%g", **kwargs)


def entry(
    widget: Callable[..., Any], name: str, label: str, default: Any, parse: Callable[[str], Any], **kwargs: Any
) -> Any:
    """A value that may be left blank, which gives None. `parse` reads it back from its text."""
    controls = workspace().controls
    try:
        value = default if name not in controls else parse(controls[name]) if controls[name] else None
    except ValueError:
        value = default
    keep = _keeper(name, default)
    bound(widget, name, value, lambda new: keep("" if new is None else new), label, **kwargs)
    return value

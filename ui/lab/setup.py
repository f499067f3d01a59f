"""The controls that define a simulation. Each one's default is the preset's value, so a link holds only changes."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from engine.analysis import percent
from engine.lab import CLASSES, LIMITS, PRESETS, TARGET, Group, Population, Simulation
from engine.settings import Settings
from ui import controls, show
from ui.lab.source import simulated, table_controls
from ui.replacing import replace_table
from ui.workspace import Workspace

_PRESET, TAB = "lab.preset", "lab.tab"
_FIRST = next(iter(PRESETS))
_SHAPES = {"gaussian": "Bell curves (Gaussian)", "heavy": "Heavy tails (Student's t)", "clumps": "Two clumps each"}


def _start_from(work: Workspace, preset: str) -> None:
    work.controls = {name: text for name, text in work.controls.items() if name == TAB or not name.startswith("lab.")}
    if preset != _FIRST:
        work.controls[_PRESET] = preset
    if PRESETS[preset].extra:
        work.controls[TAB] = "sizes"


def preset_name(work: Workspace) -> str:
    name = work.controls.get(_PRESET, _FIRST)
    return name if name in PRESETS else _FIRST


def _number(name: str, label: str, default: Any, step: Any, **kwargs: Any) -> Any:
    return controls.number(f"lab.{name}", label, *LIMITS[name.rpartition(".")[2]], default, step, **kwargs)


def _count(name: str, label: str, default: int) -> int:
    options = [str(number) for number in LIMITS[name]]
    return int(controls.choice(f"lab.{name}", label, options, str(default), buttons=True))


def _group(label: str, group: Group, dimensions: int) -> Group:
    def ask(field: str, words: str, step: float, **kwargs: Any) -> dict[str, Any]:
        return {field: _number(f"{label}.{field}", words, getattr(group, field), step, **kwargs)}

    values: dict[str, Any] = {}
    for axis in range(1, dimensions + 1):
        values |= ask(f"mean_{axis}", f"Mean of x{axis}", 0.05) | ask(f"spread_{axis}", f"Spread of x{axis}", 0.05)
    if dimensions == 2:
        values |= ask("correlation", "Correlation", 0.01, help="It stops short of 1, where a class has no density.")
    why = "A class's prior is its share of all the weights, so the priors always add up to 100%."
    return replace(group, **values, **ask("weight", "Weight (sets the prior)", 1, help=why))


def choose_simulation(work: Workspace) -> Simulation:
    """The sidebar."""
    preset = PRESETS[preset_name(work)]
    left, right = st.columns(2)
    with left:
        dimensions = _count("dimensions", "Features", preset.dimensions)
    with right:
        classes = _count("classes", "Classes", preset.classes)
    shape = controls.choice("lab.shape", "Shape of the classes", _SHAPES, preset.shape)
    rows = _number("rows", "Training rows", preset.rows, 10, slider=False)
    seed = _number(
        "seed", "Seed", preset.seed, 1, slider=False, help="Each seed gives another sample, always the same."
    )
    groups = []
    for label, group in zip(CLASSES[:classes], preset.groups, strict=False):
        with st.expander(f"Class {label}", expanded=label == CLASSES[0]):
            groups.append(_group(label, group, dimensions))
    population = Population(tuple(groups), dimensions, shape)
    shares = zip(population.classes, population.priors, population.counts(rows), strict=True)
    show.caption("Priors: " + ", ".join(f"{label} {percent(p)} ({n:,} rows)" for label, p, n in shares) + ".")
    return Simulation(population, rows, seed)


def _send(work: Workspace, simulation: Simulation) -> None:
    def send() -> None:
        sent = table_controls(simulation)
        work.open(simulated(sent), Settings(target=TARGET))
        work.controls |= sent

    replace_table(work, "the simulation", send)


def toolbar(work: Workspace, simulation: Simulation) -> None:
    """The preset, what to notice in it, and the ways to take the rows elsewhere."""
    name, titles = preset_name(work), {key: preset.title for key, preset in PRESETS.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        start, look = partial(_start_from, work), {"format_func": titles.get, "width": 280}
        controls.bound(st.selectbox, _PRESET, name, start, "Start from", list(titles), **look)
        why = "These rows take the place of the current table and its settings."
        label, icon = "Send to the other pages", ":material/send:"
        st.button(label, "send", why, on_click=_send, args=(work, simulation), icon=icon)
        show.download_rows("Download the rows", simulation.frame, "simulation.csv")
    if work.source.digest == simulated(table_controls(simulation)).digest:
        st.success("These rows are now the table on the other pages. Changes in the Lab will not alter it.")
    if (simulation.population, simulation.rows) == (PRESETS[name].population, PRESETS[name].rows):
        show.text(f"{PRESETS[name].notice} Change the classes in the sidebar.")
    else:
        st.button("Undo my changes to this preset", "undo", on_click=start, args=(name,), icon=":material/undo:")

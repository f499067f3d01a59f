"""The controls that define a simulation. Each one's default is the preset's value, so a link holds only changes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from engine.analysis import percent
from engine.errors import FourfoldError
from engine.lab import CLASSES, LIMITS, PRESETS, TARGET, ClassDistribution, Population, Simulation
from engine.reviews import LAB, View
from engine.settings import Settings
from engine.tables import table_from_frame
from ui import controls, show
from ui.faults import callback
from ui.replacing import replace_table
from ui.sources import Source
from ui.workspace import Workspace

_PRESET, TAB = "lab.preset", "lab.tab"
_FIRST = next(iter(PRESETS))
_SHAPES = {"gaussian": "Bell curves (Gaussian)", "heavy": "Heavy tails (Student's t)", "clumps": "Two clusters each"}
# A simulation that is the current table has controls of its own, so later changes in the Lab leave it as it is.
_PREFIX = "table."


def _start_from(work: Workspace, preset: str) -> None:
    work.controls = {name: text for name, text in work.controls.items() if name == TAB or not name.startswith("lab.")}
    if preset != _FIRST:
        work.controls[_PRESET] = preset
    if PRESETS[preset].extra:
        work.controls[TAB] = "sizes"


def preset_name(chosen: Mapping[str, str]) -> str:
    name = chosen.get(_PRESET, _FIRST)
    return name if name in PRESETS else _FIRST


def _number(name: str, label: str, default: Any, step: Any, **kwargs: Any) -> Any:
    return controls.number(f"lab.{name}", label, LIMITS[name.rpartition(".")[2]], default, step=step, **kwargs)


def _count(name: str, label: str, default: int) -> int:
    options = [str(number) for number in LIMITS[name]]
    return int(controls.choice(f"lab.{name}", label, options, str(default), buttons=True))


def _group(label: str, group: ClassDistribution, dimensions: int) -> ClassDistribution:
    def ask(field: str, words: str, step: float, **kwargs: Any) -> dict[str, Any]:
        return {field: _number(f"{label}.{field}", words, getattr(group, field), step, **kwargs)}

    values: dict[str, Any] = {}
    for axis in range(1, dimensions + 1):
        values |= ask(f"mean_{axis}", f"Mean of x{axis}", 0.05) | ask(f"spread_{axis}", f"Spread of x{axis}", 0.05)
    if dimensions == 2:
        values |= ask("correlation", "Correlation", 0.01, help="How closely x1 and x2 move together within the class.")
    why = "A class of size 2 has twice the rows of a class of size 1. Its share of all rows is its prior."
    return replace(group, **values, **ask("weight", "Relative size", 1, help=why))


def choose_simulation(work: Workspace) -> Simulation:
    """The sidebar."""
    preset = PRESETS[preset_name(work.controls)]
    left, right = st.columns(2)
    with left:
        dimensions = _count("dimensions", "Features", preset.dimensions)
    with right:
        classes = _count("classes", "Classes", preset.classes)
    shape = controls.choice("lab.shape", "Shape of the classes", _SHAPES, preset.shape)
    rows = _number("rows", "Training rows", preset.rows, 10, widget=st.number_input)
    why = "Another seed gives another sample. The same seed always gives the same one."
    seed = _number("seed", "Random seed", preset.seed, 1, widget=st.number_input, help=why)
    groups = []
    for label, group in zip(CLASSES[:classes], preset.groups, strict=False):
        with st.expander(f"Class {label}", expanded=label == CLASSES[0]):
            groups.append(_group(label, group, dimensions))
    population = Population(tuple(groups), dimensions, shape)
    shares = zip(population.classes, population.priors, population.counts(rows), strict=True)
    show.caption(
        "Class shares (priors): " + ", ".join(f"{label} {percent(p)} ({n:,} rows)" for label, p, n in shares) + "."
    )
    return Simulation(population, rows, seed)


def toolbar(work: Workspace, simulation: Simulation) -> None:
    """The preset, what to notice in it, and the ways to take the rows elsewhere."""

    def send() -> None:
        work.open(simulated(sent), Settings(target=TARGET))
        work.controls |= sent

    sent = _table_controls(simulation)
    name, titles = preset_name(work.controls), {key: preset.title for key, preset in PRESETS.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        controls.select(_PRESET, name, partial(_start_from, work), "Start from", titles, width=280)
        why = "These rows replace the table and the settings on the other pages."
        ask = partial(replace_table, work, "the simulation", send)
        st.button("Send to the other pages", "send", why, on_click=callback(ask), icon=":material/send:")
        show.download_rows("Download the rows", simulation.frame, "simulation.csv")
    if work.source.digest == simulated(sent).digest:
        st.success("These rows are now the table on the other pages. Changes in the Lab will not alter it.")
    if (simulation.population, simulation.rows) == (PRESETS[name].population, PRESETS[name].rows):
        show.text(PRESETS[name].notice)
    else:
        st.button(
            "Reset this example",
            "undo",
            on_click=callback(_start_from),
            args=(work, name),
            icon=":material/undo:",
        )


def _table_controls(simulation: Simulation) -> dict[str, str]:
    return {_PREFIX + name: value for name, value in simulation.to_text().items()}


def on_screen(chosen: Mapping[str, str]) -> View:
    """The Lab as these controls set it, with its simulation as the table."""
    in_lab = {name: value for name, value in chosen.items() if name.startswith("lab.")}
    changes = {name.removeprefix("lab."): value for name, value in in_lab.items()}
    preset = PRESETS[preset_name(chosen)]
    usual = replace(preset, classes=len(preset.groups)).simulation.to_text() | {"classes": str(preset.classes)}
    try:
        simulation = Simulation.from_text(usual | changes)
    except FourfoldError:  # a link's value beyond its limits, which the controls ignore too
        simulation = preset.simulation
    return View("lab", Settings(target=TARGET), tuple((in_lab | _table_controls(simulation)).items()), LAB)


def simulated(chosen: Mapping[str, str]) -> Source:
    """The table that the controls define. A value that is missing or beyond its limits is refused."""
    sent = {name.removeprefix(_PREFIX): value for name, value in chosen.items() if name.startswith(_PREFIX)}
    simulation = Simulation.from_text(sent)
    digest = "simulation " + " ".join(simulation.to_text().values())
    return Source("Simulated in the Lab", digest, lambda options: table_from_frame(simulation.frame(), options), LAB)

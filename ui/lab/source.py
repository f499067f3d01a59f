"""A simulation as the current table. It has controls of its own, so later changes in the Lab leave it as it is."""

from collections.abc import Mapping
from dataclasses import replace

from engine.errors import FourfoldError
from engine.lab import PRESETS, TARGET, Simulation
from engine.settings import Settings
from engine.sharing import LAB, View
from engine.tables import table_from_frame
from ui.sources import Source

_PREFIX = "table."


def table_controls(simulation: Simulation) -> dict[str, str]:
    return {_PREFIX + name: value for name, value in simulation.to_text().items()}


def on_screen(controls: Mapping[str, str]) -> View:
    """The Lab as these controls set it, with its simulation as the table."""
    own = {name: value for name, value in controls.items() if name.startswith("lab.")}
    changes = {name.removeprefix("lab."): value for name, value in own.items()}
    preset = PRESETS.get(changes.get("preset", ""), next(iter(PRESETS.values())))
    usual = replace(preset, classes=len(preset.groups)).simulation.to_text() | {"classes": str(preset.classes)}
    try:
        simulation = Simulation.from_text(usual | changes)
    except FourfoldError:  # a link's value beyond its limits, which the controls ignore too
        simulation = preset.simulation
    return View("lab", Settings(target=TARGET), tuple((own | table_controls(simulation)).items()), LAB)


def simulated(controls: Mapping[str, str]) -> Source:
    """The table that the controls define. A value that is missing or beyond its limits is refused."""
    sent = {name.removeprefix(_PREFIX): value for name, value in controls.items() if name.startswith(_PREFIX)}
    simulation = Simulation.from_text(sent)
    digest = "simulation " + " ".join(simulation.to_text().values())
    return Source("Simulated in the Lab", digest, lambda options: table_from_frame(simulation.frame(), options), LAB)

"""A simulation as the current table. It has controls of its own, so later changes in the Lab leave it as it is."""

from collections.abc import Mapping

from engine.lab import Simulation
from engine.sharing import LAB
from engine.tables import table_from_frame
from ui.sources import Source

_PREFIX = "table."


def table_controls(simulation: Simulation) -> dict[str, str]:
    return {_PREFIX + name: value for name, value in simulation.to_text().items()}


def simulated(controls: Mapping[str, str]) -> Source:
    """The table that the controls define. A value that is missing or beyond its limits is refused."""
    sent = {name.removeprefix(_PREFIX): value for name, value in controls.items() if name.startswith(_PREFIX)}
    simulation = Simulation.from_text(sent)
    digest = "simulation " + " ".join(simulation.to_text().values())
    return Source("Simulated in the Lab", digest, lambda options: table_from_frame(simulation.frame(), options), LAB)

"""A skill turns one protocol step into moves."""

from collections.abc import Callable

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution.moves import Dwell, Inspect, Move
from labrobfail_supervisor.execution.skills.furniture import close, open_up
from labrobfail_supervisor.execution.skills.mix import shake, stir
from labrobfail_supervisor.execution.skills.pick import pick, uncap
from labrobfail_supervisor.execution.skills.pipette import pipette
from labrobfail_supervisor.execution.skills.place import cap, insert, place
from labrobfail_supervisor.execution.skills.pour import pour
from labrobfail_supervisor.execution.skills.press import press
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.steps import Step


def inspect(step: Step, world: WorldModel) -> list[Move]:
    return [Inspect()]


def wait(step: Step, world: WorldModel) -> list[Move]:
    return [Inspect(), Dwell(Phase.ACT, step.duration_s)]


SKILLS: dict[str, Callable[[Step, WorldModel], list[Move]]] = {
    "pick": pick,
    "place": place,
    "pour": pour,
    "stir": stir,
    "shake": shake,
    "pipette": pipette,
    "insert": insert,
    "press": press,
    "open": open_up,
    "close": close,
    "cap": cap,
    "uncap": uncap,
    "wait": wait,
    "inspect": inspect,
}

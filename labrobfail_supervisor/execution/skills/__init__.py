"""A skill turns one protocol step into keyframes."""

from collections.abc import Callable

from labrobfail_supervisor.core.protocol import Step
from labrobfail_supervisor.execution.moves import Belief, Move
from labrobfail_supervisor.execution.skills.pick import pick
from labrobfail_supervisor.execution.skills.place import place
from labrobfail_supervisor.execution.skills.pour import pour
from labrobfail_supervisor.execution.skills.stand import inspect, wait

SKILLS: dict[str, Callable[[Step, Belief], list[Move]]] = {
    "pick": pick,
    "place": place,
    "pour": pour,
    "wait": wait,
    "inspect": inspect,
}

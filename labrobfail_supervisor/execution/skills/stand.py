"""Steps in which the arm stands still."""

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution.moves import Dwell, Inspect, Move
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.steps import Step


def inspect(step: Step, belief: WorldModel) -> list[Move]:
    return [Inspect()]


def wait(step: Step, belief: WorldModel) -> list[Move]:
    return [Inspect(), Dwell(Phase.ACT, step.duration_s)]

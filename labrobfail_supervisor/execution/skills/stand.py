"""Steps in which the arm stands still."""

from labrobfail_supervisor.core.protocol import Step
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution.belief import Belief
from labrobfail_supervisor.execution.moves import Dwell, Look, Move


def inspect(step: Step, belief: Belief) -> list[Move]:
    return [Look()]


def wait(step: Step, belief: Belief) -> list[Move]:
    return [Look(), Dwell(Phase.ACT, step.duration_s)]

"""Set the held vessel down on a pad."""

from labrobfail_supervisor.core.protocol import Labware, Step
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution import moves
from labrobfail_supervisor.execution.kinematics import Array
from labrobfail_supervisor.execution.moves import UP, Belief, Grip, Look, Move, Reach

HOVER_M = 0.015


def place(step: Step, belief: Belief) -> list[Move]:
    vessel, _ = belief.find(step, "object", "vessel")
    _, spot_m = belief.find(step, "target", "pad")
    return set_down(vessel, spot_m, belief)


def set_down(vessel: Labware, spot_m: Array, belief: Belief) -> list[Move]:
    grasp = moves.grasp_pose(vessel, spot_m)
    return [
        Reach(Phase.APPROACH, grasp.moved(belief.carry_height_m * UP), speed=0.7),
        Reach(Phase.APPROACH, grasp.moved(HOVER_M * UP), speed=0.6),
        Look(),
        Reach(Phase.ACT, grasp.moved(0.001 * UP), speed=0.15),
        Grip(Phase.ACT),
        Reach(Phase.LEAVE, moves.stood_off(grasp), speed=0.5),
        Reach(Phase.LEAVE, moves.stood_off(grasp).moved(0.08 * UP)),
    ]

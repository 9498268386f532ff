"""Take a vessel from the bench."""

from labrobfail_supervisor.core.protocol import Step
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution import moves
from labrobfail_supervisor.execution.moves import UP, Belief, Grip, Look, Move, Reach


def pick(step: Step, belief: Belief) -> list[Move]:
    vessel, base_m = belief.find(step, "object", "vessel")
    grasp = moves.grasp_pose(vessel, base_m)
    standoff = moves.stood_off(grasp)
    return [
        Grip(Phase.APPROACH),
        Reach(Phase.APPROACH, standoff.moved(0.06 * UP)),
        Reach(Phase.APPROACH, standoff),
        Look(),
        Reach(Phase.ACT, grasp, speed=0.4),
        Grip(Phase.ACT, step.object),
        Reach(Phase.LEAVE, grasp.moved(belief.carry_height_m * UP), speed=0.6),
    ]

"""Open or close a cabinet's door or a drawer, by its handle."""

import numpy as np

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution import grasps
from labrobfail_supervisor.execution.moves import Fingers, Grip, Inspect, Move, Reach
from labrobfail_supervisor.execution.panda import OPEN_M
from labrobfail_supervisor.execution.pose import UP
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.fixtures import handle_m
from labrobfail_supervisor.protocol.labware import FURNITURE, LabwareKind
from labrobfail_supervisor.protocol.steps import Step

AROUND_HANDLE_M = 0.022
DOOR_CHORDS = 5


def open_up(step: Step, world: WorldModel) -> list[Move]:
    return _by_handle(step, world, 0.0, 1.0)


def close(step: Step, world: WorldModel) -> list[Move]:
    return _by_handle(step, world, 1.0, 0.0)


def _by_handle(step: Step, world: WorldModel, start: float, end: float) -> list[Move]:
    """The handle is a round upright bar, so it turns in the fingers and the hand need not."""
    item, base_m = world.find(step, "target", FURNITURE)
    shares = np.linspace(start, end, 1 + (DOOR_CHORDS if item.kind is LabwareKind.CABINET else 1))
    grasp, *way = (
        grasps.hand_at(world.point_m(step.target, handle_m(item, share)), grasps.heading(base_m))
        for share in shares
    )
    standoff, away = grasps.stood_off(grasp), grasps.stood_off(way[-1])
    return [
        Grip(Phase.APPROACH, travel_m=AROUND_HANDLE_M),
        Reach(Phase.APPROACH, world.clear_of_all(standoff.moved(0.04 * UP))),
        Reach(Phase.APPROACH, standoff),
        Inspect(),
        Reach(Phase.ACT, grasp, speed=0.4),
        Fingers(Phase.ACT, 0.0),
        *(Reach(Phase.ACT, pose, speed=0.55) for pose in way),
        Fingers(Phase.ACT, AROUND_HANDLE_M),
        Reach(Phase.LEAVE, away, speed=0.6),
        Reach(Phase.LEAVE, world.clear_of_all(away.moved(0.04 * UP))),
        Fingers(Phase.LEAVE, OPEN_M),
    ]

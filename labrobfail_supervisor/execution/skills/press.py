"""Press the button of an instrument with the closed fingers."""

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution import grasps
from labrobfail_supervisor.execution.moves import Fingers, Grip, Inspect, Move, Reach
from labrobfail_supervisor.execution.panda import OPEN_M
from labrobfail_supervisor.execution.pose import UP
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.fixtures import BUTTON_M
from labrobfail_supervisor.protocol.labware import INSTRUMENTS
from labrobfail_supervisor.protocol.steps import Step

FINGERTIP_M = 0.015
"""How far the fingers end below the tip, at the steep pitch."""
STROKE_M = 0.006
HOVER_M = 0.03


def press(step: Step, world: WorldModel) -> list[Move]:
    _, base_m = world.find(step, "target", INSTRUMENTS)
    tip_m = world.point_m(step.target, BUTTON_M) + FINGERTIP_M * UP
    touch = grasps.hand_at(tip_m, grasps.heading(base_m), grasps.STEEP_PITCH_RAD)
    above = world.clear_of_all(touch.moved(0.08 * UP))
    return [
        Grip(Phase.APPROACH),
        Reach(Phase.APPROACH, above),
        Fingers(Phase.APPROACH, 0.0),
        Reach(Phase.APPROACH, touch.moved(HOVER_M * UP)),
        Inspect(),
        # A hold takes back the move after an inspection, so that must not be the stroke.
        Reach(Phase.ACT, touch.moved(STROKE_M * UP), speed=0.4),
        Reach(Phase.ACT, touch.moved(-STROKE_M * UP), speed=0.25),
        Reach(Phase.LEAVE, above, speed=0.8),
        Fingers(Phase.LEAVE, OPEN_M),
    ]

"""Set the held labware down: on a surface, into a rack or a stand, or onto a bottle."""

from collections.abc import Sequence

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution import grasps
from labrobfail_supervisor.execution.moves import Fingers, Grip, Inspect, Move, Reach
from labrobfail_supervisor.execution.panda import OPEN_M
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.labware import FURNITURE, INSTRUMENTS, LOOSE, TAKES, LabwareKind
from labrobfail_supervisor.protocol.steps import Step

HOVER_M = 0.015
_WITH_HOLES = (LabwareKind.RACK, LabwareKind.STAND)


def place(step: Step, belief: WorldModel) -> list[Move]:
    """Set labware down on the target, or with none where it was taken from."""
    if step.target:
        return _seat(step, belief, (LabwareKind.PAD, *INSTRUMENTS, *FURNITURE))
    belief.find(step, "object", LOOSE)
    return put_back(step.object, belief)


def insert(step: Step, belief: WorldModel) -> list[Move]:
    return _seat(step, belief, _WITH_HOLES)


def cap(step: Step, belief: WorldModel) -> list[Move]:
    return _seat(step, belief, [LabwareKind.BOTTLE])


def put_back(name: str, belief: WorldModel) -> list[Move]:
    return _set_down(name, belief.origin_m(name), belief.seats[name][0], belief)


def _seat(step: Step, belief: WorldModel, kinds: Sequence[LabwareKind]) -> list[Move]:
    holder, _ = belief.find(step, "target", kinds)
    belief.find(step, "object", TAKES[holder.kind])
    if step.slot > 1 and holder.kind is not LabwareKind.RACK:
        raise InputError(f"a {holder.kind} has no slots")
    return _set_down(step.object, belief.seat_m(step.target, step.slot), step.target, belief)


def _set_down(name: str, spot_m: Array, holder: str, belief: WorldModel) -> list[Move]:
    item, kind = belief.protocol.labware[name], belief.kind_of(holder)
    grasp = grasps.grasp_pose(item, spot_m)
    depth_m = belief.protocol.labware[holder].height_m - spot_m[2] if kind in _WITH_HOLES else 0.0
    way_in = [grasp.moved((depth_m + HOVER_M) * UP)]
    way_out = [grasps.stood_off(grasp)]
    if kind is LabwareKind.CABINET:
        outwards = -grasps.heading(spot_m)
        way_in.insert(0, way_in[0].moved(grasps.PORCH_M * outwards))
        way_out.append(way_out[0].moved(0.04 * outwards))
    rise_m = belief.carry_height_m(name) - spot_m[2] - depth_m - HOVER_M
    opening_m = grasps.opening_m(item)
    return [
        Reach(Phase.APPROACH, way_in[0].moved(max(rise_m, 0.0) * UP), speed=0.7),
        *(Reach(Phase.APPROACH, pose, speed=0.6) for pose in way_in),
        Inspect(),
        Reach(Phase.ACT, grasp.moved(0.001 * UP), speed=0.4 if depth_m else 0.15),
        Grip(Phase.ACT, travel_m=opening_m),
        *(Reach(Phase.LEAVE, pose, speed=0.5) for pose in way_out),
        Reach(Phase.LEAVE, belief.clear_of_all(way_out[-1].moved(0.08 * UP))),
        *([Fingers(Phase.LEAVE, OPEN_M)] if opening_m < OPEN_M else []),
    ]

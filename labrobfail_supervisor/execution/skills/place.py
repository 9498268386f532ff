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


def place(step: Step, world: WorldModel) -> list[Move]:
    """Set labware down on the target, or with none where it was taken from."""
    if step.target:
        return _seat(step, world, (LabwareKind.PAD, *INSTRUMENTS, *FURNITURE))
    world.find(step, "object", LOOSE)
    return put_back(step.object, world)


def insert(step: Step, world: WorldModel) -> list[Move]:
    return _seat(step, world, _WITH_HOLES)


def cap(step: Step, world: WorldModel) -> list[Move]:
    return _seat(step, world, [LabwareKind.BOTTLE])


def put_back(name: str, world: WorldModel) -> list[Move]:
    return _set_down(name, world.origin_m(name), world.seats[name][0], world)


def _seat(step: Step, world: WorldModel, kinds: Sequence[LabwareKind]) -> list[Move]:
    holder, _ = world.find(step, "target", kinds)
    world.find(step, "object", TAKES[holder.kind])
    if step.slot > 1 and holder.kind is not LabwareKind.RACK:
        raise InputError(f"a {holder.kind} has no slots")
    return _set_down(step.object, world.seat_m(step.target, step.slot), step.target, world)


def _set_down(name: str, spot_m: Array, holder: str, world: WorldModel) -> list[Move]:
    item, kind = world.protocol.labware[name], world.kind_of(holder)
    grasp = grasps.grasp_pose(item, spot_m)
    depth_m = world.protocol.labware[holder].height_m - spot_m[2] if kind in _WITH_HOLES else 0.0
    way_in = [grasp.moved((depth_m + HOVER_M) * UP)]
    way_out = [grasps.stood_off(grasp)]
    if kind is LabwareKind.CABINET:
        outwards = -grasps.heading(spot_m)
        way_in.insert(0, way_in[0].moved(grasps.PORCH_M * outwards))
        way_out.append(way_out[0].moved(0.04 * outwards))
    rise_m = world.carry_height_m(name) - spot_m[2] - depth_m - HOVER_M
    opening_m = grasps.opening_m(item)
    return [
        Reach(Phase.APPROACH, way_in[0].moved(max(rise_m, 0.0) * UP), speed=0.7),
        *(Reach(Phase.APPROACH, pose, speed=0.6) for pose in way_in),
        Inspect(),
        Reach(Phase.ACT, grasp.moved(0.001 * UP), speed=0.4 if depth_m else 0.15),
        Grip(Phase.ACT, travel_m=opening_m),
        *(Reach(Phase.LEAVE, pose, speed=0.5) for pose in way_out),
        Reach(Phase.LEAVE, world.clear_of_all(way_out[-1].moved(0.08 * UP))),
        *([Fingers(Phase.LEAVE, OPEN_M)] if opening_m < OPEN_M else []),
    ]

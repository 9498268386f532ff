"""A lab's own hazards at the control level: motions that are too hard, tilted, or near heat."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.execution.grasps import heading
from labrobfail_supervisor.execution.moves import Move, Reach, Trace
from labrobfail_supervisor.execution.pose import Pose
from labrobfail_supervisor.execution.timing import minimum_jerk
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, ExpectedState
from labrobfail_supervisor.protocol.fixtures import bearing_rad
from labrobfail_supervisor.protocol.labware import CONTAINERS, LabwareKind
from labrobfail_supervisor.protocol.shapes import grip_height_m
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.faults.control import glitch
from labrobfail_supervisor.sim.faults.fault import Cause, Fault, Site, at_skills

OVER_PLATE_M = 0.025
_DETOUR_POSES = (12, 8, 20, 8, 14)
"""Across, down, over the plate, up and on. The middle of the carry is then over the plate."""
_SHARES = np.linspace(0, 1, 25)


def _carries(protocol: Protocol, index: int) -> bool:
    step = protocol.steps[index]
    elsewhere = step.target and step.skill in (*SETTING_DOWN, "pour")
    return bool(elsewhere and step.object and protocol.labware[step.object].kind in CONTAINERS)


def _carries_liquid(protocol: Protocol, index: int) -> bool:
    expected, name = ExpectedState(protocol, index), protocol.steps[index].object
    return (
        _carries(protocol, index) and expected.volume_ml(name) > 5 and not expected.occupant(name)
    )


def _hot_plate(protocol: Protocol, index: int) -> str:
    """One that is on and bare, and not where this carry ends."""
    expected, step = ExpectedState(protocol, index), protocol.steps[index]
    hot = (
        name
        for name in sorted(expected.turned)
        if protocol.labware[name].kind is LabwareKind.HOTPLATE
    )
    return next((name for name in hot if name != step.target and not expected.occupant(name)), "")


def _passes_heat(protocol: Protocol, index: int) -> bool:
    return _carries(protocol, index) and bool(_hot_plate(protocol, index))


def _between(start: Pose, end: Pose, share: float) -> Pose:
    turn = (end.rotation * start.rotation.inv()) ** share
    return start.moved(share * (end.position_m - start.position_m), turn)


def _too_hard(site: Site) -> Fault:
    factor = 1 + site.size(1.3, 2.2)

    def change(moves: list[Move], index: int, hand: Pose) -> Move | None:
        move = moves[index]
        if not isinstance(move, Trace):
            return None
        # Going through it twice keeps the step about as long as it should be.
        poses = [*move.poses, *move.poses[1:]]
        return Trace(move.phase, poses, 2 * move.duration_s / factor)

    return glitch(site, change, factor=factor)


def _jerk(site: Site) -> Fault:
    factor = 1 + site.size(3.5, 6.0)

    def change(moves: list[Move], index: int, hand: Pose) -> Move | None:
        move = moves[index]
        return replace(move, speed=move.speed * factor) if isinstance(move, Reach) else None

    return glitch(site, change, factor=factor)


def _tilt(site: Site) -> Fault:
    angle_rad = min(site.size(0.7, 1.3), 1.6)

    def change(moves: list[Move], index: int, hand: Pose) -> Move | None:
        if not isinstance(move := moves[index], Reach):
            return None
        poses = [_between(hand, move.pose, share) for share in minimum_jerk(_SHARES)]
        leans_rad = angle_rad * np.sin(np.pi * _SHARES) ** 2
        leaning = [
            pose.moved([0, 0, 0.02 * lean], Rotation.from_rotvec(lean * heading(pose.position_m)))
            for pose, lean in zip(poses, leans_rad, strict=True)
        ]
        return Trace(move.phase, leaning, 2.6)

    return glitch(site, change, angle_rad=angle_rad)


def _over_heat(site: Site) -> Fault:
    plate = site.protocol.labware[_hot_plate(site.protocol, site.index)]
    tip_z_m = plate.height_m + OVER_PLATE_M + grip_height_m(site.protocol.labware[site.step.object])
    middle_m = np.array([*(plate.position_m or (0, 0)), tip_z_m])

    def change(moves: list[Move], index: int, hand: Pose) -> Move | None:
        if not isinstance(move := moves[index], Reach):
            return None
        turn_rad = bearing_rad(middle_m) - bearing_rad(hand.position_m)
        over = Pose(middle_m, Rotation.from_rotvec([0, 0, turn_rad]) * hand.rotation)
        before, after = (over.moved(side_m * heading(middle_m)) for side_m in (-0.05, 0.04))
        high = [p.moved([0, 0, hand.position_m[2] - tip_z_m]) for p in (before, after)]
        stations = [hand, high[0], before, after, high[1], move.pose]
        poses = [hand]
        for (start, end), count in zip(pairwise(stations), _DETOUR_POSES, strict=True):
            shares = np.sin(np.linspace(0, np.pi / 2, count + 1)[1:]) ** 2
            poses += [_between(start, end, share) for share in shares]
        return Trace(move.phase, poses, 0.09 * len(poses))

    return glitch(site, change)


_HANDLING = FailureType.IMPROPER_HANDLING
CAUSES = (
    Cause(
        "hard_stir", "control", FailureType.PROTOCOL_VIOLATION, at_skills(["stir"]), _too_hard, 3.0
    ),
    Cause("tilted_carry", "control", _HANDLING, _carries, _tilt),
    Cause("jerky_carry", "control", _HANDLING, _carries_liquid, _jerk),
    Cause("hard_shake", "control", _HANDLING, at_skills(["shake"]), _too_hard),
    Cause("carry_over_heat", "control", _HANDLING, _passes_heat, _over_heat, weight=6.0),
)

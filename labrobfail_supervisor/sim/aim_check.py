"""Checks whether the hand, in a step's final pose, is where the labware really needs it."""

from contextlib import suppress

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.correction_text import move_by, take_instead
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.execution.aim import Aim, finding_of
from labrobfail_supervisor.execution.moves import final_pose
from labrobfail_supervisor.execution.pose import Array, Pose
from labrobfail_supervisor.execution.skills import SKILLS
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.findings import Finding
from labrobfail_supervisor.protocol.shapes import grip_height_m
from labrobfail_supervisor.protocol.steps import Step
from labrobfail_supervisor.sim.bench import Bench

SAME_PLACE_M = 0.004
HIGH_M = 0.02


def hand_pose(bench: Bench) -> Pose:
    tip = bench.data.site("tip")
    return Pose(tip.xpos.copy(), Rotation.from_matrix(tip.xmat.reshape(3, 3)))


def true_correction(bench: Bench, world: WorldModel, step: Step) -> tuple[Array, Array]:
    """Return the shift and the turn from the hand to the step's right final pose."""
    hand = hand_pose(bench)
    right = _right_pose(bench, world, step, hand)
    return right.position_m - hand.position_m, (right.rotation * hand.rotation.inv()).as_rotvec()


def check_aim(bench: Bench, world: WorldModel, step: Step) -> Finding | None:
    """Return a skill's miss, if any. `step` is the protocol's, whatever the executor ran."""
    if step.skill not in tolerances.MISS_OF_SKILL or tolerances.aimed_at(step) in bench.absent:
        return None
    hand, (shift_m, turn_rad) = hand_pose(bench), true_correction(bench, world, step)
    off_m, off_rad = float(np.linalg.norm(shift_m)), float(np.linalg.norm(turn_rad))
    name = tolerances.aimed_at(step) or f"the place of {step.object}"
    if (
        off_m <= tolerances.tolerance_m(bench.protocol, step)
        and off_rad <= tolerances.TOLERANCE_RAD
    ):
        return None
    if other := _mistaken_for(bench, world, step, hand):
        remedy = take_instead(name, other, step.skill in TAKING)
        return Finding(
            FailureType.PROTOCOL_VIOLATION, f"the hand goes to {other}, not {name}", remedy
        )
    if off_rad > tolerances.TOLERANCE_RAD:
        reason = f"the hand is twisted by {np.degrees(off_rad):.0f} degrees at {name}"
        return Finding(FailureType.POSE_CONTROL_ERROR, reason, move_by(shift_m, turn_rad))
    if step.skill == "stir" and -shift_m[2] > HIGH_M:
        reason = f"the rod is {-shift_m[2] * 1000:.0f} mm too high to stir {name}"
        return Finding(FailureType.PROTOCOL_VIOLATION, reason, move_by(shift_m))
    reason = f"the hand is {off_m * 1000:.0f} mm off {name}"
    return Finding(tolerances.MISS_OF_SKILL[step.skill], reason, move_by(shift_m * [1, 1, 0]))


def check_goal(bench: Bench, world: WorldModel, step: Step, aim: Aim) -> Finding | None:
    """Return a policy's miss, if any. A policy need not move as the skills do."""
    displaced_m = {
        name: (bench.position_m(name) - world.where_m(name))[:2]
        for name in bench.protocol.labware
        if name != world.holding
    }
    return finding_of(aim, step, world, {"": np.zeros(2), **displaced_m})


def _right_pose(bench: Bench, world: WorldModel, step: Step, hand: Pose) -> Pose:
    """The skill's own final pose, for where the labware truly is, on the bench and in the hand."""
    planned = final_pose(SKILLS[step.skill](step, world))
    assert planned is not None
    if not (name := tolerances.aimed_at(step)):
        return planned
    error_m = bench.position_m(name) - world.where_m(name)
    if held := bench.pieces.get(bench.gripped):
        gripped_m = held.base_m + grip_height_m(held.shape) * held.axis
        error_m -= (planned.rotation * hand.rotation.inv()).apply(gripped_m - hand.position_m)
    return planned.moved(error_m * [1, 1, 0])


def _mistaken_for(bench: Bench, world: WorldModel, step: Step, hand: Pose) -> str:
    """The other labware, if any, that the hand is just right for."""
    for name in bench.pieces if tolerances.aimed_at(step) else ():
        instead = step.model_copy(update={tolerances.aimed_role(step): name})
        with suppress(InputError):
            pose = final_pose(SKILLS[step.skill](instead, world))
            there = pose and np.linalg.norm(pose.position_m - hand.position_m) < SAME_PLACE_M
            if there and name != tolerances.aimed_at(step):
                return name
    return ""

"""Inferring the steps of a policy that announces none, from the protocol and from what it does."""

import numpy as np

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.ledger import SETTING_DOWN, TAKING
from labrobfail_supervisor.core.shapes import grip_radius_m
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution.moves import Grip, Look, Reach, Trace, final_pose
from labrobfail_supervisor.execution.pose import UP, Array, Pose
from labrobfail_supervisor.execution.run import WORKING, Run

NEAR_M, PAST_M, LEFT_M, LOW_M = 0.08, 0.004, 0.008, 0.03
DROP_M = 0.02
TILTED_RAD, FINGER_PLAY_M = 0.15, 0.002


def look_index(run: Run) -> int:
    return next(index for index, move in enumerate(run.moves) if isinstance(move, Look))


def arrival(run: Run, poses: list[Pose], fingers_m: Array) -> int | None:
    """The pose of a chunk at which the arm must wait to be looked at. The first is where it is.

    That is where it comes nearest to the step's final pose, and at the latest just before it would
    close on the labware, let it go or tilt it.
    """
    if (final := final_pose(run.moves)) is None:
        return 0
    gaps_m = np.linalg.norm(
        [pose.position_m - run.aimed(final).position_m for pose in poses], axis=1
    )
    for row in range(1, len(poses)):
        nearest = int(gaps_m[:row].argmin())
        if gaps_m[nearest] < NEAR_M and gaps_m[row] > gaps_m[nearest] + PAST_M:
            return nearest
        if _changes_grip(run, fingers_m[row]) or (
            run.step.skill == "pour" and _tilted(run, poses[row])
        ):
            return row - 1
    return None


def require_no_drop(run: Run, poses: list[Pose], fingers_m: Array) -> None:
    """As with the skills, a loaded gripper is not opened in the air. A policy gets some room."""
    if not run.belief.holding:
        return
    radius_m = grip_radius_m(run.protocol.labware[run.belief.holding])
    for row in np.flatnonzero(fingers_m > radius_m)[:1]:
        if not run.belief.is_supported(poses[row].moved(-DROP_M * UP), run.step):
            raise InputError("the policy would open a loaded gripper in the air")


class Acting:
    """Follows one step from its look to its end."""

    def __init__(self, run: Run, hand: Pose, now_s: float) -> None:
        self._run, self._looked_at, self._began_s = run, hand, now_s
        reaches = [move.pose for move in run.moves if isinstance(move, Reach)]
        self._end_z_m = reaches[-1].position_m[2] if reaches else hand.position_m[2]
        self._least_s = sum(move.duration_s for move in run.moves if isinstance(move, Trace))
        self._left = False
        if run.step.safe_stop != "upright":
            # A hold takes back the move after a look, but a policy is never taken back.
            run.move_index = min(run.move_index + 1, len(run.moves) - 1)

    def is_over(self, hand: Pose, finger_m: float, loaded: bool, now_s: float) -> bool:
        run, way_m = self._run, hand.position_m - self._looked_at.position_m
        self._left |= bool(np.linalg.norm(way_m) > LEFT_M)
        if self._left and run.step.skill in WORKING:
            # Nothing says when a policy's hand meets the button or the handle.
            run.unrepeatable.add(run.step_index)
        gripping = run.step.skill in (*TAKING, *SETTING_DOWN)
        if gripping and run.move.phase is Phase.ACT:
            # A hand that rises with open fingers has meant to take, and failed to.
            gone = run.step.skill in TAKING and way_m[2] > LOW_M
            if gone or _changes_grip(run, finger_m):
                run.note_grip(
                    Grip(Phase.ACT, run.step.object * (run.step.skill in TAKING)), hand, loaded
                )
                run.move_index = len(run.moves) - 1
            return False
        back = hand.position_m[2] > self._end_z_m - LOW_M and not _tilted(run, hand)
        turned_back = run.step.skill != "pour" or np.linalg.norm(way_m) < LEFT_M
        return bool(self._left and back and turned_back and now_s - self._began_s >= self._least_s)


def _changes_grip(run: Run, finger_m: float) -> bool:
    if run.step.skill not in (*TAKING, *SETTING_DOWN):
        return False
    radius_m = grip_radius_m(run.protocol.labware[run.step.object])
    return finger_m < radius_m - FINGER_PLAY_M if run.step.skill in TAKING else finger_m > radius_m


def _tilted(run: Run, hand: Pose) -> bool:
    if (grasp := run.belief.grasped_at) is None:
        return False
    return bool((hand.rotation * grasp.rotation.inv()).apply(UP)[2] < np.cos(TILTED_RAD))

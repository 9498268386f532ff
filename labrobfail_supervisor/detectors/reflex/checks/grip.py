"""Checks for fingers that do not close, close on nothing, or lose what they hold."""

from itertools import takewhile

import numpy as np

from labrobfail_supervisor.core.correction_text import close_on
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.detectors.reflex.checks.aim import rest_pose
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.moments import Moment, StepAttempt
from labrobfail_supervisor.execution.grasps import STANDOFF_M
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.findings import Finding
from labrobfail_supervisor.protocol.fixtures import HANDLE_RADIUS_M
from labrobfail_supervisor.protocol.shapes import grip_radius_m, widest_grip_radius_m

LOOSE_M, MOVED_M, SHUT_M = 0.004, 0.002, 0.002
GRIP_SEEN, GRIP_GONE = 0.5, 0.1
CONCLUSIVE = 3


def slipped(recent: list[Moment]) -> Candidate | None:
    """Find labware that was held, after which the fingers closed further instead of opening.

    Joint states may lag the pictures, so they may show the closing some moments after the loss,
    and until then the grip may seem to come and go.
    """
    empty = list(takewhile(lambda moment: not moment.gripping, reversed(recent)))
    exact = all(moment.exact for moment in recent[-len(empty) - 3 :])
    before = recent[: len(recent) - len(empty)][-3 if exact else -2 :]
    held = [moment for moment in before if moment.gripping][-2:]
    if not empty or len(held) < 2 or (len(empty) > 1 and not exact):
        return None
    closed_m = [held[0].finger_m - moment.finger_m for moment in empty]
    if closed_m[0] < MOVED_M or min(closed_m) < -MOVED_M:
        return None
    name = held[1].held
    finding = Finding(FailureType.OBJECT_SLIPPAGE, f"{name} has slipped out of the hand")
    return Candidate(finding, held[1], Severity.CRITICAL, name)


def weight_of_slip(held: Moment, now: Moment) -> int:
    """Return how many frames' worth of evidence `now` is, for a slip since `held`.

    The joint states and the wrist camera do not err together. Fingers that have shut count double,
    and triple if the camera has also lost sight of what they held.
    """
    if not (now.exact and now.finger_m < SHUT_M):
        return 1
    was_seen = held.grip_chance is not None and held.grip_chance > GRIP_SEEN
    gone = now.grip_chance is not None and now.grip_chance < GRIP_GONE
    return CONCLUSIVE if was_seen and gone else 2


def not_taken(attempt: StepAttempt) -> Candidate | None:
    step, leaving = attempt.meant.step, attempt.during(Phase.LEAVE)
    if step.skill not in TAKING or len(leaving) < 2:
        return None
    if sum(attempt.moments[frame].gripping for frame in leaving) > (len(leaving) > 2):
        return None
    finger_m = float(np.median(attempt.fingers_m[leaving]))
    item = attempt.observed.world.protocol.labware[step.object]
    radius_m = grip_radius_m(item)
    if finger_m > widest_grip_radius_m(item) + LOOSE_M:
        kind = FailureType.GRIPPER_CONTROL_FAILURE
        reason = f"the fingers stayed {2000 * finger_m:.0f} mm apart around {step.object}"
    elif finger_m < radius_m - LOOSE_M / 2 and not any(m.gripping for m in attempt.moments):
        kind, reason = FailureType.GRASP_TARGET_MISALIGNMENT, f"the fingers missed {step.object}"
    else:
        return None
    return Candidate(
        Finding(kind, reason, close_on(step.object, True)), attempt.moments[leaving[0]]
    )


def handle_not_held(attempt: StepAttempt) -> Candidate | None:
    """Find a hand that has gone in to a handle, and moves on with its fingers apart."""
    step = attempt.meant.step
    if step.skill not in ("open", "close") or not (rest := rest_pose(attempt)):
        return None
    handle_m = rest.tip_m + STANDOFF_M * rest.axes[:, 2]
    gaps_m = np.linalg.norm(attempt.tips_m[rest.last :] - handle_m, axis=1)
    at_handle = rest.last + np.flatnonzero(gaps_m < 0.01)
    if not len(at_handle) or gaps_m[-1] < 0.015 or len(attempt.moments) - at_handle[-1] < 3:
        return None
    finger_m = float(np.median(attempt.fingers_m[at_handle[-1] : at_handle[-1] + 3]))
    if finger_m < HANDLE_RADIUS_M + LOOSE_M:
        return None
    name = f"the handle of {step.target}"
    reason = f"the fingers stayed {2000 * finger_m:.0f} mm apart around {name}"
    finding = Finding(FailureType.GRIPPER_CONTROL_FAILURE, reason, close_on(name, False))
    return Candidate(finding, attempt.moments[max(at_handle[-1] - 1, 0)])

"""Checks that the hand, in a step's final pose, is where the labware needs it to be."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from labrobfail_supervisor.core.correction_text import move_by, take_instead
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.kalman import turn_vector
from labrobfail_supervisor.detectors.reflex.moments import Moment, StepAttempt
from labrobfail_supervisor.detectors.reflex.nominal_plan import PlannedStep
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.findings import Finding

STILL_M = {True: 0.001, False: 0.004}
LEAST_MISS_M = {True: 0.006, False: 0.011}
"""By whether the hand's pose is exact. Less than this could be the cameras' own error."""
UNSEEN_M, SIGMAS, SIGMA_RAD_M = 0.02, 3.3, 30.0
"""A hand that is poorly seen must be off by so many sigmas, or radians for a metre of sigma."""
SAME_PLACE_M, BEYOND_A_MISS_M = 0.008, 0.09
HIGH_M, BARELY_M = 0.02, 0.009
DEPTH_ERROR_M = 0.03
"""A lone camera may misplace labware by this much along its line of sight."""


@dataclass(frozen=True)
class RestPose:
    """The hand at rest in the final pose, from the attempt's moment `first` to `last`."""

    first: int
    last: int
    tip_m: Array
    axes: Array


@lru_cache(maxsize=1)
def rest_pose(attempt: StepAttempt) -> RestPose | None:
    """Return the pose in which the hand last stood still for an inspection."""
    rows = attempt.during(Phase.INSPECT)
    if not len(rows) or attempt.observed.final is None:
        return None
    rows = rows[rows > rows[np.append(True, np.diff(rows) > 1)][-1] - 1]
    # A phase that is inferred from the hand's path may be a frame out.
    reach = 0 if attempt.exact else 1
    frames = np.arange(max(rows[0] - reach, 0), min(rows[-1] + 1 + reach, len(attempt.moments)))
    tips_m = attempt.tips_m[frames]
    near = np.linalg.norm(tips_m[:, None] - tips_m, axis=2) < STILL_M[attempt.exact]
    seen = np.array([attempt.moments[frame].sigma_m < UNSEEN_M for frame in frames])
    near &= seen & seen[:, None]
    frames = frames[near[len(near) - 1 - near.sum(axis=1)[::-1].argmax()]]
    if len(frames) < 2 - attempt.exact:
        return None
    left, _, right = np.linalg.svd(attempt.axes[frames].mean(axis=0))
    return RestPose(frames[0], frames[-1], attempt.tips_m[frames].mean(axis=0), left @ right)


def shift_m(planned: PlannedStep, rest: RestPose, moment: Moment) -> Array:
    """Return the shift that brings the hand to the final pose, for where the labware really is."""
    assert planned.final is not None
    if name := tolerances.aimed_at(planned.step):
        written_m = planned.world.where_m(name)[:2]
        place_m = moment.places_m.get(name, written_m)
    else:
        written_m = planned.world.origin_m(planned.step.object)[:2]
        place_m = moment.taken_at_m.get(planned.step.object, written_m)
    return np.asarray(planned.final.position_m + np.append(place_m - written_m, 0.0) - rest.tip_m)


@dataclass(frozen=True)
class Miss:
    """The shift and the turn to the true final pose, and the least of each that is a failure."""

    rest: RestPose
    way_m: Array
    turn_rad: Array
    least_m: float
    least_rad: float

    @property
    def off_m(self) -> float:
        return float(np.hypot(*self.way_m[:2]))

    @property
    def off_rad(self) -> float:
        return float(np.linalg.norm(self.turn_rad))

    @property
    def score(self) -> float:
        """The size of the miss from 0 to 1. Above a half it is a failure."""
        excess = max(self.off_m / self.least_m, self.off_rad / self.least_rad) ** 4
        return excess / (1 + excess)


@lru_cache(maxsize=1)
def miss_of(attempt: StepAttempt) -> Miss | None:
    """Return the miss, or None until the hand has stood in the final pose of a step with an aim."""
    planned = attempt.meant
    if planned.step.skill not in tolerances.MISS_OF_SKILL or not (rest := rest_pose(attempt)):
        return None
    assert planned.final is not None
    moment = attempt.moments[rest.last]
    tolerance_m = 0.9 * tolerances.tolerance_m(planned.world.protocol, planned.step)
    least_m = max(tolerance_m, LEAST_MISS_M[attempt.exact], SIGMAS * moment.sigma_m)
    way_m = shift_m(planned, rest, moment)
    if _could_be_in_place(planned, rest, moment, tolerance_m):
        least_m = max(least_m, 1.001 * math.hypot(*way_m[:2]))
    turn_rad = turn_vector(planned.final.rotation.as_matrix() @ rest.axes.T)
    least_rad = max(tolerances.TOLERANCE_RAD, SIGMA_RAD_M * moment.sigma_m)
    return Miss(rest, way_m, turn_rad, least_m, least_rad)


def off_aim(attempt: StepAttempt) -> Candidate | None:
    if not (miss := miss_of(attempt)):
        return None
    planned, step, rest = attempt.meant, attempt.meant.step, miss.rest
    moment = attempt.moments[rest.last]
    onset = attempt.moments[max(rest.first - (not attempt.exact), 0)]
    candidate = partial(Candidate, onset=onset, of_aim=True)
    way_m, turn_rad, off_m, off_rad = miss.way_m, miss.turn_rad, miss.off_m, miss.off_rad
    name = tolerances.aimed_at(step) or f"the place of {step.object}"
    aside, twisted = off_m > miss.least_m, off_rad > miss.least_rad
    # Where phases are inferred, a wrong height more likely means that this is no inspection.
    off_level = abs(way_m[2]) > HIGH_M and (attempt.exact or step.skill == "stir")
    if aside and (other := _mistaken_for(planned, rest, moment, off_m)):
        remedy = take_instead(name, other, step.skill in TAKING)
        reason = f"the hand goes to {other}, not {name}"
        return candidate(Finding(FailureType.PROTOCOL_VIOLATION, reason, remedy), labware=other)
    way_m = way_m * [aside, aside, off_level]
    if twisted:
        reason = f"the hand is twisted by {np.degrees(off_rad):.0f} degrees at {name}"
        finding = Finding(FailureType.POSE_CONTROL_ERROR, reason, move_by(way_m, turn_rad))
        return candidate(finding)
    if step.skill == "stir" and way_m[2] < 0:
        reason = f"the rod is {-way_m[2] * 1000:.0f} mm too high to stir {name}"
        return candidate(Finding(FailureType.PROTOCOL_VIOLATION, reason, move_by(way_m)))
    if not way_m.any():
        return None
    reason = f"the hand is {np.linalg.norm(way_m) * 1000:.0f} mm off {name}"
    return candidate(Finding(tolerances.MISS_OF_SKILL[step.skill], reason, move_by(way_m)))


def _could_be_in_place(
    planned: PlannedStep, rest: RestPose, moment: Moment, tolerance_m: float
) -> bool:
    """The joints have the hand as planned, and the labware seems barely out of its place."""
    name = tolerances.aimed_at(planned.step)
    if not (moment.exact and planned.final and name in moment.places_m):
        return False
    way_m = moment.places_m[name] - planned.world.where_m(name)[:2]
    doubt_m = moment.sight * np.clip(way_m @ moment.sight, -DEPTH_ERROR_M, DEPTH_ERROR_M)
    displaced_m = math.dist(way_m, doubt_m)
    as_planned = math.dist(planned.final.position_m[:2], rest.tip_m[:2]) < tolerance_m
    return as_planned and displaced_m < max(BARELY_M, 6 * moment.sigmas_m[name])


def _mistaken_for(planned: PlannedStep, rest: RestPose, moment: Moment, off_m: float) -> str:
    """The other labware, if any, that the hand is just right for."""
    assert planned.final is not None
    # A misplaced rack can put a neighbour under a hand that goes where it should.
    if min(off_m, math.dist(planned.final.position_m, rest.tip_m)) < 2 * SAME_PLACE_M:
        return ""
    within_m = SAME_PLACE_M if off_m < BEYOND_A_MISS_M else 3 * SAME_PLACE_M + 6 * moment.sigma_m
    gaps_m = {
        tolerances.aimed_at(mistake.step): math.hypot(*shift_m(mistake, rest, moment))
        for mistake in planned.mistakes
    }
    nearest = min(gaps_m, key=gaps_m.__getitem__, default="")
    return nearest if gaps_m.get(nearest, math.inf) < within_m else ""

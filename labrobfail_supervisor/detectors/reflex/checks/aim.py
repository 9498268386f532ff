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
UNSEEN_M, DOUBTS, DOUBT_RAD_M = 0.02, 3.3, 30.0
"""A hand that is poorly seen must be off by so many sigmas, or radians for a metre of sigma."""
SAME_PLACE_M, BEYOND_A_MISS_M = 0.008, 0.09
HIGH_M, BARELY_M = 0.02, 0.009


@dataclass(frozen=True)
class Stand:
    """The hand at rest in the final pose, from the attempt's moment `first` to `last`."""

    first: int
    last: int
    tip_m: Array
    axes: Array


@lru_cache(maxsize=1)
def final_stand(stretch: StepAttempt) -> Stand | None:
    """Return the pose in which the hand last stood still for an inspection."""
    looks = stretch.during(Phase.INSPECT)
    if not len(looks) or stretch.part.final is None:
        return None
    looks = looks[looks > looks[np.append(True, np.diff(looks) > 1)][-1] - 1]
    # A phase that is inferred from the hand's path may be a frame out.
    reach = 0 if stretch.exact else 1
    frames = np.arange(max(looks[0] - reach, 0), min(looks[-1] + 1 + reach, len(stretch.moments)))
    tips_m = stretch.tips_m[frames]
    near = np.linalg.norm(tips_m[:, None] - tips_m, axis=2) < STILL_M[stretch.exact]
    seen = np.array([stretch.moments[frame].doubt_m < UNSEEN_M for frame in frames])
    near &= seen & seen[:, None]
    frames = frames[near[len(near) - 1 - near.sum(axis=1)[::-1].argmax()]]
    if len(frames) < 2 - stretch.exact:
        return None
    left, _, right = np.linalg.svd(stretch.axes[frames].mean(axis=0))
    return Stand(frames[0], frames[-1], stretch.tips_m[frames].mean(axis=0), left @ right)


def shift_m(part: PlannedStep, stand: Stand, moment: Moment) -> Array:
    """Return the shift that brings the hand to the final pose, for where the labware really is."""
    assert part.final is not None
    if name := tolerances.aimed_at(part.step):
        written_m = part.belief.where_m(name)[:2]
        place_m = moment.places_m.get(name, written_m)
    else:
        written_m = part.belief.origin_m(part.step.object)[:2]
        place_m = moment.taken_at_m.get(part.step.object, written_m)
    return np.asarray(part.final.position_m + np.append(place_m - written_m, 0.0) - stand.tip_m)


@dataclass(frozen=True)
class Miss:
    """The shift and the turn to the true final pose, and the least of each that is a failure."""

    stand: Stand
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
def miss_of(stretch: StepAttempt) -> Miss | None:
    """Return the miss, or None until the hand has stood in the final pose of a step with an aim."""
    part = stretch.meant
    if part.step.skill not in tolerances.MISS_OF_SKILL or not (stand := final_stand(stretch)):
        return None
    assert part.final is not None
    moment = stretch.moments[stand.last]
    tolerance_m = 0.9 * tolerances.tolerance_m(part.belief.protocol, part.step)
    least_m = max(tolerance_m, LEAST_MISS_M[stretch.exact], DOUBTS * moment.doubt_m)
    way_m = shift_m(part, stand, moment)
    if _could_be_in_place(part, stand, moment, tolerance_m):
        least_m = max(least_m, 1.001 * math.hypot(*way_m[:2]))
    turn_rad = turn_vector(part.final.rotation.as_matrix() @ stand.axes.T)
    least_rad = max(tolerances.TOLERANCE_RAD, DOUBT_RAD_M * moment.doubt_m)
    return Miss(stand, way_m, turn_rad, least_m, least_rad)


def off_aim(stretch: StepAttempt) -> Candidate | None:
    if not (miss := miss_of(stretch)):
        return None
    part, step, stand = stretch.meant, stretch.meant.step, miss.stand
    moment = stretch.moments[stand.last]
    onset = stretch.moments[max(stand.first - (not stretch.exact), 0)]
    suspect = partial(Candidate, onset=onset, of_aim=True)
    way_m, turn_rad, off_m, off_rad = miss.way_m, miss.turn_rad, miss.off_m, miss.off_rad
    name = tolerances.aimed_at(step) or f"the place of {step.object}"
    aside, twisted = off_m > miss.least_m, off_rad > miss.least_rad
    # Where phases are inferred, a wrong height more likely means that this is no inspection.
    off_level = abs(way_m[2]) > HIGH_M and (stretch.exact or step.skill == "stir")
    if aside and (other := _mistaken_for(part, stand, moment, off_m)):
        remedy = take_instead(name, other, step.skill in TAKING)
        reason = f"the hand goes to {other}, not {name}"
        return suspect(Finding(FailureType.PROTOCOL_VIOLATION, reason, remedy), labware=other)
    way_m = way_m * [aside, aside, off_level]
    if twisted:
        reason = f"the hand is twisted by {np.degrees(off_rad):.0f} degrees at {name}"
        finding = Finding(FailureType.POSE_CONTROL_ERROR, reason, move_by(way_m, turn_rad))
        return suspect(finding, size=off_rad)
    if step.skill == "stir" and way_m[2] < 0:
        reason = f"the rod is {-way_m[2] * 1000:.0f} mm too high to stir {name}"
        return suspect(Finding(FailureType.PROTOCOL_VIOLATION, reason, move_by(way_m)))
    if not way_m.any():
        return None
    reason = f"the hand is {np.linalg.norm(way_m) * 1000:.0f} mm off {name}"
    return suspect(
        Finding(tolerances.MISS_OF_SKILL[step.skill], reason, move_by(way_m)), size=off_m
    )


def _could_be_in_place(part: PlannedStep, stand: Stand, moment: Moment, tolerance_m: float) -> bool:
    """The joints have the hand as planned, and the labware seems barely out of its place."""
    name = tolerances.aimed_at(part.step)
    if not (moment.exact and part.final and name in moment.places_m):
        return False
    displaced_m = math.dist(moment.places_m[name], part.belief.where_m(name)[:2])
    as_planned = math.dist(part.final.position_m[:2], stand.tip_m[:2]) < tolerance_m
    return as_planned and displaced_m < max(BARELY_M, 6 * moment.doubts_m[name])


def _mistaken_for(part: PlannedStep, stand: Stand, moment: Moment, off_m: float) -> str:
    """The other labware, if any, that the hand is just right for."""
    assert part.final is not None
    # A misplaced rack can put a neighbour under a hand that goes where it should.
    if min(off_m, math.dist(part.final.position_m, stand.tip_m)) < 2 * SAME_PLACE_M:
        return ""
    within_m = SAME_PLACE_M if off_m < BEYOND_A_MISS_M else 3 * SAME_PLACE_M + 6 * moment.doubt_m
    gaps_m = {
        tolerances.aimed_at(mistake.step): math.hypot(*shift_m(mistake, stand, moment))
        for mistake in part.mistakes
    }
    nearest = min(gaps_m, key=gaps_m.__getitem__, default="")
    return nearest if gaps_m.get(nearest, math.inf) < within_m else ""

"""Whether the hand, in a step's final pose, is where the labware needs it to be."""

from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.core import aims
from labrobfail_supervisor.core.findings import Finding
from labrobfail_supervisor.core.ledger import TAKING
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.core.wording import move_by, take_instead
from labrobfail_supervisor.detectors.reflex.checks.suspicion import Suspicion
from labrobfail_supervisor.detectors.reflex.geometry import turn_vector
from labrobfail_supervisor.detectors.reflex.moments import Moment, Stretch
from labrobfail_supervisor.detectors.reflex.script import Part
from labrobfail_supervisor.execution.pose import Array

STILL_M = {True: 0.001, False: 0.004}
LEAST_MISS_M = {True: 0.006, False: 0.011}
"""By whether the hand's pose is exact. Less than this could be the cameras' own error."""
SAME_PLACE_M = 0.008
HIGH_M = 0.02


@dataclass(frozen=True)
class Stand:
    """The hand at rest in the final pose, from the stretch's moment `first` to `last`."""

    first: int
    last: int
    tip_m: Array
    axes: Array


def final_stand(stretch: Stretch) -> Stand | None:
    """The last time that it stood still to be looked at."""
    looks = stretch.during(Phase.INSPECT)
    if not len(looks) or stretch.part.final is None:
        return None
    looks = looks[looks > looks[np.append(True, np.diff(looks) > 1)][-1] - 1]
    # Told from the hand's way, a phase may be a frame out.
    reach = 0 if stretch.exact else 1
    frames = np.arange(max(looks[0] - reach, 0), min(looks[-1] + 1 + reach, len(stretch.moments)))
    tips_m = stretch.tips_m[frames]
    near = np.linalg.norm(tips_m[:, None] - tips_m, axis=2) < STILL_M[stretch.exact]
    near &= stretch.sure[frames] & stretch.sure[frames, None]
    frames = frames[near[len(near) - 1 - near.sum(axis=1)[::-1].argmax()]]
    if len(frames) < 2 - stretch.exact:
        return None
    left, _, right = np.linalg.svd(stretch.axes[frames].mean(axis=0))
    return Stand(frames[0], frames[-1], stretch.tips_m[frames].mean(axis=0), left @ right)


def shift_m(part: Part, stand: Stand, moment: Moment) -> Array:
    """What would bring the hand to the part's final pose, for where its labware really is."""
    assert part.final is not None
    if name := aims.aimed_at(part.step):
        written_m = part.belief.where_m(name)[:2]
        place_m = moment.places_m.get(name, written_m)
    else:
        written_m = part.belief.origin_m(part.step.object)[:2]
        place_m = moment.taken_at_m.get(part.step.object, written_m)
    return np.asarray(part.final.position_m + np.append(place_m - written_m, 0.0) - stand.tip_m)


def off_aim(stretch: Stretch) -> Suspicion | None:
    part, step = stretch.meant, stretch.meant.step
    if step.skill not in aims.MISS_OF_SKILL or not (stand := final_stand(stretch)):
        return None
    assert part.final is not None
    moment, onset = (
        stretch.moments[stand.last],
        stretch.moments[max(stand.first - (not stretch.exact), 0)],
    )
    way_m = shift_m(part, stand, moment)
    turn_rad = turn_vector(part.final.rotation.as_matrix() @ stand.axes.T)
    off_m, off_rad = float(np.hypot(*way_m[:2])), float(np.linalg.norm(turn_rad))
    name = aims.aimed_at(step) or f"the place of {step.object}"
    too_high = step.skill == "stir" and -way_m[2] > HIGH_M
    limit_m = max(0.9 * aims.tolerance_m(part.belief.protocol, step), LEAST_MISS_M[stretch.exact])
    if off_m <= limit_m and off_rad <= aims.TOLERANCE_RAD and not too_high:
        return None
    for mistake in part.mistakes if off_m > 2 * SAME_PLACE_M else ():
        other = aims.aimed_at(mistake.step)
        # A misplaced rack can put a neighbour under a hand that goes where it should.
        astray = np.linalg.norm(part.final.position_m - stand.tip_m) > 2 * SAME_PLACE_M
        if astray and np.linalg.norm(shift_m(mistake, stand, moment)) < SAME_PLACE_M * (
            1 + 2 * (off_m > 0.09)
        ):
            remedy = take_instead(name, other, step.skill in TAKING)
            reason = f"the hand goes to {other}, not {name}"
            return Suspicion(
                Finding(FailureType.PROTOCOL_VIOLATION, reason, remedy), onset, labware=other
            )
    if off_rad > aims.TOLERANCE_RAD:
        reason = f"the hand is twisted by {np.degrees(off_rad):.0f} degrees at {name}"
        remedy = move_by(way_m * [1, 1, 0] * (off_m > limit_m), turn_rad)
        return Suspicion(
            Finding(FailureType.POSE_CONTROL_ERROR, reason, remedy), onset, size=off_rad
        )
    if too_high:
        reason = f"the rod is {-way_m[2] * 1000:.0f} mm too high to stir {name}"
        return Suspicion(Finding(FailureType.PROTOCOL_VIOLATION, reason, move_by(way_m)), onset)
    reason = f"the hand is {off_m * 1000:.0f} mm off {name}"
    finding = Finding(aims.MISS_OF_SKILL[step.skill], reason, move_by(way_m * [1, 1, 0]))
    return Suspicion(finding, onset, size=off_m)

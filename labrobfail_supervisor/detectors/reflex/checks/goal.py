"""Checks that a policy or a lab's program reaches the goal of its step, by whatever path."""

import math
from collections.abc import Mapping

import numpy as np

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.detectors.reflex.checks import handling, order
from labrobfail_supervisor.detectors.reflex.checks.aim import LEAST_MISS_M, final_stand
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt
from labrobfail_supervisor.execution.aim import Aim, announced_aim, finding_of, tolerance_m
from labrobfail_supervisor.protocol import tolerances


def goal_suspicions(stretch: StepAttempt, extra: Mapping[str, str]) -> list[Candidate]:
    """Run the checks that hold for any path. `extra` is that of the latest step event."""
    inspected = stretch.phases[-1] is Phase.INSPECT
    aim = (announced_aim(extra) or _aim_of_hand(stretch)) if inspected else None
    found = (order.out_of_order(stretch), aim and _off_goal(stretch, aim), handling.jerked(stretch))
    return [suspicion for suspicion in found if suspicion]


def doubt_of_goal(stretch: StepAttempt) -> str:
    """Return why an irreversible step with no announced aim cannot be vouched for, or nothing."""
    step, moment = stretch.meant.step, stretch.moments[-1]
    if not (name := tolerances.aimed_at(step)) or name not in moment.places_m:
        return ""
    protocol, place_m = stretch.meant.belief.protocol, moment.places_m[name]
    off_m = math.dist(place_m, moment.tip_m[:2])
    if step.skill != "pour":
        aimed = off_m <= max(tolerance_m(protocol, step), LEAST_MISS_M[stretch.exact])
        return "" if aimed else f"the hand is {off_m * 1000:.0f} mm from {name}"
    # Where a stream will land is not known until the vessel tilts.
    source, receiver = protocol.labware[step.object], protocol.labware[name]
    if off_m > (source.diameter_m + receiver.diameter_m) / 2 + source.height_m:
        return f"{step.object} is {off_m * 1000:.0f} mm from {name}, too far to pour into it"
    moved_m = math.dist(place_m, stretch.meant.belief.where_m(name)[:2])
    if moved_m > tolerance_m(protocol, step):
        return f"{name} is {moved_m * 1000:.0f} mm from its place, so the pour may miss it"
    return ""


def _aim_of_hand(stretch: StepAttempt) -> Aim | None:
    """A program that announces no aim may be inspected anywhere on its way in."""
    if stretch.meant.step.cannot_be_undone or not (stand := final_stand(stretch)):
        return None
    return Aim(stage="near", point_m=tuple(stand.tip_m[:2]))


def _off_goal(stretch: StepAttempt, aim: Aim) -> Candidate | None:
    step, belief, moment = stretch.meant.step, stretch.meant.belief, stretch.moments[-1]
    displaced_m = {
        name: place_m - belief.where_m(name)[:2] for name, place_m in moment.places_m.items()
    }
    if not (name := tolerances.aimed_at(step)):
        # It may go back to where it was found, or to where the protocol has it.
        written_m = belief.origin_m(step.object)[:2]
        found_m = moment.taken_at_m.get(step.object, written_m)
        nearer_m = min(written_m, found_m, key=lambda place_m: math.dist(place_m, aim.point_m))
        displaced_m[name] = nearer_m - written_m
    if name not in displaced_m or not (finding := finding_of(aim, step, belief, displaced_m)):
        return None
    size_m = float(np.linalg.norm(finding.remedy.translation_m)) if finding.remedy else 0.0
    return Candidate(finding, moment, size=size_m, of_aim=True)

"""Checks that a policy or a lab's program reaches the goal of its step, by whatever path."""

import math
from collections.abc import Mapping

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.detectors.reflex.checks import handling, order
from labrobfail_supervisor.detectors.reflex.checks.aim import LEAST_MISS_M, rest_pose
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt
from labrobfail_supervisor.execution.aim import Aim, announced_aim, finding_of, tolerance_m
from labrobfail_supervisor.protocol import tolerances


def goal_candidates(attempt: StepAttempt, extra: Mapping[str, str]) -> list[Candidate]:
    """Run the checks that hold for any path. `extra` is that of the latest step event."""
    inspected = attempt.phases[-1] is Phase.INSPECT
    aim = (announced_aim(extra) or _aim_of_hand(attempt)) if inspected else None
    found = (order.out_of_order(attempt), aim and _off_goal(attempt, aim), handling.jerked(attempt))
    return [candidate for candidate in found if candidate]


def doubt_of_goal(attempt: StepAttempt) -> str:
    """Return why an irreversible step with no announced aim cannot be vouched for, or nothing."""
    step, moment = attempt.meant.step, attempt.moments[-1]
    if not (name := tolerances.aimed_at(step)) or name not in moment.places_m:
        return ""
    protocol, place_m = attempt.meant.world.protocol, moment.places_m[name]
    off_m = math.dist(place_m, moment.tip_m[:2])
    if step.skill != "pour":
        aimed = off_m <= max(tolerance_m(protocol, step), LEAST_MISS_M[attempt.exact])
        return "" if aimed else f"the hand is {off_m * 1000:.0f} mm from {name}"
    # Where a stream will land is not known until the vessel tilts.
    source, receiver = protocol.labware[step.object], protocol.labware[name]
    if off_m > (source.diameter_m + receiver.diameter_m) / 2 + source.height_m:
        return f"{step.object} is {off_m * 1000:.0f} mm from {name}, too far to pour into it"
    moved_m = math.dist(place_m, attempt.meant.world.where_m(name)[:2])
    if moved_m > tolerance_m(protocol, step):
        return f"{name} is {moved_m * 1000:.0f} mm from its place, so the pour may miss it"
    return ""


def _aim_of_hand(attempt: StepAttempt) -> Aim | None:
    """A program that announces no aim may be inspected anywhere on its way in."""
    if attempt.meant.step.cannot_be_undone or not (rest := rest_pose(attempt)):
        return None
    return Aim(stage="near", point_m=tuple(rest.tip_m[:2]))


def _off_goal(attempt: StepAttempt, aim: Aim) -> Candidate | None:
    step, world, moment = attempt.meant.step, attempt.meant.world, attempt.moments[-1]
    displaced_m = {
        name: place_m - world.where_m(name)[:2] for name, place_m in moment.places_m.items()
    }
    if not (name := tolerances.aimed_at(step)):
        # It may go back to where it was found, or to where the protocol has it.
        written_m = world.origin_m(step.object)[:2]
        found_m = moment.taken_at_m.get(step.object, written_m)
        nearer_m = min(written_m, found_m, key=lambda place_m: math.dist(place_m, aim.point_m))
        displaced_m[name] = nearer_m - written_m
    if name not in displaced_m or not (finding := finding_of(aim, step, world, displaced_m)):
        return None
    return Candidate(finding, moment, of_aim=True)

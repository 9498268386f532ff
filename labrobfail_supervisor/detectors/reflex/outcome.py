"""How a failed run ended, from what the cameras showed and from what its steps must have done."""

import math

import numpy as np

from labrobfail_supervisor.core import aims
from labrobfail_supervisor.core.labware import CONTAINERS, Kind
from labrobfail_supervisor.core.ledger import SETTING_DOWN, TAKING, Ledger
from labrobfail_supervisor.core.protocol import Step
from labrobfail_supervisor.core.shapes import hollow, mouth_radius_m
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.detectors.reflex.books import books_verdict, spill_severity
from labrobfail_supervisor.detectors.reflex.checks.suspicion import Suspicion
from labrobfail_supervisor.detectors.reflex.follower import Follower
from labrobfail_supervisor.detectors.reflex.moments import Stretch
from labrobfail_supervisor.execution.moves import Reach

THERE_M = 0.02
FORGIVEN_M = 0.02
"""A seat, a button or a handle still works this far off."""
PUSHED_M, BLOCKED_M = 0.007, 0.006


def severity_of(
    first: Suspicion, stretch: Stretch, stretches: list[Stretch], follower: Follower
) -> Severity:
    """`first` was found in `stretch`."""
    part, last, kind = stretch.meant, stretches[-1], first.finding.failure_type
    protocol = part.belief.protocol
    grades = [_foreseen(first, stretch, stretches, bool(follower.fallen))]
    lost = follower.fallen | ({first.labware} if kind is FailureType.OBJECT_SLIPPAGE else set())
    grades += [spill_severity(protocol, part.index, name) for name in lost]
    if _broken_off(last):
        at_seat = last.part.step.skill in SETTING_DOWN and last.phases[-1] is not Phase.APPROACH
        # The executor refuses a step in its final pose, and refuses to let go in the air. Anywhere
        # else, it stops because it has hit something.
        refused = _at_final_pose(last) or (at_seat and not lost)
        grades.append(Severity.RECOVERABLE if refused else Severity.CATASTROPHIC)
    return max(grades, key=lambda severity: severity.rank)


def _foreseen(
    first: Suspicion, stretch: Stretch, stretches: list[Stretch], toppled: bool
) -> Severity:
    part, finding = stretch.meant, first.finding
    protocol, name = part.belief.protocol, first.labware
    mistaken = (
        name and finding.failure_type is FailureType.PROTOCOL_VIOLATION and name != part.step.target
    )
    if finding.due_step_id or mistaken:
        verdict = books_verdict(protocol, _performed(first, stretch, stretches))
        return Severity.RECOVERABLE if mistaken and verdict is Severity.MINOR else verdict
    match finding.failure_type:
        case FailureType.POSE_CONTROL_ERROR:
            receiver = protocol.labware.get(part.step.target)
            dosing = part.step.skill in ("pour", "pipette") and receiver
            if receiver and dosing and mouth_radius_m(receiver) < 0.02:
                return spill_severity(protocol, part.index, part.step.object)
            return Severity.MINOR
        case FailureType.IMPROPER_HANDLING | FailureType.PROTOCOL_VIOLATION if name:
            ledger, item = Ledger(protocol, part.index), protocol.labware[name]
            hazards = {
                h.lower() for r in +ledger.volumes_ml[name] for h in protocol.reagents[r].hazards
            }
            if "heat" in finding.reason and "flammable" in hazards:
                return Severity.CATASTROPHIC
            spills = hollow(item).capacity_ml(first.size) < ledger.volume_ml(name) - 1
            return (
                spill_severity(protocol, part.index, name)
                if spills and not ledger.occupant(name)
                else Severity.MINOR
            )
        case kind if kind in aims.SKILLS_BY_MISS and first.size:
            return _after_miss(first.size, stretch, toppled)
        case FailureType.INCOMPLETE_TRAJECTORY if part.step.skill in TAKING:
            # Caught by its rim, a wide vessel hangs low, and is driven into what it is set on.
            later = protocol.steps[part.index :]
            wide = protocol.labware[part.step.object].kind in (Kind.BEAKER, Kind.BOTTLE)
            if wide and any(step.skill in SETTING_DOWN for step in later):
                return Severity.CATASTROPHIC
    return first.severity


def _after_miss(off_m: float, stretch: Stretch, toppled: bool) -> Severity:
    step, protocol = stretch.meant.step, stretch.meant.belief.protocol
    item = protocol.labware[aims.aimed_at(step) or step.object]
    spilt = spill_severity(protocol, stretch.meant.index, step.object)
    if step.skill in TAKING:
        if stretch.moments[-1].held == step.object or off_m < FORGIVEN_M - 0.001:
            return Severity.MINOR
        places_m = [m.places_m[step.object] for m in stretch.moments if step.object in m.places_m]
        pushed_aside = places_m and math.dist(places_m[0], places_m[-1]) > PUSHED_M
        if not toppled and (pushed_aside or item.kind not in CONTAINERS):
            return Severity.RECOVERABLE
        # From this far aside a finger comes down on top of it.
        return Severity.CATASTROPHIC if off_m > 0.034 and item.kind in CONTAINERS else spilt
    if step.skill == "press":
        lowest_m = min(m.pose.position_m[2] for m in stretch.meant.moves if isinstance(m, Reach))
        if stretch.tips_m[:, 2].min() > lowest_m + BLOCKED_M:
            return Severity.CATASTROPHIC
    if item.kind in CONTAINERS and step.skill in ("pour", "pipette", "stir"):
        if off_m < mouth_radius_m(item) - 0.002:
            return Severity.MINOR
        return spilt if step.skill != "stir" and step.target else Severity.RECOVERABLE
    forgiven_m = FORGIVEN_M / 2 if step.skill == "cap" else FORGIVEN_M
    return Severity.MINOR if off_m <= forgiven_m else Severity.RECOVERABLE


def _performed(first: Suspicion, at: Stretch, stretches: list[Stretch]) -> list[Step]:
    """The steps that got as far as acting, with a mistaken piece of labware in its place."""
    mistake, steps, swap = "" if first.finding.due_step_id else first.labware, [], dict[str, str]()
    for stretch in stretches:
        step = stretch.meant.step
        if stretch is at and mistake:
            swap = {step.object: mistake} if step.skill in TAKING else {}
            step = step.model_copy(update={aims.aimed_role(step): mistake})
        step = step.model_copy(update={"object": swap.get(step.object, step.object)})
        swap = {} if step.skill in SETTING_DOWN else swap
        if not (stretch is stretches[-1] and _broken_off(stretch)):
            steps.append(step)
    return steps


def _broken_off(stretch: Stretch) -> bool:
    """The run ends with this step under way."""
    part, tips_m = stretch.part, stretch.tips_m
    poses = [move.pose for move in part.moves if isinstance(move, Reach)]
    if not poses or np.ptp(tips_m, axis=0).max() < 0.004:
        return False
    if poses[-1] is part.final:
        acting = tips_m[stretch.during(Phase.ACT)]
        return not len(acting) or bool(np.ptp(acting, axis=0).max() < 0.01)
    return stretch.phases[-1] is not Phase.LEAVE


def _at_final_pose(stretch: Stretch) -> bool:
    final = stretch.part.final
    return bool(final and np.linalg.norm(final.position_m - stretch.tips_m[-1]) < THERE_M)

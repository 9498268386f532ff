"""How a failed run ended, from what the cameras showed and from what its steps must have done."""

import math

import numpy as np

from labrobfail_supervisor.core import aims
from labrobfail_supervisor.core.labware import CONTAINERS, TOOLS, Kind
from labrobfail_supervisor.core.ledger import SETTING_DOWN, TAKING, Ledger
from labrobfail_supervisor.core.protocol import Step
from labrobfail_supervisor.core.shapes import hollow, mouth_radius_m
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.detectors.reflex.books import NOTICED_ML, books_verdict, spill_severity
from labrobfail_supervisor.detectors.reflex.checks import suspicions
from labrobfail_supervisor.detectors.reflex.checks.aim import final_stand
from labrobfail_supervisor.detectors.reflex.checks.suspicion import Suspicion
from labrobfail_supervisor.detectors.reflex.moments import Stretch
from labrobfail_supervisor.detectors.reflex.upsets import Upsets
from labrobfail_supervisor.execution.moves import Reach

THERE_M = 0.02
FORGIVEN_M = 0.02
"""A seat, a button or a handle still works this far off."""
BLOCKED_M, JAMMED_M = 0.006, 0.0045
SHORT_POUR_RAD, LEANING_RAD = 0.29, 0.2
_UPSETTING = (
    *aims.SKILLS_BY_MISS,
    FailureType.GRIPPER_CONTROL_FAILURE,
    FailureType.INCOMPLETE_TRAJECTORY,
)


def severity_of(
    first: Suspicion, stretch: Stretch, stretches: list[Stretch], upsets: Upsets
) -> Severity:
    """`first` was found in `stretch`."""
    part, last = stretch.meant, stretches[-1]
    lost = _lost(first, stretch, upsets)
    grades = [_foreseen(first, stretch, stretches, bool(lost))]
    grades += [_mishandled(found, stretch) for found in suspicions(stretch) if _of_handling(found)]
    grades += [spill_severity(part.belief.protocol, part.index, name) for name in lost]
    if any(map(_jammed, stretches[stretches.index(stretch) + 1 :])):
        grades.append(Severity.CATASTROPHIC)
    if _broken_off(last):
        at_seat = last.part.step.skill in SETTING_DOWN and last.phases[-1] is not Phase.APPROACH
        # The executor refuses a step in its final pose, and refuses to let go in the air. Anywhere
        # else, it stops because it has hit something.
        refused = _at_final_pose(last) or (at_seat and not lost)
        grades.append(Severity.RECOVERABLE if refused else Severity.CATASTROPHIC)
    return max(grades, key=lambda severity: severity.rank)


def _lost(first: Suspicion, stretch: Stretch, upsets: Upsets) -> set[str]:
    """The labware that has been dropped or knocked over."""
    step, kind = stretch.meant.step, first.finding.failure_type
    if kind is FailureType.OBJECT_SLIPPAGE:
        return upsets.fallen | {first.labware}
    if step.skill not in (*TAKING, *SETTING_DOWN) or kind not in _UPSETTING:
        return upsets.fallen
    cap = Ledger(stretch.meant.belief.protocol, stretch.meant.index).occupant(step.object)
    at_risk = cap or (step.object if step.skill == "uncap" else "")
    # A hand that stops short takes a bottle by its cap.
    by_cap = kind is FailureType.INCOMPLETE_TRAJECTORY and at_risk and upsets.ended_missing(at_risk)
    down = {step.object} if upsets.ended_down(step.object) else {at_risk} if by_cap else set()
    return upsets.fallen | down


def _foreseen(
    first: Suspicion, stretch: Stretch, stretches: list[Stretch], toppled: bool
) -> Severity:
    part, finding = stretch.meant, first.finding
    protocol = part.belief.protocol
    if _of_handling(first):
        return Severity.MINOR
    if finding.due_step_id or (first.labware and first.of_aim):
        verdict = books_verdict(protocol, _performed(first, stretch, stretches))
        return Severity.RECOVERABLE if first.labware and verdict is Severity.MINOR else verdict
    match finding.failure_type:
        case FailureType.POSE_CONTROL_ERROR:
            return _after_twist(first, stretch, stretches)
        case kind if kind in aims.SKILLS_BY_MISS and first.size:
            return _after_miss(first.size, stretch, stretches, toppled)
        case FailureType.INCOMPLETE_TRAJECTORY if part.step.skill in TAKING:
            # Caught by its rim, a beaker hangs low, and is driven into what it is set on.
            later = protocol.steps[part.index :]
            wide = protocol.labware[part.step.object].kind is Kind.BEAKER
            if wide and any(step.skill in SETTING_DOWN for step in later):
                return Severity.CATASTROPHIC
    return first.severity


def _of_handling(found: Suspicion) -> bool:
    kinds = (FailureType.IMPROPER_HANDLING, FailureType.PROTOCOL_VIOLATION)
    return bool(found.labware) and not found.of_aim and found.finding.failure_type in kinds


def _mishandled(found: Suspicion, stretch: Stretch) -> Severity:
    name, protocol, index = found.labware, stretch.meant.belief.protocol, stretch.meant.index
    ledger = Ledger(protocol, index)
    hazards = {h.lower() for r in +ledger.volumes_ml[name] for h in protocol.reagents[r].hazards}
    if "heat" in found.finding.reason and "flammable" in hazards:
        return Severity.CATASTROPHIC
    kept_ml = hollow(protocol.labware[name]).capacity_ml(found.size)
    spills = kept_ml < ledger.volume_ml(name) - NOTICED_ML and not ledger.occupant(name)
    return spill_severity(protocol, index, name) if spills else Severity.MINOR


def _after_twist(first: Suspicion, stretch: Stretch, stretches: list[Stretch]) -> Severity:
    step, protocol = stretch.meant.step, stretch.meant.belief.protocol
    receiver = protocol.labware.get(step.target)
    if step.skill in ("pour", "pipette") and receiver and mouth_radius_m(receiver) < 0.02:
        return spill_severity(protocol, stretch.meant.index, step.object)
    if step.skill == "pour" and first.size > SHORT_POUR_RAD:
        return Severity.RECOVERABLE
    if step.skill in TAKING and stretch is stretches[-1] and first.finding.remedy:
        # A wide vessel rights itself between the fingers.
        slender = protocol.labware[step.object].kind in (*TOOLS, Kind.TEST_TUBE)
        if slender and math.hypot(*first.finding.remedy.rotation_rad[:2]) > LEANING_RAD:
            return Severity.RECOVERABLE
    return Severity.MINOR


def _after_miss(
    off_m: float, stretch: Stretch, stretches: list[Stretch], toppled: bool
) -> Severity:
    step, protocol = stretch.meant.step, stretch.meant.belief.protocol
    item = protocol.labware[aims.aimed_at(step) or step.object]
    if step.skill in TAKING:
        then = stretches[stretches.index(stretch) :][:2]
        moments = [stretch.moments[-1], *(moment for s in then[1:] for moment in s.moments[:5])]
        if any(moment.held == step.object for moment in moments) or off_m < FORGIVEN_M - 0.001:
            return Severity.MINOR
        # From this far aside a finger comes down on top of it.
        struck = toppled and off_m > 0.034 and item.kind in CONTAINERS
        return Severity.CATASTROPHIC if struck else Severity.RECOVERABLE
    if step.skill == "press" and stretch.tips_m[:, 2].min() > _lowest_m(stretch) + BLOCKED_M:
        return Severity.CATASTROPHIC
    if item.kind in CONTAINERS and step.skill in ("pour", "pipette", "stir"):
        if off_m < mouth_radius_m(item) - 0.002:
            return Severity.MINOR
        if step.skill != "stir" and step.target:
            return spill_severity(protocol, stretch.meant.index, step.object)
        return Severity.RECOVERABLE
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


def _lowest_m(stretch: Stretch) -> float:
    return float(min(m.pose.position_m[2] for m in stretch.meant.moves if isinstance(m, Reach)))


def _jammed(stretch: Stretch) -> bool:
    """An insert has come down on labware that was already there, and has gone on regardless."""
    final, stand = stretch.meant.final, final_stand(stretch)
    if stretch.meant.step.skill != "insert" or not (final and stand) or _broken_off(stretch):
        return False
    sunk_m = stand.tip_m[2] - stretch.tips_m[stand.last :, 2].min()
    return bool(sunk_m < final.position_m[2] - _lowest_m(stretch) - JAMMED_M)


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

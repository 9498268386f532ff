"""What a failure must have led to, by its kind and size and by the books."""

import math

from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.detectors.reflex.books import NOTICED_ML, books_verdict, spill_severity
from labrobfail_supervisor.detectors.reflex.checks import suspicions
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.endings import blocked, broken_off
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, TAKING, ExpectedState
from labrobfail_supervisor.protocol.labware import CONTAINERS, TOOLS, LabwareKind
from labrobfail_supervisor.protocol.shapes import hollow, mouth_radius_m
from labrobfail_supervisor.protocol.steps import Step

FORGIVEN_M = 0.02
"""A seat, a button or a handle still works this far off."""
SHORT_POUR_RAD, LEANING_RAD = 0.29, 0.2


def foreseen(
    first: Candidate, stretch: StepAttempt, stretches: list[StepAttempt], toppled: bool
) -> list[Severity]:
    """A grade for the first failure, and one for each kind of rough handling in its step."""
    rough = [_mishandled(found, stretch) for found in suspicions(stretch) if _of_handling(found)]
    return [_of_first(first, stretch, stretches, toppled), *rough]


def _of_first(
    first: Candidate, stretch: StepAttempt, stretches: list[StepAttempt], toppled: bool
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
        case kind if kind in tolerances.SKILLS_BY_MISS and first.size:
            return _after_miss(first.size, stretch, stretches, toppled)
        case FailureType.INCOMPLETE_TRAJECTORY if part.step.skill in TAKING:
            # Caught by its rim, a beaker hangs low, and is driven into what it is set on.
            later = protocol.steps[part.index :]
            wide = protocol.labware[part.step.object].kind is LabwareKind.BEAKER
            if wide and any(step.skill in SETTING_DOWN for step in later):
                return Severity.CATASTROPHIC
    return first.severity


def _of_handling(found: Candidate) -> bool:
    kinds = (FailureType.IMPROPER_HANDLING, FailureType.PROTOCOL_VIOLATION)
    return bool(found.labware) and not found.of_aim and found.finding.failure_type in kinds


def _mishandled(found: Candidate, stretch: StepAttempt) -> Severity:
    name, protocol, index = found.labware, stretch.meant.belief.protocol, stretch.meant.index
    ledger = ExpectedState(protocol, index)
    hazards = {h.lower() for r in +ledger.volumes_ml[name] for h in protocol.reagents[r].hazards}
    if "heat" in found.finding.reason and "flammable" in hazards:
        return Severity.CATASTROPHIC
    kept_ml = hollow(protocol.labware[name]).capacity_ml(found.size)
    spills = kept_ml < ledger.volume_ml(name) - NOTICED_ML and not ledger.occupant(name)
    return spill_severity(protocol, index, name) if spills else Severity.MINOR


def _after_twist(first: Candidate, stretch: StepAttempt, stretches: list[StepAttempt]) -> Severity:
    step, protocol = stretch.meant.step, stretch.meant.belief.protocol
    receiver = protocol.labware.get(step.target)
    if step.skill in ("pour", "pipette") and receiver and mouth_radius_m(receiver) < 0.02:
        return spill_severity(protocol, stretch.meant.index, step.object)
    if step.skill == "pour" and first.size > SHORT_POUR_RAD:
        return Severity.RECOVERABLE
    if step.skill in TAKING and stretch is stretches[-1] and first.finding.remedy:
        # A wide vessel rights itself between the fingers.
        slender = protocol.labware[step.object].kind in (*TOOLS, LabwareKind.TEST_TUBE)
        if slender and math.hypot(*first.finding.remedy.rotation_rad[:2]) > LEANING_RAD:
            return Severity.RECOVERABLE
    return Severity.MINOR


def _after_miss(
    off_m: float, stretch: StepAttempt, stretches: list[StepAttempt], toppled: bool
) -> Severity:
    step, protocol = stretch.meant.step, stretch.meant.belief.protocol
    item = protocol.labware[tolerances.aimed_at(step) or step.object]
    if step.skill in TAKING:
        then = stretches[stretches.index(stretch) :][:2]
        moments = [stretch.moments[-1], *(moment for s in then[1:] for moment in s.moments[:5])]
        if any(moment.held == step.object for moment in moments) or off_m < FORGIVEN_M - 0.001:
            return Severity.MINOR
        # From this far aside a finger comes down on top of it.
        struck = toppled and off_m > 0.034 and item.kind in CONTAINERS
        return Severity.CATASTROPHIC if struck else Severity.RECOVERABLE
    if step.skill == "press" and blocked(stretch):
        return Severity.CATASTROPHIC
    if item.kind in CONTAINERS and step.skill in ("pour", "pipette", "stir"):
        if off_m < mouth_radius_m(item) - 0.002:
            return Severity.MINOR
        if step.skill != "stir" and step.target:
            return spill_severity(protocol, stretch.meant.index, step.object)
        return Severity.RECOVERABLE
    forgiven_m = FORGIVEN_M / 2 if step.skill == "cap" else FORGIVEN_M
    return Severity.MINOR if off_m <= forgiven_m else Severity.RECOVERABLE


def _performed(first: Candidate, at: StepAttempt, stretches: list[StepAttempt]) -> list[Step]:
    """The steps that got as far as acting, with a mistaken piece of labware in its place."""
    mistake, steps, swap = "" if first.finding.due_step_id else first.labware, [], dict[str, str]()
    for stretch in stretches:
        step = stretch.meant.step
        if stretch is at and mistake:
            swap = {step.object: mistake} if step.skill in TAKING else {}
            step = step.model_copy(update={tolerances.aimed_role(step): mistake})
        step = step.model_copy(update={"object": swap.get(step.object, step.object)})
        swap = {} if step.skill in SETTING_DOWN else swap
        if not (stretch is stretches[-1] and broken_off(stretch)):
            steps.append(step)
    return steps

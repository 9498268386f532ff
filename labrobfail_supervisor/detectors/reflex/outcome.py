"""How a failed run ended: what must have followed, and what the cameras then showed."""

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.detectors.reflex.books import spill_severity
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.consequences import foreseen
from labrobfail_supervisor.detectors.reflex.endings import at_final_pose, broken_off, jammed
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt
from labrobfail_supervisor.detectors.reflex.topple_check import ToppleCheck
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, TAKING, ExpectedState

_UPSETTING = (
    *tolerances.SKILLS_BY_MISS,
    FailureType.GRIPPER_CONTROL_FAILURE,
    FailureType.INCOMPLETE_TRAJECTORY,
)


def severity_of(
    first: Candidate, stretch: StepAttempt, stretches: list[StepAttempt], upsets: ToppleCheck
) -> Severity:
    """`first` was found in `stretch`."""
    part, last = stretch.meant, stretches[-1]
    lost = _lost(first, stretch, upsets)
    grades = foreseen(first, stretch, stretches, bool(lost))
    grades += [spill_severity(part.belief.protocol, part.index, name) for name in lost]
    if any(map(jammed, stretches[stretches.index(stretch) + 1 :])):
        grades.append(Severity.CATASTROPHIC)
    if broken_off(last):
        at_seat = last.part.step.skill in SETTING_DOWN and last.phases[-1] is not Phase.APPROACH
        # The executor refuses a step in its final pose, and refuses to let go in the air. Anywhere
        # else, it stops because it has hit something.
        refused = at_final_pose(last) or (at_seat and not lost)
        grades.append(Severity.RECOVERABLE if refused else Severity.CATASTROPHIC)
    return max(grades, key=lambda severity: severity.rank)


def _lost(first: Candidate, stretch: StepAttempt, upsets: ToppleCheck) -> set[str]:
    """The labware that has been dropped or knocked over."""
    step, kind = stretch.meant.step, first.finding.failure_type
    if kind is FailureType.OBJECT_SLIPPAGE:
        return upsets.fallen | {first.labware}
    if step.skill not in (*TAKING, *SETTING_DOWN) or kind not in _UPSETTING:
        return upsets.fallen
    cap = ExpectedState(stretch.meant.belief.protocol, stretch.meant.index).occupant(step.object)
    at_risk = cap or (step.object if step.skill == "uncap" else "")
    # A hand that stops short takes a bottle by its cap.
    by_cap = kind is FailureType.INCOMPLETE_TRAJECTORY and at_risk and upsets.ended_missing(at_risk)
    down = {step.object} if upsets.ended_down(step.object) else {at_risk} if by_cap else set()
    return upsets.fallen | down

"""What the supervisor does about a verdict. Every response to a detector is decided here."""

from dataclasses import dataclass
from enum import Enum, auto

from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response, Rule, State, Verdict


class Role(Enum):
    """What a detector may do to the arm."""

    REQUIRED = auto()
    OPTIONAL = auto()  # Its failures count, but the arm does not wait for it.
    ADVISORY = auto()  # It only alerts.


class Diagnosis(Enum):
    """How a verdict stands to the slow detector that diagnoses the others' alarms."""

    NONE = auto()
    AVAILABLE = auto()  # That detector could be asked about this failure.
    PENDING = auto()  # This is its verdict on something else, while the arm is held for it.
    GIVEN = auto()  # This is the diagnosis.


@dataclass(frozen=True)
class Situation:
    """All that bears on the response, besides the verdict.

    Attributes:
        confirmed: Enough verdicts in a row agree with it.
        lasted: It has been seen for the detector's `hold_s`.
        set_aside: A person has overridden it, or has cleared it since its evidence was taken.
        current: Its evidence is of the step under way, and nothing has been done about it since.
        in_run: An executor has announced a step, so there is someone to take a correction.
        attempts_left: How many more corrections this step may have.
        about_the_task: An anomaly detector sees it in the arm or its labware, and nothing foreign.
        being_corrected: A correction is under way, or has been made since its evidence was taken.
        will_be_measured: Another required detector, which may correct it, will inspect this step.
    """

    role: Role = Role.REQUIRED
    diagnosis: Diagnosis = Diagnosis.NONE
    confirmed: bool = True
    lasted: bool = True
    set_aside: bool = False
    current: bool = True
    in_run: bool = True
    attempts_left: int = 2
    about_the_task: bool = False
    being_corrected: bool = False
    will_be_measured: bool = False


RESPONSES = {
    Rule.NO_FAILURE: Response.NONE,
    Rule.UNCONFIRMED: Response.NONE,
    Rule.EXPLAINED: Response.NONE,
    Rule.AWAITING_MEASUREMENT: Response.NONE,
    Rule.OPTIONAL_CANNOT_TELL: Response.ALERT,
    Rule.ALARM_TAKES_PRECEDENCE: Response.ALERT,
    Rule.SET_ASIDE: Response.ALERT,
    Rule.ADVISORY_DETECTOR: Response.ALERT,
    Rule.MINOR_FAILURE: Response.ALERT,
    Rule.EVIDENCE_OUTDATED: Response.ALERT,
    Rule.CANNOT_TELL: Response.HOLD,
    Rule.UNNAMED_ANOMALY: Response.HOLD,
    Rule.AWAITING_DIAGNOSIS: Response.HOLD,
    Rule.RECOVERABLE_FAILURE: Response.CORRECT,
    Rule.NO_CORRECTION_AVAILABLE: Response.STOP,
    Rule.ATTEMPTS_EXHAUSTED: Response.STOP,
    Rule.CRITICAL_FAILURE: Response.STOP,
    Rule.CATASTROPHIC_FAILURE: Response.EMERGENCY_STOP,
}


def decide(verdict: Verdict, situation: Situation) -> Rule:
    """Return the first rule that applies to a verdict. `RESPONSES` gives its response."""
    if verdict.state is State.OK:
        return Rule.NO_FAILURE
    if verdict.state is State.UNKNOWN:
        return Rule.CANNOT_TELL if situation.role is Role.REQUIRED else Rule.OPTIONAL_CANNOT_TELL

    # A failure that nobody could grade needs a person.
    severity = verdict.severity or Severity.CRITICAL
    grave = severity in (Severity.CRITICAL, Severity.CATASTROPHIC)
    gives_way = situation.about_the_task and not verdict.remedy
    gives_way &= severity is not Severity.CATASTROPHIC

    if gives_way and situation.being_corrected:
        return Rule.EXPLAINED
    if not situation.confirmed:
        return Rule.UNCONFIRMED
    if situation.diagnosis is Diagnosis.GIVEN and not grave:
        return Rule.ALARM_TAKES_PRECEDENCE
    if situation.diagnosis is Diagnosis.PENDING and severity is Severity.RECOVERABLE:
        return Rule.ALARM_TAKES_PRECEDENCE
    if situation.set_aside:
        return Rule.SET_ASIDE
    if situation.role is Role.ADVISORY:
        return Rule.ADVISORY_DETECTOR

    if severity is Severity.MINOR:
        return Rule.MINOR_FAILURE
    if severity is Severity.CATASTROPHIC:
        return Rule.CATASTROPHIC_FAILURE
    if severity is Severity.CRITICAL:
        if verdict.failure_type or situation.lasted:
            return Rule.CRITICAL_FAILURE
        # A hold would keep the arm from the pose in which the miss can be measured.
        if gives_way and situation.will_be_measured:
            return Rule.AWAITING_MEASUREMENT
        return Rule.UNNAMED_ANOMALY

    if not situation.current:
        return Rule.EVIDENCE_OUTDATED
    if situation.diagnosis is Diagnosis.AVAILABLE:
        return Rule.AWAITING_DIAGNOSIS
    if verdict.remedy is None or not situation.in_run:
        return Rule.NO_CORRECTION_AVAILABLE
    if situation.attempts_left <= 0:
        return Rule.ATTEMPTS_EXHAUSTED
    return Rule.RECOVERABLE_FAILURE

"""The response table: from a failure to what is done about it."""

from dataclasses import dataclass

from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response, Verdict

SET_ASIDE = "set_aside"
"""The rule of a failure that a person has overridden or cleared."""
RESPONSES = {
    Severity.MINOR: Response.ALERT,
    Severity.RECOVERABLE: Response.CORRECT,
    Severity.CRITICAL: Response.STOP,
    Severity.CATASTROPHIC: Response.EMERGENCY_STOP,
}


@dataclass(frozen=True)
class Situation:
    """Attributes:
    advisory: The detector may only alert.
    current: The evidence is of the step now under way, and newer than the last correction.
    in_run: An executor has announced a step, so there is someone to take a correction.
    attempts_left: Corrections that this step may still have.
    """

    advisory: bool = False
    current: bool = True
    in_run: bool = True
    attempts_left: int = 2


@dataclass(frozen=True)
class Decision:
    response: Response
    severity: Severity
    rule: str


def decide(failure: Verdict, situation: Situation) -> Decision:
    # A failure that nobody could grade needs a person.
    severity = failure.severity or Severity.CRITICAL
    if situation.advisory:
        return Decision(Response.ALERT, severity, "advisory_detector")
    if severity is Severity.RECOVERABLE:
        if not situation.current:
            return Decision(Response.ALERT, severity, "evidence_outdated")
        if failure.remedy is None or not situation.in_run:
            return Decision(Response.STOP, Severity.CRITICAL, "no_correction_available")
        if situation.attempts_left <= 0:
            return Decision(Response.STOP, Severity.CRITICAL, "attempts_exhausted")
    return Decision(RESPONSES[severity], severity, f"{severity}_failure")

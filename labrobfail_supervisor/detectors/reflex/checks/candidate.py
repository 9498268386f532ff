"""A candidate failure, which is what a check reports."""

from dataclasses import dataclass

from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.reflex.moments import Moment
from labrobfail_supervisor.protocol.findings import Finding


@dataclass(frozen=True)
class Candidate:
    """A failure that a check has found, before the detector chooses among them.

    Attributes:
        severity: As things stand, while there is still time to act.
        labware: What was lost, or mistaken for the right thing.
        size: A miss in metres, a twist or a tilt in radians.
        of_aim: It is about the final pose, which every inspection judges anew.
    """

    finding: Finding
    onset: Moment
    severity: Severity = Severity.RECOVERABLE
    labware: str = ""
    size: float = 0.0
    of_aim: bool = False

    def verdict(self) -> Verdict:
        finding = self.finding
        return Verdict(
            State.FAILURE,
            1.0,
            finding.failure_type,
            self.severity,
            self.onset.index,
            self.onset.stamp_ns,
            finding.reason,
            finding.remedy,
            extra={} if finding.remedy else {"advice": finding.advice},
        )

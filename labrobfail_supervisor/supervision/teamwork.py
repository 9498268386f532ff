"""When a detector that can only say "not as usual" gives way to one that can name and correct."""

import typing

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.supervision.responder import Responder
from labrobfail_supervisor.supervision.watch import Finding, Watch

EXPLAINED = "explained"
"""The rule of a failure that another detector's correction is putting right."""


@typing.runtime_checkable
class AnomalyDetector(typing.Protocol):
    def is_about_the_task(self, verdict: Verdict) -> bool:
        """Whether that failure is in what the arm and its labware do, and shows nothing foreign."""


class Teamwork:
    def __init__(self, watches: list[Watch], responder: Responder) -> None:
        self._watches, self._responder = watches, responder

    def is_explained(self, watch: Watch, finding: Finding) -> bool:
        """A correction is under way, or has been made since the evidence was taken."""
        responder = self._responder
        correcting = responder.correction or responder.proposal
        outdated = finding.evidence_s <= responder.corrected_s
        return bool(correcting or outdated) and _may_give_way(watch, finding.verdict)

    def awaits_inspection(self, watch: Watch, finding: Finding) -> bool:
        """A hold now would keep the arm from the pose in which another detector measures the miss.

        The anomaly still keeps that inspection from passing, and stops the arm once it has lasted.
        """
        return (
            watch.hesitates(finding)
            and _may_give_way(watch, finding.verdict)
            and self.will_be_measured(watch)
        )

    def will_be_measured(self, watch: Watch) -> bool:
        """The arm is on its way to an inspection by a detector that can measure a miss."""
        event = self._responder.event
        return (
            event is not None
            and event.phase in (Phase.APPROACH, Phase.INSPECT)
            and watch.required
            and any(
                other.required and other.sighted and other.on_duty(event.step_id)
                for other in self._watches
                if not isinstance(other.worker.detector, AnomalyDetector)
            )
        )


def _may_give_way(watch: Watch, verdict: Verdict) -> bool:
    detector = watch.worker.detector
    return (
        verdict.state is State.FAILURE
        and verdict.remedy is None
        and verdict.severity is not Severity.CATASTROPHIC
        and isinstance(detector, AnomalyDetector)
        and detector.is_about_the_task(verdict)
    )

"""Two tiers: a fast detector's alarm is referred to a slow one for its diagnosis.

The diagnosis can make the response graver or supply a correction. It never cancels the alarm, and
no stop waits for it.
"""

from dataclasses import dataclass, replace

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response, State, Verdict
from labrobfail_supervisor.supervision.responder import Responder
from labrobfail_supervisor.supervision.watch import Finding, Watch


def as_note(verdict: Verdict) -> str:
    return f"{verdict.detector}: {verdict.state} {verdict.reason}".strip()


@dataclass
class _Case:
    """While it is `holding`, the alarm has not been acted on."""

    alarm: Finding
    opened_s: float
    holding: bool
    asked: bool = False


class Referrals:
    """`specialist` is the detector with `when: alarm`. Without one, no alarm is referred."""

    def __init__(self, specialist: Watch | None, responder: Responder) -> None:
        self._specialist, self._responder = specialist, responder
        self._case: _Case | None = None
        self._referred: tuple[object, ...] = ()

    @property
    def hold_reason(self) -> str:
        if self._case is None or not self._case.holding:
            return ""
        return f"waiting for a diagnosis of {as_note(self._case.alarm.verdict)}"

    def question_for(self, watch: Watch) -> str:
        """The alarm that this detector has yet to be asked about, or nothing."""
        waiting = watch is self._specialist and self._case and not self._case.asked
        return as_note(self._case.alarm.verdict) if waiting and self._case else ""

    def mark_asked(self) -> None:
        if self._case:
            self._case.asked = True

    def on_failure(self, watch: Watch, finding: Finding, now: Now) -> Verdict:
        """Act on a confirmed failure, or hold the arm for its diagnosis."""
        specialist, responder, verdict = self._specialist, self._responder, finding.verdict
        if watch is specialist and self.hold_reason and verdict.severity is Severity.RECOVERABLE:
            # It answers a look that the hold has voided, and that will be asked for again.
            return replace(verdict, response=Response.ALERT)
        if (
            specialist is None
            or watch is specialist
            or watch.config.advisory
            or verdict.severity is Severity.MINOR
            or not specialist.covers(verdict.step_id)
            or responder.set_aside(finding, now)
        ):
            return responder.on_failure(finding, watch.config.advisory, now)
        correctable = verdict.severity is Severity.RECOVERABLE and responder.is_current(finding)
        if correctable and not (responder.arm.shadow or specialist.config.advisory):
            if not self.hold_reason:
                self._case = _Case(finding, now.monotonic_s, holding=True)
            return replace(verdict, response=Response.HOLD)
        answered = responder.on_failure(finding, False, now)
        # An alarm that lasts is referred once.
        occasion = (verdict.run_id, verdict.step_id, responder.corrected_s)
        if answered.response is not Response.ALERT and occasion != self._referred:
            self._referred, self._case = occasion, _Case(finding, now.monotonic_s, holding=False)
        return answered

    def on_diagnosis(self, diagnosis: Finding, now: Now) -> list[Verdict]:
        """Gives the diagnosis, and the alarm if that is now acted on, each with its response."""
        assert self._specialist is not None
        verdict, responder = diagnosis.verdict, self._responder
        case = self._case if self._case and self._case.asked else None
        failed = verdict.state is State.FAILURE
        grave = failed and verdict.severity not in (Severity.MINOR, Severity.RECOVERABLE)
        helps = failed and verdict.severity is not Severity.MINOR
        if failed and case and (stop := responder.latch.stop):
            responder.latch.explain(stop.stop_id, _both(stop.reason, verdict), verdict.failure_type)
        if grave:
            verdict = responder.on_failure(diagnosis, self._specialist.config.advisory, now)
        elif verdict.state is not State.OK:
            verdict = replace(verdict, response=Response.ALERT)
        return [verdict, *(self._close(verdict if helps else None, now) if case else ())]

    def tick(self, now: Now) -> list[Verdict]:
        """With no diagnosis in time, the alarm is acted on as it is."""
        case, specialist, step = self._case, self._specialist, self._responder.step
        if case is None or specialist is None:
            return []
        patience_s = specialist.config.max_age_s
        if case.holding and step:
            # The correction has to fit into the same hold.
            patience_s = min(patience_s, step.max_hold_s / 2)
        return self._close(None, now) if now.monotonic_s - case.opened_s > patience_s else []

    def _close(self, diagnosis: Verdict | None, now: Now) -> list[Verdict]:
        case, self._case = self._case, None
        if case is None or not case.holding:
            return []
        alarm = case.alarm.verdict
        if diagnosis and alarm.remedy is None:
            # The fast detector's own correction comes first: it has measured what it moves by.
            alarm = replace(alarm, remedy=diagnosis.remedy, reason=_both(alarm.reason, diagnosis))
        run_id, step_id = self._responder.where()
        if (alarm.run_id, alarm.step_id) != (run_id, step_id):
            # It came in time, so it is not old news; but its correction was for another step.
            alarm = replace(alarm, run_id=run_id, step_id=step_id, remedy=None)
        return [self._responder.on_failure(replace(case.alarm, verdict=alarm), False, now)]


def _both(reason: str, diagnosis: Verdict) -> str:
    return f"{reason}; {diagnosis.detector}: {diagnosis.reason}"

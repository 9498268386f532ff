"""Taking corrections in: each at most once, in time, and for the step that it names."""

from collections import deque

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.gate import Clearance, Gate
from labrobfail_supervisor.core.signals import Correction, CorrectionResult, Motion, Outcome, Source


class Inbox:
    """`correction` waits for the permit to name it, and is then `begun`."""

    def __init__(self) -> None:
        self.correction: Correction | None = None
        self.begun = False
        self.results: list[CorrectionResult] = []
        self._seen: deque[str] = deque(maxlen=1024)

    def offer(self, correction: Correction, now: Now) -> None:
        if correction.correction_id in self._seen:
            return
        self._seen.append(correction.correction_id)
        if self.begun:
            self._report(correction, Outcome.REJECTED, "another correction is running", now)
            return
        self.end(Outcome.REJECTED, "a newer correction came", now)
        self.correction = correction

    def permitted(self, clearance: Clearance) -> bool:
        offered = self.correction
        return offered is not None and offered.correction_id == clearance.correction_id

    def review(
        self, under_way: tuple[str, str], clearance: Clearance, gate: Gate, now: Now
    ) -> None:
        """`under_way` are the run and its step."""
        if (waiting := self.correction) and not self.begun:
            if not under_way[0] or (waiting.run_id, waiting.step_id) != under_way:
                self.end(Outcome.REJECTED, "it names a run or step that is not under way", now)
            elif now.stamp_ns > waiting.expires_ns:
                self.end(Outcome.REJECTED, "it has expired", now)
        if clearance.motion is Motion.STOPPED:
            self.end(Outcome.INTERRUPTED, "a stop is latched", now)
        elif clearance.motion is Motion.RUNNING and self.begun:
            reason = "the supervisor withdrew a correction that was half done"
            gate.trip(Source.GATE, "correction_withdrawn", reason, now)

    def end(self, outcome: Outcome, reason: str, now: Now) -> None:
        if self.correction is not None:
            self._report(self.correction, outcome, reason, now)
        self.correction, self.begun = None, False

    def take_results(self) -> list[CorrectionResult]:
        results, self.results = self.results, []
        return results

    def _report(self, correction: Correction, outcome: Outcome, reason: str, now: Now) -> None:
        names = (correction.correction_id, correction.run_id, correction.step_id)
        self.results.append(CorrectionResult(now.stamp_ns, *names, outcome, reason))

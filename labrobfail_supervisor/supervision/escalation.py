"""Two tiers: a fast detector's alarm is escalated to a slow one for a diagnosis.

The diagnosis can make the response graver or supply a correction. It never cancels the alarm, and
no stop waits for it.
"""

from dataclasses import dataclass, replace
from functools import partial

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response, Rule, State, Verdict
from labrobfail_supervisor.detectors.interface import AlarmPlace, Detector, ReferenceProvider
from labrobfail_supervisor.supervision.decision import RESPONSES, Diagnosis
from labrobfail_supervisor.supervision.detector_runner import DetectorReport, DetectorRunner
from labrobfail_supervisor.supervision.progress import Progress

_WORTH_A_DIAGNOSIS = (Response.CORRECT, Response.STOP, Response.EMERGENCY_STOP)


def as_note(verdict: Verdict) -> str:
    return f"{verdict.detector}: {verdict.state} {verdict.reason}".strip()


def with_diagnosis(reason: str, diagnosis: Verdict) -> str:
    graded = f" ({diagnosis.severity})" if diagnosis.severity else ""
    advice = f"; it advises: {diagnosis.remedy.wording!r}" if diagnosis.remedy else ""
    return f"{reason}; {diagnosis.detector}{graded}: {diagnosis.reason}{advice}"


@dataclass
class _Question:
    """While it is `holding` the arm, the alarm has not been acted on."""

    raised_by: Detector
    alarm: DetectorReport
    opened_s: float
    holding: bool
    asked: bool = False


class Escalation:
    """Asks the `diagnoser`, the detector with `when: alarm`, about the others' alarms.

    Without one, nothing is escalated.
    """

    def __init__(self, diagnoser: DetectorRunner | None, progress: Progress) -> None:
        self._diagnoser, self._progress = diagnoser, progress
        self._question: _Question | None = None
        self._last_occasion: tuple[object, ...] = ()

    @property
    def hold_reason(self) -> str:
        if self._question is None or not self._question.holding:
            return ""
        return f"waiting for a diagnosis of {as_note(self._question.alarm.verdict)}"

    @property
    def asked(self) -> bool:
        """Whether the diagnoser has been asked about an alarm that is still open."""
        return self._question is not None and self._question.asked

    def diagnosis_state(self, runner: DetectorRunner, verdict: Verdict, shadow: bool) -> Diagnosis:
        """Return how a detector's ordinary verdict stands to the diagnoser."""
        if runner is self._diagnoser:
            return Diagnosis.PENDING if self.hold_reason else Diagnosis.NONE
        may_hold = self._diagnoser and not (shadow or self._diagnoser.advisory)
        return Diagnosis.AVAILABLE if may_hold and self._covers(runner, verdict) else Diagnosis.NONE

    def note(
        self,
        runner: DetectorRunner,
        alarm: DetectorReport,
        rule: Rule,
        since_s: float,
        now_s: float,
    ) -> None:
        """Open a question if the rule calls for one. `since_s` is when the last was put right."""
        occasion = (alarm.verdict.run_id, alarm.verdict.step_id, since_s)
        if rule is Rule.AWAITING_DIAGNOSIS and not self.hold_reason:
            self._question = _Question(runner.worker.detector, alarm, now_s, holding=True)
        elif RESPONSES[rule] in _WORTH_A_DIAGNOSIS and self._covers(runner, alarm.verdict):
            # An alarm that lasts is escalated once.
            if occasion != self._last_occasion:
                self._question = _Question(runner.worker.detector, alarm, now_s, holding=False)
            self._last_occasion = occasion

    def question_for(self, runner: DetectorRunner) -> str:
        """Return the alarm that this detector has yet to be asked about, or nothing."""
        question = self._question if runner is self._diagnoser else None
        return as_note(question.alarm.verdict) if question and not question.asked else ""

    def place(self, frames: FrameSet) -> AlarmPlace | None:
        """Return where the open question's alarm shows in these frames, if anywhere."""
        if self._question is None or self._question.alarm.verdict.view not in frames.frames:
            return None
        detector, alarm = self._question.raised_by, self._question.alarm.verdict
        if not isinstance(detector, ReferenceProvider):
            return AlarmPlace(alarm.view, alarm.region)
        good = partial(detector.good_picture, alarm.view, frames.frames[alarm.view].pixels, alarm)
        return AlarmPlace(alarm.view, alarm.region, good)

    def mark_asked(self) -> None:
        if self._question:
            self._question.asked = True

    def overdue(self, now_s: float) -> bool:
        if self._question is None or self._diagnoser is None:
            return False
        patience_s, step = self._diagnoser.config.max_age_s, self._progress.step
        if self._question.holding and step:
            # The correction has to fit into the same hold.
            patience_s = min(patience_s, step.max_hold_s / 2)
        return now_s - self._question.opened_s > patience_s

    def close(self, diagnosis: Verdict | None = None) -> DetectorReport | None:
        """End the question, and return its alarm if that is now to be acted on."""
        question, self._question = self._question, None
        if question is None or not question.holding:
            return None
        alarm = question.alarm.verdict
        failed = diagnosis and diagnosis.state is State.FAILURE
        # The fast detector's own correction comes first: it has measured what it moves by.
        if diagnosis and failed and diagnosis.severity is not Severity.MINOR and not alarm.remedy:
            reason = with_diagnosis(alarm.reason, diagnosis)
            alarm = replace(alarm, remedy=diagnosis.remedy, reason=reason)
        run_id, step_id = self._progress.where
        if (alarm.run_id, alarm.step_id) != (run_id, step_id):
            # It came in time, so it is not outdated; but its correction was for another step.
            alarm = replace(alarm, run_id=run_id, step_id=step_id, remedy=None)
        return replace(question.alarm, verdict=alarm)

    def _covers(self, runner: DetectorRunner, verdict: Verdict) -> bool:
        diagnoser = self._diagnoser
        return bool(diagnoser and diagnoser is not runner and diagnoser.covers(verdict.step_id))

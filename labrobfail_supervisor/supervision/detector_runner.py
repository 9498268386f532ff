"""Running one detector: when it is asked, what it last said, and whether that still counts."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.interface import (
    AnomalyDetector,
    DetectorConfig,
    Observation,
    blindness,
    is_uncalibrated,
)
from labrobfail_supervisor.supervision.decision import Role
from labrobfail_supervisor.supervision.workers import Worker

CLOCK_PERIOD_S = 0.04
GONE_S = 2.0


@dataclass(frozen=True)
class DetectorReport:
    """A verdict, with when its evidence was taken and whether enough in a row agree with it.

    An `early` one has no more than the severity. A `diagnosis` answers another detector's alarm.
    """

    verdict: Verdict
    evidence_s: float
    confirmed: bool
    inspection_id: str
    early: bool = False
    diagnosis: bool = False
    lasted_s: float = 0.0

    @property
    def conclusive(self) -> bool:
        """Whether it is confirmed or is `unknown`, one of which is enough to hold the arm."""
        return self.confirmed or self.verdict.state is State.UNKNOWN


class DetectorRunner:
    """Asks one detector, and confirms its verdicts by those that came before.

    Attributes:
        others: The cell's other detectors, which bear on what this one may do.
    """

    def __init__(self, name: str, config: DetectorConfig, worker: Worker) -> None:
        self.name = name
        self._calibration = calibration = config.read_calibration(name)
        self._calibrated_here = bool(calibration and calibration.calibrated)
        self.config, self.worker = config, worker
        self.others: Sequence[DetectorRunner] = ()
        self.blindness = blindness(worker.detector)
        detector = worker.detector
        self.anomalies = detector if isinstance(detector, AnomalyDetector) else None
        self.latest: DetectorReport | None = None
        self.counts: Counter[State] = Counter()
        self.sets: Counter[str] = Counter()
        self.last_unknown = ""
        self._asked = Now(-math.inf, 0)
        self._asked_index = -1
        self._failing_s, self._failed_s = 0.0, -math.inf
        self._streak = self._streak_in_inspection = 0

    @property
    def visual(self) -> bool:
        return self.worker.detector.cadence != "clock"

    @property
    def sighted(self) -> bool:
        """Whether it looks at pictures, and has not failed its own test."""
        return self.visual and not self.blindness

    @property
    def uncalibrated(self) -> bool:
        """Whether it is a model with no threshold. Such a one never moves the arm."""
        return is_uncalibrated(self.worker.detector) and not self._calibrated_here

    @property
    def advisory(self) -> bool:
        """An uncalibrated model may hold and stop only where nothing else watches every step."""
        config = self.config
        if config.advisory or (config.needs_calibration and not self._calibrated_here):
            return True
        return self.uncalibrated and any(
            other.sighted and other.required and other.on_duty("") for other in self.others
        )

    @property
    def role(self) -> Role:
        if self.advisory:
            return Role.ADVISORY
        return Role.REQUIRED if self.config.required else Role.OPTIONAL

    @property
    def required(self) -> bool:
        return self.role is Role.REQUIRED

    def covers(self, step_id: str) -> bool:
        return not self.config.steps or step_id in self.config.steps

    def inspects(self, step_id: str, may_be_blind: bool) -> bool:
        """Return whether it judges an inspection. One for alarms skips those that may be blind."""
        return self.covers(step_id) and not (self.config.when == "alarm" and may_be_blind)

    def on_duty(self, step_id: str) -> bool:
        return self.config.when == "always" and self.covers(step_id)

    def is_due(self, newest_index: int, keyframe_index: int, urgent: bool, now: Now) -> bool:
        if self.worker.busy:
            return False
        if not self.visual:
            return now.monotonic_s - self._asked.monotonic_s >= CLOCK_PERIOD_S - 1e-6
        every_set = self.worker.detector.cadence == "frames" or urgent
        return (newest_index if every_set else keyframe_index) > self._asked_index

    def submit(self, observation: Observation, now: Now) -> None:
        always = self.config.when == "always" and not self.config.steps
        if always and self.worker.detector.cadence == "frames":
            self.sets.update(shown=1, skipped=observation.frames.index - self._asked_index - 1)
        self._asked, self._asked_index = now, observation.frames.index
        self.worker.submit(observation)

    def judge(self, observation: Observation, now: Now) -> DetectorReport:
        """Submit an observation and return the full report. The worker must have no thread."""
        self.submit(observation, now)
        return next(report for report in iter(self.collect, None) if not report.early)

    def stamped(self, verdict: Verdict, observation: Observation) -> Verdict:
        """Return a verdict calibrated, and marked with its detector, time, step and onset."""
        verdict = self._calibration.apply(verdict) if self._calibration else verdict
        frames, event = observation.frames, observation.event
        if verdict.state is State.FAILURE and verdict.onset_frame < 0:
            verdict = replace(verdict, onset_frame=frames.index, onset_ns=frames.stamp_ns)
        return replace(
            verdict,
            detector=self.name,
            stamp_ns=frames.stamp_ns if self.visual else self._asked.stamp_ns,
            run_id=event.run_id if event else "",
            step_id=event.step_id if event else "",
        )

    def as_permitted(self, report: DetectorReport) -> DetectorReport:
        """Return a report for a live arm: an uncalibrated model's correction is only advice."""
        verdict = report.verdict
        if not (self.uncalibrated and verdict.remedy):
            return report
        advice = verdict.remedy.wording
        reason = f"{verdict.reason}; it is not calibrated, so it only advises: {advice!r}"
        extra = {**verdict.extra, "advice": advice}
        return replace(report, verdict=replace(verdict, remedy=None, reason=reason, extra=extra))

    def collect(self) -> DetectorReport | None:
        """Return the next report that the worker has ready, if there is one."""
        if (result := self.worker.collect()) is None:
            return None
        observation, last = result.observation, self.latest
        verdict = self.stamped(result.verdict, observation)
        # Not the type: a model that wavers between two names for a failure still sees a failure.
        agrees = last is not None and last.verdict.state is verdict.state
        same_inspection = last is not None and last.inspection_id == observation.inspection_id
        evidence_s = observation.frames.captured_s if self.visual else self._asked.monotonic_s
        streak = verdict.weight + (self._streak if agrees else 0)
        if result.early:
            confirmed = streak >= self.config.confirmations and verdict.state is State.FAILURE
            return DetectorReport(
                verdict, evidence_s, confirmed, observation.inspection_id, early=True
            )
        self._streak = streak
        self._streak_in_inspection = (
            self._streak_in_inspection + 1 if agrees and same_inspection else 1
        )
        if agrees and last and 0 <= (earlier := last.verdict).onset_frame < verdict.onset_frame:
            verdict = replace(verdict, onset_frame=earlier.onset_frame, onset_ns=earlier.onset_ns)
        # An inspection passes only on frames taken for it, but a failure needs no fresh start.
        streak = self._streak if verdict.state is State.FAILURE else self._streak_in_inspection
        self.counts[verdict.state] += 1
        if verdict.state is State.UNKNOWN:
            self.last_unknown = verdict.reason
        self.latest = DetectorReport(
            verdict,
            evidence_s,
            streak >= self.config.confirmations,
            observation.inspection_id,
            diagnosis=bool(observation.alarm),
            lasted_s=self._lasted_s(verdict, evidence_s),
        )
        return self.latest

    def _lasted_s(self, verdict: Verdict, evidence_s: float) -> float:
        """A failure that flickers adds up its time, until it has been gone for a moment."""
        if verdict.state is not State.FAILURE:
            return 0.0
        if self.latest and self.latest.verdict.state is State.FAILURE:
            self._failing_s += evidence_s - self._failed_s
        elif evidence_s - self._failed_s > min(self.config.hold_s, GONE_S):
            self._failing_s = 0.0
        self._failed_s = evidence_s
        return self._failing_s

    def forget_failure(self) -> None:
        """Count the time of the next failure from nothing, as a person has cleared this one."""
        self._failing_s = 0.0

    def fresh_verdict(self, now_s: float) -> Verdict | None:
        """Return the last verdict, while it is young enough to count."""
        fresh = self.latest and now_s - self.latest.evidence_s <= self.config.max_age_s
        return self.latest.verdict if self.latest and fresh else None

    def trouble(self, now_s: float) -> str:
        """Return why this detector cannot be said to be watching, or nothing."""
        verdict = self.fresh_verdict(now_s)
        if verdict is None:
            return f"detector {self.name} has no verdict from the last {self.config.max_age_s:g} s"
        if verdict.state is State.UNKNOWN:
            return f"detector {self.name} cannot tell: {verdict.reason}"
        return ""

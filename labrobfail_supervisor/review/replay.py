"""Judges a recording with the detectors that would have watched it live."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from labrobfail_supervisor.cameras.buffer import BufferConfig
from labrobfail_supervisor.cameras.health import Trouble
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.detectors.interface import (
    CameraBinder,
    Detector,
    DetectorConfig,
    Observation,
    ReferenceProvider,
    RunFollower,
)
from labrobfail_supervisor.detectors.taught.cues import Cue
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.bag_run import BagRun
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.review.observations import observer_for, play
from labrobfail_supervisor.review.result import JudgedFrame, ReviewResult
from labrobfail_supervisor.supervision.arm_monitor import JOINT_MAX_AGE_S
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.detector_runner import DetectorRunner
from labrobfail_supervisor.supervision.observer import Observer
from labrobfail_supervisor.supervision.workers import Worker

LONGEST_UNREADABLE_S = 1.0


@dataclass(frozen=True)
class NamedDetector:
    name: str
    config: DetectorConfig
    detector: Detector


def review(
    run: Run,
    detectors: Sequence[NamedDetector],
    protocol: Protocol | None = None,
    cell: SupervisorConfig | None = None,
) -> ReviewResult:
    """Judge a recording, confirming verdicts as the live node does."""
    runners = [_runner(named, run) for named in detectors]
    # Only a bag has joint states at the rate at which the node would have got them.
    joint_max_age_s = JOINT_MAX_AGE_S if isinstance(run, BagRun) else math.inf
    buffer, cameras = (cell.buffer, cell.cameras) if cell else (BufferConfig(), None)
    observer = observer_for(run, protocol, buffer, runners, joint_max_age_s, cameras)
    reviews = [_DetectorReview(runner, observer, run) for runner in runners]
    result, dark = ReviewResult(run.name, run.timed), False
    for seen in play(run, observer):
        result.add_frames(seen)
        if dark := not seen.frames.frames:
            reason = f"at frame {seen.frames.index} the camera {Trouble.COVERED}"
            result.add(JudgedFrame(unknown(reason), seen))
        for each in reviews:
            each.missed_some |= dark or run.unreadable_s > LONGEST_UNREADABLE_S
            for judged in () if dark else each.on_frames(seen):
                result.add(judged)
    for each in reviews:
        for judged in each.on_end(run.cut_short or dark):
            result.add(judged)
    if run.unreadable_s > LONGEST_UNREADABLE_S:
        result.mark_unknown(f"{run.unreadable_s:.1f} s of it cannot be read")
    reasons = [runner.blindness for runner in runners if runner.visual]
    if reasons and all(reasons):
        result.mark_unknown(f"the model saw nothing wrong, but {reasons[0]}")
    result.warnings = run.warnings
    return result


def _runner(named: NamedDetector, run: Run) -> DetectorRunner:
    detector = named.detector
    if isinstance(detector, CameraBinder):
        try:
            detector.bind_cameras(run.cameras)
        except InputError as error:
            raise InputError(f"{run.name}: {error}") from error
    if isinstance(detector, RunFollower):
        detector.begin_recording(run.timed and run.complete)
    # A still picture has no neighbours to confirm it, so it counts alone.
    config = named.config if run.timed else named.config.model_copy(update={"confirmations": 1})
    return DetectorRunner(named.name, config, Worker(detector))


class _DetectorReview:
    """Runs one detector over a recording, and handles what no live run has: gaps and an end."""

    def __init__(self, runner: DetectorRunner, observer: Observer, run: Run) -> None:
        self._runner, self._observer, self._run = runner, observer, run
        self.missed_some = False
        self._scores = deque[float](maxlen=runner.config.confirmations)
        self._last_judged: Observation | None = None
        self._on_duty = False

    def on_frames(self, seen: Observation) -> Iterator[JudgedFrame]:
        runner, event, step_id = self._runner, seen.event, self._observer.progress.step_id
        # The request for an inspection is a service call, so a recording shows only its phase.
        inspecting = bool(event and event.phase is Phase.INSPECT and runner.covers(step_id))
        # Without step events nothing says when it would have been asked, so it always is.
        self._on_duty = inspecting or runner.on_duty(step_id) or not (event or self._run.has_steps)
        judged_in_phase = self._last_judged is not None and self._last_judged.event == event
        if self._on_duty:
            yield from self._judge(inspecting and (self._unconfirmed or not judged_in_phase))

    def on_end(self, end_unseen: bool) -> Iterator[JudgedFrame]:
        """Judge the last frames and the run's end. A failure there needs no confirmation."""
        runner = self._runner
        if self._on_duty and runner.visual:
            yield from self._judge(urgent=True)
        if not (runner.latest and (last := self._last_judged)):
            return
        if self._on_duty and self._unconfirmed:
            yield self._judged(runner.latest.verdict, last)
        detector = runner.worker.detector
        if isinstance(detector, RunFollower) and (ending := detector.end_recording()):
            end_unseen |= self._lacks_a_view(runner.latest.verdict, last)
            if end_unseen and ending.state is State.FAILURE:
                ending = unknown("the recording does not show the end of its run")
            self._scores.clear()
            yield self._judged(runner.stamped(ending, last), last)

    @property
    def _unconfirmed(self) -> bool:
        latest = self._runner.latest
        return bool(latest and latest.verdict.state is State.FAILURE and not latest.confirmed)

    def _judge(self, urgent: bool) -> Iterator[JudgedFrame]:
        runner, frames = self._runner, self._observer.frames
        now = Now(frames.captured_s, frames.stamp_ns)
        if not self._observer.is_due(runner, urgent, now):
            return
        if not self._run.timed:
            runner.latest = None  # Or this picture's failure would get the onset of the last.
        self._last_judged = seen = self._observer.observation_for(runner, now.monotonic_s)
        verdict = runner.judge(seen, now).verdict
        self.missed_some |= self._lacks_a_view(verdict, seen)
        if verdict.state is State.FAILURE:
            self._scores.append(verdict.score)
        else:
            self._scores.clear()
        if not self._unconfirmed:
            yield self._judged(verdict, seen)

    def _lacks_a_view(self, verdict: Verdict, seen: Observation) -> bool:
        return verdict.state is State.UNKNOWN and len(seen.frames.frames) < len(self._run.cameras)

    def _judged(self, verdict: Verdict, seen: Observation) -> JudgedFrame:
        out_of_order = verdict.state is State.FAILURE and verdict.extra.get("cue") == Cue.ORDER
        if out_of_order and self.missed_some:
            doubt = unknown("a part of the run cannot be seen, so its order is not known")
            verdict = self._runner.stamped(doubt, seen)
        scores, detector = self._scores or [verdict.score], self._runner.worker.detector
        return JudgedFrame(
            replace(verdict, score=max(scores)) if verdict.state is State.FAILURE else verdict,
            seen,
            min(scores),
            detector if isinstance(detector, ReferenceProvider) else None,
        )

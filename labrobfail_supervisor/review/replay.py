"""Judging a recording after the fact, with the detectors that would have watched it live."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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
    ask,
    blindness,
)
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.review.observations import observations
from labrobfail_supervisor.review.result import JudgedFrame, ReviewResult

LONGEST_UNREADABLE_S = 1.0


@dataclass(frozen=True)
class Judge:
    name: str
    config: DetectorConfig
    detector: Detector


def review(run: Run, judges: Sequence[Judge], protocol: Protocol | None = None) -> ReviewResult:
    sittings = [_DetectorReview(judge, run) for judge in judges]
    minutes = ReviewResult(run.name, run.timed)
    dark = False
    for seen in observations(run, protocol):
        minutes.add_frames(seen)
        dark = not seen.frames.frames
        for sitting in sittings:
            sitting.missed_some |= dark or run.unreadable_s > LONGEST_UNREADABLE_S
        if dark:
            minutes.add(JudgedFrame(unknown(f"at frame {seen.frames.index} {seen.notes[0]}"), seen))
            continue
        for sitting in sittings:
            for sighting in sitting.hear(seen):
                minutes.add(sighting)
    for sitting in sittings:
        for sighting in sitting.close(run.cut_short or dark):
            minutes.add(sighting)
    if run.unreadable_s > LONGEST_UNREADABLE_S:
        minutes.doubt(f"{run.unreadable_s:.1f} s of it cannot be read")
    reasons = [blindness(judge.detector) for judge in judges if judge.detector.cadence != "clock"]
    if reasons and all(reasons):
        minutes.doubt(f"the model saw nothing wrong, but {reasons[0]}")
    minutes.warnings = run.warnings
    return minutes


class _DetectorReview:
    """One detector on one run. A picture has no neighbours to vouch for it, so it counts alone."""

    def __init__(self, judge: Judge, run: Run) -> None:
        self._judge, self._calibration = judge, judge.config.read_calibration(judge.name)
        self._streak: deque[JudgedFrame] = deque(
            maxlen=judge.config.confirmations if run.timed else 1
        )
        self._views, self.missed_some = len(run.cameras), False
        self._skipped: Observation | None = None
        self._last: Observation | None = None
        if isinstance(judge.detector, CameraBinder):
            try:
                judge.detector.look_through(run.cameras)
            except InputError as error:
                raise InputError(f"{run.name}: {error}") from error
        if isinstance(judge.detector, RunFollower):
            judge.detector.begin_recording(run.timed and run.complete)

    def hear(self, seen: Observation) -> Iterator[JudgedFrame]:
        config, event = self._judge.config, seen.event
        on_duty = config.when == "always" or (event is not None and event.phase is Phase.INSPECT)
        # Without step events nothing says when it would have been asked, so it always is.
        if event and not (on_duty and (not config.steps or event.step_id in config.steps)):
            return
        slow = self._judge.detector.cadence == "keyframes"
        self._skipped = seen if slow and seen.keyframes[-1].frames is not seen.frames else None
        if not self._skipped:
            yield from self._ask(seen)

    def close(self, end_unseen: bool) -> Iterator[JudgedFrame]:
        """What the last frame showed has no later frame to be gainsaid by."""
        if self._skipped:
            yield from self._ask(self._skipped)
        if self._streak and len(self._streak) != self._streak.maxlen:
            yield self._confirmed()
        detector = self._judge.detector
        if self._last and isinstance(detector, RunFollower):
            ending = detector.end_recording()
            doubted = self._streak and self._streak[-1].verdict.state is State.UNKNOWN
            end_unseen |= bool(doubted) and len(self._last.frames.frames) < self._views
            if ending and end_unseen and ending.state is State.FAILURE:
                ending = unknown("the recording does not show the end of its run")
            yield from [self._sighting(ending, self._last)] if ending else ()

    def _ask(self, seen: Observation) -> Iterator[JudgedFrame]:
        sighting, self._last = self._sighting(ask(self._judge.detector, seen), seen), seen
        if sighting.verdict.state is State.UNKNOWN and len(seen.frames.frames) < self._views:
            self.missed_some = True
        if sighting.verdict.state is State.OK:
            self._streak.clear()
            yield sighting
            return
        self._streak.append(sighting)
        if len(self._streak) == self._streak.maxlen:
            yield self._confirmed()

    def _sighting(self, verdict: Verdict, seen: Observation) -> JudgedFrame:
        verdict = self._calibration.apply(verdict) if self._calibration else verdict
        if (
            self.missed_some
            and verdict.state is State.FAILURE
            and verdict.extra.get("cue") == "order"
        ):
            verdict = unknown("a part of the run cannot be seen, so its order is not known")
        step_id = seen.event.step_id if seen.event else ""
        verdict = replace(verdict, detector=self._judge.name, step_id=step_id)
        if verdict.state is State.FAILURE and verdict.onset_frame < 0:
            verdict = replace(verdict, onset_frame=seen.frames.index, onset_ns=seen.frames.stamp_ns)
        detector = self._judge.detector
        return JudgedFrame(
            verdict,
            seen,
            verdict.score,
            detector if isinstance(detector, ReferenceProvider) else None,
        )

    def _confirmed(self) -> JudgedFrame:
        """The streak's first of its last kind, and as sure as its least sure."""
        alike = [s for s in self._streak if s.verdict.state is self._streak[-1].verdict.state]
        scores = [sighting.verdict.score for sighting in alike]
        verdict = replace(alike[0].verdict, score=max(scores))
        return replace(alike[0], verdict=verdict, sure=min(scores))

"""Judging a recording after the fact, with the detectors that would have watched it live."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from labrobfail_supervisor.core.buffer import BufferConfig, FrameBuffer
from labrobfail_supervisor.core.camera import Trouble, is_covered
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import FrameSet
from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.core.signals import GateState, Joints, Motion, Phase, StepEvent
from labrobfail_supervisor.core.verdict import State, unknown
from labrobfail_supervisor.detectors.interface import (
    Detector,
    DetectorConfig,
    Observation,
    Onlooker,
    ask,
)
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.teaching.minutes import Minutes, Sighting


@dataclass(frozen=True)
class Judge:
    name: str
    config: DetectorConfig
    detector: Detector


def review(run: Run, judges: Sequence[Judge], protocol: Protocol | None = None) -> Minutes:
    sittings = [_Sitting(judge, run) for judge in judges]
    minutes = Minutes(run.name, run.timed)
    for seen in _observations(run, protocol):
        minutes.add_frames(seen)
        if not seen.frames.frames:
            minutes.add(Sighting(unknown(f"at frame {seen.frames.index} {seen.notes[0]}"), seen))
            continue
        for sitting in sittings:
            for sighting in sitting.hear(seen):
                minutes.add(sighting)
    for sitting in sittings:
        for sighting in sitting.close():
            minutes.add(sighting)
    minutes.warnings = run.warnings
    return minutes


class _Sitting:
    """One detector on one run. A picture has no neighbours to vouch for it, so it counts alone."""

    def __init__(self, judge: Judge, run: Run) -> None:
        self._judge, self._calibration = judge, judge.config.read_calibration(judge.name)
        self._streak: deque[Sighting] = deque(maxlen=judge.config.confirmations if run.timed else 1)
        self._skipped: Observation | None = None
        if isinstance(judge.detector, Onlooker):
            try:
                judge.detector.look_through(run.cameras)
            except InputError as error:
                raise InputError(f"{run.name}: {error}") from error

    def hear(self, seen: Observation) -> Iterator[Sighting]:
        config, event = self._judge.config, seen.event
        on_duty = config.when == "always" or (event is not None and event.phase is Phase.INSPECT)
        # Without step events nothing says when it would have been asked, so it always is.
        if event and not (on_duty and (not config.steps or event.step_id in config.steps)):
            return
        slow = self._judge.detector.cadence == "keyframes"
        self._skipped = seen if slow and seen.keyframes[-1].frames is not seen.frames else None
        if not self._skipped:
            yield from self._ask(seen)

    def close(self) -> Iterator[Sighting]:
        """What the last frame showed has no later frame to be gainsaid by."""
        if self._skipped:
            yield from self._ask(self._skipped)
        if self._streak and len(self._streak) != self._streak.maxlen:
            yield self._confirmed()

    def _ask(self, seen: Observation) -> Iterator[Sighting]:
        verdict = ask(self._judge.detector, seen)
        verdict = self._calibration.apply(verdict) if self._calibration else verdict
        step_id = seen.event.step_id if seen.event else ""
        verdict = replace(verdict, detector=self._judge.name, step_id=step_id)
        if verdict.state is State.FAILURE and verdict.onset_frame < 0:
            verdict = replace(verdict, onset_frame=seen.frames.index, onset_ns=seen.frames.stamp_ns)
        if verdict.state is State.OK:
            self._streak.clear()
            yield Sighting(verdict, seen, verdict.score)
            return
        self._streak.append(Sighting(verdict, seen))
        if len(self._streak) == self._streak.maxlen:
            yield self._confirmed()

    def _confirmed(self) -> Sighting:
        """The streak's first of its last kind, and as sure as its least sure."""
        alike = [s for s in self._streak if s.verdict.state is self._streak[-1].verdict.state]
        scores = [sighting.verdict.score for sighting in alike]
        verdict = replace(alike[0].verdict, score=max(scores))
        return Sighting(verdict, alike[0].seen, min(scores))


def _observations(run: Run, protocol: Protocol | None) -> Iterator[Observation]:
    """A covered camera is left out, as it is live. If all are, the note says so."""
    buffer, progress = FrameBuffer(BufferConfig()), Progress(protocol)
    # The first frames come before the first step, which is what brings the protocol.
    progress.learn_protocol("" if protocol else run.protocol_yaml())
    positions, joints, paused = dict[str, float](), None, False
    for message in run:
        if isinstance(message, StepEvent):
            progress.on_event(message)
        elif isinstance(message, Joints):
            joints = Joints(message.stamp_ns, positions := {**positions, **message.positions})
        elif isinstance(message, GateState):
            paused = message.motion is not Motion.RUNNING
        elif clear := {v: f for v, f in message.frames.items() if not is_covered(f.pixels)}:
            buffer.add(frames := FrameSet(message.index, clear), progress.step_id)
            history = tuple(buffer.keyframes), tuple(buffer.recent)
            events = tuple(progress.events)
            yield Observation(frames, *history, progress.protocol, events, joints, paused=paused)
        else:
            yield Observation(FrameSet(message.index), notes=(f"the camera {Trouble.COVERED}",))

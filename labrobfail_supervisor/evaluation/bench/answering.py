"""Showing a detector one episode. Of the index it gets the protocol, and nothing else."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from labrobfail_supervisor.cameras.buffer import BufferConfig, Keyframe
from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.clock import START_NS, Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints, StepEvent
from labrobfail_supervisor.core.standstill import Standstill
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.interface import (
    ActionRecogniser,
    Detector,
    DetectorConfig,
    Observation,
    RunFollower,
    ask,
)
from labrobfail_supervisor.protocol.steps import Protocol, Step
from labrobfail_supervisor.recordings.bag import camera_topic
from labrobfail_supervisor.recordings.bag_run import BagRun
from labrobfail_supervisor.supervision.arm_monitor import JOINT_MAX_AGE_S
from labrobfail_supervisor.supervision.detector_runner import DetectorRunner
from labrobfail_supervisor.supervision.observer import Observer
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.supervision.workers import Worker

OK = Verdict(State.OK)


@dataclass(frozen=True)
class EpisodeInput:
    """What a detector is shown. It is judged to its end, and cut to `frames` or `keyframes`."""

    bag: Path
    protocol: Protocol
    pictures_only: bool
    keyframe_times_s: list[float]
    frames: int
    keyframes: int


@dataclass(frozen=True)
class Answer:
    """What a detector said of one episode.

    Attributes:
        verdict: On the whole episode: the first failure, else the first `unknown`, else `ok`.
        cut_state: The same on the episode as cut.
        alarm: The first failure that it confirmed as it watched, at `alarm_s`.
        steps: What it says was done, if it can say.
        judging_s: The wall time of each verdict.
    """

    verdict: Verdict
    cut_state: State
    alarm: Verdict | None = None
    alarm_s: float | None = None
    steps: tuple[Step, ...] | None = None
    judging_s: list[float] = field(default_factory=list)


def answer(episode: EpisodeInput, detector: Detector, config: DetectorConfig) -> Answer:
    """Show a detector one episode, and return what it said."""
    if detector.cadence == "keyframes":
        return _answer_from_keyframes(episode, detector)
    runner, judging_s = DetectorRunner("", config, Worker(detector)), []
    firsts: dict[State, tuple[Verdict, float]] = {}
    cut_state, begun = None, list[str]()
    if isinstance(detector, RunFollower):
        detector.begin_recording(complete=True)

    def so_far() -> Verdict:
        return next((firsts[s][0] for s in (State.FAILURE, State.UNKNOWN) if s in firsts), OK)

    for now, seen in _observations(episode):
        if seen.event and begun[-1:] != [seen.event.step_id]:
            begun.append(seen.event.step_id)
        if runner.is_due(seen.frames.index, -1, False, now):
            began_s = time.perf_counter()
            report = runner.judge(seen, now)
            judging_s.append(time.perf_counter() - began_s)
            if report.conclusive:
                firsts.setdefault(report.verdict.state, (report.verdict, now.monotonic_s))
        if cut_state is None and seen.frames.index + 1 >= episode.frames:
            cut_state = so_far().state
    if isinstance(detector, RunFollower) and (ending := detector.end_recording()):
        firsts.setdefault(ending.state, (ending, now.monotonic_s))
    verdict, (alarm, alarm_s) = so_far(), firsts.get(State.FAILURE, (None, None))
    announced = tuple(filter(None, map(episode.protocol.step, begun))) or None
    steps = (
        detector.recognise_actions(seen) if isinstance(detector, ActionRecogniser) else announced
    )
    return Answer(verdict, cut_state or verdict.state, alarm, alarm_s, steps, judging_s)


def _answer_from_keyframes(episode: EpisodeInput, detector: Detector) -> Answer:
    """As in the paper, a slow detector gets all of the keyframes at once."""
    times_s, shown = deque(episode.keyframe_times_s), list[Observation]()
    for _, seen in _observations(episode):
        if times_s and seen.frames.frames and seen.frames.captured_s >= times_s[0] - 1e-6:
            times_s.popleft()
            shown.append(seen)
    keyframes = [Keyframe(seen.frames, seen.event.step_id if seen.event else "") for seen in shown]

    def up_to(count: int) -> Observation:
        return replace(shown[:count][-1], keyframes=tuple(keyframes[:count]))

    began_s = time.perf_counter()
    verdict = ask(detector, whole := up_to(len(shown)))
    judging_s = [time.perf_counter() - began_s]
    cut = verdict if episode.keyframes >= len(shown) else ask(detector, up_to(episode.keyframes))
    steps = detector.recognise_actions(whole) if isinstance(detector, ActionRecogniser) else None
    return Answer(verdict, cut.state, steps=steps, judging_s=judging_s)


def _observations(episode: EpisodeInput) -> Iterator[tuple[Now, Observation]]:
    """Yield an observation after each frame set and each joint state."""
    run = BagRun(episode.bag, {name: camera_topic(name) for name in CAMERAS})
    joints = None if episode.pictures_only else Standstill(JOINT_MAX_AGE_S)
    observer, frames = Observer(Progress(episode.protocol), BufferConfig(), joints), FrameSet(-1)
    shown = FrameSet if episode.pictures_only else FrameSet | Joints | StepEvent
    whole = True
    for message in run:
        if not isinstance(message, shown):
            continue
        # A data set's times count from the start of the simulation, and a run's from its frames.
        now = Now((message.stamp_ns - START_NS) / 1e9, message.stamp_ns)
        if isinstance(message, FrameSet):
            views = {v: replace(f, captured_s=now.monotonic_s) for v, f in message.frames.items()}
            message = frames = FrameSet(message.index, views)
            whole &= len(views) == len(CAMERAS)
        observer.add(message, now.monotonic_s)
        if not isinstance(message, StepEvent):
            # A new run empties the buffer, but an onset is scored by its frame.
            yield now, replace(observer.observation(now.monotonic_s), frames=frames)
    if run.cut_short or run.unreadable_s or not whole:
        raise InputError(f"cannot read the bag {episode.bag}: {'; '.join(run.warnings)}")

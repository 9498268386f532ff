"""Showing a detector one episode. Of the index it gets the protocol, and nothing else."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from labrobfail_supervisor.cameras.buffer import BufferConfig, FrameBuffer, Keyframe
from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints, StepEvent
from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.detectors.interface import (
    ActionRecogniser,
    Detector,
    DetectorConfig,
    Observation,
    RunFollower,
    RunSummariser,
    RunSummary,
    ask,
)
from labrobfail_supervisor.protocol.steps import Protocol, Step
from labrobfail_supervisor.recordings.bag import JointCommands, Picture
from labrobfail_supervisor.recordings.playback import play_bag
from labrobfail_supervisor.stepped.episode import START_NS
from labrobfail_supervisor.supervision.detector_runner import DetectorRunner
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.supervision.workers import Worker

OK = Verdict(State.OK)


@dataclass(frozen=True)
class Viewing:
    """The episode is judged twice: to its end, and cut to `frames` or `keyframes`.

    With `hindsight`, a detector's account of the whole run comes before what it said as it watched.
    """

    bag: Path
    protocol: Protocol
    pictures_only: bool
    keyframe_times_s: list[float]
    frames: int
    keyframes: int
    hindsight: bool = False


@dataclass(frozen=True)
class Answer:
    """Attributes:
    verdict: On the whole episode: the first failure, else a doubt, else `ok`.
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


def answer(viewing: Viewing, detector: Detector, config: DetectorConfig) -> Answer:
    if detector.cadence == "keyframes":
        return _at_a_glance(viewing, detector)
    runner, judging_s = DetectorRunner("", config, Worker(detector)), []
    firsts: dict[State, tuple[Verdict, float]] = {}
    cut_state, begun = None, list[str]()
    if isinstance(detector, RunFollower):
        detector.begin_recording(complete=True)

    def so_far() -> Verdict:
        hindsight = OK
        if viewing.hindsight and isinstance(detector, RunSummariser):
            hindsight = _account(detector).verdict
        live = [firsts[state][0] for state in (State.FAILURE, State.UNKNOWN) if state in firsts]
        return hindsight if hindsight.state is State.FAILURE else [*live, hindsight][0]

    for now, seen in _observations(viewing):
        if seen.event and begun[-1:] != [seen.event.step_id]:
            begun.append(seen.event.step_id)
        if runner.is_due(seen.frames.index, -1, False, now):
            began_s = time.perf_counter()
            runner.submit(seen, now)
            judging_s.append(time.perf_counter() - began_s)
            found = runner.collect()
            # One `unknown` is enough to hold the arm.
            if found and (found.confirmed or found.verdict.state is State.UNKNOWN):
                firsts.setdefault(found.verdict.state, (found.verdict, now.monotonic_s))
        if cut_state is None and seen.frames.index + 1 >= viewing.frames:
            cut_state = so_far().state
    if isinstance(detector, RunFollower) and (ending := detector.end_recording()):
        firsts.setdefault(ending.state, (ending, now.monotonic_s))
    verdict, (alarm, alarm_s) = so_far(), firsts.get(State.FAILURE, (None, None))
    announced = tuple(filter(None, map(viewing.protocol.step, begun))) or None
    steps = _account(detector).steps if isinstance(detector, RunSummariser) else announced
    return Answer(verdict, cut_state or verdict.state, alarm, alarm_s, steps, judging_s)


def _account(detector: RunSummariser) -> RunSummary:
    """One episode on which it breaks is a wrong answer, and not the end of the benchmark."""
    try:
        return detector.account()
    except Exception as error:
        return RunSummary(unknown(f"{type(error).__name__}: {error}"))


def _at_a_glance(viewing: Viewing, detector: Detector) -> Answer:
    """As in the paper, a slow detector gets all of the keyframes at once."""
    times_s, shown = deque(viewing.keyframe_times_s), list[Observation]()
    for _, seen in _observations(viewing):
        if times_s and seen.frames.frames and seen.frames.captured_s >= times_s[0] - 1e-6:
            times_s.popleft()
            shown.append(seen)
    keyframes = [Keyframe(seen.frames, seen.event.step_id if seen.event else "") for seen in shown]

    def up_to(count: int) -> Observation:
        return replace(shown[:count][-1], keyframes=tuple(keyframes[:count]))

    began_s = time.perf_counter()
    verdict = ask(detector, whole := up_to(len(shown)))
    judging_s = [time.perf_counter() - began_s]
    cut = verdict if viewing.keyframes >= len(shown) else ask(detector, up_to(viewing.keyframes))
    steps = detector.narrate(whole) if isinstance(detector, ActionRecogniser) else None
    return Answer(verdict, cut.state, steps=steps, judging_s=judging_s)


def _observations(viewing: Viewing) -> Iterator[tuple[Now, Observation]]:
    """One after each frame set, and after each joint state that does not come with one."""
    buffer, progress, decoder = FrameBuffer(BufferConfig()), Progress(viewing.protocol), Decoder()
    frames, views, joints = FrameSet(-1), dict[str, Frame](), None
    for message in play_bag(viewing.bag, viewing.pictures_only):
        now = Now((message.stamp_ns - START_NS) / 1e9, message.stamp_ns)
        if isinstance(message, StepEvent):
            progress.on_event(message)
            continue
        if isinstance(message, Picture):
            views[message.camera] = Frame(
                decoder.compressed(message.jpeg), now.stamp_ns, now.monotonic_s
            )
            if views.keys() < set(CAMERAS):
                continue
            frames, views = FrameSet(frames.index + 1, views), {}
            buffer.add(frames, progress.step_id)
        elif isinstance(message, JointCommands):
            continue
        elif isinstance(message, Joints):
            joints = message
        history = tuple(buffer.keyframes), tuple(buffer.recent)
        yield now, Observation(frames, *history, viewing.protocol, tuple(progress.events), joints)
    if frames.index < 0:
        raise InputError(f"the bag {viewing.bag} has no pictures from {', '.join(CAMERAS)}")

"""Plays a recording into an `Observer`, so that a detector sees it as it would have live."""

import math
from collections.abc import Iterator, Sequence

from labrobfail_supervisor.cameras.buffer import BufferConfig
from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.core.standstill import Standstill
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.review.dark_frames import without_dropouts
from labrobfail_supervisor.supervision.detector_runner import DetectorRunner
from labrobfail_supervisor.supervision.observer import Observer
from labrobfail_supervisor.supervision.progress import Progress


def observer_for(
    run: Run,
    protocol: Protocol | None,
    buffer: BufferConfig,
    runners: Sequence[DetectorRunner] = (),
    joint_max_age_s: float = math.inf,
) -> Observer:
    progress = Progress(protocol)
    # The first frames come before the first step, which is what brings the protocol.
    progress.learn_protocol("" if protocol else run.protocol_yaml())
    joints = Standstill(joint_max_age_s) if run.has_joints else None
    return Observer(progress, buffer, joints, runners, run.timed)


def play(run: Run, observer: Observer, period_s: float = 0.0) -> Iterator[Observation]:
    """Yield an observation for each frame set, or for those that are `period_s` apart.

    A covered camera is left out, as it is live. If all are, the observation has no frames.
    """
    # Only frames are on the run's own clock, so joint states take the time of the next set.
    joints: list[Joints] = []
    now_s = 0.0
    for message in without_dropouts(run, period_s):
        if isinstance(message, Joints):
            joints.append(message)
        elif not isinstance(message, FrameSet):
            observer.add(message, now_s)
        else:
            now_s = message.captured_s if message.frames else now_s
            for each in joints:
                observer.add(each, now_s)
            joints.clear()
            if message.frames:
                observer.add(message, now_s)
            yield observer.observation(now_s) if message.frames else Observation(message)


def observations(
    run: Run, protocol: Protocol | None = None, period_s: float = 0.0
) -> Iterator[Observation]:
    """Play a run that no detector is judging, as for teaching."""
    return play(run, observer_for(run, protocol, BufferConfig()), period_s)

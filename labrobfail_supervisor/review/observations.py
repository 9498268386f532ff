"""Plays a recording into an `Observer`, so that a detector sees it as it would have live."""

import math
from collections.abc import Iterator, Mapping, Sequence

import cv2

from labrobfail_supervisor.cameras.buffer import BufferConfig
from labrobfail_supervisor.cameras.frames import FrameSet, Pixels
from labrobfail_supervisor.cameras.health import CameraConfig, is_covered
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.core.standstill import Standstill
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.run import Message, Run
from labrobfail_supervisor.supervision.detector_runner import DetectorRunner
from labrobfail_supervisor.supervision.observer import Observer
from labrobfail_supervisor.supervision.progress import Progress

WARM_UP_S, WARM_UP_PICTURES = 2.0, 5
DIM_SHARE = 0.6
BRIEF_S, BRIEF_PERIODS = 0.5, 2.5


def without_dropouts(run: Run, period_s: float) -> Iterator[Message]:
    """Yield the run's messages with only the views that show something.

    Live, nothing is judged before the cameras have come up, or in the moment for which one drops
    out. Such sets are left out here too, with a warning. A longer dropout is passed on.
    """
    warm_up_s, lit = _settled(run)
    whole_s: float | None = None
    brief_s, warming, dropped_out = BRIEF_S, True, False
    for message in run.sampled(period_s):
        if not isinstance(message, FrameSet):
            yield message
            continue
        clear = {view: each for view, each in message.frames.items() if not is_covered(each.pixels)}
        lacking, time_s = [view for view in run.cameras if view not in clear], message.captured_s
        warming = warming and time_s <= warm_up_s
        warming = warming and any(
            view in lacking or _brightness(clear[view].pixels) < DIM_SHARE * level
            for view, level in lit.items()
        )
        if warming:
            run.warn("its first frames are dark or incomplete, and were not judged")
            continue
        if not lacking:
            if whole_s is not None and not dropped_out:
                brief_s = max(BRIEF_S, BRIEF_PERIODS * min(time_s - whole_s, 1.0))
            whole_s = time_s
        elif run.timed and whole_s is not None and time_s - whole_s <= brief_s:
            if not dropped_out:
                run.warn(f"{lacking[0]} shows nothing at {time_s:.1f} s, so that was not judged")
            dropped_out = True
            continue
        dropped_out = bool(lacking)
        yield FrameSet(message.index, clear)


def _settled(run: Run) -> tuple[float, Mapping[str, float]]:
    """Until when a camera may be starting up, and how bright each is well after that."""
    longest_s, later = WARM_UP_S if run.timed else WARM_UP_PICTURES - 1.0, None
    for message in run.sampled(2 * longest_s):
        later = message if isinstance(message, FrameSet) else later
        if later and later.captured_s > longest_s:
            break
    if later is None:
        return -math.inf, {}
    shown = {view: each.pixels for view, each in later.frames.items()}
    lit = {view: _brightness(pixels) for view, pixels in shown.items() if not is_covered(pixels)}
    return min(longest_s, later.captured_s / 2), lit


def _brightness(pixels: Pixels) -> float:
    return sum(cv2.mean(pixels[::8, ::8]))


def observer_for(
    run: Run,
    protocol: Protocol | None,
    buffer: BufferConfig,
    runners: Sequence[DetectorRunner] = (),
    joint_max_age_s: float = math.inf,
    cameras: Mapping[str, CameraConfig] | None = None,
) -> Observer:
    progress = Progress(protocol)
    # The first frames come before the first step, which is what brings the protocol.
    progress.learn_protocol("" if protocol else run.protocol_yaml())
    joints = Standstill(joint_max_age_s) if run.has_joints else None
    return Observer(progress, buffer, joints, runners, run.timed, cameras)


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

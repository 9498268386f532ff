"""Judging a recording after the fact, with the detectors that would have watched it live."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from labrobfail_supervisor.core.buffer import BufferConfig, FrameBuffer
from labrobfail_supervisor.core.camera import Trouble, is_covered
from labrobfail_supervisor.core.frames import FrameSet
from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.detectors.interface import Detector, Observation, ask
from labrobfail_supervisor.recordings.footage import is_video, read_footage

VIDEO_CONFIRMATIONS = 2
_GRAVITY = {State.OK: 0, State.UNKNOWN: 1, State.FAILURE: 2}


def review(
    run: Path,
    detectors: Mapping[str, Detector],
    protocol: Protocol | None = None,
) -> Verdict:
    """The run's first failure, else its first doubt, else `ok`; with its highest score."""
    worst: Verdict | None = None
    score = 0.0
    for verdict in _verdicts(run, detectors, protocol):
        score = max(score, verdict.score)
        if worst is None or _GRAVITY[verdict.state] > _GRAVITY[worst.state]:
            worst = verdict
    return replace(worst or unknown("nothing was judged"), score=score)


def _verdicts(
    run: Path, detectors: Mapping[str, Detector], protocol: Protocol | None
) -> Iterator[Verdict]:
    buffer = FrameBuffer(BufferConfig())
    # As live, one odd frame of a video is no failure. A picture has no neighbours to vouch for it.
    needed = VIDEO_CONFIRMATIONS if is_video(run) else 1
    streaks: dict[str, list[Verdict]] = {name: [] for name in detectors}
    unseen = False

    def judge(name: str) -> Verdict:
        frames = buffer.recent[-1]
        seen = Observation(frames, tuple(buffer.keyframes), tuple(buffer.recent), protocol)
        verdict = replace(ask(detectors[name], seen), detector=name)
        if verdict.state is State.FAILURE and verdict.onset_frame < 0:
            return replace(verdict, onset_frame=frames.index, onset_ns=frames.stamp_ns)
        return verdict

    slow = [name for name, detector in detectors.items() if detector.cadence == "keyframes"]
    for index, frame in enumerate(read_footage(run)):
        if is_covered(frame.pixels):
            yield unknown(f"at frame {index} the camera {Trouble.COVERED}")
            continue
        buffer.add(FrameSet(index, {"camera": frame}))
        unseen = buffer.keyframes[-1].frames.index != index
        for name, streak in streaks.items():
            if name in slow:
                yield from () if unseen else [judge(name)]
            elif (verdict := judge(name)).state is State.OK:
                streak.clear()
                yield verdict
            elif len(streak) + 1 >= needed:
                yield next(v for v in (*streak, verdict) if v.state is verdict.state)
            else:
                streak.append(verdict)
    # What the last frame showed has no later frame to be gainsaid by.
    yield from (streak[0] for streak in streaks.values() if streak)
    yield from map(judge, slow) if unseen else ()

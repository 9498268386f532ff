"""Choosing which moments of a group's runs the model is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from labrobfail_supervisor.cameras.buffer import BufferConfig, FrameBuffer
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat
from labrobfail_supervisor.recordings.labels import Failure
from labrobfail_supervisor.training.vlm.clips import Clip, read_takes
from labrobfail_supervisor.training.vlm.runs import Group, LabelledRun

LIVE_SHARE = 0.25
PERIODS_S = (1.2, 2.6)
_NO_PIXELS = np.zeros((0, 0, 3), np.uint8)


@dataclass(frozen=True)
class Window:
    """Attributes:
    onset: The first of `takes` that shows the failure, if any does.
    onset_step_id: The step in which it began, if that is known.
    live: The takes are those that a running supervisor would have kept.
    whole: They reach from the run's start to its end.
    """

    run: LabelledRun
    takes: Sequence[Clip]
    onset: int | None
    onset_step_id: str
    live: bool
    whole: bool

    def failure_at(self, number: int) -> Failure | None:
        return None if self.onset is None or number < self.onset else self.run.failure


def choose_windows(
    group: Group, dialect: PromptFormat, whole_share: float, random: np.random.Generator
) -> list[Window]:
    """Twins get the same stretch, so that only what the pictures show tells them apart.

    Those that are not whole are short excerpts about the onset: a client starts afresh in mid-run
    too, and an excerpt teaches as much about its failure at half the cost.
    """
    live, whole = random.random() < LIVE_SHARE, random.random() < whole_share
    period_s, anywhere = random.uniform(*PERIODS_S), random.random()
    back, ahead = int(random.integers(3)), int(random.integers(1, 4))
    films = [read_takes(run, dialect) for run in group]
    reels = [_keyframes(run, film, live, period_s) for run, film in zip(group, films, strict=True)]
    onsets = [_onset(run, takes) for run, takes in zip(group, reels, strict=True)]
    centre = next((n for n in onsets if n is not None), int(anywhere * len(reels[0])))
    if whole:
        first = max(centre + ahead + 1 - dialect.keyframes, 0)
        end = first + dialect.keyframes
    else:
        first, end = max(centre - back, 0), centre + ahead + 1
    first = min(first, centre)
    end = min(end, first + dialect.keyframes)
    return [
        Window(
            run,
            takes[first:end],
            None if onset is None or onset >= end else max(onset - first, 0),
            _onset_step_id(run, film),
            live,
            whole=first == 0 and end >= len(takes),
        )
        for run, film, takes, onset in zip(group, films, reels, onsets, strict=True)
        if takes[first:end]
    ]


def _onset(run: LabelledRun, takes: Sequence[Clip]) -> int | None:
    if run.failure is None:
        return None
    later = (n for n, take in enumerate(takes) if take.time_s >= run.failure.onset_s - 1e-6)
    return next(later, len(takes) - 1)


def _onset_step_id(run: LabelledRun, film: Sequence[Clip]) -> str:
    onset = _onset(run, film)
    event = None if onset is None else film[onset].event
    return event.step_id if event else ""


def _keyframes(run: LabelledRun, takes: list[Clip], live: bool, period_s: float) -> list[Clip]:
    if run.keyframes_s and not live:
        times_s = np.array([take.time_s for take in takes])
        return [takes[int(np.abs(times_s - time_s).argmin())] for time_s in run.keyframes_s]
    buffer, kept = FrameBuffer(BufferConfig(keyframe_period_s=period_s)), {len(takes) - 1}
    for number, take in enumerate(takes):
        step_id = take.event.step_id if take.event else ""
        buffer.add(FrameSet(number, {"": Frame(_NO_PIXELS, 0, take.time_s)}), step_id)
        kept.add(buffer.keyframes[-1].frames.index)
    for phase, numbers in groupby(range(len(takes)), lambda n: _phase(takes[n])):
        if phase is Phase.INSPECT:
            kept.add(max(numbers))
    return [takes[number] for number in sorted(kept)]


def _phase(take: Clip) -> Phase | None:
    return take.event.phase if take.event else None

"""Chooses which moments of a group's runs the model is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from labrobfail_supervisor.cameras.buffer import BufferConfig, FrameBuffer
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat
from labrobfail_supervisor.recordings.labels import Failure
from labrobfail_supervisor.training.vlm.runs import Clip, Group, LabelledRun, read_clips

LIVE_SHARE = 0.25
PERIODS_S = (1.2, 2.6)
_OF_ORDER = (
    FailureType.SEQUENCE_REVERSAL,
    FailureType.STEP_OMISSION,
    FailureType.IMPROPER_HANDLING,
)
_NO_PIXELS = np.zeros((0, 0, 3), np.uint8)


@dataclass(frozen=True)
class Window:
    """The clips of one run that the model is shown.

    Attributes:
        onset: The first of `clips` that shows the failure, if any does.
        onset_step_id: The step in which it began, if that is known.
        live: The clips are those that a running supervisor would have kept.
        whole: They reach from the run's start to its end.
        asked_from: The first of `clips` after which the model is asked for its verdict.
    """

    run: LabelledRun
    clips: Sequence[Clip]
    onset: int | None
    onset_step_id: str
    live: bool
    whole: bool
    asked_from: int = 0

    def failure_at(self, number: int) -> Failure | None:
        return None if self.onset is None or number < self.onset else self.run.failure


def choose_windows(
    group: Group,
    prompt_format: PromptFormat,
    whole_share: float,
    random: np.random.Generator,
    live_share: float = LIVE_SHARE,
) -> list[Window]:
    """Choose the same span of each twin, so that only the pictures tell them apart.

    Those that are not whole are short excerpts about the onset: a client starts afresh in mid-run
    too, and an excerpt teaches as much about its failure at half the cost.
    """
    live, whole = random.random() < live_share, random.random() < whole_share
    period_s, anywhere = random.uniform(*PERIODS_S), random.random()
    back, ahead = int(random.integers(3)), int(random.integers(1, 4))
    all_clips = [read_clips(run, prompt_format) for run in group]
    keyframes = [
        keyframes_of(run, every, period_s if live or not run.keyframes_s else None)
        for run, every in zip(group, all_clips, strict=True)
    ]
    onsets = [onset_among(run, clips) for run, clips in zip(group, keyframes, strict=True)]
    centre = next((n for n in onsets if n is not None), int(anywhere * len(keyframes[0])))
    if whole:
        first = max(centre + ahead + 1 - prompt_format.keyframes, 0)
        end = first + prompt_format.keyframes
    else:
        first, end = max(centre - back, 0), centre + ahead + 1
    first = min(first, max(centre - any(map(is_of_order, group)), 0))
    end = min(end, first + prompt_format.keyframes)
    return [
        window_of(run, every, clips, slice(first, end), live)
        for run, every, clips in zip(group, all_clips, keyframes, strict=True)
        if clips[first:end]
    ]


def window_of(
    run: LabelledRun, every: Sequence[Clip], keyframes: Sequence[Clip], span: slice, live: bool
) -> Window:
    """Return a span of the keyframes that were chosen from `every` clip of a run."""
    onset = onset_among(run, keyframes)
    return Window(
        run,
        keyframes[span],
        None if onset is None or onset >= span.stop else max(onset - span.start, 0),
        _onset_step_id(run, every),
        live,
        whole=span.start == 0 and span.stop >= len(keyframes),
    )


def is_of_order(run: LabelledRun) -> bool:
    """Return whether it may have failed by its order, which shows only after an earlier step."""
    return run.failure is not None and run.failure.type in _OF_ORDER


def live_windows(run: LabelledRun, prompt_format: PromptFormat) -> list[Window]:
    """Return all of a good run as a supervisor would keep it, in as many windows as that takes."""
    period_s, most = BufferConfig().keyframe_period_s, prompt_format.keyframes
    clips = keyframes_of(run, read_clips(run, prompt_format), period_s)
    # The client begins afresh as a run starts, and keeps few of its keyframes once it ends.
    spans = [list(span) for _, span in groupby(clips, lambda clip: clip.event is None)]
    return [
        Window(run, span[first : first + most], None, "", live=True, whole=False)
        for span in spans
        for first in range(0, len(span), most)
    ]


def onset_among(run: LabelledRun, clips: Sequence[Clip]) -> int | None:
    if run.failure is None:
        return None
    later = (n for n, clip in enumerate(clips) if clip.time_s >= run.failure.onset_s - 1e-6)
    return next(later, len(clips) - 1)


def _onset_step_id(run: LabelledRun, clips: Sequence[Clip]) -> str:
    onset = onset_among(run, clips)
    event = None if onset is None else clips[onset].event
    return event.step_id if event else ""


def keyframes_of(run: LabelledRun, clips: Sequence[Clip], period_s: float | None) -> list[Clip]:
    """Return those that a supervisor with that period keeps, or with none the benchmark's."""
    if period_s is None:
        times_s = np.array([clip.time_s for clip in clips])
        return [clips[int(np.abs(times_s - time_s).argmin())] for time_s in run.keyframes_s]
    buffer, kept = FrameBuffer(BufferConfig(keyframe_period_s=period_s)), {len(clips) - 1}
    for number, clip in enumerate(clips):
        step_id = clip.event.step_id if clip.event else ""
        buffer.add(FrameSet(number, {"": Frame(_NO_PIXELS, 0, clip.time_s)}), step_id)
        kept.add(buffer.keyframes[-1].frames.index)
    for phase, numbers in groupby(range(len(clips)), lambda n: _phase(clips[n])):
        if phase is Phase.INSPECT:
            kept.add(max(numbers))
    return [clips[number] for number in sorted(kept)]


def _phase(clip: Clip) -> Phase | None:
    return clip.event.phase if clip.event else None

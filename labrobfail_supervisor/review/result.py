"""What a review found, in the same space however long the run is."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.overlay import marked
from labrobfail_supervisor.core.alarms import AlarmCount
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.detectors.interface import Observation, ReferenceProvider

MOST_SPANS, MOST_ALARMS, MOST_STEPS = 400, 8, 200
BEFORE_S = 1.0
SHOWN_PX = 480
_GRAVITY = {State.OK: 0, State.UNKNOWN: 1, State.FAILURE: 2}


@dataclass(frozen=True)
class JudgedFrame:
    """A verdict that counts, and its observation. `least_score` is over those that confirm it."""

    verdict: Verdict
    seen: Observation
    least_score: float = 0.0
    reference: ReferenceProvider | None = None


@dataclass(frozen=True)
class Alarm:
    """An alarm that was raised at `raised_s`, with its pictures as JPEGs, which may be empty."""

    verdict: Verdict
    frame: int
    time_s: float
    before: bytes
    onset: bytes
    good: bytes
    raised_s: float


@dataclass
class Span:
    """The worst of some frames in a row, and how far through its task the run then was."""

    state: State = State.OK
    score: float = 0.0
    progress: float | None = None

    def join(self, state: State, score: float, progress: float | None) -> None:
        self.progress = self.progress if progress is None else progress
        self.state = max(self.state, state, key=_GRAVITY.__getitem__)
        self.score = max(self.score, score)


@dataclass
class ReviewResult:
    """The verdict, timeline and alarms of one reviewed run.

    Attributes:
        spans: The timeline, by frame number divided by `span_frames`.
        steps: The frame at which each step began.
        highest: For each detector, the least threshold at which it would have raised no alarm.
    """

    name: str
    timed: bool
    frames: int = 0
    duration_s: float = 0.0
    span_frames: int = 1
    spans: dict[int, Span] = field(default_factory=lambda: defaultdict(Span))
    steps: list[tuple[int, str]] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)
    count: AlarmCount = field(default_factory=AlarmCount)
    highest: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    _worst: Verdict | None = None

    @property
    def verdict(self) -> Verdict:
        """The run's first failure, else its first `unknown`, else `ok`, with its highest score."""
        score = max((span.score for span in self.spans.values()), default=0.0)
        return replace(self._worst or unknown("nothing was judged"), score=score)

    def add_frames(self, seen: Observation) -> None:
        self.frames = seen.frames.index + 1
        self.duration_s = max(self.duration_s, seen.frames.captured_s)
        step_id = seen.event.step_id if seen.event else ""
        if step_id != (self.steps[-1][1] if self.steps else "") and len(self.steps) < MOST_STEPS:
            self.steps.append((seen.frames.index, step_id))
        while self.frames > MOST_SPANS * self.span_frames:
            narrow, self.spans = self.spans, defaultdict(Span)
            self.span_frames *= 2
            for number, span in narrow.items():
                self.spans[number // 2].join(span.state, span.score, span.progress)

    def add(self, judged: JudgedFrame) -> None:
        verdict, frames = judged.verdict, judged.seen.frames
        running = verdict.extra.get("stage", "idle") != "idle"
        progress = float(verdict.extra["progress"]) if running else None
        self.spans[frames.index // self.span_frames].join(verdict.state, verdict.score, progress)
        least = math.inf if verdict.state is State.UNKNOWN else judged.least_score
        self.highest[verdict.detector] = max(self.highest.get(verdict.detector, 0.0), least)
        graver = self._worst is None or _gravity(verdict) > _gravity(self._worst)
        if graver:
            self._worst = verdict
        if verdict.state is not State.OK:
            new = self.count.note(self.duration_s)
            if graver or (new and len(self.alarms) < MOST_ALARMS):
                self.alarms.append(_alarm(judged))

    def mark_unknown(self, reason: str) -> None:
        """Make the run's verdict `unknown`, if it is `ok`."""
        if self.verdict.state is State.OK:
            self._worst = unknown(reason)


def _gravity(verdict: Verdict) -> float:
    """A harmless failure must not hide a later one that is not."""
    return _GRAVITY[verdict.state] - (0.5 if verdict.severity is Severity.MINOR else 0)


def _alarm(judged: JudgedFrame) -> Alarm:
    verdict, seen = judged.verdict, judged.seen
    known = [*(keyframe.frames for keyframe in seen.keyframes), *seen.recent]
    onset = next((frames for frames in known if frames.index == verdict.onset_frame), seen.frames)
    earlier = [
        frames for frames in known if frames.captured_s <= onset.captured_s - BEFORE_S + 1e-6
    ]
    before = max(earlier, key=lambda frames: frames.index, default=None)
    view = verdict.view or next(iter(onset.frames), "")
    jpegs = [
        _shown(frames.frames[view].pixels, region) if frames and view in frames.frames else b""
        for frames, region in ((before, ()), (onset, verdict.region))
    ]
    good = None
    if judged.reference and view in onset.frames:
        good = judged.reference.good_picture(view, onset.frames[view].pixels, verdict)
    shown = jpegs[0], jpegs[1], b"" if good is None else _shown(good, ())
    return Alarm(verdict, onset.index, onset.captured_s, *shown, seen.frames.captured_s)


def _shown(pixels: Pixels, region: tuple[float, ...]) -> bytes:
    return encode_jpeg(marked(pixels, region, SHOWN_PX), 80)

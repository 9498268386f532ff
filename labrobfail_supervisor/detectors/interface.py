"""The interface of a detector: what it is given, what it returns, and its optional abilities."""

import math
import typing
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Literal

from pydantic import Field

from labrobfail_supervisor.cameras.buffer import Keyframe
from labrobfail_supervisor.cameras.frames import FrameSet, Pixels
from labrobfail_supervisor.cameras.geometry import Placement
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.signals import POURED, Joints, Phase, StepEvent
from labrobfail_supervisor.core.verdict import Verdict, unknown
from labrobfail_supervisor.detectors.calibration import Calibration
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.execution.aim import is_policy
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.protocol.steps import Protocol, Step

Cadence = Literal["frames", "keyframes", "clock"]
"""When a detector is asked: on each frame set, on each keyframe, or regardless of pictures."""


class DetectorConfig(Section):
    """The keys that every detector has. `config/supervisor.yaml` explains each."""

    required: bool = True
    advisory: bool = False
    max_age_s: float = Field(default=1.0, gt=0)
    confirmations: int = Field(default=1, ge=1, le=30)
    when: Literal["always", "inspection", "alarm"] = "always"
    steps: tuple[str, ...] = ()
    calibration: Path | None = None
    needs_calibration: bool = False
    hold_s: float = Field(default=0.0, ge=0)

    def read_calibration(self, detector: str) -> Calibration | None:
        found = read_document(Calibration, self.calibration) if self.calibration else None
        if found and found.detector != detector:
            raise InputError(f"{self.calibration} calibrates {found.detector}, not {detector}")
        return found

    def unknown_step(self, protocol: Protocol | None) -> str:
        """Return an error message if `steps` names one that the protocol lacks, or else ""."""
        known = [step.id for step in protocol.steps] if protocol else self.steps
        return next(
            (not_one_of("step", name, known) for name in self.steps if name not in known), ""
        )


@dataclass(frozen=True)
class AlarmPlace:
    """The view and the region of another detector's alarm.

    `good` finds that view in a good run. It takes time, so is left to the detector that wants it.
    """

    view: str
    region: tuple[float, ...] = ()
    good: Callable[[], Pixels | None] = lambda: None


@dataclass(frozen=True)
class Observation:
    """The input of a detector. It holds only what a real cell can give.

    Attributes:
        frames: The newest set. A camera that is not working is absent from it.
        keyframes: Earlier sets, oldest first. The last one may be `frames` itself.
        recent: Every set of the last moments, oldest first.
        events: This run's step events, oldest first; empty if no run is under way.
        notes: What the other detectors last reported, as sentences.
        paused: The gate is keeping the arm from going on with its step.
        stopped: A stop is latched at the gate.
        timed: False for a still picture, which says nothing of what came before it.
        inspection_id: Set while the arm stands in its final pose and waits for this verdict.
        alarm: Another detector's failure, as a sentence, if this verdict is to diagnose it.
        alarm_place: Where that failure shows, if its detector has said.
        corrected_s: Frames captured before this may show what has since been put right.
        own_program: The arm is moved by a lab's own program, behind the guard or the Python gate.
        will_be_measured: A detector that can correct a miss is about to inspect this step.
        cameras: What the config and each camera's `CameraInfo` say of its pose and lens.
        moved_s: When the arm last moved, on the frames' clock. It is infinite with no fresh joints.
    """

    frames: FrameSet
    keyframes: tuple[Keyframe, ...] = ()
    recent: tuple[FrameSet, ...] = ()
    protocol: Protocol | None = None
    events: tuple[StepEvent, ...] = ()
    joints: Joints | None = None
    notes: tuple[str, ...] = ()
    inspection_id: str = ""
    paused: bool = False
    alarm: str = ""
    corrected_s: float = -math.inf
    stopped: bool = False
    timed: bool = True
    own_program: bool = False
    will_be_measured: bool = False
    cameras: Mapping[str, Placement] = field(default_factory=dict)
    alarm_place: AlarmPlace | None = None
    moved_s: float = math.inf

    @property
    def event(self) -> StepEvent | None:
        return self.events[-1] if self.events else None

    @property
    def step_has_acted(self) -> bool:
        """Whether the step under way has begun to act, also if it now comes in again."""
        return any(e.phase is Phase.ACT or e.extra.get(POURED) == "true" for e in self._of_step())

    @property
    def by_our_skills(self) -> bool:
        """Whether the arm moves as the skills plan it. A policy or a lab's program need not."""
        return not (self.own_program or (self.event and is_policy(self.event.extra)))

    @property
    def corrected(self) -> bool:
        """Whether the step under way has been corrected at its inspection."""
        return (Phase.CORRECT, Phase.INSPECT) in pairwise(event.phase for event in self._of_step())

    def _of_step(self) -> Iterator[StepEvent]:
        """The events of the step under way, newest first."""
        return takewhile(lambda e: e.step_id == self.events[-1].step_id, reversed(self.events))


class Detector(typing.Protocol):
    """Judges observations. It is called from one thread at a time, through `ask`."""

    @property
    def cadence(self) -> Cadence: ...

    def judge(self, observation: Observation) -> Verdict: ...


class InlineDetector:
    """Marks a detector that waits for nothing and takes milliseconds, and so needs no thread."""

    def prefer_low_latency(self) -> None:
        """Spend more processor time to answer sooner, because an arm now waits for verdicts."""


@typing.runtime_checkable
class CameraBinder(typing.Protocol):
    """A detector that is told the cameras' topics, by name, and may refuse them."""

    def bind_cameras(self, cameras: Mapping[str, str]) -> None: ...


@typing.runtime_checkable
class ProtocolPreviewer(typing.Protocol):
    """A detector that is shown the intended protocol beforehand, and may refuse it."""

    def preview(self, protocol: Protocol) -> None: ...


@typing.runtime_checkable
class ActionRecogniser(typing.Protocol):
    """A detector that can be asked which actions an observation's keyframes show."""

    def recognise_actions(self, observation: Observation) -> tuple[Step, ...]: ...


@typing.runtime_checkable
class StreamingDetector(typing.Protocol):
    """A slow detector that can `warn` of a failure and its severity before it knows the rest."""

    def judge_streaming(
        self, observation: Observation, warn: Callable[[Verdict], None]
    ) -> Verdict: ...


@typing.runtime_checkable
class RunFollower(typing.Protocol):
    """A detector that is told where a recording begins and ends, and judges how its run ended."""

    def begin_recording(self, complete: bool) -> None:
        """Forget any earlier one. One that is not `complete` is a clip from the middle of a run."""

    def end_recording(self) -> Verdict | None: ...


@typing.runtime_checkable
class AnomalyDetector(typing.Protocol):
    """A detector that can say only "not as usual", and so gives way to one that can correct."""

    def is_about_the_task(self, verdict: Verdict) -> bool:
        """Return whether a failure is in the arm or its labware, and shows nothing foreign."""


@typing.runtime_checkable
class ReferenceProvider(typing.Protocol):
    """A detector that can show what a camera should have seen in place of a failure."""

    def good_picture(self, camera: str, seen: Pixels, verdict: Verdict) -> Pixels | None: ...


def blindness(detector: Detector) -> str:
    """Return why a detector's `ok` is worth too little to let an arm move, or nothing."""
    return getattr(detector, "blindness", "")


def is_uncalibrated(detector: Detector) -> bool:
    """Return whether a detector's model needs a threshold from good runs, and came with none."""
    return getattr(detector, "uncalibrated", False)


def ask(
    detector: Detector, observation: Observation, warn: Callable[[Verdict], None] | None = None
) -> Verdict:
    """Return a detector's verdict. If it raises, that is `unknown`, and the supervisor goes on."""
    try:
        if warn and isinstance(detector, StreamingDetector):
            return detector.judge_streaming(observation, warn)
        return detector.judge(observation)
    except Exception as error:
        return unknown(f"{type(error).__name__}: {error}")

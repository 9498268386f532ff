"""One moment of a run, in the form in which it is judged."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.signals import RECOVERS, UNTIL_GOAL, Phase
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map


@dataclass(frozen=True)
class Signals:
    """What is known of a moment besides its pictures.

    Attributes:
        waiting: The arm is not meant to advance: it is held, inspected, corrected or told to wait.
        corrected: This step has been corrected at its inspection.
        until_goal: The run ends as soon as its goal is met, and may try as often as it likes.
        recovers: An alarm costs such a run only another attempt.
    """

    time_s: float
    frame: int = -1
    stamp_ns: int = 0
    joints: Mapping[str, float] = field(default_factory=dict)
    run_id: str = ""
    step_id: str = ""
    phase: Phase | None = None
    waiting: bool = False
    inspecting: bool = False
    paused: bool = False
    stopped: bool = False
    corrected: bool = False
    will_be_measured: bool = False
    holding: str = ""
    until_goal: bool = False
    recovers: bool = False

    @classmethod
    def of(cls, seen: Observation) -> "Signals":
        event, frames = seen.event, seen.frames
        step = seen.protocol.step(event.step_id) if seen.protocol and event else None
        declared = step is not None and step.skill == "wait"
        standing = event is not None and event.phase in (Phase.INSPECT, Phase.CORRECT)
        return cls(
            frames.captured_s,
            frames.index,
            frames.stamp_ns,
            seen.joints.positions if seen.joints else {},
            event.run_id if event else "",
            event.step_id if event else "",
            event.phase if event else None,
            waiting=seen.paused or declared or standing,
            inspecting=bool(seen.inspection_id),
            paused=seen.paused,
            stopped=seen.stopped,
            corrected=seen.corrected,
            will_be_measured=seen.will_be_measured,
            holding=event.holding if event else "",
            until_goal=bool(event and event.extra.get(UNTIL_GOAL)),
            recovers=bool(event and event.extra.get(RECOVERS)),
        )


@dataclass(frozen=True, eq=False)
class EncodedPicture:
    """One view at one moment.

    Attributes:
        small: Its pixels, at the size at which they are compared.
        features: From the backbone.
        reduced: The same, on the principal components of the good runs.
        novelty: For each patch, how unlike everything in the good runs it is.
    """

    small: Pixels
    features: Map
    reduced: Map
    novelty: Map


@dataclass(frozen=True, eq=False)
class Sample:
    signals: Signals
    pictures: Mapping[str, EncodedPicture]

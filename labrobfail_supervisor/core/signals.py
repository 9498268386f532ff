"""What the supervisor, the executor and the arm tell each other.

Each class has the fields of the ROS message of the same purpose, where their meaning is given.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeVar

from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, Remedy, State, Verdict

STILL_MOVING = "arm_still_moving"
"""The rule of the alarm for an arm that ignores a stop or a hold."""
STOPPED_FOR = "stopped: "
"""How the reason of a permit begins while a stop is in force."""
FOR_MAINTENANCE = "maintenance mode"
"""The reason of the stop with which that mode begins."""
HELD_FOR_THE_BENCH = "held_for_the_bench"
"""Among a stop's causes: until it came, the arm was held for what a detector saw."""
FOR_ABORT = "an operator aborted the run"
UNTIL_GOAL, RECOVERS = "until_goal", "recovers"
"""In a step event's `extra`. The first says that the run ends as soon as its goal is met, as an
episode does. The second says that an alarm costs it only another attempt."""
POURED = "poured"
"""A key of a step event: this pour comes in again, and has already tilted its vessel."""
LONGEST_SAFE_STOP_S = 3.0
"""The executor plans none that is longer, and the supervisor waits for none that is."""


Choice = TypeVar("Choice", bound=StrEnum)


def _member(kind: type[Choice], text: str | None) -> Choice | None:
    return next((each for each in kind if each == text), None)


def _number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text) else None


class Phase(StrEnum):
    APPROACH = "approach"
    INSPECT = "inspect"
    ACT = "act"
    LEAVE = "leave"
    CORRECT = "correct"
    FINISHED = "finished"
    ABORTED = "aborted"


class Mode(StrEnum):
    ENFORCE = "enforce"
    SHADOW = "shadow"
    MAINTENANCE = "maintenance"


class Motion(StrEnum):
    RUNNING = "running"
    HOLDING = "holding"
    CORRECTING = "correcting"
    STOPPED = "stopped"


class Activity(StrEnum):
    """Whether a run is under way. Only a run that a detector has recognised has an `ENDING`."""

    IDLE = "idle"
    RUNNING = "running"
    ENDING = "ending"


class Obstacle(StrEnum):
    """Why a reset would be refused, in the order in which a person should deal with them."""

    GATE_SILENT = "gate_silent"
    MOVING = "moving"
    CANNOT_SEE = "cannot_see"
    FAILURE = "failure"


class GateKind(StrEnum):
    EXECUTOR = "executor"
    PYTHON = "python"
    GUARD = "guard"


class Source(StrEnum):
    OPERATOR = "operator"
    SUPERVISOR = "supervisor"
    GATE = "gate"
    ARM = "arm"


class StopStage(StrEnum):
    LATCHED = "latched"
    ACKNOWLEDGED = "acknowledged"
    RESET = "reset"
    RELEASED = "released"


class Resumption(StrEnum):
    REDO = "redo"
    CONTINUE = "continue"
    ABORT = "abort"


class CorrectionOutcome(StrEnum):
    APPLIED = "applied"
    REJECTED = "rejected"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Joints:
    """Measured joint positions by name, in radians or metres.

    `waited_ns` is how long the message lay in the reader's queue.
    """

    stamp_ns: int
    positions: Mapping[str, float]
    waited_ns: int = 0


@dataclass(frozen=True)
class StepEvent:
    stamp_ns: int
    run_id: str
    step_id: str
    phase: Phase = Phase.ACT
    holding: str = ""
    sequence: int = 0
    protocol_yaml: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)

    @property
    def ends_run(self) -> bool:
        return self.phase in (Phase.FINISHED, Phase.ABORTED)


@dataclass(frozen=True)
class Permit:
    stamp_ns: int
    allowed: bool
    reason: str = ""
    correction_id: str = ""
    sender: str = ""
    mode: Mode = Mode.ENFORCE
    run_id: str = ""
    step_id: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)

    @property
    def stop_id(self) -> str | None:
        """The stop for which it is refused."""
        return self.extra.get("stop")

    @property
    def proposal_id(self) -> str | None:
        """The correction that waits for an operator's approval."""
        return self.extra.get("proposal")

    @property
    def proposal_text(self) -> str:
        return self.extra.get("proposal_text", "")

    @property
    def activity(self) -> Activity | None:
        """None if the supervisor cannot tell runs from idle time."""
        return _member(Activity, self.extra.get("activity"))

    @property
    def progress(self) -> float | None:
        """How much is done of a run that a detector has recognised, from 0 to 1."""
        return _number(self.extra.get("progress"))

    @property
    def arm_moving(self) -> bool:
        return "moving" in self.extra

    @property
    def obstacle(self) -> tuple[Obstacle | None, str]:
        """What would refuse a reset now, and the same in words."""
        return _member(Obstacle, self.extra.get("obstacle")), self.extra.get("obstacle_text", "")

    @property
    def causes(self) -> list[str]:
        """The rules and the failure types of all the stops in force."""
        return self.extra.get("causes", "").split(",")

    @property
    def out_of_attempts(self) -> bool:
        """Whether the stopped step may have no more corrections."""
        return "out_of_attempts" in self.extra


@dataclass(frozen=True)
class Stop:
    stamp_ns: int
    stop_id: str
    source: Source
    rule: str
    reason: str
    severity: Severity = Severity.CRITICAL
    failure_type: FailureType | None = None
    freeze: bool = False
    stage: StopStage = StopStage.LATCHED
    confirmed: bool = False
    resumption: Resumption | None = None
    covers: tuple[str, ...] = ()
    operator_name: str = ""
    run_id: str = ""
    step_id: str = ""

    @property
    def ids(self) -> tuple[str, ...]:
        """The ids that it stands for, ending with its own, which `covers` may hold too."""
        return (*self.covers, self.stop_id)

    @property
    def released(self) -> bool:
        return self.stage is StopStage.RELEASED

    @property
    def acts_in_shadow(self) -> bool:
        return self.source in (Source.OPERATOR, Source.ARM)


@dataclass(frozen=True)
class Correction:
    stamp_ns: int
    correction_id: str
    run_id: str
    step_id: str
    remedy: Remedy
    expires_ns: int
    attempt: int = 1
    failure_type: FailureType | None = None
    detector: str = ""


@dataclass(frozen=True)
class CorrectionResult:
    stamp_ns: int
    correction_id: str
    run_id: str
    step_id: str
    outcome: CorrectionOutcome
    reason: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)

    @property
    def correction(self) -> Correction | None:
        """As much of the correction as the gate has repeated, for those who missed it."""
        if (action := self.extra.get("action")) not in list(Action):
            return None
        remedy = Remedy(Action(str(action)), text=self.extra.get("text", ""))
        return Correction(self.stamp_ns, self.correction_id, self.run_id, self.step_id, remedy, 0)


@dataclass(frozen=True)
class GateState:
    stamp_ns: int
    motion: Motion
    mode: Mode
    reason: str = ""
    at_rest: bool = False
    stop: Stop | None = None
    run_id: str = ""
    step_id: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)

    @property
    def kind(self) -> GateKind | str:
        """What sent it. A gate of someone else's making may give a name of its own."""
        name = self.extra.get("gate", GateKind.EXECUTOR)
        return GateKind(name) if name in list(GateKind) else name

    @property
    def knows_runs(self) -> bool:
        """Whether an empty `run_id` means that no run is under way. A guard cannot tell."""
        return self.kind is not GateKind.GUARD

    @property
    def has_safe_stop(self) -> bool:
        """Whether a vessel may have to be turned upright before the devices are held."""
        return "safe_stop" in self.extra

    @property
    def needs_stop_calls(self) -> bool:
        """Whether the arm would move on without this gate, and may be frozen as it is."""
        return self.kind is not GateKind.EXECUTOR and not self.has_safe_stop

    @property
    def stops_in_s(self) -> float | None:
        """How long the present hold may still last before it becomes a stop."""
        return _number(self.extra.get("stops_in_s"))


@dataclass(frozen=True)
class OperatorAction:
    stamp_ns: int
    action_id: str
    action: str
    operator_name: str = ""
    detail: str = ""
    accepted: bool = True
    reason: str = ""
    stop_id: str = ""
    run_id: str = ""
    step_id: str = ""


@dataclass(frozen=True)
class InspectionRequest:
    request_id: str
    run_id: str = ""
    step_id: str = ""
    timeout_s: float = 0.0
    allow_blind: bool = False


@dataclass(frozen=True)
class InspectionAnswer:
    request_id: str
    state: State
    reason: str = ""
    verdicts: tuple[Verdict, ...] = ()

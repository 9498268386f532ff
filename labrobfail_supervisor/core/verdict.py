"""What a detector concludes, and what it proposes to do about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from labrobfail_supervisor.core.taxonomy import Category, FailureType, Severity

Vector = tuple[float, float, float]
ZERO: Vector = (0.0, 0.0, 0.0)


class State(StrEnum):
    OK = "ok"
    FAILURE = "failure"
    UNKNOWN = "unknown"


class Action(StrEnum):
    """The entries of the action dictionary."""

    SHIFT = "shift"
    ROTATE = "rotate"
    REGRASP = "regrasp"
    OPEN_GRIPPER = "open_gripper"
    CLOSE_GRIPPER = "close_gripper"
    FINISH_MOTION = "finish_motion"
    REDO_STEP = "redo_step"
    GO_TO_STEP = "go_to_step"
    PICK_OBJECT = "pick_object"
    PUT_BACK = "put_back"


class Response(StrEnum):
    NONE = "none"
    ALERT = "alert"
    HOLD = "hold"
    CORRECT = "correct"
    STOP = "stop"
    EMERGENCY_STOP = "emergency_stop"


class Rule(StrEnum):
    """Why a verdict gets its response. `supervision/decision.py` says when each applies."""

    NO_FAILURE = auto()
    CANNOT_TELL = auto()
    OPTIONAL_CANNOT_TELL = auto()
    UNCONFIRMED = auto()
    UNNAMED_ANOMALY = auto()
    AWAITING_MEASUREMENT = auto()
    AWAITING_DIAGNOSIS = auto()
    ALARM_TAKES_PRECEDENCE = auto()
    EXPLAINED = auto()
    SET_ASIDE = auto()
    ADVISORY_DETECTOR = auto()
    EVIDENCE_OUTDATED = auto()
    MINOR_FAILURE = auto()
    RECOVERABLE_FAILURE = auto()
    NO_CORRECTION_AVAILABLE = auto()
    ATTEMPTS_EXHAUSTED = auto()
    CRITICAL_FAILURE = auto()
    CATASTROPHIC_FAILURE = auto()

    @property
    def is_final(self) -> bool:
        """Whether it settles what becomes of a failure. Only such a rule is published."""
        return self not in _PROVISIONAL


_PROVISIONAL = {
    *(Rule.NO_FAILURE, Rule.CANNOT_TELL, Rule.OPTIONAL_CANNOT_TELL, Rule.UNCONFIRMED),
    *(Rule.UNNAMED_ANOMALY, Rule.AWAITING_MEASUREMENT, Rule.AWAITING_DIAGNOSIS),
    Rule.ALARM_TAKES_PRECEDENCE,
}


@dataclass(frozen=True)
class Remedy:
    """One action with its numbers. `text` is for people and is never executed.

    `frame` is `base` (the arm's base: x forward, y left, z up) or `tool`. `rotation_rad` is a
    rotation vector. `target` names the step for `go_to_step` and the labware for `pick_object`.
    """

    action: Action
    translation_m: Vector = ZERO
    rotation_rad: Vector = ZERO
    frame: str = "base"
    target: str = ""
    text: str = ""

    @property
    def wording(self) -> str:
        return self.text or f"a correction: {self.action}"


@dataclass(frozen=True)
class Verdict:
    """One judgement of a detector. `score` runs from 0 (surely fine) to 1 (surely failed).

    `onset_frame` is the `FrameSet.index` at which the failure began, or -1, and `onset_ns` is that
    set's stamp. `region` is where `view` looks wrong: left, top, right, bottom, from 0 to 1.
    A detector leaves the fields from `detector` on to whoever called it.
    """

    state: State
    score: float = 0.0
    failure_type: FailureType | None = None
    severity: Severity | None = None
    onset_frame: int = -1
    onset_ns: int = 0
    reason: str = ""
    remedy: Remedy | None = None
    view: str = ""
    region: tuple[float, ...] = ()
    extra: Mapping[str, str] = field(default_factory=dict)
    detector: str = ""
    stamp_ns: int = 0
    run_id: str = ""
    step_id: str = ""
    response: Response = Response.NONE
    category: Category | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        if self.failure_type is not None:
            object.__setattr__(self, "category", FailureType(self.failure_type).category)

    @property
    def rule(self) -> str:
        """The supervisor's rule that chose `response`, or nothing."""
        return self.extra.get("rule", "")

    @property
    def weight(self) -> int:
        """How many of its detector's `confirmations` it counts for. Strong evidence weighs more."""
        given = self.extra.get("weight", "")
        return max(int(given), 1) if self.state is State.FAILURE and given.isdecimal() else 1


def score_of(excess: float) -> float:
    """Return the score of a reading that is `excess` times its limit. At the limit it is 0.5."""
    return excess / (1 + excess)


def unknown(reason: str) -> Verdict:
    """The verdict of a detector that cannot tell."""
    return Verdict(State.UNKNOWN, score=0.5, reason=reason)

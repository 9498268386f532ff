"""One thing that went wrong, from its first sign to its end."""

from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel, ConfigDict

from labrobfail_supervisor.core.signals import Mode, Resumption, StopStage
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Response


class JournalModel(BaseModel):
    """A stored model. Every field has a default, so an older journal opens when one is added."""

    model_config = ConfigDict(frozen=True)


NOT_APPROVED = "not_approved"
"""The outcome of a correction that was proposed, and never sent."""


class IncidentKind(StrEnum):
    FAILURE = "failure"
    STOP = "stop"
    HOLD = "hold"
    UNSURE = "unsure"
    LOST_CONTACT = "lost_contact"
    MISSED = "missed"


class Affected(JournalModel):
    """Labware that an incident affects, as the protocol has it at the start of the step.

    `after_ml` is what it holds at the end of a step that has begun to change that.
    """

    labware: str = ""
    sample: str = ""
    contents_ml: dict[str, float] = {}
    hazards: tuple[str, ...] = ()
    after_ml: dict[str, float] | None = None


class StepHazards(JournalModel):
    protocol: str = ""
    step_known: bool = False
    step_description: str = ""
    affected: tuple[Affected, ...] = ()
    running: tuple[str, ...] = ()
    instructions: tuple[str, ...] = ()
    spill_instructions: tuple[str, ...] = ()


class Incident(JournalModel):
    """What the journal stores of an incident. Times are Unix seconds.

    Attributes:
        response: The gravest that was made, or in shadow mode called for.
        evidence: What each detector first said.
        operator: Who last acted on its stop.
        stopped_by: Who stopped the arm, if a person did.
        also_stopped_by: Who added a stop of their own to the supervisor's.
        correction_outcome: A `CorrectionOutcome`, or `NOT_APPROVED`.
        gated: A gate has reported, so something obeys the supervisor.
        found_at: When a failure was found in what had been only a stop, or a stop was heard late.
        calls: It is a stop, a long hold or lost contact, and a person has to come.
        abated: It does not show at present, but may come back before it is counted as over.
        occasion: Counts the times that people had to be told: it grew graver, or latched anew.
    """

    key: str = ""
    kind: IncidentKind = IncidentKind.FAILURE
    mode: Mode = Mode.ENFORCE
    opened_at: float = 0.0
    onset_at: float = 0.0
    ended_at: float | None = None
    severity: Severity = Severity.MINOR
    response: Response = Response.NONE
    type: FailureType | None = None
    reason: str = ""
    detector: str = ""
    evidence: dict[str, str] = {}
    view: str = ""
    region: tuple[float, ...] = ()
    run_id: str = ""
    step_id: str = ""
    stakes: StepHazards = StepHazards()
    proposal: str = ""
    correction: str = ""
    correction_outcome: str = ""
    stop_ids: tuple[str, ...] = ()
    stop_rule: str = ""
    stop_reason: str = ""
    stage: StopStage | None = None
    at_rest: bool = False
    resumption: Resumption | None = None
    operator: str = ""
    stopped_by: str | None = None
    also_stopped_by: str | None = None
    gated: bool = True
    found_at: float = 0.0
    calls: bool = False
    abated: bool = False
    occasion: int = 0

    @property
    def acted(self) -> bool:
        """Whether the response was more than an alert."""
        return self.response not in (Response.NONE, Response.ALERT)

    @property
    def is_past(self) -> bool:
        return self.abated or self.ended_at is not None

    @property
    def lifted(self) -> bool:
        """Whether a person lifted its stop. One that vanished with its process is only over."""
        return self.stage is StopStage.RELEASED and self.resumption is not None

    @property
    def noticed_at(self) -> float:
        """The moment that its clip must reach."""
        return (
            self.onset_at if self.kind is IncidentKind.MISSED else self.found_at or self.opened_at
        )


class Judgement(StrEnum):
    CONFIRMED = "confirmed"
    FALSE_ALARM = "false_alarm"
    MISSED = "missed"
    WITHDRAWN = "withdrawn"


class OperatorLabel(JournalModel):
    """What a person says really happened."""

    judgement: Judgement = Judgement.CONFIRMED
    type: FailureType | None = None
    severity: Severity | None = None
    correction: str = ""
    note: str = ""
    by: str = ""
    at: float = 0.0

    @property
    def is_failure(self) -> bool:
        """Otherwise its details do not apply, and are kept only in case it is confirmed again."""
        return self.judgement in (Judgement.CONFIRMED, Judgement.MISSED)


@dataclass(frozen=True)
class Note:
    """A line of an incident's timeline. One with `by` is a person's action, and may have none.

    It belongs to the incident with that `incident_key`, or else to the one with that stop.
    """

    at: float
    what: str
    detail: str = ""
    by: str | None = None
    refusal: str = ""
    incident_key: str = ""
    stop_id: str = ""
    key: str | None = None


class ClipState(StrEnum):
    WANTED = "wanted"
    EARLY = "early"
    WHOLE = "whole"
    NONE = "none"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Record:
    """An incident as the journal has it. `clip` is a folder's name, and began at `clip_at`.

    `run` is the number of the run in which it happened.
    """

    id: int
    incident: Incident
    acknowledged_at: float | None = None
    acknowledged_by: str = ""
    label: OperatorLabel | None = None
    clip_state: ClipState = ClipState.NONE
    clip: str = ""
    clip_at: float = 0.0
    has_picture: bool = False
    run: int | None = None

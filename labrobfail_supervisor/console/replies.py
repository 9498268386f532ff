"""The API's replies about the journal. Their types are what `openapi.json` shows."""

from typing import Any, Literal

# pydantic needs this one before Python 3.12.
from typing_extensions import TypedDict

from labrobfail_supervisor.core.signals import Mode, Resumption, StopStage
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Response, State
from labrobfail_supervisor.journal import descriptions, run_descriptions
from labrobfail_supervisor.journal.incident import (
    ClipState,
    IncidentKind,
    Judgement,
    Note,
    OperatorLabel,
    Record,
)
from labrobfail_supervisor.journal.outbox import Purpose
from labrobfail_supervisor.journal.run import Outcome, RunRecord, RunSource


class Answer(TypedDict):
    accepted: bool
    reason: str


class Created(Answer):
    id: int


class TestSent(Answer):
    contacts: list[str]


class InspectionReply(TypedDict):
    state: State
    reason: str
    verdicts: list[dict[str, Any]]


class LabelReply(TypedDict):
    judgement: Judgement
    type: FailureType | None
    severity: Severity | None
    correction: str
    note: str
    by: str
    at: float


class IncidentReply(TypedDict):
    """An incident. `run` is the number of its run, and `run_id` the cell's name for that."""

    id: int
    kind: IncidentKind
    mode: Mode
    opened_at: float
    onset_at: float
    ended_at: float | None
    protocol: str
    run: int | None
    run_id: str
    step_id: str
    severity: Severity
    type: FailureType | None
    reason: str
    detector: str
    view: str
    region: tuple[float, ...]
    response: Response
    proposal: str
    correction: str
    correction_outcome: str
    stop_rule: str
    stop_reason: str
    stage: StopStage | None
    at_rest: bool
    resumption: Resumption | None
    stopped_by: str | None
    also_stopped_by: str | None
    gated: bool
    headline: str
    how_bad: str
    step_description: str
    why: list[str]
    did: str
    affected: list[str]
    running: list[str]
    to_do: list[str]
    acknowledged_at: float | None
    acknowledged_by: str
    label: LabelReply | None
    clip: ClipState
    has_picture: bool


class NoteReply(TypedDict):
    """A line of a timeline. `by` is null unless it is a person's action."""

    at: float
    what: str
    detail: str
    by: str | None
    refusal: str


class IncidentWithTimeline(IncidentReply):
    timeline: list[NoteReply]


class ActionReply(NoteReply):
    id: int
    incident: int | None


class NotificationReply(TypedDict):
    id: int
    at: float
    contact: str
    purpose: Purpose
    incident: int | None
    state: Literal["waiting", "sent", "failed", "withdrawn"]
    attempts: int


class CorrectionReply(TypedDict):
    at: float
    text: str


class IncidentOfRun(TypedDict):
    id: int
    onset_at: float
    severity: Severity
    headline: str
    did: str
    label: Judgement | None


class RunReply(TypedDict):
    """A run. `outcome` is null while it is under way, and `step_id` is the last that it reached."""

    id: int
    run_id: str
    source: RunSource
    protocol: str
    mode: Mode
    started_at: float
    ended_at: float | None
    outcome: Outcome | None
    step_id: str
    summary: str
    went_well: bool
    corrections: list[CorrectionReply]
    incidents: list[IncidentOfRun]
    mark: Literal["good", "not_good"] | None
    marked_by: str
    note: str
    recorded: bool
    no_recording: str


def incident_reply(record: Record) -> IncidentReply:
    incident = record.incident
    stored: Any = {name: value for name, value in incident if name in IncidentReply.__annotations__}
    reply: IncidentReply = stored | {
        "id": record.id,
        "run": record.run,
        "headline": descriptions.headline(incident),
        "how_bad": descriptions.SEVERITIES[incident.severity],
        "protocol": incident.stakes.protocol,
        "step_description": incident.stakes.step_description,
        "why": descriptions.why(incident),
        "did": descriptions.what_was_done(incident),
        "affected": list(map(descriptions.affected, incident.stakes.affected)),
        "running": descriptions.running(incident),
        "to_do": descriptions.to_do(incident),
        "acknowledged_at": record.acknowledged_at,
        "acknowledged_by": record.acknowledged_by,
        "label": _label_reply(record.label) if record.label else None,
        "clip": record.clip_state,
        "has_picture": record.has_picture,
    }
    return reply


def _label_reply(label: OperatorLabel) -> LabelReply:
    return {
        "judgement": label.judgement,
        "type": label.type if label.is_failure else None,
        "severity": label.severity if label.is_failure else None,
        "correction": label.correction if label.is_failure else "",
        "note": label.note,
        "by": label.by,
        "at": label.at,
    }


def note_reply(note: Note) -> NoteReply:
    return NoteReply(
        at=note.at, what=note.what, detail=note.detail, by=note.by, refusal=note.refusal
    )


def run_reply(record: RunRecord) -> RunReply:
    run = record.run
    return {
        "id": record.id,
        "run_id": run.run_id,
        "source": run.source,
        "protocol": run.protocol,
        "mode": run.mode,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "outcome": run.outcome,
        "step_id": run.step_id,
        "summary": run_descriptions.summary(record),
        "went_well": run_descriptions.went_well(record),
        "corrections": [{"at": at, "text": text} for at, text in record.corrections],
        "incidents": list(map(_incident_of_run, record.incidents)),
        "mark": None if record.good is None else "good" if record.good else "not_good",
        "marked_by": record.marked_by,
        "note": record.note,
        "recorded": bool(record.recording),
        "no_recording": record.no_recording,
    }


def _incident_of_run(record: Record) -> IncidentOfRun:
    return {
        "id": record.id,
        "onset_at": record.incident.onset_at,
        "severity": record.incident.severity,
        "headline": descriptions.headline(record.incident),
        "did": descriptions.what_was_done(record.incident),
        "label": record.label.judgement if record.label else None,
    }

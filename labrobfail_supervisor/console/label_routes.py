"""The routes by which an operator writes to the journal."""

import time
from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import Field

from labrobfail_supervisor.console.dependencies import (
    ACCEPTED,
    OperatorRequest,
    OptionalOperator,
    Text,
    ThisCell,
    ThisJournal,
    ThisRecord,
)
from labrobfail_supervisor.core.correction_text import LONGEST_SENTENCE
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.journal import history, outbox
from labrobfail_supervisor.journal.incident import (
    IncidentKind,
    Judgement,
    Note,
    OperatorLabel,
    StepHazards,
)
from labrobfail_supervisor.journal.labelling import set_label
from labrobfail_supervisor.journal.open_incident import new_incident

router = APIRouter(prefix="/api/cells/{cell}")


class FailureDetails(OperatorRequest):
    """`correction` is what the arm should have done, as in a labels file."""

    type: FailureType | None = None
    severity: Severity | None = None
    correction: str = Field(default="", max_length=LONGEST_SENTENCE)
    note: Text = ""

    def as_label(self, judgement: str, request: Request) -> OperatorLabel:
        told = self.model_dump(include={"type", "severity", "correction", "note"})
        return OperatorLabel(
            judgement=Judgement(judgement), by=self.by(request), at=time.time(), **told
        )


class LabelRequest(FailureDetails):
    label: Literal["confirmed", "false_alarm"]


class MissedRequest(FailureDetails):
    type: FailureType
    severity: Severity = Severity.CRITICAL
    seconds_ago: float = Field(default=0.0, ge=0, le=30 * 86_400)


@router.post("/incidents/{number}/acknowledge")
def acknowledge(
    journal: ThisJournal, record: ThisRecord, request: Request, act: OptionalOperator
) -> dict[str, Any]:
    """Take an alert off the page and end its reminders. A stop has its own acknowledgement."""
    by, at = act.by(request), time.time()
    with journal.change():
        journal.acknowledge(record.id, by, at)
        journal.note(Note(at, "acknowledge", "the alert", by, incident_key=record.incident.key))
    return ACCEPTED


@router.post("/incidents/{number}/label")
def label(
    journal: ThisJournal, record: ThisRecord, request: Request, act: LabelRequest
) -> dict[str, Any]:
    """Say whether the supervisor was right."""
    with journal.change():
        set_label(journal, record, act.as_label(act.label, request))
    return ACCEPTED


@router.post("/missed")
def missed(
    cell_view: ThisCell, journal: ThisJournal, request: Request, act: MissedRequest
) -> dict[str, Any]:
    """Report a failure that raised no alert. It gets a clip if that time is still in memory."""
    told = act.as_label(Judgement.MISSED, request)
    reason = act.note or f"reported by {told.by}"
    incident = new_incident(IncidentKind.MISSED, reason, ("", ""), cell_view.cell, told.at)
    facts = {"type": act.type, "severity": act.severity, "onset_at": told.at - act.seconds_ago}
    # What the arm does now says nothing of what was at stake then.
    hazards = StepHazards(protocol=incident.stakes.protocol)
    incident = incident.model_copy(update={**facts, "ended_at": told.at, "stakes": hazards})
    with journal.change():
        number = journal.save(incident)
        journal.acknowledge(number, told.by, told.at)
        record = history.record(journal, number)
        assert record is not None
        set_label(journal, record, told)
    return {**ACCEPTED, "id": number}


@router.post("/notifications/test")
def send_test(journal: ThisJournal, request: Request, act: OptionalOperator) -> dict[str, Any]:
    """Send every contact a test. `notifications` then says whether it got through."""
    by, at = act.by(request, required=False), time.time()
    with journal.change():
        contacts = outbox.post_test(journal, by, at)
        journal.note(Note(at, "test notification", ", ".join(contacts), by))
    return {**ACCEPTED, "contacts": contacts}
